//! A whole table in memory, at four bytes a cell and eight for a date.

mod classify;
mod load;

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use emberling::plan::Kind;
use sha2::{Digest, Sha256};

use crate::cell::{Cell, date, hex, level};
use crate::dictionary::{Dictionary, number_categories};
use crate::formats::{Input, Origin, Source};
use crate::names::Names;
use crate::reading::{ORDERS, Reading};
use crate::{Categories, ColumnType, DateOrder, Decimal, Dialect, Error, Part, Result, limits};

#[derive(Clone, Debug)]
enum Values {
    Numbers(Vec<f32>),
    /// In f32, moments that are minutes apart would lose their order.
    Dates(Vec<f64>, DateOrder),
    /// Anything else, with how it would be read as numbers and as dates. A fault in a column that nobody reads is none.
    Text {
        text: Dictionary,
        numbers: Box<Result<Reading>>,
        dates: Box<Result<Reading>>,
    },
    Bytes {
        bytes: Vec<u8>,
        width: usize,
    },
}

/// A whole table in memory. Columns and rows count from zero.
#[derive(Clone, Debug)]
pub struct Table {
    origin: Origin,
    names: Names,
    columns: Vec<(ColumnType, Values)>,
    rows: usize,
    /// The row and line wherever lines stop following one another.
    lines: Vec<(usize, u64)>,
    /// For each column, some of its spellings of a missing value.
    missing: Vec<Vec<String>>,
    dialect: Dialect,
}

impl Table {
    /// Reads a text file, a workbook, a Parquet file, or `part` of a folder of IDX files.
    pub fn read(path: impl AsRef<Path>, part: Part, dialect: &Dialect) -> Result<Self> {
        Self::read_with_missing(path, part, dialect, |_| Ok(Vec::new()))
    }

    /// Like [`read`](Self::read), where `find` looks at the table and gives more spellings of a missing value. The
    /// result is what stating them would have given, even for a pipe, which cannot be opened again.
    pub fn read_with_missing<E: From<Error>>(
        path: impl AsRef<Path>,
        part: Part,
        dialect: &Dialect,
        find: impl FnOnce(&Self) -> Result<Vec<String>, E>,
    ) -> Result<Self, E> {
        let path = path.as_ref();
        limits::FILE_BYTES.check(path.metadata().map_or(0, |file| file.len()), || path.display().to_string())?;
        let mut source = Source::open(path, part, dialect)?;
        let table = Self::load(&source)?;
        let found = find(&table)?;
        if found.is_empty() {
            return Ok(table);
        }
        drop(table);
        source.add_missing(found);
        Ok(Self::load(&source)?)
    }

    /// Reads a file that is already in memory. `name` stands for it in messages.
    pub fn from_csv(name: &str, bytes: &[u8]) -> Result<Self> {
        Self::from_bytes(name, bytes, &Dialect::default())
    }

    /// Like [`from_csv`](Self::from_csv), with overrides.
    pub fn from_bytes(name: &str, bytes: &[u8], dialect: &Dialect) -> Result<Self> {
        Self::load(&Source::from_input(Input::from_bytes(name, bytes.to_vec()), dialect)?)
    }

    /// The file's name, as messages give it.
    pub fn file(&self) -> &str {
        &self.origin.file
    }

    /// What was stated about the file.
    pub fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    /// The stated spellings of a missing value that are also values of `column`, read as `kind`.
    ///
    /// Only plain numbers count: `0` must not hide the "no" of a yes/no column, nor `999%` a measured 9.99.
    pub fn sentinels(&self, column: usize, kind: Kind) -> Vec<f32> {
        let value = |spelling: &String| match (kind, self.reading(column, kind).ok()?) {
            (Kind::Number, Reading::Number(_)) => level::key(spelling).parse().ok(),
            (Kind::Date, Reading::Date(own)) => [own]
                .into_iter()
                .chain(ORDERS)
                .find_map(|order| date::parse(spelling.trim(), order))
                .map(|days| days as f32),
            _ => None,
        };
        let mut values =
            Vec::from_iter(self.dialect.missing.iter().filter_map(value).filter(|it: &f32| it.is_finite()));
        // They are part of a model's schema, which must not depend on the order of the flags.
        values.sort_by(f32::total_cmp);
        values.dedup();
        values
    }

