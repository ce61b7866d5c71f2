//! `export` and `inspect`, and the kernels on every emulated core.

mod kernels;

use std::fs;

use emberling::Precision;
use emberling_model::{Checkpoint, Quality};
use emberling_table::datasets::Dataset;

use crate::harness::{emberling, look_alike, number, trained};

#[test]
fn export_and_inspect_agree_about_an_image() {
    let (model, folder) = (look_alike(), tempfile::tempdir().unwrap());
    let (m4, m0, direct) =
        (folder.path().join("m4.emb"), folder.path().join("m0.emb"), folder.path().join("direct.emb"));
    let exported = emberling!("export", model.checkpoint, "--board", "mps2-an386", "--out", m4, "--json").json();
    assert_eq!(number(&exported, "image_bytes"), fs::metadata(&m4).unwrap().len() as f64);
    assert_eq!(exported["worst_case"]["unit"], "cycles");

    let (image, checkpoint) =
        (emberling!("inspect", m4, "--json").json(), emberling!("inspect", model.checkpoint, "--json").json());
    for key in ["image_bytes", "ram_bytes", "worst_case"] {
        assert_eq!((&image[key], &checkpoint["boards"]["mps2-an386"][key]), (&exported[key], &exported[key]));
    }
    assert_eq!(checkpoint["parameters"], model.summary["parameters"]);
    assert_eq!(checkpoint["provenance"]["origin"], "trained");
    let text = emberling!("inspect", model.checkpoint);
    for words in ["Predicts Churn: No, Yes", "Linear, BatchNorm, ReLU", "Month-to-month", "microbit", "seed 0"] {
        assert!(text.text().contains(words), "{words:?} is not in: {}", text.text());
    }

    emberling!("export", m4, "--board", "microbit", "--out", m0).text();
    emberling!("export", model.checkpoint, "--board", "microbit", "--out", direct).text();
    assert!(fs::read(&m0).unwrap() == fs::read(&direct).unwrap());
    emberling!("export", m4, "--board", "sim", "--precision", "int4", "--out", m0).refused(&["is int8, not int4"]);
}

#[test]
fn damaged_files_are_refused_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let (path, image) = (folder.path().join("damaged"), folder.path().join("model.emb"));
    emberling!("export", look_alike().checkpoint, "--board", "sim", "--out", image).text();
    type Fault = fn(&mut Vec<u8>);
    let faults: [(Fault, &str); 4] = [
        (|bytes| bytes.truncate(1000), "truncated"),
        (|bytes| bytes[1000] ^= 1, "checksum"),
        (|bytes| bytes[4] = 2, "version 2 is newer"),
        (|bytes| *bytes = b"tenure,Churn\n".to_vec(), "not an Emberling model"),
    ];
    for sound in [look_alike().checkpoint, image] {
        for (fault, words) in faults {
            let mut bytes = fs::read(&sound).unwrap();
            fault(&mut bytes);
            fs::write(&path, bytes).unwrap();
            emberling!("inspect", path).refused(&["damaged", words]);
        }
    }
    emberling!("inspect", folder.path().join("absent.ckpt")).refused(&["cannot read", "absent.ckpt"]);
}

#[test]
fn export_refuses_to_harm_the_model_or_its_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let (path, out) = (folder.path().join("model.ckpt"), folder.path().join("model.emb"));
    let mut checkpoint = Checkpoint::load(look_alike().checkpoint).unwrap();
    let problem = Some("it answers the same for every row".into());
    checkpoint.quality =
        vec![Quality { precision: Precision::Int4, metric: "roc_auc".into(), exact: 0.8, quantized: 0.5, problem }];
    checkpoint.save(&path).unwrap();

    emberling!("export", path, "--board", "sim", "--precision", "int4", "--out", out)
        .refused(&["the same for every row", "--precision int8"]);
    assert!(!out.exists());
    let forced = emberling!("export", path, "--board", "sim", "--precision", "int4", "--out", out, "--force");
    assert!(forced.code == Some(0) && forced.stderr.contains("warning") && out.exists(), "{forced:?}");
    emberling!("export", path, "--board", "sim", "--out", path).refused(&["is a checkpoint"]);
    assert_eq!(Checkpoint::load(&path).unwrap(), checkpoint);
}

#[test]
fn int8_costs_the_recipes_next_to_nothing() {
    let limits = [
        (Dataset::Churn, "roc_auc", 0.002),
        (Dataset::Churn, "accuracy", 0.003),
        (Dataset::Fashion, "accuracy", 0.003),
    ];
    for (dataset, metric, limit) in limits.into_iter().chain([(Dataset::Concrete, "rmse", 0.02)]) {
        let Some(model) = trained(dataset) else { continue };
        let [exact, rounded] = ["f32", "int8"].map(|precision| {
            let run = emberling!("eval", model.checkpoint, "--data", model.data, "--precision", precision, "--json");
            number(&run.json(), &format!("metrics.{metric}"))
        });
        let loss = if metric == "rmse" { rounded / exact - 1.0 } else { exact - rounded };
        assert!(loss <= limit, "{}: {metric} is {exact} in f32 and {rounded} in int8", dataset.name());
    }
}
