//! The byte streams that lead to a device.

mod emulated;
mod port;
mod simulated;

use std::io;
use std::path::Path;
use std::time::Duration;

pub use port::Port;
pub use simulated::Simulated;

/// A stream of bytes to a device and back. It may lose, repeat or change them.
pub trait Transport: Send {
    /// Sends all of `bytes`.
    fn send(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Gives the bytes that have arrived, or 0 if none comes within `timeout`. An error means that the device is gone.
    fn receive(&mut self, buffer: &mut [u8], timeout: Duration) -> io::Result<usize>;

    /// The device in words, for messages.
    fn name(&self) -> String;

    /// How long to wait for it.
    fn timing(&self) -> Timing {
        Timing::default()
    }

    /// The firmware's ELF file, if it is known.
    fn elf(&self) -> Option<&Path> {
        None
    }
}

/// How long to wait for a device.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The least time before a request is sent again.
    pub retry: Duration,
    /// The time without a reply after which the device counts as gone.
    pub patience: Duration,
    /// The time that one byte takes on the wire, which is allowed for on top of both.
    pub byte: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self { retry: Duration::from_millis(50), patience: Duration::from_secs(5), byte: Duration::ZERO }
    }
}

impl<T: Transport + ?Sized> Transport for Box<T> {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        (**self).send(bytes)
    }

    fn receive(&mut self, buffer: &mut [u8], timeout: Duration) -> io::Result<usize> {
        (**self).receive(buffer, timeout)
    }

    fn name(&self) -> String {
        (**self).name()
    }

    fn timing(&self) -> Timing {
        (**self).timing()
    }

    fn elf(&self) -> Option<&Path> {
        (**self).elf()
    }
}
