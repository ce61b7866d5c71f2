//! Splitting delimited text into rows and cells, without copying it.
//!
//! The rules are RFC 4180's, with any delimiter and line ending, and with spaces allowed around quotes. The `csv` crate
//! reads on past a stray quote, which silently joins rows; here that is an error.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr2};

use super::{Origin, Row, Visit};
use crate::cell::Cell;
use crate::{Error, Result, limits};

/// The places of delimiters, quotes and line ends, found 64 bytes at a time.
struct Marks<'a> {
    bytes: &'a [u8],
    delimiter: u8,
    /// Where the next 64 bytes start.
    end: usize,
    /// The marks in the 64 bytes before `end` that are still to come.
    bits: u64,
}

impl Marks<'_> {
    fn scan(bytes: &[u8; 64], delimiter: u8) -> u64 {
        // Free of branches, so that the compiler makes vector instructions of it on every host.
        let mut hits = [0u8; 64];
        for (hit, &byte) in hits.iter_mut().zip(bytes) {
            *hit = u8::from((byte == delimiter) | (byte == b'"') | (byte == b'\n') | (byte == b'\r'));
        }
        // The product gathers the lowest bit of each byte in its top byte.
        let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        hits.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
    }

    #[inline(never)]
    fn refill(&mut self) -> Option<()> {
        while self.bits == 0 {
            let rest = self.bytes.get(self.end..).filter(|rest| !rest.is_empty())?;
            self.bits = rest.first_chunk().map_or_else(
                || Self::scan(&std::array::from_fn(|at| rest.get(at).copied().unwrap_or(u8::MAX)), self.delimiter),
                |whole| Self::scan(whole, self.delimiter),
            );
            self.end += 64;
        }
        Some(())
    }
}

impl Iterator for Marks<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.bits == 0 {
            self.refill()?;
        }
        let at = self.end - 64 + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(at)
    }
}

/// Whether the quote that follows `before` opens a cell. Anywhere else it is a letter, as in `5" pipe`.
fn opens(before: &[u8], delimiter: u8) -> bool {
    let last = before.iter().rfind(|&&byte| byte != b' ' || byte == delimiter);
    last.is_none_or(|&byte| byte == delimiter || matches!(byte, b'\n' | b'\r'))
}

