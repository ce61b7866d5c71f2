//! A network as a graph of operators, in f32. Training and every importer make one, and every export starts from one.
//!
//! Tensors are numbered: 0 is the input, and `n` is the output of the `n`th node. The last is the network's output.

mod dense;
mod evaluate;
mod max_pool;
pub(crate) mod operator;

pub use dense::{BatchNorm, Dense, transpose};
use emberling::image::Activation;
use emberling::{Image, Layout};
pub(crate) use evaluate::activate;
pub use max_pool::MaxPool;
use operator::Meaning;
pub use operator::Shape;
use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::worst_case::Loops;
use crate::{Error, Result, limits};

/// What a node computes. Checkpoints store these by their place in the list, so a new one goes last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "a graph has few nodes")]
pub enum Operator {
    /// A fully connected layer.
    Dense(Dense),
    /// The largest value in each window.
    MaxPool(MaxPool),
}

impl Operator {
    pub(crate) fn meaning(&self) -> &dyn Meaning {
        match self {
            Self::Dense(dense) => dense,
            Self::MaxPool(pool) => pool,
        }
    }

    /// The operator of an image's node number `index`, and the shape in which it reads its input.
    fn from_image(image: &Image, index: usize, node: &emberling::image::Node) -> Result<(Self, Shape)> {
        use emberling::operator::Operator as Stored;
        match node.operator() {
            Some(Stored::MaxPool | Stored::MaxPoolF32) => {
                MaxPool::from_image(node).map(|(pool, shape)| (Self::MaxPool(pool), shape))
            }
            _ => Ok((Self::Dense(Dense::from_image(image, index, node)?), Shape::flat(node.inputs()))),
        }
    }
}

/// How often the loops of an image's node turn at worst, on the core that reads `layout`.
pub(crate) fn loops(node: &emberling::image::Node, layout: Layout) -> Option<Loops> {
    use emberling::operator::Operator::{MaxPool, MaxPoolF32};
    match node.operator()? {
        MaxPool | MaxPoolF32 => max_pool::loops(node),
        _ => node.is_dense().then(|| dense::loops(node, layout)),
    }
}

/// One step of a network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// The earlier tensors that it reads.
    #[serde(deserialize_with = "limits::at_most::<{ Image::MAX_LAYERS }, _, _>")]
    pub inputs: Vec<usize>,
    /// What it computes from them.
    pub operator: Operator,
    /// What is then applied to each value.
    pub activation: Activation,
}

impl Node {
    /// Its layer, if it is a dense one.
    pub fn dense(&self) -> Option<&Dense> {
        if let Operator::Dense(dense) = &self.operator { Some(dense) } else { None }
    }

    /// The entries of a list of tensors that it reads.
    fn pick<T: Copy>(&self, tensors: &[T]) -> Vec<T> {
        self.inputs.iter().filter_map(|&tensor| tensors.get(tensor).copied()).collect()
    }
}

/// A network. It takes standardized features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    /// The shape of tensor 0.
    pub input: Shape,
    /// In the order that they run.
    #[serde(deserialize_with = "limits::at_most::<{ Image::MAX_LAYERS }, _, _>")]
    pub nodes: Vec<Node>,
}

impl Graph {
    /// A multilayer perceptron: dense layers one after the other, with a ReLU after each but the last.
    pub fn perceptron(layers: impl IntoIterator<Item = Dense>) -> Self {
        let mut layers = layers.into_iter().peekable();
        let mut graph = Self { input: Shape::flat(layers.peek().map_or(0, |first| first.inputs)), nodes: Vec::new() };
        while let Some(layer) = layers.next() {
            graph.push(
                Operator::Dense(layer),
                if layers.peek().is_some() { Activation::Relu } else { Activation::None },
            );
        }
        graph
    }

    /// Appends a node that reads the last tensor.
    pub fn push(&mut self, operator: Operator, activation: Activation) {
        self.nodes.push(Node { inputs: vec![self.nodes.len()], operator, activation });
    }

    /// The shape of each tensor. It ends early at a node that reads one which is not there.
    pub fn shapes(&self) -> Vec<Shape> {
        let mut shapes = vec![self.input];
        for node in &self.nodes {
            let inputs = node.pick(&shapes);
            if inputs.is_empty() || inputs.len() < node.inputs.len() {
                break;
            }
            shapes.push(node.operator.meaning().shape(&inputs));
        }
        shapes
    }

    /// How many values each tensor has.
    pub fn widths(&self) -> Vec<usize> {
        self.shapes().into_iter().map(Shape::size).collect()
    }

    /// How many values it takes.
    pub const fn inputs(&self) -> usize {
        self.input.size()
    }

    /// How many values it gives.
    pub fn outputs(&self) -> usize {
        self.widths().last().copied().unwrap_or_default()
    }

    /// Its dense layers, in order.
    pub fn dense(&self) -> impl DoubleEndedIterator<Item = &Dense> {
        self.nodes.iter().filter_map(Node::dense)
    }

    /// The same, to change.
    pub fn dense_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Dense> {
        self.nodes
            .iter_mut()
            .filter_map(|node| if let Operator::Dense(dense) = &mut node.operator { Some(dense) } else { None })
    }

    /// The nodes that read `tensor`.
    pub(crate) fn readers(&self, tensor: usize) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(move |node| node.inputs.contains(&tensor))
    }

    /// How many numbers training learns. Running statistics are not among them.
    pub fn parameters(&self) -> usize {
        self.nodes.iter().map(|node| node.operator.meaning().parameters()).sum()
    }

    /// The same function, with each BatchNorm folded into the weights and biases before it.
    pub fn folded(&self) -> Self {
        let mut graph = self.clone();
        graph.dense_mut().for_each(Dense::fold_norm);
        graph
    }

    /// The network that an image holds, dequantized and folded.
    pub fn from_image(image: &Image) -> Result<Self> {
        let mut graph = Self { input: Shape::flat(0), nodes: Vec::new() };
        for (index, node) in image.nodes().enumerate() {
            let (operator, shape) = Operator::from_image(image, index, &node)?;
            let source = image.source(index).ok_or(emberling::Error::MalformedImage)?;
            graph.input = if index == 0 { shape } else { graph.input };
            graph.nodes.push(Node { inputs: vec![source], operator, activation: node.activation() });
        }
        graph.check().map(|()| graph)
    }

    /// Checks that the nodes fit each other and the image format, and that every number is finite.
    pub fn check(&self) -> Result<()> {
        ensure!(!self.nodes.is_empty(), "the network has no layers");
        let (layers, most, shapes) = (self.nodes.len(), Image::MAX_LAYERS, self.shapes());
        ensure!(layers <= most, "the network has {layers} layers, and the limit is {most}");
        limits::check_weights(self.dense().map(|dense| dense.weights.len()).sum())?;
        for (number, node) in (1..).zip(&self.nodes) {
            ensure!(number < shapes.len(), "layer {number} reads a tensor that no earlier layer gives");
            let checked = node.operator.meaning().check(&node.pick(&shapes), node.activation);
            checked.map_err(|problem| Error::Invalid(format!("layer {number} {problem}")))?;
            ensure!(number == layers || self.readers(number).next().is_some(), "nothing reads layer {number}");
        }
        Ok(())
    }
}
