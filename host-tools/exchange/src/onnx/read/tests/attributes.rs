//! Each expected value is worked out from the operator's definition.

use half::{bf16, f16};

use super::*;
use crate::Ending;
use crate::onnx::proto::data_type;

#[test]
fn gemm_honours_its_attributes() {
    let gemm = |attributes: [Attribute; 2]| {
        logits(&model(
            vec![node("y = Gemm x w c", attributes)],
            vec![weights(), Tensor::floats("c", &[2], &[2.0, 4.0])],
        ))
    };
    assert_eq!(gemm([Attribute::float("alpha", 2.0), Attribute::float("beta", 0.5)]), [63.0, 86.0]);
    assert_eq!(gemm([Attribute::int("transB", 1), Attribute::float("beta", 0.0)]), [21.0, 43.0]);
}

#[test]
fn records_may_stand_in_columns() {
    let twice = vec![
        node("t = Transpose x", []),
        node("u = Identity t", []),
        node("y = Gemm u w", [Attribute::int("transA", 1)]),
    ];
    assert_eq!(logits(&model(twice, vec![weights()])), [31.0, 42.0]);

    let mut by_column = model(vec![node("y = Gemm x w", [Attribute::int("transA", 1)])], vec![weights()]);
    let input = by_column.graph.as_mut().unwrap().input[0].kind.as_mut().unwrap();
    input.tensor_type.as_mut().unwrap().shape.as_mut().unwrap().dim.reverse();
    assert_eq!(logits(&by_column), [31.0, 42.0]);

    let weights_first = vec![node("t = Gemm w x c", [Attribute::int("transB", 1)]), node("y = Transpose t", [])];
    assert_eq!(logits(&model(weights_first, vec![weights(), Tensor::floats("c", &[2, 1], &[1.0, 2.0])])), [22.0, 45.0]);
}

#[test]
fn batch_norm_folds_wherever_it_stands() {
    // (value - 1) / sqrt(3 + 1) * 4 + 5
    let tensors = [("g", 4.0), ("b", 5.0), ("m", 1.0), ("v", 3.0)].map(|(name, n)| Tensor::floats(name, &[2], &[n; 2]));
    let run = |lines: &[&str]| {
        let nodes = lines.iter().map(|line| node(line, [Attribute::float("epsilon", 1.0)])).collect();
        logits(&model(nodes, [&tensors[..], &[weights()]].concat()))
    };
    assert_eq!(run(&["a = BatchNormalization x g b m v", "y = MatMul a w"]), [74.0, 102.0]);
    assert_eq!(run(&["a = MatMul x w", "y = BatchNormalization a g b m v"]), [65.0, 87.0]);
    assert_eq!(run(&["a = MatMul x w", "n = BatchNormalization a g b m v", "y = Sub g n"]), [-61.0, -83.0]);
    assert_eq!(
        run(&["a = MatMul x w", "r = Relu a", "n = BatchNormalization r g b m v", "y = MatMul n w"]),
        [326.0, 478.0]
    );
}

#[test]
fn layers_need_not_alternate_with_relus() {
    let tensors = || vec![weights(), Tensor::floats("c", &[], &[35.0]), Tensor::floats("z", &[2], &[0.0, 1.0])];
    let run = |lines| logits(&model(nodes(lines), tensors()));
    assert_eq!(run(&["a = MatMul x w", "b = Sub a c", "y = MatMul b w"]), [17.0, 20.0]);
    assert_eq!(run(&["a = MatMul x w", "b = Sub a c", "r = Relu b", "y = Relu r"]), [0.0, 7.0]);
    assert_eq!(run(&["y = MatMul b w", "b = Add a z", "a = Mul z x"]), [33.0, 44.0]);
}

#[test]
fn tensors_come_in_each_type_and_encoding() {
    let numbers = [1.0_f32, 2.0, 3.0, 4.0];
    let typed = |data_type| Tensor { data_type, raw_data: Vec::new(), ..weights() };
    let raw = |data_type, raw_data| Tensor { data_type, raw_data, ..weights() };
    for tensor in [
        Tensor { float_data: numbers.into(), ..typed(data_type::FLOAT) },
        Tensor { double_data: numbers.map(f64::from).into(), ..typed(data_type::DOUBLE) },
        Tensor { int32_data: vec![0x3c00, 0x4000, 0x4200, 0x4400], ..typed(data_type::FLOAT16) },
        raw(data_type::DOUBLE, numbers.map(|number| f64::from(number).to_le_bytes()).concat()),
        raw(data_type::FLOAT16, numbers.map(|number| f16::from_f32(number).to_le_bytes()).concat()),
        raw(data_type::BFLOAT16, numbers.map(|number| bf16::from_f32(number).to_le_bytes()).concat()),
    ] {
        assert_eq!(logits(&model(nodes(&["y = MatMul x w"]), vec![tensor.clone()])), [31.0, 42.0]);
        let value = Attribute { name: "value".to_owned(), t: Some(tensor), ..Attribute::default() };
        let nodes = vec![node("k = Constant", [value]), node("t = Transpose k", []), node("y = MatMul x t", [])];
        assert_eq!(logits(&model(nodes, Vec::new())), [21.0, 43.0]);
    }
}

#[test]
fn softmax_must_run_over_one_row() {
    let ending = |opset, axis: Option<i64>| {
        let mut nodes = nodes(&["a = MatMul x w", "b = Reshape a s", "y = Softmax b"]);
        nodes[2].attribute.extend(axis.map(|axis| Attribute::int("axis", axis)));
        let mut model = model(nodes, vec![weights(), Tensor::list("s", vec![0, -1, 1])]);
        model.opset_import[0].version = opset;
        read(&model).ok().and_then(|foreign| foreign.ending)
    };
    assert_eq!([ending(13, Some(1)), ending(13, Some(-2)), ending(11, None)], [Some(Ending::Softmax); 3]);
    assert_eq!([ending(13, None), ending(13, Some(0)), ending(11, Some(0))], [None; 3]);
}
