//! `emberling export`, to a file that ends in `.onnx`.

use anyhow::{Result, ensure};
use emberling::Precision;
use emberling_exchange::Exportable;
use emberling_files::write_atomically;
use emberling_model::{Graph, Model, NamedHead};
use serde_json::json;

use super::Args;
use crate::arguments::destination::Destination;
use crate::output::note;

pub fn run(args: &Args) -> Result<()> {
    ensure!(
        args.model.precision.precision.is_none_or(|precision| precision == Precision::F32),
        "ONNX is written in f32; leave out --precision"
    );
    Destination::ONNX.check(&args.out)?;
    match args.model.load()? {
        Model::Checkpoint(checkpoint) => {
            write(args, Exportable { plan: checkpoint.plan()?, network: &checkpoint.network, heads: &checkpoint.heads })
        }
        Model::Image(bytes) => {
            let image = bytes.image();
            if image.precision() != Precision::F32 {
                note(
                    "The image's rounded weights are written in f32, where activations are not rounded as on a device.",
                );
            }
            let network = &Graph::from_image(&image)?;
            let heads = &Vec::from_iter(image.heads().map(NamedHead::from));
            write(args, Exportable { plan: image.plan(), network, heads })
        }
    }
}

fn write(args: &Args, model: Exportable) -> Result<()> {
    let (bytes, width, file) = (model.to_onnx(), model.input_width(), args.out.display().to_string());
    write_atomically(&args.out, &bytes)?;
    args.output.print(
        &json!({ "file": file, "precision": Precision::F32, "bytes": bytes.len(), "input_width": width }),
        format_args!("Wrote {file}: ONNX in f32, {} bytes. Its input is rows of {width} raw values.", bytes.len()),
    )
}
