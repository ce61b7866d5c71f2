//! The device's trainer against PyTorch's traces and Burn's gradients.

use emberling::learn::{Label, Loss, Optimizer, Settings, Shape, Trainer, Training};
use emberling_data::Targets;
use emberling_firmware::{Board, Harness, Program, Step, Steps};
use emberling_model::{Dense, Graph};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

const TOLERANCE: f32 = 1e-5;
const TRACES: [&str; 3] = [
    include_str!("../../golden/ce_sgd_batch1.json"),
    include_str!("../../golden/mse_sgd_momentum_batch1.json"),
    include_str!("../../golden/ce_adam_minibatch.json"),
];

/// In the trainer's order.
fn parameters(network: &Graph) -> Vec<f32> {
    let layer = |layer: &Dense| {
        let columns = (0..layer.inputs).flat_map(|input| layer.weights.iter().skip(input).step_by(layer.inputs));
        columns.chain(&layer.biases).copied().collect::<Vec<_>>()
    };
    network.dense().flat_map(layer).collect()
}

fn numbers(value: &Value) -> Vec<f32> {
    value
        .as_array()
        .map_or_else(|| vec![value.as_f64().unwrap() as f32], |items| items.iter().flat_map(numbers).collect())
}

fn network(state: &Value) -> Graph {
    let layer = |name| {
        let [weights, biases] = ["weight", "bias"].map(|part| numbers(&state[format!("{name}.{part}")]));
        Dense { inputs: weights.len() / biases.len(), weights, biases, norm: None }
    };
    Graph::perceptron(["linear0", "linear1", "head"].map(layer))
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32]) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= TOLERANCE, "number {index} is {found}, not {expected}");
    }
}

/// The mean loss and the mean gradient of some rows.
fn gradient(network: &Graph, loss: Loss, rows: &[Step]) -> (f32, Vec<f32>) {
    let settings = Settings { batch: u16::MAX, ..Settings::sgd(1.0) };
    let training = Training { shape: Shape::new(&network.widths()).unwrap(), loss, settings };
    let mut buffer = vec![0; training.ram_bytes()];
    let mut trainer = Trainer::new(&training, &mut buffer).unwrap();
    trainer.parameters_mut().copy_from_slice(&parameters(network));
    let loss: f32 = rows.iter().map(|row| trainer.step(&row.inputs, row.label).unwrap()).sum();
    (loss / rows.len() as f32, trainer.gradient().iter().map(|sum| sum / rows.len() as f32).collect())
}

/// Checks the host against a trace, and gives the same steps for a board to repeat bit for bit.
fn follow(trace: &Value) -> Steps {
    let (start, rule) = (network(&trace["initial_state"]), &trace["optimizer"]);
    let setting = |name| rule[name].as_f64().unwrap_or(0.0) as f32;
    let optimizer = match setting("momentum") {
        _ if rule["name"] == "Adam" => Optimizer::Adam,
        0.0 => Optimizer::Sgd,
        momentum => Optimizer::Momentum(momentum),
    };
    let batch = trace["batch_size"].as_u64().unwrap() as u16;
    let settings = Settings { optimizer, rate: setting("lr"), weight_decay: setting("weight_decay"), batch };
    let loss = if trace["loss"]["name"] == "mse" { Loss::Squared } else { Loss::CrossEntropy };
    let training = Training { shape: Shape::new(&start.widths()).unwrap(), loss, settings };

    let (inputs, targets) = (numbers(&trace["x"]), numbers(&trace["y"]));
    let row = |(index, (inputs, &target)): (usize, (&[f32], &f32))| Step {
        inputs: inputs.to_vec(),
        label: if loss == Loss::Squared { Label::Number(target) } else { Label::Class(target as u16) },
        ends_batch: index + 1 == targets.len(),
    };
    let rows: Vec<Step> = inputs.chunks(training.shape.inputs()).zip(&targets).enumerate().map(row).collect();
    let batches: Vec<&[Step]> =
        rows.chunks(batch.into()).cycle().take(trace["steps"].as_u64().unwrap() as usize).collect();
    assert_close(&gradient(&start, loss, batches[0]).1, &parameters(&network(&trace["first_step_gradients"])));

    // A row of NaN comes first, and must leave no trace.
    let spoilt = Step { inputs: vec![f32::NAN; training.shape.inputs()], ..rows[0].clone() };
    let steps = Steps::new(&training, &parameters(&start), &[vec![spoilt], batches.concat()].concat()).unwrap();
    assert_eq!(steps.losses[0], None);
    let mut losses = steps.losses.iter().flatten();
    let mean = |batch: &&[Step]| losses.by_ref().take(batch.len()).sum::<f32>() / batch.len() as f32;
    assert_close(&batches.iter().map(mean).collect::<Vec<_>>(), &numbers(&trace["loss_per_step"]));
    assert_close(&steps.parameters, &parameters(&network(&trace["final_state"])));

    let mut buffer = vec![0; training.ram_bytes()];
    let mut trainer = Trainer::new(&training, &mut buffer).unwrap();
    trainer.parameters_mut().copy_from_slice(&steps.parameters);
    let outputs = |row: &[f32]| trainer.outputs(row).unwrap().to_vec();
    let outputs: Vec<f32> = numbers(&trace["eval_x"]).chunks(training.shape.inputs()).flat_map(outputs).collect();
    assert_close(&outputs, &numbers(&trace["eval_outputs"]));
    steps
}

