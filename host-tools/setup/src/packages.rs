//! Installing system packages with apt.

use std::io::{self, IsTerminal, Write};
use std::process::Command;
use std::time::Duration;

use crate::{Error, Need, command};

const LIMIT: Duration = Duration::from_secs(3600);

/// Installs the packages behind `missing`. On a system without apt it does nothing, and the caller gives advice.
pub fn install(missing: &[Need]) -> Result<(), Error> {
    let groups: Vec<&[&str]> =
        missing.iter().map(|need| need.debian_packages()).filter(|group| !group.is_empty()).collect();
    if groups.is_empty() || which::which("apt-get").is_err() {
        return Ok(());
    }
    let root = command::answer("id", &["-u"]).is_some_and(|id| id == "0");
    let whole = format!("sudo apt-get install --no-install-recommends {}", groups.concat().join(" "));
    if !root && std::env::var_os("CI").is_none() && !agrees(&whole) {
        return Err(Error::Declined(whole));
    }
    let apt = |arguments: &[&str]| {
        let mut apt = Command::new(if root { "env" } else { "sudo" });
        apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"]);
        command::run(apt.args(arguments), LIMIT)
    };
    // One dead source fails the update, though the others may hold all that is wanted.
    let _ = apt(&["update"]);
    // One need at a time: beside a backported qemu-utils, apt finds a way for one QEMU package but not for several.
    groups.iter().try_for_each(|group| apt(&[&["install", "--yes", "--no-install-recommends"], *group].concat()))
}

fn agrees(command: &str) -> bool {
    if !io::stdin().is_terminal() {
        return false;
    }
    let _ = write!(io::stderr(), "Run `{command}`? [y/N] ");
    let mut reply = String::new();
    io::stdin().read_line(&mut reply).is_ok() && matches!(reply.trim().to_lowercase().as_str(), "y" | "yes")
}
