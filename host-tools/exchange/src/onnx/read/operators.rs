//! What each operator adds to the network.

use std::path::Path;

use emberling_model::BatchNorm;

use super::chain::Chain;
use super::constant::{Budget, Constant, element};
use super::value::{Rows, Stage, Value};
use super::{folding, shape};
use crate::element::narrow;
use crate::error::{Checked, ensure};
use crate::imported_model::Line;
use crate::onnx::proto::{Node, Tensor};
use crate::{ImportedModel, OutputActivation};

const STANDARD: &str = "Add ArgMax BatchNormalization Cast Concat Constant Div Dropout Flatten Gather Gemm Identity IsNaN \
    LogSoftmax MatMul Max Mul Reciprocal Relu Reshape Shape Sigmoid Slice Softmax Sqrt Squeeze Sub Transpose Unsqueeze Where";
const TRADITIONAL: &str = "ArrayFeatureExtractor Imputer Scaler ZipMap";

pub(super) const REMEDY: &str = "only a chain of linear layers, BatchNorm and ReLU can be imported, \
    with an optional scaler before it and a Sigmoid or Softmax after it";

/// Whether the operator has any place in a perceptron.
pub(super) fn is_known(node: &Node) -> bool {
    let names = match node.domain.as_str() {
        "" | "ai.onnx" => STANDARD,
        "ai.onnx.ml" => TRADITIONAL,
        _ => "",
    };
    names.split_whitespace().any(|name| name == node.op_type)
}

/// Runs a graph on what is known of its values, and builds the network on the way.
pub(super) struct Tracer<'a> {
    folder: &'a Path,
    opset: i64,
    budget: Budget,
    chain: Chain,
    step: usize,
    fills: Option<Vec<f32>>,
    output_activation: Option<OutputActivation>,
    /// Whether an `ArgMax` has picked a class, and whether that has been looked up in a list of names.
    is_picked: bool,
    is_named: bool,
    labels: Vec<String>,
}

impl<'a> Tracer<'a> {
    /// For rows of `width` values, and a file in `folder`.
    pub fn new(folder: &'a Path, opset: i64, width: usize) -> Self {
        let (budget, chain, labels) = (Budget::default(), Chain::new(width), Vec::new());
        Self {
            folder,
            opset,
            budget,
            chain,
            step: 0,
            fills: None,
            output_activation: None,
            is_picked: false,
            is_named: false,
            labels,
        }
    }

    pub fn read(&mut self, tensor: &Tensor) -> Checked<Value> {
        Constant::read(tensor, self.folder, &mut self.budget).map(Value::Constant)
    }

    /// Whether `value` is what the whole network gives.
    pub fn is_final(&self, value: &Value) -> bool {
        match value {
            Value::Rows(rows) => rows.step == self.step && rows.stage != Stage::Complement,
            other => matches!(other, Value::Answer),
        }
    }

    pub fn finish(self) -> Checked<ImportedModel> {
        let Self { chain, fills, output_activation, is_picked, labels, .. } = self;
        let (named, classes) = (labels.len(), chain.width().max(2));
        ensure!(named == 0 || named == classes, "it names {named} classes, but predicts {classes}");
        let (scaler, network) = chain.finish()?;
        Ok(ImportedModel {
            scaler,
            fills,
            network,
            output_activation: output_activation.or(is_picked.then_some(OutputActivation::Softmax)),
            labels,
        })
    }

