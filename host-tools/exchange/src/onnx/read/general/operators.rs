//! What each operator adds to the graph, but for those that slide a window or join tensors.

use emberling_model::{
    Activation, Arithmetic, Combine, Convolution, Dense, Function, Grid, Operator, Quantize, Window,
};

use super::super::constant::{Constant, element};
use super::super::operators::{REMEDY, ROUNDS, TRAINING, floats, reshape};
use super::super::value::Value;
use super::super::{folding, shape};
use super::view::Gate;
use super::{Builder, Channels, View};
use crate::Scaling;
use crate::element::narrow;
use crate::error::{Checked, ensure};
use crate::imported_model::Line;
use crate::onnx::proto::Node;

/// The operators that a perceptron has no place for.
pub(in crate::onnx::read) const NAMES: &str = "AveragePool Clip Conv DequantizeLinear Elu Erf Gelu GlobalAveragePool GlobalMaxPool \
    HardSigmoid HardSwish LeakyRelu MaxPool Min Pad QuantizeLinear ReduceMax ReduceMean Selu Tanh";

impl Builder {
    /// The first output of a node that reads a computed tensor.
    pub fn read(&mut self, node: &Node, inputs: &[Value]) -> Checked<Value> {
        let views = Vec::from_iter(
            inputs.iter().filter_map(|input| if let Value::View(view) = input { Some(view) } else { None }),
        );
        let constants = Vec::from_iter(
            inputs.iter().filter_map(|input| if let Value::Constant(it) = input { Some(it) } else { None }),
        );
        let (is_first, operator) = (matches!(inputs[0], Value::View(_)), node.op_type.as_str());
        ensure!(views.len() + constants.len() == inputs.len(), "it reads what follows the logits; {REMEDY}");
        self.budget.spend(views[0].places.len())?;
        let line = |slope, offset| Line { slope, offset };
        Ok(Value::View(match (operator, &views[..], &constants[..]) {
            ("Shape", [view], []) => return Ok(Value::Constant(folding::sizes(node, &view.dims))),
            ("Add" | "Sub" | "Mul", [left, right], []) => self.combine(operator, left, right)?,
            ("Concat", _, []) => self.concatenate(node, &views)?,
            ("Add", [view], [term]) => self.scale(view, term, |term| line(1.0, term))?,
            ("Mul", [view], [factor]) => self.scale(view, factor, |factor| line(factor, 0.0))?,
            ("Sub", [view], [term]) => {
                self.scale(view, term, |term| if is_first { line(1.0, -term) } else { line(-1.0, term) })?
            }
            (_, [view], _) if is_first => self.read_one(node, view, &constants, &inputs[1..])?,
            _ => return Err(format!("it joins two computed values, or is not supported here; {REMEDY}")),
        }))
    }

