//! Seeded models, and a plain f64 forward pass that shares no code with the runtime.

use emberling::plan::{Column, Feature, Kind};
use emberling::{Image, Plan, Scorer, Value};
use emberling_model::{BatchNorm, Checkpoint, Dense, Graph};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// A model, and rows of numbers from 0 to 10 that it was calibrated on.
pub struct Example {
    pub checkpoint: Checkpoint,
    pub rows: Vec<Vec<f32>>,
}

pub fn standardized(row: &[f32]) -> Vec<f32> {
    row.iter().map(|value| (value - 4.0) * 0.25).collect()
}

pub fn record(row: &[f32]) -> Vec<Value<'static>> {
    row.iter().map(|&value| Value::Number(value)).collect()
}

/// A plan of `width` number columns, every third of which counts its codes down from the top.
fn plan(width: usize) -> Vec<u8> {
    let column = Column { kind: Kind::Number, size: 0, fill: 4.0, text_start: 0, text_end: 2 };
    let feature = |slot| {
        let (origin, gain) = if slot % 3 == 2 { (10.0, -25.5) } else { (0.0, 25.5) };
        Feature { slot, low: 0.0, high: 10.0, mean: 4.0, scale: 0.25, origin, gain }.to_bytes()
    };
    let (columns, features) = (vec![column.to_bytes(); width], (0..width as u16).map(feature).collect::<Vec<_>>());
    postcard::to_allocvec(&Plan::new(b"x\0", &columns, &[], &[], &features).unwrap()).unwrap()
}

impl Example {
    pub fn random(seed: u64, widths: &[usize], norm: bool) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut numbers = |count: usize, low: f32, high: f32| -> Vec<f32> {
            (0..count).map(|_| rng.random_range(low..high)).collect()
        };
        let mut layers = Vec::new();
        for (index, &[inputs, outputs]) in widths.array_windows().enumerate() {
            let bound = (6.0 / inputs as f32).sqrt();
            let norm = (norm && index + 2 < widths.len()).then(|| BatchNorm {
                scale: numbers(outputs, -1.5, 1.5),
                shift: numbers(outputs, -0.5, 0.5),
                mean: numbers(outputs, -0.5, 0.5),
                variance: numbers(outputs, 0.3, 3.0),
                epsilon: 1e-5,
            });
            let (weights, biases) = (numbers(inputs * outputs, -bound, bound), numbers(outputs, -0.3, 0.3));
            layers.push(Dense { inputs, weights, biases, norm });
        }
        let row = |_| numbers(widths[0], -4.0, 10.0).into_iter().map(|value| value.max(0.0)).collect();
        Self::new(Graph::perceptron(layers), (0..200).map(row).collect())
    }

    pub fn new(network: Graph, rows: Vec<Vec<f32>>) -> Self {
        let plan = plan(rows[0].len());
        let checkpoint = Checkpoint::new(network, &Plan::from_bytes(&plan).unwrap(), &standardized(&rows.concat()));
        Self { checkpoint, rows }
    }

    /// The outputs of `network` for every row, in f64.
    pub fn reference(&self, network: &Graph) -> Vec<f64> {
        self.rows.iter().flat_map(|row| forward(network, &standardized(row))).collect()
    }

    /// The runtime's outputs for every row.
    pub fn scores(&self, image: &Image) -> Vec<f64> {
        let mut buffer = vec![0xa5; image.ram_bytes()];
        let mut scorer = Scorer::new(image, &mut buffer).unwrap();
        self.rows.iter().flat_map(|row| scorer.score(&record(row)).unwrap().logits().to_vec()).map(f64::from).collect()
    }
}

fn forward(network: &Graph, features: &[f32]) -> Vec<f64> {
    let mut values: Vec<f64> = features.iter().map(|&value| value.into()).collect();
    for (index, layer) in network.dense().enumerate() {
        let output = |unit: usize| {
            let at = |numbers: &[f32]| f64::from(numbers[unit]);
            let products = values.iter().zip(&layer.weights[unit * layer.inputs..]).map(|(x, &w)| x * f64::from(w));
            let mut sum = products.sum::<f64>() + at(&layer.biases);
            if let Some(norm) = &layer.norm {
                let deviation = (at(&norm.variance) + f64::from(norm.epsilon)).sqrt();
                sum = (sum - at(&norm.mean)) / deviation * at(&norm.scale) + at(&norm.shift);
            }
            if index + 1 < network.nodes.len() { sum.max(0.0) } else { sum }
        };
        values = (0..layer.outputs()).map(output).collect();
    }
    values
}

/// The root mean square of the difference, over that of `exact`.
pub fn relative_error(found: &[f64], exact: &[f64]) -> f64 {
    assert_eq!(found.len(), exact.len());
    let error: f64 = found.iter().zip(exact).map(|(found, exact)| (found - exact).powi(2)).sum();
    (error / exact.iter().map(|exact| exact * exact).sum::<f64>()).sqrt()
}
