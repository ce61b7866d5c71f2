//! Reading model files, and writing any file so that no reader ever sees half of it.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use emberling::frame::Frame;

use crate::error::ensure;
use crate::{Error, Result};

/// The largest model file.
pub(crate) const MAX_BYTES: usize = 1 << 30;

/// Replaces the file at `path`, or leaves it as it was. Missing folders are created, a link is followed, and a device
/// or pipe such as `/dev/stdout` is simply written to.
pub fn write_atomically(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    let path = path.as_ref();
    replace(path, bytes).map_err(|cause| Error::Write { path: path.to_owned(), cause })
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    // Made as any new file is, since a temporary file would be private to its owner.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}

/// Reads a model file and hands it to `parse`, whose errors get the path.
pub(crate) fn load<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let read = || {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        (&mut file).take(Frame::BYTES as u64).read_to_end(&mut bytes)?;
        // Some other file, however large, is refused by its first bytes.
        if bytes.starts_with(b"EMB") {
            file.take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    };
    let bytes = read().map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
    let parsed = check_size(bytes.len()).and_then(|()| parse(&bytes));
    parsed.map_err(|cause| Error::File { path: path.to_owned(), cause: Box::new(cause) })
}

pub(crate) fn check_size(bytes: usize) -> Result<()> {
    ensure!(bytes <= MAX_BYTES, "the model is larger than the limit of 1 GB");
    Ok(())
}

/// Checks the frame of a file, which unlike a flash slot holds nothing after its model.
pub(crate) fn check_frame(frame: Frame, bytes: &[u8]) -> Result<()> {
    let extra = bytes.len() - frame.open(bytes)?.len();
    ensure!(extra == 0, "it has {extra} bytes past its stated length, so it was altered or damaged; copy it again");
    Ok(())
}
