//! Reads tables as people save them: CSV and its kin, workbooks, Parquet and IDX.
//!
//! ```
//! use emberling_table::{ColumnType, Table};
//!
//! let table = Table::from_csv("pumps.csv", b"Pump log\n\nFlow;Fault\n1.250,5;no\n980,25;YES\nn/a;No\n")?;
//! let (flow, fault) = (table.find("flow")?, table.find("fault")?);
//! assert_eq!(table.numbers(flow)?[..2], [1250.5, 980.25]);
//! assert_eq!(table.column_type(fault), ColumnType::YesNo);
//! assert_eq!(table.categories(fault).codes, [0, 1, 0]);
//! # Ok::<(), emberling_table::Error>(())
//! ```

mod cell;
mod column_type;
pub mod datasets;
mod dialect;
mod dictionary;
mod error;
mod formats;
pub mod limits;
mod name_hint;
mod names;
mod reading;
mod records;
mod stream;
mod survey;
mod table;

pub use cell::level::{level_matcher, match_level};
pub use column_type::ColumnType;
pub use dialect::{DateOrder, Decimal, Dialect, Part};
pub use dictionary::Categories;
pub use error::{Error, Result};
pub use name_hint::NameHint;
pub use records::Records;
pub use stream::{Batch, Record, Stream};
pub use table::Table;
