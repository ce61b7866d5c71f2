//! Running the fuzzers, one after the other.

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::checkout::Checkout;

/// Each half is a feature of `fuzz/`. Only the firmware's reaches unsafe code, and a sanitizer would slow the other down.
const HALVES: [(&str, &str, [&str; 4]); 2] = [
    ("firmware", "address", ["image", "checkpoint", "link", "flash"]),
    ("files", "none", ["text", "idx", "recipe", "onnx"]),
];
/// An input that takes longer or more memory than this is a fault. Slow inputs that do not are chosen less often.
const LIMITS: [&str; 3] = ["-timeout=25", "-rss_limit_mb=2048", "-entropic_scale_per_exec_time=1"];

/// `arguments` are `[TARGET] [--minutes N]`.
pub fn run(checkout: &Checkout, arguments: &[&str]) -> Result<()> {
    let (wanted, minutes) = match arguments {
        [wanted @ .., "--minutes", minutes] => (wanted, *minutes),
        wanted => (wanted, "10"),
    };
    // To libFuzzer, no seconds are no limit.
    let seconds = minutes.parse::<f64>().ok().filter(|&minutes| minutes > 0.0).map(|minutes| (60.0 * minutes).ceil());
    let time = format!("-max_total_time={}", seconds.context("--minutes takes a number above zero")?);
    let all = HALVES.map(|(.., targets)| targets).concat();
    ensure!(wanted.iter().all(|target| all.contains(target)), "the targets are {}", all.join(", "));
    let (shell, folder) = (&checkout.shell, checkout.target.join("fuzz"));
    cmd!(shell, "cargo +nightly fuzz --version")
        .quiet()
        .read()
        .context("fuzzing needs `rustup toolchain install nightly` and `cargo install cargo-fuzz`")?;

    share_versions(checkout)?;
    for (half, sanitizer, targets) in HALVES {
        for target in targets.into_iter().filter(|target| wanted.is_empty() || wanted.contains(target)) {
            let (build, corpus) = (folder.join(half), shell.create_dir(folder.join("corpus").join(target))?);
            let words = format!("fuzz/dictionaries/{target}.dict");
            let words = shell.path_exists(&words).then(|| format!("-dict={words}"));
            cmd!(
                shell,
                "cargo +nightly fuzz run --release --debug-assertions --sanitizer {sanitizer} --features {half}"
            )
            .args(["--target-dir".as_ref(), build.as_os_str(), target.as_ref(), corpus.as_os_str()])
            .args(["--", &time])
            .args(LIMITS)
            .args(words)
            .run()?;
        }
    }
    Ok(())
}

/// `fuzz/` is a workspace of its own, but must fuzz the versions of the libraries that ship.
pub fn share_versions(checkout: &Checkout) -> Result<()> {
    Ok(checkout.shell.copy_file("Cargo.lock", "fuzz/Cargo.lock")?)
}
