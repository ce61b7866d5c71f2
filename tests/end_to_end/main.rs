//! Tests that run the `emberling` binary as a user would.

mod backends;
mod customers;
mod cv;
mod datasets;
mod device;
mod distillation;
mod embedding;
mod eval;
mod export;
mod files;
mod findings;
mod firmware;
mod fit;
mod formats;
mod generated;
mod graph;
mod harness;
mod learning;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod mishaps;
mod onnx;
mod precision;
mod report;
mod retraining;
mod scoring;
mod training;
mod tutorial;
