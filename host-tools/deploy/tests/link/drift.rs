//! The drift counters, and their comparison with the validation rows.

use emberling::{Expected, Flags, Value};
use emberling_deploy::{Scored, compare_drift};

use crate::examples::{model, on_host, push, records, simulated, with_key};

fn mean_and_deviation(scores: &[Scored]) -> (f64, f64) {
    let answers: Vec<f64> = scores.iter().map(|score| score.answer.probability.unwrap().into()).collect();
    let mean = answers.iter().sum::<f64>() / answers.len() as f64;
    (mean, (answers.iter().map(|answer| (answer - mean).powi(2)).sum::<f64>() / answers.len() as f64).sqrt())
}

#[test]
fn the_counters_count_what_was_scored() {
    let (mut device, mut records) = (simulated(&model(0), with_key()), records(300));
    records[..10].iter_mut().for_each(|record| record[3] = Value::Missing);
    records[5..25].iter_mut().for_each(|record| record[7] = Value::UNKNOWN);
    records[..30].iter_mut().for_each(|record| record[1] = Value::Number(99.0));
    let (mean, deviation) = mean_and_deviation(&device.score_all(&records).unwrap());
    device.score(&[Value::Number(f32::INFINITY); 8]).unwrap_err();

    let drift = device.drift(true).unwrap();
    assert_eq!((drift.rows, drift.refused, drift.missing, drift.unknown, drift.clipped), (300, 1, 10, 20, 30));
    assert_eq!(drift.last, Flags { missing: Some(3), unknown: Some(7), clipped: Some(1) });
    let (found_mean, variance) = drift.mean_and_variance().unwrap();
    assert!((found_mean - mean).abs() < 1e-6 && (variance.sqrt() - deviation).abs() < 1e-6);
    assert_eq!(device.drift(false).unwrap(), Default::default());

    device.score(&records[0]).unwrap();
    push(&mut device, &model(1), 1).unwrap();
    assert_eq!(device.drift(false).unwrap().rows, 0, "a new model has other expectations");
}

#[test]
fn only_rows_that_have_changed_count_as_drifted() {
    let (image, records) = (model(0), records(2_000));
    let (mean, deviation) = mean_and_deviation(&on_host(&image, &records[1_000..]));
    let expected = Expected { answer_mean: mean as f32, answer_deviation: deviation as f32, ..Expected::default() };
    let drifted = |rows: &[Vec<Value>]| {
        let mut device = simulated(&image, with_key());
        device.score_all(rows).unwrap();
        let figures = compare_drift(&device.drift(false).unwrap(), Some(expected));
        figures.into_iter().filter(|figure| figure.drifted).map(|figure| figure.name).collect::<Vec<_>>()
    };
    assert!(records[..1_000].chunks(100).all(|rows| drifted(rows).is_empty()));

    let mut gaps = records[..1_000].to_vec();
    gaps.iter_mut().step_by(10).for_each(|record| record[0] = Value::Missing);
    assert_eq!(drifted(&gaps), ["missing"]);
    assert!(drifted(&gaps[..99]).is_empty(), "too few rows to judge");
    // Sensors that are stuck, though in range.
    assert!(drifted(&vec![records[0].clone(); 200]).contains(&"answer_deviation"));
}
