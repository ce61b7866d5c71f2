//! Finding the column names below any title, and telling data rows from the rest.

use super::grid::{Grid, Owned};
use super::{Origin, Row};
use crate::cell::{Cell, date, number};
use crate::{DateOrder, Decimal, Error, Result, limits};

/// How many rows that are not blank are enough to find the header.
pub(super) const SAMPLE_ROWS: usize = 200;

/// Where the table lies in its file.
#[derive(Debug)]
pub(super) struct Header {
    pub names: Vec<String>,
    /// Data rows start after this line.
    line: u64,
    /// Empty columns to the left of the table.
    margin: usize,
}

impl Header {
    /// For a format that states its names, and has only data rows.
    pub fn stated(names: Vec<String>) -> Self {
        Self { names, line: 0, margin: 0 }
    }

    /// Finds the header among the first rows, unless the user has `stated` its line.
    pub fn find(sample: &Grid, stated: Option<u64>, origin: &Origin) -> Result<Self> {
        let rows: Vec<(u64, Vec<Cell>)> =
            sample.0.iter().map(|(line, row)| (*line, row.iter().map(Owned::cell).collect::<Vec<_>>())).collect();
        let rows: Vec<Row> =
            rows.iter().map(|(line, cells)| Row { line: *line, cells }).filter(|row| filled(row) > 0).collect();
        if rows.is_empty() {
            return Err(Error::shape(&origin.file, "the file is empty"));
        }
        let at = match stated {
            None => search(&rows),
            Some(0) => 0,
            Some(line) => rows
                .iter()
                .position(|row| row.line == line)
                .ok_or_else(|| Error::shape(origin.place(line), "there are no column names here; check --header"))?,
        };
        let (header, below) = (rows[at], &rows[at + 1..]);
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
        limits::COLUMNS.check((end - margin) as u64, || origin.place(header.line))?;
        let name = |(index, cell): (usize, &Cell)| match cell.is_blank() || stated == Some(0) {
            true => format!("column{}", index + 1),
            false => cell.text().split_whitespace().collect::<Vec<_>>().join(" "),
        };
        let names = header.cells[margin..end].iter().enumerate().map(name).collect();
        Ok(Self { names, line: if stated == Some(0) { 0 } else { header.line }, margin })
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
    let mut best = rows.iter().position(|row| 2 * filled(row) > width).unwrap_or(0);
    let has_measures = |row: &Row| row.cells.iter().any(is_measure);
    // Without numbers below, a fuller row of words may as well be data, and only a lone cell is surely a title.
    let table_has_measures = rows[rows.len() / 2..].iter().any(has_measures);
    for (index, row) in rows.iter().enumerate().skip(best + 1) {
        if filled(row) >= width && has_measures(row) {
            break;
        }
        if filled(row) > filled(&rows[best]) && !has_measures(row) && (table_has_measures || filled(&rows[best]) == 1) {
            let is_data = row.cells.iter().any(|cell| !cell.is_blank() && cell.is_missing(&[]));
            best = if is_data { best } else { index };
        }
    }
    best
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
