//! The targets that reach the runtime's and the device's unsafe code.

mod board;
mod checkpoint;
mod examples;
mod flash;
mod image;
mod link;
mod pieces;
mod replies;

pub use checkpoint::CHECKPOINT;
pub use flash::FLASH;
pub use image::IMAGE;
pub use link::LINK;
