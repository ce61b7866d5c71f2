//! The feature plan: how a raw record becomes the network's inputs.
//!
//! The plan is data inside the model, and this one interpreter runs it for training and for scoring alike. It works on
//! a row of f32 *slots*. Each [`Column`] fills one slot from the record, and each [`Step`] then computes one more from
//! earlier ones. The network's inputs are the bytes of each [`Vector`], then one number for each [`Feature`], and then
//! those of each [`Pieces`].

mod column;
mod entry;
mod feature;
mod order;
mod pieces;
mod sentinel;
pub(crate) mod stages;
mod step;
mod tables;

pub use column::{Column, Kind};
pub use feature::{Feature, Quantization, Vector};
pub use pieces::Pieces;
pub use sentinel::Sentinel;
pub use step::{Operand, Operator, Step};
pub use tables::Plan;
