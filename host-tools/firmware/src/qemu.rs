//! Starting QEMU, and making sure that it ends when this program does.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::{Board, Elf, Error};

/// The program and arguments that run the file named next.
pub fn command_line(board: Board) -> Result<Vec<&'static str>, Error> {
    let machine: &[&str] = match board {
        Board::Mps2An386 | Board::Microbit | Board::Mps3An547 => &["qemu-system-arm", "-M", board.name()],
        Board::Riscv32 => &["qemu-system-riscv32", "-M", "virt", "-bios", "none"],
        // A Raspberry Pi 4's core: plain NEON, without the dot products of later ones.
        Board::LinuxArm64 => return Ok(vec!["qemu-aarch64", "-cpu", "cortex-a72"]),
        Board::Sim => return Err(Error::Simulated),
        Board::Nrf52840Dk | Board::Pico | Board::Pico2 => return Err(Error::NotEmulated(board)),
    };
    Ok([machine, &["-nodefaults", "-display", "none", "-kernel"]].concat())
}

/// Checks that `board` can be emulated here, before time is spent on compiling for it.
pub fn require(board: Board) -> Result<(), Error> {
    command_line(board)?;
    Ok(emberling_setup::require(board.needs_to_emulate().as_slice())?)
}

/// A firmware in a private folder, which is also QEMU's working folder.
pub struct Stage {
    board: Board,
    folder: TempDir,
    pub elf: PathBuf,
}

impl Stage {
    pub fn new(elf: &Elf) -> Result<Self, Error> {
        let folder = TempDir::with_prefix("emberling-").map_err(Error::at(std::env::temp_dir()))?;
        let path = folder.path().join("firmware.elf");
        elf.save(&path)?;
        Ok(Self { board: elf.board(), folder, elf: path })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Starts QEMU with `options`, and with these as its stdin, stdout and stderr.
    pub fn start(&self, options: &[&str], [stdin, stdout, stderr]: [Stdio; 3]) -> Result<Running, Error> {
        let line = command_line(self.board)?;
        let mut qemu = Command::new(line[0]);
        qemu.current_dir(self.folder()).args(options).args(&line[1..]).arg(&self.elf);
        let mut qemu = qemu.stdin(stdin).stdout(stdout).stderr(stderr).spawn().map_err(Error::starting(line[0]))?;

        // The shell's stdin ends when this process does, however it dies, and the shell then clears up after it.
        let script = r#"trap '' HUP INT TERM; read -r _; kill -KILL "$1"; rm -rf -- "$2""#;
        let mut minder = Command::new("sh");
        minder.args(["-c", script, "emberling-minder", &qemu.id().to_string()]).arg(self.folder());
        match minder.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            Ok(minder) => Ok(Running { qemu, minder }),
            Err(error) => {
                end(&mut qemu);
                Err(Error::starting("sh")(error))
            }
        }
    }
}

/// A QEMU process, which is killed on drop.
pub struct Running {
    pub qemu: Child,
    minder: Child,
}

impl Running {
    /// Kills it now.
    pub fn stop(&mut self) {
        // The minder first, while QEMU's process number is still its own.
        end(&mut self.minder);
        end(&mut self.qemu);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}

fn end(child: &mut Child) {
    let _ = child.kill();
    let _ = child.wait();
}

/// The first thing that QEMU complained of, warnings aside.
pub fn complaint<'a>(mut stderr: impl Iterator<Item = &'a str>) -> Option<String> {
    stderr
        .find(|line| (line.starts_with("qemu") || line.starts_with("error")) && !line.contains("warning"))
        .map(str::to_owned)
}