#[test]
fn the_golden_traces_pass_on_the_host_the_m4f_and_the_m0() {
    let runs = TRACES.map(|trace| follow(&serde_json::from_str(trace).unwrap()));
    for board in [Board::Mps2An386, Board::Microbit] {
        let harness = Harness::around(Program::Trainer, board).unwrap();
        for steps in &runs {
            harness.measure_steps(steps).unwrap();
        }
    }
}

#[test]
fn gradients_agree_with_burn_on_random_networks() {
    for seed in 0..150 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (rows, classes, positive_weight) =
            (rng.random_range(1..6), rng.random_range(2..7), rng.random_range(0.3..3.0));
        let labels =
            |rng: &mut ChaCha8Rng, count: usize| (0..rows).map(|_| rng.random_range(0..count as u32)).collect();
        let (loss, targets) = match seed % 3 {
            0 => (Loss::Binary { positive_weight }, Targets::Binary(labels(&mut rng, 2))),
            1 => (Loss::CrossEntropy, Targets::Classes { labels: labels(&mut rng, classes), count: classes }),
            _ => (Loss::Squared, Targets::Numbers((0..rows).map(|_| rng.random_range(-2.0..2.0)).collect())),
        };
        // Some first layers are wider than the forward kernel's list.
        let mut widths = vec![rng.random_range(1..if seed % 10 == 0 { 300 } else { 12 })];
        widths.extend((0..seed % 5).map(|_| rng.random_range(1..40)).chain([targets.outputs()]));
        let mut draw = |count, bound: f32| (0..count).map(|_| rng.random_range(-bound..bound)).collect::<Vec<_>>();
        let layer = |&[inputs, outputs]: &[usize; 2]| {
            let weights = draw(inputs * outputs, (3.0 / inputs as f32).sqrt());
            Dense { inputs, weights, biases: draw(outputs, 0.3), norm: None }
        };
        let network = Graph::perceptron(widths.array_windows().map(layer));
        let features: Vec<f32> =
            draw(rows * widths[0], 1.5).into_iter().map(|x| if x.abs() < 0.4 { 0.0 } else { x }).collect();

        let label = |row: usize| match &targets {
            Targets::Binary(labels) | Targets::Classes { labels, .. } => Label::Class(labels[row] as u16),
            numbers => Label::Number(numbers.numbers()[row]),
        };
        let step =
            |(row, inputs): (usize, &[f32])| Step { inputs: inputs.to_vec(), label: label(row), ends_batch: false };
        let ours = gradient(&network, loss, &features.chunks(widths[0]).enumerate().map(step).collect::<Vec<_>>());
        let burn = emberling_train::reference_gradients(&network, &features, &targets, positive_weight);
        assert_close(&[ours.0], &[burn.0]);
        assert_close(&ours.1, &parameters(&burn.1));
    }
}
