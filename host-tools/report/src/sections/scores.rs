//! The headline figures, and the table that sets the network beside simpler models.

use emberling_data::metrics::{Metrics, figure, lower_is_better, title};
use serde::Serialize;

use crate::Baseline;

const HEADLINES: usize = 4;

#[derive(Serialize)]
pub struct Scores {
    metrics: Vec<Metric>,
    headlines: usize,
    models: Vec<Model>,
}

#[derive(Serialize)]
struct Metric {
    title: &'static str,
    meaning: &'static str,
    lower_is_better: bool,
}

#[derive(Serialize)]
struct Model {
    name: String,
    caveat: Option<String>,
    figures: Vec<String>,
}

impl Scores {
    pub fn new(network: &Metrics, baselines: &[Baseline]) -> Self {
        let model = |name: &str, metrics: &Metrics, caveat: Option<String>| Model {
            name: name.to_owned(),
            caveat,
            figures: metrics.named().into_iter().map(|(_, value)| figure(value)).collect(),
        };
        let metric =
            |(name, _)| Metric { title: title(name), meaning: meaning(name), lower_is_better: lower_is_better(name) };
        let baselines =
            baselines.iter().map(|baseline| model(&baseline.name, &baseline.metrics, baseline.caveat.clone()));
        Self {
            metrics: network.named().into_iter().map(metric).collect(),
            headlines: HEADLINES,
            models: [model("This network", network, None)].into_iter().chain(baselines).collect(),
        }
    }
}

fn meaning(metric: &str) -> &'static str {
    match metric {
        "roc_auc" => "How often a positive row outranks a negative one",
        "accuracy" => "The share of rows that it gets right",
        "precision" => "The share of flagged rows that are positive",
        "recall" => "The share of positive rows that it flags",
        "f1" => "Precision and recall in one figure",
        "macro_f1" => "Precision and recall, with every class counting the same",
        "average_precision" => "Precision, averaged over all levels of recall",
        "log_loss" => "How much the truth surprises its probabilities",
        "brier" => "The mean squared error of its probabilities",
        "rmse" => "The typical error in the target's units, where large ones weigh more",
        "mae" => "The mean error in the target's units",
        "r2" => "The share of the target's variance that it explains",
        _ => "",
    }
}
