//! Models from other frameworks, against what those frameworks answer.

mod runtime;

use std::fs;
use std::path::{Path, PathBuf};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use tempfile::{TempDir, tempdir};

use crate::harness::{self, Run, emberling, number, skip};

const NO_TARGETS: [&str; 2] = ["--ignore", "fault,grade,life"];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../exchange/tests/fixtures").join(name)
}

/// The checkpoint's path, and the command that was to write it.
fn import(folder: &TempDir, model: &Path, data: &Path, flags: &[&str]) -> (PathBuf, Run) {
    let mut command = harness::command();
    command.arg("import").arg(model).arg("--data").arg(data).arg("--out").arg(folder.path());
    (folder.path().join("model.ckpt"), harness::run(command.arg("--json").args(flags)))
}

/// The numbers in the columns whose names start with `prefix`, row after row.
fn numbers(csv: &str, prefix: &str) -> Vec<f32> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let is_wanted: Vec<bool> = reader.headers().unwrap().iter().map(|name| name.starts_with(prefix)).collect();
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    let cells = rows.iter().flat_map(|row| row.iter().zip(&is_wanted).filter(|(_, is_wanted)| **is_wanted));
    cells.map(|(cell, _)| cell.parse().unwrap()).collect()
}

fn expected(path: &Path) -> Vec<f32> {
    numbers(&fs::read_to_string(path).unwrap(), "")
}

fn score(model: &Path, data: &Path, precision: &str, prefix: &str) -> Vec<f32> {
    numbers(emberling!("score", model, "--data", data, "--precision", precision, "--logits").text(), prefix)
}

#[track_caller]
fn assert_close(what: &str, found: &[f32], expected: &[f32], tolerance: f32) {
    assert!(!found.is_empty() && found.len() == expected.len(), "{what}: {} of {}", found.len(), expected.len());
    let error = found.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap();
    assert!(error <= tolerance, "{what} differs by {error}");
}

fn verify_on_the_m4(checkpoint: &Path, data: &Path) {
    let verified = emberling!("verify", checkpoint, "--board", "mps2-an386", "--data", data, "--json").json();
    assert!(number(&verified, "rows") >= 64.0);
    assert_eq!(number(&verified, "mismatches"), 0.0);
}

/// Writes the pumps' table with each row changed by `edit`.
fn edited_pumps(path: &Path, edit: impl Fn(&mut [String])) {
    let table = fs::read_to_string(fixture("pumps.csv")).unwrap();
    let lines = table.lines().enumerate().map(|(index, line)| {
        let mut cells: Vec<String> = line.split(',').map(str::to_owned).collect();
        if index > 0 {
            edit(&mut cells);
        }
        cells.join(",") + "\n"
    });
    fs::write(path, lines.collect::<String>()).unwrap();
}

#[test]
fn the_reference_nets_match_pytorch_and_verify_on_the_m4() {
    let Some(reference) = std::env::var_os("EMBERLING_REFERENCE").map(PathBuf::from) else {
        return skip("the folder of reference nets, $EMBERLING_REFERENCE,");
    };
    for name in ["churn", "fashion"] {
        let (folder, file) = (tempdir().unwrap(), |ending| reference.join(format!("{name}{ending}")));
        let (checkpoint, run) = import(&folder, &file(".onnx"), &file("_inputs.csv"), &[]);
        assert!(number(&run.json(), "int8_error") < 0.05);
        let logits = score(&checkpoint, &file("_inputs.csv"), "f32", "logit");
        assert_close(name, &logits, &expected(&file("_logits.csv")), 1e-4);
        verify_on_the_m4(&checkpoint, &file("_inputs.csv"));
    }
}

