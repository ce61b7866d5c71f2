//! An int8 file states its own quantization, so it needs no rows.

use emberling::Plan;
use emberling::plan::{Column, Feature, Kind, Vector};
use emberling_data::recipe::Target;
use emberling_exchange::ImportedModel;
use emberling_model::{Checkpoint, Grid, NamedHead, Origin, Provenance};

use super::{Imported, task};
use crate::Result;

/// The name of its one column, and of its target. An archive of arrays has the same.
const NAMES: [&str; 2] = ["x", "y"];

/// The vector whose bytes are codes on `grid`.
pub(super) fn vector(column: u16, grid: Grid) -> Vector {
    Vector { column, mean: grid.zero.into(), scale: grid.scale }
}

/// The feature that takes the number in `slot` to the nearest code on `grid`.
pub(super) fn feature(slot: usize, grid: Grid) -> Feature {
    let (origin, gain) = (grid.value(0), grid.scale.recip());
    Feature { slot: slot as u16, low: f32::MIN, high: f32::MAX, mean: 0.0, scale: 1.0, origin, gain }
}

/// The checkpoint of a model whose input has codes on `grid`. Its records are one column of those.
pub fn without_rows(model: &ImportedModel, grid: Grid, mut target: Target) -> Result<Imported> {
    let (mut notes, text, size) = (Vec::new(), format!("{}\0", NAMES[0]), model.network.inputs() as u16);
    let name = Some(std::mem::take(&mut target.column)).filter(|name| !name.is_empty()).unwrap_or(NAMES[1].to_owned());
    let head = task::decide(model, None, &mut target, &mut notes)?;
    let columns =
        [Column { kind: Kind::Bytes, size, fill: 0.0, text_start: 0, text_end: text.len() as u32 }.to_bytes()];
    let vectors = [vector(0, grid).to_bytes()];
    let only = NamedHead {
        target: name,
        head,
        labels: target.classes.unwrap_or_default(),
        ..NamedHead::raw(model.network.outputs())
    };
    let checkpoint = Checkpoint {
        heads: vec![only],
        provenance: Provenance { origin: Origin::Imported, ..Provenance::default() },
        ..Checkpoint::new(model.network.clone(), &Plan::new(text.as_bytes(), &columns, &[], &vectors, &[])?, &[])
    };
    checkpoint.export(&Default::default())?;
    Ok(Imported { checkpoint, rows: 0, metrics: None, int8_error: 0.0, notes })
}
