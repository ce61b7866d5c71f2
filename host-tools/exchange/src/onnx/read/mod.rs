//! From an ONNX graph to a network.

mod census;
mod chain;
mod constant;
mod external;
mod folding;
mod general;
mod operators;
mod order;
mod scikit;
mod shape;
#[cfg(test)]
mod tests;
mod value;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use prost::Message;

use self::general::{Builder, Channels, View};
use self::operators::{REMEDY, Tracer};
use self::order::describe;
use self::value::{Rows, Value};
use super::proto::{Graph, Model, Node, ValueInfo};
use crate::error::{Checked, ensure, quoted};
use crate::{ImportedModel, Result, file};

/// Before this, broadcasting and training mode had other rules.
const OLDEST_OPSET: i64 = 7;

/// Reads a network from an ONNX file, and from the data files in its folder.
pub fn read_onnx(path: &Path) -> Result<ImportedModel> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    file::load(path, |bytes| parse(bytes, folder))
}

fn parse(bytes: &[u8], folder: &Path) -> Checked<ImportedModel> {
    ensure!(!bytes.starts_with(b"PK\x03\x04"), "it is a zip archive, as .pt and .keras files are; export it as ONNX");
    census::check(bytes)?;
    let mut model = Model::decode(bytes).map_err(|_| census::DAMAGED)?;
    let graph = model.graph.as_mut().ok_or(census::DAMAGED)?;
    let (columns, graph) = (scikit::rewrite(graph), &*graph);
    let nodes = order::schedule(graph)?;
    check_operators(&nodes)?;
    let standard = model.opset_import.iter().filter(|set| matches!(set.domain.as_str(), "" | "ai.onnx"));
    // A linear model of scikit-learn's may use no standard operator, and then names no such opset.
    let opset = standard
        .map(|set| set.version)
        .max()
        .or((model.producer_name == "skl2onnx" && !model.opset_import.is_empty()).then_some(OLDEST_OPSET));
    let opset = opset.ok_or(census::DAMAGED)?;
    ensure!(opset >= OLDEST_OPSET, "it has opset {opset}; export it with opset {OLDEST_OPSET} or later");

    // A perceptron keeps its BatchNorms and its imputer, so that reading comes first.
    let (mut failures, is_plain) = (Vec::new(), nodes.iter().all(|node| operators::is_known(node, true)));
    for channels in [None, Some(Channels::Last), Some(Channels::First)].into_iter().skip(usize::from(!is_plain)) {
        let mut reached = 0;
        match trace(graph, &nodes, (folder, opset), channels, &mut reached) {
            Ok(read) => {
                let is_regression = model.producer_name == "skl2onnx" && read.output_activation.is_none();
                return Ok(ImportedModel { columns, is_regression, ..read });
            }
            Err(problem) => failures.push((reached, problem)),
        }
    }
    // The reading that came farthest knows best what is wrong.
    Err(failures.into_iter().rev().max_by_key(|failure| failure.0).unwrap_or_default().1)
}

