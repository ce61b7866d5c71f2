//! Each expected value is worked out from the operator's definition.

use half::{bf16, f16};

use super::*;
use crate::OutputActivation;
use crate::onnx::proto::data_type;

const UINT8: i32 = 2;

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
    let output_activation = |opset, axis: Option<i64>| {
        let mut nodes = nodes(&["a = MatMul x w", "b = Reshape a s", "y = Softmax b"]);
        nodes[2].attribute.extend(axis.map(|axis| Attribute::int("axis", axis)));
        let mut model = model(nodes, vec![weights(), Tensor::list("s", vec![0, -1, 1])]);
        model.opset_import[0].version = opset;
        read(&model).ok().and_then(|imported| imported.output_activation)
    };
    assert_eq!(
        [output_activation(13, Some(1)), output_activation(13, Some(-2)), output_activation(11, None)],
        [Some(OutputActivation::Softmax); 3]
    );
    assert_eq!(
        [output_activation(13, None), output_activation(13, Some(0)), output_activation(11, Some(0))],
        [None; 3]
    );
}

#[test]
fn the_highest_opset_counts() {
    let tensors = vec![weights(), Tensor::list("s", vec![0, 1, -1])];
    let mut model = model(nodes(&["a = MatMul x w", "b = Reshape a s", "y = Softmax b"]), tensors);
    model.opset_import.insert(0, OperatorSet { domain: String::new(), version: 6 });
    assert_eq!(read(&model).unwrap().output_activation, Some(OutputActivation::Softmax));
}

#[test]
fn constants_keep_their_type_and_a_width_is_no_number_of_rows() {
    let ints =
        |name: &str, ints: &[i64]| Attribute { name: name.to_owned(), ints: ints.into(), ..Attribute::default() };
    let tensors = vec![weights(), Tensor::list("seven", vec![7])];
    let mut lines = nodes(&["s = Shape x", "q = Div seven width", "a = Mul x f", "y = MatMul a w"]);
    lines.push(node("width = Slice s", [ints("starts", &[1]), ints("ends", &[2])]));
    lines.push(node("f = Cast q", [Attribute::int("to", 1)]));
    assert_eq!(logits(&model(lines, tensors)), [93.0, 126.0]);
}

#[test]
fn bytes_come_in_and_what_is_left_out_or_unused_does_no_harm() {
    let mut lines = nodes(&["a = MatMul f w", "y = BatchNormalization a one zero zero one"]);
    lines[1].output.extend([String::new(), String::new()]);
    lines[1].attribute.push(Attribute::float("epsilon", 0.0));
    lines.push(node("f = Cast x", [Attribute::int("to", 1)]));
    let [one, zero] = [("one", 1.0), ("zero", 0.0)].map(|(name, number)| Tensor::floats(name, &[2], &[number; 2]));
    let unused = Tensor { name: "unused".to_owned(), data_type: UINT8, raw_data: vec![1], ..Tensor::default() };
    let mut model = model(lines, vec![weights(), one, zero, unused]);
    model.graph.as_mut().unwrap().input[0].kind.as_mut().unwrap().tensor_type.as_mut().unwrap().elem_type = UINT8;
    assert_eq!(logits(&model), [31.0, 42.0]);
}

#[test]
fn the_class_and_its_probabilities_come_in_any_order() {
    let strings = ["low", "high"].map(str::to_owned).into();
    let names =
        node("names = Constant", [Attribute { name: "value_strings".to_owned(), strings, ..Attribute::default() }]);
    let mut lines = nodes(&["a = MatMul x w", "y = Gather names c", "p = Softmax a", "l = LogSoftmax a", "r = Relu a"]);
    lines.extend([names, node("c = ArgMax a", [Attribute::int("axis", 1)])]);
    let outcome = |outputs: &[&str]| {
        let mut model = model(lines.clone(), vec![weights()]);
        model.graph.as_mut().unwrap().output = outputs.iter().map(|name| ValueInfo::matrix(name, 2)).collect();
        read(&model).ok().map(|imported| (imported.output_activation, imported.labels.join(" ")))
    };
    for outputs in [&["y"][..], &["y", "p"], &["l", "a", "p", "y"]] {
        assert_eq!(outcome(outputs), Some((Some(OutputActivation::Softmax), "low high".to_owned())));
    }
    assert_eq!([outcome(&["y", "r"]), outcome(&["r", "y"])], [None, None]);
}
