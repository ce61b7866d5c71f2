//! The calibrated probability from which the second of two classes is predicted.

use emberling::Head;
use emberling_data::Targets;

/// A calibrated `head` with its final threshold: the recipe's `stated` one, or one that suits the validation rows.
///
/// A loss that `is_balanced` was meant to move the decisions, so there the threshold stays on the network's own sigmoid.
pub(crate) fn settle(head: Head, stated: Option<f64>, is_balanced: bool, logits: &[f32], truth: &Targets) -> Head {
    match (threshold_of(head), stated, is_balanced) {
        (Some(_), Some(stated), false) => apply(head, stated),
        (Some(_), None, false) => apply(head, choose(head, logits, truth)),
        (Some(own), None, true) if own > 0.5 => apply(head, 0.5),
        _ => head,
    }
}

/// The threshold that promises the best F1 on rows with these `logits` and this `truth`, to two digits.
///
/// It goes by the rows' calibrated probabilities, as counting their few positives would follow chance. It is at most
/// 0.5, and below that at least the share of positives, since no row is worth an alarm that is less likely than most.
fn choose(head: Head, logits: &[f32], truth: &Targets) -> f64 {
    let chances = logits.iter().filter_map(|&logit| head.probability(&[logit])).filter(|chance| chance.is_finite());
    let mut chances = Vec::from_iter(chances.map(f64::from));
    chances.sort_by(|a, b| b.total_cmp(a));
    let (positives, mut found, mut best_f1) = (chances.iter().sum::<f64>(), 0.0, 0.0);
    for (predicted, chance) in (1..).zip(chances) {
        found += chance;
        best_f1 = f64::max(best_f1, 2.0 * found / (f64::from(predicted) + positives));
    }
    let labels = truth.labels().unwrap_or_default();
    let share = labels.iter().filter(|&&label| label == 1).count() as f64 / labels.len() as f64;
    // Predicting one more row raises F1 exactly if its probability is above half of F1.
    if share == 0.0 { 0.5 } else { rounded((best_f1 / 2.0).max(share).min(0.5), 2) }
}

/// `head`, predicting the second class for just those logits whose probability is at least `probability`.
pub(crate) fn apply(head: Head, probability: f64) -> Head {
    let Head::Binary { slope, offset, .. } = head else { return head };
    // Bisecting with the runtime's own arithmetic leaves no row on the wrong side by rounding.
    let (mut below, mut reached) = (f32::MIN, f32::MAX);
    while below.next_up() < reached {
        let middle = below.midpoint(reached);
        *if head.probability(&[middle]) >= Some(probability as f32) { &mut reached } else { &mut below } = middle;
    }
    Head::Binary { threshold: below, slope, offset }
}

/// The probability from which `head` predicts the second of two classes, in as few digits as say that exactly.
pub fn threshold_of(head: Head) -> Option<f64> {
    let Head::Binary { threshold, .. } = head else { return None };
    let (below, reached) = (head.probability(&[threshold])?, head.probability(&[threshold.next_up()])?);
    let spellings = (1..=9).map(|digits| rounded(reached.into(), digits));
    spellings.into_iter().find(|&short| short as f32 == reached || (below < short as f32 && short as f32 <= reached))
}

fn rounded(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1).parse().unwrap_or(number)
}
