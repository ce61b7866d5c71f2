//! The benchmarks. Each rewrites its own part of docs/performance.md, or the rates behind the stated worst cases.

mod costs;
mod device;

use std::path::Path;

use anyhow::{Context, Result};
use emberling_firmware::Board;

use crate::checkout::Checkout;

const PAGE: &str = "docs/performance.md";
const RATES: &str = "host-tools/model/src/worst_case/rates.csv";

/// All but [`gpu`].
pub fn all(checkout: &Checkout) -> Result<()> {
    device(checkout, None)?;
    [host, commands, api].into_iter().try_for_each(|part| part(checkout))
}

pub fn costs(checkout: &Checkout) -> Result<()> {
    emberling_setup::install(&Board::EMULATED.map(Board::needs).concat())?;
    Ok(emberling_files::write_atomically(checkout.root.join(RATES), costs::rates()?.as_bytes())?)
}

pub fn device(checkout: &Checkout, models: Option<&Path>) -> Result<()> {
    costs(checkout)?;
    let [scoring, learning] = device::run(checkout, models)?;
    rewrite(checkout, "device", &scoring)?;
    rewrite(checkout, "learning", &learning)
}

pub fn host(checkout: &Checkout) -> Result<()> {
    on_the_host(checkout, "host", &["training", "scaling", "forward", "scoring"])
}

pub fn commands(checkout: &Checkout) -> Result<()> {
    emberling_setup::install(&[Board::Mps2An386.needs(), Board::Microbit.needs()].concat())?;
    on_the_host(checkout, "commands", &["commands"])
}

pub fn api(checkout: &Checkout) -> Result<()> {
    let api = checkout.build("api")?;
    rewrite(checkout, "api", &xshell::cmd!(checkout.shell, "{api}").read()?)
}

pub fn gpu(checkout: &Checkout) -> Result<()> {
    on_the_host(checkout, "gpu", &["gpu"])
}

fn on_the_host(checkout: &Checkout, name: &str, sections: &[&str]) -> Result<()> {
    let python = checkout.python("bench", &["--requirement", "benchmarks/requirements.txt"])?;
    let (emberling, benchmarks) = (checkout.build("emberling")?, checkout.build("emberling-benchmarks")?);
    rewrite(checkout, name, &xshell::cmd!(checkout.shell, "{benchmarks} {emberling} {python} {sections...}").read()?)
}

/// Replaces what stands between `<!-- NAME -->` and `<!-- /NAME -->`.
fn rewrite(checkout: &Checkout, name: &str, markdown: &str) -> Result<()> {
    println!("{markdown}");
    let (page, opening, closing) =
        (checkout.shell.read_file(PAGE)?, format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let parts = page.split_once(&opening).and_then(|(before, rest)| Some((before, rest.split_once(&closing)?.1)));
    let (before, after) = parts.with_context(|| format!("{PAGE} lacks {opening} or {closing}"))?;
    let page = format!("{before}{opening}\n{}\n{closing}{after}", markdown.trim());
    Ok(emberling_files::write_atomically(checkout.root.join(PAGE), page.as_bytes())?)
}
