//! `emberling flash`, with binutils as the reference for its files and a script in place of probe-rs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use emberling_firmware::Board;
use emberling_model::Model;

use crate::harness::{Run, command, emberling, look_alike, run};

/// The model has a signature, so that `flash` does not date it and two files of it can be compared.
fn flash(folder: &Path, board: &str, flags: &[&str]) -> Command {
    let layout = board.parse::<Board>().unwrap().layout();
    let mut image = Model::load(look_alike().checkpoint).unwrap().image_for(None, layout).unwrap();
    image.sign(1, |_| [1; 64]);
    image.save(folder.join("model.emb")).unwrap();
    let mut flash = command();
    flash.current_dir(folder).args(["flash", "model.emb", "--board", board, "--key", "signing.key"]).args(flags);
    flash
}

fn write(folder: &Path, board: &str, file: &str) -> Run {
    run(&mut flash(folder, board, &["--out", file]))
}

/// The flash's contents according to objcopy.
fn binary(folder: &Path, format: &str, file: &str) -> Vec<u8> {
    let arguments = ["-I", format, "-O", "binary", file, "flash.bin"];
    assert!(Command::new("arm-none-eabi-objcopy").current_dir(folder).args(arguments).status().unwrap().success());
    fs::read(folder.join("flash.bin")).unwrap()
}

fn assert_padded_copy(copy: &[u8], folder: &Path, board: &str) {
    write(folder, board, "firmware.elf").text();
    let loaded = binary(folder, "elf32-littlearm", "firmware.elf");
    // objcopy fills the gaps between sections with zeros, where erased flash has ones.
    let differing =
        loaded.iter().zip(copy).filter(|&(&expected, &found)| expected != found && (expected, found) != (0, 0xFF));
    assert_eq!((differing.count(), copy.len()), (0, loaded.len().next_multiple_of(4096)), "{board}");
}

#[test]
fn uf2_files_hold_the_firmware_in_the_form_that_the_boot_roms_ask_for() {
    for (board, family) in [("pico", 0xE48B_FF56), ("pico2", 0xE48B_FF59)] {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), board, "firmware.uf2").text();
        let (file, mut contents) = (fs::read(folder.path().join("firmware.uf2")).unwrap(), Vec::new());
        for (index, block) in (0..).zip(file.chunks(512)) {
            let words: Vec<u32> = block.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            let (address, blocks) = (0x1000_0000 + 256 * index, file.len() as u32 / 512);
            assert_eq!(words[..8], [0x0A32_4655, 0x9E5D_5157, 0x2000, address, 256, index, blocks, family]);
            assert_eq!(words[127], 0x0AB1_6F30);
            contents.extend(&block[32..32 + 256]);
        }
        assert_padded_copy(&contents, folder.path(), board);

        let word = |at: usize| u32::from_le_bytes(contents[at..at + 4].try_into().unwrap());
        if board == "pico" {
            // CRC-32/MPEG-2 closes the second-stage boot loader, and the vector table follows it.
            let bit = |crc: u32, _| (crc << 1) ^ ((crc >> 31) * 0x04C1_1DB7);
            let crc = contents[..252].iter().fold(u32::MAX, |crc, &byte| (0..8).fold(crc ^ u32::from(byte) << 24, bit));
            assert_eq!((word(252), word(256)), (crc, 0x2000_4000));
        } else {
            assert_eq!(word(0), 0x2000_4000);
            assert!((0..4096).step_by(4).any(|at| word(at) == 0xFFFF_DED3), "the image definition is missing");
        }
    }
}

#[test]
fn hex_files_hold_the_firmware_and_the_key_is_private() {
    for board in ["microbit", "nrf52840-dk"] {
        let folder = tempfile::tempdir().unwrap();
        assert!(write(folder.path(), board, "firmware.hex").stderr.contains("Created the signing key"));
        write(folder.path(), board, "firmware.hex").text();
        assert_padded_copy(&binary(folder.path(), "ihex", "firmware.hex"), folder.path(), board);
        assert_eq!(fs::metadata(folder.path().join("signing.key")).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn an_unsigned_model_is_dated_so_that_older_updates_count_as_replays() {
    let folder = tempfile::tempdir().unwrap();
    let (elf, key) = (folder.path().join("firmware.elf"), folder.path().join("signing.key"));
    let before = emberling_deploy::next_counter(0);
    emberling!("flash", look_alike().checkpoint, "--board", "microbit", "--out", elf, "--key", key).text();
    let flash = binary(folder.path(), "elf32-littlearm", "firmware.elf");
    let image = (0..flash.len()).step_by(16).find_map(|at| emberling::Image::open(&flash[at..]).ok());
    assert!(image.unwrap().counter() >= before);
}

#[test]
fn probe_rs_is_told_the_chip_and_its_failure_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, path) = (folder.path(), std::env::var("PATH").unwrap());
    fs::write(folder.join("probe-rs"), "#!/bin/sh\necho \"$@\" >> calls\nexit $STATUS\n").unwrap();
    fs::set_permissions(folder.join("probe-rs"), fs::Permissions::from_mode(0o755)).unwrap();
    let program = |status| {
        let mut flash = flash(folder, "microbit", &["--probe", "0d28:0204"]);
        run(flash.env("PATH", format!("{}:{path}", folder.display())).env("STATUS", status))
    };
    assert!(program("0").text().contains("Programmed microbit"));
    let calls = fs::read_to_string(folder.join("calls")).unwrap();
    assert!(calls.starts_with("download --chip nRF51822_xxAA --probe=0d28:0204 --verify /"), "{calls}");
    assert!(calls.ends_with("\nreset --chip nRF51822_xxAA --probe=0d28:0204\n"), "{calls}");
    program("1").refused(&["probe-rs download", "plugged in"]);
}

#[test]
fn what_a_board_cannot_take_is_refused_with_the_alternative() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    run(flash(folder, "pico", &[]).env("PATH", folder)).refused(&["probe-rs is missing", "--out firmware.uf2"]);
    run(&mut flash(folder, "mps2-an386", &[])).refused(&["--out firmware.elf"]);
    write(folder, "microbit", "firmware.uf2").refused(&["does not take UF2", ".hex"]);
    write(folder, "microbit", "firmware.bin").refused(&[".bin", ".elf"]);
}
