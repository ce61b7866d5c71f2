//! `emberling data get`: downloads and checks a built-in data set.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use emberling_table::datasets::{self, Dataset};
use serde_json::json;

use crate::output::{Output, note};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Download a data set and check its digest. No other command uses the network
    Get {
        /// The data set
        #[arg(value_parser = PossibleValuesParser::new(Dataset::ALL.map(Dataset::name)).try_map(|name| name.parse::<Dataset>()))]
        name: Dataset,
        /// Where to put it [default: your cache, where training looks]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// The address of a folder that has the same files, to ask in place of their makers
        #[arg(long, value_name = "URL")]
        mirror: Option<String>,
        #[command(flatten)]
        output: Output,
    },
}

pub fn run(args: Args) -> Result<()> {
    let Action::Get { name: dataset, out, mirror, output } = args.action;
    let folder = out.or_else(datasets::cache).context("you have no cache folder; name a folder with --out")?;
    let mut downloaded = 0;
    let path = datasets::get(dataset, &folder, mirror.as_deref(), |address| {
        note(format_args!("downloading {address}"));
        downloaded += 1;
    })?;
    let (name, path, credit) = (dataset.name(), path.display().to_string(), dataset.credit());
    output.print(
        &json!({ "name": name, "path": path, "downloaded_files": downloaded, "credit": credit }),
        format_args!("The {name} data is checked, and lies at {path}\n{credit}"),
    )
}
