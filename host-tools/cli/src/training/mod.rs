//! What commands that train have in common: progress, interruption, and the files and the summary of a run.

pub mod folder;
pub mod interruption;
pub mod progress;
pub mod summary;
