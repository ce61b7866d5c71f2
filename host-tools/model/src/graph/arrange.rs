//! Operators that only move values: reshaping, padding and concatenation.

use emberling::image::Activation;
use emberling::operator::function::Function;
use emberling::operator::place::{KEEP, Placement};
use serde::{Deserialize, Serialize};

use super::Quantize;
use super::operator::{Meaning, Shape};
use crate::Result;
use crate::grid::Grid;
use crate::image::{Body, Program, Tensor};

/// The same values in the same order, with this shape. It costs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reshape(pub Shape);

impl Meaning for Reshape {
    fn check(&self, inputs: &[Shape], _: Activation) -> Result<(), String> {
        let fits = inputs.len() == 1 && inputs[0].size() == self.0.size();
        fits.then_some(()).ok_or_else(|| format!("cannot reshape {} values to {}", inputs[0], self.0))
    }

    fn shape(&self, _: &[Shape]) -> Shape {
        self.0
    }

    fn lower(&self, inputs: &[Tensor], _: &[f32], _: &mut Program) -> usize {
        inputs[0].number
    }

    fn keeps_grid(&self) -> bool {
        true
    }

    fn lower_codes(&self, inputs: &[Tensor], _: &Quantize, _: &mut Program) -> Result<usize> {
        Ok(inputs[0].number)
    }
}

/// Adds so many zeros before and after the rows, the columns and the channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pad(pub [[u16; 2]; 3]);

impl Pad {
    fn place(&self, input: &Tensor, grid: Option<Grid>, program: &mut Program) -> usize {
        let (output, start) = (self.shape(&[input.shape]).sizes(), self.0.map(|[before, _]| before.into()));
        let fill = grid.map_or(0, |grid| grid.zero.into());
        program.push(input.number, Body::place(Placement { input: input.shape.sizes(), output, start }, grid, fill))
    }
}

impl Meaning for Pad {
    fn check(&self, inputs: &[Shape], _: Activation) -> Result<(), String> {
        (inputs.len() == 1).then_some(()).ok_or_else(|| "pads more than one tensor".to_owned())
    }

    fn shape(&self, inputs: &[Shape]) -> Shape {
        let padded =
            |axis: usize| inputs[0].sizes()[axis].saturating_add(self.0[axis].iter().map(|&it| usize::from(it)).sum());
        Shape::of([0, 1, 2].map(padded))
    }

    fn lower(&self, inputs: &[Tensor], _: &[f32], program: &mut Program) -> usize {
        self.place(&inputs[0], None, program)
    }

    fn keeps_grid(&self) -> bool {
        true
    }

    fn lower_codes(&self, inputs: &[Tensor], _: &Quantize, program: &mut Program) -> Result<usize> {
        Ok(self.place(&inputs[0], Some(inputs[0].grid), program))
    }
}

/// Joins tensors along an axis: 0 for the rows, 1 for the columns, and 2 for the channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Concatenate(pub u8);

impl Concatenate {
    fn axis(self) -> usize {
        usize::from(self.0).min(2)
    }

    fn place(self, inputs: &[Tensor], grid: Option<Grid>, program: &mut Program) -> usize {
        let output = self.shape(&Vec::from_iter(inputs.iter().map(|input| input.shape))).sizes();
        let (mut start, mut joined) = ([0; 3], None);
        for input in inputs {
            let placement = Placement { input: input.shape.sizes(), output, start };
            joined = Some(match joined {
                None => {
                    program.push(input.number, Body::place(placement, grid, grid.map_or(0, |grid| grid.zero.into())))
                }
                Some(joined) => program.update(joined, input.number, Body::place(placement, grid, KEEP)),
            });
            start[self.axis()] += placement.input[self.axis()];
        }
        joined.unwrap_or_default()
    }
}

impl Meaning for Concatenate {
    fn check(&self, inputs: &[Shape], _: Activation) -> Result<(), String> {
        let differs =
            |other: &&Shape| (0..3).any(|axis| axis != self.0.into() && other.sizes()[axis] != inputs[0].sizes()[axis]);
        match inputs.iter().find(differs).or(inputs.first().filter(|_| self.0 > 2)) {
            Some(other) => Err(format!("cannot join {} and {other} values along axis {}", inputs[0], self.0)),
            None => Ok(()),
        }
    }

    fn shape(&self, inputs: &[Shape]) -> Shape {
        let mut sizes = inputs[0].sizes();
        sizes[self.axis()] = inputs.iter().fold(0, |sum, input| input.sizes()[self.axis()].saturating_add(sum));
        Shape::of(sizes)
    }

    fn lower(&self, inputs: &[Tensor], _: &[f32], program: &mut Program) -> usize {
        self.place(inputs, None, program)
    }

    fn lower_codes(&self, inputs: &[Tensor], output: &Quantize, program: &mut Program) -> Result<usize> {
        let mut parts = inputs.to_vec();
        for part in &mut parts {
            part.number = Function::IDENTITY.lower_codes(&[*part], output, program)?;
        }
        Ok(self.place(&parts, Some(output.grid), program))
    }
}