    /// The first output of `node`.
    pub fn apply(&mut self, node: &Node, inputs: &[Value]) -> Checked<Value> {
        use Value::{Answer, Constant as Known, Missing, Rows as Flow};
        let operator = node.op_type.as_str();
        match (operator, inputs) {
            ("Constant", []) => Constant::of_node(node, self.folder, &mut self.budget).map(Known),
            ("Identity", [value]) => Ok(value.clone()),
            ("Dropout", [value, rest @ ..]) => {
                let is_off = matches!(rest, [.., Known(training)] if *training.numbers == [0.0]);
                ensure!(!node.has_input(2) || is_off, "{TRAINING}");
                Ok(value.clone())
            }
            ("Flatten" | "Reshape" | "Squeeze" | "Unsqueeze", [value, list @ ..]) => reshape(node, value, list),
            ("Shape", [Flow(Rows { dims, is_transposed: false, .. }) | Known(Constant { dims, .. })]) => {
                Ok(Known(folding::sizes(node, dims)))
            }
            ("Cast", [Answer]) => Ok(Answer),
            ("Cast", [Flow(rows)]) => {
                ensure!(element(node.int("to", 0) as i32)?.is_float(), "{ROUNDS}");
                Ok(Flow(rows.clone()))
            }
            ("Transpose", [Flow(rows)]) if rows.dims.len() == 2 => {
                Ok(Flow(Rows { is_transposed: rows.is_transposed != folding::swaps(node)?, ..rows.clone() }))
            }
            ("IsNaN", [Flow(Rows { step: 0, .. })]) => Ok(Missing),
            ("Where", [Missing, Known(fills), Flow(rows)]) if rows.step == 0 => self.impute(rows, fills),
            ("Imputer", [Flow(rows)]) if rows.step == 0 && node.float("replaced_value_float", 0.0).is_nan() => {
                self.impute(rows, &floats(node, "imputed_value_floats", f32::NAN))
            }
            ("Sub", [Known(one), Flow(rows)]) if rows.stage == Stage::Probabilities && *one.numbers == [1.0] => {
                Ok(Flow(Rows { stage: Stage::Complement, ..rows.clone() }))
            }
            ("Concat", [Flow(no), Flow(yes)]) if (no.stage, yes.stage) == (Stage::Complement, Stage::Probabilities) => {
                ensure!(self.chain.width() == 1, "it joins more than the two probabilities of one logit");
                yes.check_axis(node.int("axis", 0), 1, false)?;
                Ok(Flow(Rows { dims: vec![shape::count(&yes.dims), 2], stage: Stage::Pair, ..yes.clone() }))
            }
            ("ArgMax", [value @ Flow(rows)]) if self.is_final(value) => {
                let classes = if rows.stage == Stage::Pair { 2 } else { self.chain.width() };
                rows.check_axis(node.int("axis", 0), classes, false)?;
                ensure!(classes > 1, "over one value it always gives 0; end the network with a Sigmoid");
                self.is_picked = true;
                Ok(Answer)
            }
            ("ArrayFeatureExtractor" | "Gather", [Known(classes), Answer]) if !self.is_named => {
                (self.labels, self.is_named) = (classes.names()?, true);
                Ok(Answer)
            }
            ("ZipMap", [Flow(rows)]) if matches!(rows.stage, Stage::Probabilities | Stage::Pair) => {
                let names = node.attribute.iter().map(|names| (&names.strings, &names.ints));
                self.labels = names
                    .flat_map(|(words, ints)| words.iter().cloned().chain(ints.iter().map(i64::to_string)))
                    .collect();
                Ok(Answer)
            }
            _ => {
                let constants: Vec<&Constant> = inputs
                    .iter()
                    .filter_map(|input| if let Known(known) = input { Some(known) } else { None })
                    .collect();
                match inputs.iter().enumerate().find(|(_, input)| !matches!(input, Known(_))) {
                    None => folding::fold(node, &constants, &mut self.budget).map(Known),
                    Some((place, Flow(rows))) if constants.len() + 1 == inputs.len() => {
                        self.extend(node, rows.clone(), place, &constants).map(Flow)
                    }
                    Some(_) => Err(format!("it joins two computed values, or is not supported here; {REMEDY}")),
                }
            }
        }
    }

