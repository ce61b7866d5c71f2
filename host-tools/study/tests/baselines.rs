//! The simpler models, on problems whose best answer is known.

use emberling::Head;
use emberling_data::metrics::{Metrics, sigmoid};
use emberling_data::{Examples, Targets, Train, Validation};
use emberling_study::baselines::Baseline;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const WIDTH: usize = 3;

type Rule = fn(&[f32], &mut ChaCha8Rng) -> f32;

/// Training, validation and test rows. Without `classes` the rule gives numbers.
fn problem(rows: usize, classes: Option<usize>, rule: Rule) -> [Examples; 3] {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    [rows, rows / 4, 500].map(|rows| {
        let features: Vec<f32> = (0..rows * WIDTH).map(|_| random.random_range(-1.7..1.7)).collect();
        let values = features.chunks(WIDTH).map(|row| rule(row, &mut random));
        let targets = match classes {
            None => Targets::Numbers(values.collect()),
            Some(2) => Targets::Binary(values.map(|value| value as u32).collect()),
            Some(count) => Targets::Classes { labels: values.map(|value| value as u32).collect(), count },
        };
        Examples { width: WIDTH, features, targets }
    })
}

fn outputs(baseline: Baseline, [train, validation, test]: &[Examples; 3]) -> Vec<f32> {
    baseline.outputs(&Train::new(train.clone()), &Validation::new(validation.clone()), &test.features, 0).unwrap()
}

fn score(baseline: Baseline, problem: &[Examples; 3]) -> f64 {
    Metrics::measure(Head::Raw, &outputs(baseline, problem), &problem[2].targets).main().1
}

fn worst_error(outputs: &[f32], problem: &[Examples; 3], truth: fn(&[f32]) -> f32) -> f32 {
    let errors = outputs.iter().zip(problem[2].features.chunks(WIDTH)).map(|(output, row)| (output - truth(row)).abs());
    errors.fold(0.0, f32::max)
}

fn plane(row: &[f32]) -> f32 {
    row[0] - 0.5 * row[1] + 0.3
}

#[test]
fn the_linear_model_recovers_the_weights_that_made_the_data() {
    let numbers = problem(2_000, None, |row, _| plane(row));
    assert!(worst_error(&outputs(Baseline::Linear, &numbers), &numbers, plane) < 1e-3);

    let two = problem(20_000, Some(2), |row, random| random.random_bool(sigmoid(plane(row).into())).into());
    assert!(worst_error(&outputs(Baseline::Linear, &two), &two, plane) < 0.15);

    // The largest of the logits plus Gumbel noise is a draw from their softmax.
    let three = problem(20_000, Some(3), |row, random| {
        let noisy = [0.0, plane(row), row[2]].map(|logit| logit - (-random.random::<f32>().ln()).ln());
        Head::Classes { slope: 1.0 }.class(&noisy).unwrap() as f32
    });
    let gaps: Vec<f32> = outputs(Baseline::Linear, &three).chunks(3).map(|logits| logits[1] - logits[0]).collect();
    assert!(worst_error(&gaps, &three, plane) < 0.15);
}

#[test]
fn trees_learn_what_no_plane_can_in_all_three_tasks() {
    let numbers = problem(1_000, None, |row, _| row[0] * row[1]);
    assert!(score(Baseline::BoostedTrees, &numbers) < 0.2 && score(Baseline::Linear, &numbers) > 0.9);
    let two = problem(1_000, Some(2), |row, _| (row[0] * row[1] > 0.0).into());
    assert!(score(Baseline::BoostedTrees, &two) > 0.98 && score(Baseline::Linear, &two) < 0.6);
    let rings = problem(1_000, Some(3), |row, _| (row[0].hypot(row[1]) * 1.4).min(2.0));
    assert!(score(Baseline::BoostedTrees, &rings) > 0.9 && score(Baseline::Linear, &rings) < 0.55);
}

#[test]
fn validation_rows_keep_both_from_fitting_noise() {
    let noise = problem(400, None, |_, random| random.random_range(-1.0..1.0));
    for baseline in [Baseline::Linear, Baseline::BoostedTrees] {
        assert!(score(baseline, &noise) < 1.02 * score(Baseline::Constant, &noise), "{baseline:?}");
    }
}

#[test]
fn threads_change_no_bit() {
    let problem = problem(2_500, Some(3), |row, random| (row[0] + random.random_range(0.0..2.0)).clamp(0.0, 2.0));
    for baseline in Baseline::ALL {
        let [one, three] = [1, 3].map(|threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| outputs(baseline, &problem))
        });
        assert_eq!(one, three, "{baseline:?}");
    }
}

#[test]
fn a_few_rows_and_an_absent_class_give_finite_outputs() {
    for rows in [4, 5, 12] {
        for classes in [None, Some(2), Some(3)] {
            let problem = problem(rows, classes, |row, _| (row[0] > 0.0).into());
            for baseline in Baseline::ALL {
                let outputs = outputs(baseline, &problem);
                assert_eq!(outputs.len(), 500 * problem[2].targets.outputs());
                assert!(outputs.iter().all(|output| output.is_finite()), "{baseline:?} {rows} {classes:?}");
            }
        }
    }
}
