//! What a report is made from.

use emberling::{Head, Precision};
use emberling_data::metrics::Metrics;
use emberling_data::recipe::Retention;
use emberling_data::{Epoch, Targets};
use serde::Serialize;

/// Everything that the page shows. A part that is left empty is left out.
#[derive(Clone, Debug)]
pub struct Report {
    /// What the run is called.
    pub name: String,
    /// The column that the model predicts.
    pub target: String,
    /// What `outputs` mean.
    pub head: Head,
    /// The network's outputs on the test rows.
    pub outputs: Vec<f32>,
    /// The precision that they were computed at.
    pub precision: Option<Precision>,
    /// The test rows' targets, in their own units.
    pub truth: Targets,
    /// The name of each class.
    pub classes: Vec<String>,
    /// Simpler models on the same test rows, the simplest first.
    pub baselines: Vec<Baseline>,
    /// What looks wrong.
    pub findings: Vec<Finding>,
    /// Every epoch of training.
    pub history: Vec<Epoch>,
    /// The epoch whose weights were kept, counting from 1.
    pub best_epoch: usize,
    /// What the model relies on.
    pub importance: Option<Importance>,
    /// What each integer precision costs.
    pub quantization: Vec<Quantization>,
    /// What acting on a positive prediction costs and brings.
    pub costs: Option<Retention>,
    /// What else was tried, if the model is the outcome of a search.
    pub search: Option<Search>,
    /// Labelled facts about the run.
    pub facts: Vec<(String, String)>,
    /// Decisions that were taken about the table.
    pub notes: Vec<String>,
}

impl Report {
    /// A report of test predictions alone.
    pub fn new(target: &str, head: Head, outputs: Vec<f32>, truth: Targets) -> Self {
        Self {
            name: String::new(),
            target: target.to_owned(),
            head,
            outputs,
            precision: None,
            truth,
            classes: Vec::new(),
            baselines: Vec::new(),
            findings: Vec::new(),
            history: Vec::new(),
            best_epoch: 0,
            importance: None,
            quantization: Vec::new(),
            costs: None,
            search: None,
            facts: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub(crate) fn class_name(&self, class: usize) -> String {
        self.classes.get(class).cloned().unwrap_or_else(|| class.to_string())
    }
}

/// A simpler model.
#[derive(Clone, Debug)]
pub struct Baseline {
    /// What to call it.
    pub name: String,
    /// Its figures on the test rows.
    pub metrics: Metrics,
    /// What makes the comparison less than fair, if anything does.
    pub caveat: Option<String>,
}

/// The models that a search compared.
#[derive(Clone, Debug)]
pub struct Search {
    /// All of them.
    pub trials: Vec<Trial>,
    /// The one that the report is about.
    pub chosen: Trial,
}

/// One model of a search.
#[derive(Clone, Debug)]
pub struct Trial {
    /// Its shape and precision.
    pub name: String,
    /// The JSON key of the main metric, and its value on the validation rows.
    pub metric: (&'static str, f64),
    /// The size of its image.
    pub image_bytes: u64,
    /// The most that a score from a raw record costs, and the unit.
    pub worst_case: Option<(u64, String)>,
}

/// Something that looks wrong.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// Its short name.
    pub kind: String,
    /// What was seen.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
}

/// How much worse the model gets when one column is shuffled.
#[derive(Clone, Debug)]
pub struct Importance {
    /// The JSON key of the metric that worsens.
    pub metric: &'static str,
    /// How many validation rows it was measured on.
    pub rows: usize,
    /// Each column, with the harm of shuffling it.
    pub columns: Vec<(String, f64)>,
    /// How many more columns were measured only in sets, which did less harm.
    pub lesser_columns: usize,
    /// Columns that hold an image.
    pub maps: Vec<ImportanceMap>,
}

/// The importance of each patch of a square image.
#[derive(Clone, Debug)]
pub struct ImportanceMap {
    /// The column that holds the image.
    pub column: String,
    /// The harm of shuffling each patch, row after row. There are as many rows as columns.
    pub patches: Vec<f64>,
}

/// What one precision costs, on validation rows.
#[derive(Clone, Debug)]
pub struct Quantization {
    /// Its name.
    pub precision: String,
    /// The RMS error after each layer, relative to the exact activations.
    pub layer_errors: Vec<f64>,
    /// The JSON key of the metric below.
    pub metric: String,
    /// The metric in f32.
    pub exact: f64,
    /// The metric at this precision.
    pub quantized: f64,
    /// Why `export` refuses this precision, if it does.
    pub problem: Option<String>,
}
