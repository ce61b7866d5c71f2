//! From another framework's network to a checkpoint, calibrated on a table.

mod inputs;
mod ranges;
mod task;

use emberling::{Plan, Precision};
use emberling_data::features::standardize;
use emberling_data::metrics::{Metrics, calibrate};
use emberling_data::recipe::Target;
use emberling_exchange::Foreign;
use emberling_model::{Calibration, Checkpoint, Origin, Provenance};
use emberling_table::Table;

pub use inputs::{Columns, Inputs};

use crate::checkpoint::QUALITY_ROWS;
use crate::quality::{exported_outputs, record_metrics, record_quality};
use crate::{Result, expected, sample};

/// Rows beyond this many tell the ranges and the metrics nothing new.
const SAMPLE_ROWS: usize = 20_000;
/// With fewer rows than this, new ones often lie outside the ranges that were seen.
const FEW_ROWS: usize = 200;

/// A foreign network, and what is known about its use.
pub struct Import<'a> {
    /// The network.
    pub foreign: &'a Foreign,
    /// Rows like those that it will score.
    pub table: &'a Table,
    /// How they become its inputs.
    pub inputs: Inputs<'a>,
    /// What its outputs mean. The column is empty if the table has no true answers.
    pub target: Target,
}

/// An imported model.
pub struct Imported {
    /// The model.
    pub checkpoint: Checkpoint,
    /// How many rows it was calibrated on.
    pub rows: usize,
    /// The metrics of its default export, on those that have a true answer.
    pub metrics: Option<Metrics>,
    /// How far its int8 outputs lie from the f32 ones, as a relative root mean square.
    pub int8_error: f64,
    /// What was decided, in words.
    pub notes: Vec<String>,
}

impl Import<'_> {
    /// Makes the checkpoint. In f32 it gives the foreign network's logits.
    pub fn run(self) -> Result<Imported> {
        let Self { foreign, table, inputs, mut target } = self;
        let mut notes = Vec::new();
        let has_truth = !target.column.is_empty();
        if has_truth {
            target.column = table.names()[table.find(&target.column)?].clone();
        }
        let rows = sample::rows(&Vec::from_iter(0..table.rows() as u32), SAMPLE_ROWS);
        let wiring = inputs.wire(foreign, table, &rows, &target.column, &mut notes)?;
        let head = task::decide(foreign, table, &mut target, &mut notes)?;
        if rows.len() < FEW_ROWS {
            notes.push(format!("Only {} rows set the integer ranges; a few hundred or more are safer.", rows.len()));
        }

        let (network, plan) = (wiring.network, Plan::from_bytes(&wiring.plan)?);
        let features = standardize(&plan, table, &rows)?;
        let outputs = emberling_train::outputs(&network, &features.values);
        let mut checkpoint = Checkpoint {
            calibration: Calibration::measure(&network, &plan, &features.values),
            network,
            plan: wiring.plan.clone(),
            feature_names: wiring.names,
            head,
            target: if has_truth { target.column.clone() } else { "output".to_owned() },
            labels: target.classes.clone().unwrap_or_default(),
            id_column: wiring.id_column,
            quality: Vec::new(),
            expected: None,
            provenance: Provenance { origin: Origin::Imported, data_digest: table.digest(), ..Provenance::default() },
        };
        let int8_error = checkpoint.layer_errors(Precision::Int8, &features.values)?.pop().unwrap_or_default();
        let metrics = if has_truth {
            Some(judge(&mut checkpoint, table, &target)?)
        } else {
            record_quality(&mut checkpoint, table, &sample::rows(&rows, QUALITY_ROWS), None)?;
            None
        };
        checkpoint.expected = Some(expected(checkpoint.head, &outputs, &features.flags));
        Ok(Imported { checkpoint, rows: rows.len(), metrics, int8_error, notes })
    }
}

/// Calibrates the probabilities on the rows with a true answer, and measures each precision there.
fn judge(checkpoint: &mut Checkpoint, table: &Table, target: &Target) -> Result<Metrics> {
    let labelled = target.read(table)?;
    if labelled.rows.is_empty() {
        return task::refuse(format!("no row has a value in the target column {:?}", target.column));
    }
    let rows = sample::rows(&labelled.rows, SAMPLE_ROWS);
    let truth = labelled.targets.select(&rows);
    let features = standardize(&checkpoint.plan()?, table, &rows)?;
    let outputs = emberling_train::outputs(&checkpoint.network, &features.values);
    checkpoint.head = calibrate(checkpoint.head, &outputs, &truth);
    let few = sample::rows(&rows, QUALITY_ROWS);
    record_quality(checkpoint, table, &few, Some(&labelled.targets.select(&few)))?;
    let shipped = exported_outputs(checkpoint, checkpoint.default_precision(), table, &rows)?;
    let metrics = Metrics::measure(checkpoint.head, &shipped, &truth);
    record_metrics(checkpoint, "calibration", &metrics);
    Ok(metrics)
}
