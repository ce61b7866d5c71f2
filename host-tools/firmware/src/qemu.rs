//! Starting QEMU.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use emberling_setup::{Need, Scratch};

use crate::{Board, Elf, Error};

/// The program and arguments that run the file named next.
pub fn command_line(board: Board) -> Result<Vec<&'static str>, Error> {
    let missing = if board == Board::Sim { Error::Simulated } else { Error::NotEmulated(board) };
    let (need, line) = board.facts().qemu.ok_or(missing)?;
    let machine: &[&str] = if need == Need::QemuUser { &[] } else { &["-nodefaults", "-display", "none", "-kernel"] };
    Ok(line.split(' ').chain(machine.iter().copied()).collect())
}

/// Checks that `board` can be emulated here, before time is spent on compiling for it.
pub fn require(board: Board) -> Result<(), Error> {
    command_line(board)?;
    Ok(emberling_setup::require(board.needs_to_emulate().as_slice())?)
}

/// A firmware in a private folder, which is also QEMU's working folder. Neither outlives this program.
pub struct Stage {
    board: Board,
    folder: Scratch,
    pub elf: PathBuf,
}

impl Stage {
    pub fn new(elf: &Elf) -> Result<Self, Error> {
        let folder = Scratch::new(std::env::temp_dir()).map_err(Error::Temporary)?;
        let path = folder.path().join("firmware.elf");
        // qemu-user runs only an executable file.
        let file = File::options().write(true).create_new(true).mode(0o700).open(&path);
        file.and_then(|mut file| file.write_all(elf.bytes())).map_err(Error::Temporary)?;
        Ok(Self { board: elf.board(), folder, elf: path })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Starts QEMU with `options`, and with these as its stdin, stdout and stderr.
    pub fn start(&self, options: &[&str], [stdin, stdout, stderr]: [Stdio; 3]) -> Result<Running, Error> {
        let line = command_line(self.board)?;
        let mut qemu = Command::new(line[0]);
        self.folder.adopt(&mut qemu).current_dir(self.folder()).args(options).args(&line[1..]).arg(&self.elf);
        qemu.stdin(stdin).stdout(stdout).stderr(stderr).spawn().map(Running).map_err(Error::starting(line[0]))
    }
}

/// A QEMU process, which is killed on drop.
pub struct Running(pub Child);

impl Running {
    /// Kills it now.
    pub fn stop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The first thing that QEMU complained of, warnings aside.
pub fn complaint<'a>(mut stderr: impl Iterator<Item = &'a str>) -> Option<String> {
    stderr
        .find(|line| (line.starts_with("qemu") || line.starts_with("error")) && !line.contains("warning"))
        .map(str::to_owned)
}
