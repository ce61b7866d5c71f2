//! Charts of the test predictions.

use emberling_data::Targets;
use emberling_data::metrics::{Metrics, Ranking, calibration_curve, figure, title};

use crate::Report;
use crate::axis::Axis;
use crate::chart::{Chart, Ink, Plot};

pub fn two_classes(report: &Report, metrics: &Metrics, ranking: &Ranking) -> Vec<Chart> {
    let (positives, negatives) = ranking.totals();
    let [recall, precision] = ["recall", "precision"].map(|name| metrics.get(name).unwrap_or(f64::NAN));
    let false_alarms = metrics.confusion().map_or(0, |confusion| confusion.counts()[0][1]) as f64 / negatives as f64;
    vec![
        calibration(report, "share that is positive"),
        Plot::new(Axis::shares("share of negative rows flagged"), Axis::shares("recall"))
            .diagonal("guessing")
            .line("network", Ink::Main, &ranking.roc_curve())
            .mark("the model's threshold", (false_alarms, recall))
            .titled("ROC", "Each point is one threshold. The closer to the top left corner, the better."),
        Plot::new(Axis::shares("recall"), Axis::shares("precision"))
            .level("guessing", positives as f64 / (positives + negatives) as f64)
            .line("network", Ink::Main, &ranking.precision_recall_curve())
            .mark("the model's threshold", (recall, precision))
            .titled("Precision and recall", "What finding more of the positive rows costs in false alarms."),
    ]
}

pub fn many_classes(report: &Report) -> Vec<Chart> {
    vec![calibration(report, "share that is right")]
}

pub fn numbers(report: &Report, truth: &[f32]) -> Vec<Chart> {
    let answers = report.outputs.iter().map(|&output| report.head.value(&[output]).unwrap_or(output));
    scatter(truth, answers, "")
}

/// The same for each target, with its own figures.
pub fn several_numbers(report: &Report, metrics: &Metrics) -> Vec<Chart> {
    let each = report.truth.each(&report.outputs).into_iter().zip(metrics.each()).enumerate();
    let charts = |(target, ((truth, answers), metrics)): (usize, ((Targets, Vec<f32>), &Metrics))| {
        let figures = metrics.named().into_iter().map(|(name, value)| format!("{} {}", title(name), figure(value)));
        let about = format!("“{}”: {}. ", report.class_name(target), Vec::from_iter(figures).join(", "));
        scatter(truth.numbers(), answers.into_iter(), &about)
    };
    each.flat_map(charts).collect()
}

/// Each caption opens with `about`.
fn scatter(truth: &[f32], answers: impl Iterator<Item = f32>, about: &str) -> Vec<Chart> {
    let pairs: Vec<(f64, f64)> =
        truth.iter().zip(answers).map(|(&actual, answer)| (actual.into(), answer.into())).collect();
    let errors: Vec<(f64, f64)> = pairs.iter().map(|&(actual, answer)| (answer, answer - actual)).collect();
    let both = |title| Axis::covering(title, pairs.iter().flat_map(|pair| [pair.0, pair.1]));
    let either_sign = errors.iter().flat_map(|error| [error.1, -error.1]);
    vec![
        Plot::new(both("actual"), both("predicted")).diagonal("exact").dots(&pairs).titled(
            "Predicted against actual",
            format!("{about}Each dot is a test row. A flat cloud means that little was learned."),
        ),
        Plot::new(both("predicted"), Axis::covering("predicted − actual", either_sign))
            .level("exact", 0.0)
            .dots(&errors)
            .titled("Errors", format!("{about}A curve or a funnel shows where the model is biased, or less sure.")),
    ]
}

fn calibration(report: &Report, outcome: &str) -> Chart {
    let bins = calibration_curve(report.head, &report.outputs, &report.truth);
    let points: Vec<(f64, f64)> = bins.iter().map(|bin| (bin.stated, bin.observed)).collect();
    Plot::new(Axis::shares("stated probability"), Axis::shares(outcome))
        .diagonal("perfect")
        .line("network", Ink::Main, &points)
        .dots(&points)
        .titled("Calibration", "Rows in bins of similar probability. On the diagonal, 70% comes true 7 times in 10.")
}
