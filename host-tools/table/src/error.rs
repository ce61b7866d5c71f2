//! Why a table was refused.

use std::fmt::Display;
use std::io;

use crate::limits::Limit;

/// The result of reading a table.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table was refused. Each message names the cause, the place and, where there is one, the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is absent, damaged or in no known format.
    #[error("cannot read {file}: {cause}")]
    Unreadable {
        /// The file's name.
        file: String,
        /// What stood in the way.
        cause: String,
    },
    /// The rows do not form a table.
    #[error("{place}: {problem}")]
    Shape {
        /// The file, and the line if one is at fault.
        place: String,
        /// What is wrong there.
        problem: String,
    },
    /// One of the [`limits`](crate::limits) is passed.
    #[error("{place}: over the limit of {limit}")]
    TooLarge {
        /// The file, and the line if one is at fault.
        place: String,
        /// Which.
        limit: Limit,
    },
    /// A value is not of its column's type, or can be read in two ways.
    #[error("{place}, column {column:?}: {value:?} {problem}")]
    Value {
        /// The file and the line.
        place: String,
        /// The column's name.
        column: String,
        /// The value, or its start if it is long.
        value: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A column is absent or cannot serve.
    #[error("{file} {problem}")]
    Column {
        /// The file's name.
        file: String,
        /// What it lacks.
        problem: String,
    },
    /// A built-in data set is absent, or could not be fetched.
    #[error("{0}")]
    Dataset(String),
}

impl Error {
    pub(crate) fn unreadable(file: &str, cause: impl Display) -> Self {
        Self::Unreadable { file: file.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn shape(place: impl Display, problem: impl Display) -> Self {
        Self::Shape { place: place.to_string(), problem: problem.to_string() }
    }

    pub(crate) fn value(place: String, column: &str, value: &str, problem: impl Display) -> Self {
        Self::Value { place, column: column.to_owned(), value: shortened(value), problem: problem.to_string() }
    }

    pub(crate) fn reading(file: &str) -> impl Fn(io::Error) -> Self {
        move |cause| Self::unreadable(file, cause)
    }
}

impl Limit {
    pub(crate) fn check(self, found: u64, place: impl FnOnce() -> String) -> Result<()> {
        if found > self.most { Err(Error::TooLarge { place: place(), limit: self }) } else { Ok(()) }
    }
}

/// The start of `text`, short enough for a message.
pub(crate) fn shortened(text: &str) -> String {
    text.char_indices().nth(60).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}
