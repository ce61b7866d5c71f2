//! The release archive, and the runtime's crates as a registry would get them.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use anyhow::Result;
use emberling_setup::Need;
use sha2::{Digest, Sha256};
use xshell::cmd;

use crate::checkout::{Checkout, MACROS};

const BESIDE_THE_PROGRAM: [&str; 5] = ["README.md", "CHANGELOG.md", "LICENSE-MIT", "LICENSE-APACHE", "docs"];
const C_TARGETS: [&str; 2] = ["thumbv6m-none-eabi", "thumbv7em-none-eabihf"];

pub fn run(checkout: &Checkout) -> Result<()> {
    let (shell, emberling) = (&checkout.shell, checkout.build("emberling")?);
    let name = format!("emberling-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let (dist, archive) = (checkout.target.join("dist"), format!("{name}.tar.gz"));
    let folder = dist.join(&name);
    shell.remove_path(&folder)?;
    shell.create_dir(&folder)?;
    cmd!(shell, "strip -o {folder}/emberling {emberling}").run()?;
    cmd!(shell, "cp -R {BESIDE_THE_PROGRAM...} {folder}").run()?;
    add_c_api(checkout, &folder)?;

    let partial = dist.join(format!("{archive}.partial"));
    cmd!(shell, "tar --create --gzip --file {partial} --directory {dist} {name}").run()?;
    let digest: String =
        Sha256::digest(shell.read_binary_file(&partial)?).iter().map(|byte| format!("{byte:02x}")).collect();
    std::fs::rename(partial, dist.join(&archive))?;
    emberling_files::write_atomically(
        dist.join(format!("{archive}.sha256")),
        format!("{digest}  {archive}\n").as_bytes(),
    )?;
    shell.remove_path(folder)?;

    package_crates(checkout)?;
    println!("{}\n{}", dist.join(archive).display(), checkout.target.join("apart/package").display());
    Ok(())
}

/// The C API's header, and its library for each of [`C_TARGETS`].
fn add_c_api(checkout: &Checkout, folder: &Path) -> Result<()> {
    let (shell, target) = (&checkout.shell, checkout.target.join("apart"));
    emberling_setup::install(&C_TARGETS.map(Need::Target))?;
    shell.copy_file("crates/emberling-c/include/emberling.h", shell.create_dir(folder.join("include"))?)?;
    for triple in C_TARGETS {
        cmd!(shell, "cargo c-library --quiet --target {triple} --target-dir {target}").run()?;
        let library = target.join(triple).join("release/libemberling_c.a");
        shell.copy_file(library, shell.create_dir(folder.join("lib").join(triple))?)?;
    }
    Ok(())
}

/// Packages the crates that firmware depends on. Cargo builds each from its package, which shows that nothing is missing.
fn package_crates(checkout: &Checkout) -> Result<()> {
    let (shell, target) = (&checkout.shell, checkout.target.join("apart"));
    cmd!(shell, "cargo package --allow-dirty -p emberling -p emberling-device --target-dir {target}").run()?;
    // From another workspace, the runtime would have to be in a registry already.
    let patch = format!("patch.crates-io.emberling.path={:?}", checkout.root.join("crates/emberling"));
    Ok(cmd!(shell, "cargo package --allow-dirty {MACROS} --config {patch} --target-dir {target}").run()?)
}
