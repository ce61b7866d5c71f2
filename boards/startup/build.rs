//! Shows the linker this crate's scripts. A program chooses one with `-Tarm.x` or `-Triscv32.x`.

fn main() {
    println!("cargo::rustc-link-search={}/link", std::env::var("CARGO_MANIFEST_DIR").unwrap_or_default());
    println!("cargo::rerun-if-changed=link");
}
