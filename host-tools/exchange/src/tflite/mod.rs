//! Reads a TFLite file, in int8 or f32. An int8 one keeps its scales, zero points and integers.

mod layers;
mod names;
mod operators;
mod schema;
mod table;

use std::collections::HashMap;
use std::path::Path;

use emberling_model::{Activation, Graph, Node, Operator, Quantize, Stated};

use self::schema::{File, Operation};
use crate::error::{Checked, ensure};
use crate::{ImportedModel, OutputActivation, Result, Scaling, file, limits};

/// Whether a file that starts with these bytes says that it is TFLite.
pub fn is_tflite(start: &[u8]) -> bool {
    start.get(4..8) == Some(b"TFL3")
}

/// Reads a model up to its logits: a final softmax or sigmoid becomes its [`OutputActivation`].
pub fn read_tflite(path: &Path) -> Result<ImportedModel> {
    file::load(path, parse)
}

fn parse(bytes: &[u8]) -> Checked<ImportedModel> {
    let file = &File::read(bytes)?;
    let (&[mut input], &[output]) = (&file.inputs[..], &file.outputs[..]) else {
        let (inputs, outputs) = (file.inputs.len(), file.outputs.len());
        return Err(format!(
            "it has {inputs} inputs and {outputs} outputs, and only a model with one of each can be imported"
        ));
    };
    let (logits, output_activation) = logits(file, output)?;
    let mut operations = needed(file, logits);
    // The codes that an f32 input is first turned into are the input here.
    if let [(_, first), ..] = operations[..]
        && (first.name == "QUANTIZE" && first.inputs == [input] && file.tensor(input)?.grid()?.is_none())
    {
        input = operations.remove(0).1.output;
    }
    let first = file.tensor(input)?;
    let (shape, most) = (first.shape(), usize::from(u16::MAX));
    ensure!(
        first.dims.len() < 2 || first.dims[0] == 1,
        "its input has the shape {:?}; convert it for a batch of 1",
        first.dims
    );
    ensure!(shape.size() <= most, "its input has {} values, and the limit is {most}", shape.size());

    let graph = Graph { input: shape, nodes: Vec::new() };
    let mut reader =
        Reader { file, graph, tensors: HashMap::new(), constants: HashMap::new(), numbers: 0, is_int8: false };
    if let Some(grid) = first.grid()? {
        reader.add(&[0], Operator::Quantize(Quantize { stated: Some(Stated::default()), ..Quantize::to(grid) }));
        reader.is_int8 = true;
    }
    reader.tensors.insert(input, reader.graph.nodes.len());
    for (number, operation) in operations {
        reader.read(operation).map_err(|problem| format!("operator {number} ({}): {problem}", operation.name))?;
    }
    ensure!(
        reader.tensors.get(&logits) == Some(&reader.graph.nodes.len()),
        "its output is not computed from its input"
    );
    reader.graph.check().map_err(|error| error.to_string())?;
    let scaler = vec![Scaling::NONE; shape.size()];
    Ok(ImportedModel {
        columns: Vec::new(),
        is_regression: false,
        order: Vec::new(),
        scaler,
        fills: None,
        network: reader.graph,
        output_activation,
        labels: Vec::new(),
    })
}

/// The tensor before a final softmax or sigmoid, or else before the output's change of type.
fn logits(file: &File, output: i32) -> Checked<(i32, Option<OutputActivation>)> {
    let (mut tensor, mut result) = (output, output);
    for operation in file.operations.iter().rev() {
        let Some(&input) = operation.inputs.first().filter(|_| operation.output == tensor) else { continue };
        match &*operation.name {
            "SOFTMAX" if operation.options.get(0, "a softmax's factor")? == Some(1.0_f32) => {
                let is_whole = file.tensor(input)?.shape().channels == file.tensor(input)?.size();
                return Ok((input, is_whole.then_some(OutputActivation::Softmax)));
            }
            "LOGISTIC" => return Ok((input, Some(OutputActivation::Sigmoid))),
            "DEQUANTIZE" => result = input,
            "QUANTIZE" | "RESHAPE" | "SQUEEZE" => {}
            _ => break,
        }
        tensor = input;
    }
    Ok((result, None))
}

/// The operations that `result` depends on, with their numbers. A new shape is stated too, so what computes it is not needed.
fn needed<'a>(file: &'a File<'a>, result: i32) -> Vec<(usize, &'a Operation<'a>)> {
    let (mut wanted, mut operations) = (std::collections::HashSet::from([result]), Vec::new());
    for (number, operation) in file.operations.iter().enumerate().rev() {
        if wanted.remove(&operation.output) {
            wanted.extend(operation.inputs.iter().take(if operation.name == "RESHAPE" { 1 } else { limits::OPERANDS }));
            operations.insert(0, (number, operation));
        }
    }
    operations
}

/// A graph under construction.
struct Reader<'a> {
    file: &'a File<'a>,
    graph: Graph,
    /// The graph's number for each of the file's tensors so far.
    tensors: HashMap<i32, usize>,
    /// For a tensor that is a constant in another type, that constant.
    constants: HashMap<i32, i32>,
    /// How many numbers have been read. Operators may share their constants, so the file's size does not bound that.
    numbers: usize,
    is_int8: bool,
}

impl Reader<'_> {
    fn add(&mut self, inputs: &[usize], operator: Operator) -> usize {
        self.graph.nodes.push(Node { inputs: inputs.into(), operator, activation: Activation::None });
        self.graph.nodes.len()
    }
}
