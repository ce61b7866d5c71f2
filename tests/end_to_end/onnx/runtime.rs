//! Exports, run in ONNX Runtime.

use std::collections::HashMap;
use std::fmt::Write;
use std::process::Command;

use emberling_table::datasets::Dataset;
use emberling_table::{Part, Table};

use super::*;
use crate::generated::Generated;

/// The Python in `$PYTHON`, if it has ONNX Runtime.
fn python() -> Option<PathBuf> {
    let has_it = |python: &PathBuf| {
        Command::new(python).args(["-c", "import onnxruntime"]).output().is_ok_and(|output| output.status.success())
    };
    let python = std::env::var_os("PYTHON").map(PathBuf::from).filter(has_it);
    if python.is_none() {
        skip("a $PYTHON with onnxruntime");
    }
    python
}

/// Exports `model`, and gives each of the graph's outputs for a CSV table.
fn run_exported(python: &Path, model: &Path, table: &Path) -> HashMap<String, Vec<f32>> {
    let folder = tempdir().unwrap();
    let exported = folder.path().join("model.onnx");
    assert!(number(&emberling!("export", model, "--out", exported, "--json").json(), "bytes") > 0.0);
    let mut script = Command::new(python);
    script.args(["-c", include_str!("run_onnx.py")]).arg(exported).arg(table);
    serde_json::from_str(harness::run(&mut script).text()).unwrap()
}

#[test]
fn the_churn_recipe_agrees_from_raw_columns() {
    let Some(python) = python() else { return };
    let harness::Trained { checkpoint, data, .. } = harness::look_alike();
    let outputs = run_exported(&python, &checkpoint, &data);
    assert_close("logits", &outputs["logits"], &score(&checkpoint, &data, "f32", "logit"), 1e-4);
    assert_close("probabilities", &outputs["probabilities"], &score(&checkpoint, &data, "f32", "probability"), 1e-4);
}

#[test]
fn every_step_of_a_plan_agrees_on_missing_unknown_and_wild_values() {
    let Some(python) = python() else { return };
    let folder = tempdir().unwrap();
    let file = |name| folder.path().join(name);
    let mut table = String::from("a,b,mode,day,y\n");
    for row in 0..200 {
        let (a, b, mode) = (f64::from(row * 37 % 101) / 4.0 - 8.0, row % 7, ["idle", "run", "stop"][row as usize % 3]);
        writeln!(table, "{a},{b},{mode},2024-03-{:02},{}", 1 + row % 28, a / 3.0 + f64::from(b)).unwrap();
    }
    fs::write(file("train.csv"), &table).unwrap();
    table += ",,,,0\n0,0,other,1999-12-31,0\n1e30,-1e30,run,2024-03-01,0\n7,0,stop,2031-01-01,0\n-3,,idle,,0\n";
    table += "-999,77,run,2024-03-01,0\n";
    table += "1,2,-999,2024-03-01,0\n";
    fs::write(file("score.csv"), table).unwrap();
    let features = r#"["a + b", "a - b", "a * b", "a / b", "min(a, a / b)", "max(b, mode)", "floor(a)", "a % 3", "a > b",
        "a < 2", "compress(a, 1)", "missing(a) + otherwise(b, 9)", "one_hot(mode)", "mode", "weekday(day)"]"#;
    let recipe = "[data]\npath = 'train.csv'\ndialect.missing = ['-999', '77']\n\
        [target]\ncolumn = 'y'\n[network]\nhidden = [16]\nbatch_norm = true\n";
    fs::write(file("steps.toml"), format!("{recipe}[inputs]\nfeatures = {features}")).unwrap();
    emberling!("train", file("steps.toml"), "--epochs", "3", "--backend", "cpu", "--out", folder.path()).text();

    let (checkpoint, data) = (file("model.ckpt"), file("score.csv"));
    let outputs = run_exported(&python, &checkpoint, &data);
    assert_close("logits", &outputs["logits"], &score(&checkpoint, &data, "f32", "logit"), 1e-4);
    assert_close("values", &outputs["value"], &score(&checkpoint, &data, "f32", "prediction"), 1e-4);
    emberling!("export", checkpoint, "--board", "sim", "--precision", "f32", "--out", file("model.emb")).text();
    assert_close(
        "from an image",
        &run_exported(&python, &file("model.emb"), &data)["logits"],
        &outputs["logits"],
        1e-4,
    );
}

