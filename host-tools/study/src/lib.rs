//! Runs a recipe from table to checkpoint, compares it with simpler models, and reports findings.

pub mod cv;
pub mod findings;
pub mod review;
pub mod rivals;
