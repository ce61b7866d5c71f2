//! File formats. Each gives column names, and then rows of [`Cell`]s in blocks that can be parsed on any thread.

mod contain;
mod grid;
mod header;
mod idx;
mod input;
mod magic;
mod meaning;
mod pages;
mod parquet;
mod split;
mod text;
mod workbook;

use std::path::Path;

use crate::cell::Cell;
use crate::{Dialect, Error, Part, Result};
use header::Header;
pub(crate) use idx::files as idx_files;
pub(crate) use input::Input;
use magic::Magic;

/// A file, for messages.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub file: String,
    /// What its users count: "line", "row" or "image".
    unit: &'static str,
}

impl Origin {
    pub fn place(&self, line: u64) -> String {
        format!("{}, {} {line}", self.file, self.unit)
    }
}

/// The cells of one row, and where it starts in its file, counted from 1.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub line: u64,
    pub cells: &'a [Cell<'a>],
}

impl Row<'_> {
    /// About how many bytes the file spends on it.
    pub fn size(self) -> usize {
        self.cells.iter().map(|cell| cell.size()).sum()
    }
}

pub(crate) type Visit<'v> = &'v mut dyn FnMut(Row) -> Result<()>;

/// A run of whole rows.
trait Block: Send {
    /// Visits the rows as the file has them, title and blank rows included.
    fn rows(&self, visit: Visit) -> Result<()>;
}

type Blocks<'a> = Box<dyn Iterator<Item = Result<Box<dyn Block + 'a>>> + Send + 'a>;

trait Format: Send + Sync {
    /// Reads the file from its start.
    fn blocks(&self) -> Result<Blocks<'_>>;

    /// Shows `check` how many rows and bytes there are, if that is much quicker than reading the cells.
    fn measure(&self, _check: Extent) -> Result<()> {
        Ok(())
    }
}

/// Judges a number of rows, and of their bytes.
type Extent<'a> = &'a dyn Fn(u64, u64) -> Result<()>;

/// A block, and whether it ends the file.
pub(crate) struct Piece<'a> {
    block: Box<dyn Block + 'a>,
    is_last: bool,
}

/// An open table, which can be read any number of times.
pub(crate) struct Source {
    format: Box<dyn Format>,
    origin: Origin,
    header: Header,
    dialect: Dialect,
    comma_separated: bool,
}

impl Source {
    /// Opens a file or an IDX folder. The format is told by content, as names often mislead.
    pub fn open(path: &Path, part: Part, dialect: &Dialect) -> Result<Self> {
        if path.is_dir() {
            return idx::open(&idx::files(path, part)?, dialect);
        }
        let input = Input::open(path)?;
        if Magic::of(&input.start()?) == Some(Magic::Idx) {
            return idx::open(&idx::files_beside(path), dialect);
        }
        Self::from_input(input, dialect)
    }

    pub fn from_input(input: Input, dialect: &Dialect) -> Result<Self> {
        let start = input.start()?;
        match Magic::of(&start) {
            _ if start.is_empty() => Err(Error::shape(input.name(), "the file is empty")),
            Some(Magic::Workbook) => workbook::open(input, dialect),
            Some(Magic::Parquet) => parquet::open(input, dialect),
            _ => text::open(input, dialect),
        }
    }

    fn new(format: impl Format + 'static, origin: Origin, header: Header, dialect: &Dialect) -> Self {
        Self { format: Box::new(format), origin, header, dialect: dialect.clone(), comma_separated: false }
    }

    pub fn names(&self) -> &[String] {
        &self.header.names
    }

    /// The name that says what a column is for. A first column without one is an index.
    pub fn telling_name(&self, column: usize) -> &str {
        if column == 0 && self.header.has_index { "index" } else { &self.header.names[column] }
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    pub fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    pub fn add_missing(&mut self, spellings: Vec<String>) {
        self.dialect.missing.extend(spellings);
    }

    pub fn is_comma_separated(&self) -> bool {
        self.comma_separated
    }

    /// See [`Format::measure`].
    pub fn measure(&self, check: Extent) -> Result<()> {
        self.format.measure(check)
    }

    /// Reads the file from its start, up to its first error.
    pub fn pieces(&self) -> Result<impl Iterator<Item = Result<Piece<'_>>> + Send> {
        let mut blocks = self.format.blocks()?;
        let mut next = blocks.next();
        Ok(std::iter::from_fn(move || {
            let block = next.take()?;
            next = block.as_ref().ok().and_then(|_| blocks.next());
            Some(block.map(|block| Piece { block, is_last: next.is_none() }))
        }))
    }

    /// Visits the data rows of a piece. Each has exactly one cell for each name.
    pub fn rows(&self, piece: &Piece, visit: Visit) -> Result<()> {
        self.rows_among_empty(piece, |_, row| visit(row)).map(drop)
    }

    /// The same, with the number of empty records before each row. Gives the number of those after the last.
    ///
    /// An empty record has cells but no value, as `,,` has. An empty line has no cells, and is no record.
    pub fn rows_among_empty(&self, piece: &Piece, mut visit: impl FnMut(usize, Row) -> Result<()>) -> Result<usize> {
        let footer = if piece.is_last { self.header.footer(&*piece.block)? } else { u64::MAX };
        let mut empty = 0;
        piece.block.rows(&mut |row| {
            if row.line >= footer {
                return Ok(());
            }
            if let Some(data) = self.header.data(row, &self.origin)? {
                return visit(std::mem::take(&mut empty), data);
            }
            empty += usize::from(self.header.is_empty_record(row));
            Ok(())
        })?;
        Ok(empty)
    }
}
