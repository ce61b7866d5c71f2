//! The operations that the model and the optimizer are made of.

mod composed;

pub(crate) use composed::{dense, loss, update};
