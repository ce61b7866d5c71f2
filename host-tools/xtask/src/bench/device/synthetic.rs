//! Random networks of a given shape, with as many zeros as a trained one has or with none at all.

use anyhow::Result;
use emberling::plan::{Column, Kind, Vector};
use emberling::{Plan, Precision};
use emberling_firmware::{Harness, Inputs, NetworkInputs};
use emberling_model::{Checkpoint, Dense, Export, Graph};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::line::Measured;

const CALIBRATION_ROWS: usize = 64;
const MEASURED_ROWS: usize = 16;
const SCALE: f32 = 1.0 / 255.0;

/// An int8 network in which half of the inputs are zero, and whatever the ReLUs make: about half again. Zeros fall
/// independently of each other.
pub fn half_zeros(harness: &Harness, widths: &[usize]) -> Result<Measured> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut code = |_| if rng.random() { 0 } else { rng.random_range(1..=255) };
    let codes: Vec<u8> = (0..CALIBRATION_ROWS * widths[0]).map(&mut code).collect();
    let network = Graph::perceptron(widths.array_windows().map(|&[inputs, outputs]| {
        let bound = (6.0 / inputs as f32).sqrt();
        let weights = (0..inputs * outputs).map(|_| rng.random_range(-bound..bound)).collect();
        Dense { inputs, weights, biases: vec![0.0; outputs], norm: None }
    }));

    // Its records are one vector of bytes, which are also its codes.
    let columns =
        [Column { kind: Kind::Bytes, size: widths[0] as u16, fill: 0.0, text_start: 0, text_end: 2 }.to_bytes()];
    let vectors = [Vector { column: 0, mean: 0.0, scale: SCALE }.to_bytes()];
    let features: Vec<f32> = codes.iter().map(|&code| f32::from(code) * SCALE).collect();
    let checkpoint = Checkpoint::new(network, &Plan::new(b"x\0", &columns, &[], &vectors, &[])?, &features);
    let bytes = checkpoint.export(&Export { layout: harness.program().board().layout(), ..Export::default() })?;
    let cost = harness.measure(&bytes.image(), Inputs::Codes(&codes[..MEASURED_ROWS * widths[0]]))?;
    Ok(Measured::from_cost(&cost, bytes.bytes().len(), bytes.image().ram_bytes()))
}

/// The cost of a row when no input and no hidden activation is zero, so that nothing can be skipped.
pub fn no_zeros(harness: &Harness, widths: &[usize], precision: Precision) -> Result<f64> {
    let model = emberling_fixtures::dense_model(widths, precision)?;
    let bytes = model.image.repacked(harness.program().board().layout())?;
    let row = NetworkInputs::of(&bytes.image(), &model.records()[..1])?;
    Ok(harness.measure(&bytes.image(), row.inputs())?.rows[0] as f64)
}
