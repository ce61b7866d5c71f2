//! Finding the table in its file: the column names below any title, and the data rows above any footer.

use std::collections::HashSet;

use super::grid::Owned;
use super::{Block, Blocks, Origin, Row};
use crate::cell::{Cell, date, number};
use crate::{DateOrder, Decimal, Error, Result, limits};

/// How many rows that are not blank are enough to find the header.
const SAMPLE_ROWS: usize = 200;
/// In a very wide table, fewer rows do.
const SAMPLE_BYTES: usize = 2 << 20;
/// Fewer rows that are one cell too long may as well be mistakes.
const MIN_NAMED_ROWS: usize = 3;

/// Where the table lies in its file.
#[derive(Debug)]
pub(super) struct Header {
    pub names: Vec<String>,
    /// Data rows start after this line.
    line: u64,
    /// Empty columns to the left of the table.
    margin: usize,
    /// Whether the first column has no name, as a data frame's index has none.
    pub has_index: bool,
}

impl Header {
    /// For a format that states its names, and has only data rows.
    pub fn stated(names: Vec<String>) -> Self {
        Self { names, line: 0, margin: 0, has_index: false }
    }

    /// Finds the header among the first rows, unless the user has `stated` its line.
    pub fn find(mut blocks: Blocks, stated: Option<u64>, origin: &Origin) -> Result<Self> {
        let mut sample: Vec<(u64, Vec<Owned>)> = Vec::new();
        let (mut bytes, mut lines) = (0, 0);
        while sample.len() < SAMPLE_ROWS
            && (bytes < SAMPLE_BYTES || sample.len() < 4)
            && lines <= limits::BLANK_LINES.most
            && let Some(block) = blocks.next()
        {
            block?.rows(&mut |row| {
                lines = row.line.saturating_sub(stated.unwrap_or(0));
                if sample.len() < SAMPLE_ROWS && row.line >= stated.unwrap_or(0) && filled(&row) > 0 {
                    limits::COLUMNS.check(row.cells.len() as u64, || origin.place(row.line))?;
                    bytes += row.size();
                    sample.push((row.line, row.cells.iter().map(|cell| Owned::text(cell.text())).collect()));
                }
                Ok(())
            })?;
        }
        let rows: Vec<(u64, Vec<Cell>)> =
            sample.iter().map(|(line, row)| (*line, row.iter().map(Owned::cell).collect())).collect();
        let rows: Vec<Row> = rows.iter().map(|(line, cells)| Row { line: *line, cells }).collect();
        if rows.is_empty() {
            limits::BLANK_LINES.check(lines, || origin.file.clone())?;
            let problem = if stated > Some(1) {
                "the file ends before the line that --header names"
            } else {
                "the file is empty"
            };
            return Err(Error::shape(&origin.file, problem));
        }
        let blank_lines = rows[0].line.saturating_sub(stated.unwrap_or(0).max(1));
        limits::BLANK_LINES.check(blank_lines, || origin.file.clone())?;
        let at = match stated {
            None => search(&rows),
            Some(0) => 0,
            Some(line) => rows
                .iter()
                .position(|row| row.line == line)
                .ok_or_else(|| Error::shape(origin.place(line), "there are no column names here; check --header"))?,
        };
        let (mut header, below) = (rows[at], &rows[at + 1..]);
        let padded = [&[Cell::BLANK], header.cells].concat();
        if stated != Some(0) && has_row_names(header, below) {
            header.cells = &padded;
        }
        if stated.is_none() && looks_like_data(header, below) {
            let problem = format!(
                "this looks like data, not column names; pass --header 0 if the file has no names, or --header {} if these are the names",
                header.line
            );
            return Err(Error::shape(origin.place(header.line), problem));
        }
        let used =
            |column: &usize| rows[at..].iter().any(|row| row.cells.get(*column).is_some_and(|cell| !cell.is_blank()));
        let margin = (0..header.cells.len()).find(used).unwrap_or(0);
        let end = (0..header.cells.len()).rfind(used).map_or(0, |last| last + 1);
        let name = |(index, cell): (usize, &Cell)| match cell.is_blank() || stated == Some(0) {
            true => format!("column{}", index + 1),
            false => cell.text().split_whitespace().collect::<Vec<_>>().join(" "),
        };
        let names = header.cells[margin..end].iter().enumerate().map(name).collect();
        let line = if stated == Some(0) { 0 } else { units(below).unwrap_or(header).line };
        Ok(Self { names, line, margin, has_index: line > 0 && header.cells[margin].is_blank() })
    }

