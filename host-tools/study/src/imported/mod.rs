//! From another framework's network to a checkpoint, calibrated on a table.

mod activation;
mod inputs;
mod ranges;
mod task;

use emberling::{Plan, Precision};
use emberling_data::Labelled;
use emberling_data::features::standardize;
use emberling_data::metrics::{Metrics, calibrate};
use emberling_data::recipe::Target;
use emberling_exchange::ImportedModel;
use emberling_model::{Checkpoint, NamedHead, Origin, Provenance};
use emberling_table::Table;

pub use inputs::{Columns, Inputs};

use crate::checkpoint::QUALITY_ROWS;
use crate::quality::{exported_outputs, record_metrics, record_quality};
use crate::{Result, expected, sample};

/// Rows beyond this many tell the ranges and the metrics nothing new.
const SAMPLE_ROWS: usize = 20_000;
/// With fewer rows than this, new ones often lie outside the ranges that were seen.
const FEW_ROWS: usize = 200;

/// An imported network, and what is known about its use.
pub struct Import<'a> {
    /// The network.
    pub model: &'a ImportedModel,
    /// Rows like those that it will score.
    pub table: &'a Table,
    /// How they become its inputs.
    pub inputs: Inputs<'a>,
    /// What its outputs mean. The column is empty if the table has no true answers.
    pub target: Target,
    /// Whether the file or the user has said that the activation is ReLU. If not, the rows must show it.
    pub is_relu: bool,
    /// Whether the user has said that the network never saw these rows. Only then are its probabilities calibrated on
    /// them: it does too well on its training rows, which would make it surer than it has reason to be.
    pub are_rows_new: bool,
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
    /// Makes the checkpoint. In f32 it gives the imported network's logits.
    pub fn run(self) -> Result<Imported> {
        let Self { model, table, inputs, mut target, is_relu, are_rows_new } = self;
        let mut notes = Vec::new();
        let has_truth = !target.column.is_empty();
        if has_truth {
            target.column = table.names()[table.find(&target.column)?].clone();
        }
        let rows = sample::rows(&Vec::from_iter(0..table.rows() as u32), SAMPLE_ROWS);
        let wiring = inputs.wire(model, table, &rows, &target.column, &mut notes)?;
        let head = task::decide(model, table, &mut target, &mut notes)?;
        if rows.len() < FEW_ROWS {
            notes.push(format!("Only {} rows set the integer ranges; a few hundred or more are safer.", rows.len()));
        }

        let (network, plan) = (wiring.network, Plan::from_bytes(&wiring.plan)?);
        let features = standardize(&plan, table, &rows)?;
        let outputs = network.evaluate(&features.values);
        let only = NamedHead {
            target: if has_truth { target.column.clone() } else { "output".to_owned() },
            head,
            labels: target.classes.clone().unwrap_or_default(),
            ..NamedHead::raw(network.outputs())
        };
        let mut checkpoint = Checkpoint {
            feature_names: wiring.names,
            heads: vec![only],
            id_column: wiring.id_column,
            provenance: Provenance { origin: Origin::Imported, data_digest: table.digest(), ..Provenance::default() },
            ..Checkpoint::new(network, &plan, &features.values)
        };
        let int8_error = checkpoint.layer_errors(Precision::Int8, &features.values)?.pop().unwrap_or_default();
        let is_in_doubt = !is_relu && checkpoint.network.nodes.len() > 1;
        let metrics = if has_truth {
            let labelled = target.read(table)?;
            if labelled.rows.is_empty() {
                return task::refuse(format!("no row has a value in the target column {:?}", target.column));
            }
            let draw = |most| -> Result<_> {
                let rows = sample::rows(&labelled.rows, most);
                Ok((standardize(&plan, table, &rows)?.values, labelled.targets.select(&rows)))
            };
            if is_in_doubt {
                let (features, truth) = draw(activation::MOST_ROWS)?;
                notes.push(activation::confirm_relu(&checkpoint.network, head, &features, &truth)?);
            }
            if are_rows_new {
                let (features, truth) = draw(SAMPLE_ROWS)?;
                checkpoint.heads[0].head = calibrate(head, &checkpoint.network.evaluate(&features), &truth);
            }
            Some(judge(&mut checkpoint, table, &labelled)?)
        } else if is_in_doubt {
            return activation::in_doubt("without a target the rows cannot tell");
        } else if are_rows_new {
            return task::refuse("--calibrate needs the true answers; name their column with --target".to_owned());
        } else {
            record_quality(&mut checkpoint, table, &sample::rows(&rows, QUALITY_ROWS), None)?;
            None
        };
        checkpoint.heads[0].expected = Some(expected(checkpoint.head(), &outputs, &features.flags));
        Ok(Imported { checkpoint, rows: rows.len(), metrics, int8_error, notes })
    }
}

/// Measures each precision on the rows with a true answer, and gives the metrics of the default one.
fn judge(checkpoint: &mut Checkpoint, table: &Table, labelled: &Labelled) -> Result<Metrics> {
    let rows = sample::rows(&labelled.rows, SAMPLE_ROWS);
    let truth = labelled.targets.select(&rows);
    let few = sample::rows(&rows, QUALITY_ROWS);
    record_quality(checkpoint, table, &few, Some(&labelled.targets.select(&few)))?;
    let shipped = exported_outputs(checkpoint, checkpoint.default_precision(), table, &rows)?;
    let metrics = Metrics::measure(checkpoint.head(), &shipped, &truth);
    record_metrics(checkpoint, "calibration", &metrics);
    Ok(metrics)
}
