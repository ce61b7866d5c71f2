//! Finds a grid for each tensor that has none, from its range on some rows.

use emberling::image::Activation;
use emberling_statistics::sample;
use rayon::prelude::*;

use super::Grid;
use crate::graph::activate;
use crate::{Function, Graph, Node, Operator, Quantize};

/// More rows than this widen the ranges only by outliers.
const ROWS: usize = 1024;
/// The rows that one thread holds the tensors of.
const CHUNK_ROWS: usize = 8;

impl Graph {
    /// The same function, with the [`Quantize`] nodes that an int8 export needs, measured on rows of standardized `features`.
    /// A perceptron needs none.
    pub fn with_grids(self, features: &[f32]) -> Self {
        let is_quantizer = |node: &Node| matches!(node.operator, Operator::Quantize(_));
        // A clip becomes the quantizer of the layer before it.
        let bounds = |node: &Node| match node.operator {
            Operator::Function(Function::Clip(low, high)) => Some([low, high]),
            _ => None,
        };
        let lacks = |tensor: usize| {
            let (node, readers) = (&self.nodes[tensor - 1], Vec::from_iter(self.readers(tensor)));
            let gives_f32 = readers.is_empty() && node.dense().is_some() && node.activation == Activation::None;
            let is_served = matches!(readers[..], [only] if is_quantizer(only) || bounds(only).is_some());
            !(gives_f32 || is_served || is_quantizer(node) || node.operator.meaning().keeps_grid())
        };
        let wanted =
            Vec::from_iter((1..).zip(&self.nodes).map(|(tensor, node)| bounds(node).is_some() || lacks(tensor)));
        if self.is_perceptron() || !wanted.contains(&true) || self.check().is_err() || features.len() < self.inputs() {
            return self;
        }
        let (ranges, mut numbers) = (self.ranges(features), vec![0]);
        let mut graph = Self { input: self.input, nodes: Vec::new() };
        for ((node, range), is_wanted) in self.nodes.into_iter().zip(ranges).zip(wanted) {
            let (inputs, quantize) = (node.pick(&numbers), Quantize::to(Grid::spanning(&range)));
            if let Some(bounds) = bounds(&node) {
                graph.nodes.push(Node {
                    inputs,
                    operator: Operator::Quantize(Quantize { bounds, ..quantize }),
                    ..node
                });
            } else {
                graph.nodes.push(Node { inputs, ..node });
                if is_wanted {
                    graph.push(Operator::Quantize(quantize), Activation::None);
                }
            }
            numbers.push(graph.nodes.len());
        }
        graph
    }

    /// The lowest and the highest output of each node.
    fn ranges(&self, features: &[f32]) -> Vec<[f32; 2]> {
        let widen = |[low, high]: [f32; 2], value: &f32| [low.min(*value), high.max(*value)];
        let of_chunk = |rows| {
            let mut ranges = Vec::new();
            self.observe(rows, |index, values| {
                activate(self.nodes[index].activation, values);
                ranges.push(values.iter().fold([0.0; 2], widen));
            });
            ranges
        };
        let join =
            |a: Vec<[f32; 2]>, b: Vec<[f32; 2]>| a.into_iter().zip(b).map(|(a, b)| b.iter().fold(a, widen)).collect();
        let rows = sample::rows(features, self.inputs(), ROWS);
        rows.par_chunks(CHUNK_ROWS * self.inputs()).map(of_chunk).reduce_with(join).unwrap_or_default()
    }
}