/// Where the cell that opens with a quote at `open` is closed.
fn closing(bytes: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        at += memchr(b'"', &bytes[at..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// Where the last whole row ends, in text that more will follow.
pub(super) fn whole_rows(bytes: &[u8], delimiter: u8) -> usize {
    // A line feed may be still to come.
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    let (mut end, mut at) = (0, 0);
    loop {
        let quote = memchr(b'"', &bytes[at..]).map_or(bytes.len(), |offset| at + offset);
        end = memrchr2(b'\n', b'\r', &bytes[at..quote]).map_or(end, |offset| at + offset + 1);
        let passed = match quote < bytes.len() {
            true if opens(&bytes[..quote], delimiter) => closing(bytes, quote),
            inside => inside.then_some(quote),
        };
        let Some(passed) = passed else { return end };
        at = passed + 1;
    }
}

pub(super) fn line_ends(bytes: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

/// Visits the rows of `text`, the first of which is on `line`. The delimiter is ASCII.
pub(super) fn rows(text: &str, delimiter: u8, mut line: u64, origin: &Origin, visit: Visit) -> Result<()> {
    let bytes = text.as_bytes();
    let mut marks = Marks { bytes, delimiter, end: 0, bits: 0 };
    let (mut cells, mut unescaped): (Vec<Cell>, Vec<(usize, String)>) = (Vec::new(), Vec::new());
    let (mut row_start, mut start, mut inner_lines) = (0, 0, 0);
    while row_start < bytes.len() {
        let mut end = marks.next().unwrap_or(bytes.len());
        if bytes.get(end) == Some(&b'"') {
            let quoted;
            (quoted, end) = past_quotes(&mut marks, start, end)
                .map_err(|problem| Error::shape(origin.place(line + inner_lines), problem))?;
            let cell = &text[quoted.as_ref().map_or(start..end, |quoted| quoted.inside.clone())];
            if quoted.is_some_and(|quoted| quoted.has_marks) {
                inner_lines += line_ends(cell.as_bytes());
                unescaped.extend(cell.contains('"').then(|| (cells.len(), cell.replace("\"\"", "\""))));
            }
            cells.push(Cell::trimmed(cell));
        } else {
            cells.push(Cell::trimmed(&text[start..end]));
        }
        start = end + 1;
        if bytes.get(end) == Some(&delimiter) {
            continue;
        }
        if bytes[end..].starts_with(b"\r\n") {
            marks.next();
            start += 1;
        }
        if (end - row_start) as u64 > limits::CELL_BYTES.most {
            cells
                .iter()
                .try_for_each(|cell| limits::CELL_BYTES.check(cell.size() as u64 - 1, || origin.place(line)))?;
        }
        // An empty line has no cells, unlike the `""` that stands for a missing value in a table of one column.
        if cells == [Cell::BLANK] && !text[row_start..end].contains('"') {
            cells.clear();
        }
        if unescaped.is_empty() {
            visit(Row { line, cells: &cells })?;
        } else {
            let mut cells = cells.clone();
            unescaped.iter().for_each(|(column, text)| cells[*column] = Cell::trimmed(text));
            visit(Row { line, cells: &cells })?;
            unescaped.clear();
        }
        cells.clear();
        (row_start, line, inner_lines) = (start, line + 1 + inner_lines, 0);
    }
    Ok(())
}

struct Quoted {
    inside: Range<usize>,
    /// Whether there may be line ends or doubled quotes inside.
    has_marks: bool,
}

/// For a cell from `start` whose first quote is at `open`: what stands in its quotes if it is quoted, and its end.
#[inline]
fn past_quotes(marks: &mut Marks, start: usize, open: usize) -> Result<(Option<Quoted>, usize), &'static str> {
    let (bytes, delimiter) = (marks.bytes, marks.delimiter);
    let cell_end = |marks: &mut Marks| marks.find(|&at| bytes[at] != b'"').unwrap_or(bytes.len());
    if !opens(&bytes[start..open], delimiter) {
        return Ok((None, cell_end(marks)));
    }
    let mut has_marks = false;
    let close = loop {
        let at = marks
            .next()
            .ok_or("a quote opens here and is never closed; close it, or write a quote in a value as \"\"")?;
        match bytes[at..] {
            [b'"', b'"', ..] => _ = marks.next(),
            [b'"', ..] => break at,
            _ => {}
        }
        has_marks = true;
    };
    let end = cell_end(marks);
    if bytes[close + 1..end].trim_ascii().is_empty() {
        Ok((Some(Quoted { inside: open + 1..close, has_marks }), end))
    } else if line_ends(&bytes[open..close]) == 0 {
        Ok((None, end))
    } else {
        Err("a quote opens here and swallows the lines below; close it, or write a quote in a value as \"\"")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn split(text: &str, line: u64) -> Result<Vec<(u64, Vec<String>)>> {
        let mut all = Vec::new();
        rows(text, b',', line, &Origin { file: "test".to_owned(), unit: "line" }, &mut |row| {
            all.push((row.line, row.cells.iter().map(|cell| cell.text().into_owned()).collect()));
            Ok(())
        })?;
        Ok(all)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::with_cases(2_000) })]

        #[test]
        fn reads_what_the_csv_crate_writes(
            table in prop::collection::vec(prop::collection::vec("[aé,\"\r\n ]{0,9}", 2..6), 1..12),
            quote_all: bool,
            windows: bool,
        ) {
            let mut writer = csv::WriterBuilder::new()
                .flexible(true)
                .quote_style(if quote_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary })
                .terminator(if windows { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') })
                .from_writer(Vec::new());
            table.iter().for_each(|row| writer.write_record(row).unwrap());
            let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
            let read: Vec<Vec<String>> = split(&text, 1).unwrap().into_iter().map(|row| row.1).collect();
            let trimmed: Vec<Vec<&str>> = table.iter().map(|row| row.iter().map(|cell| cell.trim()).collect()).collect();
            prop_assert_eq!(read, trimmed);
        }

        #[test]
        fn cutting_into_blocks_changes_nothing(text in "[aaa,,\"\r\n ]{0,150}", seen in 0..150usize) {
            let (first, second) = text.split_at(whole_rows(&text.as_bytes()[..seen.min(text.len())], b','));
            let pieces = split(first, 1).and_then(|rows| Ok([rows, split(second, 1 + line_ends(first.as_bytes()))?].concat()));
            prop_assert_eq!(pieces.map_err(|error| error.to_string()), split(&text, 1).map_err(|error| error.to_string()));
        }
    }
}
