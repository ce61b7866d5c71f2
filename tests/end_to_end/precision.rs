//! The printed figures are those of what ships, and the default precision is a sound one.

use std::fs;
use std::path::{Path, PathBuf};

use emberling_data::{Recipe, Source};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::findings::finding_kinds;
use crate::generated::Generated;
use crate::harness::{command, emberling, look_alike, number, run};

/// A copy of a run's table with only its validation rows, and one with only its test rows.
fn held_out(run: &Path, data: &Path, folder: &Path) -> [PathBuf; 2] {
    let split = Source::open(Recipe::load(&run.join("recipe.toml")).unwrap()).unwrap().split(0).unwrap();
    let text = fs::read_to_string(data).unwrap();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    [("validation.csv", split.validation.to_vec()), ("test.csv", split.test.read_once().to_vec())].map(
        |(name, rows)| {
            let body: String = rows.iter().map(|&row| lines[row as usize + 1]).collect();
            fs::write(folder.join(name), lines[0].to_owned() + &body).unwrap();
            folder.join(name)
        },
    )
}

#[track_caller]
fn assert_describes_the_default(summary: &Value, run: &Path, data: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let [_, test] = held_out(run, data, folder.path());
    let measured = emberling!("eval", run.join("model.ckpt"), "--data", test, "--json").json();
    assert_eq!((&measured["precision"], &measured["metrics"]), (&summary["precision"], &summary["test"]));
}

#[test]
fn the_test_figures_are_those_of_the_default_export() {
    let model = look_alike();
    assert_eq!(model.summary["precision"], "int8");
    assert_describes_the_default(&model.summary, &model.folder, &model.data);
    assert!(fs::read_to_string(model.folder.join("report.html")).unwrap().contains("Measured in int8"));
}

#[test]
fn the_checkpoint_states_each_precisions_output_error() {
    let (model, folder) = (look_alike(), tempfile::tempdir().unwrap());
    let [validation, _] = held_out(&model.folder, &model.data, folder.path());
    let logits = |precision: &str| -> Vec<f64> {
        let scored = emberling!("score", model.checkpoint, "--data", validation, "--precision", precision, "--logits");
        let mut reader = csv::Reader::from_reader(scored.text().as_bytes());
        let at = reader.headers().unwrap().iter().position(|name| name.starts_with("logit")).unwrap();
        reader.records().map(|record| record.unwrap()[at].parse().unwrap()).collect()
    };
    let stated = &emberling!("inspect", model.checkpoint, "--json").json()["provenance"]["metrics"];
    for precision in ["int8", "int4"] {
        let errors: Vec<f64> = logits("f32").iter().zip(logits(precision)).map(|(a, b)| (a - b).abs()).collect();
        let rms = (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt();
        for (name, found) in [("rms", rms), ("max", errors.into_iter().fold(0.0, f64::max))] {
            let stated = number(stated, &format!("{precision}_output_error_{name}"));
            assert!((stated / found - 1.0).abs() < 1e-3, "{precision} {name}: {stated} against {found}");
        }
    }
}

/// One part in twenty lies just beyond a stop that many others rest at, by less than an 8-bit code.
fn parts_beyond_a_stop() -> Generated {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let line = |_| {
        let (travel, worn): (f64, _) = match random.random_range(0..200) {
            0..9 => (random.random_range(51.0..100.0), "yes"),
            9 => (50.32, "yes"),
            10..50 => (50.22, "no"),
            _ => (random.random_range(0.0..50.0), "no"),
        };
        format!("{travel:.2},{worn}\n")
    };
    Generated::of(&format!("travel,worn\n{}", (0..6_000).map(line).collect::<String>()))
}

#[test]
fn a_search_ships_what_it_measured() {
    let table = parts_beyond_a_stop();
    let mut fit = command();
    fit.arg("fit").arg(table.path()).arg("--out").arg(table.out());
    let flags = "--target worn --split random --board sim --flash 700 --no-refit --epochs 16 --backend cpu --json";
    let found = run(fit.args(flags.split(' '))).json();
    assert_describes_the_default(&found, &table.out(), &table.path());
}

#[test]
fn a_model_whose_recall_int8_harms_ships_in_f32_and_train_says_so() {
    let table = parts_beyond_a_stop();
    let settings = "split.by = 'random'\nnetwork.hidden = [16]\n\
                    training = { rate = 0.05, batch = 128, epochs = 150, schedule = 'cosine', balance = true }";
    let (summary, model) = (table.train("worn", settings), table.out().join("model.ckpt"));
    assert!(summary["precision"] == "f32" && finding_kinds(&summary).contains(&"quantization"), "{summary}");
    assert_describes_the_default(&summary, &table.out(), &table.path());

    let eval = |precision: &str| emberling!("eval", model, "--data", table.path(), "--precision", precision, "--json");
    let [exact, rounded] = ["f32", "int8"].map(|precision| eval(precision).json());
    assert!(number(&exact, "metrics.recall") - number(&rounded, "metrics.recall") > 0.05, "{exact} {rounded}");
    assert!(number(&exact, "metrics.accuracy") - number(&rounded, "metrics.accuracy") < 0.01);

    let image = table.out().join("model.emb");
    assert_eq!(emberling!("export", model, "--board", "sim", "--out", image, "--json").json()["precision"], "f32");
    emberling!("export", model, "--board", "sim", "--out", image, "--precision", "int8").refused(&["--precision f32"]);
}
