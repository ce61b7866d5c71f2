//! The release archive, and the runtime's crates as a registry would get them.

use std::env::consts::{ARCH, OS};

use anyhow::Result;
use sha2::{Digest, Sha256};
use xshell::cmd;

use crate::checkout::Checkout;

const BESIDE_THE_PROGRAM: [&str; 5] = ["README.md", "CHANGELOG.md", "LICENSE-MIT", "LICENSE-APACHE", "docs"];

pub fn run(checkout: &Checkout) -> Result<()> {
    let (shell, emberling) = (&checkout.shell, checkout.build("emberling")?);
    let name = format!("emberling-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let (dist, archive) = (checkout.target.join("dist"), format!("{name}.tar.gz"));
    let folder = dist.join(&name);
    shell.remove_path(&folder)?;
    shell.create_dir(&folder)?;
    cmd!(shell, "cp -R {emberling} {BESIDE_THE_PROGRAM...} {folder}").run()?;

    let partial = dist.join(format!("{archive}.partial"));
    cmd!(shell, "tar --create --gzip --file {partial} --directory {dist} {name}").run()?;
    let digest: String =
        Sha256::digest(shell.read_binary_file(&partial)?).iter().map(|byte| format!("{byte:02x}")).collect();
    std::fs::rename(partial, dist.join(&archive))?;
    emberling_model::write_atomically(
        dist.join(format!("{archive}.sha256")),
        format!("{digest}  {archive}\n").as_bytes(),
    )?;
    shell.remove_path(folder)?;

    let packages = shell.read_dir("crates")?.into_iter().filter_map(|folder| Some(folder.file_name()?.to_owned()));
    let packages = packages.flat_map(|name| ["--package".into(), name]);
    cmd!(shell, "cargo package --quiet --allow-dirty {packages...}").run()?;
    println!("{}\n{}", dist.join(archive).display(), checkout.target.join("package").display());
    Ok(())
}