    /// The row's cells under the names, unless it is a title, blank, or the header again.
    #[inline]
    pub fn data<'a>(&self, row: Row<'a>, origin: &Origin) -> Result<Option<Row<'a>>> {
        let blank = |cells: &[Cell]| cells.iter().all(|cell| cell.is_blank());
        if row.line <= self.line || blank(row.cells) {
            return Ok(None);
        }
        let end = self.margin + self.names.len();
        let Some(cells) =
            row.cells.get(self.margin..end).filter(|_| blank(&row.cells[..self.margin]) && blank(&row.cells[end..]))
        else {
            return Err(self.misfit(row, origin));
        };
        let repeats = cells.len() > 1 && cells.iter().zip(&self.names).all(|(cell, name)| *cell == Cell::Text(name));
        Ok((!repeats).then_some(Row { line: row.line, cells }))
    }

    /// Whether the row lies below the names, and has cells but no value.
    pub fn is_empty_record(&self, row: Row) -> bool {
        row.line > self.line && !row.cells.is_empty() && filled(&row) == 0
    }

    /// The line at which the file's last block stops being data.
    ///
    /// A footer is made of totals, and of notes that a blank row sets apart. "Total" is data if data follows it.
    pub fn footer(&self, block: &dyn Block) -> Result<u64> {
        let (mut footer, mut last_line, mut total_is_data) = (None, None, false);
        let mut footer_has_total = false;
        block.rows(&mut |row| {
            if self.line == 0 || row.line <= self.line || filled(&row) == 0 {
                return Ok(());
            }
            let apart = footer.is_some() || last_line.is_some_and(|last| row.line > last + 1);
            let is_note = apart && self.names.len() > 2 && filled(&row) == 1 && !row.cells.iter().any(is_measure);
            let is_total = !total_is_data && last_line.is_some() && is_total(&row);
            if is_note || is_total {
                // Two rows of "Total" are a level of a sorted column.
                total_is_data |= is_total && footer_has_total;
                footer = footer.or(Some(row.line)).filter(|_| !is_total || !total_is_data);
                footer_has_total |= is_total;
            } else {
                total_is_data |= footer_has_total;
                footer = None;
            }
            last_line = Some(row.line);
            Ok(())
        })?;
        Ok(footer.unwrap_or(u64::MAX))
    }

    #[cold]
    fn misfit(&self, row: Row, origin: &Origin) -> Error {
        let (found, expected) = (row.cells.len().saturating_sub(self.margin), self.names.len());
        let remedy = if found < expected {
            "complete or remove the row"
        } else {
            "name every column, and put a value that holds the delimiter in double quotes"
        };
        let values = if found == 1 { "value" } else { "values" };
        Error::shape(
            origin.place(row.line),
            format!("the row has {found} {values}, but the header names {expected} columns; {remedy}"),
        )
    }
}

fn filled(row: &Row) -> usize {
    row.cells.iter().filter(|cell| !cell.is_blank()).count()
}

/// Whether the row is a word for "total" and then only numbers.
fn is_total(row: &Row) -> bool {
    const WORDS: [&str; 6] = ["total", "totals", "grand total", "sum", "summe", "gesamt"];
    let mut cells = row.cells.iter().filter(|cell| !cell.is_blank());
    let says_total = |text: &str| WORDS.iter().any(|word| word.eq_ignore_ascii_case(text.trim_end_matches(':')));
    matches!(cells.next(), Some(Cell::Text(text)) if says_total(text)) && cells.all(is_measure)
}

/// Whether the cell is a number or a date, as a column's name seldom is.
fn is_measure(cell: &Cell) -> bool {
    match *cell {
        Cell::Text(text) => {
            [Decimal::Point, Decimal::Comma].iter().any(|&mark| number::parse(text, mark).is_some_and(f64::is_finite))
                || [DateOrder::DayFirst, DateOrder::MonthFirst].iter().any(|&order| date::parse(text, order).is_some())
        }
        _ => true,
    }
}

