//! The fused operations against Burn's stock ones, on networks of any shape.

mod adapter;

use emberling_data::settings::{NetworkSettings, TrainingSettings};
use emberling_data::{Examples, Targets, Train, Validation};
use emberling_model::Graph;
use emberling_train::{Backend, BackendChoice, Job, reference_gradients, reference_outputs, trace};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

struct Case {
    train: Train<Examples>,
    validation: Validation<Examples>,
    network: NetworkSettings,
    training: TrainingSettings,
}

impl Case {
    /// Sizes straddle those of vectors, tiles, panels, blocks and bands.
    fn random(seed: u64) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        let mut size = |least: usize, most: usize| {
            let most = if generator.random_bool(0.5) { most } else { 20 };
            generator.random_range(least..=most)
        };
        let (rows, width, count) = (size(8, 600), size(2, 300), size(2, 70));
        let hidden: Vec<usize> = (0..seed % 4).map(|_| size(2, 150)).collect();
        Self::with_shape(seed, generator, [rows, width, count], hidden)
    }

    fn with_shape(seed: u64, mut generator: ChaCha8Rng, [rows, width, count]: [usize; 3], hidden: Vec<usize>) -> Self {
        let features = (0..rows * width).map(|_| generator.random_range(-2.0..2.0)).collect();
        let targets = match seed % 3 {
            0 => Targets::Binary((0..rows).map(|_| generator.random_range(0..2)).collect()),
            1 => {
                Targets::Classes { labels: (0..rows).map(|_| generator.random_range(0..count as u32)).collect(), count }
            }
            _ if seed % 2 == 1 => Targets::Several(
                (0..count).map(|_| (0..rows).map(|_| generator.random_range(-1.0..1.0)).collect()).collect(),
            ),
            _ => Targets::Numbers((0..rows).map(|_| generator.random_range(-1.0..1.0)).collect()),
        };
        let examples = Examples { width, features, targets };
        let dropout = if generator.random_bool(0.5) { 0.3 } else { 0.0 };
        let network = json!({ "hidden": hidden, "batch_norm": generator.random_bool(0.5), "dropout": dropout });
        let training = json!({ "optimizer": "sgd", "rate": 0.05, "momentum": 0.5, "weight_decay": 0.1, "epochs": 1, "balance": true });
        Self {
            train: Train::new(examples.clone()),
            validation: Validation::new(examples),
            network: serde_json::from_value(network).unwrap(),
            training: serde_json::from_value(training).unwrap(),
        }
    }

    fn job(&self) -> Job<'_> {
        Job::new(&self.train, &self.validation, &self.network, &self.training, 0)
    }
}

fn numbers(network: &Graph) -> Vec<f32> {
    let rows = network.dense().flat_map(|layer| {
        let norm = layer.norm.iter().flat_map(|norm| [&norm.scale, &norm.shift, &norm.mean, &norm.variance]);
        [&layer.weights, &layer.biases].into_iter().chain(norm)
    });
    rows.flatten().copied().collect()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], seed: u64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= 1e-4 * expected.abs().max(1.0), "seed {seed}: {found} is not {expected}");
    }
}

fn backend(choice: BackendChoice) -> Backend {
    Backend::select(choice).unwrap()
}

/// Two steps on `fused` against the same in stock operations. Returns the network after them.
fn steps_agree(fused: &Backend, job: &Job, seed: u64) -> Graph {
    let [mut fused, composed] =
        [fused, &backend(BackendChoice::NdArray)].map(|backend| trace(backend, job, 2).unwrap());
    assert_close(&numbers(&fused[0].gradients), &numbers(&composed[0].gradients), seed);
    if job.training.weight_bits.is_none() {
        assert_close(&numbers(&fused[0].network), &numbers(&composed[0].network), seed);
        assert_close(&[fused[0].loss, fused[1].loss], &[composed[0].loss, composed[1].loss], seed);
    }
    fused.remove(1).network
}

#[test]
fn fused_steps_equal_composed_ones() {
    for seed in 0..48 {
        let case = Case::random(seed);
        let (network, features) = (steps_agree(&backend(BackendChoice::Cpu), &case.job(), seed), &case.train.features);
        assert_close(&network.evaluate(features), &reference_outputs(&network, features), seed);
    }
}

#[test]
fn gpu_steps_equal_composed_ones() {
    let Some(gpu) = adapter::gpu() else { return };
    for seed in 0..24 {
        steps_agree(&gpu, &Case::random(seed).job(), seed);
    }
    // Enough rows for the large tiles, and for sums in several passes.
    let mut tall = Case::with_shape(3, ChaCha8Rng::seed_from_u64(3), [17_001, 67, 2], vec![131]);
    tall.network.batch_norm = true;
    steps_agree(&gpu, &tall.job(), 3);
}

#[test]
fn fused_gradients_equal_those_of_stock_modules() {
    for seed in 0..12 {
        let mut case = Case::random(seed);
        (case.network.batch_norm, case.network.dropout) = (false, 0.0);
        // Too small a rate to move a weight, so the step's network is the one that its gradient belongs to.
        case.training.rate = 1e-20;
        let job = case.job();
        let step = &trace(&backend(BackendChoice::Cpu), &job, 1).unwrap()[0];
        let (loss, gradients) =
            reference_gradients(&step.network, &case.train.features, &case.train.targets, job.positive_weight);
        assert_close(&[step.loss], &[loss], seed);
        assert_close(&numbers(&step.gradients), &numbers(&gradients), seed);
    }
}

#[test]
fn rounded_weights_agree() {
    for seed in 0..4 {
        let mut case = Case::random(seed);
        case.training.weight_bits = Some(4);
        steps_agree(&backend(BackendChoice::Cpu), &case.job(), seed);
    }
}

/// An output's largest weight can lie just halfway between two values, and a GPU's division is not exact.
#[test]
fn a_gpu_rounds_alike_but_for_ties() {
    let Some(gpu) = adapter::gpu() else { return };
    for seed in 0..4 {
        let mut case = Case::random(seed);
        (case.training.rate, case.training.weight_bits) = (1e-20, Some(4));
        let job = case.job();
        let [found, expected] = [&gpu, &backend(BackendChoice::Cpu)].map(|backend| trace(backend, &job, 1).unwrap());
        for (found, expected) in found[0].network.dense().zip(expected[0].network.dense()) {
            for (found, expected) in found.weights.chunks(found.inputs).zip(expected.weights.chunks(found.inputs)) {
                let others = found.iter().zip(expected).filter(|(found, expected)| (*found - *expected).abs() > 1e-6);
                assert!(others.count() <= 2, "seed {seed}: {found:?} is not {expected:?}");
            }
        }
    }
}

/// The choice of instructions is made once in a process, so each one gets a process.
#[test]
fn narrower_instruction_sets_agree_too() {
    for limit in ["avx2", "portable"] {
        let mut rerun = std::process::Command::new(std::env::current_exe().unwrap());
        let output = rerun.arg("fused_steps_equal_composed_ones").env("EMBERLING_SIMD", limit).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(report.contains("1 passed"), "{limit}: {report}");
    }
}
