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

use self::operators::{REMEDY, Tracer};
use self::order::describe;
use self::value::{Rows, Value};
use super::proto::{Graph, Model, Node, ValueInfo};
use crate::error::{Checked, ensure, quoted};
use crate::{ImportedModel, Result, file};

/// Before this, broadcasting and training mode had other rules.
const OLDEST_OPSET: i64 = 7;

/// Reads a multilayer perceptron from an ONNX file, and from the data files in its folder.
pub fn read_onnx(path: &Path) -> Result<ImportedModel> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    file::load(path, |bytes| parse(bytes, folder))
}

fn parse(bytes: &[u8], folder: &Path) -> Checked<ImportedModel> {
    ensure!(!bytes.starts_with(b"PK\x03\x04"), "it is a zip archive, as .pt and .keras files are; export it as ONNX");
    census::check(bytes)?;
    let model = Model::decode(bytes).map_err(|_| census::DAMAGED)?;
    let graph = model.graph.as_ref().ok_or(census::DAMAGED)?;
    let nodes = order::schedule(graph)?;
    check_operators(&nodes)?;
    let standard = model.opset_import.iter().filter(|set| matches!(set.domain.as_str(), "" | "ai.onnx"));
    let opset = standard.map(|set| set.version).max().ok_or(census::DAMAGED)?;
    ensure!(opset >= OLDEST_OPSET, "it has opset {opset}; export it with opset {OLDEST_OPSET} or later");

    let input = only_input(graph)?;
    let (rows, width) = Rows::input(input, &nodes)?;
    let (mut tracer, mut values) =
        (Tracer::new(folder, opset, width), HashMap::from([(&input.name, Value::Rows(rows))]));
    let used: HashSet<&String> = nodes.iter().flat_map(|node| &node.input).collect();
    for tensor in graph.initializer.iter().filter(|tensor| used.contains(&tensor.name)) {
        let value = tracer.read(tensor).map_err(|problem| format!("tensor {}: {problem}", quoted(&tensor.name)))?;
        values.insert(&tensor.name, value);
    }
    for node in nodes {
        let inputs = node.input.iter().filter(|name| !name.is_empty()).map(|name| find(&values, name).cloned());
        let output = inputs.collect::<Checked<Vec<_>>>().and_then(|inputs| tracer.apply(node, &inputs));
        values.insert(&node.output[0], output.map_err(|problem| format!("{}: {problem}", describe(node)))?);
    }
    for output in &graph.output {
        let is_final = tracer.is_final(find(&values, &output.name)?);
        ensure!(is_final, "the output {} is not the end of the network; {REMEDY}", quoted(&output.name));
    }
    tracer.finish()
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
