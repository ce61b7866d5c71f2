//! Graphs that no exporter writes, built node by node.

mod attributes;
mod refusals;

use std::path::Path;

use prost::Message;

use crate::ImportedModel;
use crate::error::Checked;
use crate::onnx::proto::{Attribute, Graph, Model, Node, OperatorSet, Tensor, ValueInfo};

/// A model whose input `x` has rows of two values, and whose output is `y`.
fn model(nodes: Vec<Node>, initializer: Vec<Tensor>) -> Model {
    let (input, output) = (vec![ValueInfo::matrix("x", 2)], vec![ValueInfo::matrix("y", 2)]);
    Model {
        graph: Some(Graph { node: nodes, initializer, input, output, ..Graph::default() }),
        opset_import: vec![OperatorSet { domain: String::new(), version: 17 }],
        ..Model::default()
    }
}

/// A node from a line such as `y = Gemm x w`.
fn node<const N: usize>(line: &str, attributes: [Attribute; N]) -> Node {
    let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
    let (output, op_type, input) = (vec![words[0].clone()], words[2].clone(), words[3..].to_vec());
    Node { input, output, op_type, attribute: attributes.into(), ..Node::default() }
}

fn nodes(lines: &[&str]) -> Vec<Node> {
    lines.iter().map(|line| node(line, [])).collect()
}

/// `w`, with which `[1, 10] × w` is `[31, 42]`.
fn weights() -> Tensor {
    Tensor::floats("w", &[2, 2], &[1.0, 2.0, 3.0, 4.0])
}

fn read(model: &Model) -> Checked<ImportedModel> {
    super::parse(&model.encode_to_vec(), Path::new("."))
}

/// The logits for the row `[1, 10]`.
fn logits(model: &Model) -> Vec<f32> {
    let mut values = vec![1.0_f32, 10.0];
    for (index, layer) in read(model).unwrap().unscaled().folded().dense().enumerate() {
        values.iter_mut().filter(|_| index > 0).for_each(|value| *value = value.max(0.0));
        let sum = |(row, bias): (&[f32], &f32)| bias + row.iter().zip(&values).map(|(w, x)| w * x).sum::<f32>();
        values = layer.weights.chunks(layer.inputs).zip(&layer.biases).map(sum).collect();
    }
    values
}
