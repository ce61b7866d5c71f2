//! The order and the kinds of a state dict's modules, which only their names and shapes tell.

use emberling_exchange::{Architecture, ImportedModel, read_onnx, read_state_dict};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

/// Each tensor is filled with its place in `tensors`.
fn read(tensors: &[(&str, &[usize])], hidden: &[usize]) -> Result<ImportedModel, String> {
    let fill =
        |(place, (_, shape)): (usize, &(_, &[usize]))| (place as f32).to_le_bytes().repeat(shape.iter().product());
    let data: Vec<_> = tensors.iter().enumerate().map(fill).collect();
    let views = tensors.iter().zip(&data);
    let views = views.map(|(&(name, shape), data)| (name, TensorView::new(Dtype::F32, shape.into(), data).unwrap()));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, safetensors::serialize(views, None).unwrap()).unwrap();
    read_state_dict(file.path(), Architecture { hidden, batch_norm: None }).map_err(|error| error.to_string())
}

#[test]
fn a_state_dict_gives_the_network_that_its_graph_does() {
    let architecture = Architecture { hidden: &[24, 16], batch_norm: Some(1e-2) };
    let stored = read_state_dict("tests/fixtures/torch_classes.safetensors".as_ref(), architecture).unwrap();
    assert_eq!(stored.network, read_onnx("tests/fixtures/torch_classes_script.onnx".as_ref()).unwrap().network);
}

#[test]
fn modules_are_ordered_by_role_and_number() {
    for names in [["2.weight", "10.weight", "100.weight"], ["input.weight", "hidden.weight", "head.weight"]] {
        let network = read(&names.map(|name| (name, &[2, 2][..])), &[2, 2]).unwrap().network;
        assert_eq!(Vec::from_iter(network.dense().map(|layer| layer.weights[0])), [0.0, 1.0, 2.0]);
    }
}

#[test]
fn what_does_not_fit_the_recipe_is_refused() {
    let refused = |tensors, hidden, words: &str| {
        let problem = read(tensors, hidden).unwrap_err();
        assert!(problem.contains(words), "{words:?} is not in: {problem}");
    };
    refused(&[("up.weight", &[2, 2]), ("down.weight", &[2, 2])], &[2], "comes first");
    refused(&[("fc1.weight", &[3, 2]), ("fc2.weight", &[1, 3])], &[4], "hidden = [4]");
    refused(&[("fc1.weight", &[3, 2]), ("fc2.weight", &[1, 4])], &[3], "layer 2 has 4 inputs");
    refused(&[("conv.weight", &[1, 1, 3, 3])], &[], r#""conv" is neither"#);
    refused(&[("fc.weight", &[1, 2]), ("temperature", &[1])], &[], r#""temperature""#);
    refused(&[("fc.weight", &[1, 2]), ("bn.running_mean", &[1])], &[], "batch_norm = false");
}
