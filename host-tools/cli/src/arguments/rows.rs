//! `--data` and `--rows`, for commands that apply a model, and the flags that settle an ambiguous file.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use emberling_model::Model;
use emberling_table::{DateOrder, Decimal, Dialect, Part, Table};

/// The table that a model is applied to.
#[derive(clap::Args, Clone)]
pub struct DataArgs {
    /// A table (CSV, TSV, xls, xlsx, ods or Parquet), a folder of IDX files, or - for standard input
    #[arg(long, value_name = "PATH")]
    pub data: PathBuf,
    #[command(flatten)]
    pub dialect: DialectArgs,
}

impl DataArgs {
    /// How to read a table for `model`: as the flags say, and otherwise as in training.
    pub fn dialect_for(&self, model: &Model) -> anyhow::Result<Dialect> {
        Ok(self.dialect.dialect().for_plan(&model.plan()?))
    }

    /// Reads the table into memory. From a folder of IDX files, it reads `part`.
    pub fn read(&self, model: &Model, part: Part) -> anyhow::Result<Table> {
        Ok(Table::read(&self.data, part, &self.dialect_for(model)?)?)
    }
}

/// The first rows of a table.
#[derive(clap::Args, Clone)]
pub struct RowsArgs {
    #[command(flatten)]
    pub data: DataArgs,
    /// Use only the first N rows
    #[arg(long, value_name = "N")]
    pub rows: Option<NonZeroUsize>,
}

impl RowsArgs {
    /// The table, and how many of its rows to use.
    pub fn read(&self, model: &Model, part: Part) -> anyhow::Result<(Table, usize)> {
        let table = self.data.read(model, part)?;
        let rows = table.rows().min(self.rows.map_or(usize::MAX, NonZeroUsize::get));
        Ok((table, rows))
    }
}

/// What is otherwise found from the file.
#[derive(clap::Args, Clone, Default)]
pub struct DialectArgs {
    /// What parts the values of a text file: one character, or "tab"
    #[arg(long, value_name = "CHAR", value_parser = delimiter, help_heading = HEADING)]
    delimiter: Option<char>,
    /// The mark before the fraction of a number
    #[arg(long, value_name = "point|comma", help_heading = HEADING)]
    decimal: Option<Decimal>,
    /// How to read a date such as 01/02/2024
    #[arg(long, value_name = "day-first|month-first", help_heading = HEADING)]
    dates: Option<DateOrder>,
    /// The line with the column names, or 0 if there is none
    #[arg(long, value_name = "LINE", help_heading = HEADING)]
    header: Option<u64>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    sheet: Option<String>,
    /// One more spelling of a missing value, such as NaN or -999; may be repeated
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true, help_heading = HEADING)]
    missing: Vec<String>,
}

const HEADING: &str = "Reading the table (needed only where a file is ambiguous)";

impl DialectArgs {
    pub fn dialect(&self) -> Dialect {
        let Self { delimiter, decimal, dates, header, sheet, missing } = self.clone();
        Dialect { delimiter, decimal, dates, header, sheet, missing, ..Dialect::default() }
    }
}

fn delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "expected one character, or \"tab\""),
    }
}
