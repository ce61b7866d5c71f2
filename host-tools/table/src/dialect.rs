//! What a user can state about a file that leaves it open.

use std::str::FromStr;

use emberling::Plan;
use serde::{Deserialize, Serialize};

/// Overrides for what is otherwise found from the file. The default overrides nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dialect {
    /// What stands between the values of a text file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delimiter: Option<char>,
    /// What stands before the fraction of a number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal: Option<Decimal>,
    /// The order of day and month in a date such as 01/02/2024.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dates: Option<DateOrder>,
    /// The line with the column names, counted from 1. With 0 there is none, and they are `column1`, `column2`, ...
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<u64>,
    /// The name of a workbook's sheet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// More spellings of a missing value, such as `NaN` or `-999`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// The decimal mark that a model was trained with. It holds only where the file's own cells leave that open.
    #[serde(skip)]
    pub trained_decimal: Option<Decimal>,
    /// Likewise, the order of day and month.
    #[serde(skip)]
    pub trained_dates: Option<DateOrder>,
}

impl Dialect {
    /// These overrides, and those of `other` where there is none. The spellings of a missing value are those of both.
    pub fn or(mut self, other: &Self) -> Self {
        self.missing.retain(|spelling| !other.missing.contains(spelling));
        Self {
            delimiter: self.delimiter.or(other.delimiter),
            decimal: self.decimal.or(other.decimal),
            dates: self.dates.or(other.dates),
            header: self.header.or(other.header),
            sheet: self.sheet.or_else(|| other.sheet.clone()),
            missing: [other.missing.clone(), self.missing].concat(),
            trained_decimal: self.trained_decimal.or(other.trained_decimal),
            trained_dates: self.trained_dates.or(other.trained_dates),
        }
    }

    /// What a model keeps of this, for [`Plan::dialect`]: how values are spelled, but not how one file is laid out.
    pub fn kept(&self) -> Vec<String> {
        let decimal = self.decimal.map(|decimal| match decimal {
            Decimal::Point => "decimal=point",
            Decimal::Comma => "decimal=comma",
        });
        let dates = self.dates.map(|order| match order {
            DateOrder::DayFirst => "dates=day-first",
            DateOrder::MonthFirst => "dates=month-first",
        });
        let missing = self.missing.iter().map(|spelling| format!("missing={}", spelling.trim()));
        decimal.into_iter().chain(dates).map(str::to_owned).chain(missing).collect()
    }

    /// These overrides, and what `plan` has [kept](Self::kept) from training.
    pub fn for_plan(self, plan: &Plan) -> Self {
        let stated = |key| plan.dialect().iter().filter_map(move |entry| entry.strip_prefix(key));
        self.or(&Self {
            missing: stated("missing=").map(str::to_owned).collect(),
            trained_decimal: stated("decimal=").find_map(|decimal| decimal.parse().ok()),
            trained_dates: stated("dates=").find_map(|order| order.parse().ok()),
            ..Self::default()
        })
    }
}

/// The mark before a number's fraction. The other one may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

impl FromStr for Decimal {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("expected point or comma"),
        }
    }
}

/// How to read a date that does not start with its year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// 31/12/2024
    DayFirst,
    /// 12/31/2024
    MonthFirst,
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "day-first" => Ok(Self::DayFirst),
            "month-first" => Ok(Self::MonthFirst),
            _ => Err("expected day-first or month-first"),
        }
    }
}

/// Which files of an IDX folder to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// `train-*`
    Train,
    /// `t10k-*`
    Test,
}
