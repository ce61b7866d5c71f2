//! `emberling flash`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use emberling::Head;
use emberling::plan::Kind;
use emberling_deploy::SigningKey;
use emberling_files::write_atomically;
use emberling_firmware::{Board, Elf, Error, Options, Program};
use emberling_setup::Need;
use serde_json::json;

use crate::arguments::destination::Destination;
use crate::arguments::model::ModelArgs;
use crate::factory::ProductArgs;
use crate::output::{Output, note};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// The board
    #[arg(long, value_parser = crate::arguments::board::parser())]
    board: Board,
    /// Write a .uf2, .hex or .elf file, in place of programming the board through a probe
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The debug probe, where several are plugged in
    #[arg(long, value_name = "VID:PID[:SERIAL]", conflicts_with = "out")]
    probe: Option<String>,
    /// Let anyone on the link teach the model with `emberling learn`, or reset it. The micro:bit then takes no updates
    #[arg(long)]
    learn: bool,
    /// Flash the example in which a micro:bit learns from its own buttons. MODEL reads one column, degrees Celsius
    #[arg(long, conflicts_with = "learn")]
    button: bool,
    #[command(flatten)]
    permissions: PermissionArgs,
    #[command(flatten)]
    product: ProductArgs,
    #[command(flatten)]
    output: Output,
}

/// What a firmware lets a host do, beside scoring.
#[derive(clap::Args)]
pub struct PermissionArgs {
    /// The key that updates must be signed with; it is created if need be [default: $EMBERLING_KEY, or one in your
    /// configuration folder]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Let anyone on the link read the model back
    #[arg(long)]
    allow_pull: bool,
}

impl PermissionArgs {
    /// The firmware's options, and where the key is.
    pub fn options(&self) -> Result<(Options, PathBuf)> {
        let path = self.key.clone().map_or_else(SigningKey::default_path, Ok)?;
        let is_new = !path.exists();
        let public_key = Some(SigningKey::load_or_create(&path)?.public());
        if is_new {
            note(format_args!("Created the signing key {}. Keep a copy: updates need it.", path.display()));
        }
        Ok((Options { public_key, allow_pull: self.allow_pull, ..Options::default() }, path))
    }
}

pub fn run(args: Args) -> Result<()> {
    let board = args.board;
    if args.out.is_none() && board != Board::Sim {
        let file = format!("firmware.{}", board.drive_extension().ok_or(Error::NoChip(board))?);
        if let Err(missing) = emberling_setup::require(&[Need::ProbeRs]) {
            bail!("{missing}; or add `--out {file}`, and copy that file to the board's USB drive");
        }
    }
    let image = args.product.factory_image(args.model.precision.image_to_ship(&args.model.load()?, board.layout())?)?;
    let (options, key) = args.permissions.options()?;
    // After the key is there, as it may be what --out names.
    args.out.iter().try_for_each(|path| destination(path)?.check(path))?;
    let program = if args.button {
        let (plan, head) = (image.image().plan(), image.image().head());
        let suits = plan.columns().map(|column| column.kind).eq([Kind::Number]) && matches!(head, Head::Binary { .. });
        ensure!(
            suits && board == Board::Microbit,
            "the button example needs the microbit, and a model with one column of numbers and two classes"
        );
        Program::Button
    } else if args.learn {
        Program::Learner
    } else {
        Program::Server
    };
    let firmware = emberling_firmware::serving(program, board, &image.image(), &options)?;
    // Only the ELF file has the table that decodes the board's log. It is kept first, so that a failure changes no board.
    let elf = program.keep(board)?;
    let done = match &args.out {
        Some(path) => save(&firmware, path).map(|()| format!("Wrote {} for {board}", path.display()))?,
        None => firmware.download(args.probe.as_deref()).map(|()| format!("Programmed {board}"))?,
    };
    let (code_bytes, image_bytes) = (firmware.program_bytes(), image.bytes().len());
    let updates = if args.learn && board == Board::Microbit {
        "It takes no updates, as learning leaves no RAM to check a signature".to_owned()
    } else {
        format!("It takes updates signed with {}", key.display())
    };
    args.output.print(
        &json!({
            "board": board.name(), "file": args.out.as_deref().map(Path::to_string_lossy), "code_bytes": code_bytes,
            "image_bytes": image_bytes, "key": key.to_string_lossy(), "elf": elf.to_string_lossy(),
        }),
        format_args!(
            "{done}: {code_bytes} bytes of firmware and {image_bytes} of model\n\
             {updates}\n\
             Read its log with `emberling logs --port PORT --elf {}`",
            elf.display()
        ),
    )
}

/// What kind of firmware file `path` names.
fn destination(path: &Path) -> Result<Destination> {
    let named = [Destination::UF2, Destination::HEX, Destination::FIRMWARE].into_iter().find(|kind| kind.names(path));
    match (named, path.extension()) {
        (None, Some(other)) => {
            bail!("cannot write firmware as .{}; end the name in .uf2, .hex or .elf", other.display())
        }
        _ => Ok(named.unwrap_or(Destination::FIRMWARE)),
    }
}

fn save(firmware: &Elf, path: &Path) -> Result<()> {
    if Destination::UF2.names(path) {
        Ok(write_atomically(path, &firmware.to_uf2()?)?)
    } else if Destination::HEX.names(path) {
        Ok(write_atomically(path, firmware.to_hex()?.as_bytes())?)
    } else {
        Ok(firmware.save(path)?)
    }
}