#[test]
fn each_exporters_models_match_their_framework_and_verify_on_the_m4() {
    let data = fixture("pumps.csv");
    for (model, answers, column) in [
        ("torch_classes_script", "torch_classes", "logit"),
        ("torch_classes_dynamo", "torch_classes", "logit"),
        ("torch_binary_script", "torch_binary", "logit"),
        ("torch_binary_dynamo", "torch_binary", "logit"),
        ("keras_classes", "keras_classes", "probability"),
        ("keras_forms", "keras_forms", "logit"),
        ("sklearn_binary", "sklearn_binary", "probability"),
        ("sklearn_classes", "sklearn_classes", "probability"),
        ("sklearn_regression", "sklearn_regression", "prediction"),
    ] {
        let folder = tempdir().unwrap();
        let (checkpoint, run) = import(&folder, &fixture(&format!("{model}.onnx")), &data, &NO_TARGETS);
        assert!(number(&run.json(), "int8_error") < 0.05, "{model}: {}", run.stdout);
        let mut answers = expected(&fixture(&format!("{answers}.csv")));
        if model.ends_with("_classes") {
            answers = answers.chunks(3).map(|row| row.iter().copied().fold(0.0, f32::max)).collect();
        }
        assert_close(model, &score(&checkpoint, &data, "f32", column), &answers, 1e-4);
        verify_on_the_m4(&checkpoint, &data);
    }
}

#[test]
fn a_state_dict_finds_its_recipe_and_gets_everything() {
    let (folder, data) = (tempdir().unwrap(), fixture("pumps.csv"));
    let (checkpoint, run) = import(&folder, &fixture("torch_classes.safetensors"), &data, &["--epsilon", "1e-2"]);
    let imported = run.json();
    assert_eq!(imported["labels"], serde_json::json!(["fair", "good", "poor"]));
    assert_eq!(imported["quality"][0]["problem"], serde_json::Value::Null);
    assert_close("logits", &score(&checkpoint, &data, "f32", "logit"), &expected(&fixture("torch_classes.csv")), 1e-4);

    assert!(emberling!("inspect", checkpoint).text().to_lowercase().contains("imported"));
    let measured = emberling!("eval", checkpoint, "--data", data, "--json").json();
    assert_eq!(number(&measured, "metrics.accuracy"), number(&imported, "metrics.accuracy"));
    assert!(number(&measured, "metrics.accuracy") > 0.9);
    let cost = emberling!("bench", checkpoint, "--board", "mps2-an386", "--data", data, "--rows", "2", "--json").json();
    assert!(number(&cost, "instructions.mean") > 0.0);
}

/// A state dict with two inputs, two hidden units and one output, its recipe, and a table whose `y` is what that network
/// gives with `activation`, plus noise.
fn state_dict(folder: &TempDir, activation: fn(f32) -> f32, rows: usize) -> [PathBuf; 2] {
    let header = r#"{"0.weight": {"dtype": "F32", "shape": [2, 2], "data_offsets": [0, 16]},
                     "2.weight": {"dtype": "F32", "shape": [1, 2], "data_offsets": [16, 24]}}"#;
    let weights = [1.0, 0.5, -0.5, 1.0, 1.0, -0.7].map(f32::to_le_bytes);
    let [model, table] = ["net.safetensors", "rows.csv"].map(|name| folder.path().join(name));
    fs::write(&model, [&(header.len() as u64).to_le_bytes(), header.as_bytes(), weights.as_flattened()].concat())
        .unwrap();
    fs::write(model.with_extension("toml"), "target.column = 'y'\nnetwork.hidden = [2]").unwrap();
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let line = |_| {
        let [a, b, noise]: [f32; 3] = std::array::from_fn(|_| random.random_range(-2.0..2.0));
        format!("{a},{b},{}\n", activation(a + 0.5 * b) - 0.7 * activation(b - 0.5 * a) + 0.1 * noise)
    };
    fs::write(&table, format!("a,b,y\n{}", (0..rows).map(line).collect::<String>())).unwrap();
    [model, table]
}

#[test]
fn a_state_dict_is_imported_only_if_its_rows_or_its_user_speak_for_relu() {
    let attempt = |activation: fn(f32) -> f32, rows, flags: &[&str]| {
        let folder = tempdir().unwrap();
        let [model, table] = state_dict(&folder, activation, rows);
        import(&folder, &model, &table, flags).1
    };
    let relu = |x: f32| x.max(0.0);
    assert!(number(&attempt(relu, 300, &[]).json(), "metrics.r2") > 0.95);
    attempt(f32::tanh, 300, &[]).refused(&["tanh fits these rows better", "--activation relu"]);
    attempt(|x| x / (1.0 + (-x).exp()), 300, &[]).refused(&["SiLU fits these rows better"]);
    attempt(|x| x.max(0.2 * x), 300, &[]).refused(&["leaky ReLU fits these rows better"]);
    attempt(relu, 50, &[]).refused(&["100 rows", "--activation relu"]);
    attempt(relu, 50, &["--activation", "ReLU"]).json();
    attempt(f32::tanh, 300, &["--activation", "tanh"]).refused(&["only networks with ReLU"]);
}