/// The header is the first row that spans most of the table, unless a fuller row of words follows before any data.
fn search(rows: &[Row]) -> usize {
    let mut counts: Vec<usize> = rows[rows.len() / 2..].iter().map(filled).collect();
    counts.sort_unstable();
    let width = counts[counts.len() / 2];
    let mut best = rows.iter().position(|row| 2 * filled(row) > width || width == 2).unwrap_or(0);
    let has_measures = |row: &Row| row.cells.iter().any(is_measure);
    // Without numbers below, a fuller row of words may as well be data, and only a lone cell is surely a title.
    let table_has_measures = rows[rows.len() / 2..].iter().any(has_measures);
    let is_title =
        |row: &Row| filled(row) == 1 && (row.cells.len() == 1 || row.cells.last().is_some_and(|cell| cell.is_blank()));
    for (index, row) in rows.iter().enumerate().skip(best + 1) {
        if filled(row) >= width && has_measures(row) {
            break;
        }
        if filled(row) > filled(&rows[best]) && !has_measures(row) && (table_has_measures || is_title(&rows[best])) {
            let is_data = row.cells.iter().any(|cell| !cell.is_blank() && cell.is_missing(&[]));
            best = if is_data { best } else { index };
        }
    }
    best
}

/// Whether each row starts with a name of its own, for which the header has no cell. R writes tables so.
///
/// A decimal comma or a stray delimiter also makes rows one cell longer. So the names must differ, and the last cells
/// must not be blank; and since `1,5` may start a row too, numbers must count the rows, if with gaps.
fn has_row_names(header: Row, below: &[Row]) -> bool {
    let mut names = HashSet::new();
    let is_named =
        |row: &Row| row.cells.len() == header.cells.len() + 1 && names.insert(row.cells[0].text().into_owned());
    let number = |row: &Row| row.cells[0].text().parse::<u64>().ok();
    below.len() >= MIN_NAMED_ROWS
        && below.iter().all(is_named)
        && below.iter().any(|row| !row.cells[header.cells.len()].is_blank())
        && (below.iter().all(|row| !is_measure(&row.cells[0]))
            || below.iter().all(|row| number(row).is_some()) && below.iter().map(number).is_sorted())
}

/// The first of these rows if it gives units: it has no number, and has words that stand above only numbers.
fn units<'a>(rows: &[Row<'a>]) -> Option<Row<'a>> {
    let (first, rest) = rows.split_first()?;
    let has_value = |cell: &&Cell| !cell.is_missing(&[]) && !cell.is_placeholder();
    let is_unit = |(column, cell): &(usize, &Cell)| {
        let mut below = rest.iter().filter_map(|row| row.cells.get(*column)).filter(has_value).peekable();
        // NaN and a spreadsheet's #DIV/0! are faults in a row of data.
        let is_fault = cell.text().parse::<f64>().is_ok() || cell.text().starts_with('#');
        has_value(cell) && !is_fault && below.peek().is_some() && below.all(is_measure)
    };
    let words = first.cells.iter().enumerate().filter(is_unit).count();
    // A dash is the unit of a plain ratio.
    let dashes = first.cells.iter().filter(|cell| cell.is_placeholder()).count();
    let has_units = words >= 2 || (words == 1 && dashes > 0 && words + dashes == filled(first));
    (has_units && !first.cells.iter().any(is_measure)).then_some(*first)
}

/// Whether every column of numbers has a number for its name too, other than a count such as 0, 1, 2.
fn looks_like_data(header: Row, below: &[Row]) -> bool {
    let Some(next) = below.first() else { return false };
    let names: Vec<&Cell> = header
        .cells
        .iter()
        .zip(next.cells)
        .filter(|(name, cell)| is_measure(cell) && !name.is_blank())
        .map(|(name, _)| name)
        .collect();
    let numbers: Vec<Option<i64>> = names.iter().map(|name| name.text().parse().ok()).collect();
    let counts = numbers.len() > 2
        && numbers.windows(2).all(|pair| pair[0].is_some() && pair[0].and_then(|n| n.checked_add(1)) == pair[1]);
    !names.is_empty() && names.iter().all(|name| is_measure(name)) && !counts
}
