//! `bench`, `doctor`, `flash` and `new`, and the firmware of every board.

mod bench;
mod flash;
#[cfg(target_os = "linux")]
mod mishaps;
mod new;
#[cfg(unix)]
mod surroundings;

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
