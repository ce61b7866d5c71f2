//! The training loop: what it keeps, when it stops, and what it refuses.

use std::ops::ControlFlow;

use emberling::Precision;
use emberling_data::settings::{Initializer, NetworkSettings, Optimizer, Schedule, TrainingSettings};
use emberling_data::{Examples, Targets, Train, Validation};
use emberling_model::round_weights;
use emberling_train::{Backend, BackendChoice, Error, Job, Stop, Trained, train};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

struct Case {
    train: Train<Examples>,
    validation: Validation<Examples>,
    network: NetworkSettings,
    training: TrainingSettings,
}

/// Rows whose targets follow from the product of the first two features, plus noise.
fn examples(rows: usize, width: usize, seed: u64, targets: fn(Vec<f32>) -> Targets) -> Examples {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    let features: Vec<f32> = (0..rows * width).map(|_| generator.random_range(-2.0..2.0)).collect();
    let signal = features.chunks(width).map(|row| row[0] * row[1] + generator.random_range(-0.2..0.2)).collect();
    Examples { width, features, targets: targets(signal) }
}

fn signs(signal: Vec<f32>) -> Targets {
    Targets::Binary(signal.iter().map(|&value| u32::from(value > 0.0)).collect())
}

impl Case {
    fn new(rows: usize, targets: fn(Vec<f32>) -> Targets) -> Self {
        Self {
            train: Train::new(examples(rows, 6, 1, targets)),
            validation: Validation::new(examples(200, 6, 2, targets)),
            network: serde_json::from_value(json!({ "hidden": [32, 16] })).unwrap(),
            training: serde_json::from_value(json!({ "rate": 0.01, "batch": 32, "epochs": 20 })).unwrap(),
        }
    }

    fn job(&self) -> Job<'_> {
        Job::new(&self.train, &self.validation, &self.network, &self.training, 0)
    }

    fn run(&self) -> Trained {
        run(&self.job()).unwrap()
    }
}

fn cpu() -> Backend {
    Backend::select(BackendChoice::Cpu).unwrap()
}

fn run(job: &Job) -> Result<Trained, Error> {
    train(&cpu(), job, &mut |_| ControlFlow::Continue(()))
}

fn squared_error(outputs: &[f32], targets: &Targets) -> f64 {
    let Targets::Numbers(targets) = targets else { panic!("not a regression") };
    outputs.iter().zip(targets).map(|(output, target)| f64::from(output - target).powi(2)).sum::<f64>()
        / targets.len() as f64
}

#[test]
fn early_stopping_restores_the_best_weights_and_statistics() {
    let mut case = Case::new(40, Targets::Numbers);
    case.network.batch_norm = true;
    (case.training.epochs, case.training.patience) = (500, Some(7));
    let trained = case.run();
    assert_eq!((trained.stop, trained.history.len()), (Stop::Patience, trained.best_epoch + 7));
    let lowest = trained.history.iter().map(|epoch| epoch.validation_loss).fold(f64::INFINITY, f64::min);
    let kept = squared_error(&trained.network.evaluate(&case.validation.features), &case.validation.targets);
    assert!((kept - lowest).abs() < 1e-5, "{kept} is not {lowest}");
}

#[test]
fn a_last_batch_of_one_row_leaves_batch_norm_valid() {
    let mut case = Case::new(32 * 15 + 1, signs);
    (case.network.batch_norm, case.network.dropout) = (true, 0.1);
    let trained = case.run();
    assert_eq!(trained.stop, Stop::Epochs);
    assert!(trained.history[trained.best_epoch - 1].validation_accuracy > Some(0.85), "{:?}", trained.history);
}

#[test]
fn the_epoch_that_reaches_the_target_is_kept() {
    let mut case = Case::new(500, signs);
    case.training.target_accuracy = Some(0.85);
    let trained = case.run();
    let first = trained.history.iter().find(|epoch| epoch.validation_accuracy >= Some(0.85)).unwrap().number;
    assert_eq!((trained.stop, trained.best_epoch, trained.history.len()), (Stop::TargetAccuracy, first, first));
}

