//! `--board` and `--port`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use emberling::Image;
use emberling_deploy::{Device, Error, Port, ReadBack};
use emberling_firmware::{Board, Options};
use emberling_model::{ImageBytes, Model};
use emberling_table::match_level;

use super::model::PrecisionArgs;

/// Reads a board's name, and lists them all in the help.
pub fn parser() -> impl TypedValueParser<Value = Board> {
    PossibleValuesParser::new(Board::ALL.map(Board::name)).try_map(|name| name.parse::<Board>())
}

/// The board that runs a model.
#[derive(clap::Args, Clone)]
pub struct BoardArgs {
    /// The board. It is emulated, unless --port names a real one
    #[arg(long, value_parser = parser())]
    pub board: Board,
    /// The serial port of a real board, such as /dev/ttyACM0 or COM3
    #[arg(long, requires = "board")]
    pub port: Option<String>,
    /// The rate of that port, for firmware of your own [default: 115200]
    #[arg(long, requires = "port", value_parser = clap::value_parser!(u32).range(300..))]
    pub baud: Option<u32>,
}

impl From<Board> for BoardArgs {
    fn from(board: Board) -> Self {
        Self { board, port: None, baud: None }
    }
}

impl BoardArgs {
    /// A device that serves `image`, the export of `model` in the board's layout. A real board with another model is
    /// refused, unless `model` was derived from it. `image` becomes what the board serves, if `push` had to adapt it.
    pub fn connect_to(&self, model: &Model, image: &mut ImageBytes) -> Result<Device> {
        let mut device = self.connect_with(&image.image(), &Options::default())?;
        adopt_pushed(&mut device, image)?;
        ensure!(device.holds(&image.image()) || read_back(&mut device, model)?.is_some(), other_model(&device));
        Ok(device)
    }

    /// The real board with whatever it holds, or else an emulated one that is built with `image` and `options`.
    pub fn connect_with(&self, image: &Image, options: &Options) -> Result<Device> {
        match &self.port {
            Some(port) => open(port, self.baud),
            None if self.board == Board::Sim || self.board.is_emulated() => {
                Ok(Device::start(self.board, image, options)?)
            }
            None => bail!("{} has no emulator; flash a real one, and name its serial port with --port", self.board),
        }
    }
}

/// A device to read from. A real one needs only its port.
#[derive(clap::Args)]
pub struct DeviceArgs {
    /// The model that an emulated board starts with
    #[arg(required_unless_present = "port")]
    pub model: Option<PathBuf>,
    #[command(flatten)]
    precision: PrecisionArgs,
    /// The board. It is emulated, unless --port names a real one
    #[arg(long, value_parser = parser(), required_unless_present = "port")]
    board: Option<Board>,
    /// The serial port of a real board, such as /dev/ttyACM0 or COM3
    #[arg(long)]
    pub port: Option<String>,
    /// The rate of that port, for firmware of your own [default: 115200]
    #[arg(long, requires = "port", value_parser = clap::value_parser!(u32).range(300..))]
    baud: Option<u32>,
}

impl DeviceArgs {
    /// `options` apply to an emulated board.
    pub fn connect(&self, options: &Options) -> Result<Device> {
        if let Some(port) = &self.port {
            return open(port, self.baud);
        }
        let (model, board) = self.model.as_ref().zip(self.board).context("give a model and --board, or --port")?;
        let image = self.precision.image(&Model::load(model)?, board.layout())?;
        BoardArgs::from(board).connect_with(&image.image(), options)
    }
}

/// Replaces `image` with its form in the device's schema, if the device holds that, and says whether it did.
pub fn adopt_pushed(device: &mut Device, image: &mut ImageBytes) -> Result<bool> {
    if device.holds(&image.image()) {
        return Ok(false);
    }
    let pushed = device.schema()?.express(image, match_level).ok().filter(|pushed| device.holds(&pushed.image()));
    Ok(pushed.map(|pushed| *image = pushed).is_some())
}

/// A copy of the device's model, if `model` is the checkpoint that was derived from it.
pub fn read_back(device: &mut Device, model: &Model) -> Result<Option<ReadBack>> {
    Ok(model.checkpoint().map_or(Ok(None), |checkpoint| device.read_back(checkpoint))?)
}

/// Why a device that holds another image is refused. The usual advice to push would erase what it has learned.
pub fn other_model(device: &Device) -> Error {
    if device.info().has_learned { Error::HasLearned } else { Error::OtherModel }
}

fn open(port: &str, baud: Option<u32>) -> Result<Device> {
    Ok(Device::open(port, baud.unwrap_or(Port::BAUD))?)
}
