//! Scoring and updating models over the link.

use std::path::{Path, PathBuf};

use emberling_firmware::Board;
use emberling_model::{Checkpoint, Model};
use emberling_table::datasets::Dataset;

use crate::customers::parse;
use crate::generated::Generated;
use crate::harness::{Trained, command, emberling, look_alike, number, run, trained};

/// The look-alike's model with another bias in its second layer.
fn changed_model(folder: &Path) -> PathBuf {
    let mut checkpoint = Checkpoint::load(look_alike().checkpoint).unwrap();
    checkpoint.network.dense_mut().nth(1).unwrap().biases.iter_mut().for_each(|bias| *bias += 0.25);
    let path = folder.join("changed.ckpt");
    checkpoint.save(&path).unwrap();
    path
}

/// Gives `max_error_vs_burn`, after checking that every row agreed.
fn verify(model: &Trained, board: Board, precision: &str, rows: usize) -> f64 {
    let (Trained { checkpoint, data, .. }, board, count) = (model, board.name(), rows.to_string());
    let run = emberling!(
        "verify",
        checkpoint,
        "--board",
        board,
        "--data",
        data,
        "--precision",
        precision,
        "--rows",
        count,
        "--json"
    );
    let json = run.json();
    assert_eq!((number(&json, "rows"), number(&json, "mismatches")), (rows as f64, 0.0), "{board}, {precision}");
    number(&json, "max_error_vs_burn")
}

#[test]
fn the_m4_scores_every_churn_row_as_the_host_does() {
    let Some(model) = trained(Dataset::Churn) else { return };
    assert!(verify(&model, Board::Mps2An386, "int8", 7_043) > 1e-4, "int8 cannot be that close to Burn");
    assert!(verify(&model, Board::Mps2An386, "f32", 1_000) <= 1e-4);
}

#[test]
fn the_m4_and_the_microbit_score_fashion_as_the_host_does() {
    let Some(model) = trained(Dataset::Fashion) else { return };
    verify(&model, Board::Mps2An386, "int8", 1_000);
    assert!(verify(&model, Board::Mps2An386, "f32", 50) <= 1e-4);
    verify(&model, Board::Microbit, "int8", 20);
}

#[test]
fn every_board_verifies_and_writes_the_host_s_scores() {
    let (model, folder) = (look_alike(), tempfile::tempdir().unwrap());
    let (table, few) = (std::fs::read_to_string(&model.data).unwrap(), folder.path().join("few.csv"));
    std::fs::write(&few, table.split_inclusive('\n').take(41).collect::<String>()).unwrap();
    let on_host = emberling!("score", model.checkpoint, "--data", few, "--logits");
    for board in [Board::Sim].into_iter().chain(Board::EMULATED) {
        verify(&model, board, "int8", 40);
        verify(&model, board, "int4", 10);
        // In f32 the model is larger than the micro:bit's flash has room for.
        if board != Board::Microbit {
            assert!(verify(&model, board, "f32", 10) <= 1e-4);
        }
        let on_board = emberling!("score", model.checkpoint, "--data", few, "--logits", "--board", board.name());
        assert_eq!(on_board.text(), on_host.text(), "{board}");
    }
}

#[test]
fn verify_fails_when_the_device_holds_another_model() {
    let (Trained { checkpoint, data, .. }, folder) = (look_alike(), tempfile::tempdir().unwrap());
    let other = changed_model(folder.path());
    let run = emberling!(
        "verify",
        checkpoint,
        "--board",
        "mps2-an386",
        "--data",
        data,
        "--rows",
        "20",
        "--factory",
        other,
        "--json"
    );
    run.refused(&["20 of 20 rows differ", "row 1 (", "line 2", "in layer 2", "different model"]);
    let json = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((number(&json, "mismatches"), number(&json, "first_difference.layer")), (20.0, 2.0));
}

