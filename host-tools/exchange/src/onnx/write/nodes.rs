//! The ONNX form of each operator but the dense layer. Between nodes, each tensor is a matrix with a row for each record.

use emberling_model::{Arithmetic, Combine, Concatenate, Convolution, Function, Pad, Shape, Window, transpose};

use super::graph::Builder;
use crate::onnx::proto::{Attribute, Tensor};

/// ONNX slides windows with the channels first, and our rows have them last.
fn on_planes(
    builder: &mut Builder,
    input: &str,
    [from, to]: [Shape; 2],
    work: impl FnOnce(&mut Builder, &str) -> String,
) -> String {
    let pixels = builder.reshape(input, &from.sizes());
    let planes = builder.apply_with("Transpose", &[&pixels], [Attribute::ints("perm", &[0, 3, 1, 2])]);
    let planes = work(builder, &planes);
    let pixels = builder.apply_with("Transpose", &[&planes], [Attribute::ints("perm", &[0, 2, 3, 1])]);
    builder.reshape(&pixels, &[to.size()])
}

fn sliding(&Window { size, stride, padding: [[top, bottom], [left, right]], .. }: &Window) -> [Attribute; 3] {
    let ints = |name, sizes: &[u16]| Attribute::ints(name, &Vec::from_iter(sizes.iter().map(|&size| size.into())));
    [ints("kernel_shape", &size), ints("strides", &stride), ints("pads", &[top, left, bottom, right])]
}

/// `operator` is `MaxPool` or `AveragePool`.
pub(super) fn pool(builder: &mut Builder, operator: &str, window: &Window, input: &str, shapes: [Shape; 2]) -> String {
    on_planes(builder, input, shapes, |builder, planes| builder.apply_with(operator, &[planes], sliding(window)))
}

pub(super) fn convolution(
    builder: &mut Builder,
    number: usize,
    layer: &Convolution,
    input: &str,
    shapes: [Shape; 2],
) -> String {
    let (Convolution { window, is_depthwise, filters }, channels) = (layer, shapes[0].channels);
    let (read, [height, width]) = (if *is_depthwise { 1 } else { channels }, window.size.map(usize::from));
    let weights = Vec::from_iter(filters.rows().flat_map(|row| transpose(row, read)));
    let weights = builder.store(Tensor::floats(
        &format!("layer{number}.weight"),
        &[filters.outputs(), read, height, width],
        &weights,
    ));
    let biases = builder.store(Tensor::floats(&format!("layer{number}.bias"), &[filters.outputs()], &filters.biases));
    let ([a, b, c], dilations) = (sliding(window), Attribute::ints("dilations", &window.dilation.map(usize::from)));
    let attributes = [a, b, c, dilations, Attribute::int("group", (channels / read) as i64)];
    on_planes(builder, input, shapes, |builder, planes| {
        builder.apply_with("Conv", &[planes, &weights, &biases], attributes)
    })
}

pub(super) fn combine(builder: &mut Builder, combine: &Combine, inputs: &[(&str, Shape)]) -> String {
    let operator = match combine.arithmetic {
        Arithmetic::Add => "Add",
        Arithmetic::Subtract => "Sub",
        Arithmetic::Multiply => "Mul",
    };
    let (size, part) = (inputs[0].1.size(), inputs.get(1).map_or(combine.constant.len(), |right| right.1.size()));
    let left = builder.reshape(inputs[0].0, &[size / part, part]);
    let result = match inputs.get(1) {
        Some(right) => {
            let right = builder.reshape(right.0, &[1, part]);
            builder.apply(operator, &[&left, &right])
        }
        None => builder.with(operator, &left, &combine.constant),
    };
    builder.reshape(&result, &[size])
}

pub(super) fn pad(
    builder: &mut Builder,
    number: usize,
    Pad(amounts): &Pad,
    input: &str,
    [from, to]: [Shape; 2],
) -> String {
    let pads = Vec::from_iter(
        (0..2).flat_map(|side| [0, amounts[0][side], amounts[1][side], amounts[2][side]]).map(i64::from),
    );
    let (pixels, pads) =
        (builder.reshape(input, &from.sizes()), builder.store(Tensor::list(&format!("layer{number}.pads"), pads)));
    let padded = builder.apply("Pad", &[&pixels, &pads]);
    builder.reshape(&padded, &[to.size()])
}

pub(super) fn concatenate(
    builder: &mut Builder,
    &Concatenate(axis): &Concatenate,
    inputs: &[(&str, Shape)],
    to: Shape,
) -> String {
    let parts = Vec::from_iter(inputs.iter().map(|(name, shape)| builder.reshape(name, &shape.sizes())));
    let parts = Vec::from_iter(parts.iter().map(String::as_str));
    let joined = builder.apply_with("Concat", &parts, [Attribute::int("axis", 1 + i64::from(axis))]);
    builder.reshape(&joined, &[to.size()])
}

pub(super) fn function(builder: &mut Builder, function: Function, x: &str) -> String {
    let pair = |names: [&str; 2], values: [f32; 2]| [0, 1].map(|at| Attribute::float(names[at], values[at]));
    // Each of the last three is `x` times a gate.
    let gate = match function {
        Function::Clip(low, high) => {
            let raised = builder.with("Max", x, &[low]);
            return builder.with("Min", &raised, &[high]);
        }
        Function::LeakyRelu(slope) => return builder.apply_with("LeakyRelu", &[x], [Attribute::float("alpha", slope)]),
        Function::Elu(alpha, gain) => return builder.apply_with("Selu", &[x], pair(["alpha", "gamma"], [alpha, gain])),
        Function::HardSigmoid(slope, offset) => {
            return builder.apply_with("HardSigmoid", &[x], pair(["alpha", "beta"], [slope, offset]));
        }
        Function::Tanh => return builder.apply("Tanh", &[x]),
        Function::Sigmoid => return builder.apply("Sigmoid", &[x]),
        Function::HardSwish => return builder.apply("HardSwish", &[x]),
        Function::Silu => builder.apply("Sigmoid", &[x]),
        Function::Gelu => {
            let scaled = builder.with("Mul", x, &[std::f32::consts::FRAC_1_SQRT_2]);
            let odd = builder.apply("Erf", &[&scaled]);
            builder.apply_with("HardSigmoid", &[&odd], pair(["alpha", "beta"], [0.5, 0.5]))
        }
        Function::GeluTanh => {
            let square = builder.apply("Mul", &[x, x]);
            let scaled = builder.with("Mul", &square, &[0.071_354_81]);
            let factor = builder.with("Add", &scaled, &[1.595_769_2]);
            let twice = builder.apply("Mul", &[x, &factor]);
            builder.apply("Sigmoid", &[&twice])
        }
    };
    builder.apply("Mul", &[x, &gate])
}
