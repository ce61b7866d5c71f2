//! A table's rows as the records that a model scores.

use std::borrow::Cow;
use std::collections::HashMap;

use emberling::plan::{Column, Kind};
use emberling::{Plan, Value};

use crate::cell::{Cell, date, level};
use crate::survey::Reading;
use crate::{Categories, DateOrder, Error, Result, Table, names};

enum Bound<'a> {
    Numbers(Cow<'a, [f32]>),
    Levels(Vec<Option<u16>>),
    Bytes(&'a [u8], usize),
}

/// A table's columns, matched by name to those of a feature plan.
pub struct Records<'a> {
    columns: Vec<Bound<'a>>,
    rows: usize,
}

impl<'a> Records<'a> {
    /// Matches every column of `plan`, and checks all its values.
    pub fn bind(table: &'a Table, plan: &Plan) -> Result<Self> {
        let bind = |(column, at): (Column, usize)| match column.kind {
            Kind::Number => table.numbers(at).map(Bound::Numbers),
            Kind::Date => table.dates(at).map(Bound::Numbers),
            Kind::Category => {
                let (known, Categories { levels, codes }) = (Levels::new(plan, &column), table.spellings(at));
                let find = |level: &String| known.find(Cell::Text(level), |kind| table.reading(at, kind));
                let matched = levels.iter().map(find).collect::<Result<Vec<_>>>()?;
                Ok(Bound::Levels(codes.iter().map(|&code| matched.get(code as usize).copied().flatten()).collect()))
            }
            Kind::Bytes => match table.bytes(at)? {
                (bytes, width) if width == usize::from(column.size) => Ok(Bound::Bytes(bytes, width)),
                (_, width) => Err(wrong_width(table.file(), width, &column)),
            },
        };
        let places = find_columns(table.file(), table.names(), plan)?;
        Ok(Self { columns: plan.columns().zip(places).map(bind).collect::<Result<_>>()?, rows: table.rows() })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Replaces the content of `record` with one row.
    pub fn get(&self, row: usize, record: &mut Vec<Value<'a>>) {
        record.clear();
        record.extend(self.columns.iter().map(|column| match column {
            Bound::Numbers(values) => number_value(values[row]),
            Bound::Levels(levels) => levels[row].map_or(Value::Missing, Value::Level),
            Bound::Bytes(bytes, width) => Value::Bytes(&bytes[row * width..][..*width]),
        }));
    }
}

#[inline]
pub(crate) fn number_value(number: f32) -> Value<'static> {
    if number.is_nan() { Value::Missing } else { Value::Number(number) }
}

pub(crate) fn find_columns(file: &str, names: &[String], plan: &Plan) -> Result<Vec<usize>> {
    names::find_all(file, names, &plan.columns().map(|column| plan.name(&column)).collect::<Vec<_>>())
}

pub(crate) fn wrong_width(file: &str, width: usize, column: &Column) -> Error {
    let problem = format!("has {width} bytes in each image, but the model reads {}", column.size);
    Error::Column { file: file.to_owned(), problem }
}

/// [`match_level`](crate::match_level) over one column's levels, prepared for many look-ups.
pub(crate) struct Levels {
    spellings: Vec<String>,
    keys: HashMap<String, usize>,
    measures: Option<Kind>,
}

impl Levels {
    pub fn new(plan: &Plan, column: &Column) -> Self {
        let spellings: Vec<String> = plan.levels(column).iter().take(column.size.into()).map(str::to_owned).collect();
        let keys = spellings.iter().enumerate().rev().map(|(index, text)| (level::key(text), index)).collect();
        let number = |text: &String| {
            text.parse().is_ok_and(|number: f32| number.abs() < 16_777_216.0 && number.to_string() == *text)
        };
        let day = |text: &String| {
            date::parse(text, DateOrder::DayFirst).is_some_and(|days| date::spell((days as f32).into()) == *text)
        };
        let measures = if spellings.iter().all(number) {
            Some(Kind::Number)
        } else {
            spellings.iter().all(day).then_some(Kind::Date)
        };
        Self { spellings, keys, measures }
    }

    /// Whether the levels are all numbers or all dates, as [`Table::categories`] spells them.
    pub fn measures(&self) -> Option<Kind> {
        self.measures
    }

    /// The level's index, one past all levels if it is unknown, or nothing if `cell` says that it is missing.
    ///
    /// Levels that are numbers or dates were spelled from their values, so the cell is too, by the `reading` of its
    /// column as that kind.
    pub fn find(&self, cell: Cell, reading: impl FnOnce(Kind) -> Result<Reading>) -> Result<Option<u16>> {
        let reading = self.measures.map(reading).transpose()?;
        Ok(self.find_spelling(&match reading.map(|reading| (reading, reading.read(cell, &[]))) {
            Some((Reading::Date(_), Ok(days))) if !days.is_nan() => date::spell(days.into()).into(),
            Some((Reading::Number(_), Ok(number))) if !number.is_nan() => number.to_string().into(),
            _ => cell.text(),
        }))
    }

    fn find_spelling(&self, text: &str) -> Option<u16> {
        if let Some(index) =
            self.keys.get(&level::key(text)).copied().or_else(|| level::match_truth(&self.spellings, text))
        {
            return Some(index as u16);
        }
        (!level::is_nan(text) && !Cell::Text(text).is_placeholder()).then_some(u16::MAX)
    }
}
