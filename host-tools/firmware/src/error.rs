//! Why firmware could not be built or run.

use std::io;
use std::path::{Path, PathBuf};

use crate::Board;

/// Why firmware could not be built, run or measured.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No board has this name.
    #[error("there is no board {0:?}; the boards are {all}", all = Board::ALL.map(Board::name).join(", "))]
    UnknownBoard(String),
    /// `sim` was asked for something that takes firmware.
    #[error("sim runs inside this program and has no firmware; choose a board such as mps2-an386")]
    Simulated,
    /// The board exists only as hardware.
    #[error(
        "QEMU cannot emulate {0}; name a real one with --port, or use {same}, which runs the same kernel",
        same = .0.stand_in().map_or("", Board::name)
    )]
    NotEmulated(Board),
    /// The board is no chip that a probe could program.
    #[error("{0} is not programmed through a probe; write its firmware to a file with `--out firmware.elf`")]
    NoChip(Board),
    /// The board's boot loader does not read this format.
    #[error("{board} does not take {format} files; the Picos take .uf2, microbit and nrf52840-dk .hex, and all .elf")]
    Format {
        /// The board.
        board: Board,
        /// The format.
        format: &'static str,
    },
    /// probe-rs failed, and has said why.
    #[error("`probe-rs {0}` failed; check that the board is plugged in, and that `emberling doctor` lists its probe")]
    Probe(&'static str),
    /// rustc has no such target.
    #[error("rustc has no target {0:?}; `rustc --print target-list` names them all")]
    UnknownTarget(String),
    /// There is no start-up code for this kind of core.
    #[error(
        "there is no start-up code for {0}, only for Cortex-M, RV32 and operating systems; \
         add the `emberling` crate to a project of your own"
    )]
    NoStartup(String),
    /// A project would overwrite something.
    #[error("{} exists and is not an empty folder; choose another", .0.display())]
    Occupied(PathBuf),
    /// Cargo failed.
    #[error("Cargo could not compile the firmware for {board} in {}:\n{output}", folder.display())]
    Compile {
        /// The board.
        board: Board,
        /// Where it worked.
        folder: PathBuf,
        /// What Cargo printed.
        output: String,
    },
    /// A compiled firmware is not as its linker script should have made it.
    #[error("the compiled firmware is malformed: {0}")]
    Malformed(String),
    /// The image was exported for another kind of core.
    #[error("the image has the {layout} layout, which {board} cannot run; export it with --board {board}")]
    Layout {
        /// The board.
        board: Board,
        /// The image's layout.
        layout: emberling::Layout,
    },
    /// The model does not fit the board's flash.
    #[error(
        "the model needs {needed} bytes of flash, but {board} has no more than {free} free; \
         use a lower --precision, or find a smaller model with `emberling fit`"
    )]
    Flash {
        /// The board.
        board: Board,
        /// Bytes needed.
        needed: usize,
        /// Bytes free.
        free: usize,
    },
    /// The model does not fit the board's RAM.
    #[error(
        "the model needs {needed} bytes of RAM, but {board} has no more than {free} free; \
         find a narrower model with `emberling fit`"
    )]
    Ram {
        /// The board.
        board: Board,
        /// Bytes needed.
        needed: usize,
        /// Bytes free.
        free: usize,
    },
    /// One firmware cannot hold all the rows.
    #[error("the flash of {board} holds only {fitting} rows beside this model; ask for fewer with --rows")]
    TooManyRows {
        /// The board.
        board: Board,
        /// How many fit.
        fitting: usize,
    },
    /// There is nothing to measure.
    #[error("there are no rows to measure")]
    NoRows,
    /// The board computed something else than the host.
    #[error("row {} gives other outputs on {board} than on the host; `emberling verify` names the layer", row + 1)]
    Differs {
        /// The board.
        board: Board,
        /// The row, from zero.
        row: usize,
    },
    /// The emulated firmware faulted, hung or misbehaved.
    #[error("the firmware on the emulated {board} {what}")]
    Crashed {
        /// The board.
        board: Board,
        /// What it did.
        what: String,
    },
    /// A program could not be started.
    #[error("cannot run {program}")]
    Start {
        /// Its name.
        program: String,
        /// What the system said.
        source: io::Error,
    },
    /// The cache folder is full or protected.
    #[error("cannot write to the cache folder {}: {cause}; mend that, or name another with XDG_CACHE_HOME", path.display())]
    Cache {
        /// Its path.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The folder for temporary files is full or protected.
    #[error(
        "cannot write to the temporary folder {folder}: {0}; mend that, or name another with TMPDIR",
        folder = std::env::temp_dir().display()
    )]
    Temporary(io::Error),
    /// A file or folder could not be written.
    #[error("cannot write {}", path.display())]
    File {
        /// Its path.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The runtime refused a model or a row.
    #[error(transparent)]
    Runtime(#[from] emberling::Error),
    /// A file could not be written.
    #[error(transparent)]
    Write(#[from] emberling_files::WriteError),
    /// A model could not be exported or saved.
    #[error(transparent)]
    Model(#[from] emberling_model::Error),
    /// A tool is missing.
    #[error(transparent)]
    Setup(#[from] emberling_setup::Error),
}

impl Error {
    pub(crate) fn at(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        let path = path.as_ref().to_owned();
        |source| Self::File { path, source }
    }

    pub(crate) fn starting(program: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        let program = program.as_ref().display().to_string();
        |source| Self::Start { program, source }
    }
}
