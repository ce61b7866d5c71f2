//! From a cell to a number, once the spelling of its column is known.

use crate::cell::{Cell, date, level, number};
use crate::formats::Origin;
use crate::{DateOrder, Decimal, Error, Result};

pub(crate) const DECIMALS: [Decimal; 2] = [Decimal::Point, Decimal::Comma];
pub(crate) const ORDERS: [DateOrder; 2] = [DateOrder::DayFirst, DateOrder::MonthFirst];

/// How one column's cells become numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reading {
    Number(Decimal),
    Date(DateOrder),
    YesNo,
    Hex,
}

impl Reading {
    /// The cell's value, which fits an f32, or NaN if it is missing, or else what is wrong with it.
    #[inline]
    pub fn read(self, cell: Cell, missing: &[String]) -> Result<f64, &'static str> {
        if cell.is_missing(missing) || cell.is_placeholder() {
            return Ok(f64::NAN);
        }
        let value = match (self, cell) {
            (Self::Number(_) | Self::YesNo, Cell::Number(value)) | (Self::Date(_), Cell::Date(value)) => Some(value),
            (Self::Number(decimal), Cell::Text(text)) => number::parse(text, decimal),
            (Self::Date(order), Cell::Text(_) | Cell::Number(_)) => date::parse(&cell.text(), order),
            (Self::YesNo, Cell::Text(text)) => level::match_truth(&["no", "yes"], text).map(|level| level as f64),
            (Self::Hex, Cell::Text(text)) => number::parse_hex(text),
            _ => None,
        };
        match value {
            Some(value) if (value as f32).is_finite() => Ok(value),
            Some(value) if value.is_finite() => Err("is too large for a 32-bit number"),
            Some(_) => Err("is not a finite number; leave the cell blank, or name the value with --missing"),
            None => Err(self.problem(&cell.text())),
        }
    }

    fn problem(self, text: &str) -> &'static str {
        match self {
            Self::Number(_) if DECIMALS.iter().any(|&other| number::parse(text, other).is_some()) => {
                "has another decimal mark than the rest of its column; use one throughout"
            }
            Self::Date(_) if ORDERS.iter().any(|&other| date::parse(text, other).is_some()) => {
                "has day and month in another order than the rest of its column; use one order throughout"
            }
            Self::Number(_) => "is not a number; correct it, or name it with --missing if it means no value",
            Self::Date(_) => {
                "is not a date such as 2024-12-31; correct it, or name it with --missing if it means no value"
            }
            Self::YesNo => "is neither yes nor no",
            Self::Hex => "is not hexadecimal, as the rest of its column is",
        }
    }

    /// Like [`read`](Self::read), with an error that names the place.
    #[inline]
    pub fn read_at(self, cell: Cell, missing: &[String], origin: &Origin, line: u64, column: &str) -> Result<f64> {
        self.read(cell, missing).map_err(|problem| Error::value(origin.place(line), column, &cell.text(), problem))
    }
}
