//! The serial port of a real board.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use serialport::{ClearBuffer, SerialPort, TTYPort};

use super::{Timing, Transport};
use crate::Error;

/// A serial port with 8 data bits, no parity, one stop bit and no flow control.
pub struct Port {
    port: TTYPort,
    name: String,
    baud: u32,
}

impl Port {
    /// The rate of every board's firmware.
    pub const BAUD: u32 = 115_200;

    /// Opens a port such as `/dev/ttyACM0`, for this process alone.
    pub fn open(name: &str, baud: u32) -> Result<Self, Error> {
        let opened = if is_pseudo_terminal(name) {
            open_pseudo_terminal(name)
        } else {
            serialport::new(name, baud).open_native()
        };
        let opened = opened.and_then(|port| port.clear(ClearBuffer::Input).map(|()| port));
        let port = opened.map_err(|cause| Error::Port { port: name.to_owned(), cause })?;
        Ok(Self { port, name: name.to_owned(), baud })
    }
}

/// Goes by the names that Linux and macOS give them.
fn is_pseudo_terminal(name: &str) -> bool {
    let path = fs::canonicalize(name).unwrap_or_default();
    ["/dev/pts/", "/dev/ttys"].iter().any(|prefix| path.to_string_lossy().starts_with(prefix))
}

/// Opens a port such as QEMU's. macOS refuses to set its rate, which serialport skips for a rate of zero.
///
/// A terminal's exclusive mode would outlive this process if a signal ended it, and keep all but root out for as long as
/// QEMU runs. So it is held by a file lock alone.
fn open_pseudo_terminal(name: &str) -> serialport::Result<TTYPort> {
    let baud = if cfg!(target_os = "macos") { 0 } else { Port::BAUD };
    let port = serialport::new(name, baud).exclusive(false).open_native()?;
    // SAFETY: `port` keeps the descriptor open. Its copy shares its lock, which is a shared one so far.
    let copy = unsafe { BorrowedFd::borrow_raw(port.as_raw_fd()) }.try_clone_to_owned()?;
    match File::from(copy).try_lock() {
        Ok(()) => Ok(port),
        Err(TryLockError::WouldBlock) => Err(io::Error::from(ErrorKind::ResourceBusy).into()),
        Err(TryLockError::Error(cause)) => Err(cause.into()),
    }
}

impl Transport for Port {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.port.set_timeout(self.timing().patience)?;
        self.port.write_all(bytes)
    }

    fn receive(&mut self, buffer: &mut [u8], timeout: Duration) -> io::Result<usize> {
        self.port.set_timeout(timeout)?;
        match self.port.read(buffer) {
            Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
            Err(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) => Ok(0),
            read => read,
        }
    }

    fn name(&self) -> String {
        format!("the board on {}", self.name)
    }

    fn timing(&self) -> Timing {
        // A start bit and a stop bit go with each byte.
        Timing { byte: Duration::from_secs(10) / self.baud.max(1), ..Timing::default() }
    }
}
