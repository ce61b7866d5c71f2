//! From a model to an ONNX graph that takes raw columns.

mod graph;
mod plan;

use emberling::plan::Kind;
use emberling::{Head, Plan};
use emberling_model::{Activation, Dense, Graph, MaxPool, NamedHead, Operator, Shape};
use prost::Message;
use serde_json::json;

use self::graph::Builder;
use super::proto::{Attribute, Entry, Model, OperatorSet, Tensor, ValueInfo};

/// Those of ONNX 1.12, which runtimes have read since 2022.
const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;

const INPUT: &str = "input";
const DESCRIPTION: &str = "The input has a row for each record and the columns that the metadata lists: numbers as they \
    are, dates as days since 1970-01-01, categories as the index of their level or -1 for another, and bytes as 0 to 255. \
    NaN is a missing value.";

/// Whether `file` begins as [`Exportable::to_onnx`] has it, and so is no other program's model.
pub fn is_exported(file: &[u8]) -> bool {
    file.starts_with(&opening().encode_to_vec())
}

/// The fields that come first in the file.
fn opening() -> Model {
    Model { ir_version: IR_VERSION, producer_name: "emberling".to_owned(), ..Model::default() }
}

/// The parts of a model that an ONNX file holds.
#[derive(Clone, Copy, Debug)]
pub struct Exportable<'a> {
    /// How a record becomes the network's inputs.
    pub plan: Plan<'a>,
    /// The layers.
    pub network: &'a Graph,
    /// What their outputs mean.
    pub heads: &'a [NamedHead],
}

impl Exportable<'_> {
    /// The number of columns in the graph's input.
    pub fn input_width(&self) -> usize {
        self.plan.columns().map(|column| plan::width(&column)).sum()
    }

    /// The bytes of an ONNX file, which computes in f32.
    pub fn to_onnx(&self) -> Vec<u8> {
        let mut builder = Builder::default();
        builder.graph.name = "emberling".to_owned();
        builder.graph.input.push(ValueInfo::matrix(INPUT, self.input_width()));
        let features = plan::standardize(&mut builder, &self.plan, INPUT);
        self.add_nodes(&mut builder, features);
        self.add_head(&mut builder);
        let model = Model {
            producer_version: env!("CARGO_PKG_VERSION").to_owned(),
            doc_string: DESCRIPTION.to_owned(),
            graph: Some(builder.graph),
            opset_import: vec![OperatorSet { domain: String::new(), version: OPSET }],
            metadata_props: self.metadata(),
            ..opening()
        };
        model.encode_to_vec()
    }

    fn add_nodes(&self, builder: &mut Builder, features: String) {
        let (shapes, mut tensors) = (self.network.shapes(), vec![features]);
        for (number, node) in (1..).zip(&self.network.nodes) {
            let input = &tensors[node.inputs[0]];
            let values = match &node.operator {
                Operator::Dense(layer) => add_dense(builder, number, layer, input),
                Operator::MaxPool(pool) => {
                    add_max_pool(builder, pool, input, [node.inputs[0], number].map(|at| shapes[at]))
                }
            };
            tensors.push(match node.activation {
                Activation::None => values,
                Activation::Relu => builder.apply("Relu", &[&values]),
            });
        }
    }

    fn add_head(&self, builder: &mut Builder) {
        let outputs = self.network.outputs();
        let logits = builder.output("logits", outputs);
        if self.heads.len() > 1 {
            let line = |named: &NamedHead| match named.head {
                Head::Regression { mean, deviation } => Some((deviation, mean)),
                _ => None,
            };
            if let Some((slopes, offsets)) = self.heads.iter().map(line).collect::<Option<(Vec<_>, Vec<_>)>>() {
                let scaled = builder.with("Mul", &logits, &slopes);
                builder.with("Add", &scaled, &offsets);
                builder.output("value", outputs);
            }
            return;
        }
        let mut line = |slope: f32, offset: f32| {
            let scaled = if slope == 1.0 { logits.clone() } else { builder.with("Mul", &logits, &[slope]) };
            if offset == 0.0 { scaled } else { builder.with("Add", &scaled, &[offset]) }
        };
        let (scaled, operator, name) = match self.heads[0].head {
            Head::Raw => return,
            Head::Binary { slope, offset, .. } => (line(slope, offset), "Sigmoid", "probabilities"),
            Head::Classes { slope } => (line(slope, 0.0), "Softmax", "probabilities"),
            Head::Regression { mean, deviation } => (line(deviation, mean), "Identity", "value"),
        };
        builder.apply(operator, &[&scaled]);
        builder.output(name, outputs);
    }

    /// Each value is JSON.
    fn metadata(&self) -> Vec<Entry> {
        let columns = self.plan.columns().map(|column| {
            let name = self.plan.name(&column);
            match column.kind {
                Kind::Number => json!({ "name": name, "type": "number" }),
                Kind::Date => json!({ "name": name, "type": "date" }),
                Kind::Bytes => json!({ "name": name, "type": "bytes", "length": column.size }),
                Kind::Category => {
                    json!({ "name": name, "type": "category", "levels": Vec::from_iter(self.plan.levels(&column).iter()) })
                }
            }
        });
        let missing = self.plan.dialect().iter().filter_map(|entry| entry.strip_prefix("missing="));
        let targets = self.heads.iter().map(|named| named.target.as_str());
        let mut entries = vec![
            ("columns", columns.collect()),
            ("missing", missing.collect()),
            ("target", if let [only] = self.heads { json!(only.target) } else { targets.collect() }),
            ("labels", json!(self.heads[0].labels)),
        ];
        if let [NamedHead { head: Head::Binary { threshold, .. }, .. }] = self.heads {
            entries.push(("threshold", json!(threshold)));
        }
        entries.into_iter().map(|(key, value)| Entry { key: key.to_owned(), value: value.to_string() }).collect()
    }
}

