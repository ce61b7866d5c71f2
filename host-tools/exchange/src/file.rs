//! Reading a model file within the limit of size.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::Checked;
use crate::{Error, Result, limits};

/// Reads a file and hands it to `parse`, whose problem gets the path.
pub(crate) fn load<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Checked<T>) -> Result<T> {
    let unreadable = |cause| Error::Read { path: path.to_owned(), cause };
    let refused = |problem| Error::Refused { path: path.to_owned(), problem };
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(refused("it is not a plain file".to_owned()));
    }
    if metadata.len() > limits::FILE_BYTES {
        let (size, limit) = (metadata.len().div_ceil(1 << 20), limits::FILE_BYTES >> 20);
        return Err(refused(format!("it is too large: {size} MB, and the limit is {limit} MB")));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path).and_then(|file| file.take(metadata.len()).read_to_end(&mut bytes)).map_err(unreadable)?;
    parse(&bytes).map_err(refused)
}