#[test]
fn probabilities_stay_the_originals_unless_the_rows_are_said_to_be_new() {
    let (folder, data, original) = (tempdir().unwrap(), fixture("pumps.csv"), expected(&fixture("sklearn_binary.csv")));
    let shift = |flags: &[&str]| {
        let flags = [&["--target", "fault", "--ignore", "grade,life"], flags].concat();
        let (checkpoint, run) = import(&folder, &fixture("sklearn_binary.onnx"), &data, &flags);
        run.json();
        let found = score(&checkpoint, &data, "f32", "probability");
        found.iter().zip(&original).map(|(found, original)| (found - original).abs()).fold(0.0, f32::max)
    };
    let (by_default, calibrated) = (shift(&[]), shift(&["--calibrate"]));
    assert!(by_default <= 1e-4 && calibrated > 0.01, "{by_default} and {calibrated}");
}

#[test]
fn an_import_that_int8_harms_ships_in_f32_with_or_without_a_target() {
    let (folder, data) = (tempdir().unwrap(), fixture("pumps.csv"));
    let (_, sound) = import(&folder, &fixture("sklearn_regression.onnx"), &data, &NO_TARGETS);
    assert_eq!(sound.json()["precision"], "int8");

    // The output is the small difference of two large inputs.
    let header = r#"{"fc.weight": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]}}"#;
    let [model, table] = ["gap.safetensors", "gap.csv"].map(|name| folder.path().join(name));
    let weights = [1.0, -1.0].map(f32::to_le_bytes);
    fs::write(&model, [&(header.len() as u64).to_le_bytes(), header.as_bytes(), weights.as_flattened()].concat())
        .unwrap();
    fs::write(model.with_extension("toml"), "target.column = 'y'\nnetwork.hidden = []").unwrap();
    let line = |row: u32| format!("{}.5,{}.5,{}\n", row * 37 % 900 + row % 3, row * 37 % 900, row % 3);
    fs::write(&table, format!("a,b,y\n{}", (0..400).map(line).collect::<String>())).unwrap();
    let (checkpoint, run) = import(&folder, &model, &table, &[]);
    assert!(run.json()["precision"] == "f32" && number(&run.json(), "metrics.r2") > 0.999, "{}", run.stdout);
    let graph = folder.path().join("gap.onnx");
    emberling!("export", checkpoint, "--out", graph).text();
    assert_eq!(import(&folder, &graph, &table, &["--ignore", "y"]).1.json()["precision"], "f32");
}

#[test]
fn an_imported_model_learns() {
    let (folder, data) = (tempdir().unwrap(), fixture("pumps.csv"));
    let flags = ["--target", "life", "--ignore", "fault,grade"];
    let (checkpoint, run) = import(&folder, &fixture("sklearn_regression.onnx"), &data, &flags);
    assert!(number(&run.json(), "metrics.r2") > 0.9);
    let (worn, learned) = (folder.path().join("worn.csv"), folder.path().join("learned.ckpt"));
    edited_pumps(&worn, |cells| cells[8] = (0.7 * cells[8].parse::<f32>().unwrap() - 1.0).to_string());
    let course = emberling!("learn", checkpoint, "--board", "sim", "--data", worn, "--out", learned, "--json").json();
    assert!(number(&course, "after.rmse") < 0.5 * number(&course, "before.rmse"), "{course}");
}

#[test]
fn inputs_that_were_constant_in_calibration_are_kept_and_not_clipped() {
    let (folder, data) = (tempdir().unwrap(), fixture("pumps.csv"));
    let calm = folder.path().join("calm.csv");
    edited_pumps(&calm, |cells| cells[5] = "0.1".to_owned());
    let (checkpoint, run) = import(&folder, &fixture("torch_binary_script.onnx"), &calm, &NO_TARGETS);
    run.json();
    let answers = expected(&fixture("torch_binary.csv"));
    assert_close("f32", &score(&checkpoint, &data, "f32", "logit"), &answers, 1e-4);
    let error =
        |data| score(&checkpoint, data, "int8", "logit").iter().zip(&answers).map(|(a, b)| (a - b).abs()).sum::<f32>();
    assert!(error(&data) < 0.25 * error(&calm), "int8 does not follow the input: {} of {}", error(&data), error(&calm));
}

