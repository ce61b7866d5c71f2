//! Training against traces from PyTorch, on every backend.

mod adapter;

use std::ops::ControlFlow;

use emberling::stopping::{EarlyStopping, Plateau, Verdict};
use emberling_data::settings::{NetworkSettings, TrainingSettings};
use emberling_data::{Examples, Targets, Train, Validation};
use emberling_model::{BatchNorm, Dense, Graph};
use emberling_train::{Backend, BackendChoice, Job, Step, reference_outputs, trace, train};
use serde_json::{Value, json};

const TRACES: [&str; 5] =
    ["bce_adam_batchnorm", "ce_adam_batchnorm", "ce_adam_minibatch", "ce_sgd_batch1", "mse_sgd_momentum_batch1"];
const LINEARS: [&str; 3] = ["linear0", "linear1", "head"];

fn golden(name: &str) -> Value {
    let path = format!("{}/../../tests/golden/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

fn flat(value: &Value) -> Vec<f32> {
    match value.as_array() {
        Some(items) => items.iter().flat_map(flat).collect(),
        None => vec![value.as_f64().unwrap() as f32],
    }
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], tolerance: f32, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{what}: {found} is not {expected}");
    }
}

fn network(state: &Value) -> Graph {
    let layers = LINEARS.iter().enumerate().map(|(index, name)| {
        let (weights, biases) = (flat(&state[format!("{name}.weight")]), flat(&state[format!("{name}.bias")]));
        let norm = |part: &str| state.get(format!("norm{index}.{part}")).map(flat);
        let norm = norm("weight").map(|scale| BatchNorm {
            scale,
            shift: norm("bias").unwrap(),
            mean: norm("running_mean").unwrap(),
            variance: norm("running_var").unwrap(),
            epsilon: 1e-5,
        });
        Dense { inputs: weights.len() / biases.len(), weights, biases, norm }
    });
    Graph::perceptron(layers)
}

/// Compares each tensor that PyTorch's state dict names.
fn assert_state(network: &Graph, state: &Value, tolerance: f32, what: &str) {
    for (key, expected) in state.as_object().unwrap() {
        let (module, part) = key.split_once('.').unwrap();
        let found = if let Some(index) = module.strip_prefix("norm") {
            let norm = network.dense().nth(index.parse::<usize>().unwrap()).unwrap().norm.as_ref().unwrap();
            match part {
                "weight" => &norm.scale,
                "bias" => &norm.shift,
                "running_mean" => &norm.mean,
                _ => &norm.variance,
            }
        } else {
            let layer = network.dense().nth(LINEARS.iter().position(|&name| name == module).unwrap()).unwrap();
            if part == "weight" { &layer.weights } else { &layer.biases }
        };
        assert_close(found, &flat(expected), tolerance, &format!("{what}, {key}"));
    }
}

fn steps(backend: &Backend, start: &Graph, rows: Examples, training: Value, weight: f32, count: usize) -> Vec<Step> {
    let (train, validation) = (Train::new(rows.clone()), Validation::new(rows));
    let network: NetworkSettings = serde_json::from_value(json!({ "hidden": [] })).unwrap();
    let training: TrainingSettings = serde_json::from_value(training).unwrap();
    let job = Job::new(&train, &validation, &network, &training, 0);
    trace(backend, &Job { start: Some(start), positive_weight: weight, ..job }, count).unwrap()
}

fn follows_the_traces(backend: &Backend, tolerance: f32) {
    for name in TRACES {
        let golden = golden(name);
        let labels = || flat(&golden["y"]).iter().map(|&label| label as u32).collect();
        let targets = match golden["loss"]["name"].as_str().unwrap() {
            "bce_with_logits" => Targets::Binary(labels()),
            "cross_entropy" => Targets::Classes { labels: labels(), count: 3 },
            _ => Targets::Numbers(flat(&golden["y"])),
        };
        let optimizer = &golden["optimizer"];
        let training = json!({
            "optimizer": optimizer["name"].as_str().unwrap().to_lowercase(),
            "rate": optimizer["lr"],
            "momentum": optimizer["momentum"].as_f64().unwrap_or(0.0),
            "weight_decay": optimizer["weight_decay"].as_f64().unwrap_or(0.0),
            "batch": golden["batch_size"],
            "epochs": 1,
        });
        let rows = Examples { width: 5, features: flat(&golden["x"]), targets };
        let weight = golden["loss"]["pos_weight"].as_f64().unwrap_or(1.0) as f32;
        let steps = steps(backend, &network(&golden["initial_state"]), rows, training, weight, 20);

        let losses: Vec<f32> = steps.iter().map(|step| step.loss).collect();
        assert_state(&steps[0].gradients, &golden["first_step_gradients"], tolerance, name);
        assert_close(&losses, &flat(&golden["loss_per_step"]), tolerance, name);
        assert_state(&steps[19].network, &golden["final_state"], tolerance, name);
        for forward in [Graph::evaluate, reference_outputs] {
            let found = forward(&steps[19].network, &flat(&golden["eval_x"]));
            assert_close(&found, &flat(&golden["eval_outputs"]), tolerance, name);
        }
    }
}

