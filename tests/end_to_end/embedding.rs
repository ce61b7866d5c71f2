//! The C library, linked into a C program and run on the emulated Cortex-M4F.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Run, emberling, look_alike, run};

const TARGET: &str = "thumbv7em-none-eabihf";
/// The customer in the example's `main.c`.
const CUSTOMER: &str =
    "0,Female,0,Yes,No,3,No,No phone service,DSL,No,Yes,No,No,No,No,Month-to-month,Yes,Electronic check,31.5,,No";

fn run_example(image: &Path) -> Run {
    let (root, target) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), Path::new(env!("CARGO_TARGET_TMPDIR")).join("c"));
    run(Command::new(env!("CARGO"))
        .args(["c-library", "--target", TARGET, "--target-dir"])
        .arg(&target)
        .current_dir(&root))
    .text();
    let library = target.join(TARGET).join("release/libemberling_c.a");
    let variables = [("MODEL", image), ("LIBRARY", &library), ("ELF", &image.with_extension("elf"))];
    let mut make = Command::new("make");
    make.args(["--silent", "run"]).args(variables.map(|(name, path)| format!("{name}={}", path.display())));
    run(make.current_dir(root.join("crates/emberling-c/example")))
}

#[test]
fn the_c_example_scores_as_the_host_does_and_refuses_bad_images() {
    let (model, folder) = (look_alike(), TempDir::new().unwrap());
    let (image, table) = (folder.path().join("churn.emb"), folder.path().join("customer.csv"));
    let header = fs::read_to_string(&model.data).unwrap().lines().next().unwrap().to_owned();
    fs::write(&table, format!("{header}\n{CUSTOMER}\n")).unwrap();
    emberling!("export", model.checkpoint, "--board", "mps2-an386", "--out", image).text();
    let scores = emberling!("score", image, "--data", table);
    let host: Vec<_> = scores.text().lines().nth(1).unwrap().split(',').collect();

    // QEMU writes the semihosting console to stderr.
    let device = run_example(&image);
    device.text();
    let printed = |label: &str| device.stderr.lines().find_map(|line| line.strip_prefix(label)).expect(label);
    assert_eq!((printed("prediction: "), printed("missing: ")), (host[1], "TotalCharges"));
    assert!((printed("probability: ").parse::<f64>().unwrap() - host[2].parse::<f64>().unwrap()).abs() <= 1e-6);

    let mut altered = fs::read(&image).unwrap();
    altered[5_000] ^= 1;
    fs::write(&image, altered).unwrap();
    assert!(run_example(&image).stderr.contains("error: the image is truncated or altered"));
    emberling!("export", model.checkpoint, "--board", "microbit", "--out", image).text();
    assert!(run_example(&image).stderr.contains("error: the image was exported for another board"));
}
