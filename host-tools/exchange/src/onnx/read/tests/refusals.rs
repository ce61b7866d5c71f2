//! Files that must be refused, each with its cause.

use std::fs;

use super::super::parse;
use super::*;
use crate::onnx::proto::{EXTERNAL, Entry};
use crate::{limits, read_onnx};

#[track_caller]
fn refused(result: Checked<ImportedModel>, words: &str) {
    let problem = result.unwrap_err();
    assert!(problem.contains(words), "{words:?} is not in: {problem}");
}

#[test]
fn graphs_that_are_no_chain() {
    let run = |lines| read(&model(nodes(lines), vec![weights(), Tensor::floats("t", &[], &[1.0])]));
    refused(run(&["a = Conv x w", "y = Tanh a"]), r#"operators Conv (node "a"), Tanh (node "y")"#);
    refused(run(&["a = MatMul x w", "y = Sqrt a"]), r#"Sqrt (node "y"): it is not supported"#);
    refused(run(&["a = MatMul x w", "y = Add a x"]), "joins two computed values");
    refused(run(&["a = MatMul x w", "b = MatMul x w", "y = Add a b"]), "branches");
    refused(run(&["a = MatMul x w", "b = Sigmoid a", "y = MatMul b w"]), "after a Sigmoid");
    refused(run(&["a = MatMul x w", "b = Sigmoid a", "y = Sub t b"]), "not the end of the network");
    refused(run(&["a = MatMul x w", "y = Add a w"]), "does not fit rows of 2 values");
    refused(run(&["a = MatMul x w", "y = Dropout a t t"]), "training mode");
    refused(run(&["a = Relu x", "y = MatMul a w"]), "must follow a linear layer");
    refused(run(&["y = MatMul w x"]), "whole rows");
    refused(run(&["y = MatMul x v"]), r#"the value "v""#);
    refused(run(&["y = Identity x"]), "no Gemm or MatMul");
    let cast = vec![node("a = Cast x", [Attribute::int("to", 7)]), node("y = MatMul a w", [])];
    refused(read(&model(cast, vec![weights()])), "integers");
    refused(read(&model(nodes(&["y = MatMul x w"]), vec![Tensor::floats("w", &[2, 1], &[1.0, f32::NAN])])), "NaN");
}

#[test]
fn what_only_looks_like_a_perceptron() {
    let lists = [("zero", vec![0]), ("two", vec![2]), ("back", vec![-1]), ("order", vec![1, 0])];
    let tensors = Vec::from_iter(lists.map(|(name, list)| Tensor::list(name, list)).into_iter().chain([weights()]));
    let attributes = || [Attribute::int("to", 1), Attribute::int("axis", 1)];
    let run =
        |lines: &[&str]| read(&model(lines.iter().map(|line| node(line, attributes())).collect(), tensors.clone()));
    refused(run(&["a = Div x two", "y = MatMul a w"]), "integers");
    refused(
        run(&["s = Shape x", "n = Gather s zero", "f = Cast n", "a = Div x f", "y = MatMul a w"]),
        "number of rows",
    );
    // Its axes are left out, and it steps backwards.
    refused(run(&["s = Slice order zero two  back", "a = Mul x s", "y = MatMul a w"]), "a step of 1");
    refused(run(&["a = MatMul x w", "c = ArgMax a", "d = Gather order c", "y = Gather order d"]), "not supported");
    refused(
        run(&["m = IsNaN x", "a = Where m zero x", "n = IsNaN a", "b = Where n two a", "y = MatMul b w"]),
        "one imputer",
    );
}

#[test]
fn a_model_of_another_kind_is_not_taken_for_a_damaged_one() {
    let mut trees = model(nodes(&["y = TreeEnsembleRegressor x"]), Vec::new());
    trees.opset_import[0].domain = "ai.onnx.ml".to_owned();
    refused(read(&trees), "unsupported operator TreeEnsembleRegressor");
}

#[test]
fn cycles() {
    for lines in [
        &["y = Relu y"][..],
        &["a = Add x b", "b = Relu a", "y = MatMul b w"],
        &["y = MatMul x w", "a = Relu b", "b = Relu a"],
        &["y = MatMul x w", "x = Relu y"],
    ] {
        refused(read(&model(nodes(lines), vec![weights()])), "cycle");
    }
}

#[test]
fn sizes_past_the_limits() {
    let shaped =
        |dims: &[i64]| read(&model(nodes(&["y = MatMul x w"]), vec![Tensor { dims: dims.into(), ..weights() }]));
    refused(shaped(&[1 << 40, 1 << 40]), "too large");
    refused(shaped(&[2, 1 << 20]), "takes 8388608 bytes, but it has 16");
    refused(shaped(&[-2, -2]), "negative");
    refused(read(&model(vec![Node::default(); limits::NODES + 1], Vec::new())), "1001 nodes");
    // A graph of two million bytes, which are a million empty nodes.
    refused(parse(&[&[0x3a, 0x80, 0x89, 0x7a][..], &[0x0a, 0].repeat(1_000_000)].concat(), Path::new(".")), "fields");
    // Each byte would decode to four, although no shape asks for them.
    let zeros = Tensor { raw_data: vec![0; limits::NUMBERS + 1], ..Tensor::default() };
    let mut bytes = model(Vec::new(), vec![zeros]).encode_to_vec();
    let key = bytes.iter().position(|&byte| byte == 9 << 3 | 2).unwrap();
    bytes[key] = 5 << 3 | 2;
    refused(parse(&bytes, Path::new(".")), "33554432 numbers");

    let layer =
        |at: usize| [node(&format!("s{at} = MatMul r{at} w"), []), node(&format!("r{} = Relu s{at}", at + 1), [])];
    let deep = (0..65).flat_map(layer).chain(nodes(&["r0 = Identity x", "y = Identity r65"])).collect();
    refused(read(&model(deep, vec![weights()])), "64 layers");

    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(3 << 30).unwrap();
    refused(read_onnx(sparse.path()).map_err(|error| error.to_string()), "3072 MB, and the limit is 256 MB");
}

#[test]
fn external_data_stays_in_its_folder() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("model"), root.path().join("outside.bin"));
    fs::create_dir_all(folder.join("data")).unwrap();
    fs::write(&outside, weights().raw_data).unwrap();
    fs::write(folder.join("data/w.bin"), [&[9; 4][..], &weights().raw_data].concat()).unwrap();
    let at = |location: &str, offset: &str| {
        let entries = [("location", location), ("offset", offset)];
        let external_data = entries.map(|(key, value)| Entry { key: key.into(), value: value.into() }).into();
        let tensor = Tensor { raw_data: Vec::new(), data_location: EXTERNAL, external_data, ..weights() };
        parse(&model(nodes(&["y = MatMul x w"]), vec![tensor]).encode_to_vec(), &folder)
    };
    assert_eq!(at("data/w.bin", "4"), read(&model(nodes(&["y = MatMul x w"]), vec![weights()])));
    refused(at("data/w.bin", "5"), "truncated");
    refused(at("data/w.bin", &u64::MAX.to_string()), "truncated");
    refused(at("absent.bin", "0"), r#"cannot read its external data "absent.bin""#);
    refused(at("data", "0"), "not a plain file");
    for location in ["../outside.bin", "data/../../outside.bin", outside.to_str().unwrap()] {
        refused(at(location, "0"), "outside the model's folder");
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.join("link.bin")).unwrap();
        std::os::unix::fs::symlink(root.path(), folder.join("up")).unwrap();
        refused(at("link.bin", "0"), "outside the model's folder");
        refused(at("up/outside.bin", "0"), "outside the model's folder");
    }
}

#[test]
fn a_file_that_is_cut_short() {
    let folder = Path::new("tests/fixtures");
    for name in ["torch_binary_script", "torch_classes_script", "torch_binary_dynamo", "sklearn_classes", "keras_forms"]
    {
        let whole = fs::read(folder.join(name).with_extension("onnx")).unwrap();
        let intact = parse(&whole, folder).unwrap();
        for length in 0..whole.len() {
            // Only what the network does not depend on, such as a second opset, can be cut off unnoticed.
            match parse(&whole[..length], folder) {
                Ok(imported) => assert_eq!(imported, intact),
                problem => refused(problem, "truncated"),
            }
        }
    }
}