#[test]
fn a_student_of_several_targets_agrees_also_beyond_its_knots() {
    let Some(python) = python() else { return };
    let rows = |reach: f64| {
        let line = |row: usize| {
            let (x, kind) = (reach * (row as f64 * 0.7).sin(), ["oak", "ash", "elm", ""][row % 4]);
            format!("{x:.3},{kind},{:.3},{:.1}\n", x * x + (row % 4) as f64, 500.0 + 40.0 * x)
        };
        Generated::of(&format!("x,kind,a,b\n{}", String::from_iter((0..200).map(line))))
    };
    let (table, new) = (rows(1.0), rows(2.0));
    emberling!("train", table.path(), "--target", "a,b", "--epochs", "3", "--out", table.out()).text();
    let model = table.out().join("model.ckpt");
    let scored = emberling!("score", model, "--precision", "f32", "--data", new.path());
    let ours = scored.text().lines().skip(1).flat_map(|line| line.split(',').take(2).map(|it| it.parse().unwrap()));
    let (ours, theirs): (Vec<f32>, _) = (ours.collect(), run_exported(&python, &model, &new.path()));
    assert_eq!((ours.len(), theirs["value"].len()), (400, 400));
    for (ours, theirs) in ours.iter().zip(&theirs["value"]) {
        assert!((ours - theirs).abs() <= 1e-5 * ours.abs().max(1.0), "{ours} is not {theirs}");
    }
}

#[test]
fn images_agree_from_their_bytes() {
    let Some(python) = python() else { return };
    let Some(harness::Trained { checkpoint, data, .. }) = harness::trained(Dataset::Fashion) else { return };
    let (folder, table) = (tempdir().unwrap(), Table::read(&data, Part::Test, &Default::default()).unwrap());
    let (pixels, width) = table.bytes(table.find("pixels").unwrap()).unwrap();
    let header = Vec::from_iter((0..width).map(|index| format!("x{index}"))).join(",");
    let rows = pixels.chunks(width).take(200).map(|row| Vec::from_iter(row.iter().map(u8::to_string)).join(","));
    let csv = folder.path().join("pixels.csv");
    fs::write(&csv, Vec::from_iter([header].into_iter().chain(rows)).join("\n")).unwrap();
    let logits = score(&checkpoint, &data, "f32", "logit");
    assert_close("logits", &run_exported(&python, &checkpoint, &csv)["logits"], &logits[..2_000], 1e-4);
}

#[test]
fn an_imported_model_leaves_as_it_came_and_comes_back() {
    let Some(python) = python() else { return };
    let (folder, data) = (tempdir().unwrap(), fixture("pumps.csv"));
    let (checkpoint, run) = import(&folder, &fixture("sklearn_classes.onnx"), &data, &NO_TARGETS);
    run.json();
    let outputs = run_exported(&python, &checkpoint, &data);
    assert_close("probabilities", &outputs["probabilities"], &expected(&fixture("sklearn_classes.csv")), 1e-4);

    let exported = folder.path().join("exported.onnx");
    emberling!("export", checkpoint, "--out", exported).text();
    import(&folder, &exported, &data, &NO_TARGETS).1.json();
    assert_close("logits", &score(&checkpoint, &data, "f32", "logit"), &outputs["logits"], 1e-4);
}

#[test]
fn max_pooling_agrees() {
    let Some(python) = python() else { return };
    let (checkpoint, pictures) = crate::graph::pooling(3, emberling_model::Shape { height: 7, width: 6, channels: 3 });
    let folder = tempdir().unwrap();
    let (model, exported) = (folder.path().join("model.ckpt"), folder.path().join("model.onnx"));
    checkpoint.save(&model).unwrap();
    emberling!("export", model, "--out", exported).text();
    let script = "import sys, json, numpy, onnxruntime\n\
        rows = numpy.array(json.loads(sys.argv[2]), dtype='float32')\n\
        print(onnxruntime.InferenceSession(sys.argv[1]).run(['logits'], {'input': rows})[0].ravel().tolist())";
    let printed = harness::run(Command::new(python).args(["-c", script]).arg(exported).arg(format!("{pictures:?}")));
    let found: Vec<f32> = serde_json::from_str(printed.text()).unwrap();
    assert_close("logits", &found, &checkpoint.network.evaluate(&crate::graph::features(&pictures)), 1e-4);
}