    /// For a node whose first input is its only computed one.
    fn read_one(&mut self, node: &Node, view: &View, constants: &[&Constant], rest: &[Value]) -> Checked<View> {
        let (line, number) = (|slope, offset| Line { slope, offset }, |at: usize| only_number(constants.get(at)));
        let function = match (node.op_type.as_str(), constants) {
            ("Identity" | "DequantizeLinear", _) => return Ok(view.clone()),
            ("Dropout", _) => {
                return (!node.has_input(2) || number(constants.len() - 1)? == 0.0)
                    .then(|| view.clone())
                    .ok_or(TRAINING.into());
            }
            ("Cast", []) => {
                return element(node.int("to", 0) as i32)?.is_float().then(|| view.clone()).ok_or(ROUNDS.into());
            }
            ("Flatten" | "Reshape" | "Squeeze" | "Unsqueeze", _) => {
                let shaped =
                    reshape(node, &Value::Constant(Constant { dims: view.dims.clone(), ..Constant::default() }), rest)?;
                let Value::Constant(Constant { dims, .. }) = shaped else { unreachable!("a constant stays one") };
                ensure!(dims.len() > 1 && dims[0] == view.dims[0], "its new shape mixes rows");
                return Ok(View { dims, ..view.clone() });
            }
            ("Transpose", []) => {
                let order = Vec::from_iter(
                    node.find("perm").into_iter().flat_map(|perm| &perm.ints).map(|&axis| axis as usize),
                );
                let is_whole = order.len() == view.dims.len() && (0..order.len()).all(|axis| order.contains(&axis));
                ensure!(is_whole && order[0] == 0, "it moves the axis of the rows");
                return Ok(view.transposed(&Vec::from_iter(order[1..].iter().map(|axis| axis - 1))));
            }
            ("Div", [divisor]) if !divisor.is_integer => {
                return self.scale(view, divisor, |divisor| line(divisor.recip(), 0.0));
            }
            ("Scaler", []) => {
                let centred = self.scale(view, &floats(node, "offset", 0.0), |offset| line(1.0, -offset))?;
                return self.scale(&centred, &floats(node, "scale", 1.0), |factor| line(factor, 0.0));
            }
            ("BatchNormalization", [scale, shift, mean, variance]) => {
                ensure!(
                    node.int("training_mode", 0) == 0 && node.output[1..].iter().all(String::is_empty),
                    "{TRAINING}"
                );
                let epsilon = f64::from(node.float("epsilon", 1e-5));
                let steps: [(_, &dyn Fn(f64) -> Line); 4] = [
                    (mean, &|mean| line(1.0, -mean)),
                    (variance, &|variance| line((variance + epsilon).sqrt().recip(), 0.0)),
                    (scale, &|scale| line(scale, 0.0)),
                    (shift, &|shift| line(1.0, shift)),
                ];
                // Each channel's number holds along all later axes.
                return steps.into_iter().try_fold(view.clone(), |view, (channels, line)| {
                    let dims = [vec![channels.numbers.len()], vec![1; view.dims.len() - 2]].concat();
                    self.scale(&view, &Constant { dims, ..(*channels).clone() }, line)
                });
            }
            ("Gemm" | "MatMul", [weights, bias @ ..]) if node.int("transA", 0) == 0 => {
                let product = self.multiply(
                    view,
                    &if node.int("transB", 0) == 0 { weights.transposed()? } else { (*weights).clone() },
                )?;
                let (alpha, beta, zero) = (node.float("alpha", 1.0), node.float("beta", 1.0), Constant::list([0.0]));
                let sum = self.scale(&product, bias.first().unwrap_or(&&zero), |bias| {
                    line(alpha.into(), f64::from(beta) * bias)
                })?;
                return self.settle(&sum);
            }
            ("QuantizeLinear", [_, zero @ ..]) => {
                // Without a zero point the codes are unsigned.
                let zero = zero.first().map_or(Ok(0.0), |zero| {
                    Ok::<_, String>(number(1)? + if zero.is_signed_byte { 128.0 } else { 0.0 })
                })?;
                let grid = Grid { scale: number(0)?, zero: zero as u8 };
                return self.apply(
                    view,
                    Operator::Quantize(Quantize {
                        bounds: [0, 255].map(|code| grid.value(code)),
                        ..Quantize::to(grid)
                    }),
                );
            }
            ("Sigmoid", []) => return Ok(View { gate: Some(Gate::Sigmoid), ..self.settle(view)? }),
            ("Erf", []) => {
                let is_gelu = |line: Line| line.offset == 0.0 && (line.slope * 2_f64.sqrt() - 1.0).abs() < 1e-4;
                ensure!(view.gate.is_none() && view.line().is_some_and(is_gelu), "it is no part of a GELU");
                return Ok(View { gate: Some(Gate::Erf), lines: [Line::IDENTITY].into(), ..view.clone() });
            }
            ("Relu", []) => {
                let view = self.settle(view)?;
                let takes_it = |node: &&mut emberling_model::Node| {
                    node.weights().is_some() || matches!(node.operator, Operator::Combine(_))
                };
                let Some(node) = self.open_node(&view).filter(takes_it) else {
                    return self.apply(&view, Operator::Function(Function::RELU));
                };
                node.activation = Activation::Relu;
                return Ok(view);
            }
            ("Clip", _) => {
                let low = if node.has_input(1) { number(0)? } else { node.float("min", f32::MIN) };
                Function::Clip(
                    low,
                    if node.has_input(2) { number(constants.len() - 1)? } else { node.float("max", f32::MAX) },
                )
            }
            ("Max", [_]) => Function::Clip(number(0)?, f32::INFINITY),
            ("Min", [_]) => Function::Clip(f32::NEG_INFINITY, number(0)?),
            ("LeakyRelu", []) => Function::LeakyRelu(node.float("alpha", 0.01)),
            ("Elu", []) => Function::Elu(node.float("alpha", 1.0), 1.0),
            ("Selu", []) => Function::Elu(node.float("alpha", 1.673_263_2), node.float("gamma", 1.050_701)),
            ("HardSigmoid", []) => Function::HardSigmoid(node.float("alpha", 0.2), node.float("beta", 0.5)),
            ("HardSwish", []) => Function::HardSwish,
            ("Tanh", []) => Function::Tanh,
            ("Gelu", []) if node.text("approximate") == Some(b"tanh") => Function::GeluTanh,
            ("Gelu", []) => Function::Gelu,
            _ => return self.read_spatial(node, view, constants),
        };
        self.apply(view, Operator::Function(function))
    }

