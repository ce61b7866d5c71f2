//! CSV and its kin: any delimiter, line ending and common encoding.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::header::Header;
use super::{Block, Blocks, Format, Input, Origin, Source, Visit, split};
use crate::{Dialect, Error, Result, limits};

/// Small enough to stay in a core's cache from reading to scoring.
const BLOCK_BYTES: usize = 256 << 10;
/// Among equals the last wins. A comma is first because it also stands inside numbers.
const DELIMITERS: [u8; 4] = *b",|;\t";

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
            let cause =
                "it has zero bytes in it, and is no workbook, Parquet or IDX file; if it is text, save it as UTF-8";
            return Err(Error::unreadable(&origin.file, cause));
        }
        None if is_utf8(input.read()?).map_err(Error::reading(&origin.file))? => UTF_8,
        None => WINDOWS_1252,
    };
    let mut text = Text { input, origin: origin.clone(), encoding, delimiter: b',' };
    text.delimiter = match dialect.delimiter {
        Some(stated) if stated.is_ascii() && !matches!(stated, '"' | '\r' | '\n') => stated as u8,
        Some(stated) => return Err(Error::unreadable(&origin.file, format!("{stated:?} cannot be the delimiter"))),
        None => text.find_delimiter()?,
    };
    let header = Header::find(text.blocks()?, dialect.header, &origin)?;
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

impl Text {
    fn decoded(&self) -> Result<impl Read + Send> {
        let encoding = (self.encoding != UTF_8).then_some(self.encoding);
        Ok(DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(self.input.read()?))
    }

    /// The delimiter that cuts the most rows into one number of values.
    fn find_delimiter(&self) -> Result<u8> {
        let mut start = Vec::new();
        self.decoded()?.take(BLOCK_BYTES as u64).read_to_end(&mut start).map_err(Error::reading(&self.origin.file))?;
        let start = String::from_utf8_lossy(&start);
        let regular_rows = |delimiter: u8| {
            let mut widths = Vec::new();
            // Quotes make no sense under the wrong delimiter. The rows up to there still count.
            let _ = split::rows(&start, delimiter, 1, &self.origin, &mut |row| {
                widths.push(row.cells.len());
                Ok(())
            });
            widths.truncate(200);
            widths.retain(|&width| width > 1);
            widths.sort_unstable();
            widths.chunk_by(|a, b| a == b).map(<[usize]>::len).max()
        };
        let ranked = DELIMITERS.into_iter().filter_map(|delimiter| Some((delimiter, regular_rows(delimiter)?)));
        Ok(ranked.max_by_key(|(_, rows)| *rows).map_or(b',', |(delimiter, _)| delimiter))
    }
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
                match split::whole_rows(&pending, self.delimiter) {
                    0 => limits::ROW_BYTES.check(pending.len() as u64, || self.origin.place(line))?,
                    end => break end,
                }
            };
            let rest = pending.split_off(end);
            let block = Lines { text: self, bytes: std::mem::replace(&mut pending, rest), line };
            line += split::line_ends(&block.bytes);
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
        let origin = &self.text.origin;
        let text = str::from_utf8(&self.bytes).map_err(|fault| {
            let line = self.line + split::line_ends(&self.bytes[..fault.valid_up_to()]);
            Error::shape(
                origin.place(line),
                "this is not UTF-8, as the start of the file is; save the file in one encoding",
            )
        })?;
        split::rows(text, self.text.delimiter, self.line, origin, visit)
    }
}