    /// Adds a step to the network. `rows` is the node's input number `place`, and `constants` are the others.
    fn extend(&mut self, node: &Node, mut rows: Rows, place: usize, constants: &[&Constant]) -> Checked<Rows> {
        let (operator, width) = (node.op_type.as_str(), self.chain.width());
        let (is_ending, has_ended) = (
            matches!(operator, "Sigmoid" | "Softmax" | "LogSoftmax"),
            self.output_activation.is_some() || self.is_picked,
        );
        ensure!(
            rows.stage == Stage::Network,
            "it comes after a Sigmoid or Softmax, which may only end the network; {REMEDY}"
        );
        ensure!(rows.step == self.step && (is_ending || !has_ended), "the graph branches here; {REMEDY}");
        ensure!(!constants.iter().any(|constant| constant.counts_rows), "it depends on the number of rows; {REMEDY}");
        let line = |slope, offset| Line { slope, offset };
        match (operator, place, constants) {
            ("Gemm" | "MatMul", 0 | 1, [weights, bias @ ..]) => {
                self.multiply(node, &mut rows, place == 1, weights)?;
                let (alpha, beta) = (f64::from(node.float("alpha", 1.0)), f64::from(node.float("beta", 1.0)));
                let zero = Constant::list([0.0]);
                self.scale(&mut rows, bias.first().unwrap_or(&&zero), |bias| line(alpha, beta * bias))?;
            }
            ("Add", _, [term]) => self.scale(&mut rows, term, |term| line(1.0, term))?,
            ("Sub", 0, [term]) => self.scale(&mut rows, term, |term| line(1.0, -term))?,
            ("Sub", 1, [term]) => self.scale(&mut rows, term, |term| line(-1.0, term))?,
            ("Mul", _, [factor]) => self.scale(&mut rows, factor, |factor| line(factor, 0.0))?,
            ("Div", 0, [divisor]) if divisor.is_integer => return Err(ROUNDS.to_owned()),
            ("Div", 0, [divisor]) => self.scale(&mut rows, divisor, |divisor| line(divisor.recip(), 0.0))?,
            ("Scaler", 0, []) => {
                self.scale(&mut rows, &floats(node, "offset", 0.0), |offset| line(1.0, -offset))?;
                self.scale(&mut rows, &floats(node, "scale", 1.0), |factor| line(factor, 0.0))?;
            }
            ("BatchNormalization", 0, &[scale, shift, mean, variance]) if !rows.is_transposed => {
                // Before opset 14, only the outputs for the new statistics told the modes apart.
                let has_statistics = node.output[1..].iter().any(|name| !name.is_empty());
                ensure!(node.int("training_mode", 0) == 0 && !has_statistics, "{TRAINING}");
                // Each channel's number holds along all later axes.
                let mut spread = |channels: &Constant| {
                    let mut dims = channels.dims.clone();
                    dims.resize(dims.len().max(rows.dims.len().saturating_sub(1)), 1);
                    self.spread(&rows, &Constant { dims, ..channels.clone() }).map(|numbers| narrow(&numbers))
                };
                let (scale, shift, mean, variance) = (spread(scale)?, spread(shift)?, spread(mean)?, spread(variance)?);
                self.chain.normalize(BatchNorm { scale, shift, mean, variance, epsilon: node.float("epsilon", 1e-5) });
            }
            ("Relu", 0, []) => self.chain.rectify()?,
            ("Sigmoid", 0, []) => return self.end(rows, OutputActivation::Sigmoid),
            ("Softmax" | "LogSoftmax", 0, []) => {
                // Before opset 13 the input was flattened at the axis, which was 1 by default.
                let is_old = self.opset < 13;
                rows.check_axis(node.int("axis", if is_old { 1 } else { -1 }), width, is_old)?;
                ensure!(width > 1, "over one value it always gives 1; end the network with a Sigmoid");
                return self.end(rows, OutputActivation::Softmax);
            }
            _ => return Err(format!("it is not supported here; {REMEDY}")),
        }
        self.step += 1;
        Ok(Rows { step: self.step, ..rows })
    }

