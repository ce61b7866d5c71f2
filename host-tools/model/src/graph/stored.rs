//! From an image's nodes back to a graph in f32.

use emberling::Image;
use emberling::image::{self, Activation, Filters, Geometry};
use emberling::operator::Operator as Stored;
use emberling::operator::combine::{Arithmetic, Operands};
use emberling::operator::function::Function;
use emberling::operator::place::Placement;

use super::{
    AveragePool, Combine, Convolution, Dense, Graph, MaxPool, Node, Operator, Pad, Quantize, Reshape, Shape, Window,
    transpose,
};
use crate::Result;
use crate::grid::Grid;

const MALFORMED: emberling::Error = emberling::Error::MalformedImage;

impl Graph {
    /// The network that an image holds, dequantized and folded.
    pub fn from_image(image: &Image) -> Result<Self> {
        let mut reader =
            Reader { graph: Self { input: Shape::flat(image.inputs()), nodes: Vec::new() }, tensors: vec![0] };
        for (index, node) in image.nodes().enumerate() {
            let tensor = if node.is_dense() {
                let (dense, source) = (Dense::from_image(image, index, &node)?, image.source(index).ok_or(MALFORMED)?);
                reader.add(&[reader.tensors[source]], Operator::Dense(dense), node.activation())
            } else {
                reader.read(image, index, &node).ok_or(MALFORMED)?
            };
            reader.tensors.push(tensor);
        }
        reader.graph.check().map(|()| reader.graph)
    }
}

struct Reader {
    graph: Graph,
    /// The graph's number for each of the image's tensors.
    tensors: Vec<usize>,
}

impl Reader {
    fn add(&mut self, inputs: &[usize], operator: Operator, activation: Activation) -> usize {
        self.graph.nodes.push(Node { inputs: inputs.into(), operator, activation });
        self.graph.nodes.len()
    }

    /// Adds `operator`, which reads `tensor` in this `shape`.
    fn add_on(&mut self, mut tensor: usize, shape: Shape, operator: Operator, activation: Activation) -> usize {
        if self.graph.nodes.is_empty() {
            self.graph.input = shape;
        } else if self.graph.shapes()[tensor] != shape {
            tensor = self.add(&[tensor], Operator::Reshape(Reshape(shape)), Activation::None);
        }
        self.add(&[tensor], operator, activation)
    }

