//! `bench`, `doctor`, `flash` and `new`, and the firmware of every board.

mod bench;
mod flash;
mod new;

use emberling_firmware::Board;
use emberling_table::datasets::Dataset;

use crate::harness::{command, emberling, look_alike, run, trained};

#[test]
fn a_model_beyond_the_flash_is_refused_with_both_sizes() {
    let Some(model) = trained(Dataset::Fashion) else { return };
    for verb in ["verify", "bench"] {
        let in_f32 = emberling!(verb, model.checkpoint, "--board=microbit", "--data", model.data, "--precision=f32");
        in_f32.refused(&["bytes of flash", "microbit has", "--precision"]);
    }
}

#[test]
fn doctor_finds_every_board_and_names_what_is_missing() {
    let report = emberling!("doctor", "--json").json();
    let boards = report["boards"].as_array().unwrap();
    assert_eq!(boards.len(), Board::ALL.len());
    assert!(boards.iter().all(|board| board["ready"] == true), "{report}");

    let nothing = tempfile::tempdir().unwrap();
    let bare = |arguments: &[&str]| run(command().env("PATH", nothing.path()).args(arguments));
    assert!(bare(&["doctor"]).text().contains("qemu-system-riscv32 is missing"));
    bare(&["doctor", "--board", "microbit"]).refused(&["cargo is missing", "rustup.rs"]);
    let model = look_alike();
    let (checkpoint, data) = (model.checkpoint.to_str().unwrap(), model.data.to_str().unwrap());
    bare(&["bench", checkpoint, "--board", "microbit", "--data", data]).refused(&["qemu-system-arm is missing"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_command_leaves_no_emulator_behind() {
    use std::process::Stdio;
    use std::time::{Duration, Instant};

    fn eventually<T>(seconds: u64, find: impl Fn() -> Option<T>) -> T {
        let deadline = Instant::now() + Duration::from_secs(seconds);
        loop {
            match find() {
                Some(found) => return found,
                None => assert!(Instant::now() < deadline, "waited for {seconds} seconds"),
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    let (model, temporary) = (look_alike(), tempfile::tempdir().unwrap());
    // QEMU and its minder are the only processes with this folder on their command lines.
    let started = || {
        let lines = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
        lines.filter(|line| String::from_utf8_lossy(line).contains(temporary.path().to_str().unwrap())).count()
    };
    emberling_firmware::Program::Server.build(Board::Mps2An386).unwrap();
    let mut verify = command();
    verify.arg("verify").arg(&model.checkpoint).args(["--board", "mps2-an386", "--data"]).arg(&model.data);
    let mut verify = verify.env("TMPDIR", temporary.path()).stdout(Stdio::null()).spawn().unwrap();
    eventually(120, || (started() == 2).then_some(()));
    verify.kill().unwrap();
    verify.wait().unwrap();
    eventually(30, || (started() == 0 && temporary.path().read_dir().unwrap().count() == 0).then_some(()));
}