#[test]
fn verify_fails_when_f32_strays_from_burn() {
    let (Trained { checkpoint, data, .. }, folder) = (look_alike(), tempfile::tempdir().unwrap());
    // Outputs this large have no digits left for the tolerance, so two orders of summing must part.
    let (mut loud, path) = (Checkpoint::load(checkpoint).unwrap(), folder.path().join("loud.ckpt"));
    loud.network.dense_mut().last().unwrap().weights.iter_mut().for_each(|weight| *weight *= 1e5);
    loud.save(&path).unwrap();
    emberling!("verify", path, "--board", "sim", "--data", data, "--precision", "f32").refused(&["differ from Burn's"]);
}

#[test]
fn verify_fails_an_integer_model_that_is_far_worse_than_export_measured() {
    let table = Generated::new(600, 4, |x, noise| (x[0] * x[1] + x[2] + 0.1 * noise).to_string());
    table.train("y", "training = { epochs = 30, rate = 1e-2 }");
    let (path, data) = (table.out().join("model.ckpt"), table.path());
    let verify = |precision| emberling!("verify", path, "--board", "sim", "--data", data, "--precision", precision);
    let mut sound = Checkpoint::load(&path).unwrap();
    for has_figures in [true, false] {
        if !has_figures {
            sound.provenance.metrics.clear();
        }
        sound.save(&path).unwrap();
        verify("int8").text();
        verify("int4").text();

        // Ranges that are far too narrow saturate the hidden units' codes, on the host and the device alike.
        let mut broken = sound.clone();
        broken.calibration.spreads.iter_mut().skip(1).flatten().for_each(|unit| unit.ceiling /= 20.0);
        broken.save(&path).unwrap();
        verify("int8").refused(&["differ from Burn's", "table.csv, line"]);
        verify("f32").text();
    }
}

#[test]
fn verify_fails_an_import_on_rows_that_its_codes_cannot_hold() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../exchange/tests/fixtures");
    let (model, wide) = (fixtures.join("sklearn_regression.onnx"), fixtures.join("pumps.csv"));
    let rows = parse(&std::fs::read_to_string(&wide).unwrap());
    let shrunk = |row: &Vec<String>| {
        let near_first = |(cell, first): (&String, &String)| {
            (0.1 * cell.parse::<f64>().unwrap() + 0.9 * first.parse::<f64>().unwrap()).to_string()
        };
        row.iter().zip(&rows[1]).take(6).map(near_first).collect::<Vec<_>>().join(",") + "\n"
    };
    let narrow = Generated::of(&(rows[0][..6].join(",") + "\n" + &rows[1..].iter().map(shrunk).collect::<String>()));
    emberling!("import", model, "--data", narrow.path(), "--out", narrow.out()).text();
    let checkpoint = narrow.out().join("model.ckpt");
    let verify = |data: &Path, precision| {
        emberling!("verify", checkpoint, "--board", "sim", "--data", data, "--precision", precision)
    };
    verify(&narrow.path(), "int8").text();
    verify(&wide, "int8").refused(&["that export measured", "pumps.csv, line", "--precision f32"]);
    verify(&wide, "f32").text();
}

#[test]
fn a_board_without_an_emulator_needs_a_port() {
    let Trained { checkpoint, data, .. } = look_alike();
    emberling!("verify", checkpoint, "--board", "pico", "--data", data).refused(&["no emulator", "--port"]);
    emberling!("logs", "--port", "/nonexistent/ttyACM0").refused(&["cannot open the port"]);
}

#[test]
fn the_microbit_has_two_slots_for_churn_and_one_for_fashion() {
    let folder = tempfile::tempdir().unwrap();
    let key = folder.path().join("signing.key");
    emberling_deploy::SigningKey::load_or_create(&key).unwrap();
    emberling!("push", look_alike().checkpoint, "--board", "microbit", "--key", key).text();
    let Some(fashion) = trained(Dataset::Fashion) else { return };
    emberling!("push", fashion.checkpoint, "--board", "microbit", "--key", key).refused(&[
        "too large",
        "two slots",
        "old model",
    ]);
}

