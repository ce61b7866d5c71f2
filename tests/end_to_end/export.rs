//! `export` and `inspect`, and the kernels on every emulated core.

mod kernels;

use std::fs;
use std::path::Path;
use std::process::Command;

use emberling::Precision;
use emberling_firmware::Board;
use emberling_model::{Checkpoint, Quality};
use emberling_table::datasets::Dataset;

use crate::harness::{Run, command, emberling, look_alike, number, run, trained};

fn export_dated(model: &Path, out: &Path, date: &str) -> Run {
    run(command().arg("export").arg(model).args(["--board", "sim", "--out"]).arg(out).env("SOURCE_DATE_EPOCH", date))
}

#[test]
fn an_image_is_dated_so_that_its_board_refuses_older_updates() {
    let (model, folder) = (look_alike().checkpoint, tempfile::tempdir().unwrap());
    let [factory, old, key] = ["factory.emb", "old.emb", "signing.key"].map(|name| folder.path().join(name));
    let signer = emberling_deploy::SigningKey::load_or_create(&key).unwrap();
    let image = emberling_model::Model::load(&model).unwrap().image_for(Precision::Int4, Board::Sim.layout()).unwrap();
    signer.sign(&image, 1_700_000_000).save(&old).unwrap();
    let push_onto = |date| {
        export_dated(&model, &factory, date).text();
        emberling!("push", old, "--board", "sim", "--factory", factory, "--key", key)
    };
    push_onto("").refused(&["keeps its old model"]);
    push_onto("1699999999").text();
    for date in ["yesterday", "4000000000"] {
        export_dated(&model, &factory, date).refused(&["SOURCE_DATE_EPOCH", date]);
    }
}

#[test]
fn a_header_holds_the_image_as_an_aligned_array() {
    let (model, folder) = (look_alike().checkpoint, tempfile::tempdir().unwrap());
    let file = |name: &str| folder.path().join(name);
    for name in ["model.emb", "7-up.h", "7-up.h"] {
        export_dated(&model, &file(name), "1700000000").text();
    }
    let program = "#include <stdio.h>\nconst char odd = 1;\n#include \"7-up.h\"\n\
        int main(void) { fwrite(model_7_up_image, 1, sizeof model_7_up_image, stdout); return (uintptr_t) model_7_up_image % 4; }";
    fs::write(file("main.c"), program).unwrap();
    run(Command::new("cc").args(["-std=c11", "-pedantic", "-Wall", "-Werror", "main.c"]).current_dir(&folder)).text();
    let printed = Command::new(file("a.out")).output().unwrap();
    assert!(printed.status.success() && printed.stdout == fs::read(file("model.emb")).unwrap());
}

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

    export_dated(&m4, &m0, "1700000000").text();
    export_dated(&model.checkpoint, &direct, "1700000000").text();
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
        (|bytes| bytes[4] = 3, "version 3 is newer"),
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
