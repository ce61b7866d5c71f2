//! The sizes past which a file is refused.

use std::fmt;

/// The most of something that is read.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// How many.
    pub most: u64,
    /// Of what.
    pub unit: &'static str,
}

/// Columns in any table.
pub const COLUMNS: Limit = Limit { most: 16_384, unit: "columns" };
/// Bytes in one cell.
pub const CELL_BYTES: Limit = Limit { most: 1 << 20, unit: "bytes in a cell" };
/// Bytes in one row. In a text file, it bounds what a quote that is never closed can swallow.
pub const ROW_BYTES: Limit = Limit { most: 4 << 20, unit: "bytes in a row" };
/// Blank lines at the start of a file.
pub const BLANK_LINES: Limit = Limit { most: 1_000_000, unit: "blank lines above the header" };
/// Rows, or lines of a text file, in a table that is held in memory. Streaming has no such limit.
pub const ROWS: Limit = Limit { most: 100_000_000, unit: "rows in memory; use a sample of them" };
/// Cells in a table that is held in memory.
pub const CELLS: Limit = Limit { most: 2_000_000_000, unit: "cells in memory; use fewer rows or columns" };
/// Bytes, after unpacking, in a file that is read into memory or copied.
pub const FILE_BYTES: Limit = Limit { most: 16 << 30, unit: "bytes in memory or from a pipe; use a part of the file" };
/// Bytes in a workbook, after unpacking.
pub const WORKBOOK_BYTES: Limit = Limit { most: 1 << 30, unit: "bytes in an unpacked workbook; save it as CSV" };
/// Rows in an OpenDocument sheet. Its reader drops any after the next one without a word.
pub const ODS_ROWS: Limit = Limit { most: (1 << 20) - 1, unit: "rows in an ods sheet; save it as CSV" };
/// Bytes in one unpacked Parquet row group.
pub const ROW_GROUP_BYTES: Limit = Limit { most: 4 << 30, unit: "bytes in an unpacked row group; write smaller ones" };
/// Bytes in one unpacked Parquet page.
pub const PAGE_BYTES: Limit = Limit { most: 1 << 30, unit: "bytes in an unpacked page; write smaller ones" };
/// Bytes in one IDX item, which is the most that a model's column holds.
pub const IMAGE_BYTES: Limit = Limit { most: 65_535, unit: "bytes in an image" };

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.most, self.unit)
    }
}
