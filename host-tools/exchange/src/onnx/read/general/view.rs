//! How an ONNX tensor lies in a tensor of the graph.

use std::rc::Rc;

use emberling_model::Shape;

use super::super::shape;
use crate::imported_model::Line;

/// An ONNX tensor that is computed from the input. Transposing or reshaping it moves nothing, and scaling it waits until it
/// is known which layer can take that in.
#[derive(Clone, Debug)]
pub(in crate::onnx::read) struct View {
    /// The graph's tensor.
    pub tensor: usize,
    /// Its first axis counts rows.
    pub dims: Vec<usize>,
    /// For each value of a row, in ONNX's order, its place in the graph's tensor.
    pub places: Rc<[u32]>,
    /// What is applied to the graph's tensor first.
    pub gate: Option<Gate>,
    /// What is applied next: one line for all places, or one for each.
    pub lines: Rc<[Line]>,
    /// Whether anything else reads the graph's tensor, so that its node must stay as it is.
    pub is_shared: bool,
}

/// A function that exporters multiply with its own input to spell SiLU or GELU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::onnx::read) enum Gate {
    Sigmoid,
    /// `erf(x / √2)`.
    Erf,
}

/// Where a tensor with up to three axes after its rows has its channels.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::onnx::read) enum Channels {
    First,
    Last,
}

impl Channels {
    /// Which of a [`Shape`]'s three each axis of a row is.
    pub fn axes(self, rank: usize) -> Vec<usize> {
        let mut axes = Vec::from_iter(3_usize.saturating_sub(rank)..3);
        if self == Self::First && rank > 0 {
            axes.rotate_right(1);
        }
        axes
    }

    pub fn shape(self, row: &[usize]) -> Shape {
        let mut sizes = [1; 3];
        self.axes(row.len()).into_iter().zip(row).for_each(|(axis, &size)| sizes[axis] = size);
        Shape::of(sizes)
    }

    /// The places of a row's values in a tensor of the graph, which has its channels last.
    pub fn places(self, row: &[usize]) -> Rc<[u32]> {
        let (count, channels) =
            (shape::count(row), if self == Self::First { row.first().copied().unwrap_or(1) } else { 1 });
        (0..count).map(|at| (at % (count / channels) * channels + at / (count / channels)) as u32).collect()
    }
}

impl View {
    pub fn new(tensor: usize, dims: Vec<usize>, channels: Channels) -> Self {
        let places = channels.places(&dims[1..]);
        Self { tensor, dims, places, gate: None, lines: [Line::IDENTITY].into(), is_shared: false }
    }

    pub fn row(&self) -> &[usize] {
        &self.dims[1..]
    }

    /// Whether the graph's tensor holds it as one with its `channels` there.
    pub fn has(&self, channels: Channels) -> bool {
        self.row().len() <= 3 && self.places == channels.places(self.row())
    }

    /// Its one line, if it has only one.
    pub fn line(&self) -> Option<Line> {
        if let [only] = *self.lines { Some(only) } else { None }
    }

    /// With the axes of its rows in this order.
    pub fn transposed(&self, order: &[usize]) -> Self {
        let strides = Vec::from_iter(order.iter().map(|&axis| shape::count(&self.row()[axis + 1..])));
        let row = Vec::from_iter(order.iter().map(|&axis| self.row()[axis]));
        let place = |at: usize| {
            let steps = row
                .iter()
                .zip(&strides)
                .rev()
                .scan(at, |rest, (size, stride)| Some(std::mem::replace(rest, *rest / size) % size * stride));
            self.places[steps.sum::<usize>()]
        };
        Self {
            places: (0..self.places.len()).map(place).collect(),
            dims: [&self.dims[..1], &row].concat(),
            ..self.clone()
        }
    }
}
