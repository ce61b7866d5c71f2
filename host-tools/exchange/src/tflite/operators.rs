//! From each of TFLite's operators to nodes of a graph.

use emberling::Image;
use emberling_model::{
    Activation, Arithmetic, AveragePool, Combine, Concatenate, Function, MaxPool, Operator, Pad, Quantize, Reshape,
    Shape, Stated, Window,
};

use super::Reader;
use super::schema::{Operation, Tensor};
use crate::error::{Checked, ensure};
use crate::limits;

const SUPPORTED: &str = "convolutions, fully connected layers, poolings and means, ADD, SUB, MUL, CONCATENATION, PAD, \
    reshaping, activations, and a final SOFTMAX";

impl<'a> Reader<'a> {
    pub(super) fn read(&mut self, operation: &Operation) -> Checked<()> {
        ensure!(
            self.graph.nodes.len() < Image::MAX_LAYERS,
            "the model has more than the limit of {} layers",
            Image::MAX_LAYERS
        );
        let (options, name, first) =
            (operation.options, &*operation.name, operation.inputs.first().copied().unwrap_or(-1));
        let function = |function| Ok::<_, String>((Operator::Function(function), None));
        let (operator, fused) = match name {
            "DEQUANTIZE" if !self.file.tensor(first)?.data.is_empty() => {
                self.constants.insert(operation.output, first);
                return Ok(());
            }
            "CONV_2D" | "DEPTHWISE_CONV_2D" | "FULLY_CONNECTED" => return self.read_layer(operation),
            "ADD" | "SUB" | "MUL" => return self.read_arithmetic(operation),
            "AVERAGE_POOL_2D" | "MAX_POOL_2D" => {
                let window = Window::new(pair(operation, 3, 0)?, pair(operation, 1, 0)?);
                let window = padded(operation, window, self.file.tensor(first)?.shape())?;
                let average = Operator::AveragePool(AveragePool { window, is_mean: false });
                (if name == "MAX_POOL_2D" { Operator::MaxPool(MaxPool { window }) } else { average }, Some(5))
            }
            "MEAN" | "REDUCE_MAX" => {
                let window = self.reduced(operation)?;
                let mean = Operator::AveragePool(AveragePool { window, is_mean: true });
                (if name == "MEAN" { mean } else { Operator::MaxPool(MaxPool { window }) }, None)
            }
            "CONCATENATION" => {
                let axis = axis(options.get(0, "an axis")?.unwrap_or(0_i32).into(), &self.file.tensor(first)?)?;
                (Operator::Concatenate(Concatenate(axis as u8)), Some(1))
            }
            "PAD" => (Operator::Pad(self.padding(operation)?), None),
            "RESHAPE" | "SQUEEZE" | "EXPAND_DIMS" => {
                (Operator::Reshape(Reshape(self.file.tensor(operation.output)?.shape())), None)
            }
            "QUANTIZE" if self.is_int8 => function(Function::IDENTITY)?,
            "RELU" => function(Function::RELU)?,
            "RELU6" => function(Function::Clip(0.0, 6.0))?,
            "RELU_N1_TO_1" => function(Function::Clip(-1.0, 1.0))?,
            "RELU_0_TO_1" => function(Function::Clip(0.0, 1.0))?,
            "LEAKY_RELU" => function(Function::LeakyRelu(options.get(0, "a slope")?.unwrap_or(0.0)))?,
            "ELU" => function(Function::Elu(1.0, 1.0))?,
            "TANH" => function(Function::Tanh)?,
            "LOGISTIC" => function(Function::Sigmoid)?,
            "HARD_SWISH" => function(Function::HardSwish)?,
            "GELU" => {
                function(if options.get(0, "a flag")? == Some(true) { Function::GeluTanh } else { Function::Gelu })?
            }
            "QUANTIZE" | "DEQUANTIZE" => {
                return Err("it mixes int8 and float32; convert all of the model to one of them".to_owned());
            }
            _ => return Err(format!("it cannot be imported. Those that can are {SUPPORTED}")),
        };
        let operands = if name == "CONCATENATION" { &operation.inputs[..] } else { &[first] };
        let inputs = operands.iter().map(|&index| self.computed(index)).collect::<Checked<Vec<_>>>()?;
        self.add(&inputs, operator);
        self.finish(operation, fused, Stated::default())
    }

    /// The graph's number for a tensor that an earlier operator gave.
    pub(super) fn computed(&self, index: i32) -> Checked<usize> {
        let name = self.file.tensor(index)?.name;
        self.tensors
            .get(&index)
            .copied()
            .ok_or_else(|| format!("it reads {name}, which is not computed from the input"))
    }

    /// Input number `place` of an operation, which is a constant, and its numbers as they are stored.
    pub(super) fn constant(&mut self, operation: &Operation, place: usize) -> Checked<(Tensor<'a>, Vec<f64>)> {
        let index = *operation.inputs.get(place).ok_or("it is damaged: an input is missing")?;
        let tensor = self.file.tensor(*self.constants.get(&index).unwrap_or(&index))?;
        self.numbers += tensor.size();
        ensure!(self.numbers <= limits::NUMBERS, "the model has more than the limit of {} weights", limits::NUMBERS);
        tensor.stored().map(|numbers| (tensor, numbers))
    }

