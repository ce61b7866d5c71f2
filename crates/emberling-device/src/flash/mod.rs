//! Flash that the processor can read in place, as models are never copied to RAM.

#[cfg(feature = "std")]
pub(crate) mod block;
#[cfg(feature = "std")]
mod file;
mod mapped;
mod ram;
mod region;

#[cfg(feature = "std")]
pub use file::FileFlash;
pub use mapped::Flash;
pub use ram::RamFlash;
pub(crate) use region::Region;
