//! Compiling firmware with Cargo, once for each board and program.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use emberling::OperatorSet;
use emberling_files::write_atomically;
use emberling_setup::Scratch;

use crate::{Board, Elf, Error, settings, sources};

/// Compiled firmware is dropped from the cache at this age, so that old versions do not pile up.
const KEPT: Duration = Duration::from_secs(30 * 24 * 3600);

/// A program in `boards/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// The harness around other kernels, to compare with.
    Peers,
    /// The server loop.
    Server,
    /// The harness around the runtime, for emulated boards.
    Harness,
    /// The server loop, with learning over the link.
    Learner,
    /// The harness around the trainer.
    Trainer,
    /// The example in which a micro:bit learns from its buttons.
    Button,
    /// The least program that scores a raw record with these operators, and the portable kernel if so stated.
    Least(OperatorSet, bool),
}

impl Program {
    /// Every program.
    pub const ALL: [Self; 7] = [
        Self::Server,
        Self::Harness,
        Self::Peers,
        Self::Learner,
        Self::Trainer,
        Self::Button,
        Self::Least(OperatorSet::ALL, false),
    ];

    /// Whether it can be built for `board`. All but the server talk to an emulator.
    pub fn runs_on(self, board: Board) -> bool {
        match self {
            Self::Button => board == Board::Microbit,
            Self::Least(..) => board.is_emulated() && board != Board::LinuxArm64,
            _ => board.is_emulated() || (board != Board::Sim && self.selection(board).1 == "server"),
        }
    }

    /// Its package, its binary, and its features on `board`.
    fn selection(self, board: Board) -> (&'static str, &'static str, String) {
        match self {
            Self::Peers => ("emberling-peers", "peers", String::new()),
            Self::Server => ("emberling-server", "server", board.to_string()),
            Self::Harness => ("emberling-harness", "harness", String::new()),
            Self::Learner => ("emberling-server", "server", format!("{board},learn")),
            Self::Button => ("emberling-button", "button", String::new()),
            Self::Trainer => ("emberling-harness", "trainer", String::new()),
            Self::Least(_, portable) => ("emberling-least", "least", if portable { "portable" } else { "" }.into()),
        }
    }

    /// Changes with everything that decides the compiled file.
    fn file_name(self, board: Board) -> String {
        let (_, binary, features) = self.selection(board);
        let digest = sources::digest(&format!("{self:?} {features} {:?} {:?}", board.target(), board.rustflags()));
        format!("{board}-{binary}-{digest}.elf")
    }

    /// Copies the firmware for `board` to where it is not dropped with age, and says where. Whatever model is attached,
    /// that file decodes the log.
    pub fn keep(self, board: Board) -> Result<PathBuf, Error> {
        let path = emberling_setup::cache_folder()?.join("flashed").join(self.file_name(board));
        if !path.exists() {
            write_atomically(&path, self.build(board)?.bytes())?;
        }
        Ok(path)
    }

    /// The firmware for `board`, with nothing attached yet: from the cache, or else compiled into it.
    pub fn build(self, board: Board) -> Result<Elf, Error> {
        let target = board.target().ok_or(Error::Simulated)?;
        let cache = emberling_setup::cache_folder()?.join("firmware");
        let (binary, cached) = (self.selection(board).1, cache.join(self.file_name(board)));
        let load = || fs::read(&cached).ok().and_then(|bytes| Elf::parse(board, bytes).ok());
        if let Some(elf) = load() {
            return Ok(elf);
        }

        emberling_setup::require(&board.needs_to_build())?;
        // One copy of the sources and one target folder serve all builds, so they take turns.
        let unwritable = |cause| Error::Cache { path: cache.clone(), cause };
        let lock = fs::create_dir_all(&cache).and_then(|()| File::create(cache.join("lock")));
        let _lock = lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(unwritable)?;
        if let Some(elf) = load() {
            return Ok(elf);
        }
        let _ = writeln!(io::stderr(), "Compiling the {binary} for {board}, once for all models like this one");
        let scratch =
            sources::mirror(&cache.join("sources")).and_then(|()| Scratch::new(&cache)).map_err(unwritable)?;
        let mut cargo = cargo("build", &cache.join("sources/boards"), board, self)?;
        scratch.adopt(&mut cargo).arg("--target-dir").arg(cache.join("target"));
        let ended = cargo.output().map_err(Error::starting("cargo"))?;
        if !ended.status.success() {
            let output = format!("{}({})", String::from_utf8_lossy(&ended.stderr), ended.status);
            return Err(Error::Compile { board, folder: cache, output });
        }
        let built = cache.join("target").join(target).join("release").join(binary);
        let bytes = fs::read(built).map_err(unwritable)?;
        drop_old_firmware(&cache);
        write_atomically(&cached, &bytes)?;
        Elf::parse(board, bytes)
    }
}

/// `cargo VERB` for one program on one board, in the workspace `boards`.
pub fn cargo(verb: &str, boards: &Path, board: Board, program: Program) -> Result<Command, Error> {
    let (package, binary, features) = program.selection(board);
    let mut cargo = Command::new("cargo");
    cargo.current_dir(boards).args([verb, "--quiet", "--release", "--target", board.target().ok_or(Error::Simulated)?]);
    cargo.args(["--package", package, "--bin", binary, "--features", &features]);
    settings::pin(&mut cargo, boards, board);
    if let Program::Least(operators, _) = program {
        cargo.env("EMBERLING_OPERATORS", operators.0.to_string());
    }
    Ok(cargo)
}

fn drop_old_firmware(cache: &Path) {
    for entry in cache.read_dir().into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        if entry.path().extension().is_some_and(|extension| extension == "elf") && age > Some(KEPT) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
