//! Small models and inputs that are made to break a kernel. Any core must give the portable kernel's bits for them all.

use emberling::image::Description;
use emberling::plan::{Column, Kind, Vector};
use emberling::{Head, Layout, Names, Plan, Precision, Scorer, Value};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::pack::{IntegerTensors, Packer};
use crate::quantize::quantize;
use crate::{BatchNorm, Calibration, ImageBytes, Layer, Network, Result};

/// Widths on both sides of every tile, register and list size.
const WIDTHS: [usize; 8] = [1, 2, 3, 7, 9, 255, 257, 1000];

/// One model, whose records are a single [`Value::Bytes`].
#[derive(Clone, Debug)]
pub struct Hazard {
    /// What it tries, with its precision and widths.
    pub name: String,
    /// The model, in the portable layout. [`ImageBytes::repacked`] gives any other.
    pub image: ImageBytes,
    /// The bytes of each record, which are also its codes.
    pub inputs: Vec<Vec<u8>>,
}

impl Hazard {
    /// The portable kernel's outputs for each input.
    pub fn expected(&self) -> Result<Vec<Vec<f32>>> {
        let image = self.image.image();
        let mut buffer = vec![0; image.ram_bytes()];
        let mut scorer = Scorer::new(&image, &mut buffer)?;
        self.inputs.iter().map(|bytes| Ok(scorer.score(&[Value::Bytes(bytes)])?.logits().to_vec())).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Danger {
    /// Weights from the whole range.
    Random,
    /// Rows that are all at the lowest weight, all at the highest, or at either, with biases near the ends of an i32.
    Extremes,
    /// Sums of both signs that lie exactly on a step between two codes, or between two f32.
    Ties,
    /// A hidden layer that gives only zeros.
    DeadLayer,
    /// Weights that vanish beside their bias.
    TinyWeights,
    /// Inputs that never moved in calibration.
    ConstantColumns,
    /// A BatchNorm that is a step of its own, which only f32 has.
    Unfolded,
    /// No zero in any layer, so that nothing can be skipped.
    NoZeros,
}

/// Every hazard at one precision. Another seed gives other weights, inputs and a few other widths.
pub fn hazards(precision: Precision, seed: u64) -> Result<Vec<Hazard>> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut cases = Vec::new();
    for width in WIDTHS {
        cases.push((Danger::Random, vec![width, 9, width]));
        cases.push((Danger::Random, vec![7, width, 3]));
        cases.push((Danger::Extremes, vec![width, 17]));
        cases.push((Danger::Extremes, vec![width, 2]));
        cases.push((Danger::Extremes, vec![3, width, 9]));
    }
    for depth in 2..6 {
        cases.push((Danger::Random, (0..depth).map(|_| rng.random_range(1..70)).collect()));
    }
    cases.extend([Danger::Ties, Danger::TinyWeights, Danger::ConstantColumns].map(|danger| (danger, vec![9, 33, 7])));
    cases.push((Danger::Ties, vec![2, 40]));
    cases.push((Danger::DeadLayer, vec![9, 17, 9, 2]));
    cases.extend((precision == Precision::F32).then(|| (Danger::Unfolded, vec![9, 33, 7])));
    cases.into_iter().map(|(danger, widths)| build(danger, &widths, precision, &mut rng)).collect()
}

/// The slowest that a model of these widths can be. Its first input leaves no zero in any layer. The second has a gap
/// after every pair, which costs a very narrow layer more than skipping saves.
pub fn dense_model(widths: &[usize], precision: Precision) -> Result<Hazard> {
    build(Danger::NoZeros, widths, precision, &mut ChaCha8Rng::seed_from_u64(0))
}

fn build(danger: Danger, widths: &[usize], precision: Precision, rng: &mut ChaCha8Rng) -> Result<Hazard> {
    let column = Column { kind: Kind::Bytes, size: widths[0] as u16, fill: 0.0, text_start: 0, text_end: 6 };
    let (columns, vectors) = ([column.to_bytes()], [Vector { column: 0, mean: 64.0, scale: 0.0123 }.to_bytes()]);
    let plan = Plan::new(b"codes\0", &columns, &[], &vectors, &[])?;
    let names = Names::default();
    let description = Description { head: Head::Raw, expected: None, columns: names, labels: names, plan };
    let mut packer = Packer::new(&description, precision, Layout::Portable);
    let inputs = if danger == Danger::NoZeros {
        let code = |input: usize, gaps: bool| if gaps && input % 4 > 1 { 0 } else { 255 - (input % 3) as u8 };
        [false, true].map(|gaps| (0..widths[0]).map(|input| code(input, gaps)).collect()).to_vec()
    } else {
        inputs(widths[0], rng)
    };

    let shapes = widths.array_windows().enumerate().map(|(index, &shape)| (shape, index + 2 < widths.len()));
    if precision == Precision::F32 {
        let origins: Vec<f32> = plan.codings().map(|coding| coding.offset).collect();
        for (index, (shape, hidden)) in shapes.enumerate() {
            packer.push_float(&float_layer(danger, shape, rng), if index == 0 { &origins } else { &[] }, hidden);
        }
    } else if matches!(danger, Danger::TinyWeights | Danger::ConstantColumns) {
        // These two are hazards of the quantizer, and show what it hands to a kernel.
        let network = Network { layers: shapes.map(|(shape, _)| float_layer(danger, shape, rng)).collect() };
        let moves = |input: usize| danger != Danger::ConstantColumns || input.is_multiple_of(3);
        let codes = inputs.iter().flat_map(|codes| codes.iter().zip(plan.codings()).enumerate());
        let feature = |(input, (&code, coding)): (usize, (&u8, emberling::plan::Coding))| {
            coding.offset + coding.step * if moves(input) { f32::from(code) } else { 7.0 }
        };
        let calibration = Calibration::measure(&network, &plan, &codes.map(feature).collect::<Vec<_>>());
        for layer in quantize(&network, &plan, &calibration, precision)? {
            packer.push_integer(&layer)?;
        }
    } else {
        for (shape, hidden) in shapes {
            packer.push_integer(&integer_layer(danger, shape, hidden, precision, rng))?;
        }
    }
    Ok(Hazard { name: format!("{danger:?} {precision} {widths:?}"), image: packer.finish()?, inputs })
}

fn inputs(width: usize, rng: &mut ChaCha8Rng) -> Vec<Vec<u8>> {
    let kinds: [fn(usize, usize, u8) -> u8; 9] = [
        |_, _, _| 0,
        |_, _, _| 255,
        |_, _, _| 1,
        |_, _, random| random,
        |_, _, random| random.saturating_sub(128),
        |_, _, random| if random < 230 { 0 } else { 255 },
        |index, _, random| if index % 2 == 0 { 0 } else { random },
        |index, _, _| u8::from(index % 4 == 0),
        |index, width, _| if index + 1 == width { 255 } else { 0 },
    ];
    kinds.iter().map(|kind| (0..width).map(|index| kind(index, width, rng.random())).collect()).collect()
}

fn integer_layer(
    danger: Danger,
    [inputs, outputs]: [usize; 2],
    hidden: bool,
    precision: Precision,
    rng: &mut ChaCha8Rng,
) -> IntegerTensors {
    let lowest = i8::MIN >> (8 - precision.bits());
    let mut layer = IntegerTensors { inputs, ..IntegerTensors::default() };
    for _ in 0..outputs {
        let choices: Vec<i8> = match (danger, rng.random_range(0..3)) {
            (Danger::Extremes, 0) => vec![lowest],
            (Danger::Extremes, 1) => vec![!lowest],
            (Danger::Extremes, _) => vec![lowest, !lowest],
            (Danger::Ties, _) => vec![-1, 0, 1],
            _ => (lowest..=!lowest).collect(),
        };
        let row: Vec<i8> = (0..inputs).filter_map(|_| choices.choose(rng).copied()).collect();
        // No sum of products passes `reach`, and few pass `usual`.
        let reach = 255 * row.iter().map(|&weight| i32::from(weight).abs()).sum::<i32>().max(1);
        let usual = (f64::from(reach) / (inputs as f64).sqrt()) as i32;
        let spanning = |sums: i32| ((255i64 << 32) / i64::from(sums)).min(i32::MAX.into()) as i32;
        let sign = if rng.random() { 1 } else { -1 };
        let (bias, multiplier) = match (danger, rng.random_range(0..4)) {
            (Danger::Extremes, 0) => (sign * (i32::MAX - reach), [0, 1, 511, i32::MAX][rng.random_range(0..4)]),
            (Danger::Extremes, _) => (rng.random_range(0..reach), spanning(reach)),
            (Danger::Ties, _) if hidden => (rng.random_range(-8..8), 1 << rng.random_range(29..31)),
            (Danger::Ties, _) => (sign * ((1 << 24) + rng.random_range(0..8)), 0),
            (Danger::DeadLayer, _) if outputs == 17 => (-reach, i32::MAX),
            (Danger::NoZeros, _) => (2 * reach, spanning(3 * reach)),
            _ => (rng.random_range(-usual..=usual) / 4, spanning(usual)),
        };
        layer.weights.extend(row);
        layer.biases.push(if danger == Danger::Ties && !hidden && inputs > 2 { 0 } else { bias });
        layer.multipliers.push(if hidden { multiplier } else { rng.random_range(0.001f32..2.0).to_bits() as i32 });
        layer.steps.extend(hidden.then_some(1.0));
    }
    layer
}

fn float_layer(danger: Danger, [inputs, outputs]: [usize; 2], rng: &mut ChaCha8Rng) -> Layer {
    let mut numbers = |count: usize, sizes: &[f32], shift: f32| -> Vec<f32> {
        let number = |_| sizes[rng.random_range(0..sizes.len())] * rng.random_range(-1.0f32..1.0) + shift;
        (0..count).map(number).collect()
    };
    let (sizes, bias): (&[f32], f32) = match danger {
        Danger::Extremes => (&[1e12, 1.0, 1e-40, 0.0], 0.0),
        Danger::Ties => (&[4.0], 16_777_216.0),
        Danger::TinyWeights => (&[1e-12, 1e-40], 1e6),
        Danger::DeadLayer if outputs == 17 => (&[1.0], -1e3),
        Danger::NoZeros => (&[0.1 / inputs as f32], 2.0),
        _ => (&[1.0], 0.0),
    };
    let (weights, biases) = (numbers(inputs * outputs, sizes, 0.0), numbers(outputs, &[1.0], bias));
    let norm = (danger == Danger::Unfolded).then(|| {
        let [scale, shift, mean, variance] = [0.0, 0.0, 0.0, 2.0].map(|centre| numbers(outputs, &[1.0], centre));
        BatchNorm { scale, shift, mean, variance, epsilon: 1e-5 }
    });
    Layer { inputs, weights, biases, norm }
}
