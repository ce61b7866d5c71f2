//! Parquet, a few rows of every column at a time.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::contain::decode;
use super::grid::{BLOCK_BYTES, BLOCK_CELLS, Grid, Owned};
use super::header::Header;
use super::input::OnDisk;
use super::meaning::Meaning;
use super::pages::CheckedPages;
use super::{Block, Blocks, Extent, Format, Input, Origin, Source};
use crate::cell::time::DAY_SECONDS;
use crate::{Dialect, Error, Result, limits};

struct Parquet {
    file: OnDisk,
    origin: Origin,
}

pub(super) fn open(input: Input, dialect: &Dialect) -> Result<Source> {
    let origin = Origin { file: input.name().to_owned(), unit: "row" };
    let format = Parquet { file: input.into_file(limits::FILE_BYTES)?, origin: origin.clone() };
    let file = format.reader()?;
    let columns = file.metadata().file_metadata().schema_descr().columns();
    limits::COLUMNS.check(columns.len() as u64, || origin.file.clone())?;
    for group in file.metadata().row_groups() {
        limits::ROW_GROUP_BYTES.check(group.total_byte_size() as u64, || origin.file.clone())?;
    }
    if columns.is_empty() {
        return Err(Error::shape(&origin.file, "there are no columns"));
    }
    let names = columns.iter().map(|column| column.path().string()).collect();
    Ok(Source::new(format, origin, Header::stated(names), dialect))
}

impl Parquet {
    fn reader(&self) -> Result<SerializedFileReader<CheckedPages>> {
        let file = CheckedPages(self.file.open(&self.origin.file)?);
        decode(&self.origin.file, || SerializedFileReader::new(file))
    }
}

impl Format for Parquet {
    fn blocks(&self) -> Result<Blocks<'_>> {
        let file = self.reader()?;
        let meanings = decode(&self.origin.file, || Meaning::of_columns(file.metadata().file_metadata()))?;
        let mut cursor = Cursor { file, meanings, readers: Vec::new(), next_group: 0, rows_left: 0, line: 1 };
        // How long the rows are is known only from those before.
        let mut most_rows = 16;
        let mut next = move || {
            let Some(grid) = decode(&self.origin.file, || cursor.next(most_rows))? else { return Ok(None) };
            let mut bytes = 1;
            for (line, row) in &grid.0 {
                let mut row_bytes = 0;
                row.iter().try_for_each(|cell| cell.count(&mut row_bytes, &self.origin, *line))?;
                bytes += row_bytes;
            }
            most_rows = (grid.0.len() * BLOCK_BYTES / bytes).clamp(1, BLOCK_CELLS.min(8 * most_rows));
            Ok(Some(Box::new(grid) as Box<dyn Block>))
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }

    fn measure(&self, check: Extent) -> Result<()> {
        let file = self.reader()?;
        let rows = file.metadata().row_groups().iter().map(|group| group.num_rows() as u64);
        check(rows.fold(0, u64::saturating_add), 0)
    }
}

struct Cursor {
    file: SerializedFileReader<CheckedPages>,
    meanings: Vec<Meaning>,
    readers: Vec<ColumnReader>,
    next_group: usize,
    /// In the open row group.
    rows_left: usize,
    line: u64,
}

impl Cursor {
    fn next(&mut self, most_rows: usize) -> Result<Option<Grid>, ParquetError> {
        while self.rows_left == 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(None);
            }
            let group = self.file.get_row_group(self.next_group)?;
            self.readers =
                (0..group.num_columns()).map(|column| group.get_column_reader(column)).collect::<Result<_, _>>()?;
            (self.rows_left, self.next_group) = (group.metadata().num_rows() as usize, self.next_group + 1);
        }
        let width = self.readers.len();
        let rows = self.rows_left.min(BLOCK_CELLS.div_ceil(width)).min(most_rows);
        let mut grid = Grid((self.line..).take(rows).map(|line| (line, Vec::with_capacity(width))).collect());
        let columns = self.file.metadata().file_metadata().schema_descr().columns();
        for ((reader, column), &meaning) in self.readers.iter_mut().zip(columns).zip(&self.meanings) {
            append(&mut grid, reader, column, meaning)?;
        }
        (self.rows_left, self.line) = (self.rows_left - rows, self.line + rows as u64);
        Ok(Some(grid))
    }
}

/// Adds the column's next value to each row.
fn append(
    grid: &mut Grid,
    reader: &mut ColumnReader,
    column: &ColumnDescriptor,
    meaning: Meaning,
) -> Result<(), ParquetError> {
    if column.max_rep_level() > 0 {
        grid.0.iter_mut().for_each(|(_, row)| row.push(Owned::text("(a list)")));
        return Ok(());
    }
    match reader {
        ColumnReader::BoolColumnReader(reader) => fill(grid, reader, column, |value| Owned::text(value.to_string())),
        ColumnReader::Int32ColumnReader(reader) => {
            fill(grid, reader, column, |&value| meaning.integer(value.into(), value.cast_unsigned().into()))
        }
        ColumnReader::Int64ColumnReader(reader) => {
            fill(grid, reader, column, |&value| meaning.integer(value.into(), value.cast_unsigned()))
        }
        ColumnReader::Int96ColumnReader(reader) => {
            fill(grid, reader, column, |value| Owned::Date(value.to_millis() as f64 / 1e3 / DAY_SECONDS))
        }
        ColumnReader::FloatColumnReader(reader) => fill(grid, reader, column, |&value| Owned::Number(value.into())),
        ColumnReader::DoubleColumnReader(reader) => fill(grid, reader, column, |&value| Owned::Number(value)),
        ColumnReader::ByteArrayColumnReader(reader) => fill(grid, reader, column, |value| meaning.bytes(value.data())),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            fill(grid, reader, column, |value| meaning.bytes(value.data()))
        }
    }
}

fn fill<T: DataType>(
    grid: &mut Grid,
    reader: &mut ColumnReaderImpl<T>,
    column: &ColumnDescriptor,
    owned: impl Fn(&T::T) -> Owned,
) -> Result<(), ParquetError> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    let (rows, ..) = reader.read_records(grid.0.len(), Some(&mut levels), None, &mut values)?;
    if rows < grid.0.len() {
        return Err(ParquetError::General(format!("column {} has fewer rows than the others", column.path())));
    }
    // A null has a lower level, and no value. A column that cannot be null has no levels.
    let mut values = values.iter();
    for (index, (_, row)) in grid.0.iter_mut().enumerate() {
        let present = levels.get(index).is_none_or(|&level| level == column.max_def_level());
        row.push(present.then(|| values.next()).flatten().map_or(Owned::text(""), &owned));
    }
    Ok(())
}
