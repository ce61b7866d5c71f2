//! Links for the emulated board of the target. The program uses no peripheral, so it needs only the memory map.

use std::env;

fn main() {
    let (board, script) = match env::var("TARGET").unwrap_or_default().as_str() {
        "thumbv6m-none-eabi" => ("microbit", "arm.x"),
        "thumbv7em-none-eabihf" => ("mps2-an386", "arm.x"),
        "thumbv8m.main-none-eabihf" => ("mps3-an547", "arm.x"),
        "riscv32imac-unknown-none-elf" => ("riscv32", "riscv32.x"),
        _ => return,
    };
    let here = env::var("CARGO_MANIFEST_DIR").unwrap_or_default();
    println!("cargo::rustc-link-search={here}/../{board}");
    println!("cargo::rustc-link-search={here}");
    println!("cargo::rustc-link-arg=-T{script}");
    println!("cargo::rerun-if-changed=../{board}/memory.x");
}
