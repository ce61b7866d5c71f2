//! Set-up, demo, tests, benchmarks and release archives.

mod bench;
mod checkout;
mod dist;
mod firmware;
mod fuzz;
mod lint;
mod miri;

use std::env;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};
use checkout::{ATTACHMENT, Checkout, MACROS};
use emberling_firmware::{Board, Program};
use emberling_setup::Need;
use xshell::cmd;

const USAGE: &str = "\
usage: cargo xtask TASK

  demo [ARGUMENT]...          Set up, build, and run `emberling demo`
  test [ARGUMENT]...          Set up, build every board, and run all tests; arguments go to `cargo test`
  lint                        rustfmt and clippy on the host and on every board; rustdoc, ruff and mypy
  fuzz [TARGET] [--minutes N] Run each fuzzer, or one, for ten minutes or for N
  miri                        Run the runtime's tests under Miri
  setup                       Install all that the tests need, and no more
  bench [PART]                Measure, and rewrite the tables of docs/performance.md. The parts are host, commands, api,
                              gpu, which runs only if named, and device [DIR], where DIR holds a finished run for each
                              built-in recipe; otherwise they are trained. The part costs, with which device starts,
                              rewrites the rates behind the stated worst cases
  dist                        Build a release archive, and package the runtime's crates

Builds go to $CARGO_TARGET_DIR, or else to emberling/target in your cache folder.";

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let here = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    let checkout = Checkout::open(&Path::new(&here).join("../.."))?;
    // `cargo run` describes this package in these. A build script that watches one would make a nested Cargo rebuild.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            // SAFETY: there is no other thread yet.
            unsafe { env::remove_var(name) };
        }
    }
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["demo", ref rest @ ..] => demo(&checkout, rest),
        ["test", ref rest @ ..] => test(&checkout, rest),
        ["lint"] => lint::run(&checkout),
        ["fuzz", ref rest @ ..] => fuzz::run(&checkout, rest),
        ["miri"] => miri::run(&checkout),
        ["setup"] => set_up_tests(),
        ["bench"] => bench::all(&checkout),
        ["bench", "api"] => bench::api(&checkout),
        ["bench", "commands"] => bench::commands(&checkout),
        ["bench", "costs"] => bench::costs(&checkout),
        ["bench", "gpu"] => bench::gpu(&checkout),
        ["bench", "host"] => bench::host(&checkout),
        ["bench", "device"] => bench::device(&checkout, None),
        ["bench", "device", models] => bench::device(&checkout, Some(&std::path::absolute(models)?)),
        ["dist"] => dist::run(&checkout),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    }?;
    Ok(ExitCode::SUCCESS)
}

fn demo(checkout: &Checkout, arguments: &[&str]) -> Result<()> {
    emberling_setup::install(&Board::Mps2An386.needs())?;
    // Built here, as the firmware's crates must be downloaded and the demo itself never uses the network.
    firmware::build(&[Board::Mps2An386], &[Program::Server, Program::Harness])?;
    let emberling = checkout.build("emberling")?;
    if !Command::new(emberling).arg("demo").args(arguments).status()?.success() {
        bail!("the demo failed");
    }
    Ok(())
}

fn set_up_tests() -> Result<()> {
    let tools = [Need::Vulkan, Need::ArmCompiler, Need::Make, Need::Chromium];
    Ok(emberling_setup::install(&[&firmware::needs()[..], &tools].concat())?)
}

fn test(checkout: &Checkout, arguments: &[&str]) -> Result<()> {
    set_up_tests()?;
    firmware::build(&Board::ALL, &[Program::Server, Program::Harness])?;
    // The tests run exported models in ONNX Runtime.
    let python = checkout.python("onnx", &["onnxruntime==1.32.0"])?;
    cmd!(checkout.shell, "cargo test --release --workspace --no-fail-fast {arguments...}")
        .env("PYTHON", python)
        .run()?;
    if arguments.is_empty() {
        let target = checkout.target.join("apart");
        for manifest in [MACROS, ATTACHMENT] {
            cmd!(checkout.shell, "cargo test {manifest} --target-dir {target}").run()?;
        }
    }
    Ok(())
}
