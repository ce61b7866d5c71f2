//! No command replaces what the user cannot make again, and a run's folder holds one run.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use emberling_deploy::SigningKey;
use emberling_model::{Checkpoint, Layout, Model, Origin};
use tempfile::TempDir;

use crate::harness::{command, look_alike, run};

const TRAIN: &str = "train t.csv --target Churn --backend cpu --out run --epochs 1";
const IMPORT: &str = "import theirs.onnx --data pumps.csv --ignore fault,grade,life --out run";

/// Every file of a folder.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// A folder with a model and its table, and an ONNX file and its table.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let (trained, desk) = (look_alike(), Self(TempDir::new().unwrap()));
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../exchange/tests/fixtures");
        let originals =
            [trained.checkpoint, trained.data, fixtures.join("sklearn_binary.onnx"), fixtures.join("pumps.csv")];
        for (original, name) in originals.iter().zip(["m.ckpt", "t.csv", "theirs.onnx", "pumps.csv"]) {
            fs::copy(original, desk.file(name)).unwrap();
        }
        desk
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = command();
        command.args(line.split(' ')).current_dir(&self.0).env("EMBERLING_KEY", self.file("signing.key"));
        command
    }

    fn run(&self, line: &str) -> crate::harness::Run {
        run(&mut self.command(line))
    }

    /// The names in the folder `run`.
    fn listing(&self) -> String {
        let names = contents(&self.file("run")).into_keys().map(|path| path.file_name().unwrap().display().to_string());
        Vec::from_iter(names).join(" ")
    }

    fn save_signed(&self, name: &str) {
        let image = Model::load(self.file("m.ckpt")).unwrap().image_for(None, Layout::Portable).unwrap();
        SigningKey::load_or_create(self.file("signing.key")).unwrap().sign(&image, 1).save(self.file(name)).unwrap();
    }
}

#[test]
fn an_output_flag_replaces_nothing_that_cannot_be_made_again() {
    let desk = Desk::new();
    desk.save_signed("signed.emb");
    for (name, text) in [
        ("Makefile", "all:"),
        ("words.emb", "king 0.1 0.2"),
        ("tensorflow.ckpt", "variables"),
        ("config.h", "#define PIN 3"),
        ("vendor.elf", "\x7fELF of someone else"),
        ("backup.hex", ":00000001FF"),
        ("backup.uf2", "UF2\n"),
    ] {
        fs::write(desk.file(name), text).unwrap();
    }
    let before = contents(desk.0.path());
    for (line, cause) in [
        ("export m.ckpt --board sim --out t.csv", "another kind of file"),
        ("export m.ckpt --out theirs.onnx", "a file from elsewhere"),
        ("export m.ckpt --board sim --out words.emb", "a file from elsewhere"),
        ("export m.ckpt --board sim --out config.h", "a file from elsewhere"),
        ("export m.ckpt --board sim --out signed.emb", "a signed image"),
        ("export m.ckpt --board sim --out model.c", "promises another format"),
        ("export m.ckpt --board sim --out model.tflite", "promises another format"),
        ("flash m.ckpt --board microbit --out Makefile", "another kind of file"),
        ("flash m.ckpt --board microbit --out vendor.elf", "a file from elsewhere"),
        ("flash m.ckpt --board microbit --out backup.hex", "a file from elsewhere"),
        ("flash m.ckpt --board pico --out backup.uf2", "a file from elsewhere"),
        ("push m.ckpt --board sim --save m.ckpt", "is a checkpoint"),
        ("push m.ckpt --board sim --save signing.key", "another kind of file"),
        ("push m.ckpt --board sim --save model.h", "promises another format"),
        ("bench m.ckpt --board mps2-an386 --data t.csv --elf m.ckpt", "is a checkpoint"),
        ("learn m.ckpt --board sim --data t.csv --out t.csv", "another kind of file"),
        ("learn m.ckpt --board sim --data t.csv --out tensorflow.ckpt", "a file from elsewhere"),
        ("learn m.ckpt --board sim --data t.csv --out ./m.ckpt", "the model itself"),
        ("learn signed.emb --board sim --data t.csv --out m.ckpt", "a trained or imported model"),
        ("pull m.ckpt --board sim --allow-pull --data t.csv --out m.ckpt", "the model itself"),
        ("pull m.ckpt --board sim --allow-pull --out signing.key", "another kind of file"),
    ] {
        desk.run(line).refused(&[cause]);
        assert!(contents(desk.0.path()) == before, "{line}");
    }
}

#[test]
fn a_command_replaces_its_own_earlier_file() {
    let desk = Desk::new();
    for line in [
        "export m.ckpt --out own.onnx",
        "export m.ckpt --board sim --out own.bin",
        "flash m.ckpt --board microbit --out own",
    ] {
        desk.run(line).text();
        desk.run(line).text();
    }
}

#[test]
fn a_run_never_replaces_another_programs_file() {
    let desk = Desk::new();
    for name in ["model.ckpt", "model.emb", "metrics.json", "report.html"] {
        let path = desk.file("run").join(name);
        fs::create_dir_all(desk.file("run")).unwrap();
        fs::write(&path, r#"{ "notes": [] }"#).unwrap();
        for line in [TRAIN, IMPORT, "fit t.csv --target Churn --board sim --flash 4000 --out run"] {
            let refused = desk.run(line);
            refused.refused(&[name, "not Emberling's"]);
            assert!(!refused.stderr.contains("Training") && desk.listing() == name, "{line}");
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), r#"{ "notes": [] }"#);
        fs::remove_file(path).unwrap();
    }
}

#[test]
fn nothing_of_an_earlier_run_stays_beside_a_new_checkpoint() {
    let (desk, trained) = (Desk::new(), "metrics.json model.ckpt recipe.toml report.html");
    for (line, files) in [(TRAIN, trained), (TRAIN, trained), (IMPORT, "model.ckpt"), (TRAIN, trained)] {
        desk.run(line).text();
        assert_eq!(desk.listing(), files, "{line}");
        desk.run("export run/model.ckpt --board sim --out run/model.emb").text();
    }
}

#[test]
fn a_learned_model_and_a_signed_image_outlive_the_next_run() {
    let desk = Desk::new();
    desk.run(TRAIN).text();
    let mut learned = Checkpoint::load(desk.file("m.ckpt")).unwrap();
    learned.provenance.origin = Origin::Derived;
    learned.save(desk.file("run/model.ckpt")).unwrap();
    desk.save_signed("run/model.emb");
    let signed = fs::read(desk.file("run/model.emb")).unwrap();
    desk.run(TRAIN).text();
    assert!(Checkpoint::load(desk.file("run/model-earlier.ckpt")).unwrap() == learned);
    assert!(fs::read(desk.file("run/model-earlier.emb")).unwrap() == signed && !desk.file("run/model.emb").exists());
}

#[test]
fn two_runs_never_share_a_folder() {
    let desk = Desk::new();
    let endless = "data.path = 't.csv'\ntarget.column = 'Churn'\ntraining = { rate = 0.001, epochs = 1000000 }";
    fs::write(desk.file("endless.toml"), endless).unwrap();
    let mut first = desk.command("train endless.toml --backend cpu --out run").stderr(Stdio::piped()).spawn().unwrap();
    let has_begun =
        BufReader::new(first.stderr.take().unwrap()).lines().any(|line| line.unwrap().contains("Training on"));
    let others = [TRAIN, IMPORT].map(|line| desk.run(line));
    first.kill().unwrap();
    first.wait().unwrap();
    assert!(has_begun);
    others.iter().for_each(|other| other.refused(&["another run is writing to run"]));
    desk.run(TRAIN).text();
}
