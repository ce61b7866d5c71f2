//! The pass from an f32 graph to integer nodes.
//!
//! A code stands for `offset + scale * code`. Both go into the weights and biases of the layer that reads it, so each
//! feature and each hidden unit has a scale of its own at no cost. Each output's weights then get one scale.

use emberling::plan::Quantization;
use emberling::{Plan, Precision};

use crate::error::ensure;
use crate::graph::operator::{Quantizing, Wanted};
use crate::image::{Body, IntegerTensors};
use crate::{Calibration, Dense, Graph, Result, Spread};

/// The largest bias or activation, in units of a sum. It leaves three quarters of an i32 to the products.
const SUM_ROOM: f64 = (1 << 29) as f64;
const TWO_TO_32: f64 = (1u64 << 32) as f64;

/// One value of a tensor of codes.
#[derive(Clone, Copy)]
pub(crate) struct Code {
    /// Its place in the f32 tensor.
    source: usize,
    pub offset: f64,
    pub scale: f64,
    /// The mean and the variance of the code.
    mean: f64,
    variance: f64,
}

impl Code {
    pub fn new(source: usize, quantization: Quantization, spread: &Spread) -> Self {
        let (offset, scale) = (f64::from(quantization.offset), f64::from(quantization.scale));
        let in_codes = |value: f64| if scale == 0.0 { 0.0 } else { value / scale };
        let mean = in_codes(f64::from(spread.mean) - offset).clamp(0.0, 255.0);
        // A value that was constant in calibration may still change later, so it keeps some weight in choosing scales.
        Self { source, offset, scale, mean, variance: in_codes(in_codes(f64::from(spread.variance))) + 16.0 }
    }

    /// One that follows a ReLU, so that code 0 stands for zero.
    pub fn hidden(source: usize, scale: f32, spread: &Spread) -> Self {
        Self::new(source, Quantization { offset: 0.0, scale }, spread)
    }
}

/// Rounds one output's weights to what an export at `precision` can hold, for training with quantization in the loop.
///
/// `input_scales` is empty, or holds each input's [`Quantization::scale`] for the first layer. Weights that were rounded here, with any
/// BatchNorm folded first, go through an export all but unchanged. Returns the row's scale, or zero if it has none.
pub fn round_weights(row: &mut [f32], input_scales: &[f32], precision: Precision) -> f32 {
    if precision == Precision::F32 {
        return 0.0;
    }
    let scale = |source: usize| input_scales.get(source).map_or(1.0, |&scale| f64::from(scale));
    let input = |source| Code { source, offset: 0.0, scale: scale(source), mean: 0.0, variance: 1.0 };
    let inputs: Vec<Code> = (0..row.len()).map(input).collect();
    let weights = per_code(row, &inputs);
    let (scale, _) = choose_scale(&weights, &inputs, precision);
    for ((rounded, weight), input) in row.iter_mut().zip(weights).zip(inputs).filter(|((_, weight), _)| *weight != 0.0)
    {
        *rounded = (f64::from(nearest(weight / scale, precision)) * scale / input.scale) as f32;
    }
    scale as f32
}

/// The integer nodes of a folded graph.
pub(crate) fn quantize(
    graph: &Graph,
    plan: &Plan,
    calibration: &Calibration,
    precision: Precision,
) -> Result<Vec<Body>> {
    ensure!(!calibration.is_empty(), "the checkpoint has no calibration, so it can only be exported as f32");
    let features = plan.quantizations().zip(&calibration.spreads[0]).enumerate();
    let features = features.map(|(source, (quantization, spread))| Code::new(source, quantization, spread));
    let (shapes, mut tensors, mut bodies) = (graph.shapes(), vec![Vec::from_iter(features)], Vec::new());
    for (tensor, node) in (1..).zip(&graph.nodes) {
        let output = calibration.spreads.get(tensor).map(|spreads| {
            let ceilings = match graph.readers(tensor).find_map(|reader| reader.dense()) {
                Some(next) => choose_ceilings(next, spreads, precision),
                None => spreads.iter().map(|spread| f64::from(spread.ceiling)).collect(),
            };
            Wanted { spreads, order: calibration.order(graph, tensor), ceilings }
        });
        let input = (shapes[node.inputs[0]], &tensors[node.inputs[0]][..]);
        let context = Quantizing { precision, activation: node.activation, input, output };
        let (body, codes) = node.operator.meaning().quantize(context)?;
        bodies.push(body);
        tensors.push(codes);
    }
    Ok(bodies)
}

