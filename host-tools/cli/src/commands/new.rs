//! `emberling new`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ArgGroup;
use emberling_firmware::{Board, Options, Platform, Project};
use emberling_model::Model;
use serde_json::json;

use super::flash::PermissionArgs;
use crate::arguments::model::PrecisionArgs;
use crate::factory::ProductArgs;
use crate::output::Output;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("platform").required(true))]
pub struct Args {
    /// Where to create the project; it must not exist, or be empty
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The board
    #[arg(long, group = "platform", value_parser = crate::arguments::board::parser())]
    board: Option<Board>,
    /// A Rust target, as a starting point for a board of your own
    #[arg(long, group = "platform", value_name = "TRIPLE", conflicts_with_all = ["key", "allow_pull"])]
    target: Option<String>,
    /// A checkpoint (.ckpt) or an image (.emb)
    #[arg(long)]
    model: PathBuf,
    #[command(flatten)]
    precision: PrecisionArgs,
    #[command(flatten)]
    permissions: PermissionArgs,
    #[command(flatten)]
    product: ProductArgs,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let platform = args.board.map_or_else(|| Platform::target(&args.target.unwrap_or_default()), Platform::board)?;
    Project::check_folder(&args.folder)?;
    let image =
        args.product.factory_image(args.precision.image_to_ship(&Model::load(&args.model)?, platform.layout())?)?;
    let (options, key) = match args.board {
        Some(_) => args.permissions.options().map(|(options, key)| (options, Some(key)))?,
        None => (Options::default(), None),
    };
    let name = Project { platform: &platform, image: image.image(), options }.create(&args.folder)?;

    let next = match &key {
        Some(key) => format!("It takes updates signed with {}\nIn that folder, `cargo run` starts it", key.display()),
        None => "Its README.md says how to go on".into(),
    };
    args.output.print(
        &json!({
            "folder": args.folder.to_string_lossy(), "package": name, "board": args.board.map(Board::name),
            "target": platform.triple(), "image_bytes": image.bytes().len(),
            "key": key.as_deref().map(Path::to_string_lossy),
        }),
        format_args!("Created {name} for {platform} in {}\n{next}", args.folder.display()),
    )
}
