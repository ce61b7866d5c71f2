//! The table of a function of one code.

use super::{Grid, fixed_point, rescale};
use crate::{Function, Quantize, Result};

/// For each code on `input`, the code of its result. For a layer of an int8 file, that is what TFLite Micro gives.
pub(crate) fn table(function: Function, input: Grid, output: &Quantize) -> Result<[u8; 256]> {
    let (grid, [low, high], is_stated) = (output.grid, output.code_bounds(), output.stated.is_some());
    let (zero, ratio) = (i32::from(grid.zero), f64::from(input.scale) / f64::from(grid.scale));
    let mut table = [0; 256];
    for (code, entry) in (0..=255).zip(&mut table) {
        let steps = i32::from(code) - i32::from(input.zero);
        let found = match function {
            Function::IDENTITY => rescale(ratio)?.code(steps, grid.zero).into(),
            Function::Clip(floor, ceiling) if is_stated => {
                let code = rescale((input.scale / grid.scale).into())?.code(steps, grid.zero);
                code.clamp(grid.code(floor), grid.code(ceiling)).into()
            }
            Function::LeakyRelu(slope) if is_stated && slope >= 0.0 => {
                let factor = input.scale * if steps < 0 { slope } else { 1.0 } / grid.scale;
                rescale(factor.into())?.code(steps, grid.zero).into()
            }
            Function::Sigmoid if is_stated && grid == (Grid { scale: 1.0 / 256.0, zero: 0 }) => {
                fixed_point::sigmoid(steps, input.scale)?
            }
            Function::Tanh if is_stated && grid == (Grid { scale: 1.0 / 128.0, zero: 128 }) => {
                zero + fixed_point::tanh(steps, input.scale)?
            }
            Function::HardSwish if is_stated => zero + fixed_point::hard_swish(steps, input.scale, grid.scale)?,
            _ if is_stated => {
                ((function.at(input.value(code)) * (1.0 / grid.scale)).round() as i32).saturating_add(zero)
            }
            _ => grid.code(function.at(input.value(code))).into(),
        };
        *entry = found.clamp(low.into(), high.into()) as u8;
    }
    Ok(table)
}
