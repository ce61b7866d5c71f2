//! Finding out from labelled rows whether weights that come without a graph were trained with ReLU.
//!
//! Training fits the weights to their activation, so the true one gives about the lowest loss of all.

use emberling::Head;
use emberling_data::Targets;
use emberling_data::metrics::{Metrics, figure, sigmoid, title};
use emberling_model::Graph;

use super::task::refuse;
use crate::Result;

/// More rows than this make the comparison no surer.
pub(super) const MOST_ROWS: usize = 2_000;
const FEWEST_ROWS: usize = 100;
/// Even in a network that was trained with ReLU, a similar function can give a loss that is lower by this share.
const LOOK_ALIKE_LEAD: f64 = 0.1;

type Activation = fn(f64) -> f64;

/// Each with the share by which its loss may be below ReLU's without raising a doubt.
const OTHERS: [(&str, Activation, f64); 6] = [
    ("tanh", f64::tanh, 0.0),
    ("sigmoid", sigmoid, 0.0),
    ("ELU", |x| if x > 0.0 { x } else { x.exp_m1() }, 0.0),
    ("leaky ReLU", |x| x.max(0.1 * x), LOOK_ALIKE_LEAD),
    ("GELU", |x| x * sigmoid(1.702 * x), LOOK_ALIKE_LEAD),
    ("SiLU", |x| x * sigmoid(x), LOOK_ALIKE_LEAD),
];

/// The refusal of a network whose activation stays in doubt.
pub(super) fn in_doubt<T>(reason: &str) -> Result<T> {
    refuse(format!(
        "a state dict does not say which activation it was trained with, and {reason}. Only ReLU can be imported; if \
         that is what the model uses, pass --activation relu"
    ))
}

/// Refuses `network` unless rows of standardized `features` and their `truth` speak for ReLU. Gives a note if they do.
pub(super) fn confirm_relu(network: &Graph, head: Head, features: &[f32], truth: &Targets) -> Result<String> {
    if truth.rows() < FEWEST_ROWS {
        return in_doubt(&format!("it takes {FEWEST_ROWS} rows with a target to tell, not {}", truth.rows()));
    }
    let (network, name) = (network.folded(), if truth.labels().is_some() { "log_loss" } else { "rmse" });
    let measure = |activation| {
        Metrics::measure(head, &outputs(&network, activation, features), truth).get(name).unwrap_or(f64::NAN)
    };
    let loss = |figure: f64| if name == "rmse" { figure * figure } else { figure };
    let relu = measure(|x| x.max(0.0));
    // Where the loss is nearly zero, a large ratio of losses is noise.
    let slack = 0.001 * loss(Metrics::baseline(truth, truth).get(name).unwrap_or_default());
    let better = OTHERS.map(|(other, activation, lead)| (other, measure(activation), lead));
    let better = better.into_iter().filter(|&(_, found, lead)| loss(found) + slack < (1.0 - lead) * loss(relu));
    match better.min_by(|a, b| a.1.total_cmp(&b.1)) {
        Some((other, found, _)) => in_doubt(&format!(
            "{other} fits these rows better than ReLU: {} {} against {}",
            title(name),
            figure(found),
            figure(relu)
        )),
        None => {
            Ok("The activation is taken to be ReLU, as no other fits these rows clearly better. They cannot rule out \
                    a close relative, such as GELU, which would give slightly other scores."
                .to_owned())
        }
    }
}

fn outputs(folded: &Graph, activation: Activation, features: &[f32]) -> Vec<f32> {
    let mut values = features.to_vec();
    for (index, layer) in folded.dense().enumerate() {
        if index > 0 {
            values.iter_mut().for_each(|value| *value = activation(f64::from(*value)) as f32);
        }
        values = Graph::perceptron([layer.clone()]).evaluate(&values);
    }
    values
}
