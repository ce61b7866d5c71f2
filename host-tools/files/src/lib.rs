//! Writing files so that a full disk or a kill leaves the old ones whole, and no temporary files.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! emberling_files::write_atomically(folder.path().join("run/notes.txt"), b"whole or not at all")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

/// A file could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    path: PathBuf,
    cause: io::Error,
}

/// Replaces the file at `path`, or leaves it as it was. Missing folders are created, a link is followed, and a device
/// or pipe such as `/dev/stdout` is simply written to.
pub fn write_atomically(path: impl AsRef<Path>, bytes: &[u8]) -> Result<(), WriteError> {
    replace_together(&[(path, Some(bytes))])
}

/// As [`write_atomically`], for files that belong together. One without contents is removed.
///
/// Nothing changes until all the new ones are on the disk. Then every old one but the first goes before any new one
/// appears, so that not even a kill leaves old and new side by side.
pub fn replace_together(files: &[(impl AsRef<Path>, Option<impl AsRef<[u8]>>)]) -> Result<(), WriteError> {
    let failed = |path: &Path, cause| WriteError { path: path.to_owned(), cause };
    let mut staged = Vec::new();
    for (path, bytes) in files {
        let (path, Some(bytes)) = (path.as_ref(), bytes) else { continue };
        staged.extend(stage(path, bytes.as_ref()).map_err(|cause| failed(path, cause))?.map(|file| (path, file)));
    }
    for (path, bytes) in files.iter().skip(1).filter(|(path, _)| path.as_ref().is_file()) {
        // A link stays if the new file is to be written through it.
        let old = if bytes.is_some() { fs::canonicalize(path) } else { Ok(path.as_ref().to_owned()) };
        old.and_then(fs::remove_file).map_err(|cause| failed(path.as_ref(), cause))?;
    }
    staged.into_iter().try_for_each(|(path, file)| file.commit().map_err(|cause| failed(path, cause)))
}

/// Fails where [`write_atomically`] would fail on even an empty file. For asking before long work.
pub fn check_writable(path: impl AsRef<Path>) -> Result<(), WriteError> {
    let path = path.as_ref();
    // The reader of a pipe would take a trial write for the end of the file.
    let is_stream = path.exists() && !path.is_file() && !path.is_dir();
    if is_stream { Ok(()) } else { stage(path, &[]).map(drop) }.map_err(|cause| WriteError { path: path.into(), cause })
}

fn stage(path: &Path, bytes: &[u8]) -> io::Result<Option<AtomicWriteFile>> {
    if let Ok(existing) = fs::metadata(path) {
        // Renaming would replace even a file that its owner has protected.
        let mut file = File::options().write(true).open(path)?;
        if !existing.is_file() {
            return file.write_all(bytes).map(|()| None);
        }
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    // Only a link to a file that is not there yet is left by now.
    let path = fs::read_link(&path).map(|target| path.with_file_name(target)).unwrap_or(path);
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    let mut file = AtomicWriteFile::open(path)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    Ok(Some(file))
}
