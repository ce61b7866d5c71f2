//! The server firmware with a model in it.

use emberling::{Image, Precision};
use emberling_attachment::{ALIGNMENT, Settings, Writer};

use crate::{Board, Elf, Error, Program};

/// What a server permits. By default it only scores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The key that updates must be signed with. Without one, all are refused.
    pub public_key: Option<[u8; 32]>,
    /// Whether the model may be read back.
    pub allow_pull: bool,
    /// Whether a board that is started here lets a host teach the model, as [`Program::Learner`] does.
    pub learn: bool,
}

/// The firmware in which `program` serves `image` on `board`.
pub fn serving(program: Program, board: Board, image: &Image, options: &Options) -> Result<Elf, Error> {
    if image.precision() != Precision::F32 && image.layout() != board.layout() {
        return Err(Error::Layout { board, layout: image.layout() });
    }
    let program = program.build(board)?;
    let mut attachment = Writer::default();
    attachment.value(&Settings { public_key: options.public_key, allow_pull: options.allow_pull });
    attachment.blob(image.bytes(), ALIGNMENT, 0);
    let firmware = program.attach(attachment.bytes())?;
    let needed = emberling_device::memory_bytes(image);
    if needed > program.free_ram() {
        return Err(Error::Ram { board, needed, free: program.free_ram() });
    }
    Ok(firmware)
}
