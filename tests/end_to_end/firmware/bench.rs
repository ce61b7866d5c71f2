//! `emberling bench` on emulated boards.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::harness::{emberling, look_alike, number};

fn bench(board: &str, flags: &[&str]) -> crate::harness::Run {
    let model = look_alike();
    let mut bench = crate::harness::command();
    bench.arg("bench").arg(model.checkpoint).arg("--data").arg(model.data).args(["--board", board, "--json"]);
    crate::harness::run(bench.args(flags))
}

/// Runs a saved firmware with nothing of Emberling's around it, one instruction at a time. Gives its success, and how
/// many instructions ran between the first entry of the measured function and the return to its caller.
fn single_step(elf: &Path) -> (bool, usize) {
    let help = Command::new("qemu-system-arm").arg("-help").output().unwrap().stdout;
    let is_new = String::from_utf8_lossy(&help).contains("one-insn-per-tb");
    let mut qemu = Command::new("qemu-system-arm");
    qemu.args(if is_new { &["-accel", "tcg,one-insn-per-tb=on"][..] } else { &["-singlestep"] });
    qemu.args(["-M", "mps2-an386", "-display", "none", "-semihosting", "-d", "exec,nochain", "-kernel"]).arg(elf);
    let ended = qemu.stdin(Stdio::null()).output().unwrap();
    let log = String::from_utf8_lossy(&ended.stderr);
    let functions: Vec<&str> = log.lines().filter_map(|line| line.strip_prefix("Trace")?.rsplit(' ').next()).collect();
    let entry = functions.iter().position(|&function| function == "emberling_bench_forward").unwrap();
    (
        ended.status.success(),
        functions[entry..].iter().take_while(|&&function| function != functions[entry - 1]).count(),
    )
}

#[test]
fn the_saved_firmware_checks_itself_and_runs_as_many_instructions_as_reported() {
    let folder = tempfile::tempdir().unwrap();
    let (elf, image) = (folder.path().join("bench.elf"), folder.path().join("model.emb"));
    let report = bench("mps2-an386", &["--rows", "1", "--precision", "int8", "--elf", elf.to_str().unwrap()]).json();
    assert_eq!(single_step(&elf), (true, number(&report, "instructions.max") as usize));

    let exported =
        emberling!("export", look_alike().checkpoint, "--board", "mps2-an386", "--out", image, "--json").json();
    assert_eq!(report["image_bytes"], exported["image_bytes"]);
    assert!(number(&report, "ram_bytes") > number(&exported, "ram_bytes"), "the stack counts too");
    assert!(number(&report, "firmware_bytes") > number(&report, "image_bytes") + number(&report, "code_bytes"));
    assert!(number(&report, "cycles.mean") > number(&report, "instructions.mean"));
    assert!(number(&report, "from_record.cycles.mean") > number(&report, "cycles.mean"));

    // Past the image lie the row's 40 codes, and then its expected output.
    let (mut bytes, image) = (std::fs::read(&elf).unwrap(), std::fs::read(image).unwrap());
    // Only the exported image's header has a date.
    let body = &image[emberling::image::HEADER_BYTES..];
    let image_end = bytes.windows(body.len()).position(|window| window == body).unwrap() + body.len();
    bytes[(image_end + 4).next_multiple_of(16) + 40 + 4] ^= 1;
    std::fs::write(&elf, bytes).unwrap();
    assert!(!single_step(&elf).0, "an output that is not the host's must fail the run");
}

#[test]
fn cores_without_a_timing_model_give_instructions_alone() {
    let report = bench("riscv32", &["--rows", "2"]).json();
    assert!(report["cycles"].is_null() && number(&report, "instructions.mean") > 0.0, "{report}");
}

#[test]
fn a_board_that_qemu_lacks_is_measured_on_one_with_its_kernel_and_says_so() {
    let pico = bench("pico", &["--rows", "2"]);
    assert_eq!(pico.json()["board"], "microbit");
    assert!(pico.stderr.contains("QEMU has no pico"), "{}", pico.stderr);
    bench("sim", &[]).refused(&["sim", "no firmware"]);
}

/// Ubuntu builds QEMU without Capstone, its disassembler. Any other QEMU does without when Capstone fails to start.
#[cfg(target_os = "linux")]
#[test]
fn every_figure_is_the_same_without_qemus_disassembler() {
    use crate::harness::{command, run};

    let (folder, model) = (tempfile::tempdir().unwrap(), look_alike());
    let [source, library, elf] = ["broken.c", "broken.so", "bench.elf"].map(|name| folder.path().join(name));
    std::fs::write(&source, "int cs_open(void) { return 1; }").unwrap();
    run(Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source])).text();
    let boards = emberling_firmware::Board::EMULATED.map(|board| (board.name(), "int8"));
    for (board, precision) in boards.into_iter().chain([("mps2-an386", "f32")]) {
        let flags = ["--rows=1", "--precision", precision, "--elf", elf.to_str().unwrap()];
        let expected = bench(board, &flags).json();
        let mut without = command();
        without.arg("bench").arg(&model.checkpoint).arg("--data").arg(&model.data).env("LD_PRELOAD", &library);
        assert_eq!(run(without.args(["--board", board, "--json"]).args(flags)).json(), expected);
    }

    let mut qemu = Command::new("qemu-system-arm");
    qemu.args(["-M", "mps2-an386", "-display", "none", "-semihosting", "-d", "in_asm", "-kernel"]).arg(&elf);
    assert!(run(qemu.env("LD_PRELOAD", &library)).stderr.contains("OBJD-T"), "the disassembler was still at work");
}
