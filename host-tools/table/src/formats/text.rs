//! CSV and its kin: any delimiter, line ending and common encoding.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::header::Header;
use super::{Block, Blocks, Extent, Format, Input, Origin, Row, Source, Visit, split};
use crate::limits::{self, Limit};
use crate::{Dialect, Error, Result};

/// Small enough to stay in a core's cache from reading to scoring.
const BLOCK_BYTES: usize = 256 << 10;
/// Among equals the last wins. A comma is first because it also stands inside numbers.
const DELIMITERS: [u8; 4] = *b",|;\t";
const ROW_BYTES: Limit = Limit { unit: "bytes in a row; is a quote left open?", ..limits::ROW_BYTES };

struct Text {
    input: Input,
    origin: Origin,
    delimiter: u8,
    /// Whether a run of delimiters counts as one, as in columns that are aligned with spaces.
    is_aligned: bool,
}

pub(super) fn open(input: Input, dialect: &Dialect) -> Result<Source> {
    let origin = Origin { file: input.name().to_owned(), unit: "line" };
    let start = input.read_up_to(1024)?;
    if Encoding::for_bom(&start).is_none() && start.contains(&0) {
        let cause = "it has zero bytes in it, and is no workbook, Parquet or IDX file; if it is text, save it as UTF-8";
        return Err(Error::unreadable(&origin.file, cause));
    }
    let mut text = Text { input, origin: origin.clone(), delimiter: b',', is_aligned: false };
    text.delimiter = match dialect.delimiter {
        Some(stated) if stated.is_ascii() && !matches!(stated, '"' | '\r' | '\n') => stated as u8,
        Some(stated) => return Err(Error::unreadable(&origin.file, format!("{stated:?} cannot be the delimiter"))),
        None => text.find_delimiter()?,
    };
    text.is_aligned = dialect.delimiter.is_none() && text.delimiter == b' ';
    let header = Header::find(text.blocks()?, dialect.header, &origin)?;
    Ok(Source { comma_separated: text.delimiter == b',', ..Source::new(text, origin, header, dialect) })
}

impl Text {
    /// The content without its byte-order mark, and in UTF-8 if that says UTF-16.
    fn decoded(&self) -> Result<impl Read + Send> {
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.input.read()?))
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
        Ok(ranked
            .max_by_key(|(_, rows)| *rows)
            .map_or_else(|| if self.is_parted_by_spaces(&start) { b' ' } else { b',' }, |(delimiter, _)| delimiter))
    }

    /// Whether spaces cut the first rows into one number of values, some of them numbers, under as many names or one
    /// fewer. Otherwise the spaces are inside the cells of a single column.
    fn is_parted_by_spaces(&self, start: &str) -> bool {
        let (mut widths, mut has_numbers) = (Vec::new(), false);
        let _ = split::rows(start, b' ', 1, &self.origin, &mut |row| {
            widths.extend(Some(row.cells.iter().filter(|cell| !cell.is_blank()).count()).filter(|&width| width > 0));
            has_numbers |= row.cells.iter().any(|cell| cell.text().parse::<f64>().is_ok());
            Ok(())
        });
        widths.truncate(200);
        let Some((&names, rows)) = widths.split_first() else { return false };
        let most_have = |width: usize| 10 * rows.iter().filter(|&&own| own == width).count() > 9 * rows.len();
        has_numbers && names > 1 && (most_have(names) || most_have(names + 1))
    }

    /// The file in runs of whole rows.
    fn runs(&self) -> Result<impl Iterator<Item = Result<Lines<'_>>> + Send> {
        let (mut decoded, mut pending, mut line) = (self.decoded()?, Vec::new(), 1);
        let mut next = move || -> Result<Option<Lines>> {
            let end = loop {
                pending.reserve(BLOCK_BYTES);
                let read = decoded.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut pending);
                if read.map_err(Error::reading(&self.origin.file))? < BLOCK_BYTES {
                    break pending.len();
                }
                match split::whole_rows(&pending, self.delimiter) {
                    0 => ROW_BYTES.check(pending.len() as u64, || self.origin.place(line))?,
                    end => break end,
                }
            };
            let rest = pending.split_off(end);
            let block = Lines { text: self, bytes: std::mem::replace(&mut pending, rest), line };
            line += split::line_ends(&block.bytes);
            Ok((end > 0).then_some(block))
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }
}

impl Format for Text {
    fn blocks(&self) -> Result<Blocks<'_>> {
        Ok(Box::new(self.runs()?.map(|lines| Ok(Box::new(lines?) as _))))
    }

    fn measure(&self, check: Extent) -> Result<()> {
        let mut bytes = 0;
        self.runs()?.try_for_each(|lines| {
            let lines = lines?;
            bytes += lines.bytes.len() as u64;
            check(lines.line, bytes)
        })
    }
}

struct Lines<'a> {
    text: &'a Text,
    bytes: Vec<u8>,
    line: u64,
}

impl Block for Lines<'_> {
    fn rows(&self, visit: Visit) -> Result<()> {
        // Line by line, or one stray byte would respell the letters of all the rows around it.
        let lines = self.bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r'));
        let text = str::from_utf8(&self.bytes).map_or_else(|_| String::from_iter(lines.map(decode)).into(), Cow::from);
        let split = |visit: Visit| split::rows(&text, self.text.delimiter, self.line, &self.text.origin, visit);
        if !self.text.is_aligned {
            return split(visit);
        }
        split(&mut |row| {
            let cells = Vec::from_iter(row.cells.iter().copied().filter(|cell| !cell.is_blank()));
            visit(Row { line: row.line, cells: &cells })
        })
    }
}

/// Text in Windows-1252 is all but never valid UTF-8, unless it is ASCII and so the same in both.
fn decode(line: &[u8]) -> Cow<'_, str> {
    str::from_utf8(line).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(line).0, Cow::from)
}