    /// The product of the last axis and a matrix with a row for each output.
    fn multiply(&mut self, view: &View, matrix: &Constant) -> Checked<View> {
        let ([outputs, inputs], mut dims, mut view) = (matrix.matrix()?, view.dims.clone(), view.clone());
        ensure!(
            outputs > 0 && dims.pop() == Some(inputs),
            "its weights take {inputs} inputs, but it is given rows of {:?}",
            view.row()
        );
        self.budget.spend(matrix.numbers.len())?;
        dims.push(outputs);
        let (mut layer, is_whole) = (
            Dense { inputs, weights: narrow(&matrix.numbers), biases: vec![0.0; outputs], norm: None },
            view.places.len() == inputs,
        );
        // Leading lines stay apart from the weights, so that each input gets a range of its own.
        let scaler = view
            .lines
            .iter()
            .map(|line| Scaling { mean: (0.0 - line.offset / line.slope) as f32, scale: line.slope as f32 });
        if is_whole
            && (view.tensor, view.gate, view.is_shared) == (0, None, false)
            && scaler.clone().all(|it| it.mean.is_finite() && it.scale.is_normal())
        {
            self.scaler = scaler.cycle().take(inputs).collect();
            view.lines = [Line::IDENTITY].into();
        }
        let view = self.settle(&view)?;
        let tensor = if is_whole {
            for (row, stated) in layer.weights.chunks_mut(inputs).zip(matrix.numbers.chunks(inputs)) {
                view.places.iter().zip(stated).for_each(|(&place, &weight)| row[place as usize] = weight as f32);
            }
            self.add(&[view.tensor], Operator::Dense(layer))?
        } else {
            let (pixels, window) = (self.pixels(&view, Channels::Last)?.0, Window::new([1, 1], [1, 1]));
            self.add(&[pixels], Operator::Convolution(Convolution { window, is_depthwise: false, filters: layer }))?
        };
        Ok(View::new(tensor, dims, Channels::Last))
    }

    fn combine(&mut self, operator: &str, left: &View, right: &View) -> Checked<View> {
        let is_swapped = operator != "Sub"
            && (left.places.len() < right.places.len() || left.gate.is_some() && left.tensor == right.tensor);
        let (left, right) = if is_swapped { (right, left) } else { (left, right) };
        if let (Some(own), Some(gated)) = (left.line(), right.line())
            && (operator, left.tensor, &left.places, left.gate, own.offset)
                == ("Mul", right.tensor, &right.places, None, 0.0)
            && let Some((function, factor)) = match right.gate {
                Some(Gate::Sigmoid) if gated.offset == 0.0 => Some((Function::Silu, 1.0)),
                Some(Gate::Erf) if gated.offset == gated.slope => Some((Function::Gelu, 2.0)),
                _ => None,
            }
        {
            let result =
                self.apply(&View { lines: [Line::IDENTITY].into(), ..left.clone() }, Operator::Function(function))?;
            return Ok(View {
                lines: [Line { slope: factor * own.slope * gated.slope, offset: 0.0 }].into(),
                ..result
            });
        }
        let (left, right) = (self.settle(left)?, self.settle(right)?);
        let places = Constant::new(right.row().into(), right.places.iter().map(|&place| place.into()));
        let met = places.spread(left.row(), left.places.len()).unwrap_or_default();
        let repeated = left.places.iter().map(|&place| f64::from(place % right.places.len() as u32));
        ensure!(
            left.dims.len() == right.dims.len()
                && shape::count(left.row()).is_multiple_of(right.places.len())
                && repeated.eq(met),
            "it cannot broadcast {:?} to {:?}; only whole pixels can be repeated",
            right.row(),
            left.row()
        );
        let sum = if operator == "Sub" { Arithmetic::Subtract } else { Arithmetic::Add };
        let combine = Combine::tensors(if operator == "Mul" { Arithmetic::Multiply } else { sum });
        Ok(View {
            tensor: self.add(&[left.tensor, right.tensor], Operator::Combine(combine))?,
            is_shared: false,
            ..left
        })
    }
}

pub(super) fn only_number(constant: Option<&&Constant>) -> Checked<f32> {
    match constant.map(|constant| &*constant.numbers) {
        Some(&[number]) => Ok(number as f32),
        _ => Err("it must have a single number where it has a list".to_owned()),
    }
}
