//! The page's sections, as the values that the templates print.

mod confusion;
mod importance;
mod predictions;
mod quantization;
mod retention;
mod scores;
mod search;
mod training;

use emberling_data::Targets;
use emberling_data::metrics::{Metrics, Ranking};
use serde::Serialize;

use crate::chart::Chart;
use crate::{Finding, Report};

#[derive(Serialize)]
pub struct Page<'a> {
    name: &'a str,
    target: &'a str,
    task: String,
    test_rows: String,
    precision: Option<&'static str>,
    findings: &'a [Finding],
    scores: scores::Scores,
    confusion: Option<confusion::Matrix>,
    predictions: Vec<Chart>,
    retention: Option<retention::Retention>,
    search: Vec<Chart>,
    training: Vec<Chart>,
    importance: Option<importance::Ranked>,
    quantization: Vec<quantization::Precision>,
    facts: &'a [(String, String)],
    notes: &'a [String],
}

impl<'a> Page<'a> {
    pub fn new(report: &'a Report) -> Self {
        let metrics = Metrics::measure(report.head, &report.outputs, &report.truth);
        let (task, predictions, retention) = match &report.truth {
            Targets::Binary(labels) => {
                let ranking = Ranking::new(&report.outputs, labels);
                (
                    format!("Tells “{}” from “{}”", report.class_name(1), report.class_name(0)),
                    predictions::two_classes(report, &metrics, &ranking),
                    Some(retention::Retention::new(report, &ranking)),
                )
            }
            Targets::Classes { count, .. } => {
                (format!("Chooses among {count} classes"), predictions::many_classes(report), None)
            }
            Targets::Numbers(truth) => ("Predicts a number".to_owned(), predictions::numbers(report, truth), None),
            Targets::Several(each) => {
                (format!("Predicts {} numbers", each.len()), predictions::several_numbers(report, &metrics), None)
            }
        };
        Self {
            name: &report.name,
            target: &report.target,
            task,
            test_rows: whole(report.truth.rows() as f64),
            precision: report.precision.map(emberling::Precision::name),
            findings: &report.findings,
            scores: scores::Scores::new(&metrics, &report.baselines),
            confusion: metrics.confusion().map(|confusion| confusion::Matrix::new(report, confusion)),
            predictions,
            retention,
            search: report.search.as_ref().map(search::charts).unwrap_or_default(),
            training: training::charts(&report.history, report.best_epoch),
            importance: report.importance.as_ref().map(importance::Ranked::new),
            quantization: quantization::precisions(&report.quantization),
            facts: &report.facts,
            notes: &report.notes,
        }
    }
}

/// One labelled bar, whose `length` is in percent.
#[derive(Serialize)]
struct Bar {
    name: String,
    text: String,
    length: f64,
}

/// `value` as a whole percentage of `most`, from 0 to 100.
fn percent_of(value: f64, most: f64) -> f64 {
    if value > 0.0 && most > 0.0 { (100.0 * value / most).round().min(100.0) } else { 0.0 }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Rounded, with commas between the thousands.
fn whole(value: f64) -> String {
    let digits: Vec<char> = format!("{:.0}", value.abs()).chars().collect();
    let groups: Vec<String> = digits.rchunks(3).rev().map(String::from_iter).collect();
    format!("{}{}", if value <= -0.5 { "−" } else { "" }, groups.join(","))
}
