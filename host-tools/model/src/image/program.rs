//! The nodes of an image, before they have a layout or a place in memory.
//!
//! A graph's node may become several of these, or none. Tensors are numbered as in a graph: 0 is the input, and `n` is the
//! output of the `n`th step.

use emberling::Layout;
use emberling::image::{Activation, Node};
use emberling::operator::place::Placement;
use emberling::plan::Quantization;

use super::Body;
use crate::Shape;
use crate::grid::Grid;

/// What an operator is told about a tensor that it reads.
#[derive(Clone, Copy)]
pub(crate) struct Tensor<'a> {
    /// Its number in the program.
    pub number: usize,
    pub shape: Shape,
    /// What its codes stand for, in an integer image.
    pub grid: Grid,
    /// The same for each value, if it is the input of such an image.
    pub features: &'a [Quantization],
}

impl Tensor<'_> {
    pub fn float(number: usize, shape: Shape) -> Self {
        Self { number, shape, grid: Grid::default(), features: &[] }
    }
}

/// One node.
pub(crate) struct Step {
    pub source: usize,
    /// The tensor that it finds where it writes. No later step reads that.
    pub updated: Option<usize>,
    pub activation: Activation,
    pub body: Body,
}

#[derive(Default)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
    /// The tensors after 0 that are given too, and come before those of the steps.
    pub given: usize,
}

impl Program {
    /// Appends a step that reads `source`, and gives its tensor.
    pub fn push(&mut self, source: usize, body: Body) -> usize {
        self.steps.push(Step { source, updated: None, activation: Activation::None, body });
        self.given + self.steps.len()
    }

    /// The same, for one that also reads `updated` and writes over it.
    pub fn update(&mut self, updated: usize, source: usize, body: Body) -> usize {
        self.steps.push(Step { source, updated: Some(updated), activation: Activation::None, body });
        self.given + self.steps.len()
    }

    /// The indices of the steps that read `tensor`.
    pub fn readers(&self, tensor: usize) -> impl Iterator<Item = usize> {
        (0..self.steps.len())
            .filter(move |&index| self.steps[index].source == tensor || self.steps[index].updated == Some(tensor))
    }

    /// The steps, with a copy of each tensor that one would write over while it is still needed.
    pub fn with_copies(self, input: Option<Grid>) -> Vec<Step> {
        let must_stay = |(index, step): (usize, &Step)| {
            step.updated.is_some_and(|tensor| {
                tensor == 0 || tensor == step.source || self.readers(tensor).any(|reader| reader > index)
            })
        };
        let copied = Vec::from_iter(self.steps.iter().enumerate().map(must_stay));
        let (mut program, mut numbers, mut grids) = (Self::default(), vec![0], vec![input]);
        for (step, is_copied) in self.steps.into_iter().zip(copied) {
            let mut updated = step.updated.map(|tensor| numbers[tensor]);
            if let (true, Some(tensor), Body::Plain(spec, _)) = (is_copied, step.updated, &step.body) {
                let sizes = [1, 1, spec.outputs as usize];
                let copy = Body::place(Placement { input: sizes, output: sizes, start: [0; 3] }, grids[tensor], 0);
                updated = Some(program.push(numbers[tensor], copy));
            }
            grids.push(input.and(step.body.grid()));
            program.steps.push(Step { source: numbers[step.source], updated, ..step });
            numbers.push(program.steps.len());
        }
        program.steps
    }

    /// Runs steps in f32 on rows of the given tensors, with the runtime's own kernels, and gives tensor number `result`.
    pub fn run(&self, given: &[(Shape, &[f32])], result: usize) -> Vec<f32> {
        let mut tensors = Vec::from_iter(given.iter().map(|tensor| std::borrow::Cow::from(tensor.1)));
        for Step { source, updated, body, .. } in &self.steps {
            let Body::Plain(spec, constants) = body else { unreachable!("f32 nodes are plain") };
            let (node, input) = (Node::new(*spec, [0; 3], Layout::NATIVE, constants), &tensors[*source]);
            let zeros = || vec![0.0; input.len() / node.inputs() * node.outputs()];
            let mut output = updated.map_or_else(zeros, |tensor| tensors[tensor].to_vec());
            let mut scratch = vec![0; node.extent().map_or(0, |extent| extent.scratch)];
            for (input, output) in input.chunks(node.inputs()).zip(output.chunks_mut(node.outputs())) {
                let ran = node.run(bytemuck::cast_slice(input), bytemuck::cast_slice_mut(output), &mut scratch);
                ran.expect("the graph was checked");
            }
            tensors.push(output.into());
        }
        tensors.swap_remove(result).into_owned()
    }
}