#[test]
fn push_takes_no_board_ahead_of_the_clock_but_serves_one_that_is() {
    let (model, folder) = (look_alike().checkpoint, tempfile::tempdir().unwrap());
    let [key, ahead, next] = ["signing.key", "ahead.emb", "next.emb"].map(|name| folder.path().join(name));
    let signer = emberling_deploy::SigningKey::load_or_create(&key).unwrap();
    macro_rules! push {
        ($($argument:expr),*) => { emberling!("push", $($argument,)* "--board", "sim", "--key", key) };
    }
    let now = emberling_deploy::next_counter(0);
    for counter in [now + 86_400, 4_000_000_000, u32::MAX] {
        push!(model, "--counter", counter.to_string(), "--save", next).refused(&["block later updates"]);
    }
    assert!(!next.exists());
    push!(model, "--counter", now.to_string()).text();

    let image = Model::load(&model).unwrap().image_for(None, Board::Sim.layout()).unwrap();
    signer.sign(&image, 4_000_000_000).save(&ahead).unwrap();
    push!(ahead).refused(&["block later updates", "--resign"]);
    push!(ahead, "--as-is").text();
    push!(ahead, "--counter", "7").refused(&["--resign"]);
    push!(model, "--factory", ahead).refused(&["4000000000", "clock"]);
    push!(model, "--factory", ahead, "--counter", "4294967295").refused(&["block later updates", "4000000000"]);
    push!(model, "--factory", ahead, "--counter", "4000000001", "--save", next).text();
    push!(next, "--factory", ahead).text();
}

#[test]
fn a_board_takes_only_updates_for_its_own_product() {
    let (model, folder) = (look_alike().checkpoint, tempfile::tempdir().unwrap());
    let [key, pump, valve, update] =
        ["signing.key", "pump.emb", "valve.emb", "update.emb"].map(|name| folder.path().join(name));
    emberling_deploy::SigningKey::load_or_create(&key).unwrap();
    macro_rules! push {
        ($($argument:expr),*) => { emberling!("push", $($argument,)* "--board", "sim", "--key", key) };
    }
    for (product, image) in [("pump", &pump), ("valve", &valve)] {
        emberling!("export", model, "--board", "sim", "--product", product, "--out", image).text();
    }
    // An update is signed for the product of the board that it is first pushed to.
    push!(model, "--factory", pump, "--save", update).text();
    push!(update, "--factory", pump).text();
    push!(update, "--factory", valve).refused(&["another product", "old model"]);
    push!(update, "--factory", valve, "--as-is").refused(&["another product"]);
    push!(update, "--factory", valve, "--resign").refused(&["another product", "--product"]);
    push!(pump, "--factory", valve).refused(&["another product", "--product"]);
    push!(update, "--factory", valve, "--resign", "--product", "valve").text();
    push!(model, "--factory", valve, "--product", "pump").refused(&["another product than --product"]);
    push!(update, "--product", "valve").refused(&["--resign"]);
}

#[test]
fn a_rehearsal_saves_no_image_under_a_throwaway_key() {
    let (model, folder) = (look_alike().checkpoint, tempfile::tempdir().unwrap());
    let saved = folder.path().join("signed.emb");
    let rehearsal = || {
        let mut command = command();
        command.arg("push").arg(&model).args(["--board", "sim"]).env("EMBERLING_KEY", folder.path().join("absent.key"));
        command
    };
    run(&mut rehearsal()).text();
    run(rehearsal().arg("--save").arg(&saved)).refused(&["absent.key", "no such file"]);
    assert!(!saved.exists());
}

#[test]
fn pull_is_off_unless_it_is_built_in() {
    let (model, folder) = (look_alike().checkpoint, tempfile::tempdir().unwrap());
    let (exported, pulled) = (folder.path().join("exported.emb"), folder.path().join("pulled.emb"));
    emberling!("pull", model, "--board", "sim", "--out", pulled).refused(&["off", "--allow-pull"]);
    assert!(!pulled.exists());
    emberling!("pull", model, "--board", "sim", "--out", pulled, "--allow-pull").text();
    run(command()
        .arg("export")
        .arg(&model)
        .args(["--board", "sim", "--out"])
        .arg(&exported)
        .env("SOURCE_DATE_EPOCH", "0"))
    .text();
    assert!(std::fs::read(pulled).unwrap() == std::fs::read(exported).unwrap());
}

