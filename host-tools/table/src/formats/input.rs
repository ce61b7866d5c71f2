//! The bytes of a file, which can be read from the start again and again.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use tempfile::NamedTempFile;

use crate::{Error, Result};

enum Store {
    File(PathBuf),
    /// A copy of what came through a pipe.
    Spooled(NamedTempFile),
    Memory(Vec<u8>),
}

pub(crate) struct Input {
    name: String,
    store: Store,
}

impl Input {
    /// Opens a file or a pipe. `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        let piped = path == Path::new("-");
        let name = if piped { "standard input".to_owned() } else { path.display().to_string() };
        let store = if piped {
            spool(io::stdin()).map(Store::Spooled)
        } else if path.is_file() {
            Ok(Store::File(path.to_owned()))
        } else {
            File::open(path).and_then(spool).map(Store::Spooled)
        };
        let store = store.map_err(Error::reading(&name))?;
        Ok(Self { name, store })
    }

    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Self {
        Self { name: name.to_owned(), store: Store::Memory(bytes) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The content, unpacked if it is gzipped.
    pub fn read(&self) -> Result<Box<dyn Read + Send + '_>> {
        let mut magic = Vec::new();
        let mut packed: Box<dyn Read + Send> = match &self.store {
            Store::Memory(bytes) => Box::new(&bytes[..]),
            Store::File(path) => Box::new(File::open(path).map_err(Error::reading(&self.name))?),
            Store::Spooled(path) => Box::new(File::open(path).map_err(Error::reading(&self.name))?),
        };
        packed.by_ref().take(2).read_to_end(&mut magic).map_err(Error::reading(&self.name))?;
        let gzipped = magic == [0x1f, 0x8b];
        let whole = io::Cursor::new(magic).chain(packed);
        Ok(if gzipped { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) })
    }

    /// The content as a file of its own, for formats that jump about in it.
    pub fn seekable(&self) -> Result<File> {
        let (mut content, start) = (self.read()?, self.start()?);
        let mut open = || {
            if let Store::File(path) = &self.store {
                let (mut file, mut packed) = (File::open(path)?, Vec::new());
                (&file).take(start.len() as u64).read_to_end(&mut packed)?;
                if packed == start {
                    return file.rewind().map(|()| file);
                }
            }
            let mut file = spool(&mut content)?.into_file();
            file.rewind().map(|()| file)
        };
        open().map_err(Error::reading(&self.name))
    }

    /// The content, or its first `most` bytes.
    pub fn read_up_to(&self, most: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read()?.take(most).read_to_end(&mut bytes).map_err(Error::reading(&self.name))?;
        Ok(bytes)
    }

    /// Enough of the content to tell its format.
    pub fn start(&self) -> Result<Vec<u8>> {
        self.read_up_to(4)
    }
}

fn spool(pipe: impl Read) -> io::Result<NamedTempFile> {
    let mut copy = NamedTempFile::new()?;
    let most = crate::limits::FILE_BYTES.most;
    if io::copy(&mut pipe.take(most + 1), &mut copy)? > most {
        return Err(io::Error::other(format!(
            "over the limit of {most} bytes from a pipe or an archive; save it as a plain file"
        )));
    }
    Ok(copy)
}
