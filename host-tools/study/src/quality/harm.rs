//! When an integer precision counts as clearly worse than f32. `docs/findings.md` states the rules.

use emberling::Head;
use emberling_data::Targets;
use emberling_data::metrics::{Metrics, figure, title};

use crate::findings::collapsed;

/// One model's outputs for the same rows, in f32 and at an integer precision.
pub struct Outputs<'a> {
    pub head: Head,
    pub classes: &'a [String],
    pub rows: usize,
    pub exact: &'a [f32],
    pub rounded: &'a [f32],
}

/// Mistakes of one kind that only the integer model makes, and those that only f32 makes.
#[derive(Clone, Copy, Default)]
struct Changes {
    new: f64,
    mended: f64,
}

impl Changes {
    /// McNemar's test. The more `classes` are looked at, the more one of them may stand out by chance.
    fn is_beyond_chance(self, classes: usize) -> bool {
        let standard_errors = (2.0 * (2.0 * classes as f64).ln()).sqrt().max(2.0);
        self.new - self.mended >= standard_errors * (self.new + self.mended).sqrt()
    }
}

impl Outputs<'_> {
    /// In f32, and rounded.
    pub fn metrics(&self, truth: &Targets) -> [Metrics; 2] {
        [self.exact, self.rounded].map(|outputs| Metrics::measure(self.head, outputs, truth))
    }

    /// The first thing that is clearly worse, in words.
    pub fn harm(&self, truth: &Targets) -> Option<String> {
        if let Targets::Several(_) = truth {
            let mut each = truth.each(self.exact).into_iter().zip(truth.each(self.rounded)).zip(1..);
            return each.find_map(|(((truth, exact), (_, rounded)), number)| {
                let harm = Outputs { exact: &exact, rounded: &rounded, ..*self }.harm(&truth)?;
                Some(format!("{harm} for target number {number}"))
            });
        }
        let is_collapsed = |outputs| collapsed(self.head, outputs, truth, self.classes).is_some();
        self.harm_to_a_metric(truth).or_else(|| self.harm_to_a_class(truth)).or_else(|| {
            (is_collapsed(self.rounded) && !is_collapsed(self.exact)).then(|| "every row gets the same answer".into())
        })
    }

    /// Two rows that change sides are never clear.
    fn harm_to_a_metric(&self, truth: &Targets) -> Option<String> {
        let ([exact, rounded], rows) = (self.metrics(truth), truth.rows() as f64);
        ["roc_auc", "accuracy", "average_precision", "rmse", "mae"].into_iter().find_map(|name| {
            let (before, after) = (exact.get(name)?, rounded.get(name)?);
            let is_clear = match name {
                "roc_auc" => before - after > f64::max(0.01, 1.0 / rows),
                "accuracy" => before - after > f64::max(0.02, 2.5 / rows),
                "average_precision" => {
                    before - after > f64::max(0.03, 2.5 / exact.confusion()?.per_class()[1].support as f64)
                }
                // A nearly perfect fit may double its error and still explain all that it did.
                "rmse" => after > 1.1 * before && exact.get("r2")? - rounded.get("r2")? > 0.002,
                _ => after > 1.1 * before && after - before > 0.05 * Metrics::baseline(truth, truth).get(name)?,
            };
            is_clear.then(|| format!("{} goes from {} to {}", title(name), figure(before), figure(after)))
        })
    }

    /// A class whose recall or precision falls. If the class is rare, accuracy and ROC-AUC hardly show that.
    pub fn harm_to_a_class(&self, truth: &Targets) -> Option<String> {
        let [before, after] = self.metrics(truth).map(|metrics| Some(metrics.confusion()?.per_class()));
        let (before, after) = (before?, after?);
        let mut misses = vec![Changes::default(); before.len()];
        let mut false_alarms = misses.clone();
        let [exact, rounded] = [self.exact, self.rounded].map(|outputs| self.predictions(outputs));
        for ((&actual, exact), rounded) in truth.labels()?.iter().zip(exact).zip(rounded) {
            let [actual, exact, rounded] = [actual, exact, rounded].map(|class| class as usize);
            if exact != rounded {
                misses[actual].new += f64::from(exact == actual);
                misses[actual].mended += f64::from(rounded == actual);
                false_alarms[rounded].new += f64::from(rounded != actual);
                false_alarms[exact].mended += f64::from(exact != actual);
            }
        }
        // A point matters where nearly all rows were right, and it takes five where many were wrong anyway.
        let falls = |from: f64, to: f64| from - to > (0.25 * (1.0 - from)).clamp(0.01, 0.05);
        // Among many classes a border often just shifts, which trades recall for precision. Between two it was chosen.
        let suspects = (0..before.len()).filter(|&class| before.len() == 2 || falls(before[class].f1, after[class].f1));
        suspects.rev().find_map(|class| {
            let figures = [
                ("recall", before[class].recall, after[class].recall, misses[class]),
                ("precision", before[class].precision, after[class].precision, false_alarms[class]),
            ];
            let (name, from, to, _) = figures
                .into_iter()
                .find(|&(_, from, to, changes)| falls(from, to) && changes.is_beyond_chance(before.len()))?;
            Some(format!("the {name} of {:?} goes from {} to {}", self.classes.get(class)?, figure(from), figure(to)))
        })
    }

    /// Where no row has a true answer, those of f32 stand in. Gives the share of the classes that stay, or of the
    /// variance of numbers that is kept, and what is wrong if that is too little.
    pub fn agreement(&self) -> (f64, Option<String>) {
        if matches!(self.head, Head::Raw | Head::Regression { .. }) {
            let metrics = Metrics::measure(Head::Raw, self.rounded, &Targets::Numbers(self.exact.to_vec()));
            let kept = metrics.get("r2").unwrap_or_default();
            let problem =
                format!("the outputs move by {:.0}% of their standard deviation", 100.0 * (1.0 - kept).sqrt());
            return (kept, (kept < 0.98).then_some(problem));
        }
        let [exact, rounded] = [self.exact, self.rounded].map(|outputs| self.predictions(outputs));
        // For each class: its rows in f32, and those of them that leave it.
        let mut counts = vec![(0, 0); self.classes.len()];
        for (&exact, rounded) in exact.iter().zip(rounded) {
            let (rows, left) = &mut counts[exact as usize];
            (*rows, *left) = (*rows + 1, *left + usize::from(exact != rounded));
        }
        let (rows, changed) = (self.rows, counts.iter().map(|(_, left)| left).sum::<usize>());
        let problem = if changed >= 4 && 100 * changed > 3 * rows {
            Some(format!("{changed} of {rows} rows get another class than in f32"))
        } else {
            let lost = counts.iter().zip(self.classes).find(|&(&(rows, left), _)| left >= 4 && 5 * left > rows);
            lost.map(|((rows, left), class)| {
                format!("{left} of the {rows} rows that f32 calls {class:?} get another class")
            })
        };
        (1.0 - changed as f64 / rows as f64, problem)
    }

    fn predictions(&self, outputs: &[f32]) -> Vec<u32> {
        let width = outputs.len().checked_div(self.rows).unwrap_or(1);
        outputs.chunks(width).map(|logits| self.head.class(logits).unwrap_or(0) as u32).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Three classes of 200 rows. Each row's outputs pick its own class, but where `exact` or `rounded` lists it.
    fn harm(exact: &[(std::ops::Range<usize>, usize)], rounded: &[(std::ops::Range<usize>, usize)]) -> Option<String> {
        let [exact, rounded] = [exact, rounded].map(|mistakes| {
            let picked = |row| mistakes.iter().find(|(rows, _)| rows.contains(&row)).map_or(row / 200, |wrong| wrong.1);
            Vec::from_iter((0..600).flat_map(|row| [0, 1, 2].map(|class| f32::from(class == picked(row)))))
        });
        let (head, classes) = (Head::Classes { slope: 1.0 }, &["a", "b", "c"].map(String::from));
        let truth = Targets::Classes { labels: (0..600).map(|row| row / 200).collect(), count: 3 };
        Outputs { head, classes, rows: 600, exact: &exact, rounded: &rounded }.harm(&truth)
    }

    #[test]
    fn a_class_that_loses_rows_is_harmed_but_not_by_chance_or_by_a_shifted_border() {
        assert_eq!(harm(&[], &[(400..410, 0)]).unwrap(), "the recall of \"c\" goes from 1.000 to 0.9500");
        assert_eq!(harm(&[], &[(400..403, 0)]), None);
        assert_eq!(harm(&[(0..10, 2)], &[(400..410, 0)]), None);
    }
}
