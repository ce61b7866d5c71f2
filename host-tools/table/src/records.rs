//! A table's rows as the records that a model scores.

use std::borrow::Cow;
use std::collections::HashMap;

use emberling::plan::{Column, Kind};
use emberling::{Plan, Value};

use crate::cell::{Cell, date, level};
use crate::names::Names;
use crate::reading::Reading;
use crate::{DateOrder, Decimal, Error, Result, Table};

enum Bound<'a> {
    Numbers(Cow<'a, [f32]>),
    /// Each row's spelling, and each spelling's level.
    Levels(Cow<'a, [u32]>, Vec<Option<u16>>),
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
                let (known, (spellings, codes)) = (Levels::new(plan, &column), table.spellings(at));
                let find = |text: &Cow<str>| known.find(Cell::Text(text), |kind| table.reading(at, kind));
                Ok(Bound::Levels(codes, spellings.iter().map(find).collect::<Result<_>>()?))
            }
            Kind::Bytes => match table.bytes(at)? {
                (bytes, width) if width == usize::from(column.size) => Ok(Bound::Bytes(bytes, width)),
                (_, width) => Err(wrong_width(table.file(), width, &column)),
            },
        };
        let places = find_columns(table.name_index(), plan)?;
        Ok(Self { columns: plan.columns().zip(places).map(bind).collect::<Result<_>>()?, rows: table.rows() })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Replaces the content of `record` with one row.
    pub fn get(&self, row: usize, record: &mut Vec<Value<'a>>) {
        self.compose(std::iter::repeat(row), record);
    }

    /// The same, with each column's cell from its own one of `rows`.
    #[inline]
    pub fn compose(&self, rows: impl Iterator<Item = usize>, record: &mut Vec<Value<'a>>) {
        record.clear();
        record.extend(self.columns.iter().zip(rows).map(|(column, row)| match column {
            Bound::Numbers(values) => number_value(values[row]),
            Bound::Levels(codes, levels) => {
                levels.get(codes[row] as usize).copied().flatten().map_or(Value::Missing, Value::Level)
            }
            Bound::Bytes(bytes, width) => Value::Bytes(&bytes[row * width..][..*width]),
        }));
    }
}

#[inline]
pub(crate) fn number_value(number: f32) -> Value<'static> {
    if number.is_nan() { Value::Missing } else { Value::Number(number) }
}

pub(crate) fn find_columns(names: &Names, plan: &Plan) -> Result<Vec<usize>> {
    names.find_all(&plan.columns().map(|column| plan.name(&column)).collect::<Vec<_>>())
}

pub(crate) fn wrong_width(file: &str, width: usize, column: &Column) -> Error {
    let problem = format!("has {width} bytes in each image, but the model reads {}", column.size);
    Error::Column { file: file.to_owned(), problem }
}

/// [`match_level`](crate::match_level) over one column's levels, prepared for many look-ups.
pub(crate) struct Levels {
    spellings: Vec<String>,
    exact: HashMap<String, usize>,
    keys: HashMap<String, usize>,
    measures: Option<Kind>,
}

impl Levels {
    pub fn new(plan: &Plan, column: &Column) -> Self {
        let spellings: Vec<String> = plan.levels(column).iter().take(column.size.into()).map(str::to_owned).collect();
        let mut keys = HashMap::new();
        let by_value = |reading| {
            spellings
                .iter()
                .enumerate()
                .filter_map(move |(index, text)| Some((spelled(Cell::Text(text), reading)?, index)))
        };
        let own = spellings.iter().enumerate().map(|(index, text)| (level::key(text).into_owned(), index));
        for (key, index) in
            own.chain([Decimal::Point, Decimal::Comma].map(Reading::Number).into_iter().flat_map(by_value))
        {
            keys.entry(key).or_insert(index);
        }
        let all = |reading| spellings.iter().all(|text| spelled(Cell::Text(text), reading).as_ref() == Some(text));
        let measures = if all(Reading::Number(Decimal::Point)) {
            Some(Kind::Number)
        } else {
            all(Reading::Date(DateOrder::DayFirst)).then_some(Kind::Date)
        };
        Self { exact: spellings.iter().cloned().zip(0..).collect(), spellings, keys, measures }
    }

    /// Whether the levels are all numbers or all dates, as [`Table::categories`] spells them.
    pub fn measures(&self) -> Option<Kind> {
        self.measures
    }

    /// The level's index, one past all levels if it is unknown, or nothing if `cell` says that it is missing.
    ///
    /// A number or a date is matched by its value, which the `reading` of its column as that kind gives. That the
    /// reading is in doubt matters only if all levels are of that kind.
    pub fn find(&self, cell: Cell, reading: impl FnOnce(Kind) -> Result<Reading>) -> Result<Option<u16>> {
        // Two levels can differ only in letter case, as "mW" and "MW" do, or have one value, as "$5" and "£5" do.
        if let (None, Cell::Text(text)) = (self.measures, cell) {
            let but_for_case =
                || self.keys.get(&*level::key(text)).filter(|&&at| self.spellings[at].eq_ignore_ascii_case(text));
            if let Some(&index) = self.exact.get(text).or_else(but_for_case) {
                return Ok(Some(index as u16));
            }
        }
        if cell.is_missing(&[]) {
            return Ok(None);
        }
        let number = |decimal| spelled(cell, Reading::Number(decimal));
        let value = match reading(self.measures.unwrap_or(Kind::Number)) {
            Ok(reading) => spelled(cell, reading),
            Err(doubt) if self.measures.is_some() => return Err(doubt),
            // Doubt about other cells does not touch one that reads the same either way.
            Err(_) => number(Decimal::Point).filter(|value| number(Decimal::Comma).as_ref() == Some(value)),
        };
        let text = value.map_or_else(|| cell.text(), Cow::Owned);
        let found = self.keys.get(&*level::key(&text)).copied().or_else(|| level::match_truth(&self.spellings, &text));
        let missing = level::is_nan(&text) || cell.is_placeholder();
        Ok(found.map(|index| index as u16).or((!missing).then_some(u16::MAX)))
    }
}

/// The cell's value as [`Table::categories`] spells it, if it has one that f32 holds.
fn spelled(cell: Cell, reading: Reading) -> Option<String> {
    match (reading, reading.read(cell, &[]).ok().map(|value| value as f32).filter(|value| value.abs() < 16_777_216.0)?)
    {
        (Reading::Date(_), days) => Some(date::spell(days.into())),
        (Reading::Number(_), number) => Some((number + 0.0).to_string()),
        (Reading::YesNo | Reading::Hex, _) => None,
    }
}
