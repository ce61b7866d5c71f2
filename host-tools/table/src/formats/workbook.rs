//! Excel and OpenDocument workbooks.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::ops::ControlFlow;
use std::sync::mpsc;

use calamine::{Data, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsb, Xlsx};
use zip::ZipArchive;

use super::contain::decode;
use super::grid::{BLOCK_CELLS, Grid, Owned};
use super::header::Header;
use super::{Block, Blocks, Format, Input, Origin, Source};
use crate::cell::date;
use crate::{DateOrder, Dialect, Error, Result, limits, names};

type Book = Sheets<BufReader<File>>;
type Opener = fn(BufReader<File>) -> Result<Book, calamine::Error>;

struct Sheet {
    input: Input,
    opener: Opener,
    name: String,
    /// A sheet does not store the blanks at the end of a row, so each is filled up to this.
    width: usize,
}

pub(super) fn open(input: Input, dialect: &Dialect) -> Result<Source> {
    let (opener, file) = (opener(&input)?, input.name().to_owned());
    let content = BufReader::new(input.seekable()?);
    let mut book = decode(&file, || opener(content))?;
    let (name, start) = choose(&mut book, dialect.sheet.as_deref(), &file)?;
    let width = start.0.iter().map(|(_, row)| row.len()).max().unwrap_or(0);
    let origin = Origin { file, unit: "row" };
    let header = Header::find(Box::new([Ok(padded(start, width))].into_iter()), dialect.header, &origin)?;
    Ok(Source::new(Sheet { input, opener, name, width }, origin, header, dialect))
}

/// Tells the kind of workbook, and refuses one that unpacks to too much.
fn opener(input: &Input) -> Result<Opener> {
    let (file, name) = (input.seekable()?, input.name());
    let check = |bytes: u64| limits::WORKBOOK_BYTES.check(bytes, || name.to_owned());
    if !input.start()?.starts_with(b"PK") {
        check(file.metadata().map_err(Error::reading(name))?.len())?;
        return Ok(|file| Ok(Sheets::Xls(Xls::new(file)?)));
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
    let has = |part: &str| archive.index_for_name(part).is_some();
    if has("content.xml") {
        Ok(|file| Ok(Sheets::Ods(Ods::new(file)?)))
    } else if has("xl/workbook.bin") {
        Ok(|file| Ok(Sheets::Xlsb(Xlsb::new(file)?)))
    } else if has("[Content_Types].xml") {
        Ok(|file| Ok(Sheets::Xlsx(Xlsx::new(file)?)))
    } else {
        Err(Error::unreadable(name, "it is a zip archive, not a workbook; unpack it first"))
    }
}

/// The name and first rows of the sheet with the table. Notes and small summaries beside it raise no doubt.
fn choose(book: &mut Book, stated: Option<&str>, file: &str) -> Result<(String, Grid)> {
    let all = book.sheet_names();
    let wanted: Vec<String> = match stated {
        Some(name) => {
            let absent =
                || Error::shape(file, format!("there is no sheet {name:?}, only {}", names::quoted(all.iter())));
            vec![all[names::look_up(file, &all, name)?.ok_or_else(absent)?].clone()]
        }
        None => (book.sheets_metadata().iter())
            .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
            .map(|sheet| sheet.name.clone())
            .collect(),
    };
    let mut sheets = Vec::new();
    for name in wanted {
        let mut start = Grid::default();
        let keep = |grid| {
            start = grid;
            ControlFlow::Break(())
        };
        decode(file, || read(book, &name, keep))?;
        sheets.extend((!start.0.is_empty()).then_some((name, start)));
    }
    let size = |grid: &Grid| grid.0.iter().flat_map(|(_, row)| row).filter(|cell| !cell.cell().is_blank()).count();
    let largest =
        sheets.iter().map(|(_, start)| size(start)).max().ok_or_else(|| Error::shape(file, "the sheet is empty"))?;
    sheets.retain(|(_, start)| 10 * size(start) > largest);
    if sheets.len() > 1 {
        let listed = names::quoted(sheets.iter().map(|(name, _)| name));
        return Err(Error::shape(file, format!("there are tables on the sheets {listed}; choose one with --sheet")));
    }
    Ok(sheets.remove(0))
}

/// Hands over a sheet's rows that have values, a block at a time. Only xlsx can be read without holding all of it.
fn read<R: Read + Seek>(
    book: &mut Sheets<R>,
    sheet: &str,
    mut take: impl FnMut(Grid) -> ControlFlow<()>,
) -> Result<(), calamine::Error> {
    let (mut grid, mut cells) = (Grid::default(), 0);
    let mut put = |(row, column): (u32, u32), data: &Data| {
        let (line, column) = (u64::from(row) + 1, column as usize);
        if *data == Data::Empty || column as u64 >= limits::COLUMNS.most {
            return ControlFlow::Continue(());
        }
        if grid.0.last().is_none_or(|(last, _)| *last != line) {
            if cells >= BLOCK_CELLS && grid.0.len() >= 64 {
                cells = 0;
                take(std::mem::take(&mut grid))?;
            }
            grid.0.push((line, Vec::new()));
        }
        if let Some((_, row)) = grid.0.last_mut() {
            cells += (column + 1).saturating_sub(row.len());
            row.resize(row.len().max(column + 1), Owned::text(""));
            row[column] = owned(data);
        }
        ControlFlow::Continue(())
    };
    if let Sheets::Xlsx(book) = book {
        let mut reader = book.worksheet_cells_reader(sheet)?;
        while let Some(cell) = reader.next_cell()? {
            if put(cell.get_position(), &cell.get_value().clone().into()).is_break() {
                return Ok(());
            }
        }
    } else {
        let range = book.worksheet_range(sheet)?;
        let (top, left) = range.start().unwrap_or_default();
        if range.used_cells().any(|(row, column, data)| put((top + row as u32, left + column as u32), data).is_break())
        {
            return Ok(());
        }
    }
    let _ = take(grid);
    Ok(())
}

fn padded(mut grid: Grid, width: usize) -> Box<dyn Block> {
    grid.0.iter_mut().for_each(|(_, row)| row.resize(row.len().max(width), Owned::text("")));
    Box::new(grid)
}

impl Format for Sheet {
    fn blocks(&self) -> Result<Blocks<'_>> {
        let content = BufReader::new(self.input.seekable()?);
        let (opener, file, sheet) = (self.opener, self.input.name().to_owned(), self.name.clone());
        let (sender, receiver) = mpsc::sync_channel(2);
        // The cell reader borrows its workbook, so both live on a thread, which ends when nobody listens.
        std::thread::spawn(move || {
            let send = |grid| sender.send(Ok(grid)).map_or(ControlFlow::Break(()), ControlFlow::Continue);
            if let Err(error) = decode(&file, || read(&mut opener(content)?, &sheet, send)) {
                let _ = sender.send(Err(error));
            }
        });
        Ok(Box::new(receiver.into_iter().map(|grid| Ok(padded(grid?, self.width)))))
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
            days.map_or(Owned::Number(moment.as_f64()), |days| Owned::Date(days + seconds / date::DAY_SECONDS))
        }
        Data::DateTimeIso(text) => {
            date::parse(text, DateOrder::DayFirst).map_or_else(|| Owned::text(&**text), Owned::Date)
        }
        _ => Owned::text(data.to_string()),
    }
}
