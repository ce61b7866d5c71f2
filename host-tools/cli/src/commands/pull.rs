//! `emberling pull`.

use std::path::PathBuf;

use emberling_firmware::Options;
use serde_json::json;

use crate::arguments::board::DeviceArgs;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    device: DeviceArgs,
    /// Where to write the image
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Build the emulated board's firmware so that it allows this. A real board got that choice when it was flashed
    #[arg(long, conflicts_with = "port")]
    allow_pull: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let pulled = args.device.connect(&Options { allow_pull: args.allow_pull, ..Options::default() })?.pull()?;
    pulled.save(&args.out)?;
    let image = pulled.image();
    let (bytes, digest, counter) = (image.bytes().len(), format!("{:08x}", image.digest()), image.counter());
    args.output.print(
        &json!({ "image_bytes": bytes, "digest": digest, "counter": counter }),
        format_args!("Wrote image {digest} ({bytes} bytes, update counter {counter}) to {}", args.out.display()),
    )
}
