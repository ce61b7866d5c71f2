//! `emberling pull`.

use std::path::PathBuf;

use anyhow::Context;
use emberling_deploy::learn::Served;
use emberling_firmware::Options;
use emberling_table::{Part, Table};
use serde_json::json;

use crate::arguments::board::DeviceArgs;
use crate::arguments::destination::Destination;
use crate::arguments::rows::DialectArgs;
use crate::output::{Output, note};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    device: DeviceArgs,
    /// Where to write the image or, if it ends in .ckpt, a checkpoint with all that the device has learned
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Rows like those that the device sees, to calibrate a checkpoint on. With labels, probabilities are calibrated too
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// Build the emulated board's firmware so that it allows this. A real board got that choice when it was flashed
    #[arg(long, conflicts_with = "port")]
    allow_pull: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    dialect: DialectArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let rows = || args.data.as_ref().context("a checkpoint needs rows to measure its activations on; give --data");
    let rows = args.out.extension().is_some_and(|extension| extension == "ckpt").then(rows).transpose()?;
    match rows {
        Some(_) => Destination::check_derived(&args.out, args.device.model.as_deref())?,
        None => Destination::IMAGE.check(&args.out)?,
    }
    let mut device = args.device.connect(&Options { allow_pull: args.allow_pull, ..Options::default() })?;
    let pulled = device.pull()?;
    let image = pulled.image();
    let served = Served::new(&image, &device.pull_overlay()?)?;
    let learned = served.learned_layers();
    let what = if let Some(path) = rows {
        let table = Table::read(path, Part::Test, &args.dialect.dialect().for_plan(&image.plan()))?;
        emberling_study::learn::derive(&image, &served, &table)?.save(&args.out)?;
        format!("a checkpoint with {learned} learned layers over image")
    } else {
        pulled.save(&args.out)?;
        if learned > 0 {
            note("warning: an image holds nothing that the device has learned; for that, end --out in .ckpt");
        }
        "image".to_owned()
    };
    let (bytes, digest, counter) = (image.bytes().len(), format!("{:08x}", image.digest()), image.counter());
    args.output.print(
        &json!({ "image_bytes": bytes, "digest": digest, "counter": counter, "learned_layers": learned }),
        format_args!("Wrote {what} {digest} ({bytes} bytes, update counter {counter}) to {}", args.out.display()),
    )
}
