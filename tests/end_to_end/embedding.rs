//! The C library, linked into a C program and run on the emulated Cortex-M4F.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use emberling::operator::Operator;
use tempfile::TempDir;

use crate::generated::Generated;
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

/// Makes one of the example's goals. The program lands beside the first file.
fn make(goal: &str, files: &[(&str, &Path)]) -> Run {
    let (library, elf) = (library(TARGET), files[0].1.with_extension("elf"));
    let variables = files.iter().copied().chain([("LIBRARY", &*library), ("ELF", &*elf)]);
    let mut make = Command::new("make");
    make.args(["--silent", goal]).args(variables.map(|(name, path)| format!("{name}={}", path.display())));
    run(make.current_dir(root().join("crates/emberling-c/example")))
}

fn run_example(image: &Path) -> Run {
    make("run", &[("MODEL", image)])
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

/// Scores one record with no scorer, and again with one that trusts the image.
const WITH_A_HEADER: &str = r#"
#include "board.h"
#include "emberling.h"
#include HEADER

static uint8_t small[MODEL_RAM_BYTES], large[EMBERLING_ARENA_BYTES(MODEL_RAM_BYTES, MODEL_COLUMNS)];
static const float record[] = {0.25f, __builtin_nanf(""), -0.5f};

int main(void) {
    EmberlingScore score;
    EmberlingScorer *scorer;
    if (model_score(record, small, &score) || score.missing != 1) return 1;
    print_fraction(score.label, score.probability);
    if (emberling_open_trusted(&model_model, large, sizeof large, &scorer)) return 1;
    if (emberling_set_number(scorer, 0, record[0]) || emberling_set_number(scorer, 2, record[2])) return 1;
    if (emberling_score(scorer, &score)) return 1;
    print_fraction(score.label, score.probability);
    return 0;
}
"#;

#[test]
fn a_c_header_scores_as_the_host_does_and_links_only_its_operators() {
    let table = Generated::new(400, 3, |x, noise| if x[0] + x[1] - x[2] + noise > 0.0 { "up" } else { "down" }.into());
    table.train("y", "training = { epochs = 10, rate = 1e-2 }");
    let [model, header, program, record] =
        ["model.ckpt", "model.h", "program.c", "record.csv"].map(|name| table.out().join(name));
    let names = fs::read_to_string(table.path()).unwrap().lines().next().unwrap().to_owned();
    fs::write(&record, format!("{names}\n0.25,,-0.5,up\n")).unwrap();
    fs::write(&program, WITH_A_HEADER).unwrap();
    for (precision, needed, unneeded) in [("int8", "dense_int8", "dense_f32"), ("f32", "dense_f32", "dense_int8")] {
        emberling!("export", model, "--board", "mps2-an386", "--precision", precision, "--out", header).text();
        let scores = emberling!("score", model, "--precision", precision, "--data", record);
        let host: Vec<_> = scores.text().lines().nth(1).unwrap().split(',').collect();
        let device = make("least", &[("HEADER", &header), ("PROGRAM", &program)]);
        device.text();
        assert_eq!(device.stderr.lines().count(), 2);
        for line in device.stderr.lines() {
            let probability: f64 = line.strip_prefix(host[0]).expect(line).parse().unwrap();
            assert!((probability - host[1].parse::<f64>().unwrap()).abs() <= 1e-6, "{line}, {host:?}");
        }

        make("least", &[("HEADER", &header)]).text();
        let symbols = run(Command::new("arm-none-eabi-nm").arg(header.with_extension("elf")));
        let has = |operator| symbols.text().contains(&format!("emberling_operator_{operator}"));
        assert!(has(needed) && !has(unneeded) && !has("max_pool"), "{}", symbols.text());
    }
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
