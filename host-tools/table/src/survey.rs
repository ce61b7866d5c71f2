//! A first look at every cell, which settles how each column spells numbers and dates.

use crate::cell::{Cell, date, level, number, time};
use crate::formats::{Row, Source};
use crate::reading::{DECIMALS, ORDERS, Reading};
use crate::{DateOrder, Decimal, Dialect, Error, Result};

/// Enough for a message.
const MAX_MISSING_SPELLINGS: usize = 4;

/// What a column's cells say about a choice between two readings.
#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    /// Cells that have at least one reading.
    pub readable: u64,
    /// Cells that have only the first reading, and only the second.
    only: [u64; 2],
    /// The line and text of the first cell that has two different readings.
    doubt: Option<(u64, String)>,
}

impl Evidence {
    fn add(&mut self, readings: [Option<f64>; 2], line: u64, text: &str) -> Option<f64> {
        match readings {
            [None, None] => return None,
            [Some(_), None] => self.only[0] += 1,
            [None, Some(_)] => self.only[1] += 1,
            [Some(a), Some(b)] if a.to_bits() == b.to_bits() => {}
            _ => _ = self.doubt.get_or_insert_with(|| (line, text.to_owned())),
        }
        self.readable += 1;
        readings[0].or(readings[1])
    }

    /// The reading that most cells call for. The others are then reported as they are read.
    fn verdict(&self) -> Option<usize> {
        (self.only != [0, 0]).then_some(usize::from(self.only[1] > self.only[0]))
    }

    /// Cells that have the first reading (0) or the second (1).
    pub fn agreeing(&self, choice: usize) -> u64 {
        self.readable - self.only[1 - choice]
    }
}

/// Counts over one column.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    /// Cells that are neither missing nor a placeholder.
    pub present: u64,
    pub numbers: Evidence,
    pub dates: Evidence,
    pub truths: u64,
    /// Cells of two capitals.
    initials: u64,
    hex: u64,
    /// Whether there is NaN, infinity, or digits that may be a code or a time, such as 007, 10:30 or 1700000000.5.
    has_inexact: bool,
    has_fractions: bool,
    has_placeholders: bool,
    /// The length of the byte vectors, in a column of them.
    pub bytes: Option<usize>,
    /// The first few ways in which cells say "no value", other than a blank.
    pub missing: Vec<String>,
}

impl Tally {
    fn add(&mut self, cell: Cell, line: u64) {
        self.present += 1;
        let number = match cell {
            Cell::Bytes(bytes) => return self.bytes = Some(bytes.len()),
            Cell::Date(_) => return self.dates.readable += 1,
            Cell::Number(number) => self.numbers.add([Some(number); 2], line, ""),
            // Searching a long text for marks would cost far more than reading it.
            Cell::Text(text)
                if text.len() > number::LONGEST_FORMATTED && number::parse(text, Decimal::Point).is_none() =>
            {
                None
            }
            Cell::Text(text) => {
                let point = number::parse(text, Decimal::Point);
                let is_time = point.is_some()
                    && text.bytes().any(|byte| matches!(byte, b':' | b' '))
                    && time::parse(text).is_some();
                // A mark that groups thousands has exactly three digits after it, so most cells need one reading.
                let comma = match text.rfind(['.', ',']) {
                    None => point,
                    // A time's marks say nothing about those of the file's other numbers.
                    Some(_) if is_time => point,
                    Some(at)
                        if point.is_some() && text[at + 1..].bytes().take_while(u8::is_ascii_digit).count() != 3 =>
                    {
                        None
                    }
                    Some(_) => number::parse(text, Decimal::Comma),
                };
                let number = self.numbers.add([point, comma], line, text);
                if number.is_none() || (text.len() == 8 && number::is_digits(text)) {
                    self.dates.add(ORDERS.map(|order| date::parse(text, order)), line, text);
                    self.truths += u64::from(level::truth(text).is_some());
                    self.hex += u64::from(number::parse_hex(text).is_some());
                    self.initials += u64::from(cell.may_be_initials(&[]));
                }
                if is_time || (number.is_some() && matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..])) {
                    self.has_inexact = true;
                }
                number
            }
        };
        self.has_inexact |= number.is_some_and(|number| number.is_nan() || number.abs() > 16_777_216.0);
        self.has_fractions |= number.is_some_and(|number| number.fract() != 0.0);
    }

    /// Whether f32 can stand in for the cells. Among whole numbers, "None" or a dash may yet be wanted as a category.
    pub fn fits_f32(&self) -> bool {
        !self.has_inexact && (self.has_fractions || !self.has_placeholders)
    }

    /// Whether the column is written in pairs of capitals, but for a few longer ones such as `EMEA`.
    pub fn are_initials(&self) -> bool {
        2 * self.initials > self.present && self.truths == 0
    }

    pub fn is_hex(&self) -> bool {
        self.hex > 0 && self.hex == self.present
    }

    pub fn is_yes_no(&self) -> bool {
        self.truths > 0 && self.truths == self.present
    }
}

