//! Reading a source into columns.

use super::{Table, Values, classify};
use crate::cell::Cell;
use crate::dictionary::Interner;
use crate::formats::{Row, Source};
use crate::names::Names;
use crate::reading::Reading;
use crate::survey::Survey;
use crate::{ColumnType, DateOrder, Decimal, Error, Result, limits};

impl Table {
    /// Reads the source twice: first to learn what each column is, then to store it in that form.
    pub(super) fn load(source: &Source) -> Result<Self> {
        let (origin, names, missing) = (source.origin(), source.names(), &source.dialect().missing);
        let check = |rows: u64, bytes: u64| {
            limits::ROWS.check(rows, || origin.file.clone())?;
            limits::CELLS.check(rows * names.len() as u64, || origin.file.clone())?;
            limits::FILE_BYTES.check(bytes, || origin.file.clone())
        };
        source.measure(&check)?;
        let mut bytes = 0;
        let survey = Survey::of(source, u64::MAX, |rows, row| {
            bytes += row.size() as u64;
            check(rows, bytes)
        })?;
        if survey.rows == 0 {
            return Err(Error::shape(&origin.file, "there are column names but no rows"));
        }
        let mut builders: Vec<Builder> = (0..names.len()).map(|column| Builder::new(&survey, column, source)).collect();
        let (mut rows, mut lines, mut next_line) = (0, Vec::new(), 0);
        let mut store = |row: Row| {
            if row.line != next_line {
                lines.push((rows, row.line));
            }
            (rows, next_line) = (rows + 1, row.line + 1);
            for (((builder, &cell), name), tally) in builders.iter_mut().zip(row.cells).zip(names).zip(&survey.columns)
            {
                match (builder, cell) {
                    (Builder::Numbers(reading, values), _) => {
                        values.push(reading.read_at(cell, missing, origin, row.line, name)? as f32)
                    }
                    (Builder::Dates(order, values), _) => {
                        values.push(Reading::Date(*order).read_at(cell, missing, origin, row.line, name)?)
                    }
                    (Builder::Bytes(all, _), Cell::Bytes(bytes)) => all.extend_from_slice(bytes),
                    (Builder::Bytes(..), _) => {}
                    (Builder::Text(text, _), _)
                        if cell.is_missing(missing) && !(tally.are_initials() && cell.may_be_initials(missing)) =>
                    {
                        text.push(None)
                    }
                    (Builder::Text(text, Decimal::Comma), Cell::Number(_)) => {
                        text.push(Some(&cell.text().replace('.', ",")))
                    }
                    (Builder::Text(text, _), _) => text.push(Some(&cell.text())),
                }
            }
            Ok(())
        };
        source.pieces()?.try_for_each(|piece| source.rows(&piece?, &mut store))?;
        let columns =
            builders.into_iter().enumerate().map(|(column, builder)| builder.finish(&survey, column, source)).collect();
        Ok(Self {
            origin: origin.clone(),
            names: Names::new(&origin.file, names),
            columns,
            rows,
            lines,
            missing: survey.columns.into_iter().map(|tally| tally.missing).collect(),
            dialect: source.dialect().clone(),
        })
    }
}

/// A column that is being filled.
enum Builder {
    Numbers(Reading, Vec<f32>),
    Dates(DateOrder, Vec<f64>),
    Text(Interner, Decimal),
    Bytes(Vec<u8>, usize),
}

impl Builder {
    fn new(survey: &Survey, column: usize, source: &Source) -> Self {
        let (tally, rows) = (&survey.columns[column], survey.rows as usize);
        let all = |count: u64| count > 0 && count == tally.present;
        match (tally.bytes, survey.decimal(column, source), survey.order(column, source)) {
            (Some(width), ..) => Self::Bytes(Vec::with_capacity(rows * width), width),
            (_, Ok(decimal), _) if all(tally.numbers.agreeing(decimal as usize)) && tally.fits_f32() => {
                Self::Numbers(Reading::Number(decimal), Vec::with_capacity(rows))
            }
            (_, _, Ok(order)) if tally.numbers.readable == 0 && all(tally.dates.agreeing(order as usize)) => {
                Self::Dates(order, Vec::with_capacity(rows))
            }
            (_, decimal, _) => Self::Text(Interner::new(rows), decimal.unwrap_or(Decimal::Point)),
        }
    }

    fn finish(self, survey: &Survey, column: usize, source: &Source) -> (ColumnType, Values) {
        let (name, tally) = (source.telling_name(column), &survey.columns[column]);
        match self {
            Self::Bytes(bytes, width) => (ColumnType::Bytes, Values::Bytes { bytes, width }),
            Self::Dates(order, values) => (ColumnType::Date, Values::Dates(values, order)),
            Self::Numbers(_, values) => (classify::of_numbers(name, &values), Values::Numbers(values)),
            Self::Text(text, _) => {
                let text = text.finish();
                let numbers = survey.numbers(column, source);
                let dates = survey.order(column, source).map(Reading::Date);
                (
                    classify::of_text(name, tally, &text),
                    Values::Text { text, numbers: numbers.into(), dates: dates.into() },
                )
            }
        }
    }
}
