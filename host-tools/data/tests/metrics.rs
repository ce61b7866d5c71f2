//! Metrics against scikit-learn's values, and calibration against known truths.

use emberling::Head;
use emberling_data::Targets;
use emberling_data::metrics::{Metrics, Ranking, calibrate, calibration_curve, sigmoid};
use proptest::prelude::*;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, from_value, json};

const PLAIN: Head = Head::Binary { threshold: 0.0, slope: 1.0, offset: 0.0 };

fn golden() -> Value {
    serde_json::from_str(include_str!("../../../tests/golden/metrics.json")).unwrap()
}

fn list<T: serde::de::DeserializeOwned>(value: &Value) -> Vec<T> {
    from_value(value.clone()).unwrap()
}

fn assert_matches(metrics: &Metrics, case: &Value) {
    for (name, value) in metrics.named() {
        let expected = case[name].as_f64().unwrap();
        assert!((value - expected).abs() < 1e-5, "{name}: {value} against {expected}");
        assert_eq!(json!(metrics)[name], json!(value));
    }
    assert_eq!(json!(metrics)["confusion"], case["confusion"]);
}

#[test]
fn two_classes_match_scikit_learn() {
    for case in golden()["binary"].as_object().unwrap().values() {
        let logits: Vec<f32> = list::<f64>(&case["score"]).iter().map(|p| (p / (1.0 - p)).ln() as f32).collect();
        assert_matches(&Metrics::measure(PLAIN, &logits, &Targets::Binary(list(&case["label"]))), case);
    }
}

#[test]
fn many_classes_match_scikit_learn() {
    let case = &golden()["multiclass"];
    let logits: Vec<f32> = list::<Vec<f32>>(&case["probability"]).concat().iter().map(|p| p.ln()).collect();
    let truth = Targets::Classes { labels: list(&case["label"]), count: 4 };
    let metrics = Metrics::measure(Head::Classes { slope: 1.0 }, &logits, &truth);
    assert_matches(&metrics, case);
    for name in ["precision", "recall", "f1", "support"] {
        for (class, expected) in list::<f64>(&case[name]).into_iter().enumerate() {
            assert!((json!(metrics)["per_class"][class][name].as_f64().unwrap() - expected).abs() < 1e-5);
        }
    }
}

#[test]
fn regression_matches_scikit_learn_in_the_targets_units() {
    let case = &golden()["regression"];
    let outputs: Vec<f32> = list::<f32>(&case["predicted"]).iter().map(|value| (value - 32.0) / 16.0).collect();
    let head = Head::Regression { mean: 32.0, deviation: 16.0 };
    assert_matches(&Metrics::measure(head, &outputs, &Targets::Numbers(list(&case["target"]))), case);
}

#[test]
fn the_baseline_takes_its_answer_from_the_training_rows() {
    let majority = Metrics::baseline(&Targets::Binary(vec![1, 1, 0]), &Targets::Binary(vec![0, 0, 0, 1]));
    assert_eq!((majority.get("accuracy"), majority.main()), (Some(0.25), ("roc_auc", 0.5)));
    let mean = Metrics::baseline(&Targets::Numbers(vec![1.0, 3.0]), &Targets::Numbers(vec![5.0, 5.0]));
    assert_eq!(mean.main(), ("rmse", 3.0));
}

#[test]
fn a_terminal_gets_the_baseline_and_the_matrix() {
    let truth = Targets::Binary(vec![0, 0, 0, 1]);
    let metrics = Metrics::measure(PLAIN, &[-1.0, -2.0, 1.0, 2.0], &truth);
    let classes = ["No".to_owned(), "Y\x1bs".to_owned()];
    let text = metrics.display(Some(&Metrics::baseline(&truth, &truth)), &classes).to_string();
    let words: Vec<String> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(words[..2], ["model always \"No\"", "ROC-AUC 1.000 0.5000"]);
    assert_eq!(words[words.len() - 2..], ["No 2 1 0.667 1.000", "Y s 0 1 1.000 0.500"]);
}

#[test]
fn calibration_recovers_a_known_slope_and_offset() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let logits: Vec<f32> = (0..20_000).map(|_| random.random_range(-6.0..6.0)).collect();
    let labels: Vec<u32> =
        logits.iter().map(|&logit| random.random_bool(sigmoid(0.5 * f64::from(logit) - 0.7)).into()).collect();
    let truth = Targets::Binary(labels.clone());
    let head = calibrate(Head::Binary { threshold: 0.3, slope: 1.0, offset: 0.0 }, &logits, &truth);
    let Head::Binary { threshold, slope, offset } = head else { panic!("{head:?}") };
    assert!(threshold == 0.3 && (slope - 0.5).abs() < 0.03 && (offset + 0.7).abs() < 0.05, "{head:?}");
    let bins = calibration_curve(head, &logits, &truth);
    assert!(bins.len() == 10 && bins.iter().all(|bin| (bin.stated - bin.observed).abs() < 0.04), "{bins:?}");

    let pairs: Vec<f32> = logits.iter().flat_map(|logit| [0.0, logit - 1.4]).collect();
    let head = calibrate(Head::Classes { slope: 1.0 }, &pairs, &Targets::Classes { labels, count: 2 });
    assert!(matches!(head, Head::Classes { slope } if (slope - 0.5).abs() < 0.03), "{head:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn roc_auc_is_the_share_of_pairs_in_order(rows in prop::collection::vec((-3..3_i8, 0..2_u32), 0..40)) {
        let (scores, labels): (Vec<f32>, Vec<u32>) =
            rows.iter().chain(&[(0, 0), (1, 1)]).map(|row| (f32::from(row.0), row.1)).unzip();
        let of = |class| scores.iter().zip(&labels).filter(move |row| *row.1 == class).map(|row| *row.0);
        let credit: Vec<f64> =
            of(1).flat_map(|a| of(0).map(move |b| f64::from(a > b) + f64::from(a == b) / 2.0)).collect();
        let expected = credit.iter().sum::<f64>() / credit.len() as f64;
        prop_assert!((Ranking::new(&scores, &labels).roc_auc() - expected).abs() < 1e-12);
    }

    #[test]
    fn few_separable_or_reversed_rows_give_a_modest_positive_slope(
        rows in prop::collection::vec((-200.0..200.0_f32, 0..2_u32), 0..8),
    ) {
        let (logits, labels): (Vec<f32>, Vec<u32>) = rows.into_iter().unzip();
        let head = calibrate(PLAIN, &logits, &Targets::Binary(labels));
        let valid = matches!(head, Head::Binary { slope, offset, .. } if slope > 0.0 && slope < 5.0 && offset.is_finite());
        prop_assert!(valid, "{:?}", head);
    }
}
