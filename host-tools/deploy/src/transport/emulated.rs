//! The UART of a board in QEMU.

use std::io;
use std::path::Path;
use std::time::Duration;

use emberling_firmware::Emulator;

use super::{Timing, Transport};

impl Transport for Emulator {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        Emulator::send(self, bytes)
    }

    fn receive(&mut self, buffer: &mut [u8], timeout: Duration) -> io::Result<usize> {
        Emulator::receive(self, buffer, timeout)
    }

    fn name(&self) -> String {
        "the emulated board".to_owned()
    }

    /// An emulator that has exited is noticed at once, so silence most likely means a busy machine.
    fn timing(&self) -> Timing {
        Timing { retry: Duration::from_secs(1), patience: Duration::from_secs(60), ..Timing::default() }
    }

    fn elf(&self) -> Option<&Path> {
        Some(Emulator::elf(self))
    }
}
