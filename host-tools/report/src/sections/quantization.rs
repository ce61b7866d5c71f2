//! What integer weights cost, layer by layer.

use emberling_data::metrics::{figure, title};
use serde::Serialize;

use super::{Bar, percent, percent_of};
use crate::Quantization;

#[derive(Serialize)]
pub struct Precision {
    name: String,
    metric: String,
    exact: String,
    quantized: String,
    problem: Option<String>,
    layers: Vec<Bar>,
}

/// All bars share one scale, so that precisions can be compared by eye.
pub fn precisions(quantizations: &[Quantization]) -> Vec<Precision> {
    let most = quantizations.iter().flat_map(|each| &each.layer_errors).copied().fold(0.0, f64::max);
    let precision = |each: &Quantization| {
        let bar = |(layer, &error): (usize, &f64)| Bar {
            name: if layer + 1 == each.layer_errors.len() {
                "output".to_owned()
            } else {
                format!("layer {}", layer + 1)
            },
            text: percent(error),
            length: percent_of(error, most),
        };
        Precision {
            name: each.precision.clone(),
            metric: title(&each.metric).to_owned(),
            exact: figure(each.exact),
            quantized: figure(each.quantized),
            problem: each.problem.clone(),
            layers: each.layer_errors.iter().enumerate().map(bar).collect(),
        }
    };
    quantizations.iter().map(precision).collect()
}
