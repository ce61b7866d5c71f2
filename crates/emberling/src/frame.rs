//! The 16 bytes that open every Emberling file: magic number, format version, length and checksum.

use crc::{CRC_32_ISO_HDLC, Crc, Table};

use crate::error::Error;

/// Firmware has room for one table of 1 KB. Sixteen make opening an image five times as fast.
const TABLES: usize = if cfg!(target_os = "none") { 1 } else { 16 };

/// The CRC-32 of zlib and Ethernet, behind every checksum and digest.
pub static CRC: Crc<u32, Table<TABLES>> = Crc::<u32, Table<TABLES>>::new(&CRC_32_ISO_HDLC);

/// One file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The first four bytes.
    pub magic: [u8; 4],
    /// The version that is written. It and all earlier ones are read.
    pub version: u32,
}

impl Frame {
    /// Where a file's own contents start.
    pub const BYTES: usize = 16;

    /// Checks the file at the start of `bytes`, and returns it, frame included, without whatever follows it.
    ///
    /// # Errors
    ///
    /// [`Error::WrongMagic`], [`Error::Version`], [`Error::Truncated`] or [`Error::Checksum`]. The version is checked
    /// before anything that a later one might move.
    pub fn open(self, bytes: &[u8]) -> Result<&[u8], Error> {
        if !bytes.iter().zip(self.magic).all(|(&found, expected)| found == expected) {
            return Err(Error::WrongMagic);
        }
        let truncated = |expected| Error::Truncated { expected, found: bytes.len() as u32 };
        let [_, version, length, checksum] =
            bytes.as_chunks().0.first_chunk().ok_or(truncated(Self::BYTES as u32))?.map(u32::from_le_bytes);
        if !(1..=self.version).contains(&version) {
            return Err(Error::Version { found: version, supported: self.version });
        }
        let file = bytes.get(..length as usize).ok_or(truncated(length))?;
        match file.get(Self::BYTES..) {
            Some(contents) if CRC.checksum(contents) == checksum => Ok(file),
            _ => Err(Error::Checksum),
        }
    }

    /// Writes the frame over the first [`Frame::BYTES`] of `file`, to match the rest.
    pub fn seal(self, file: &mut [u8]) {
        let length = file.len() as u32;
        if let Some((frame, contents)) = file.split_at_mut_checked(Self::BYTES) {
            let words = [u32::from_le_bytes(self.magic), self.version, length, CRC.checksum(contents)];
            frame.as_chunks_mut().0.iter_mut().zip(words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        }
    }
}
