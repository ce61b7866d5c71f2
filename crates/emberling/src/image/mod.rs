//! The image: a model as a device runs it, in place from flash. `docs/formats.md` specifies the bytes.

mod access;
mod check;
mod dequantize;
mod description;
mod header;
mod operators;
mod version_1;

pub use access::{Aligned, Image, Nodes};
pub(crate) use description::Sections;
pub use description::{Description, Expected, NamedHead};
pub use header::{FRAME, Field, HEADER_BYTES, SIGNATURE};
pub use operators::{OperatorSet, Operators};
pub(crate) use version_1::Version1;

pub use crate::kernel::layer::{FloatLayer, IntegerLayer};
pub use crate::node::{Activation, Node, NodeSpec};
pub use crate::tiling::Tiling;
