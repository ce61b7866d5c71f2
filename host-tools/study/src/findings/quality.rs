//! Findings about a model's answers.

use emberling::Head;
use emberling_data::Targets;
use emberling_data::metrics::{Confusion, Metrics, figure, title};

use super::{Finding, Kind, percent};

/// A difference counts once it is this many standard errors.
const NOISE: f64 = 2.0;

/// Raised when the model's lead over the baseline, on the same `rows` held-out rows, is slight or within chance.
pub fn no_better_than_baseline(model: &Metrics, baseline: &Metrics, rows: usize) -> Option<Finding> {
    let (own, other, count) = (model.main().1, baseline.main().1, rows as f64);
    // The lead, the least that is of use, and what a model that knows nothing could reach by chance.
    let (lead, useful, chance, comparison) = match model {
        Metrics::Binary { confusion, .. } => {
            let pairs: f64 = confusion.per_class().iter().map(|class| class.support as f64).product();
            let comparison = format!("ROC-AUC is {}, where guessing gives 0.5", figure(own));
            (own - 0.5, 0.02, NOISE * ((count + 1.0) / (12.0 * pairs)).sqrt(), comparison)
        }
        Metrics::Classes { confusion, .. } => {
            let comparison = format!("Accuracy is {}, where the majority class gives {}", percent(own), percent(other));
            (
                own - other,
                0.0,
                NOISE * (disagreements(confusion, baseline.confusion()?) as f64).sqrt() / count,
                comparison,
            )
        }
        Metrics::Regression { .. } => {
            let comparison = format!("RMSE is {}, where the mean gives {}", figure(own), figure(other));
            (1.0 - (own / other).powi(2), 0.05, NOISE * NOISE / (count + 2.0), comparison)
        }
    };
    let message = match lead {
        _ if lead > f64::max(useful, chance) => return None,
        _ if lead.is_nan() => {
            format!("{comparison}. These {rows} held-out rows cannot show that anything was learned.")
        }
        _ if lead > useful => format!("{comparison}. On {rows} held-out rows, chance alone could give that lead."),
        _ => format!("{comparison}. The network has learned nothing of use."),
    };
    let remedy = "Deal with any other finding first. If, in `emberling cv`, the linear model or the trees do \
                  better, raise `epochs` or change `rate` in the recipe. If they do not, it takes more rows or \
                  columns that say more about the target.";
    Some(Finding { kind: Kind::NoBetterThanBaseline, message, remedy })
}

/// The rows that only one of the model and the majority baseline gets right, as in McNemar's test.
fn disagreements(model: &Confusion, baseline: &Confusion) -> usize {
    let of_class = |(class, counts): (usize, &Vec<usize>)| {
        if baseline.predicted(class) > 0 { counts.iter().sum::<usize>() - counts[class] } else { counts[class] }
    };
    model.counts().iter().enumerate().map(of_class).sum()
}

/// Raised when held-out rows of several classes all get one class, or when predicted numbers hardly vary.
pub fn collapsed(head: Head, outputs: &[f32], truth: &Targets, classes: &[String]) -> Option<Finding> {
    let (message, remedy) = match truth {
        Targets::Numbers(actual) => {
            let answers: Vec<f32> = outputs.iter().filter_map(|&output| head.value(&[output])).collect();
            let (predicted, actual) = (deviation(&answers), deviation(actual));
            let message = format!(
                "Every row gets about the same answer: predictions have a standard deviation of {}, and the targets {}.",
                figure(predicted),
                figure(actual)
            );
            let remedy = "Lower `rate` or `weight_decay`, or raise `epochs`. If `emberling cv` shows that no model \
                          beats the mean, the inputs say nothing about the target.";
            ((predicted < 0.1 * actual).then_some(message)?, remedy)
        }
        Targets::Binary(labels) | Targets::Classes { labels, .. } => {
            let mut predictions = outputs.chunks_exact(truth.outputs()).filter_map(|logits| head.class(logits));
            let first = predictions.next()?;
            if predictions.any(|class| class != first) || labels.iter().all(|&label| label == labels[0]) {
                return None;
            }
            let class = classes.get(first)?;
            let message = format!("All {} held-out rows are predicted to be {class:?}.", labels.len());
            let remedy = if matches!(truth, Targets::Binary(_)) {
                "If the other class is rare, set `balance = true` in the recipe or score with `--threshold`. \
                 Otherwise lower `rate` or raise `epochs`."
            } else {
                "Lower `rate` or `weight_decay`, or raise `epochs`. Merge classes that have very few rows."
            };
            (message, remedy)
        }
    };
    Some(Finding { kind: Kind::Collapsed, message, remedy })
}

fn deviation(values: &[f32]) -> f64 {
    let (count, values) = (values.len() as f64, values.iter().copied().map(f64::from));
    let mean = values.clone().sum::<f64>() / count;
    (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt()
}

/// Raised when training rows score better than both the validation and the test rows: by 5 points of accuracy, or by
/// 0.15 in R², and one standard error more. Twice the limit is called significant. Each part comes with its row count.
///
/// One part alone may just have drawn hard rows.
pub fn overfit(train: &Metrics, validation: (&Metrics, usize), test: (&Metrics, usize)) -> Option<Finding> {
    let has_classes = train.confusion().is_some();
    let (name, limit) = if has_classes { ("accuracy", 0.05) } else { ("r2", 0.15) };
    let seen = train.get(name)?;
    let clearly_lower = |(metrics, rows): (&Metrics, usize)| {
        let unseen = metrics.get(name)?;
        // R² holds a ratio of two variances, each of which is uncertain by sqrt(2 / rows).
        let spread = if has_classes { (unseen * (1.0 - unseen)).sqrt() } else { 2.0 * (1.0 - unseen) };
        (seen - unseen > limit + spread / (rows as f64).sqrt()).then_some(unseen)
    };
    let (validation, test) = (clearly_lower(validation)?, clearly_lower(test)?);
    let degree = if seen - validation.max(test) > 2.0 * limit { "Significant" } else { "Mild" };
    let [seen, validation, test] = [seen, validation, test].map(if has_classes { percent } else { figure });
    let message = format!(
        "{degree} overfitting: {} is {seen} on training rows, but {validation} on validation rows and {test} on test rows.",
        title(name)
    );
    let remedy = "Go by the test figure. More rows help most. Otherwise raise `dropout` or `weight_decay`, or make \
                  `hidden` smaller.";
    Some(Finding { kind: Kind::Overfit, message, remedy })
}
