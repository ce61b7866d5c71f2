//! From an ONNX graph to a network.

mod census;
mod chain;
mod constant;
mod external;
mod folding;
mod operators;
mod order;
mod shape;
#[cfg(test)]
mod tests;
mod value;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use prost::Message;

use self::chain::Chain;
use self::constant::{Budget, Constant};
use self::operators::{REMEDY, Tracer};
use self::order::describe;
use self::value::{Rows, Stage, Value};
use super::proto::{Graph, Model, Node, ValueInfo};
use crate::error::{Checked, ensure, quoted};
use crate::{Foreign, Result, file};

/// Before this, broadcasting and training mode had other rules.
const OLDEST_OPSET: i64 = 7;

/// Reads a multilayer perceptron from an ONNX file, and from the data files in its folder.
pub fn read_onnx(path: &Path) -> Result<Foreign> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    file::load(path, |bytes| parse(bytes, folder))
}

fn parse(bytes: &[u8], folder: &Path) -> Checked<Foreign> {
    ensure!(!bytes.starts_with(b"PK\x03\x04"), "it is a zip archive, as .pt and .keras files are; export it as ONNX");
    census::check(bytes)?;
    let model = Model::decode(bytes).map_err(|_| census::DAMAGED)?;
    let standard = model.opset_import.iter().find(|set| matches!(set.domain.as_str(), "" | "ai.onnx"));
    let (graph, opset) = model.graph.as_ref().zip(standard.map(|set| set.version)).ok_or(census::DAMAGED)?;
    ensure!(opset >= OLDEST_OPSET, "it has opset {opset}; export it with opset {OLDEST_OPSET} or later");
    let nodes = order::schedule(graph)?;
    check_operators(&nodes)?;

    let mut budget = Budget::default();
    let mut values = HashMap::new();
    for tensor in &graph.initializer {
        let constant = Constant::read(tensor, folder, &mut budget);
        let constant = constant.map_err(|problem| format!("tensor {}: {problem}", quoted(&tensor.name)))?;
        values.insert(&tensor.name, Value::Constant(constant));
    }
    let input = only_input(graph)?;
    let (rows, width) = Rows::input(input, &nodes)?;
    values.insert(&input.name, Value::Rows(rows));

    let chain = Chain::new(width);
    let mut tracer = Tracer { folder, opset, budget, chain, step: 0, fills: None, ending: None, labels: Vec::new() };
    for node in nodes {
        let inputs = node.input.iter().filter(|name| !name.is_empty()).map(|name| find(&values, name).cloned());
        let output = inputs.collect::<Checked<Vec<_>>>().and_then(|inputs| tracer.apply(node, &inputs));
        values.insert(&node.output[0], output.map_err(|problem| format!("{}: {problem}", describe(node)))?);
    }
    for output in &graph.output {
        let is_final = match find(&values, &output.name)? {
            Value::Rows(rows) => rows.step == tracer.step && rows.stage != Stage::Complement,
            other => matches!(other, Value::Answer),
        };
        ensure!(is_final, "the output {} is not the end of the network; {REMEDY}", quoted(&output.name));
    }

    let Tracer { chain, fills, ending, labels, .. } = tracer;
    let classes = chain.width().max(2);
    ensure!(labels.is_empty() || labels.len() == classes, "it names {} classes, but predicts {classes}", labels.len());
    let (scaler, network) = chain.finish()?;
    Ok(Foreign { scaler, fills, network, ending, labels })
}

fn find<'a>(values: &'a HashMap<&String, Value>, name: &String) -> Checked<&'a Value> {
    values.get(name).ok_or_else(|| format!("nothing that is supported gives the value {}", quoted(name)))
}

/// Names the unsupported operators all at once, so that they need not be found one export at a time.
fn check_operators(nodes: &[&Node]) -> Checked<()> {
    let mut seen = HashSet::new();
    let unknown = nodes.iter().filter(|node| !operators::is_known(node) && seen.insert(&node.op_type));
    let unknown: Vec<String> = unknown.take(10).map(|node| describe(node)).collect();
    let plural = if unknown.len() > 1 { "s" } else { "" };
    ensure!(unknown.is_empty(), "unsupported operator{plural} {}; {REMEDY}", unknown.join(", "));
    Ok(())
}

/// Older files list their weights among the inputs too.
fn only_input(graph: &Graph) -> Checked<&ValueInfo> {
    let stored: HashSet<&String> = graph.initializer.iter().map(|tensor| &tensor.name).collect();
    match graph.input.iter().filter(|input| !stored.contains(&input.name)).collect::<Vec<_>>()[..] {
        [input] => Ok(input),
        ref inputs => Err(format!("the graph has {} inputs; export it with one, a matrix of rows", inputs.len())),
    }
}