    /// The first few ways, other than a blank, in which the cells of `column` say that they have no value.
    pub fn missing_spellings(&self, column: usize) -> &[String] {
        &self.missing[column]
    }

    /// Two spellings in `column` that are one level, the commoner first.
    pub fn joined_spellings(&self, column: usize) -> Option<[&str; 2]> {
        let (kind, Values::Text { text, .. }) = &self.columns[column] else { return None };
        text.joined_spellings(*kind)
    }

    /// The number of data rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The column of this name. Letter case, padding and punctuation count only where they tell two columns apart.
    pub fn find(&self, name: &str) -> Result<usize> {
        self.names.find(name)
    }

    /// Like [`find`](Self::find), where it is no error that there is none.
    pub fn look_up(&self, name: &str) -> Result<Option<usize>> {
        self.names.look_up(name)
    }

    pub(crate) fn name_index(&self) -> &Names {
        &self.names
    }

    /// Where a row stands, for a message: `customers.csv, line 13`.
    pub fn place(&self, row: usize) -> String {
        let (start, line) = self.lines[self.lines.partition_point(|&(start, _)| start <= row) - 1];
        self.origin.place(line + (row - start) as u64)
    }

    /// What a column holds.
    pub fn column_type(&self, column: usize) -> ColumnType {
        self.columns[column].0
    }