fn identity(width: usize) -> Dense {
    let weights = (0..width * width).map(|at| f32::from(at / width == at % width)).collect();
    Dense { inputs: width, weights, biases: vec![0.0; width], norm: None }
}

fn hits_the_fixed_points(backend: &Backend) {
    let still = json!({ "optimizer": "sgd", "rate": 1e-12, "epochs": 1 });

    let logits = vec![2.0, 1.0, 0.0, 0.0, 2.0, 1.0, 1.0, 1.0, 1.0];
    let rows = Examples { width: 3, features: logits, targets: Targets::Classes { labels: vec![0, 1, 2], count: 3 } };
    let step = &steps(backend, &Graph::perceptron(vec![identity(3)]), rows, still.clone(), 1.0, 1)[0];
    assert_close(&[step.loss], &[0.6379], 1e-4, "cross-entropy takes logits, not a softmax");

    let norm = BatchNorm { scale: vec![1.0], shift: vec![0.0], mean: vec![0.0], variance: vec![1.0], epsilon: 1e-5 };
    let fresh = Graph::perceptron(vec![Dense { norm: Some(norm), ..identity(1) }]);
    let (inputs, normalized) = (vec![1.0, 2.0, 3.0, 4.0], vec![-1.3416, -0.4472, 0.4472, 1.3416]);
    let rows = Examples { width: 1, features: inputs.clone(), targets: Targets::Numbers(normalized) };
    let step = &steps(backend, &fresh, rows, still, 1.0, 1)[0];
    assert_close(&[step.loss.sqrt()], &[0.0], 1e-4, "BatchNorm in training");
    let norm = step.network.dense().next().unwrap().norm.as_ref().unwrap();
    assert_close(&[norm.mean[0], norm.variance[0]], &[0.25, 1.0667], 1e-4, "running statistics");
    assert_close(&step.network.evaluate(&inputs), &[0.7262, 1.6944, 2.6627, 3.6309], 1e-4, "BatchNorm in eval mode");
}

fn matches_pytorch(backend: &Backend, tolerance: f32) {
    follows_the_traces(backend, tolerance);
    hits_the_fixed_points(backend);
}

/// The traces have neither, and a GPU does both on the device.
fn shuffles_and_drops_as_the_cpu_does(backend: &Backend) {
    let golden = golden("mse_sgd_momentum_batch1");
    let rows = Examples { width: 5, features: flat(&golden["x"]), targets: Targets::Numbers(flat(&golden["y"])) };
    let (rows, validation) = (Train::new(rows.clone()), Validation::new(rows));
    let network = serde_json::from_value(json!({ "hidden": [8, 6], "dropout": 0.3 })).unwrap();
    let training = serde_json::from_value(json!({ "optimizer": "sgd", "rate": 0.1, "batch": 8, "epochs": 2 })).unwrap();
    let job = Job::new(&rows, &validation, &network, &training, 0);
    let [found, expected] = [backend, &Backend::select(BackendChoice::Cpu).unwrap()].map(|backend| {
        let history = train(backend, &job, &mut |_| ControlFlow::Continue(())).unwrap().history;
        let numbers = history.iter().flat_map(|epoch| [epoch.train_loss, epoch.validation_loss, epoch.gradient_norm]);
        numbers.map(|number| number as f32).collect::<Vec<_>>()
    });
    assert_close(&found, &expected, 1e-4, "the history");
}

#[test]
fn cpu_matches_pytorch() {
    matches_pytorch(&Backend::select(BackendChoice::Cpu).unwrap(), 1e-5);
}

#[test]
fn ndarray_matches_pytorch() {
    matches_pytorch(&Backend::select(BackendChoice::NdArray).unwrap(), 1e-5);
}

#[test]
fn gpu_matches_pytorch() {
    let Some(gpu) = adapter::gpu() else { return };
    matches_pytorch(&gpu, 1e-4);
    shuffles_and_drops_as_the_cpu_does(&gpu);
}

#[test]
fn plateau_and_early_stopping_match_pytorch() {
    for (name, case) in golden("plateau_early_stop")["cases"].as_object().unwrap() {
        let (mut plateau, mut stopping) = (Plateau::new(1e-4, 10), EarlyStopping::new(Some(25)));
        let (mut rates, mut best, mut stop) = (Vec::new(), 0, None);
        for (epoch, loss) in (1..).zip(flat(&case["val_loss"])) {
            plateau.observe(loss);
            rates.push(plateau.rate());
            match stopping.observe(loss) {
                Verdict::Best => best = epoch,
                Verdict::Wait => {}
                Verdict::Stop => {
                    stop = Some(epoch);
                    break;
                }
            }
        }
        assert_close(&rates, &flat(&case["lr_after_epoch"]), 1e-12, name);
        assert_eq!((Some(best), stop), (case["best_epoch"].as_u64(), case["stop_epoch"].as_u64()), "{name}");
    }
}
