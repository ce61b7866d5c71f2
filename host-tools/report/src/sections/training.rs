//! Curves over the epochs.

use emberling_data::Epoch;

use crate::axis::Axis;
use crate::chart::{Chart, Ink, Plot};

pub fn charts(history: &[Epoch], best_epoch: usize) -> Vec<Chart> {
    let Some(last) = history.last() else { return Vec::new() };
    let curve = |value: fn(&Epoch) -> f64| -> Vec<(f64, f64)> {
        history.iter().map(|epoch| (epoch.number as f64, value(epoch))).collect()
    };
    let plot = |y: Axis, name, points: &[(f64, f64)]| {
        let best = points.iter().find(|point| point.0 == best_epoch as f64).copied().unwrap_or((f64::NAN, f64::NAN));
        let plot = Plot::new(Axis::counting("epoch", 1, last.number), y);
        plot.line(name, Ink::Main, points).mark(format!("best epoch, {best_epoch}"), best)
    };
    let values = |points: &[(f64, f64)]| points.iter().map(|point| point.1).collect::<Vec<_>>();

    let (train, validation) = (curve(|epoch| epoch.train_loss), curve(|epoch| epoch.validation_loss));
    let loss =
        plot(Axis::magnitudes("loss", [values(&train), values(&validation)].concat()), "validation", &validation)
            .line("training", Ink::Second, &train)
            .titled("Loss", "The weights of the ringed epoch were kept.");

    let accuracy = last.validation_accuracy.map(|_| {
        let points = curve(|epoch| epoch.validation_accuracy.unwrap_or(f64::NAN));
        // A flat curve at 100% must not stretch the axis past it.
        let span = values(&points).into_iter().flat_map(|share| [share, (share - 0.01).max(0.0)]);
        plot(Axis::covering("accuracy", span).in_percent(), "validation", &points)
            .titled("Accuracy", "On rows that no weight was fitted to.")
    });

    let rates = curve(|epoch| epoch.rate);
    let rate = plot(Axis::covering("rate", values(&rates).into_iter().chain([0.0])), "", &rates)
        .titled("Learning rate", "As the recipe's schedule set it.");

    let norms = curve(|epoch| epoch.gradient_norm);
    let gradient = plot(Axis::magnitudes("norm", values(&norms)), "", &norms)
        .titled("Gradient", "In each epoch's last step. It may be noisy, but it should not keep growing.");

    [Some(loss), accuracy, Some(rate), Some(gradient)].into_iter().flatten().collect()
}
