//! Programming a real board through a debug probe, with probe-rs as a subprocess.

use std::io;
use std::process::{Command, Stdio};

use emberling_setup::Need;

use crate::qemu::Stage;
use crate::{Elf, Error};

const PROGRAM: &str = "probe-rs";

/// The debug probes that are plugged in.
pub fn probes() -> Result<Vec<String>, Error> {
    emberling_setup::require(&[Need::ProbeRs])?;
    let listed = Command::new(PROGRAM).arg("list").stderr(Stdio::null()).output().map_err(Error::starting(PROGRAM))?;
    // As in `[0]: J-Link -- 1366:1051:000683 (J-Link)`.
    let probe = |line: &str| Some(line.strip_prefix('[')?.split_once("]: ")?.1.to_owned());
    Ok(String::from_utf8_lossy(&listed.stdout).lines().filter_map(probe).collect())
}

impl Elf {
    /// Writes it to the board, reads it back to check, and starts it. `probe` chooses among several, as `VID:PID:SERIAL`.
    pub fn download(&self, probe: Option<&str>) -> Result<(), Error> {
        let chip = self.board().chip().ok_or(Error::NoChip(self.board()))?;
        emberling_setup::require(&[Need::ProbeRs])?;
        // probe-rs stays out of the stage's care: it may ask which probe to use, and is better not killed halfway.
        let stage = Stage::new(self)?;
        for (verb, arguments) in [("download", &["--verify".as_ref(), stage.elf.as_os_str()][..]), ("reset", &[])] {
            let mut command = Command::new(PROGRAM);
            command.args([verb, "--chip", chip]).args(probe.map(|probe| format!("--probe={probe}"))).args(arguments);
            if !command.stdout(io::stderr()).status().map_err(Error::starting(PROGRAM))?.success() {
                return Err(Error::Probe(verb));
            }
        }
        Ok(())
    }
}
