//! Learning on the device.

mod drift;
mod feedback;
mod references;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use emberling::Head;
use emberling_model::{Checkpoint, Origin};
use emberling_table::datasets::{self, Dataset};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::harness::{Run, command, emberling, look_alike, number, run, trained};

/// An empty folder that stays, so that a run can be repeated by hand.
fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("learning").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// New customers of the look-alike, in `folder`. `leaves` gives each one's label from the line and its number.
fn customers(folder: &Path, leaves: fn(usize, &str) -> bool) -> PathBuf {
    let (table, path) = (datasets::churn_look_alike(600, 1), folder.join("customers.csv"));
    let relabel = |(number, line): (usize, &str)| match number {
        0 => format!("{line}\n"),
        _ => format!("{},{}\n", line.rsplit_once(',').unwrap().0, if leaves(number, line) { "Yes" } else { "No" }),
    };
    fs::write(&path, table.lines().enumerate().map(relabel).collect::<String>()).unwrap();
    path
}

fn learn(data: &Path, out: &Path, flags: &[&str]) -> Run {
    run(command().arg("learn").arg(look_alike().checkpoint).arg("--data").arg(data).arg("--out").arg(out).args(flags))
}

#[test]
fn what_the_m4f_learns_comes_back_calibrated_and_fits_a_smaller_board() {
    let folder = folder("derived");
    let (data, out) = (customers(&folder, |_, line| line.contains("Female")), folder.join("learned.ckpt"));
    let flags = ["--layers", "all", "--epochs", "1", "--json", "--board"];
    let summary = learn(&data, &out, &[&flags[..], &["mps2-an386"]].concat()).json();
    assert!(
        summary["kept"] == true && number(&summary, "before.roc_auc") < 0.7 && number(&summary, "after.roc_auc") > 0.95
    );
    learn(&data, &folder.join("simulated.ckpt"), &[&flags[..], &["sim"]].concat()).json();
    let [learned, simulated, parent] = [out.clone(), folder.join("simulated.ckpt"), look_alike().checkpoint]
        .map(|path| Checkpoint::load(path).unwrap());
    assert!(learned == simulated);

    assert_eq!((learned.provenance.origin, &learned.feature_names), (Origin::Derived, &parent.feature_names));
    assert!(learned.network.dense().all(|layer| layer.norm.is_none()) && learned.calibration != parent.calibration);
    assert!(matches!(learned.head(), Head::Binary { slope, .. } if slope != 1.0) && learned.quality.len() == 2);
    assert!(number(&emberling!("eval", out, "--data", data, "--json").json(), "metrics.roc_auc") > 0.95);
    emberling!("export", out, "--board", "microbit", "--out", folder.join("small.emb")).text();
}

#[test]
fn a_log_is_not_judged_on_the_neighbours_of_its_training_rows() {
    let (folder, mut rng) = (folder("log"), ChaCha8Rng::seed_from_u64(0));
    // Each column wanders on its own, so the inputs say nothing of the target but where in the log a row lies.
    let mut values = [0.0_f32; 7];
    let mut line = |_| {
        values = values.map(|value| 0.995 * value + 0.1 * rng.random_range(-1.7..1.7));
        values.map(|value| value.to_string()).join(",") + "\n"
    };
    let [old, new] = ["old.csv", "new.csv"].map(|name| {
        fs::write(folder.join(name), format!("a,b,c,d,e,f,y\n{}", (0..3_000).map(&mut line).collect::<String>()))
            .unwrap();
        folder.join(name)
    });
    emberling!("train", old, "--target", "y", "--epochs", "2", "--backend", "cpu", "--out", folder.join("run")).text();
    let (model, out) = (folder.join("run/model.ckpt"), folder.join("learned.ckpt"));
    let learned = emberling!("learn", model, "--board=sim", "--layers=all", "--data", new, "--out", out, "--json");
    assert!(learned.stderr.contains("blocks of consecutive rows"), "{}", learned.stderr);
    assert_eq!(learned.json()["kept"], false);
}

#[test]
fn noise_and_absurd_rates_leave_the_model_as_it_was() {
    let (folder, parent) = (folder("guards"), fs::read(look_alike().checkpoint).unwrap());
    let out = folder.join("learned.ckpt");
    type Labels = fn(usize, &str) -> bool;
    let cases: [(Labels, &str); 3] = [
        (|number, _| number % 3 == 0, "0.003"),
        (|_, line| line.contains("Female"), "1e4"),
        (|_, line| line.contains("Female"), "1e30"),
    ];
    for (labels, rate) in cases {
        let summary = learn(
            &customers(&folder, labels),
            &out,
            &["--board", "mps2-an386", "--rate", rate, "--epochs", "2", "--json"],
        )
        .json();
        assert!(
            summary["kept"] == false && summary["before"] == summary["after"] && summary["erased_pages"] == 0,
            "{summary}"
        );
        assert!(fs::read(&out).unwrap() == parent);
    }
}

#[test]
fn what_cannot_be_learned_is_refused_with_the_reason() {
    let folder = folder("refusals");
    let (data, out) = (look_alike().data, folder.join("learned.ckpt"));
    learn(&data, &out, &["--board", "microbit", "--layers", "all"]).refused(&["bytes of RAM", "fewer layers"]);
    learn(&data, &out, &["--board", "sim", "--rows", "50"]).refused(&["50 labelled rows", "too few"]);
    learn(&data, &out, &["--board", "sim", "--layers", "9"]).refused(&["no more than the network has"]);
    learn(&data, &out, &["--board", "sim", "--weight-decay", "2"]).refused(&["weight decay"]);
    assert_eq!(learn(&data, &out, &["--board", "sim", "--rate", "NaN"]).code, Some(2));
    assert!(!out.exists());
}

