//! TFLite files, ONNX graphs with convolutions, and NumPy arrays, from `import` to the boards.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use emberling::Precision;
use emberling_firmware::Board;
use emberling_model::Model;
use tempfile::TempDir;

use crate::harness::{emberling, number, skip};

const REAL: [&str; 8] = ["kws", "ic", "vww", "ad", "person_detect", "micro_speech", "har", "hello_world"];

/// A generated model, without its extension. `make_tflite.py` wrote it, and what its own runtime gives.
fn generated(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../exchange/tests/fixtures/tflite").join(name)
}

/// Likewise a published one, in the folder that `EMBERLING_TFLITE` names.
fn real(name: &str) -> Option<PathBuf> {
    let found = std::env::var_os("EMBERLING_TFLITE").map(|folder| Path::new(&folder).join(name));
    if found.is_none() {
        skip("the folder of TFLite models");
    }
    found
}

/// No value differs by more than `tolerance` times the largest.
fn assert_close(what: &str, found: &[f32], expected: &[f32], tolerance: f32) {
    let size = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
    let is_close = |(found, expected): (&f32, &f32)| (found - expected).abs() <= tolerance * size;
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_close),
        "{what}: {found:?} against {expected:?}"
    );
}

struct Imported {
    folder: TempDir,
    checkpoint: PathBuf,
    data: PathBuf,
}

impl Imported {
    fn new(model: &Path, is_calibrated: bool) -> Self {
        let (folder, data) = (tempfile::tempdir().unwrap(), model.with_extension("npz"));
        let file = if model.extension().is_some() { model.into() } else { model.with_extension("tflite") };
        match is_calibrated {
            true => emberling!("import", file, "--out", folder.path(), "--data", data).text(),
            false => emberling!("import", file, "--out", folder.path()).text(),
        };
        Self { checkpoint: folder.path().join("model.ckpt"), folder, data }
    }

    fn logits(&self, model: &Path, precision: &str) -> Vec<f32> {
        let run = emberling!("score", model, "--data", self.data, "--logits", "--precision", precision);
        let mut lines = run.text().lines().map(|line| line.split(','));
        let is_logit = Vec::from_iter(lines.next().unwrap().map(|name| name.starts_with("logit")));
        lines
            .flat_map(|cells| cells.zip(&is_logit).filter(|cell| *cell.1).map(|cell| cell.0.parse().unwrap()))
            .collect()
    }

    /// The archive's `logits`.
    fn expected(&self) -> Vec<f32> {
        let (mut archive, mut bytes) = (zip::ZipArchive::new(File::open(&self.data).unwrap()).unwrap(), Vec::new());
        archive.by_name("logits.npy").unwrap().read_to_end(&mut bytes).unwrap();
        let start = 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
        bytes[start..].as_chunks().0.iter().map(|&number| f32::from_le_bytes(number)).collect()
    }

    fn agrees(&self, model: &Path, tolerances: [(&str, f32); 2]) {
        for (precision, tolerance) in tolerances {
            assert_close(
                &format!("{}, {precision}", self.data.display()),
                &self.logits(model, precision),
                &self.expected(),
                tolerance,
            );
        }
    }

    fn verify(&self, model: &Path, board: Board, rows: &str) {
        let report =
            emberling!("verify", model, "--board", board.name(), "--data", self.data, "--rows", rows, "--json").json();
        assert_eq!(number(&report, "mismatches"), 0.0, "{board}, {}", self.data.display());
    }
}

#[test]
fn generated_int8_models_give_the_outputs_of_tflite_micro() {
    for seed in 0..18 {
        let model = Imported::new(&generated(&format!("int8_{seed:02}")), false);
        assert_eq!(model.logits(&model.checkpoint, "int8"), model.expected(), "model {seed}");
    }
}

#[test]
fn generated_f32_models_agree_with_litert_and_are_calibrated_for_int8() {
    for seed in (0..18).step_by(3) {
        let model = Imported::new(&generated(&format!("f32_{seed:02}")), true);
        model.agrees(&model.checkpoint, [("f32", 1e-5), ("int8", 0.05)]);
        model.verify(&model.checkpoint, Board::Sim, "6");
    }
}

#[test]
fn onnx_graphs_agree_with_onnx_runtime_and_survive_an_export() {
    // The QDQ graph is rounded by ONNX Runtime, and here only in int8.
    for (name, tolerance) in [("residual", 1e-5), ("signal", 1e-5), ("activations", 1e-5), ("quantized", 0.02)] {
        let model = Imported::new(&generated(&format!("../graphs/{name}.onnx")), true);
        model.agrees(&model.checkpoint, [("f32", tolerance), ("int8", 0.05)]);
        model.verify(&model.checkpoint, Board::Mps2An386, "24");
        let (Some(python), exported) = (crate::onnx::runtime::python(), model.folder.path().join("model.onnx")) else {
            continue;
        };
        emberling!("export", model.checkpoint, "--out", exported).text();
        const SCRIPT: &str = "import sys, numpy, onnxruntime\n\
            x = numpy.load(sys.argv[2])['x']\n\
            print(onnxruntime.InferenceSession(sys.argv[1]).run(['logits'], {'input': x.reshape(len(x), -1)})[0].ravel().tolist())";
        let run = crate::harness::run(Command::new(python).args(["-c", SCRIPT]).arg(exported).arg(&model.data));
        assert_close(name, &serde_json::from_str::<Vec<f32>>(run.text()).unwrap(), &model.expected(), tolerance);
    }
}

