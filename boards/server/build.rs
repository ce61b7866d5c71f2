//! Chooses the linker scripts. A program for Linux needs none.

use std::env;

fn main() {
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "none") {
        if env::var_os("CARGO_FEATURE_LEARN").is_some() {
            println!("cargo::rustc-link-arg=--defsym=_learns=1");
        }
        println!("cargo::rustc-link-arg=-T{}.x", env::var("CARGO_CFG_TARGET_ARCH").unwrap_or_default());
        println!("cargo::rustc-link-arg=-Tdefmt.x");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
