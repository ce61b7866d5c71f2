//! The integer weights of a convolution or a fully connected layer.

use emberling::Precision;
use emberling::image::Geometry;
use emberling::plan::Quantization;

use super::rescale;
use crate::error::ensure;
use crate::image::{FilterTensors, IntegerTensors, Tensor};
use crate::quantize::{Code, push_output};
use crate::{Dense, Quantize, Result, Spread, Stated};

/// The filters whose weights are the rows of `layer`.
pub(crate) fn quantize(
    layer: &Dense,
    geometry: Geometry,
    is_depthwise: bool,
    input: &Tensor,
    output: &Quantize,
) -> Result<FilterTensors> {
    let (weights, biases, units) = match &output.stated {
        Some(stated) => as_stated(layer, input, stated)?,
        None => {
            let IntegerTensors { weights, biases, multipliers, .. } = rounded(layer, input)?;
            (weights, biases, multipliers.into_iter().map(|bits| f32::from_bits(bits as u32).into()).collect())
        }
    };
    let rescales = units.into_iter().map(|unit| rescale(unit / f64::from(output.grid.scale))).collect::<Result<_>>()?;
    let (padding, grid, bounds) = (input.grid.zero, output.grid, output.code_bounds());
    Ok(FilterTensors { geometry, is_depthwise, padding, grid, bounds, weights, biases, rescales })
}

/// `layer` with a scale for each output's weights, as one that gives f32.
pub(super) fn rounded(layer: &Dense, input: &Tensor) -> Result<IntegerTensors> {
    let uniform = Quantization { scale: input.grid.scale, offset: input.grid.value(0) };
    let spread = Spread { mean: 0.0, variance: 1.0, zero_share: 0.0, ceiling: 0.0 };
    let code = |source| {
        Code::new(source, input.features.get(source).or(input.features.first()).copied().unwrap_or(uniform), &spread)
    };
    let (codes, mut tensors) =
        (Vec::from_iter((0..layer.inputs).map(code)), IntegerTensors { inputs: layer.inputs, ..Default::default() });
    (0..layer.outputs()).try_for_each(|unit| push_output(&mut tensors, layer, unit, &codes, None, Precision::Int8))?;
    Ok(tensors)
}

/// The weights, the biases, and what a sum of 1 stands for. The biases take in the input's code for zero.
fn as_stated(
    layer: &Dense,
    input: &Tensor,
    Stated { scales, biases, has_one_scale }: &Stated,
) -> Result<(Vec<i8>, Vec<i32>, Vec<f64>)> {
    let outputs = layer.outputs();
    ensure!(biases.len() == outputs && scales.len() == outputs, "it lacks a scale or a bias for each output");
    let (mut weights, mut sums, mut units) = (Vec::new(), Vec::new(), Vec::new());
    for ((row, &scale), &bias) in layer.rows().zip(scales).zip(biases) {
        let integers = row.iter().map(|&weight| (f64::from(weight) / f64::from(scale)).round() as i8);
        let total: i64 = integers.clone().map(i64::from).sum();
        let sum = i32::try_from(i64::from(bias) - i64::from(input.grid.zero) * total);
        ensure!(sum.is_ok(), "its sums could overflow 32 bits");
        sums.extend(sum);
        weights.extend(integers);
        units.push(if *has_one_scale {
            (input.grid.scale * scale).into()
        } else {
            f64::from(input.grid.scale) * f64::from(scale)
        });
    }
    Ok((weights, sums, units))
}
