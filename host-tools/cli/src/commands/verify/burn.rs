//! How far a device's outputs lie from Burn's, and how far they may.

use anyhow::Result;
use emberling::{Image, Precision};
use emberling_deploy::Scored;
use emberling_model::{Graph, Model};
use emberling_table::{Records, Table};

use super::record;

/// The most that an f32 model's outputs may differ from Burn's.
const F32_TOLERANCE: f32 = 1e-4;
/// An integer model may be far off in one row of this many, since new data has outliers.
const ROWS_PER_OUTLIER: usize = 20;

/// A device's outputs beside those of Burn's stock modules in f32.
pub struct Agreement {
    precision: Precision,
    /// Absent if the outputs are not all finite.
    pub max_error: Option<f32>,
    /// What export measured, if the model says.
    measured: Option<Measured>,
    rows: usize,
    /// The rows of an integer model whose error is more than rounding explains.
    pub far_rows: Vec<usize>,
}

/// The error of an integer precision's outputs on the validation rows.
#[derive(Clone, Copy)]
struct Measured {
    rms: f32,
    max: f32,
}

impl Agreement {
    /// Compares `scores`, which a device gave with `image` for the first of `records`, with Burn's for `model`.
    pub fn measure(model: &Model, image: &Image, records: &Records, scores: &[Scored]) -> Result<Self> {
        let (precision, width) = (image.precision(), image.outputs());
        let expected = burn_outputs(model, image, records, scores.len())?;
        let found = scores.iter().flat_map(|score| &score.logits);
        let errors: Vec<f32> = found.zip(&expected).map(|(found, burn)| (found - burn).abs()).collect();
        // In this order a NaN is the largest, where `f32::max` would pass over it.
        let worst = errors.iter().copied().max_by(f32::total_cmp).unwrap_or(0.0);

        let measured = Measured::of(model, precision);
        let limit = match measured {
            // At most one validation row in a hundred can be off by ten times the root mean square.
            Some(Measured { rms, max }) => (10.0 * rms).max(2.0 * max).max(F32_TOLERANCE),
            // A broken export is off by as much as the outputs are large, and their natural unit is 1.
            None => rms(&expected).max(1.0) * if precision == Precision::Int4 { 1.0 } else { 0.5 },
        };
        // New rows may have larger outputs than any in validation, and with them larger errors.
        let is_far = |(errors, expected): (&[f32], &[f32])| rms(errors) > limit.max(0.25 * rms(expected));
        let rows = errors.chunks(width).zip(expected.chunks(width)).enumerate();
        let far_rows = rows.filter(|&(_, row)| precision != Precision::F32 && is_far(row)).map(|row| row.0).collect();
        Ok(Self { precision, max_error: worst.is_finite().then_some(worst), measured, rows: scores.len(), far_rows })
    }

    /// Why the outputs lie too far from Burn's, if they do. The rows are those of `table`.
    pub fn objection(&self, table: &Table) -> Option<String> {
        let (precision, rows, far) = (self.precision, self.rows, self.far_rows.len());
        let Some(error) = self.max_error else {
            return Some("some outputs are NaN or infinite, on the device or in Burn".to_owned());
        };
        if precision == Precision::F32 {
            return (error > F32_TOLERANCE).then(|| {
                format!("the f32 outputs differ from Burn's by up to {error:.1e}, and the limit is {F32_TOLERANCE:.0e}")
            });
        }
        (far > (rows / ROWS_PER_OUTLIER).max(1)).then(|| {
            let expected = match self.measured {
                Some(Measured { max, .. }) => format!("the {max:.1e} that export measured"),
                None => "rounding explains".to_owned(),
            };
            format!(
                "in {far} of {rows} rows the {precision} outputs differ from Burn's by up to {error:.1e}, far more than \
                 {expected}; the first is at {}. Such rows may lie outside the ranges that the model was calibrated on: \
                 train or import it with rows like these, or use --precision f32",
                table.place(self.far_rows[0])
            )
        })
    }
}

impl Measured {
    fn of(model: &Model, precision: Precision) -> Option<Self> {
        let metrics = &model.checkpoint()?.provenance.metrics;
        let figure = |name| metrics.get(&format!("{precision}_output_error_{name}")).map(|&value| value as f32);
        Some(Self { rms: figure("rms")?, max: figure("max")? })
    }
}

/// Burn's outputs for the first `rows` of `records`, row after row.
fn burn_outputs(model: &Model, image: &Image, records: &Records, rows: usize) -> Result<Vec<f32>> {
    const BATCH: usize = 4096;
    let network =
        model.checkpoint().map_or_else(|| Graph::from_image(image), |checkpoint| Ok(checkpoint.network.clone()))?;
    // An integer image's plan clips features to what its codes hold, which would hide that error from the comparison.
    let plan = model.plan()?;
    let (mut slots, mut outputs) = (vec![0.0; plan.slots()], Vec::new());
    for first in (0..rows).step_by(BATCH) {
        let mut features = vec![0.0; BATCH.min(rows - first) * plan.width()];
        for (row, features) in (first..).zip(features.chunks_mut(plan.width())) {
            plan.standardize(&record(records, row), &mut slots, features)?;
        }
        outputs.extend(emberling_train::reference_outputs(&network, &features));
    }
    Ok(outputs)
}

/// The root mean square.
fn rms(values: &[f32]) -> f32 {
    (values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>() / values.len() as f64).sqrt() as f32
}