#[test]
fn an_interruption_keeps_what_the_observer_last_saw() {
    let case = Case::new(100, signs);
    let mut seen = None;
    let trained = train(&cpu(), &case.job(), &mut |progress| {
        seen = Some(progress.best_network());
        if progress.epoch.number == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
    .unwrap();
    assert_eq!((trained.stop, trained.history.len(), Some(trained.network)), (Stop::Interrupted, 3, seen));
}

#[test]
fn divergence_keeps_the_best_weights_or_says_that_there_are_none() {
    let mut case = Case::new(200, Targets::Numbers);
    (case.training.optimizer, case.training.rate, case.training.batch) = (Optimizer::Sgd, 30.0, None);
    let trained = case.run();
    assert_eq!(trained.stop, Stop::Diverged);
    assert!(trained.network.evaluate(&case.validation.features).iter().all(|output| output.is_finite()));

    case.training.batch = Some(2);
    assert!(matches!(run(&case.job()), Err(Error::Diverged { .. })));
}

#[test]
fn schedules_set_each_epochs_rate() {
    let mut case = Case::new(20, Targets::Numbers);
    let rates = |case: &Case| case.run().history.iter().map(|epoch| epoch.rate).collect::<Vec<_>>();
    (case.training.schedule, case.training.epochs) = (Schedule::Cosine, 3);
    assert!(rates(&case).iter().zip([0.01, 0.0075, 0.0025]).all(|(found, expected)| (found - expected).abs() < 1e-12));

    // Steps this small are no real gain, so every epoch after the first counts toward the patience.
    (case.training.schedule, case.training.epochs, case.training.rate) = (Schedule::Plateau { patience: 1 }, 6, 1e-7);
    assert_eq!(rates(&case), [1e-7, 1e-7, 1e-7, 5e-8, 5e-8, 2.5e-8]);
}

#[test]
fn the_seed_alone_decides_the_bits() {
    for batch in [Some(64), Some(700), None] {
        let mut case = Case::new(2_100, signs);
        case.network =
            serde_json::from_value(json!({ "hidden": [200, 70], "batch_norm": true, "dropout": 0.2 })).unwrap();
        (case.training.batch, case.training.epochs) = (batch, 2);
        let result = |threads, seed| {
            let trained = run(&Job { threads, seed, ..case.job() }).unwrap();
            (trained.network, trained.history)
        };
        let alone = result(1, 0);
        std::thread::scope(|scope| {
            for threads in [1, 2, 5] {
                let (result, alone) = (&result, &alone);
                scope.spawn(move || assert!(result(threads, 0) == *alone, "{threads} threads, batch {batch:?}"));
            }
        });
        assert!(result(1, 1) != alone);
    }
}

#[test]
fn first_weights_fill_their_bounds_and_xaviers_outputs_start_level() {
    let mut case = Case::new(20, signs);
    // Too small a rate to move a weight.
    (case.network.hidden, case.training.rate, case.training.epochs) = (vec![200], 1e-20, 1);
    let largest = |values: &[f32]| values.iter().fold(0.0, |largest, value| value.abs().max(largest));
    let fills = |values: &[f32], bound: f32| (0.9 * bound..=bound).contains(&largest(values));

    let layers = Vec::from_iter(case.run().network.dense().cloned());
    assert!(fills(&layers[0].weights, 0.4083) && fills(&layers[0].biases, 0.4083) && fills(&layers[1].weights, 0.0708));

    case.network.initializer = Initializer::Xavier;
    let layers = Vec::from_iter(case.run().network.dense().cloned());
    assert!(fills(&layers[0].weights, 0.1707) && fills(&layers[1].weights, 0.1728));
    assert!(layers.iter().all(|layer| largest(&layer.biases) < 1e-12));
    assert!(layers[1].weights.iter().sum::<f32>().abs() < 1e-5);
}

#[test]
fn balance_weighs_positives_by_the_training_rows() {
    let mut case = Case::new(40, |signal| Targets::Binary((0..signal.len()).map(|row| u32::from(row < 8)).collect()));
    (case.training.balance, case.training.epochs) = (true, 1);
    assert_eq!(case.run().positive_weight, 2.5);
}

#[test]
fn rounding_in_the_loop_gives_weights_that_an_export_keeps() {
    let case = Case::new(500, Targets::Numbers);
    let input_scales = [0.01, 0.04, 0.02, 0.01, 0.03, 0.01];
    let error_after_export = |mut trained: Trained| {
        for (index, layer) in trained.network.dense_mut().enumerate() {
            for row in layer.weights.chunks_mut(layer.inputs) {
                round_weights(row, if index == 0 { &input_scales } else { &[] }, Precision::Int4);
            }
        }
        squared_error(&trained.network.evaluate(&case.validation.features), &case.validation.targets)
    };
    let training = TrainingSettings { weight_bits: Some(4), ..case.training.clone() };
    let aware = run(&Job { training: &training, input_scales: &input_scales, ..case.job() }).unwrap();
    let promised = aware.history[aware.best_epoch - 1].validation_loss;
    let (aware, unaware) = (error_after_export(aware), error_after_export(case.run()));
    assert!((aware / promised - 1.0).abs() < 0.1 && aware < 0.7 * unaware, "{promised} {aware} {unaware}");
}

#[test]
fn auto_looks_for_a_gpu_only_for_large_jobs() {
    let backend = Backend::select(BackendChoice::Auto).unwrap();
    let mut case = Case::new(4_000, signs);
    assert!(backend.for_job(&case.job()).to_string().starts_with("cpu (Burn flex; steps this small"));
    (case.network.hidden, case.training.batch) = (vec![2048; 3], None);
    let large = backend.for_job(&case.job());
    assert!(large.name() != "auto" && !large.to_string().contains("this small"), "{large}");
}

#[test]
fn unusable_jobs_are_refused_by_cause() {
    let refused = |change: fn(&mut Case), words: &[&str]| {
        let mut case = Case::new(50, Targets::Numbers);
        change(&mut case);
        let message = run(&case.job()).unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    };
    refused(
        |case| {
            case.train = Train::new(examples(9, 40, 0, Targets::Numbers));
            case.validation = Validation::new(examples(9, 21, 0, Targets::Numbers));
        },
        &["21", "40"],
    );
    refused(|case| case.validation = Validation::new(examples(0, 6, 0, Targets::Numbers)), &["validation", "0 rows"]);
    refused(|case| case.validation = Validation::new(examples(9, 6, 0, signs)), &["another kind"]);
    refused(
        |case| case.train = Train::new(Examples { features: vec![f32::NAN; 300], ..(*case.train).clone() }),
        &["row 1, feature 1", "NaN"],
    );
    refused(|case| (case.network.batch_norm, case.training.batch) = (true, Some(1)), &["batch", "at least 2"]);
    refused(|case| case.training.batch = Some(0), &["batch"]);
    refused(|case| case.network.dropout = 1.0, &["dropout"]);
    refused(|case| case.network.hidden = vec![8, 0], &["hidden"]);
    refused(|case| case.network.hidden = vec![usize::MAX; 2], &["hidden", "from 1 to 16384"]);
    refused(|case| case.network.hidden = vec![16_384; 2], &["hidden", "at most"]);
    refused(|case| case.network.hidden = vec![1; 33], &["hidden", "limit of 32"]);
    refused(|case| case.training.rate = f64::NAN, &["rate"]);
    refused(|case| case.training.target_accuracy = Some(0.9), &["regression"]);
}
