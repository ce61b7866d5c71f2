//! Excel and OpenDocument workbooks.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::sync::mpsc;

use calamine::{Data, Ods, Range, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsb, Xlsx};
use zip::ZipArchive;

use super::contain::decode;
use super::grid::{BLOCK_BYTES, BLOCK_CELLS, Grid, Owned};
use super::header::Header;
use super::input::OnDisk;
use super::{Block, Blocks, Format, Input, Origin, Row, Source, Visit};
use crate::cell::{Cell, date, time};
use crate::names::{self, Names};
use crate::{DateOrder, Dialect, Error, Result, limits};

/// A block has this many rows even if they are wide, so that the first one shows where the header is.
const FEWEST_BLOCK_ROWS: usize = 64;
/// The most rows that a sheet has. A damaged one may number a row in the billions.
const SHEET_ROWS: u64 = 1 << 20;

/// A cell's row and column, from zero, and its value.
type Placed = ((u32, u32), Owned);

struct Sheet {
    file: OnDisk,
    origin: Origin,
    name: String,
    /// All cells. Only xlsx can be read without holding them.
    held: Option<Range<Data>>,
    /// A sheet does not store the blanks at the end of a row, so each is filled up to this.
    width: usize,
}

pub(super) fn open(input: Input, dialect: &Dialect) -> Result<Source> {
    let origin = Origin { file: input.name().to_owned(), unit: "row" };
    let is_zip = input.start()?.starts_with(b"PK");
    let file = input.into_file(limits::WORKBOOK_BYTES)?;
    let mut book = open_book(file.open(&origin.file)?, is_zip, &origin.file)?;
    let Candidate { name, held, start } = choose(&mut book, dialect.sheet.as_deref(), &origin)?;
    let width = start.0.iter().map(|(_, row)| row.len()).max().unwrap_or(0);
    let header = Header::find(Box::new([Ok(padded(start, width, 1))].into_iter()), dialect.header, &origin)?;
    Ok(Source::new(Sheet { file, origin: origin.clone(), name, held, width }, origin, header, dialect))
}

/// Tells the kind of workbook, and refuses one that unpacks to too much.
fn open_book(file: File, is_zip: bool, name: &str) -> Result<Sheets<BufReader<File>>> {
    let check = |bytes: u64| limits::WORKBOOK_BYTES.check(bytes, || name.to_owned());
    check(file.metadata().map_err(Error::reading(name))?.len())?;
    if !is_zip {
        return decode(name, || Xls::new(BufReader::new(file)).map(Sheets::Xls));
    }
    let damaged = |cause| Error::unreadable(name, format!("the workbook is damaged or cut short ({cause})"));
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    check(archive.decompressed_size().map_or(0, |stated| stated.try_into().unwrap_or(u64::MAX)))?;
    // The stated sizes may be false.
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(damaged)?.take(limits::WORKBOOK_BYTES.most + 1 - unpacked);
        unpacked += io::copy(&mut part, &mut io::sink()).map_err(|cause| damaged(cause.into()))?;
        check(unpacked)?;
    }
    let kind = ["content.xml", "xl/workbook.bin", "[Content_Types].xml"].map(|part| archive.index_for_name(part));
    let mut file = archive.into_inner();
    file.rewind().map_err(Error::reading(name))?;
    match kind {
        [Some(_), ..] => decode(name, || Ods::new(file).map(Sheets::Ods)),
        [_, Some(_), _] => decode(name, || Xlsb::new(file).map(Sheets::Xlsb)),
        [.., Some(_)] => decode(name, || Xlsx::new(file).map(Sheets::Xlsx)),
        _ => Err(Error::unreadable(name, "it is a zip archive, not a workbook; unpack it first")),
    }
}

/// A sheet that may have the table.
struct Candidate {
    name: String,
    held: Option<Range<Data>>,
    start: Grid,
}

/// The sheet with the table. Notes and small summaries beside it raise no doubt.
fn choose(book: &mut Sheets<BufReader<File>>, stated: Option<&str>, origin: &Origin) -> Result<Candidate> {
    let file = &origin.file;
    let all = Names::new(file, &book.sheet_names());
    let wanted: Vec<String> = match stated {
        Some(name) => {
            let absent =
                || Error::shape(file, format!("there is no sheet {name:?}, only {}", names::quoted(all.iter())));
            vec![all[all.look_up(name)?.ok_or_else(absent)?].clone()]
        }
        None => (book.sheets_metadata().iter())
            .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
            .map(|sheet| sheet.name.clone())
            .collect(),
    };
    let mut sheets = Vec::new();
    for name in wanted {
        let (start, held) = if let Sheets::Xlsx(book) = book {
            (grids(streamed_cells(book, &name, file)?, origin).next(), None)
        } else {
            let range = decode(file, || book.worksheet_range(&name))?;
            if let (Sheets::Ods(_), Some((last, _))) = (&book, range.end()) {
                limits::ODS_ROWS.check(u64::from(last) + 1, || file.clone())?;
            }
            let start = grids(held_cells(&range), origin).next();
            (start, Some(range))
        };
        sheets.extend(start.transpose()?.map(|start| Candidate { name, held, start }));
    }
    let size =
        |sheet: &Candidate| sheet.start.0.iter().flat_map(|row| &row.1).filter(|it| !it.cell().is_blank()).count();
    let largest = sheets.iter().map(size).max().filter(|&cells| cells > 0);
    let largest = largest.ok_or_else(|| Error::shape(file, "the sheet is empty"))?;
    sheets.retain(|sheet| 10 * size(sheet) > largest);
    if sheets.len() > 1 {
        let listed = names::quoted(sheets.iter().map(|sheet| &sheet.name));
        return Err(Error::shape(file, format!("there are tables on the sheets {listed}; choose one with --sheet")));
    }
    Ok(sheets.remove(0))
}

