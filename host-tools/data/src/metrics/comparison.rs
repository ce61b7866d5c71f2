//! Metrics laid out for a terminal.

use std::fmt;

use super::{Confusion, Metrics};

/// With more classes the matrix no longer fits a terminal, and the commonest mistakes stand in for it.
const MOST_CLASSES_IN_A_MATRIX: usize = 12;
const MISTAKES_SHOWN: usize = 10;
const LONGEST_NAME: usize = 24;

/// Prints metrics beside a baseline's, then the confusion matrix. See [`Metrics::display`].
#[derive(Debug)]
pub struct Comparison<'a> {
    pub(super) model: &'a Metrics,
    pub(super) baseline: Option<&'a Metrics>,
    pub(super) classes: &'a [String],
}

/// What people call the metric with this JSON key.
pub fn title(name: &str) -> &str {
    match name {
        "roc_auc" => "ROC-AUC",
        "f1" => "F1",
        "macro_f1" => "macro F1",
        "average_precision" => "average precision",
        "log_loss" => "log loss",
        "brier" => "Brier score",
        "rmse" => "RMSE",
        "mae" => "MAE",
        "r2" => "R²",
        other => other,
    }
}

/// A measured value to about four digits, whatever the target's units.
pub fn figure(value: f64) -> String {
    match value.abs() {
        size if !size.is_finite() => "n/a".to_owned(),
        0.0 => "0.0000".to_owned(),
        size if !(1e-3..1e9).contains(&size) => format!("{value:.2e}"),
        size => format!("{value:.*}", (3.0 - size.log10().floor()).clamp(0.0, 4.0) as usize),
    }
}

impl Comparison<'_> {
    /// Control characters in a label must not reach the terminal.
    fn class_name(&self, class: usize) -> String {
        match self.classes.get(class) {
            Some(name) => name.chars().map(|c| if c.is_control() { ' ' } else { c }).take(LONGEST_NAME).collect(),
            None => class.to_string(),
        }
    }

    fn write_matrix(&self, f: &mut fmt::Formatter<'_>, confusion: &Confusion) -> fmt::Result {
        let names: Vec<String> = (0..confusion.counts().len()).map(|class| self.class_name(class)).collect();
        // Long names would make the matrix too wide, so their columns go by number.
        let numbered = names.iter().map(|name| name.chars().count() + 2).sum::<usize>() > 48;
        let mut header = vec!["actual \\ predicted".to_owned()];
        header.extend(
            names.iter().enumerate().map(|(class, name)| if numbered { format!("({class})") } else { name.clone() }),
        );
        header.extend(["recall", "precision"].map(String::from));
        let mut lines = vec![header];
        for (class, (counts, figures)) in confusion.counts().iter().zip(confusion.per_class()).enumerate() {
            let mut line = vec![if numbered { format!("({class}) {}", names[class]) } else { names[class].clone() }];
            line.extend(counts.iter().map(usize::to_string));
            line.extend([figures.recall, figures.precision].map(|share| format!("{share:.3}")));
            lines.push(line);
        }
        write_aligned(f, &lines)
    }

    fn write_mistakes(&self, f: &mut fmt::Formatter<'_>, confusion: &Confusion) -> fmt::Result {
        let mut lines = vec![["commonest mistakes", "taken for", "rows"].map(String::from).to_vec()];
        for (actual, predicted, rows) in confusion.mistakes().into_iter().take(MISTAKES_SHOWN) {
            lines.push(vec![self.class_name(actual), self.class_name(predicted), rows.to_string()]);
        }
        write_aligned(f, &lines)
    }
}

impl fmt::Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut header = vec![String::new(), "model".to_owned()];
        header.extend(self.baseline.map(|baseline| match baseline.confusion() {
            Some(confusion) => {
                let majority = (0..confusion.counts().len()).max_by_key(|&class| confusion.predicted(class));
                format!("always \"{}\"", self.class_name(majority.unwrap_or(0)))
            }
            None => "always the mean".to_owned(),
        }));
        let mut lines = vec![header];
        for (target, model) in self.model.each().iter().enumerate() {
            let baseline = self.baseline.and_then(|baseline| baseline.each().get(target));
            let of =
                if self.model.each().len() > 1 { format!(" of {}", self.class_name(target)) } else { String::new() };
            for (name, value) in model.named() {
                let mut line = vec![format!("{}{of}", title(name)), figure(value)];
                line.extend(baseline.and_then(|baseline| baseline.get(name)).map(figure));
                lines.push(line);
            }
        }
        write_aligned(f, &lines)?;

        let Some(confusion) = self.model.confusion() else { return Ok(()) };
        f.write_str("\n\n")?;
        if confusion.counts().len() <= MOST_CLASSES_IN_A_MATRIX {
            self.write_matrix(f, confusion)
        } else {
            self.write_mistakes(f, confusion)
        }
    }
}

/// The first column is aligned left and the others right. No newline follows the last line.
fn write_aligned(f: &mut fmt::Formatter<'_>, lines: &[Vec<String>]) -> fmt::Result {
    let width = |column: usize| lines.iter().filter_map(|line| line.get(column)).map(|cell| cell.chars().count()).max();
    for (number, line) in lines.iter().enumerate() {
        if number > 0 {
            f.write_str("\n")?;
        }
        for (column, cell) in line.iter().enumerate() {
            let width = width(column).unwrap_or(0);
            if column == 0 { write!(f, "  {cell:<width$}")? } else { write!(f, "  {cell:>width$}")? }
        }
    }
    Ok(())
}