    /// A column as numbers, with NaN for a missing one. Yes and no are 1 and 0.
    pub fn numbers(&self, column: usize) -> Result<Cow<'_, [f32]>> {
        match &self.columns[column].1 {
            Values::Numbers(values) => Ok(values.into()),
            Values::Text { text, .. } => Ok(rounded(self.measures(column, text, Kind::Number)?).into()),
            _ => Err(self.holds_no(column, "numbers")),
        }
    }

    /// A column as days since 1970-01-01, with NaN for a missing one.
    pub fn dates(&self, column: usize) -> Result<Cow<'_, [f32]>> {
        match &self.columns[column].1 {
            Values::Dates(values, _) => Ok(rounded(values.iter().copied()).into()),
            Values::Text { text, .. } => Ok(rounded(self.measures(column, text, Kind::Date)?).into()),
            _ => Err(self.holds_no(column, "dates")),
        }
    }

    /// A column of dates or numbers in enough digits to put its rows in order, with NaN for a missing one.
    pub fn moments(&self, column: usize) -> Result<Vec<f64>> {
        match &self.columns[column] {
            (_, Values::Dates(values, _)) => Ok(values.clone()),
            (_, Values::Numbers(values)) => Ok(values.iter().copied().map(f64::from).collect()),
            (ColumnType::Number | ColumnType::Id, Values::Text { text, .. }) => {
                Ok(self.measures(column, text, Kind::Number)?.collect())
            }
            (_, Values::Text { text, .. }) => Ok(self.measures(column, text, Kind::Date)?.collect()),
            (_, Values::Bytes { .. }) => Err(self.holds_no(column, "dates")),
        }
    }

    /// Any column as categories. Spellings that [`match_level`](crate::match_level) takes for one are one level.
    pub fn categories(&self, column: usize) -> Categories {
        match &self.columns[column] {
            (_, Values::Numbers(values)) => number_categories(values, |value| value.to_string()),
            (_, Values::Dates(values, _)) => {
                number_categories(&rounded(values.iter().copied()), |days| date::spell(days.into()))
            }
            (kind, Values::Text { text, .. }) => text.categories(*kind),
            (_, Values::Bytes { .. }) => Categories { levels: Vec::new(), codes: vec![Categories::MISSING; self.rows] },
        }
    }

    /// Like [`categories`](Self::categories), but each spelling is a level of its own: `mW` is not `MW`, nor `1.1` `1.10`.
    pub fn exact_categories(&self, column: usize) -> Categories {
        let ((spellings, codes), joined) = (self.spellings(column), self.level_codes(column));
        let code = |(&code, level): (&u32, u32)| if level == Categories::MISSING { level } else { code };
        Categories {
            codes: codes.iter().zip(joined).map(code).collect(),
            levels: spellings.into_iter().map(Cow::into_owned).collect(),
        }
    }

    /// The column's categories, [exact](Self::exact_categories) if it takes that to tell the `known` levels apart.
    pub fn categories_among(&self, column: usize, known: &[String]) -> Categories {
        let keys: HashSet<_> = known.iter().map(|level| level::key(level)).collect();
        if keys.len() < known.len() { self.exact_categories(column) } else { self.categories(column) }
    }

    /// The codes of [`categories`](Self::categories) alone, which spares a column of IDs its millions of levels.
    pub fn level_codes(&self, column: usize) -> Vec<u32> {
        match &self.columns[column] {
            (kind, Values::Text { text, .. }) => text.level_codes(*kind),
            _ => self.categories(column).codes,
        }
    }

    /// A column's distinct spellings, and each row's index among them. Unlike [`categories`](Self::categories), this
    /// joins and drops nothing, since a model may have a level for it, and it copies no column of text.
    pub(crate) fn spellings(&self, column: usize) -> (Vec<Cow<'_, str>>, Cow<'_, [u32]>) {
        if let Values::Text { text, .. } = &self.columns[column].1 {
            return (text.spellings().map(Cow::from).collect(), text.codes.as_slice().into());
        }
        let Categories { levels, codes } = self.categories(column);
        (levels.into_iter().map(Cow::from).collect(), codes.into())
    }

    /// A column of byte vectors, end to end, and the length of each.
    pub fn bytes(&self, column: usize) -> Result<(&[u8], usize)> {
        match &self.columns[column].1 {
            Values::Bytes { bytes, width } => Ok((bytes, *width)),
            _ => Err(self.holds_no(column, "images")),
        }
    }

    /// SHA-256 of the values, in hexadecimal. It does not depend on the file's format, encoding or column names.
    pub fn digest(&self) -> String {
        let mut hash = Sha256::new();
        for (_, values) in &self.columns {
            match values {
                Values::Numbers(values) => values.iter().for_each(|value| hash.update(value.to_le_bytes())),
                Values::Dates(values, _) => values.iter().for_each(|&days| hash.update((days as f32).to_le_bytes())),
                Values::Bytes { bytes, .. } => hash.update(bytes),
                Values::Text { text, .. } => {
                    text.spellings().for_each(|spelling| hash.update([spelling.as_bytes(), &[0]].concat()));
                    text.codes.iter().for_each(|code| hash.update(code.to_le_bytes()));
                }
            }
        }
        hex(&hash.finalize())
    }

    /// How the column's spellings are read as numbers or as dates.
    pub(crate) fn reading(&self, column: usize, kind: Kind) -> Result<Reading> {
        match (&self.columns[column].1, kind) {
            (Values::Text { dates, .. }, Kind::Date) => (**dates).clone(),
            (Values::Text { numbers, .. }, _) => (**numbers).clone(),
            (Values::Dates(_, order), Kind::Date) => Ok(Reading::Date(*order)),
            // These spellings are the table's own.
            (_, Kind::Date) => Ok(Reading::Date(DateOrder::DayFirst)),
            _ => Ok(Reading::Number(Decimal::Point)),
        }
    }

    fn measures(&self, column: usize, text: &Dictionary, kind: Kind) -> Result<impl Iterator<Item = f64>> {
        let reading = self.reading(column, kind)?;
        // Spellings stand in the order of their first rows, so the first fault here is the first in the file.
        let read = |(code, spelling): (usize, &str)| {
            reading.read(Cell::Text(spelling), &[]).map_err(|problem| {
                let row = text.codes.iter().position(|&other| other as usize == code).unwrap_or(0);
                Error::value(self.place(row), &self.names[column], spelling, problem)
            })
        };
        let values = text.spellings().enumerate().map(read).collect::<Result<Vec<f64>>>()?;
        Ok(text.codes.iter().map(move |&code| values.get(code as usize).copied().unwrap_or(f64::NAN)))
    }

    fn holds_no(&self, column: usize, wanted: &str) -> Error {
        let problem =
            format!("has no {wanted} in column {:?}, whose type is {}", self.names[column], self.column_type(column));
        Error::Column { file: self.file().to_owned(), problem }
    }
}

fn rounded(values: impl Iterator<Item = f64>) -> Vec<f32> {
    values.map(|value| value as f32).collect()
}
