//! From a table to the numbers that a network learns from: recipes, splits, feature plans and metrics.
//!
//! ```
//! use emberling_data::{Recipe, Source};
//! use emberling_table::{Table, datasets};
//!
//! let table = Table::from_csv("customers.csv", datasets::churn_look_alike(500, 0).as_bytes())?;
//! let source = Source::new(Recipe::built_in("churn").unwrap()?, table, None)?;
//! let split = source.split(0)?;
//! let prepared = source.prepare(split.train, split.validation)?;
//! assert_eq!((prepared.train.rows(), prepared.train.width), (320, 40));
//! # Ok::<(), emberling_data::Error>(())
//! ```
//!
//! Leaks are type errors. Only [`Train`] rows can fit anything:
//!
//! ```compile_fail,E0308
//! # fn leak(source: emberling_data::Source, split: emberling_data::Split) {
//! source.prepare(split.validation, split.train);
//! # }
//! ```
//!
//! And [`Test`] rows can be read only once:
//!
//! ```compile_fail,E0382
//! # fn leak(source: emberling_data::Source, split: emberling_data::Split) {
//! source.read_test(split.test);
//! source.read_test(split.test);
//! # }
//! ```

mod doubts;
mod error;
mod examples;
pub mod features;
mod history;
pub mod metrics;
mod prepared;
mod probe;
pub mod recipe;
mod rounding;
mod sentinels;
pub mod settings;
mod several;
mod source;
mod split;
mod target;

pub use doubts::Doubt;
pub use error::{Error, Result};
pub use examples::{Examples, Targets, Test, Train, Validation};
pub use history::Epoch;
pub use prepared::{HeldOut, Prepared};
pub use probe::Score;
pub use recipe::Recipe;
pub use source::Source;
pub use split::{Groups, Log, Rows, Split, SplitRule};
pub use target::Labelled;
