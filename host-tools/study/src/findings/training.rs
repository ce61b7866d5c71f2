//! Findings about what the network was fed, and how its training went.

use emberling_data::metrics::figure;
use emberling_data::{Epoch, Examples};

use super::{Finding, Kind};

/// Initial weights and default rates assume inputs whose mean magnitude is near 1.
const TOO_LARGE: f64 = 10.0;
const TOO_SMALL: f64 = 0.01;

/// Raised when the largest of the network's inputs is far from unit size. `name` names an input by its position.
pub fn unscaled_inputs(train: &Examples, name: impl Fn(usize) -> String) -> Option<Finding> {
    let mut sizes = vec![0.0; train.width];
    for row in train.features.chunks_exact(train.width) {
        sizes.iter_mut().zip(row).for_each(|(size, value)| *size += f64::from(value.abs()) / train.rows() as f64);
    }
    let used = sizes.into_iter().enumerate().filter(|input| input.1 > 0.0);
    let largest = used.clone().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let smallest = used.min_by(|a, b| a.1.total_cmp(&b.1))?;
    if (TOO_SMALL..=TOO_LARGE).contains(&largest.1) {
        return None;
    }
    let mut message = format!(
        "Inputs should reach the network at a size of about 1, but {:?} averages {}",
        name(largest.0),
        figure(largest.1)
    );
    if largest.1 > 2.0 * smallest.1 {
        message += &format!(", {:.0} times as much as {:?}", largest.1 / smallest.1, name(smallest.0));
    }
    let remedy =
        "Set `scale = true` under `[inputs]` in the recipe, which standardizes each input on the training rows.";
    Some(Finding { kind: Kind::UnscaledInputs, message: message + ".", remedy })
}

/// Raised when training `diverged`, or when its last quarter shows a gradient that has kept growing or a training
/// loss that has climbed back.
pub fn unstable(history: &[Epoch], diverged: bool) -> Option<Finding> {
    let message = if diverged {
        "The loss stopped being a finite number, which ended the training.".to_owned()
    } else {
        growing_gradient(history).or_else(|| rebounding_loss(history))?
    };
    let remedy = "Divide `rate` by 10, or set `schedule = \"cosine\"`. Check that the inputs are scaled.";
    Some(Finding { kind: Kind::Unstable, message, remedy })
}

/// Sound training can raise the gradient too, as a network sharpens, but its loss falls meanwhile.
fn growing_gradient(history: &[Epoch]) -> Option<String> {
    let [first, .., last] = quarters(history, |epoch| epoch.gradient_norm)?;
    let [early_loss, .., late_loss] = quarters(history, |epoch| epoch.train_loss)?;
    (last > 5.0 * first && late_loss > 0.8 * early_loss).then(|| {
        format!("The gradient's norm grew from {} to {}, while the loss did not fall.", figure(first), figure(last))
    })
}

/// The rise is set against the first loss, as a loss near zero jumps by large factors without harm.
fn rebounding_loss(history: &[Epoch]) -> Option<String> {
    let [.., late] = quarters(history, |epoch| epoch.train_loss)?;
    let best = history.iter().min_by(|a, b| a.train_loss.total_cmp(&b.train_loss))?;
    (late - best.train_loss > 0.25 * history[0].train_loss && late > 1.5 * best.train_loss).then(|| {
        format!(
            "The training loss was {} in epoch {}, then climbed back to about {}.",
            figure(best.train_loss),
            best.number,
            figure(late)
        )
    })
}

/// The median of `value` in each quarter of the epochs, if there are enough of them.
fn quarters(history: &[Epoch], value: fn(&Epoch) -> f64) -> Option<[f64; 4]> {
    let median = |quarter: usize| {
        let epochs = &history[history.len() * quarter / 4..history.len() * (quarter + 1) / 4];
        let mut values: Vec<f64> = epochs.iter().map(value).collect();
        values.sort_by(f64::total_cmp);
        values[(values.len() - 1) / 2]
    };
    (history.len() >= 8).then(|| std::array::from_fn(median))
}
