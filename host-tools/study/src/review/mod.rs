//! Turns a finished run into its findings and its report. Both work on samples, so they stay quick at any size.

mod evidence;
mod importance;
mod page;

pub use page::{report, search_report};
