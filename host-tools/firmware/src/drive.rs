//! The files that a board's USB drive takes: UF2 for the Picos, and Intel HEX for the micro:bit and Nordic's kit.

use ihex::Record;
use object::LittleEndian as LE;
use object::elf::{FileHeader32, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};

use crate::elf::malformed;
use crate::{Elf, Error};

/// The RP2040's boot ROM can skip a sector that a file fills only in part.
const SECTOR_BYTES: usize = 4096;

const UF2_START: [u32; 2] = [0x0A32_4655, 0x9E5D_5157];
const UF2_END: u32 = 0x0AB1_6F30;
const UF2_HAS_FAMILY: u32 = 0x2000;
const UF2_BLOCK_BYTES: usize = 512;
const UF2_PAYLOAD_BYTES: usize = 256;

const HEX_LINE_BYTES: usize = 16;

impl Elf {
    /// As a UF2 file.
    pub fn to_uf2(&self) -> Result<Vec<u8>, Error> {
        let family = self.board().facts().uf2_family.ok_or(Error::Format { board: self.board(), format: "UF2" })?;
        let (start, flash) = self.flash_contents()?;
        let (mut file, blocks) = (Vec::new(), (flash.len() / UF2_PAYLOAD_BYTES) as u32);
        for (block, payload) in (0..).zip(flash.chunks(UF2_PAYLOAD_BYTES)) {
            let bytes = payload.len() as u32;
            let header =
                [UF2_START[0], UF2_START[1], UF2_HAS_FAMILY, start + block * bytes, bytes, block, blocks, family];
            file.extend(header.into_iter().flat_map(u32::to_le_bytes).chain(payload.iter().copied()));
            file.resize(file.len().next_multiple_of(UF2_BLOCK_BYTES) - size_of::<u32>(), 0);
            file.extend(UF2_END.to_le_bytes());
        }
        Ok(file)
    }

    /// As an Intel HEX file.
    pub fn to_hex(&self) -> Result<String, Error> {
        self.board().chip().ok_or(Error::Format { board: self.board(), format: "Intel HEX" })?;
        let (start, flash) = self.flash_contents()?;
        let mut records = Vec::new();
        for (address, data) in (start..).step_by(HEX_LINE_BYTES).zip(flash.chunks(HEX_LINE_BYTES)) {
            if address == start || address as u16 == 0 {
                records.push(Record::ExtendedLinearAddress((address >> 16) as u16));
            }
            records.push(Record::Data { offset: address as u16, value: data.to_vec() });
        }
        records.push(Record::EndOfFile);
        ihex::create_object_file_representation(&records).map_err(malformed)
    }

    /// The first address and the contents of the flash, in whole sectors, with gaps left erased.
    fn flash_contents(&self) -> Result<(u32, Vec<u8>), Error> {
        let file = self.bytes();
        let segments = FileHeader32::<LE>::parse(file).and_then(|header| header.program_headers(LE, file));
        let stored =
            segments.map_err(malformed)?.iter().filter(|part| part.p_type(LE) == PT_LOAD && part.p_filesz(LE) > 0);
        let start = stored.clone().map(|part| part.p_paddr(LE)).min().unwrap_or(0);
        let mut flash = Vec::new();
        for part in stored {
            let data = part.data(LE, file).map_err(|()| malformed("a segment lies outside it"))?;
            let at = (part.p_paddr(LE) - start) as usize;
            flash.resize(flash.len().max((at + data.len()).next_multiple_of(SECTOR_BYTES)), 0xFF);
            flash[at..at + data.len()].copy_from_slice(data);
        }
        Ok((start, flash))
    }
}
