//! Shows the linker this crate's scripts. A program chooses one with `-Tarm.x` or `-Triscv32.x`.

fn main() {
    println!("cargo::rustc-link-search={}/link", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=link");
}
