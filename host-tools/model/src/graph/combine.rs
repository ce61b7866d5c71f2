//! Sums, differences and products of tensors.

use emberling::image::Activation;
use emberling::operator::Operator;
use emberling::operator::combine::Arithmetic;
use serde::{Deserialize, Serialize};

use super::Quantize;
use super::operator::{Meaning, Shape};
use crate::Result;
use crate::grid::{Grid, rescale};
use crate::image::{Body, Program, Tensor};

/// Combines two operands value by value. The right one is repeated until it is as long as the left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Combine {
    /// What is done with them.
    pub arithmetic: Arithmetic,
    /// The right operand. If this is empty, the node reads a second tensor instead.
    pub constant: Vec<f32>,
    /// What the constant's codes stand for, if a file states that.
    pub grid: Option<Grid>,
}

impl Combine {
    /// The one that reads two tensors.
    pub const fn tensors(arithmetic: Arithmetic) -> Self {
        Self { arithmetic, constant: Vec::new(), grid: None }
    }

    /// The left operand is overwritten, so if the order is free it is the later one, which is less often needed again.
    fn operands<'a>(&self, inputs: &[Tensor<'a>]) -> (Tensor<'a>, Option<Tensor<'a>>) {
        let is_free = |left: Tensor, right: Tensor| {
            self.arithmetic != Arithmetic::Subtract && left.shape.size() == right.shape.size()
        };
        match *inputs {
            [left, right] if is_free(left, right) && right.number > left.number => (right, Some(left)),
            _ => (inputs[0], inputs.get(1).copied()),
        }
    }
}

fn push(program: &mut Program, left: Tensor, right: Option<Tensor>, body: impl FnOnce([usize; 2]) -> Body) -> usize {
    let body = body([right.unwrap_or(left).shape.size(), left.shape.size()]);
    match right {
        Some(right) => program.update(left.number, right.number, body),
        None => program.push(left.number, body),
    }
}

impl Meaning for Combine {
    fn check(&self, inputs: &[Shape], _: Activation) -> Result<(), String> {
        let right = inputs.get(1).map_or(self.constant.len(), |right| right.size());
        if inputs.len() != 1 + usize::from(self.constant.is_empty()) || !inputs[0].size().is_multiple_of(right) {
            return Err(format!("cannot combine {} values with {right}", inputs[0]));
        }
        let is_finite = self.constant.iter().all(|value| value.is_finite()) && self.grid.is_none_or(Grid::is_valid);
        is_finite.then_some(()).ok_or_else(|| "has a constant that is NaN or infinite".to_owned())
    }

    fn shape(&self, inputs: &[Shape]) -> Shape {
        inputs[0]
    }

    fn lower(&self, inputs: &[Tensor], _: &[f32], program: &mut Program) -> usize {
        let (left, right) = self.operands(inputs);
        let constants =
            [&[self.arithmetic as u32, self.constant.len() as u32], bytemuck::cast_slice(&self.constant)].concat();
        push(program, left, right, |sizes| Body::float(Operator::CombineF32, 0, sizes, constants))
    }

    fn lower_codes(&self, inputs: &[Tensor], output: &Quantize, program: &mut Program) -> Result<usize> {
        // Operands of a sum are brought to one scale, with this many bits after the point.
        const FRACTION: i32 = 20;
        let (left, right) = self.operands(inputs);
        let own = self.grid.unwrap_or_else(|| Grid::spanning(&self.constant));
        let grids = [left.grid, right.map_or(own, |right| right.grid)];
        let ([a, b], scale) = (grids.map(|grid| f64::from(grid.scale)), f64::from(output.grid.scale));
        let (common, is_product) = (2.0 * a.max(b), self.arithmetic == Arithmetic::Multiply);
        let factor = rescale(if is_product { a * b / scale } else { common / (f64::from(1 << FRACTION) * scale) })?;
        let [low, high] = output.code_bounds();
        let mut constants = output.grid.to_words().to_vec();
        constants.extend([
            self.arithmetic as u32,
            self.constant.len() as u32,
            factor.multiplier as u32,
            factor.exponent as u32,
        ]);
        constants.push(u32::from_le_bytes([output.grid.zero, low, high, 0]));
        for (grid, sign) in grids.into_iter().zip([1, if self.arithmetic == Arithmetic::Subtract { -1 } else { 1 }]) {
            let factor = rescale(f64::from(grid.scale) / common)?;
            let steps = (0..256).map(|code| code - i32::from(grid.zero));
            constants.extend(
                steps.map(|steps| if is_product { steps } else { sign * factor.apply(steps << FRACTION) } as u32),
            );
        }
        let codes = Vec::from_iter(self.constant.iter().map(|&value| own.code(value)));
        constants.extend(codes.chunks(4).map(|four| four.iter().rfold(0, |word, &code| word << 8 | u32::from(code))));
        Ok(push(program, left, right, |sizes| Body::plain(Operator::Combine, 0, sizes, constants)))
    }
}
