//! Chooses the integer kernel. No stable `cfg` reveals DSP or Helium, so this goes by the target and its CPU.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(
        r#"cargo::rustc-check-cfg=cfg(kernel, values("portable", "armv6m", "dsp", "helium", "riscv", "neon", "avx2"))"#
    );
    println!(r#"cargo::rustc-cfg=kernel="{}""#, kernel(&env::var("TARGET").unwrap_or_default(), &target_cpu()));
}

fn kernel(target: &str, cpu: &str) -> &'static str {
    let asked_for = |kernel: &str| env::var_os(format!("CARGO_FEATURE_KERNEL_{kernel}")).is_some();
    // Targets for kernels and boot loaders leave the vector registers alone.
    let has =
        |feature: &str| env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.split(',').any(|one| one == feature));
    match target.split('-').next().unwrap_or_default() {
        _ if asked_for("PORTABLE") => "portable",
        "thumbv8m.main" if asked_for("HELIUM") => "helium",
        "thumbv8m.main" if asked_for("DSP") => "dsp",
        "thumbv8m.main" if matches!(cpu, "cortex-m52" | "cortex-m55" | "cortex-m85") => "helium",
        "thumbv8m.main" if matches!(cpu, "cortex-m33" | "cortex-m35p") => "dsp",
        "thumbv7em" => "dsp",
        // Every Cortex-M runs the instructions of the M0.
        "thumbv6m" | "thumbv7m" | "thumbv8m.base" | "thumbv8m.main" => "armv6m",
        architecture if architecture.starts_with("riscv32im") => "riscv",
        "aarch64" if has("neon") => "neon",
        "x86_64" if has("sse2") => "avx2",
        _ => "portable",
    }
}

/// The last `-C target-cpu` among the compiler's flags.
fn target_cpu() -> String {
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let cpu = flags.rsplit('\x1f').find_map(|flag| flag.split_once("target-cpu="));
    cpu.map(|(_, cpu)| cpu.to_owned()).unwrap_or_default()
}
