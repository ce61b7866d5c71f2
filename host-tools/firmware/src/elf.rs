//! A compiled firmware: its symbols, its free memory, and the attaching of data to it.

use std::fs::{self, Permissions};
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use emberling_attachment::ALIGNMENT;
use object::elf::{self, FileHeader32, ProgramHeader32, SectionHeader32};
use object::read::elf::FileHeader;
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind, U32, pod};

use crate::{Board, Error};

/// What a Linux program sets aside in place of a board's flash and RAM.
const LINUX_BYTES: usize = 16 << 20;

/// An executable for a board.
#[derive(Clone)]
pub struct Elf {
    board: Board,
    bytes: Vec<u8>,
    /// In the order of their addresses.
    functions: Vec<(Range<u64>, String)>,
    free_flash: usize,
    free_ram: usize,
    program_bytes: usize,
    vector_bytes: usize,
}

pub(crate) fn malformed(what: impl ToString) -> Error {
    Error::Malformed(what.to_string())
}

impl Elf {
    pub(crate) fn parse(board: Board, bytes: Vec<u8>) -> Result<Self, Error> {
        let file = object::File::parse(&*bytes).map_err(malformed)?;
        let between = |start, end| match (file.symbol_by_name(start), file.symbol_by_name(end)) {
            _ if board == Board::LinuxArm64 => Ok(LINUX_BYTES),
            (Some(start), Some(end)) => Ok(end.address().saturating_sub(start.address()) as usize),
            _ => Err(malformed(format_args!("it lacks {start} or {end}"))),
        };
        let (free_flash, free_ram) = (between("_spare_start", "_spare_end")?, between("_free_start", "_free_end")?);
        let stored = |kind| matches!(kind, SectionKind::Text | SectionKind::ReadOnlyData | SectionKind::Data);
        let program_bytes = file.sections().filter(|part| stored(part.kind())).map(|part| part.size() as usize).sum();
        let vector_bytes = file.section_by_name(".vector_table").map_or(0, |part| part.size() as usize);
        let mut functions: Vec<_> = (file.symbols())
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0)
            // The lowest bit marks Thumb code.
            .map(|symbol| (symbol.address() & !1, symbol.size(), symbol.name().unwrap_or_default().to_owned()))
            .map(|(start, size, name)| (start..start + size, name))
            .collect();
        functions.sort_by_key(|(addresses, _)| addresses.start);
        Ok(Self { board, bytes, functions, free_flash, free_ram, program_bytes, vector_bytes })
    }

    /// The board that it is for.
    pub fn board(&self) -> Board {
        self.board
    }

    /// The file's contents.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes of flash that the program leaves for an attachment and for updates.
    pub fn free_flash(&self) -> usize {
        self.free_flash
    }

    /// The bytes of RAM that the program's data and stack leave.
    pub fn free_ram(&self) -> usize {
        self.free_ram
    }

    /// The bytes of code and constants, without the attachment.
    pub fn program_bytes(&self) -> usize {
        self.program_bytes
    }

    /// Of a harness, the bytes that are the runtime's: all but the vectors and the harness's own functions. The runtime
    /// is charged with what both use. A Linux program's would be mostly its C library, so it has none.
    pub fn runtime_bytes(&self) -> Option<usize> {
        let is_own = |name: &str| ["harness", "attachment", "semihosting"].iter().any(|part| name.contains(part));
        let own = self.functions.iter().filter(|(_, name)| is_own(name)).map(|(span, _)| span.end - span.start);
        (self.board != Board::LinuxArm64).then(|| self.program_bytes - self.vector_bytes - own.sum::<u64>() as usize)
    }

    /// The names of its functions, as the linker knows them.
    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.functions.iter().map(|(_, name)| name.as_str())
    }

    /// Writes it atomically, as an executable file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        emberling_files::write_atomically(&path, &self.bytes)?;
        let file = fs::metadata(&path).map_err(Error::at(&path))?;
        if file.is_file() {
            // Whoever may read it may run it. Some file systems, such as a memory card's, keep no permissions.
            let mode = file.permissions().mode();
            let _ = fs::set_permissions(&path, Permissions::from_mode(mode | (mode & 0o444) >> 2));
        }
        Ok(())
    }

    pub(crate) fn address_of(&self, function: &str) -> Result<u64, Error> {
        let found = self.functions.iter().find(|(_, name)| name == function);
        found.map(|(addresses, _)| addresses.start).ok_or_else(|| malformed(format_args!("it lacks {function}")))
    }

    pub(crate) fn function_at(&self, address: u64) -> Option<&(Range<u64>, String)> {
        let after = self.functions.partition_point(|(addresses, _)| addresses.start <= address);
        self.functions.get(after.checked_sub(1)?).filter(|(addresses, _)| addresses.contains(&address))
    }

    /// A copy with `attachment` in its free flash.
    pub(crate) fn attach(&self, attachment: &[u8]) -> Result<Self, Error> {
        if attachment.len() > self.free_flash {
            return Err(Error::Flash { board: self.board, needed: attachment.len(), free: self.free_flash });
        }
        let mut copy = self.clone();
        if self.board == Board::LinuxArm64 {
            copy.bytes.extend([attachment, &(attachment.len() as u64).to_le_bytes()].concat());
        } else {
            add_segment(&mut copy.bytes, attachment)?;
        }
        Ok(copy)
    }
}

/// Fills the empty section `.attachment`, and loads it through a new segment. Some tools go by the one and some by the
/// other.
fn add_segment(file: &mut Vec<u8>, contents: &[u8]) -> Result<(), Error> {
    let mut header = *FileHeader32::<LE>::parse(&**file).map_err(malformed)?;
    let mut segments = header.program_headers(LE, &**file).map_err(malformed)?.to_vec();
    let sections = header.sections(LE, &**file).map_err(malformed)?;
    let (index, &(mut section)) =
        sections.section_by_name(LE, b".attachment").ok_or_else(|| malformed("it lacks the section .attachment"))?;

    file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
    let word = |value: usize| U32::new(LE, value as u32);
    (section.sh_offset, section.sh_size) = (word(file.len()), word(contents.len()));
    (section.sh_type, section.sh_flags) = (U32::new(LE, elf::SHT_PROGBITS), U32::new(LE, elf::SHF_ALLOC));
    segments.push(ProgramHeader32 {
        p_type: U32::new(LE, elf::PT_LOAD),
        p_offset: section.sh_offset,
        p_vaddr: section.sh_addr,
        p_paddr: section.sh_addr,
        p_filesz: section.sh_size,
        p_memsz: section.sh_size,
        p_flags: U32::new(LE, elf::PF_R),
        p_align: word(ALIGNMENT),
    });
    segments.sort_by_key(|segment| (segment.p_type.get(LE), segment.p_vaddr.get(LE)));
    file.extend(contents);

    // The table of segments has no room to grow where it is.
    file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
    header.e_phoff = word(file.len());
    header.e_phnum.set(LE, segments.len() as u16);
    file.extend(pod::bytes_of_slice(&segments));
    let section_at = header.e_shoff.get(LE) as usize + index.0 * size_of::<SectionHeader32<LE>>();
    for (at, bytes) in [(0, pod::bytes_of(&header)), (section_at, pod::bytes_of(&section))] {
        file[at..at + bytes.len()].copy_from_slice(bytes);
    }
    Ok(())
}