    /// Adds the nodes for one that is not a dense layer, and gives its tensor.
    fn read(&mut self, image: &Image, index: usize, node: &image::Node) -> Option<usize> {
        let (source, none) = (image.source(index)?, Activation::None);
        let (input, updated) = (self.tensors[source], image.updated(index).map(|tensor| self.tensors[tensor]));
        let grid_of = |tensor| image.quantizations(tensor).next().map(Grid::nearest);
        let (grid, mut bounds) = (grid_of(index + 1), [0, 255]);
        let mut words = node.constants().get(if grid.is_some() { 2 } else { 0 }..)?;
        let tensor = match node.operator()? {
            Stored::MaxPool | Stored::MaxPoolF32 => {
                let (window, shape) = Window::of(Geometry::read(&mut node.constants())?);
                return Some(self.add_on(input, shape, Operator::MaxPool(MaxPool { window }), none));
            }
            Stored::AveragePool | Stored::AveragePoolF32 => {
                let (window, shape) = Window::of(Geometry::read(&mut words)?);
                if let [.., codes] = words {
                    bounds = [(codes >> 16) as u8, (codes >> 24) as u8];
                }
                let is_mean = words.first().is_some_and(|&multiplier| multiplier != 0);
                self.add_on(input, shape, Operator::AveragePool(AveragePool { window, is_mean }), none)
            }
            Stored::Convolution | Stored::Depthwise => {
                let filters = node.filters()?;
                let ((window, shape), dense) =
                    (Window::of(filters.geometry), dequantized(image, source, &filters, grid?));
                bounds = filters.bounds;
                if node.is_linear() {
                    self.add(&[input], Operator::Dense(dense), node.activation())
                } else {
                    let convolution =
                        Convolution { window, is_depthwise: filters.order.tiling.is_none(), filters: dense };
                    self.add_on(input, shape, Operator::Convolution(convolution), node.activation())
                }
            }
            Stored::ConvolutionF32 => {
                let geometry = Geometry::read(&mut words)?;
                let (&flag, numbers) = words.split_first()?;
                let (biases, weights) = bytemuck::cast_slice::<_, f32>(numbers).split_at(geometry.filters);
                let (inputs, weights) = (weights.len() / biases.len(), transpose(weights, biases.len()));
                let ((window, shape), filters) =
                    (Window::of(geometry), Dense { inputs, weights, biases: biases.into(), norm: None });
                self.add_on(
                    input,
                    shape,
                    Operator::Convolution(Convolution { window, is_depthwise: flag == 1, filters }),
                    none,
                )
            }
            Stored::Combine | Stored::CombineF32 => {
                let operands = Operands::read(node)?;
                if let Some(codes) = operands.rescaling.get(2) {
                    bounds = [(codes >> 8) as u8, (codes >> 16) as u8];
                }
                let constant = match grid.zip(grid_of(source)) {
                    Some((output, input)) => constant_of(&operands, input, output),
                    None => bytemuck::cast_slice(operands.constant).to_vec(),
                };
                let inputs = Vec::from_iter(updated.into_iter().chain([input]));
                self.add(
                    &inputs,
                    Operator::Combine(Combine { constant, ..Combine::tensors(operands.arithmetic) }),
                    none,
                )
            }
            Stored::LookUp | Stored::FunctionF32 => {
                let table: &[u8] = bytemuck::cast_slice(words.get(Function::WORDS..)?);
                bounds = [table.iter().min(), table.iter().max()].map(|code| code.copied().unwrap_or(0));
                self.add(&[input], Operator::Function(Function::read(words)?), none)
            }
            Stored::Place => {
                let Placement { input: sizes, output, start } = Placement::read(node)?.0;
                let around = |axis: usize| [start[axis], output[axis] - start[axis] - sizes[axis]].map(|it| it as u16);
                let padded = self.add_on(input, Shape::of(sizes), Operator::Pad(Pad([0, 1, 2].map(around))), none);
                // The earlier parts have zeros where this one goes.
                let Some(joined) = updated else { return Some(padded) };
                self.add(&[padded, joined], Operator::Combine(Combine::tensors(Arithmetic::Add)), none)
            }
            Stored::Dequantize if input > 0 => return Some(input),
            _ => return None,
        };
        let quantize = grid.map(|grid| Quantize { bounds: bounds.map(|code| grid.value(code)), ..Quantize::to(grid) });
        Some(quantize.map_or(tensor, |quantize| self.add(&[tensor], Operator::Quantize(quantize), none)))
    }
}

/// The weights and biases of filters that read tensor number `source` and write on `grid`.
fn dequantized(image: &Image, source: usize, filters: &Filters, grid: Grid) -> Dense {
    let geometry = filters.geometry;
    let inputs = if filters.order.tiling.is_some() { geometry.patch() } else { geometry.taps() };
    let (mut weights, mut biases) = (vec![0.0; inputs * geometry.filters], vec![0.0; geometry.filters]);
    let codes = image.quantizations(source).cycle().take(inputs);
    filters
        .dequantize(grid.scale, codes, &mut biases, |filter, input, weight| weights[filter * inputs + input] = weight);
    Dense { inputs, weights, biases, norm: None }
}

/// What the codes of a constant operand stand for.
fn constant_of(operands: &Operands, input: Grid, output: Grid) -> Vec<f32> {
    let words: &[i32] = bytemuck::cast_slice(operands.rescaling);
    let unit = image::Rescale { multiplier: words[0], exponent: words[1] }.factor() * output.scale;
    let unit = match operands.arithmetic {
        Arithmetic::Add => unit,
        Arithmetic::Subtract => -unit,
        Arithmetic::Multiply => unit / input.scale,
    };
    operands.constant.iter().map(|&code| words[3 + 256 + usize::from(code)] as f32 * unit).collect()
}
