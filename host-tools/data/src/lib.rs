//! Recipes, splits, feature plans and metrics.

mod examples;
mod history;
pub mod metrics;
pub mod settings;

pub use examples::{Examples, Targets, Test, Train, Validation};
pub use history::Epoch;
