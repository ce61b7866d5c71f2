//! The confusion matrix, or its commonest mistakes where it would not fit the page.

use emberling_data::metrics::Confusion;
use serde::Serialize;

use super::{Bar, percent, percent_of, whole};
use crate::Report;

const MOST_CLASSES: usize = 26;
const MISTAKES_SHOWN: usize = 8;

#[derive(Serialize)]
pub struct Matrix {
    rows: Vec<Row>,
    mistakes: Vec<Bar>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    /// Each count, with its percentage of the row.
    cells: Vec<(String, f64)>,
    recall: String,
    precision: String,
}

impl Matrix {
    pub fn new(report: &Report, confusion: &Confusion) -> Self {
        let classes = confusion.counts().len();
        let figures = confusion.per_class();
        let row = |class: usize| {
            let cell = |&count: &usize| (whole(count as f64), percent_of(count as f64, figures[class].support as f64));
            Row {
                name: report.class_name(class),
                cells: confusion.counts()[class].iter().map(cell).collect(),
                recall: percent(figures[class].recall),
                precision: percent(figures[class].precision),
            }
        };
        let mistakes = if classes > 2 { confusion.mistakes() } else { Vec::new() };
        let bar = |&(actual, predicted, rows): &(usize, usize, usize)| Bar {
            name: format!("{} → {}", report.class_name(actual), report.class_name(predicted)),
            text: whole(rows as f64),
            length: percent_of(rows as f64, mistakes[0].2 as f64),
        };
        Self {
            rows: if classes <= MOST_CLASSES { (0..classes).map(row).collect() } else { Vec::new() },
            mistakes: mistakes.iter().take(MISTAKES_SHOWN).map(bar).collect(),
        }
    }
}