    /// Follows the last node with the activation in the field `fused` of its options, and with its output's grid and shape.
    pub(super) fn finish(&mut self, operation: &Operation, fused: Option<usize>, stated: Stated) -> Checked<()> {
        let code = fused.map(|field| operation.options.get::<i8>(field, "an activation")).transpose()?.flatten();
        let limits = [[f32::MIN, f32::MAX], [0.0, f32::MAX], [-1.0, 1.0], [0.0, 6.0]];
        let code = code.unwrap_or(0) as usize;
        let [low, high] = *limits.get(code).ok_or("its fused activation is none of ReLU, ReLU6 and a clip to ±1")?;
        let (output, last) = (self.file.tensor(operation.output)?, self.graph.nodes.len());
        let (grid, node) = (output.grid()?, &mut self.graph.nodes[last - 1]);
        ensure!(grid.is_some() == self.is_int8, "it mixes int8 and float32; convert all of the model to one of them");
        let is_relu = code == 1 && node.weights().is_some();
        node.activation = if is_relu { Activation::Relu } else { Activation::None };
        match grid {
            Some(_) if matches!(node.operator, Operator::Reshape(_)) => {}
            Some(grid) => {
                let bounds = [low, high].map(|bound| grid.value(grid.code(bound)));
                self.add(&[last], Operator::Quantize(Quantize { grid, bounds, stated: Some(stated) }));
            }
            None if code > 0 && !is_relu => _ = self.add(&[last], Operator::Function(Function::Clip(low, high))),
            None => {}
        }
        let (found, wanted) = (self.graph.shapes().last().copied().unwrap_or(self.graph.input), output.shape());
        ensure!(found.size() == wanted.size(), "it gives {found} values, but its output {} has {wanted}", output.name);
        if found != wanted {
            self.add(&[self.graph.nodes.len()], Operator::Reshape(Reshape(wanted)));
        }
        self.tensors.insert(operation.output, self.graph.nodes.len());
        Ok(())
    }

    fn read_arithmetic(&mut self, operation: &Operation) -> Checked<()> {
        let (&[a, b], is_ordered) = (&operation.inputs[..], operation.name == "SUB") else {
            return Err("it is damaged: it does not have two inputs".to_owned());
        };
        let is_swapped = !self.tensors.contains_key(&a) || self.file.tensor(a)?.size() < self.file.tensor(b)?.size();
        ensure!(!(is_swapped && is_ordered), "its left operand is a constant, or the smaller one");
        let [left, right] = if is_swapped { [b, a] } else { [a, b] };
        let [whole, part] = [self.file.tensor(left)?.dims, self.file.tensor(right)?.dims];
        let repeated = Vec::from_iter(part.iter().copied().skip_while(|&size| size == 1));
        ensure!(
            whole.ends_with(&repeated),
            "it broadcasts {part:?} to {whole:?}, and only leading axes can be repeated"
        );
        let sum = if is_ordered { Arithmetic::Subtract } else { Arithmetic::Add };
        let mut combine = Combine::tensors(if operation.name == "MUL" { Arithmetic::Multiply } else { sum });
        let mut inputs = vec![self.computed(left)?];
        if let Some(&tensor) = self.tensors.get(&right) {
            inputs.push(tensor);
        } else {
            let (tensor, numbers) = self.constant(operation, usize::from(!is_swapped))?;
            combine.grid = if tensor.element == "float16" { None } else { tensor.grid()? };
            let value = |number: f64| combine.grid.map_or(number as f32, |grid| grid.value((number + 128.0) as u8));
            combine.constant = numbers.into_iter().map(value).collect();
        }
        self.add(&inputs, Operator::Combine(combine));
        self.finish(operation, Some(0), Stated::default())
    }

    /// The window of a mean or a maximum over whole rows, whole columns or both.
    fn reduced(&mut self, operation: &Operation) -> Checked<Window> {
        let (axes, mut size) = (self.constant(operation, 1)?.1, [1, 1]);
        let input = self.file.tensor(operation.inputs[0])?;
        for number in axes {
            let axis = axis(number as i64, &input)?;
            *size.get_mut(axis).ok_or("it reduces the channels, and only rows and columns can be")? =
                small(input.shape().sizes()[axis] as i64)?;
        }
        Ok(Window::new(size, [1, 1]))
    }

    fn padding(&mut self, operation: &Operation) -> Checked<Pad> {
        let (amounts, mut pad) = (self.constant(operation, 1)?.1, Pad([[0; 2]; 3]));
        let input = self.file.tensor(operation.inputs[0])?;
        for (number, pair) in (0..).zip(amounts.as_chunks::<2>().0).filter(|(_, pair)| **pair != [0.0; 2]) {
            pad.0[axis(number, &input)?] = [small(pair[0] as i64)?, small(pair[1] as i64)?];
        }
        Ok(pad)
    }
}

/// Which of a [`Shape`]'s three an axis of `tensor` is. A negative one counts from the end.
fn axis(number: i64, tensor: &Tensor) -> Checked<usize> {
    let rank = tensor.dims.len() as i64;
    let from_end = if number < 0 { number } else { number - rank };
    ensure!(
        (1 - rank.clamp(2, 4)..0).contains(&from_end),
        "it works along axis {number} of {:?}, which is not a row, a column or the channels",
        tensor.dims
    );
    Ok((3 + from_end) as usize)
}

fn small(number: i64) -> Checked<u16> {
    number.try_into().map_err(|_| format!("it has a size of {number}, and the limits are 0 and 65535"))
}

/// A height and a width from an operator's options, which have the width in `field` and the height in the next.
pub(super) fn pair(operation: &Operation, field: usize, default: i32) -> Checked<[u16; 2]> {
    let size = |field| small(operation.options.get(field, "a window")?.unwrap_or(default).into());
    Ok([size(field + 1)?, size(field)?])
}

/// `window` with the padding that an operator's options name.
pub(super) fn padded(operation: &Operation, window: Window, input: Shape) -> Checked<Window> {
    Ok(if operation.options.get(0, "the padding")?.unwrap_or(0_i8) == 0 { window.same(input) } else { window })
}
