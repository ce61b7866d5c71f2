//! ONNX files and safetensors state dicts.
//!
//! An input that starts with `{` is a state dict's header, a zero byte and its data. Any other is a
//! [bracketed](super::protobuf) ONNX file.

use std::path::Path;

use emberling_exchange::{Architecture, ImportedModel, read_onnx, read_state_dict};

use super::protobuf::{self, integer, nested};
use crate::Target;

/// ONNX files and safetensors state dicts.
pub const ONNX: Target = Target { seeds, run };

const EXTERNAL_DATA: &str = "torch_classes_dynamo.onnx.data";

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../exchange/tests/fixtures").join(name)).unwrap()
}

fn seeds() -> Vec<Vec<u8>> {
    let graphs = ["keras_classes", "keras_forms", "sklearn_binary", "sklearn_classes", "sklearn_regression"]
        .into_iter()
        .chain(["torch_binary_dynamo", "torch_binary_script", "torch_classes_dynamo", "torch_classes_script"])
        .map(|name| protobuf::bracketed(&fixture(&format!("{name}.onnx"))).unwrap());
    let state_dict = fixture("torch_classes.safetensors");
    let (length, rest) = state_dict.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    graphs.chain([protobuf::bracketed(&rare_operators()).unwrap(), [header, &[0], data].concat()]).collect()
}

/// A graph of what the exporters' files lack. A line is a node's output, operator, inputs and integer attributes.
fn rare_operators() -> Vec<u8> {
    const NODES: &str = "gap IsNaN x; full Where gap v x; shape Shape full; width Slice shape one two; \
        half Div width two; pick Gather shape zero; both Concat pick width axis=0; flat Reshape full both; \
        tall Unsqueeze flat one; rows Squeeze tall one; real Cast half to=1; root Sqrt v; most Max root real; \
        less Sub most real; times Mul less v; sum Add times v; part Reciprocal sum; scaled Div rows part; \
        turned Transpose scaled; back Transpose w; first Gemm turned back v transA=1; kept Dropout first; \
        second MatMul kept w; again Flatten second; y LogSoftmax again; class ArgMax again axis=1";
    let field = |word: &str| match word.split_once('=') {
        Some((name, value)) => nested(5, [nested(1, name), integer(3, value.parse().unwrap())].concat()),
        None => nested(1, word),
    };
    let nodes = NODES.split("; ").map(|line| {
        let words = Vec::from_iter(line.split(' '));
        nested(
            1,
            [nested(2, words[0]), nested(4, words[1]), words[2..].iter().copied().flat_map(field).collect()].concat(),
        )
    });
    let tensor = |name, fields: &[Vec<u8>]| nested(5, [nested(8, name), fields.concat()].concat());
    let lists =
        (0..).zip(["zero", "one", "two"]).map(|(n, name)| tensor(name, &[integer(1, 1), integer(2, 7), integer(7, n)]));
    let floats = [("v", 1), ("w", 2)].map(|(name, rank)| {
        tensor(name, &[integer(1, 2).repeat(rank), integer(2, 1), nested(4, 1.5_f32.to_le_bytes().repeat(2 * rank))])
    });
    let shape = [nested(1, nested(2, "rows")), nested(1, integer(1, 2))].concat();
    let input = [nested(1, "x"), nested(2, nested(1, [integer(1, 1), nested(2, shape)].concat()))].concat();
    let ends = [nested(11, input), nested(12, nested(1, "y")), nested(12, nested(1, "class"))];
    let graph = Vec::from_iter(nodes.chain(lists).chain(floats).chain(ends).flatten());
    [nested(7, graph), nested(8, integer(2, 17))].concat()
}

fn run(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    let read = if input.starts_with(b"{") {
        let (header, data) = input.split_at(input.iter().position(|&byte| byte == 0).unwrap_or(input.len()));
        let data = data.get(1..).unwrap_or_default();
        std::fs::write(&path, [&(header.len() as u64).to_le_bytes(), header, data].concat()).unwrap();
        read_state_dict(&path, Architecture { hidden: &[24, 16], batch_norm: Some(1e-2) })
    } else {
        std::fs::write(&path, protobuf::measured(input)).unwrap();
        std::fs::write(folder.path().join(EXTERNAL_DATA), fixture(EXTERNAL_DATA)).unwrap();
        read_onnx(&path)
    };
    read.inspect(check).inspect_err(|error| assert!(!error.to_string().contains('\x1b'), "{error}")).is_ok()
}

/// What the rest of an import counts on.
fn check(imported: &ImportedModel) {
    imported.network.check().unwrap();
    let widths = imported.unscaled().widths();
    assert_eq!(imported.scaler.len(), widths[0]);
    assert!(imported.scaler.iter().all(|each| each.mean.is_finite() && each.scale.is_finite() && each.scale != 0.0));
    assert!(imported.fills.iter().all(|fills| fills.len() == widths[0]));
    assert!(imported.labels.is_empty() || imported.labels.len() == widths[widths.len() - 1].max(2));
}
