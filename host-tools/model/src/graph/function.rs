//! Functions of one number. On codes, each is a table.

use emberling::image::Activation;
use emberling::operator::Operator;
use emberling::operator::function::Function;

use super::Quantize;
use super::operator::{Meaning, Shape};
use crate::Result;
use crate::grid::tables;
use crate::image::{Body, Program, Tensor};

impl Meaning for Function {
    fn check(&self, inputs: &[Shape], _: Activation) -> Result<(), String> {
        let is_sound = match *self {
            Self::Clip(low, high) => low <= high && low < f32::INFINITY && high > f32::NEG_INFINITY,
            _ => self.to_words().iter().all(|&word| f32::from_bits(word).is_finite()),
        };
        (is_sound && inputs.len() == 1)
            .then_some(())
            .ok_or_else(|| format!("cannot apply {self:?} to {} tensors", inputs.len()))
    }

    fn shape(&self, inputs: &[Shape]) -> Shape {
        inputs[0]
    }

    fn lower(&self, inputs: &[Tensor], _: &[f32], program: &mut Program) -> usize {
        if *self == Self::IDENTITY {
            return inputs[0].number;
        }
        let sizes = [inputs[0].shape.size(); 2];
        program.push(inputs[0].number, Body::float(Operator::FunctionF32, 0, sizes, self.to_words().into()))
    }

    fn lower_codes(&self, inputs: &[Tensor], output: &Quantize, program: &mut Program) -> Result<usize> {
        let table = tables::table(*self, inputs[0].grid, output)?;
        if inputs[0].grid == output.grid && table.into_iter().eq(0..=255) {
            return Ok(inputs[0].number);
        }
        let words = table.as_chunks().0.iter().map(|&four| u32::from_le_bytes(four));
        let constants = output.grid.to_words().into_iter().chain(self.to_words()).chain(words).collect();
        Ok(program.push(inputs[0].number, Body::plain(Operator::LookUp, 0, [inputs[0].shape.size(); 2], constants)))
    }
}
