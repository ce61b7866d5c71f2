//! Learning on the device.

mod drift;

use std::path::{Path, PathBuf};

/// An empty folder that stays, so that a run can be repeated by hand.
fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("learning").join(name);
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}
