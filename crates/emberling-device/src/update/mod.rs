//! Replacing the model, so that a power cut at any moment leaves the old one or the new one.

mod admission;
mod journal;
mod signature;
mod slots;

pub(crate) use slots::Slots;
