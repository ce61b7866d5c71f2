//! The page's content, for ordinary and for awkward runs.

use emberling::Head;
use emberling_data::metrics::Metrics;
use emberling_data::recipe::Retention;
use emberling_data::{Epoch, Targets};
use emberling_report::{Baseline, Finding, Importance, ImportanceMap, Quantization, Report};

const BINARY: Head = Head::Binary { threshold: 0.0, slope: 1.0, offset: 0.0 };

fn tasks(rows: usize, output: impl Fn(usize) -> f32) -> [(Head, Vec<f32>, Targets); 3] {
    let labels = |classes: u32| (0..rows as u32).map(|row| row % classes).collect();
    let outputs = |width: usize| (0..rows * width).map(&output).collect();
    let numbers = Targets::Numbers((0..rows).map(|row| row as f32).collect());
    [
        (BINARY, outputs(1), Targets::Binary(labels(2))),
        (Head::Classes { slope: 1.0 }, outputs(3), Targets::Classes { labels: labels(3), count: 3 }),
        (Head::Regression { mean: 0.0, deviation: 1.0 }, outputs(1), numbers),
    ]
}

/// A report with `text` in every place that takes text, and `number` in every place that takes a measurement.
fn filled((head, outputs, truth): (Head, Vec<f32>, Targets), text: &str, number: f64) -> String {
    let text = || text.to_owned();
    let epoch = Epoch {
        number: 1,
        train_loss: number,
        validation_loss: number,
        validation_accuracy: Some(number),
        rate: number,
        gradient_norm: number,
    };
    let report = Report {
        name: text(),
        classes: vec![text(); 3],
        baselines: vec![Baseline { name: text(), metrics: Metrics::baseline(&truth, &truth), caveat: Some(text()) }],
        findings: vec![Finding { kind: text(), message: text(), remedy: text() }],
        history: vec![epoch, Epoch { number: 2, ..epoch }],
        best_epoch: 2,
        importance: Some(Importance {
            metric: "rmse",
            rows: 9,
            columns: vec![(text(), number)],
            lesser_columns: 0,
            maps: vec![ImportanceMap { column: text(), patches: vec![number; 4] }],
        }),
        quantization: vec![Quantization {
            precision: text(),
            layer_errors: vec![number],
            metric: text(),
            exact: number,
            quantized: number,
            problem: Some(text()),
        }],
        costs: Some(Retention { offer_cost: 1.0, success_rate: 0.5, customer_value: 10.0 }),
        facts: vec![(text(), text())],
        notes: vec![text()],
        ..Report::new(&text(), head, outputs, truth)
    };
    report.render().unwrap()
}

#[test]
fn text_never_changes_the_markup() {
    let markup = |page: String| page.chars().filter(|c| "<>\"".contains(*c)).collect::<String>();
    for task in tasks(50, |index| (index as f32).sin()) {
        let hostile = filled(task.clone(), "\"></svg></title><script>{{ 7 * 7 }}</script>", 0.5);
        assert!(hostile.contains("&lt;script&gt;{{ 7 * 7 }}"));
        assert_eq!(markup(hostile), markup(filled(task, "plain", 0.5)));
    }
}

#[test]
fn a_broken_run_still_gets_valid_coordinates() {
    for (rows, number) in [(1, 0.0), (3, f64::NAN), (20, f64::INFINITY), (20, 1e30)] {
        for task in tasks(rows, |_| number as f32) {
            let page = filled(task, "x", number);
            let attributes = page.split('"').skip(1).step_by(2);
            assert_eq!(attributes.filter(|value| value.contains("NaN") || value.contains("inf")).count(), 0, "{page}");
        }
    }
}

#[test]
fn many_rows_make_no_large_file() {
    for task in tasks(100_000, |index| (index as f32).sin()) {
        assert!(filled(task, "x", 0.5).len() < 200_000);
    }
}

#[test]
fn retention_cuts_where_an_offer_stops_paying() {
    // An offer pays above 20 / (0.5 * 100) = 0.4, so three rows get one. Two are positive: 2 * 50 - 3 * 20.
    let mut report =
        Report::new("churn", BINARY, vec![2.0, 1.0, 0.0, -1.0, -2.0], Targets::Binary(vec![1, 0, 1, 0, 0]));
    report.costs = Some(Retention { offer_cost: 20.0, success_rate: 0.5, customer_value: 100.0 });
    let page = report.render().unwrap();
    for part in ["<b>0.400</b>", "That is <b>3</b>", "a profit of <b>40</b>, against 0 "] {
        assert!(page.contains(part), "{part}");
    }
}
