//! Rewrites what skl2onnx makes of DataFrames and linear models into forms that the reader knows.

use crate::onnx::proto::{Attribute, Graph, Node, Tensor, ValueInfo, data_type};

/// Gives the names of the columns, if the graph had an input for each.
pub(super) fn rewrite(graph: &mut Graph) -> Vec<String> {
    let columns = join_inputs(graph).unwrap_or_default();
    let mut probabilities = None;
    for mut node in std::mem::take(&mut graph.node) {
        match (&*node.op_type, linear(&node, &mut graph.initializer)) {
            (_, Some(nodes)) => {
                probabilities = node.output.get(1).cloned();
                graph.node.extend(nodes);
                continue;
            }
            // Those add up to 1 already.
            ("Normalizer", _) if node.text("norm") == Some(b"L1") && probabilities.iter().eq(&node.input) => {
                (node.op_type, node.domain) = ("Identity".to_owned(), String::new());
            }
            _ => {}
        }
        graph.node.push(node);
    }
    columns
}

/// If one node puts all inputs side by side, each a column of numbers, its output becomes the only input.
fn join_inputs(graph: &mut Graph) -> Option<Vec<String>> {
    let is_column = |input: &ValueInfo| {
        let tensor = input
            .kind
            .as_ref()
            .and_then(|kind| kind.tensor_type.as_ref())
            .filter(|it| it.elem_type != data_type::STRING);
        tensor
            .and_then(|tensor| tensor.shape.as_ref())
            .is_some_and(|shape| matches!(&shape.dim[..], [_, width] if width.dim_value == Some(1)))
    };
    let names = std::collections::HashSet::<&String>::from_iter(graph.input.iter().map(|input| &input.name));
    let place = graph.node.iter().position(|node| node.input.iter().any(|name| names.contains(name)))?;
    let node = &graph.node[place];
    let joins =
        node.op_type == "FeatureVectorizer" || node.op_type == "Concat" && matches!(node.int("axis", 0), 1 | -1);
    let takes_all = node.input.len() == names.len() && node.input.iter().all(|name| names.contains(name));
    (joins && takes_all && graph.input.iter().all(is_column)).then_some(())?;
    graph.input = vec![ValueInfo::matrix(node.output.first()?, node.input.len())];
    Some(graph.node.remove(place).input)
}

/// The nodes for a linear regression or a logistic one, whose constants it adds to `stored`.
fn linear(node: &Node, stored: &mut Vec<Tensor>) -> Option<Vec<Node>> {
    let ending = node.text("post_transform").unwrap_or(b"NONE");
    let (input, first) = node.input.first().zip(node.output.first()).filter(|_| node.op_type.starts_with("Linear"))?;
    let (mut weights, mut biases) = (&node.find("coefficients")?.floats[..], &node.find("intercepts")?.floats[..]);
    let (name, width) = (|part: &str| format!("{first}.{part}"), weights.len().checked_div(biases.len())?);
    let step = |operator: &str, inputs: &[&String], output: &String, attribute: Attribute| Node {
        input: inputs.iter().map(|&input| input.clone()).collect(),
        output: vec![output.clone()],
        name: node.name.clone(),
        op_type: operator.to_owned(),
        attribute: vec![attribute],
        domain: String::new(),
    };
    let [logits, one, yes, no, class, classes] = ["logits", "one", "yes", "no", "class", "classes"].map(name);
    let (across, is_regression) = (|| Attribute::int("axis", 1), node.op_type == "LinearRegressor");
    let mut nodes = match (&*node.op_type, ending, node.output.get(1)) {
        ("LinearRegressor", b"NONE", None) => Vec::new(),
        ("LinearClassifier", b"SOFTMAX", Some(scores)) => vec![step("Softmax", &[&logits], scores, across())],
        // Two classes are stored as a logit and its negative.
        ("LinearClassifier", b"LOGISTIC", Some(scores))
            if biases.len() == 2 && are_opposite(weights) && are_opposite(biases) =>
        {
            (weights, biases) = (&weights[width..], &biases[1..]);
            stored.push(Tensor::floats(&one, &[], &[1.0]));
            let (sigmoid, complement) =
                (step("Sigmoid", &[&logits], &yes, across()), step("Sub", &[&one, &yes], &no, across()));
            vec![sigmoid, complement, step("Concat", &[&no, &yes], scores, across())]
        }
        _ => return None,
    };
    if let Some(scores) = node.output.get(1) {
        let labels = node.find("classlabels_strings").or(node.find("classlabels_ints"))?;
        let string_data = Vec::from_iter(labels.strings.iter().cloned().chain(labels.ints.iter().map(i64::to_string)));
        let (dims, data_type) = (vec![string_data.len() as i64], data_type::STRING);
        stored.push(Tensor { name: classes.clone(), dims, data_type, string_data, ..Tensor::default() });
        nodes.extend([
            step("ArgMax", &[scores], &class, across()),
            step("Gather", &[&classes, &class], first, across()),
        ]);
    }
    let [weight, bias] = ["weight", "bias"].map(name);
    stored.extend([
        Tensor::floats(&weight, &[biases.len(), width], weights),
        Tensor::floats(&bias, &[biases.len()], biases),
    ]);
    nodes.push(step(
        "Gemm",
        &[input, &weight, &bias],
        if is_regression { first } else { &logits },
        Attribute::int("transB", 1),
    ));
    Some(nodes)
}

fn are_opposite(halves: &[f32]) -> bool {
    let (first, second) = halves.split_at(halves.len() / 2);
    first.iter().map(|number| -number).eq(second.iter().copied())
}
