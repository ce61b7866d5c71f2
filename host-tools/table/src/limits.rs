//! The sizes past which a file is refused.

use crate::{Error, Result};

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
/// Bytes in one row of a text file. It bounds what a quote that is never closed can swallow.
pub const ROW_BYTES: Limit = Limit { most: 4 << 20, unit: "bytes in a row; is a quote left open?" };
/// Rows in a table that is held in memory. Streaming has no such limit.
pub const ROWS: Limit = Limit { most: 100_000_000, unit: "rows in memory" };
/// Cells in a table that is held in memory.
pub const CELLS: Limit = Limit { most: 2_000_000_000, unit: "cells in memory" };
/// Bytes, after unpacking, in a file that is read into memory.
pub const FILE_BYTES: Limit = Limit { most: 16 << 30, unit: "bytes in a file that is read into memory" };
/// Bytes in a workbook, after unpacking.
pub const WORKBOOK_BYTES: Limit = Limit { most: 1 << 30, unit: "bytes in an unpacked workbook; save it as CSV" };
/// Bytes in one unpacked Parquet row group.
pub const ROW_GROUP_BYTES: Limit = Limit { most: 4 << 30, unit: "bytes in an unpacked row group" };
/// Bytes in one IDX item, which is the most that a model's column holds.
pub const IMAGE_BYTES: Limit = Limit { most: 65_535, unit: "bytes in an image" };

impl Limit {
    pub(crate) fn check(self, found: u64, place: impl FnOnce() -> String) -> Result<()> {
        if found > self.most {
            Err(Error::TooLarge { place: place(), limit: self.most, unit: self.unit })
        } else {
            Ok(())
        }
    }
}