fn held_cells(range: &Range<Data>) -> impl Iterator<Item = Result<Placed>> + Send {
    let (top, left) = range.start().unwrap_or_default();
    range.used_cells().map(move |(row, column, data)| Ok(((top + row as u32, left + column as u32), owned(data))))
}

fn streamed_cells(
    book: &mut Xlsx<BufReader<File>>,
    sheet: &str,
    file: &str,
) -> Result<impl Iterator<Item = Result<Placed>>> {
    let mut reader = decode(file, || book.worksheet_cells_reader(sheet))?;
    let cells = std::iter::from_fn(move || decode(file, || reader.next_cell()).transpose());
    Ok(cells.filter_map(|cell| {
        let cell = cell.map(|cell| (cell.get_position(), Data::from(cell.get_value().clone())));
        cell.map(|(place, data)| (data != Data::Empty).then(|| (place, owned(&data)))).transpose()
    }))
}

/// Gathers cells into blocks of whole rows. Rows without a value are left out.
fn grids(cells: impl Iterator<Item = Result<Placed>>, origin: &Origin) -> impl Iterator<Item = Result<Grid>> {
    let mut cells = cells.peekable();
    let mut next = move || {
        let (mut grid, mut count, mut bytes) = (Grid::default(), 0, 0);
        while bytes < BLOCK_BYTES
            && (count < BLOCK_CELLS || grid.0.len() < FEWEST_BLOCK_ROWS)
            && let Some(first) = cells.peek()
        {
            let index = first.as_ref().map_err(Error::clone)?.0.0;
            let (line, mut row, mut row_bytes) = (u64::from(index) + 1, Vec::new(), 0);
            while let Some(Ok(((_, column), cell))) = cells.next_if(|it| it.as_ref().is_ok_and(|it| it.0.0 == index)) {
                limits::COLUMNS.check(u64::from(column) + 1, || origin.place(line))?;
                cell.count(&mut row_bytes, origin, line)?;
                row.resize(row.len().max(column as usize + 1), Owned::text(""));
                row[column as usize] = cell;
            }
            (count, bytes) = (count + row.len(), bytes + row_bytes);
            grid.0.push((line, row));
        }
        Ok((count > 0).then_some(grid))
    };
    std::iter::from_fn(move || next().transpose())
}

/// Rows of a sheet with the blanks that it does not store: those at the end of a row, and whole rows of them.
struct Padded {
    grid: Grid,
    /// The row after the last one of the block before.
    first_line: u64,
}

fn padded(mut grid: Grid, width: usize, first_line: u64) -> Box<dyn Block> {
    grid.0.iter_mut().for_each(|(_, row)| row.resize(row.len().max(width), Owned::text("")));
    Box::new(Padded { grid, first_line })
}

impl Block for Padded {
    fn rows(&self, visit: Visit) -> Result<()> {
        let mut next = self.first_line;
        self.grid.rows(&mut |row| {
            (next..row.line.min(SHEET_ROWS)).try_for_each(|line| visit(Row { line, cells: &[Cell::BLANK] }))?;
            next = next.max(row.line + 1);
            visit(row)
        })
    }
}

impl Format for Sheet {
    fn blocks(&self) -> Result<Blocks<'_>> {
        let mut next_line = 1;
        let block = move |grid: Result<Grid>| {
            let (grid, first_line) = (grid?, next_line);
            next_line = grid.0.iter().map(|(line, _)| line + 1).fold(first_line, u64::max);
            Ok(padded(grid, self.width, first_line))
        };
        if let Some(range) = &self.held {
            return Ok(Box::new(grids(held_cells(range), &self.origin).map(block)));
        }
        let (content, origin, sheet) = (self.file.open(&self.origin.file)?, self.origin.clone(), self.name.clone());
        let (sender, receiver) = mpsc::sync_channel(2);
        // The cell reader borrows its workbook, so both live on a thread, which ends when nobody listens.
        std::thread::spawn(move || {
            let read = || {
                let mut book = decode(&origin.file, || Xlsx::new(BufReader::new(content)))?;
                for grid in grids(streamed_cells(&mut book, &sheet, &origin.file)?, &origin) {
                    if sender.send(Ok(grid?)).is_err() {
                        break;
                    }
                }
                Ok(())
            };
            _ = read().map_err(|error| sender.send(Err(error)));
        });
        Ok(Box::new(receiver.into_iter().map(block)))
    }
}

fn owned(data: &Data) -> Owned {
    match data {
        Data::Int(number) => Owned::integer((*number).into()),
        Data::Float(number) => Owned::Number(*number),
        // A span of time, or a time of day alone, is a fraction of a day.
        Data::DateTime(moment) if moment.is_duration() || moment.as_f64() < 1.0 => Owned::Number(moment.as_f64()),
        Data::DateTime(moment) => {
            let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
            let seconds =
                f64::from(hour) * 3600.0 + f64::from(minute) * 60.0 + f64::from(second) + f64::from(milli) / 1e3;
            let days = date::days(year as i16, month as i8, day as i8);
            days.map_or(Owned::Number(moment.as_f64()), |days| Owned::Date(days + seconds / time::DAY_SECONDS))
        }
        Data::DateTimeIso(text) | Data::DurationIso(text) => (date::parse(text, DateOrder::DayFirst).map(Owned::Date))
            .or_else(|| time::parse_iso(text).map(Owned::Number))
            .unwrap_or_else(|| Owned::text(&**text)),
        Data::String(text) => Owned::text(&**text),
        _ => Owned::text(data.to_string()),
    }
}
