//! The order in which a graph's nodes can run.

use std::collections::{HashMap, HashSet};

use crate::error::{Checked, ensure, quoted};
use crate::limits;
use crate::onnx::proto::{Graph, Node};

/// The nodes that the outputs depend on, each after those that it reads.
pub(super) fn schedule(graph: &Graph) -> Checked<Vec<&Node>> {
    let count = graph.node.len();
    ensure!(count <= limits::NODES, "it is too large: {count} nodes, and the limit is {}", limits::NODES);
    let given: HashSet<&String> = graph
        .input
        .iter()
        .map(|input| &input.name)
        .chain(graph.initializer.iter().map(|tensor| &tensor.name))
        .collect();
    let mut writers = HashMap::new();
    for (index, node) in graph.node.iter().enumerate() {
        for name in node.output.iter().filter(|name| !name.is_empty()) {
            ensure!(
                !given.contains(name) && writers.insert(name, index).is_none(),
                "the graph has a cycle or a clash of names: {} writes {}, which already has a value",
                describe(node),
                quoted(name)
            );
        }
    }
    let sources = |node: &Node| node.input.iter().filter_map(|name| writers.get(name).copied()).collect();
    let mut walk = Walk {
        nodes: &graph.node,
        sources: graph.node.iter().map(sources).collect(),
        marks: vec![Mark::New; count],
        order: Vec::new(),
    };
    graph.output.iter().filter_map(|output| writers.get(&output.name)).try_for_each(|&index| walk.visit(index))?;
    let needed = walk.order.len();
    (0..count).try_for_each(|index| walk.visit(index))?;
    walk.order.truncate(needed);
    Ok(walk.order)
}

/// How a message names a node.
pub(super) fn describe(node: &Node) -> String {
    let name = Some(&node.name).filter(|name| !name.is_empty()).or(node.output.first());
    format!("{} (node {})", quoted(&node.op_type).trim_matches('"'), quoted(name.map_or("", String::as_str)))
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    New,
    Open,
    Done,
}

struct Walk<'a> {
    nodes: &'a [Node],
    sources: Vec<Vec<usize>>,
    marks: Vec<Mark>,
    order: Vec<&'a Node>,
}

impl Walk<'_> {
    /// The limit of nodes bounds the depth.
    fn visit(&mut self, index: usize) -> Checked<()> {
        let node = &self.nodes[index];
        ensure!(self.marks[index] != Mark::Open, "the graph has a cycle: {} depends on its own output", describe(node));
        if self.marks[index] == Mark::New {
            self.marks[index] = Mark::Open;
            for source in std::mem::take(&mut self.sources[index]) {
                self.visit(source)?;
            }
            self.marks[index] = Mark::Done;
            self.order.push(node);
        }
        Ok(())
    }
}
