//! A file that stands in for flash, on boards with an operating system.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::vec::Vec;

use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};

use super::block::Block;
use super::{Flash, RamFlash};

/// The driver of [`Flash::file`].
#[derive(Debug)]
pub struct FileFlash {
    copy: RamFlash,
    file: File,
    _memory: Block,
}

impl Flash<FileFlash> {
    /// Keeps updates in a file of `bytes`, which is created if need be and locked while it is in use. Each change is on
    /// the disk before the next begins, so a power cut does no more harm than it does to flash.
    pub fn file(path: impl AsRef<Path>, bytes: usize) -> io::Result<Self> {
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        file.try_lock()?;
        match file.metadata()?.len() {
            0 => file.set_len(bytes as u64)?,
            length if length == bytes as u64 => {}
            length => {
                let problem = std::format!("the file holds {length} bytes, but these model slots take {bytes}");
                return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
            }
        }
        let mut contents = Vec::new();
        file.read_to_end(&mut contents)?;
        let block = Block::copy_of(&contents);
        let memory = block.memory();
        // SAFETY: the driver owns the block, and nothing else writes to it.
        Ok(unsafe {
            Self::new(
                FileFlash { copy: RamFlash::new(memory), file, _memory: block },
                0,
                memory.cast().as_ptr(),
                memory.len(),
            )
        })
    }
}

impl ErrorType for FileFlash {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for FileFlash {
    const READ_SIZE: usize = RamFlash::READ_SIZE;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        self.copy.read(offset, bytes)
    }

    fn capacity(&self) -> usize {
        self.copy.capacity()
    }
}

impl NorFlash for FileFlash {
    const WRITE_SIZE: usize = RamFlash::WRITE_SIZE;
    const ERASE_SIZE: usize = RamFlash::ERASE_SIZE;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        embedded_storage::nor_flash::check_erase(self, from, to)?;
        self.write(from, &std::vec![0xFF; (to - from) as usize])
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        embedded_storage::nor_flash::check_write(self, offset, bytes.len())?;
        let stored = self.file.seek(SeekFrom::Start(offset.into())).and_then(|_| self.file.write_all(bytes));
        stored.and_then(|()| self.file.sync_data()).map_err(|_| NorFlashErrorKind::Other)?;
        self.copy.write(offset, bytes)
    }
}