/// The activation that code 255 stands for in each unit that `next` reads.
///
/// A ceiling for each unit rounds activations best, but it also rescales the columns of `next`. Weights that are coarse,
/// or were trained to lie on a grid, can do better with one ceiling for all. The least noise in `next` decides.
fn choose_ceilings(next: &Dense, spreads: &[Spread], precision: Precision) -> Vec<f64> {
    let highest = spreads.iter().map(|spread| f64::from(spread.ceiling)).fold(0.0, f64::max);
    let blends: [&dyn Fn(f64) -> f64; 3] = [&|own| own, &|own| (own * highest).sqrt(), &|_| highest];
    let candidates = blends.map(|blend| {
        let ceilings: Vec<f64> = spreads.iter().map(|spread| blend(f64::from(spread.ceiling))).collect();
        let input = |unit: usize| Code::hidden(unit, (ceilings[unit] / 255.0) as f32, &spreads[unit]);
        let inputs: Vec<Code> = (0..spreads.len()).map(input).collect();
        let noise = |row: &[f32]| {
            let weights = per_code(row, &inputs);
            let rounding =
                weights.iter().zip(spreads).map(|(w, spread)| w * w * f64::from(1.0 - spread.zero_share) / 12.0);
            rounding.sum::<f64>() + choose_scale(&weights, &inputs, precision).1
        };
        (next.rows().map(noise).sum::<f64>(), ceilings)
    });
    candidates.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1).unwrap_or_default()
}

/// What one more in each input's code adds to an output.
fn per_code(row: &[f32], inputs: &[Code]) -> Vec<f64> {
    inputs.iter().map(|input| f64::from(row[input.source]) * input.scale).collect()
}

/// The integer nearest to `ratio` that a weight can be.
fn nearest(ratio: f64, precision: Precision) -> i8 {
    let top = (1 << (precision.bits() - 1)) - 1;
    ((ratio + 0.5f64.copysign(ratio)) as i32).clamp(-top - 1, top) as i8
}

/// The scale of one output's weights that adds the least variance to it, and that variance. For int4 it often pays to
/// clip the largest weights.
fn choose_scale(weights: &[f64], inputs: &[Code], precision: Precision) -> (f64, f64) {
    let largest = weights.iter().fold(0.0, |largest, weight| weight.abs().max(largest));
    if largest == 0.0 {
        return (0.0, 0.0);
    }
    let (top, tries) = if precision == Precision::Int4 { (7.0, 32) } else { (127.0, 1) };
    let candidates = (0..tries).map(|attempt| {
        let per_unit = (top + f64::from(attempt) / 4.0) / largest;
        let miss = |weight: f64| weight * per_unit - f64::from(nearest(weight * per_unit, precision));
        let noise: f64 = weights.iter().zip(inputs).map(|(&weight, input)| miss(weight).powi(2) * input.variance).sum();
        (1.0 / per_unit, noise / (per_unit * per_unit))
    });
    candidates.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

/// Quantizes one output of `layer`. A hidden one has a `ceiling`.
pub(crate) fn push_output(
    tensors: &mut IntegerTensors,
    layer: &Dense,
    unit: usize,
    inputs: &[Code],
    ceiling: Option<f64>,
    precision: Precision,
) -> Result<()> {
    let row = &layer.weights[unit * layer.inputs..][..layer.inputs];
    let weights = per_code(row, inputs);
    let offsets: f64 = inputs.iter().map(|input| f64::from(row[input.source]) * input.offset).sum();
    let bias = f64::from(layer.biases[unit]) + offsets;

    // Tiny weights beside a large bias or activation, or very many inputs, take a coarser scale so that sums fit.
    let reach: f64 = weights.iter().map(|weight| 255.0 * weight.abs()).sum();
    let floor = bias.abs().max(ceiling.unwrap_or(0.0)).max(reach / 2.0) / SUM_ROOM;
    let scale = choose_scale(&weights, inputs, precision).0.max(floor).max(f64::from(f32::MIN_POSITIVE));
    let integers: Vec<i8> = weights.iter().map(|weight| nearest(weight / scale, precision)).collect();

    // The bias makes up for what rounding the weights does to the average row.
    let misses = weights.iter().zip(&integers).map(|(weight, &integer)| weight / scale - f64::from(integer));
    let mut bias = bias / scale + misses.zip(inputs).map(|(miss, input)| miss * input.mean).sum::<f64>();
    let factor = if let Some(ceiling) = ceiling {
        let multiplier = (TWO_TO_32 * scale * 255.0 / ceiling).clamp(1.0, f64::from(i32::MAX)) as i32;
        let sums_per_code = TWO_TO_32 / f64::from(multiplier);
        // Half a code, so that the kernel's truncation rounds to the nearest.
        bias += sums_per_code / 2.0;
        tensors.multipliers.push(multiplier);
        tensors.scales.push((scale * sums_per_code) as f32);
        scale * sums_per_code
    } else {
        tensors.multipliers.push((scale as f32).to_bits() as i32);
        scale
    };
    ensure!(
        bias.abs() < f64::from(i32::MAX) && (factor as f32).is_finite(),
        "the network's activations overflow f32, so it cannot be quantized"
    );
    tensors.biases.push(bias.round() as i32);
    tensors.weights.extend(integers);
    Ok(())
}
