//! From the model that a device serves to a checkpoint that can be exported again.

use emberling::{Head, Image};
use emberling_data::Targets;
use emberling_data::features::standardize;
use emberling_data::metrics::calibrate;
use emberling_model::{Checkpoint, Graph, NamedHead, Origin, Provenance, product_of};
use emberling_table::Table;

use crate::checkpoint::QUALITY_ROWS;
use crate::quality::record_quality;
use crate::{Result, expected, sample};

/// A model as it was read back from a device.
pub struct Pulled<'a> {
    /// The device's image, for its plan and its names.
    pub image: Image<'a>,
    /// Its layers, with whatever it learned.
    pub network: Graph,
    /// What their outputs mean.
    pub head: Head,
}

impl Pulled<'_> {
    /// A checkpoint with activation ranges from `rows` of `table`, which should be like those that the device sees.
    ///
    /// `judged` are labelled rows that sent no gradient. With them, probabilities are calibrated anew and each precision
    /// is measured against the truth, and without them against f32.
    pub fn derive(self, table: &Table, rows: &[u32], judged: Option<(&[u32], &Targets)>) -> Result<Checkpoint> {
        let Self { image, network, head } = self;
        let plan = image.plan();
        let features = |rows: &[u32]| standardize(&plan, table, rows);
        let columns: Vec<_> = plan.columns().map(|column| plan.name(&column)).collect();
        let name = |(number, slot): (usize, u16)| {
            columns.get(usize::from(slot)).map_or_else(|| format!("feature {number}"), |&name| name.to_owned())
        };
        let mut checkpoint = Checkpoint {
            feature_names: (1..).zip(plan.input_slots()).map(name).collect(),
            heads: image.heads().map(NamedHead::from).collect(),
            id_column: image.id_column().map(str::to_owned),
            product: product_of(&image),
            provenance: Provenance { origin: Origin::Derived, data_digest: table.digest(), ..Provenance::default() },
            ..Checkpoint::new(network, &plan, &features(rows)?.values)
        };
        if let [only] = &mut checkpoint.heads[..] {
            only.head = head;
        }
        if let Some((rows, truth)) = judged {
            let features = features(rows)?;
            let outputs = checkpoint.network.evaluate(&features.values);
            checkpoint.heads[0].head = calibrate(head, &outputs, truth);
            checkpoint.heads[0].expected = Some(expected(checkpoint.head(), &outputs, &features.flags));
            record_quality(&mut checkpoint, table, rows, Some(truth))?;
        } else {
            record_quality(&mut checkpoint, table, &sample::rows(rows, QUALITY_ROWS), None)?;
        }
        Ok(checkpoint)
    }
}
