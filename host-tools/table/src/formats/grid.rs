//! Rows of typed cells that own their text.

use super::{Block, Row, Visit};
use crate::Result;
use crate::cell::Cell;

/// About how many cells make one block.
pub(super) const BLOCK_CELLS: usize = 16 << 10;

#[derive(Clone, Debug)]
pub(super) enum Owned {
    Text(Box<str>),
    Number(f64),
    Date(f64),
}

impl Owned {
    pub fn text(text: impl Into<Box<str>>) -> Self {
        Self::Text(text.into())
    }

    /// A number, unless f64 would lose some of its digits, which an ID needs.
    pub fn integer(value: i128) -> Self {
        if value.unsigned_abs() < 1 << 53 { Self::Number(value as f64) } else { Self::text(value.to_string()) }
    }

    pub fn cell(&self) -> Cell<'_> {
        match self {
            Self::Text(text) => Cell::trimmed(text),
            Self::Number(number) => Cell::Number(*number),
            Self::Date(days) => Cell::Date(*days),
        }
    }
}

/// Rows, each with its place in the file.
#[derive(Clone, Debug, Default)]
pub(super) struct Grid(pub Vec<(u64, Vec<Owned>)>);

impl Block for Grid {
    fn rows(&self, visit: Visit) -> Result<()> {
        let mut cells = Vec::new();
        self.0.iter().try_for_each(|(line, row)| {
            cells.clear();
            cells.extend(row.iter().map(Owned::cell));
            visit(Row { line: *line, cells: &cells })
        })
    }
}
