//! CSV and its kin: any delimiter, line ending and common encoding.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::grid::{Grid, Owned};
use super::header::{Header, SAMPLE_ROWS};
use super::{Block, Blocks, Format, Input, Origin, Row, Source, Visit};
use crate::cell::Cell;
use crate::{Dialect, Error, Result, limits};

/// Small enough to stay in a core's cache from reading to scoring.
const BLOCK_BYTES: usize = 256 << 10;
/// In order of preference. A comma is last because it also stands inside numbers.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];

struct Text {
    input: Input,
    origin: Origin,
    encoding: &'static Encoding,
    delimiter: u8,
}

pub(super) fn open(input: Input, dialect: &Dialect) -> Result<Source> {
    let origin = Origin { file: input.name().to_owned(), unit: "line" };
    let encoding = match Encoding::for_bom(&input.start()?) {
        Some((encoding, _)) => encoding,
        None if input.read_up_to(1024)?.contains(&0) => {
            let cause = "it is not CSV, a workbook, Parquet or IDX; if it is UTF-16 text, save it as UTF-8 or with a byte-order mark";
            return Err(Error::unreadable(&origin.file, cause));
        }
        None if is_utf8(input.read()?).map_err(Error::reading(&origin.file))? => UTF_8,
        None => WINDOWS_1252,
    };
    let mut text = Text { input, origin: origin.clone(), encoding, delimiter: b',' };
    let mut start = Vec::new();
    text.decoded()?.take(limits::ROW_BYTES.most / 4).read_to_end(&mut start).map_err(Error::reading(&origin.file))?;
    text.delimiter = match dialect.delimiter {
        Some(stated) if stated.is_ascii() && !matches!(stated, '"' | '\r' | '\n') => stated as u8,
        Some(stated) => return Err(Error::unreadable(&origin.file, format!("{stated:?} cannot be the delimiter"))),
        None => delimiter(&start),
    };
    let mut sample = Grid::default();
    for block in text.blocks()? {
        block?.rows(&mut |row| {
            let wanted = sample.0.len() < SAMPLE_ROWS && row.line >= dialect.header.unwrap_or(0);
            if wanted && row.cells.iter().any(|cell| !cell.is_blank()) {
                sample.0.push((row.line, row.cells.iter().map(|cell| Owned::text(cell.text())).collect()));
            }
            Ok(())
        })?;
        if sample.0.len() == SAMPLE_ROWS {
            break;
        }
    }
    let header = Header::find(&sample, dialect.header, &origin)?;
    Ok(Source { comma_separated: text.delimiter == b',', ..Source::new(text, origin, header, dialect) })
}

fn is_utf8(mut bytes: impl Read) -> io::Result<bool> {
    let mut buffer = Vec::with_capacity(BLOCK_BYTES + 4);
    while bytes.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut buffer)? > 0 {
        // What stays may be a character that the next block completes.
        buffer.drain(..Encoding::utf8_valid_up_to(&buffer));
        if buffer.len() > 3 {
            break;
        }
    }
    Ok(buffer.is_empty())
}

fn reader(bytes: &[u8], delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(bytes)
}

/// The delimiter that cuts the most rows into one number of values.
fn delimiter(start: &[u8]) -> u8 {
    let regular_rows = |delimiter: u8| {
        let rows = reader(start, delimiter).into_byte_records().take(SAMPLE_ROWS).flatten();
        let mut widths: Vec<usize> = rows.map(|row| row.len()).filter(|&width| width > 1).collect();
        widths.sort_unstable();
        widths.chunk_by(|a, b| a == b).map(<[usize]>::len).max().unwrap_or(0)
    };
    DELIMITERS
        .into_iter()
        .rev()
        .map(|delimiter| (regular_rows(delimiter), delimiter))
        .reduce(|best, next| if next.0 >= best.0.max(1) { next } else { best })
        .map_or(b',', |best| best.1)
}

impl Text {
    fn decoded(&self) -> Result<impl Read + Send> {
        let encoding = (self.encoding != UTF_8).then_some(self.encoding);
        Ok(DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(self.input.read()?))
    }

    /// Where the last whole row of `bytes` ends.
    fn cut(&self, bytes: &[u8]) -> usize {
        let mut rows = reader(bytes, self.delimiter);
        let (mut record, mut start) = (csv::ByteRecord::new(), 0);
        while rows.read_byte_record(&mut record).unwrap_or(false) {
            start = record.position().map_or(0, |position| position.byte() as usize);
        }
        start + bytes[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count()
    }
}

fn line_ends(bytes: &[u8]) -> u64 {
    let lone_returns = memchr::memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

impl Format for Text {
    fn blocks(&self) -> Result<Blocks<'_>> {
        let (mut decoded, mut pending, mut line) = (self.decoded()?, Vec::new(), 1);
        let mut next = move || -> Result<Option<Box<dyn Block + '_>>> {
            let end = loop {
                pending.reserve(BLOCK_BYTES);
                let read = decoded.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut pending);
                if read.map_err(Error::reading(&self.origin.file))? < BLOCK_BYTES {
                    break pending.len();
                }
                match self.cut(&pending) {
                    0 => limits::ROW_BYTES.check(pending.len() as u64, || self.origin.place(line))?,
                    end => break end,
                }
            };
            let rest = pending.split_off(end);
            let block = Lines { text: self, bytes: std::mem::replace(&mut pending, rest), line };
            line += line_ends(&block.bytes);
            Ok((end > 0).then(|| Box::new(block) as _))
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}

struct Lines<'a> {
    text: &'a Text,
    bytes: Vec<u8>,
    line: u64,
}

impl Block for Lines<'_> {
    fn rows(&self, visit: Visit) -> Result<()> {
        let mut rows = reader(&self.bytes, self.text.delimiter);
        let (mut record, mut line, mut counted) = (csv::StringRecord::new(), self.line, 0);
        while rows.read_record(&mut record).map_err(|cause| Error::unreadable(&self.text.origin.file, cause))? {
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let start = start + self.bytes[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            line += line_ends(&self.bytes[counted..start]);
            counted = start;
            visit(Row { line, cells: &record.iter().map(Cell::trimmed).collect::<Vec<_>>() })?;
        }
        Ok(())
    }
}
