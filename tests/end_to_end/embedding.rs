//! The C library, linked into a C program and run on the emulated Cortex-M4F.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use emberling::operator::Operator;
use tempfile::TempDir;

use crate::harness::{Run, emberling, look_alike, run};

const TARGET: &str = "thumbv7em-none-eabihf";
/// The customer in the example's `main.c`.
const CUSTOMER: &str =
    "0,Female,0,Yes,No,3,No,No phone service,DSL,No,Yes,No,No,No,No,Month-to-month,Yes,Electronic check,31.5,,No";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Builds the library by the documented command.
fn library(triple: &str) -> PathBuf {
    let (mut cargo, target) = (Command::new(env!("CARGO")), Path::new(env!("CARGO_TARGET_TMPDIR")).join("c"));
    // Cargo copies the library into place anew on every run, and another test may be reading it.
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut built = BUILT.lock().unwrap();
    if built.insert(triple.to_owned()) {
        run(cargo.args(["c-library", "--target", triple, "--target-dir"]).arg(&target).current_dir(root())).text();
    }
    target.join(triple).join("release/libemberling_c.a")
}

fn run_example(image: &Path) -> Run {
    let library = library(TARGET);
    let variables = [("MODEL", image), ("LIBRARY", &library), ("ELF", &image.with_extension("elf"))];
    let mut make = Command::new("make");
    make.args(["--silent", "run"]).args(variables.map(|(name, path)| format!("{name}={}", path.display())));
    run(make.current_dir(root().join("crates/emberling-c/example")))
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

/// Any other global symbol, such as `sinf` or `__aeabi_fadd`, would take the place of the user's libm or libgcc.
#[test]
fn the_archive_exports_just_the_headers_functions_and_the_operators_and_needs_nothing() {
    let header = fs::read_to_string(root().join("crates/emberling-c/include/emberling.h")).unwrap();
    let before_brackets = header.split('(').filter_map(|text| text.rsplit([' ', '*', '\n']).next());
    let functions = before_brackets.filter(|name| name.starts_with("emberling_")).map(str::to_owned);
    let operators = Operator::ALL.iter().map(|operator| format!("emberling_operator_{}", operator.name()));
    let declared: BTreeSet<_> = functions.chain(operators).collect();
    assert!(declared.contains("emberling_score"));
    for triple in [TARGET, "thumbv6m-none-eabi"] {
        let listed =
            run(Command::new("arm-none-eabi-nm").args(["--extern-only", "--portability"]).arg(library(triple)));
        let symbols = listed.text().lines().filter(|line| !line.ends_with(':'));
        let names = BTreeSet::from_iter(symbols.filter_map(|line| line.split(' ').next()).map(str::to_owned));
        assert_eq!(names, declared, "{triple}");
    }
}
