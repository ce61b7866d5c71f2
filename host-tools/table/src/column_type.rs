//! What a column holds.

use std::fmt;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    /// Numbers, or so nearly all numbers that the rest are mistakes.
    Number,
    /// Values that repeat.
    Category,
    /// Words for yes and no. A column of 0 and 1 is a [`Number`](Self::Number).
    YesNo,
    /// Dates, with or without a time of day.
    Date,
    /// Names of rows, or of things that several rows share, such as `patient_id`.
    Id,
    /// Free text.
    Text,
    /// A vector of bytes in each row.
    Bytes,
    /// No value at all.
    Empty,
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Number => "number",
            Self::Category => "category",
            Self::YesNo => "yes/no",
            Self::Date => "date",
            Self::Id => "ID",
            Self::Text => "free text",
            Self::Bytes => "bytes",
            Self::Empty => "empty",
        })
    }
}
