//! What a project is made for: one of the boards, or any target as a starting point.

use std::fmt;
use std::process::Command;

use emberling::Layout;

use crate::{Board, Error};

/// What a project is made for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Platform {
    pub(super) triple: String,
    pub(super) board: Option<Board>,
}

impl Platform {
    /// A board, with its link, its alert pin and its model slots.
    pub fn board(board: Board) -> Result<Self, Error> {
        Ok(Self { triple: board.target().ok_or(Error::Simulated)?.into(), board: Some(board) })
    }

    /// A Rust target, with only the start-up code and the runtime.
    pub fn target(triple: &str) -> Result<Self, Error> {
        let known =
            Command::new("rustc").args(["--print", "target-list"]).output().map_err(Error::starting("rustc"))?;
        if !String::from_utf8_lossy(&known.stdout).lines().any(|known| known == triple) {
            return Err(Error::UnknownTarget(triple.into()));
        }
        let platform = Self { triple: triple.into(), board: None };
        let has_startup =
            ["thumbv6m", "thumbv7m", "thumbv7em", "thumbv8m", "riscv32i"].iter().any(|core| triple.starts_with(core));
        if platform.is_bare() && !has_startup { Err(Error::NoStartup(triple.into())) } else { Ok(platform) }
    }

    /// Its Rust target.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// The order of weights that the runtime reads when it is compiled for this platform.
    pub fn layout(&self) -> Layout {
        match (self.board, self.triple.split('-').next().unwrap_or_default()) {
            (Some(board), _) => board.layout(),
            (_, "thumbv7em") => Layout::Dsp,
            // ARMv8-M has DSP or Helium only if a target CPU says so.
            (_, "thumbv6m" | "thumbv7m" | "thumbv8m.base" | "thumbv8m.main") => Layout::ArmV6m,
            (_, core) if core.starts_with("riscv32im") => Layout::RiscV,
            (_, "aarch64") => Layout::Neon,
            (_, "x86_64") => Layout::Avx2,
            _ => Layout::Portable,
        }
    }

    /// Whether it has no operating system.
    pub(super) fn is_bare(&self) -> bool {
        self.triple.split('-').any(|part| part == "none")
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.board.map_or(&self.triple, |board| board.name()))
    }
}
