//! Builds a graph from an ONNX model that is more than a perceptron: one with convolutions, other activations or branches.

mod operators;
mod view;
mod windows;

use emberling::Image;
use emberling_model::{Activation, Arithmetic, Combine, Concatenate, Function, Graph, Node, Operator, Reshape, Shape};
pub(super) use operators::NAMES;
use view::Gate;
pub(super) use view::{Channels, View};

use super::constant::{Budget, Constant};
use super::value::ANY_ROWS;
use crate::Scaling;
use crate::error::{Checked, ensure};
use crate::imported_model::Line;

/// The graph so far.
pub(super) struct Builder {
    graph: Graph,
    scaler: Vec<Scaling>,
    /// For each of the graph's inputs, its place among the file's. It is empty if they are in the same order.
    order: Vec<usize>,
    budget: Budget,
}

impl Builder {
    /// For an input of `dims`, which has its `channels` there.
    pub fn new(dims: &[usize], channels: Channels) -> (Self, View) {
        let input = View::new(0, if dims.len() == 1 { [&[1], dims].concat() } else { dims.to_vec() }, channels);
        let mut order = vec![0; input.places.len()];
        input.places.iter().enumerate().for_each(|(at, &place)| order[place as usize] = at);
        let shape = if input.has(channels) { channels.shape(input.row()) } else { Shape::flat(order.len()) };
        let (graph, scaler) = (Graph { input: shape, nodes: Vec::new() }, vec![Scaling::NONE; order.len()]);
        (
            Self {
                graph,
                scaler,
                order: if order.is_sorted() { Vec::new() } else { order },
                budget: Budget::default(),
            },
            input,
        )
    }

    /// The graph whose outputs are `results`, one after the other, with its scaler and the order of its inputs.
    pub fn finish(mut self, results: &[View]) -> Checked<(Graph, Vec<Scaling>, Vec<usize>)> {
        let mut tensors = Vec::new();
        for result in results {
            ensure!(
                result.places.is_sorted(),
                "its output has its channels first; flatten it into a dense layer, or pool it"
            );
            let tensor = self.settle(result)?.tensor;
            tensors.push(if results.len() > 1 {
                self.reshaped(tensor, Shape::flat(result.places.len()))?
            } else {
                tensor
            });
        }
        if tensors.len() > 1 {
            self.add(&tensors, Operator::Concatenate(Concatenate(2)))?;
        }
        self.graph.check().map_err(|cause| cause.to_string())?;
        Ok((self.graph, self.scaler, self.order))
    }

    /// `view` for several readers. What waits is applied first, while the node before may still take it in.
    pub fn share(&mut self, view: &View) -> Checked<View> {
        Ok(View { is_shared: true, ..self.settle(view)? })
    }

    fn add(&mut self, inputs: &[usize], operator: Operator) -> Checked<usize> {
        let most = Image::MAX_LAYERS;
        ensure!(self.graph.nodes.len() < most, "the network has more than the limit of {most} layers");
        self.graph.nodes.push(Node { inputs: inputs.into(), operator, activation: Activation::None });
        let size = self.shape(self.graph.nodes.len()).size();
        ensure!(size > 0, "it gives no values");
        self.budget.spend(size).map(|()| self.graph.nodes.len())
    }

    fn shape(&self, tensor: usize) -> Shape {
        self.graph.shapes()[tensor]
    }

    fn reshaped(&mut self, tensor: usize, shape: Shape) -> Checked<usize> {
        if self.shape(tensor) == shape { Ok(tensor) } else { self.add(&[tensor], Operator::Reshape(Reshape(shape))) }
    }

    /// The node that gives `view`, if that may still be changed.
    fn open_node(&mut self, view: &View) -> Option<&mut Node> {
        let index = view.tensor.checked_sub(1).filter(|_| !view.is_shared)?;
        Some(&mut self.graph.nodes[index]).filter(|node| node.activation == Activation::None)
    }

    /// `view` after a node that works on each value of it.
    fn apply(&mut self, view: &View, operator: Operator) -> Checked<View> {
        let view = self.settle(view)?;
        Ok(View { tensor: self.add(&[view.tensor], operator)?, is_shared: false, ..view })
    }

    /// The same values, with nothing left to apply.
    fn settle(&mut self, view: &View) -> Checked<View> {
        let mut plain = View { gate: None, lines: [Line::IDENTITY].into(), ..view.clone() };
        ensure!(view.gate != Some(Gate::Erf), "it reads an Erf that is no part of a GELU");
        if view.gate.is_some() {
            plain = self.apply(&plain, Operator::Function(Function::Sigmoid))?;
        }
        let (count, lines) = (view.lines.len(), &view.lines);
        let periods = (1..=count).filter(|&period| count.is_multiple_of(period));
        let lines =
            &lines[..periods.into_iter().find(|&period| lines[period..] == lines[..count - period]).unwrap_or(count)];
        let layer = self.open_node(&plain).and_then(|node| match &mut node.operator {
            Operator::Dense(layer) => Some(layer),
            Operator::Convolution(convolution) => Some(&mut convolution.filters),
            _ => None,
        });
        if let Some(layer) = layer.filter(|layer| layer.outputs().is_multiple_of(lines.len())) {
            for ((row, bias), line) in
                layer.weights.chunks_mut(layer.inputs).zip(&mut layer.biases).zip(lines.iter().cycle())
            {
                row.iter_mut().for_each(|weight| *weight = (f64::from(*weight) * line.slope) as f32);
                *bias = line.at(f64::from(*bias)) as f32;
            }
            return Ok(plain);
        }
        let [slopes, offsets] =
            [0, 1].map(|part| Vec::from_iter(lines.iter().map(|line| [line.slope, line.offset][part] as f32)));
        for (arithmetic, constant, neutral) in [(Arithmetic::Multiply, slopes, 1.0), (Arithmetic::Add, offsets, 0.0)] {
            if constant.iter().any(|&number| number != neutral) {
                plain = self.apply(&plain, Operator::Combine(Combine { constant, ..Combine::tensors(arithmetic) }))?;
            }
        }
        Ok(plain)
    }

    /// `view` with a line for each value, which `line` makes of the constant's number there.
    fn scale(&mut self, view: &View, constant: &Constant, line: impl Fn(f64) -> Line) -> Checked<View> {
        ensure!(
            !constant.counts_rows && constant.dims.len() <= view.dims.len(),
            "its constant adds axes, or depends on the number of rows"
        );
        let mut numbers = constant.numbers.to_vec();
        if numbers.len() != 1 {
            self.budget.spend(view.places.len())?;
            numbers = vec![0.0; view.places.len()];
            let spread = constant.spread(&[&[ANY_ROWS], view.row()].concat(), numbers.len())?;
            view.places.iter().zip(spread).for_each(|(&place, number)| numbers[place as usize] = number);
        }
        let after = |at: usize| {
            let (before, line) = (view.lines[at % view.lines.len()], line(numbers[at % numbers.len()]));
            Line { slope: before.slope * line.slope, offset: line.at(before.offset) }
        };
        Ok(View { lines: (0..numbers.len().max(view.lines.len())).map(after).collect(), ..view.clone() })
    }
}