    fn end(&mut self, rows: Rows, output_activation: OutputActivation) -> Checked<Rows> {
        ensure!(
            *self.output_activation.get_or_insert(output_activation) == output_activation,
            "the network ends in both a Sigmoid and a Softmax"
        );
        Ok(Rows { stage: Stage::Probabilities, ..rows })
    }

    /// `rows × weights`, or `weights × rows` with a column for each record.
    fn multiply(&mut self, node: &Node, rows: &mut Rows, weights_first: bool, weights: &Constant) -> Checked<()> {
        let [first, second] = ["transA", "transB"].map(|name| node.int(name, 0) != 0);
        let (swaps_rows, swaps_weights) = if weights_first { (second, first) } else { (first, second) };
        let (width, is_vector) = (self.chain.width(), rows.dims.len() == 1);
        ensure!(
            (is_vector || (rows.is_transposed != swaps_rows) == weights_first) && rows.dims.last() == Some(&width),
            "it does not multiply whole rows of {width} values; flatten each record before the first layer"
        );
        let by_output = if swaps_weights == weights_first { weights.transposed()? } else { weights.clone() };
        let [outputs, inputs] = by_output.matrix()?;
        ensure!(inputs == width, "its weights take {inputs} inputs, but it is given {width}");
        self.chain.multiply(narrow(&by_output.numbers))?;
        rows.dims.pop();
        rows.dims.push(outputs);
        rows.is_transposed = weights_first && !is_vector;
        Ok(())
    }

    fn scale(&mut self, rows: &mut Rows, constant: &Constant, line: impl Fn(f64) -> Line) -> Checked<()> {
        let numbers = self.spread(rows, constant)?;
        self.chain.scale(numbers.into_iter().map(line));
        shape::widen(&mut rows.dims, constant.dims.len());
        Ok(())
    }

    fn impute(&mut self, rows: &Rows, fills: &Constant) -> Checked<Value> {
        ensure!(self.fills.is_none() && !fills.counts_rows, "only one imputer of constants is supported");
        self.fills = Some(narrow(&self.spread(rows, fills)?));
        let mut rows = rows.clone();
        shape::widen(&mut rows.dims, fills.dims.len());
        Ok(Value::Rows(rows))
    }

    /// The constant's number for each value of a row.
    fn spread(&mut self, rows: &Rows, constant: &Constant) -> Checked<Vec<f64>> {
        self.budget.spend(self.chain.width())?;
        let mut constant = constant.clone();
        if rows.is_transposed {
            shape::widen(&mut constant.dims, 2);
            ensure!(constant.dims.len() == 2, "a constant of the shape {:?} does not fit a matrix", constant.dims);
            // Only a single row or column will fit, and transposing that leaves its numbers in order.
            constant.dims.reverse();
        }
        constant.spread(&rows.dims, self.chain.width())
    }
}

const ROUNDS: &str = "it rounds values to integers; compute in floats";
const TRAINING: &str = "it was exported in training mode; call model.eval() and export again";

/// An attribute's list of floats.
fn floats(node: &Node, name: &str, default: f32) -> Constant {
    let list = node.find(name).map_or(std::slice::from_ref(&default), |attribute| &attribute.floats);
    Constant::list(list.iter().map(|&number| number.into()))
}

fn reshape(node: &Node, value: &Value, list: &[Value]) -> Checked<Value> {
    // Before opset 13 the axes were an attribute.
    let list = match (list.first(), node.find("axes")) {
        (Some(Value::Constant(list)), _) => Some(list.integers()?),
        (Some(_), _) => return Err("its shape depends on the data".to_owned()),
        (None, Some(list)) => Some(Constant::of_integers(&list.ints).integers()?),
        (None, None) => None,
    };
    let mut value = value.clone();
    match &mut value {
        Value::Constant(Constant { dims, .. }) | Value::Rows(Rows { dims, is_transposed: false, .. }) => {
            *dims = shape::reshaped(node, dims, list.as_deref())?;
        }
        Value::Answer => {}
        _ => return Err(format!("it is not supported here; {REMEDY}")),
    }
    Ok(value)
}
