//! Excel and OpenDocument workbooks.

use std::io::Cursor;

use calamine::{Data, Range, Reader};

use super::grid::{Grid, Owned};
use super::header::{Header, SAMPLE_ROWS};
use super::{Block, Blocks, Format, Input, Origin, Source};
use crate::cell::date;
use crate::{DateOrder, Dialect, Error, Result, limits};

struct Sheet(Range<Data>);

pub(super) fn open(input: &Input, dialect: &Dialect) -> Result<Source> {
    let file = input.name();
    let bytes = input.read_up_to(limits::WORKBOOK_BYTES.most + 1)?;
    limits::WORKBOOK_BYTES.check(bytes.len() as u64, || file.to_owned())?;
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(&bytes[..])).map_err(|_| {
        Error::unreadable(file, "it is damaged, protected by a password, or an archive but no workbook")
    })?;
    let mut sheets = workbook.worksheets();
    sheets.retain(|(name, range)| !range.is_empty() && dialect.sheet.as_ref().is_none_or(|wanted| wanted == name));
    let (_, range) = sheets.into_iter().next().ok_or_else(|| Error::shape(file, "the workbook is empty"))?;
    let (sheet, origin) = (Sheet(range), Origin { file: file.to_owned(), unit: "row" });
    let header = Header::find(&Grid(sheet.rows().take(SAMPLE_ROWS).collect()), dialect.header, &origin)?;
    Ok(Source::new(sheet, origin, header, dialect))
}

impl Sheet {
    fn rows(&self) -> impl Iterator<Item = (u64, Vec<Owned>)> + Send {
        let first = self.0.start().map_or(0, |(row, _)| u64::from(row)) + 1;
        (first..).zip(self.0.rows().map(|row| row.iter().map(owned).collect()))
    }
}

impl Format for Sheet {
    fn blocks(&self) -> Result<Blocks<'_>> {
        let mut rows = self.rows();
        Ok(Box::new(std::iter::from_fn(move || {
            let grid = Grid(rows.by_ref().take(256).collect());
            (!grid.0.is_empty()).then(|| Ok(Box::new(grid) as Box<dyn Block>))
        })))
    }
}

fn owned(data: &Data) -> Owned {
    match data {
        Data::Int(number) => Owned::Number(*number as f64),
        Data::Float(number) => Owned::Number(*number),
        // A span of time, or a time of day alone, is a fraction of a day.
        Data::DateTime(moment) if moment.is_duration() || moment.as_f64() < 1.0 => Owned::Number(moment.as_f64()),
        Data::DateTime(moment) => {
            let (year, month, day, ..) = moment.to_ymd_hms_milli();
            let days = date::days(year as i16, month as i8, day as i8);
            days.map_or(Owned::Number(moment.as_f64()), |days| Owned::Date(days + moment.as_f64().fract()))
        }
        Data::DateTimeIso(text) => {
            date::parse(text, DateOrder::DayFirst).map_or_else(|| Owned::text(&**text), Owned::Date)
        }
        _ => Owned::text(data.to_string()),
    }
}
