//! Findings about a model's answers.

use std::collections::BTreeMap;

use emberling::Head;
use emberling_data::Targets;
use emberling_data::metrics::{Confusion, Metrics, figure, title};
use emberling_statistics::moments;

use super::{Finding, Kind, percent};

/// A difference counts once it is this many standard errors.
const NOISE: f64 = 2.0;

/// How many independent rows these are worth, given each one's group. Rows of one group that all have the same
/// target count as one, and rows that are no more alike than any others count in full.
pub fn independent_rows(truth: &Targets, groups: &[u32]) -> f64 {
    // Each row is a vector with one entry: its number, or a 1 at its class.
    let (entries, width): (Vec<(usize, f64)>, usize) = match truth {
        Targets::Numbers(_) | Targets::Several(_) => {
            let values = truth.numbers();
            (values.iter().map(|&value| (0, f64::from(value) - f64::from(values[0]))).collect(), 1)
        }
        Targets::Binary(labels) | Targets::Classes { labels, .. } => {
            (labels.iter().map(|&label| (label as usize, 1.0)).collect(), truth.outputs().max(2))
        }
    };
    let (rows, mut mean) = (entries.len() as f64, vec![0.0; width]);
    let (mut sums, mut sizes) = (BTreeMap::<_, f64>::new(), BTreeMap::<_, f64>::new());
    for (&(place, value), &group) in entries.iter().zip(groups) {
        mean[place] += value / rows;
        *sums.entry((group, place)).or_default() += value;
        *sizes.entry(group).or_default() += 1.0;
    }
    // The squared distances from the mean of single rows, and of whole groups' sums.
    let mean_square: f64 = mean.iter().map(|mean| mean * mean).sum();
    let of_rows = entries.iter().map(|(_, value)| value * value).sum::<f64>() - rows * mean_square;
    let own = sums.iter().map(|((group, place), sum)| sum * (sum - 2.0 * sizes[group] * mean[*place]));
    let of_groups = own.sum::<f64>() + sizes.values().map(|size| size * size * mean_square).sum::<f64>();
    (rows * of_rows / of_groups).min(rows).max(sizes.len() as f64)
}

/// Raised when the model's lead over the baseline, on the same `rows` held-out rows, is slight or within chance.
/// Those rows are worth as much as `independent` ones.
pub fn no_better_than_baseline(model: &Metrics, baseline: &Metrics, rows: usize, independent: f64) -> Option<Finding> {
    let noise = NOISE * (rows as f64 / independent).sqrt();
    let (own, other, count) = (model.main().1, baseline.main().1, rows as f64);
    // The lead, the least that is of use, and what a model that knows nothing could reach by chance.
    let (lead, useful, chance, comparison) = match model {
        Metrics::Binary { confusion, .. } => {
            let pairs: f64 = confusion.per_class().iter().map(|class| class.support as f64).product();
            let comparison = format!("ROC-AUC is {}, where guessing gives 0.5", figure(own));
            (own - 0.5, 0.02, noise * ((count + 1.0) / (12.0 * pairs)).sqrt(), comparison)
        }
        Metrics::Classes { confusion, .. } => {
            let comparison = format!("Accuracy is {}, where the majority class gives {}", percent(own), percent(other));
            (
                own - other,
                0.0,
                noise * (disagreements(confusion, baseline.confusion()?) as f64).sqrt() / count,
                comparison,
            )
        }
        Metrics::Several { .. } => return None,
        Metrics::Regression { .. } => {
            let comparison = format!("RMSE is {}, where the mean gives {}", figure(own), figure(other));
            (1.0 - (own / other).powi(2), 0.05, NOISE * NOISE / (independent + 2.0), comparison)
        }
    };
    let message = match lead {
        _ if lead > f64::max(useful, chance) => return None,
        _ if lead.is_nan() => {
            format!("{comparison}. These {rows} held-out rows cannot show that anything was learned.")
        }
        _ if lead > useful && 2.0 * independent < count => format!(
            "{comparison}. The {rows} held-out rows come in groups, and say as much as {independent:.0} unrelated \
             ones, so chance alone could give that lead."
        ),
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
        Targets::Several(_) => return None,
        Targets::Numbers(actual) => {
            let answers: Vec<f32> = outputs.iter().filter_map(|&output| head.value(&[output])).collect();
            let (predicted, actual) = (f64::from(moments(&answers).1), f64::from(moments(actual).1));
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
                "If the other class is rare, lower `target.threshold` in the recipe, or leave it out. \
                 Otherwise lower `rate` or raise `epochs`."
            } else {
                "Lower `rate` or `weight_decay`, or raise `epochs`. Merge classes that have very few rows."
            };
            (message, remedy)
        }
    };
    Some(Finding { kind: Kind::Collapsed, message, remedy })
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
    let remedy = "Go by the test figure. More rows help most. Otherwise give the recipe's networks more `dropout` or \
                  `weight_decay` or a smaller `hidden`, and any trees less `depth`.";
    Some(Finding { kind: Kind::Overfit, message, remedy })
}