#[cfg(unix)]
#[test]
fn a_board_on_a_port_keeps_what_it_learned_until_it_is_reset() {
    use emberling_firmware::{Board, Emulator, Options};

    let (folder, board) = (folder("port"), Board::Mps2An386);
    let (data, out) = (customers(&folder, |_, line| line.contains("Month-to-month")), folder.join("learned.ckpt"));
    let factory =
        emberling_model::Model::load(look_alike().checkpoint).unwrap().image_for(None, board.layout()).unwrap();
    let plug = |learn| {
        let options = Options { learn, allow_pull: true, ..Options::default() };
        crate::device::port::Cable::to(Emulator::start(board, &factory.image(), &options).unwrap())
    };
    let on = |port: &str, flags: &[&str]| {
        learn(
            &data,
            &out,
            &[&["--board", board.name(), "--port", port, "--epochs", "1", "--rows", "250", "--json"], flags].concat(),
        )
    };
    let plain = plug(false);
    on(&plain.name, &[]).refused(&["not built to learn", "--learn"]);
    plain.unplug();

    let cable = plug(true);
    let first = on(&cable.name, &[]).json();
    let again = folder.join("again.ckpt");
    let from_learned = emberling!(
        "learn",
        out,
        "--board",
        board.name(),
        "--port",
        cable.name,
        "--data",
        data,
        "--out",
        again,
        "--epochs=1",
        "--rows=250",
        "--rate=1e-9",
        "--json"
    );
    assert!(from_learned.json()["before"] == first["after"] && fs::read(again).unwrap() == fs::read(&out).unwrap());

    // What the test rows turn down does not serve on the board either.
    let other =
        customers(&self::folder("port-other"), |_, line| line.contains("Two year") || line.contains("Month-to-month"));
    let flags = ["--board", board.name(), "--port", &cable.name, "--epochs=1", "--rows=250", "--json", "--test"];
    assert_eq!(learn(&other, &out, &[&flags[..], &[data.to_str().unwrap()]].concat()).json()["reason"], "test");
    assert!(first["kept"] == true && on(&cable.name, &[]).json()["before"] == first["after"]);
    let pulled = emberling!("pull", "--port", cable.name, "--out", out, "--data", data, "--json").json();
    assert!(pulled["learned_layers"] == 1 && on(&cable.name, &["--reset"]).json() == first);
    cable.unplug();
}

#[test]
fn pull_derives_a_checkpoint_from_rows() {
    let (model, out) = (look_alike(), folder("pull").join("pulled.ckpt"));
    emberling!("pull", model.checkpoint, "--board", "sim", "--allow-pull", "--out", out).refused(&["--data"]);
    emberling!("pull", model.checkpoint, "--board", "sim", "--allow-pull", "--out", out, "--data", model.data).text();
    let auc = |path: &Path| number(&emberling!("eval", path, "--data", model.data, "--json").json(), "metrics.roc_auc");
    assert!((auc(&out) - auc(&model.checkpoint)).abs() < 0.005);
}

/// Cycles are counted, not timed, so they are the same on every machine.
#[test]
fn a_step_takes_a_fraction_of_aifes_s_cycles_and_ram() {
    let targets = [(Dataset::Concrete, 79_711.0, 401_832.0, 24.0), (Dataset::Churn, 843_646.0, 4_307_131.0, 230.0)];
    for (dataset, sgd, adam, kilobytes) in targets {
        let Some(model) = trained(dataset) else { continue };
        for (step, most) in [("sgd", sgd), ("adam", adam)] {
            let mut bench = command();
            bench.arg("bench").arg(&model.checkpoint).arg("--data").arg(&model.data);
            let cost = run(bench.args(["--board", "mps2-an386", "--rows", "3", "--step", step, "--json"])).json();
            assert!(number(&cost, "cycles.max") <= most, "{cost}");
            assert!(step == "adam" || number(&cost, "ram_bytes") <= kilobytes * 1024.0, "{cost}");
        }
    }
}

#[test]
fn the_saved_benchmark_of_a_step_checks_itself() {
    let (model, elf) = (look_alike(), folder("bench").join("step.elf"));
    emberling!(
        "bench",
        model.checkpoint,
        "--board",
        "mps2-an386",
        "--data",
        model.data,
        "--rows",
        "2",
        "--step",
        "sgd",
        "--elf",
        elf
    )
    .text();
    let mut qemu = Command::new("qemu-system-arm");
    run(qemu.args(["-M", "mps2-an386", "-display", "none", "-semihosting", "-kernel"]).arg(elf)).text();
}

#[test]
fn the_button_example_links_with_no_panic() {
    let folder = folder("button");
    let (table, recipe) =
        (folder.join("comfort.csv"), concat!(env!("CARGO_MANIFEST_DIR"), "/../../boards/button/comfort.toml"));
    let row = |quarter: u32| format!("{},{}\n", 10.0 + quarter as f32 / 4.0, if quarter > 64 { "yes" } else { "no" });
    fs::write(&table, ["celsius,too_warm\n".to_owned()].into_iter().chain((0..100).map(row)).collect::<String>())
        .unwrap();
    emberling!("train", recipe, "--data", table, "--backend", "cpu", "--out", folder).text();
    let flash = |model: PathBuf| {
        emberling!(
            "flash",
            model,
            "--board",
            "microbit",
            "--button",
            "--key",
            folder.join("key"),
            "--out",
            folder.join("button.hex")
        )
    };
    flash(folder.join("model.ckpt")).text();
    flash(look_alike().checkpoint).refused(&["one column"]);
}