#[test]
fn a_value_beyond_the_codes_is_flagged_where_it_is_cut() {
    let (folder, data) = (tempdir().unwrap(), fixture("pumps.csv"));
    let hot = folder.path().join("hot.csv");
    edited_pumps(&hot, |cells| cells[0] = "9000".to_owned());
    let (checkpoint, run) = import(&folder, &fixture("torch_binary_script.onnx"), &data, &NO_TARGETS);
    run.json();
    let flagged = |data: &Path, precision: &str| {
        emberling!("score", checkpoint, "--data", data, "--precision", precision)
            .text()
            .matches("clipped: heat")
            .count()
    };
    assert_eq!([flagged(&hot, "int8"), flagged(&hot, "f32"), flagged(&data, "int8")], [120, 0, 0]);
}

#[test]
fn a_recipe_computes_the_inputs_and_keeps_a_constant_one() {
    let (folder, data) = (tempdir().unwrap(), fixture("pumps.csv"));
    let (calm, recipe) = (folder.path().join("calm.csv"), folder.path().join("pumps.toml"));
    edited_pumps(&calm, |cells| cells[5] = "0.1".to_owned());
    let features = r#"["heat", "load", "speed", "wear", "noise", "spare"]"#;
    fs::write(&recipe, format!("[target]\ncolumn = 'fault'\n[inputs]\nscale = false\nfeatures = {features}")).unwrap();
    let flags = ["--recipe", recipe.to_str().unwrap()];
    let (checkpoint, run) = import(&folder, &fixture("torch_binary_script.onnx"), &calm, &flags);
    assert!(number(&run.json(), "metrics.roc_auc") > 0.8);
    // The recipe clips the few rows that lie beyond its training rows.
    let (found, answers) = (score(&checkpoint, &data, "f32", "logit"), expected(&fixture("torch_binary.csv")));
    assert!(found.iter().zip(answers).filter(|(found, answer)| (*found - answer).abs() <= 1e-4).count() >= 110);
}

#[test]
fn what_cannot_be_imported_is_refused_with_its_cause() {
    let (folder, data, model) = (tempdir().unwrap(), fixture("pumps.csv"), fixture("sklearn_binary.onnx"));
    let refused = |model: &Path, flags: &[&str], words: &[&str]| {
        let (checkpoint, run) = import(&folder, model, &data, flags);
        run.refused(words);
        assert!(!checkpoint.exists());
    };
    refused(&model, &[], &["9 columns into a 6-input net"]);
    refused(&model, &["--target", "grade", "--ignore", "fault,life"], &["is not one of the classes"]);
    refused(&model, &["--ignore", "fault,grade,life", "--task", "regression"], &["Sigmoid"]);
    refused(&fixture("torch_tanh.onnx"), &NO_TARGETS, &["unsupported operator Tanh"]);
    let copy = |name: &str, length: fn(usize) -> usize| {
        let (bytes, path) = (fs::read(fixture(name)).unwrap(), folder.path().join(name));
        fs::write(&path, &bytes[..length(bytes.len())]).unwrap();
        path
    };
    refused(&copy("sklearn_binary.onnx", |length| length / 2), &NO_TARGETS, &["sklearn_binary.onnx", "truncated"]);
    refused(&copy("torch_classes_dynamo.onnx", |length| length), &NO_TARGETS, &["torch_classes_dynamo.onnx.data"]);
    let state_dict = copy("torch_classes.safetensors", |length| length);
    refused(&state_dict, &NO_TARGETS, &["needs a recipe"]);
    let recipe = fs::read_to_string(fixture("torch_classes.toml")).unwrap();
    fs::write(state_dict.with_extension("toml"), recipe.replace("[inputs]", "[inputs]\nfeatures = ['heat']")).unwrap();
    refused(&state_dict, &["--columns", "heat"], &["say how the inputs are computed"]);
}