#[test]
fn drift_passes_the_training_table_and_names_a_renamed_category() {
    let (Trained { checkpoint, data, .. }, folder) = (look_alike(), tempfile::tempdir().unwrap());
    let json = emberling!("drift", checkpoint, "--board", "sim", "--data", data, "--json").json();
    assert_eq!((number(&json, "rows"), &json["drifted"]), (1_000.0, &false.into()));

    let renamed = folder.path().join("renamed.csv");
    std::fs::write(&renamed, std::fs::read_to_string(&data).unwrap().replace("Fiber optic", "FTTH")).unwrap();
    let run = emberling!("drift", checkpoint, "--board", "sim", "--data", renamed);
    run.refused(&["drifted", "unknown"]);
    assert!(run.stdout.contains("DRIFTED  last in \"InternetService\""), "{}", run.stdout);
}

#[cfg(unix)]
pub mod port {
    use std::io::{Read, Write};
    use std::sync::Arc;
    use std::thread::JoinHandle;
    use std::time::Duration;

    use emberling_deploy::{Device, Port, SigningKey};
    use emberling_firmware::{Emulator, Options};
    use emberling_table::{Records, Table};
    use serialport::{SerialPort, TTYPort};

    use super::*;

    /// A pseudo-terminal with an emulated board behind it, like the USB cable of a real one.
    pub struct Cable {
        pub name: String,
        /// Held open between commands. The carrier stops once it is the only one left that holds it.
        plug: Arc<TTYPort>,
        carrier: JoinHandle<()>,
    }

    impl Cable {
        pub fn to(mut board: Emulator) -> Self {
            const MOMENT: Duration = Duration::from_millis(1);
            let (mut far, near) = TTYPort::pair().unwrap();
            let (name, plug) = (near.name().unwrap(), Arc::new(near));
            let plugged = Arc::clone(&plug);
            let carrier = std::thread::spawn(move || {
                let mut bytes = [0; 4096];
                while Arc::strong_count(&plugged) > 1 {
                    far.set_timeout(MOMENT).unwrap();
                    let count = far.read(&mut bytes).unwrap_or(0);
                    board.send(&bytes[..count]).unwrap();
                    let count = board.receive(&mut bytes, MOMENT).unwrap();
                    far.set_timeout(Duration::from_secs(10)).unwrap();
                    far.write_all(&bytes[..count]).unwrap();
                }
            });
            Self { name, plug, carrier }
        }

        pub fn unplug(self) {
            drop(self.plug);
            self.carrier.join().unwrap();
        }
    }

    #[test]
    fn a_board_that_has_learned_is_taken_at_its_word() {
        // Class 1 is rare at first, so that the image's calibration is far from that of the learned layers.
        let before = Generated::new(600, 2, |x, noise| (x[0] + 0.5 * noise > 0.7).to_string());
        let after = Generated::new(400, 2, |x, noise| (x[0] + 0.5 * noise > -0.2).to_string());
        before.train("y", "network.hidden = [8]\ntraining = { epochs = 30, rate = 1e-2, balance = true }");
        let (old, learned, data) = (before.out().join("model.ckpt"), before.out().join("learned.ckpt"), after.path());
        let factory = Model::load(&old).unwrap().image_for(None, Board::Mps2An386.layout()).unwrap();
        let options = Options { learn: true, allow_pull: true, ..Options::default() };
        let cable = Cable::to(Emulator::start(Board::Mps2An386, &factory.image(), &options).unwrap());
        macro_rules! on_port {
            ($($argument:expr),*) => {
                emberling!($($argument,)* "--data", data, "--board", "mps2-an386", "--port", cable.name)
            };
        }
        assert_eq!(on_port!("learn", old, "--out", learned, "--epochs", "2", "--json").json()["kept"], true);

        let (table, plan) = (Table::from_csv("after", &std::fs::read(&data).unwrap()).unwrap(), factory.image().plan());
        let records = Records::bind(&table, &plan).unwrap();
        let record = |row| {
            let mut record = Vec::new();
            records.get(row, &mut record);
            record
        };
        let said = Device::open(&cable.name, Port::BAUD).unwrap().score_all((0..table.rows()).map(record)).unwrap();
        for model in [&old, &learned] {
            let scores = parse(on_port!("score", model).text());
            for (line, answer) in scores[1..].iter().zip(said.iter().map(|scored| scored.answer)) {
                assert_eq!(
                    (Some(u32::from(line[0] == "true")), line[1].parse().ok()),
                    (answer.class, answer.probability)
                );
            }
            assert_eq!(scores.len(), 1 + said.len());
            assert!(on_port!("drift", model, "--json").json()["figures"]["answer_mean"]["expected"].is_null());
        }
        let verified = on_port!("verify", learned, "--json").json();
        assert_eq!((number(&verified, "mismatches"), &verified["has_learned"]), (0.0, &true.into()));
        on_port!("verify", old).refused(&["the board has learned"]);
        on_port!("bench", old, "--rows", "3").text();

        let mut other = Checkpoint::load(&learned).unwrap();
        other.network.dense_mut().nth(1).unwrap().biases[0] += 0.01;
        other.save(&learned).unwrap();
        on_port!("verify", learned).refused(&["the board has learned"]);
        on_port!("score", learned).refused(&["the board has learned"]);
        cable.unplug();
    }