/// Counts over all columns.
#[derive(Clone, Debug)]
pub(crate) struct Survey {
    pub rows: u64,
    pub columns: Vec<Tally>,
    /// The decimal mark and the date order of the columns that show one, if they all agree.
    usual: (Option<Decimal>, Option<DateOrder>),
}

impl Survey {
    /// Surveys whole blocks until it has seen `enough` rows. After each row, `check` may end it.
    pub fn of(source: &Source, enough: u64, mut check: impl FnMut(u64, Row) -> Result<()>) -> Result<Self> {
        let mut survey = Self { rows: 0, columns: vec![Tally::default(); source.names().len()], usual: (None, None) };
        let (mut pieces, missing) = (source.pieces()?, &source.dialect().missing);
        while survey.rows < enough
            && let Some(piece) = pieces.next()
        {
            source.rows(&piece?, &mut |row| {
                survey.rows += 1;
                for (tally, &cell) in survey.columns.iter_mut().zip(row.cells) {
                    if cell.is_placeholder() {
                        tally.has_placeholders = true;
                    } else if !cell.is_missing(missing) {
                        tally.add(cell, row.line);
                    } else if let Cell::Text(text) = cell
                        && !text.is_empty()
                        && tally.missing.len() < MAX_MISSING_SPELLINGS
                        && !tally.missing.iter().any(|seen| seen == text)
                    {
                        tally.missing.push(text.to_owned());
                    }
                }
                check(survey.rows, row)
            })?;
        }
        survey.usual = (
            survey.consensus(|tally| &tally.numbers).map(|choice| DECIMALS[choice]),
            survey.consensus(|tally| &tally.dates).map(|choice| ORDERS[choice]),
        );
        Ok(survey)
    }

    /// The column's decimal mark, if the user or its own cells say.
    pub fn known_decimal(&self, column: usize, dialect: &Dialect) -> Option<Decimal> {
        dialect.decimal.or(self.columns[column].numbers.verdict().map(|choice| DECIMALS[choice]))
    }

    /// The column's date order, if the user or its own cells say.
    pub fn known_order(&self, column: usize, dialect: &Dialect) -> Option<DateOrder> {
        dialect.dates.or(self.columns[column].dates.verdict().map(|choice| ORDERS[choice]))
    }

    /// The column's decimal mark, after a survey of the whole file.
    pub fn decimal(&self, column: usize, source: &Source) -> Result<Decimal> {
        let known = self.known_decimal(column, source.dialect());
        match (known, &self.columns[column].numbers.doubt) {
            (Some(decimal), _) => Ok(decimal),
            (None, None) => Ok(Decimal::Point),
            (None, Some((line, text))) => match self.usual.0.or(source.dialect().trained_decimal) {
                // Where commas part the values, a bare 1.234 is what every program writes for a fraction.
                None if source.is_comma_separated() && !text.contains(',') => Ok(Decimal::Point),
                Some(decimal) => Ok(decimal),
                None => {
                    let problem = "is ambiguous: the mark may group thousands or start a fraction; pass --decimal point or --decimal comma";
                    Err(Error::value(source.origin().place(*line), &source.names()[column], text, problem))
                }
            },
        }
    }

    /// How the column is read as numbers, after a survey of the whole file.
    pub fn numbers(&self, column: usize, source: &Source) -> Result<Reading> {
        if self.columns[column].is_yes_no() {
            Ok(Reading::YesNo)
        } else if self.columns[column].is_hex() {
            Ok(Reading::Hex)
        } else {
            self.decimal(column, source).map(Reading::Number)
        }
    }

    /// The column's date order, after a survey of the whole file.
    pub fn order(&self, column: usize, source: &Source) -> Result<DateOrder> {
        let known = self.known_order(column, source.dialect());
        match (known, &self.columns[column].dates.doubt) {
            (Some(order), _) => Ok(order),
            (None, None) => Ok(DateOrder::DayFirst),
            (None, Some((line, text))) => self.usual.1.or(source.dialect().trained_dates).ok_or_else(|| {
                let problem =
                    "is ambiguous: the day or the month may come first; pass --dates day-first or --dates month-first";
                Error::value(source.origin().place(*line), &source.names()[column], text, problem)
            }),
        }
    }

    fn consensus(&self, evidence: impl Fn(&Tally) -> &Evidence) -> Option<usize> {
        let pure = self.columns.iter().filter(|tally| evidence(tally).readable == tally.present);
        let mut verdicts = pure.filter_map(|tally| evidence(tally).verdict());
        let first = verdicts.next()?;
        verdicts.all(|verdict| verdict == first).then_some(first)
    }
}