fn add_dense(builder: &mut Builder, number: usize, layer: &Dense, input: &str) -> String {
    let store = |builder: &mut Builder, part: &str, dims: &[usize], numbers: &[f32]| {
        builder.store(Tensor::floats(&format!("layer{number}.{part}"), dims, numbers))
    };
    let weights = store(builder, "weight", &[layer.outputs(), layer.inputs], &layer.weights);
    let biases = store(builder, "bias", &[layer.outputs()], &layer.biases);
    let sums = builder.apply_with("Gemm", &[input, &weights, &biases], [Attribute::int("transB", 1)]);
    let Some(norm) = &layer.norm else { return sums };
    let [scale, shift, mean, variance] =
        [("scale", &norm.scale), ("shift", &norm.shift), ("mean", &norm.mean), ("variance", &norm.variance)]
            .map(|(part, numbers)| store(builder, part, &[layer.outputs()], numbers));
    let epsilon = [Attribute::float("epsilon", norm.epsilon)];
    builder.apply_with("BatchNormalization", &[&sums, &scale, &shift, &mean, &variance], epsilon)
}

/// ONNX pools with the channels first, and our rows have them last.
fn add_max_pool(builder: &mut Builder, pool: &MaxPool, input: &str, [from, to]: [Shape; 2]) -> String {
    let pixels = builder.reshape(input, &[from.height, from.width, from.channels]);
    let planes = builder.apply_with("Transpose", &[&pixels], [Attribute::ints("perm", &[0, 3, 1, 2])]);
    let sizes = [("kernel_shape", pool.window), ("strides", pool.stride)];
    let pooled = builder.apply_with(
        "MaxPool",
        &[&planes],
        sizes.map(|(name, sizes)| Attribute::ints(name, &sizes.map(usize::from))),
    );
    let pixels = builder.apply_with("Transpose", &[&pooled], [Attribute::ints("perm", &[0, 2, 3, 1])]);
    builder.reshape(&pixels, &[to.size()])
}
