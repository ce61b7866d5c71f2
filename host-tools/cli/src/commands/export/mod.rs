//! `emberling export`.

mod header;
mod onnx;

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use emberling::{Layout, Precision};
use emberling_files::write_atomically;
use emberling_firmware::Board;
use emberling_model::{Export, Footprint, Model, WorstCase};
use serde::Serialize;

use crate::arguments::destination::Destination;
use crate::arguments::model::ModelArgs;
use crate::factory::ProductArgs;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// The board that will run the image. ONNX needs none
    #[arg(long)]
    board: Option<Board>,
    /// The file to write: ONNX if its name ends in .onnx, the image as a C array if it ends in .h, and else the image
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Keep BatchNorm as a step of its own. Needs --precision f32
    #[arg(long)]
    unfolded: bool,
    /// Export even at a precision that was measured to harm the model
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    product: ProductArgs,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Exported {
    file: String,
    board: &'static str,
    precision: Precision,
    layout: Layout,
    #[serde(flatten)]
    footprint: Footprint,
}

pub fn run(args: Args) -> Result<()> {
    if Destination::ONNX.names(&args.out) {
        return onnx::run(&args);
    }
    let Some(board) = args.board else {
        let message = "an image needs --board <BOARD>; only a FILE that ends in .onnx does not\n";
        clap::Error::raw(clap::error::ErrorKind::MissingRequiredArgument, message).exit()
    };
    let (model, precision, layout) = (args.model.load()?, args.model.precision, board.layout());
    let is_header = Destination::HEADER.names(&args.out);
    if is_header { Destination::HEADER.check(&args.out) } else { Destination::check_unsigned(&args.out) }?;
    let bytes = match &model {
        _ if args.unfolded => {
            let checkpoint = model.checkpoint().context("--unfolded needs a checkpoint, not an image")?;
            let precision = precision.precision.unwrap_or_else(|| checkpoint.default_precision());
            checkpoint.export(&Export { precision, layout, unfolded: true })?
        }
        Model::Checkpoint(_) if args.force => precision.image(&model, layout)?,
        _ => precision.image_to_ship(&model, layout)?,
    };
    let bytes = args.product.factory_image(bytes)?;
    let image = bytes.image();
    for (memory, needed, present) in
        [("flash", image.bytes().len(), board.flash_bytes()), ("RAM", image.ram_bytes(), board.ram_bytes())]
    {
        ensure!(
            present.is_none_or(|present| needed < present),
            "as {} the model needs {needed} bytes of {memory}, and {} has {} in all; use a narrower --precision, or `emberling fit`",
            image.precision(),
            board,
            present.unwrap_or_default()
        );
    }
    if is_header {
        write_atomically(&args.out, header::text(&image, &args.out).as_bytes())?;
    } else {
        bytes.save(&args.out)?;
    }
    let exported = Exported {
        file: args.out.display().to_string(),
        board: board.name(),
        precision: image.precision(),
        layout,
        footprint: Footprint::of(&image, layout),
    };
    args.output.print(&exported, &exported)
}

impl fmt::Display for Exported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Wrote {}: {} for {}", self.file, self.precision, self.board)?;
        writeln!(f, "  image       {} bytes", self.footprint.image_bytes)?;
        writeln!(f, "  RAM         {} bytes, beside the stack", self.footprint.ram_bytes)?;
        if let Some(WorstCase { unit, forward, record }) = self.footprint.worst_case {
            writeln!(f, "  worst case  {forward} {unit} for the network, {record} from a raw record (estimated)")?;
        }
        Ok(())
    }
}
