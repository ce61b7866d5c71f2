//! Random networks of a given shape, with as many zeros as a trained one has or with none at all.

use anyhow::{Result, ensure};
use emberling::plan::{Column, Kind, Vector};
use emberling::{Image, Plan, Precision, Scorer, Value};
use emberling_firmware::{Harness, NetworkInputs};
use emberling_model::{Checkpoint, Dense, Export, Graph};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::line::Measured;

const CALIBRATION_ROWS: usize = 64;
const SCALE: f32 = 1.0 / 255.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Zeros {
    /// Half of the inputs, and whatever the ReLUs make: about half again. Zeros fall independently of each other.
    Half,
    /// No input and no hidden activation is zero, so nothing can be skipped.
    None,
}

pub fn measure(harness: &Harness, widths: &[usize], precision: Precision, zeros: Zeros) -> Result<Measured> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut code = |_| if zeros == Zeros::Half && rng.random() { 0 } else { rng.random_range(1..=255) };
    let codes: Vec<u8> = (0..CALIBRATION_ROWS * widths[0]).map(&mut code).collect();
    let layers = widths.array_windows().map(|&[inputs, outputs]| layer(inputs, outputs, zeros, &mut rng));
    let layout = harness.program().board().layout();
    let bytes =
        checkpoint(Graph::perceptron(layers), &codes)?.export(&Export { precision, layout, ..Export::default() })?;

    let (image, rows) = (bytes.image(), if zeros == Zeros::Half { 16 } else { 2 });
    let records: Vec<_> = codes.chunks(widths[0]).take(rows).map(|row| vec![Value::Bytes(row)]).collect();
    ensure!(zeros == Zeros::Half || !has_zero(&image, &records)?, "{widths:?} in {precision} has a zero after all");
    let cost = harness.measure(&image, NetworkInputs::of(&image, &records)?.inputs())?;
    Ok(Measured::from_cost(&cost, bytes.bytes().len(), image.ram_bytes()))
}

fn layer(inputs: usize, outputs: usize, zeros: Zeros, rng: &mut ChaCha8Rng) -> Dense {
    // Without zeros, no sum of products can outweigh the bias.
    let (bound, bias) =
        if zeros == Zeros::Half { ((6.0 / inputs as f32).sqrt(), 0.0) } else { (0.25 / inputs as f32, 1.0) };
    let weights = (0..inputs * outputs).map(|_| rng.random_range(-bound..bound)).collect();
    Dense { inputs, weights, biases: vec![bias; outputs], norm: None }
}

/// A model whose records are one vector of bytes, calibrated on the rows in `codes`.
fn checkpoint(network: Graph, codes: &[u8]) -> Result<Checkpoint> {
    let size = network.inputs() as u16;
    let columns = [Column { kind: Kind::Bytes, size, fill: 0.0, text_start: 0, text_end: 2 }.to_bytes()];
    let vectors = [Vector { column: 0, mean: 0.0, scale: SCALE }.to_bytes()];
    let plan = Plan::new(b"x\0", &columns, &[], &vectors, &[])?;
    let features: Vec<f32> = codes.iter().map(|&code| f32::from(code) * SCALE).collect();
    Ok(Checkpoint::new(network, &plan, &features))
}

fn has_zero(image: &Image, records: &[Vec<Value>]) -> Result<bool> {
    let mut arena = vec![0; image.ram_bytes()];
    let mut scorer = Scorer::new(image, &mut arena)?;
    let mut found = false;
    for (record, layer) in
        records.iter().flat_map(|record| (0..image.nodes().count()).map(move |layer| (record, layer)))
    {
        found |= match image.precision() {
            Precision::F32 => scorer.hidden_features(record, layer)?.0.contains(&0.0),
            _ => scorer.hidden_codes(record, layer)?.0.contains(&0),
        };
    }
    Ok(found)
}