#[test]
fn a_final_sigmoid_can_predict_a_fraction() {
    let (folder, model) = (tempfile::tempdir().unwrap(), generated("../torch_binary_script.onnx"));
    let (rows, mut text) =
        (std::fs::read_to_string(generated("../pumps.csv")).unwrap(), String::from("a,b,c,d,e,f,share\n"));
    for (number, line) in rows.lines().skip(1).enumerate() {
        text += &format!("{},0.{}\n", Vec::from_iter(line.split(',').take(6)).join(","), number % 10);
    }
    let (table, checkpoint) = (folder.path().join("shares.csv"), folder.path().join("model.ckpt"));
    std::fs::write(&table, text).unwrap();
    emberling!("import", model, "--data", table, "--target", "share", "--out", folder.path()).text();
    assert_eq!(emberling!("inspect", checkpoint, "--json").json()["task"], "regression");
    let scores = emberling!("score", checkpoint, "--data", table);
    let mut predictions =
        scores.text().lines().skip(1).map(|line| line.split(',').next().unwrap().parse::<f32>().unwrap());
    assert!(predictions.all(|share| (0.0..=1.0).contains(&share)));
}

#[test]
fn published_models_give_the_outputs_of_tflite_micro_on_every_core_that_they_fit() {
    for name in REAL {
        let Some(model) = real(name).map(|path| Imported::new(&path, false)) else { return };
        assert_eq!(model.logits(&model.checkpoint, "int8"), model.expected(), "{name}");
        let fits_microbit = ["kws", "micro_speech", "har", "hello_world"].contains(&name);
        for board in Board::EMULATED.into_iter().filter(|&board| board != Board::Microbit || fits_microbit) {
            model.verify(&model.checkpoint, board, "3");
        }
    }
}

#[test]
fn published_models_stay_within_their_memory() {
    for (name, kilobytes, macs) in [("kws", 12, 2_656_768), ("ic", 40, 12_501_632), ("vww", 44, 3_900_000)] {
        let Some(model) = real(name).map(|path| Imported::new(&path, false)) else { return };
        let bench = emberling!(
            "bench",
            model.checkpoint,
            "--board",
            "mps2-an386",
            "--data",
            model.data,
            "--rows",
            "1",
            "--json"
        )
        .json();
        assert!(number(&bench, "ram_bytes") <= f64::from(kilobytes << 10), "{name}: {bench}");
        let layers = emberling!("inspect", model.checkpoint, "--json").json()["layers"].take();
        assert!(
            layers.as_array().unwrap().iter().map(|layer| number(layer, "macs")).sum::<f64>() <= f64::from(macs),
            "{name}"
        );
    }
}

#[test]
fn a_keyword_model_is_measured_pushed_and_taught() {
    let Some(model) = real("kws").map(|path| Imported::new(&path, false)) else { return };
    let (checkpoint, data, learned) = (&model.checkpoint, &model.data, model.folder.path().join("learned.ckpt"));
    assert!(emberling!("eval", checkpoint, "--data", data).text().contains("ccuracy"));
    emberling!("push", checkpoint, "--board", "sim").text();
    emberling!("learn", checkpoint, "--board", "sim", "--data", data, "--out", learned).text();
    let image = model.folder.path().join("model.emb");
    emberling!("export", checkpoint, "--board", "mps2-an386", "--out", image).text();
    model.verify(&image, Board::Mps2An386, "3");
    assert_eq!(
        Model::load(learned).unwrap().image_for(None, Board::Sim.layout()).unwrap().image().precision(),
        Precision::Int8
    );
}

#[test]
fn what_cannot_be_imported_is_refused_with_its_cause() {
    let (model, folder) = (generated("int8_00"), tempfile::tempdir().unwrap());
    let (bytes, path) = (std::fs::read(model.with_extension("tflite")).unwrap(), folder.path().join("model.tflite"));
    let import = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        emberling!("import", path, "--out", folder.path().join("out"))
    };
    import(&bytes[..bytes.len() / 2]).refused(&["model.tflite", "damaged or cut short"]);
    import(b"name,age\n").refused(&["not a TFLite file"]);
    import(&std::fs::read(generated("f32_00.tflite")).unwrap()).refused(&["--data"]);

    let imported = Imported::new(&model, false);
    emberling!("score", imported.checkpoint, "--data", imported.data, "--precision", "int4")
        .refused(&["int4", "perceptron"]);
    let (arrays, cut) = (std::fs::read(&imported.data).unwrap(), folder.path().join("cut.npz"));
    std::fs::write(&cut, &arrays[..arrays.len() - 40]).unwrap();
    emberling!("score", imported.checkpoint, "--data", cut).refused(&["cut.npz", "damaged or cut short"]);
}