/// Reads the graph as a perceptron, or else as any graph whose input has its `channels` there. It counts the nodes `reached`.
fn trace(
    graph: &Graph,
    nodes: &[&Node],
    (folder, opset): (&Path, i64),
    channels: Option<Channels>,
    reached: &mut usize,
) -> Checked<ImportedModel> {
    let input = only_input(graph)?;
    let (rows, width) = Rows::input(input, nodes)?;
    let (mut tracer, mut values) = (Tracer::new(folder, opset, width), HashMap::new());
    let used: HashSet<&String> = nodes.iter().flat_map(|node| &node.input).collect();
    for tensor in graph.initializer.iter().filter(|tensor| used.contains(&tensor.name)) {
        let value = tracer.read(tensor).map_err(|problem| format!("tensor {}: {problem}", quoted(&tensor.name)))?;
        values.insert(&tensor.name, value);
    }
    let (mut builder, first) =
        match channels.filter(|_| !rows.is_transposed).map(|channels| Builder::new(&rows.dims, channels)) {
            Some((builder, view)) => (Some(builder), Value::View(view)),
            None => (None, Value::Rows(rows)),
        };
    let readers = |name: &String| {
        let read = nodes.iter().filter(|node| node.op_type != "Shape").flat_map(|node| &node.input);
        read.chain(graph.output.iter().map(|output| &output.name)).filter(|&other| other == name).count()
    };
    let (logits, mut results) = (logits(graph, nodes), Vec::new());
    values.insert(
        &input.name,
        if let Value::View(view) = first {
            Value::View(View { is_shared: readers(&input.name) > 1, ..view })
        } else {
            first
        },
    );
    for node in nodes {
        let inputs = node.input.iter().filter(|name| !name.is_empty()).map(|name| find(&values, name).cloned());
        let output = inputs.collect::<Checked<Vec<_>>>().and_then(|inputs| match &mut builder {
            Some(builder) if inputs.iter().any(|input| matches!(input, Value::View(_))) => {
                match builder.read(node, &inputs)? {
                    Value::View(view) if logits == Some(&node.output[0]) => {
                        results.push(view);
                        Ok(tracer.start_at_logits(&results[0].dims))
                    }
                    Value::View(view) if readers(&node.output[0]) > 1 => builder.share(&view).map(Value::View),
                    other => Ok(other),
                }
            }
            _ => tracer.apply(node, &inputs),
        });
        values.insert(&node.output[0], output.map_err(|problem| format!("{}: {problem}", describe(node)))?);
        *reached += 1;
    }
    for output in &graph.output {
        match find(&values, &output.name)? {
            Value::View(view) => results.push(view.clone()),
            value => ensure_final(&tracer, value, &output.name)?,
        }
    }
    tracer.finish(builder.map(|builder| builder.finish(&results)).transpose()?)
}

fn ensure_final(tracer: &Tracer, value: &Value, name: &str) -> Checked<()> {
    ensure!(tracer.is_final(value), "the output {} is not the end of the network; {REMEDY}", quoted(name));
    Ok(())
}

/// The value from which all outputs follow by a Sigmoid, a Softmax or an ArgMax, and by what only arranges their results.
fn logits<'a>(graph: &Graph, nodes: &[&'a Node]) -> Option<&'a String> {
    const ENDINGS: [&str; 4] = ["Sigmoid", "Softmax", "LogSoftmax", "ArgMax"];
    const AFTER: &str = "ArrayFeatureExtractor Cast Concat DequantizeLinear Flatten Gather Identity QuantizeLinear Reshape Squeeze Sub Unsqueeze ZipMap";
    let ends = |name: &&String| {
        let mut later = HashSet::from([*name]);
        let are_endings = nodes.iter().all(|node| {
            let (operator, reads_logits) = (node.op_type.as_str(), node.input.contains(name));
            !node.input.iter().any(|input| later.contains(input)) || {
                later.extend(&node.output);
                if reads_logits {
                    ENDINGS.contains(&operator) || operator == "Identity"
                } else {
                    operator == "ArgMax" || AFTER.split(' ').any(|it| it == operator)
                }
            }
        });
        are_endings && graph.output.iter().all(|output| later.contains(&output.name))
    };
    nodes
        .iter()
        .filter(|node| ENDINGS.contains(&node.op_type.as_str()))
        .filter_map(|node| node.input.first())
        .find(ends)
}

fn find<'a>(values: &'a HashMap<&String, Value>, name: &String) -> Checked<&'a Value> {
    values.get(name).ok_or_else(|| format!("nothing that is supported gives the value {}", quoted(name)))
}

/// Names the unsupported operators all at once, so that they need not be found one export at a time.
fn check_operators(nodes: &[&Node]) -> Checked<()> {
    let mut seen = HashSet::new();
    let unknown = nodes.iter().filter(|node| !operators::is_known(node, false) && seen.insert(&node.op_type));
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