    #[test]
    fn a_board_on_a_port_lives_through_an_update() {
        let (Trained { checkpoint: old, data, .. }, folder) = (look_alike(), tempfile::tempdir().unwrap());
        let (new, file) = (changed_model(folder.path()), |name| folder.path().join(name));
        let (key, other_key) = (file("signing.key"), file("other.key"));
        SigningKey::load_or_create(&other_key).unwrap();
        let public_key = Some(SigningKey::load_or_create(&key).unwrap().public());
        let factory = Model::load(&old).unwrap().image_for(None, Board::Microbit.layout()).unwrap();
        let options = Options { public_key, allow_pull: true, ..Options::default() };
        let board = Emulator::start(Board::Microbit, &factory.image(), &options).unwrap();
        let (elf, cable) = (board.elf().to_owned(), Cable::to(board));
        let port = cable.name.clone();
        macro_rules! on_port {
            ($($argument:expr),*) => { emberling!($($argument,)* "--board", "microbit", "--port", port) };
        }

        on_port!("verify", old, "--data", data, "--rows", "20").text();
        on_port!("verify", new, "--data", data, "--rows", "5").refused(&["layer 2", "different model"]);
        on_port!("score", new, "--data", data).refused(&["different model"]);

        factory.save(file("unsigned.emb")).unwrap();
        on_port!("push", file("unsigned.emb"), "--as-is").refused(&["unsigned", "old model"]);
        on_port!("push", new, "--key", other_key).refused(&["another key"]);
        on_port!("push", new, "--key", key, "--save", file("signed.emb")).text();
        on_port!("push", file("signed.emb")).refused(&["replay", "old model"]);
        on_port!("verify", new, "--data", data, "--rows", "20").text();
        assert_eq!(number(&on_port!("drift", new, "--json").json(), "rows"), 20.0);

        let table = std::fs::read_to_string(&data).unwrap();
        std::fs::write(file("few.csv"), table.split_inclusive('\n').take(11).collect::<String>()).unwrap();
        let on_host = emberling!("score", new, "--data", file("few.csv"));
        assert_eq!(on_port!("score", new, "--data", file("few.csv")).text(), on_host.text());

        on_port!("bench", new, "--data", data, "--rows", "3").text();

        emberling!("pull", "--port", port, "--out", file("pulled.emb")).text();
        assert!(std::fs::read(file("pulled.emb")).unwrap() == std::fs::read(file("signed.emb")).unwrap());

        emberling!("logs", "--port", port).refused(&["--elf"]);
        let log = emberling!("logs", "--port", port, "--elf", elf);
        assert!(log.text().contains("INFO installed update") && log.text().contains("Replayed"), "{}", log.stdout);
        cable.unplug();
    }
}
