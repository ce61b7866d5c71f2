//! The serial port of a real board.

use std::io::{self, ErrorKind};
use std::time::Duration;

use serialport::{ClearBuffer, SerialPort};

use super::{Timing, Transport};
use crate::Error;

/// A serial port with 8 data bits, no parity, one stop bit and no flow control.
pub struct Port {
    port: Box<dyn SerialPort>,
    name: String,
    baud: u32,
}

impl Port {
    /// The rate of every board's firmware.
    pub const BAUD: u32 = 115_200;

    /// Opens a port such as `/dev/ttyACM0` or `COM3`, for this process alone.
    pub fn open(name: &str, baud: u32) -> Result<Self, Error> {
        let opened = serialport::new(name, baud).open().and_then(|port| port.clear(ClearBuffer::Input).map(|()| port));
        let port = opened.map_err(|cause| Error::Port { port: name.to_owned(), cause })?;
        Ok(Self { port, name: name.to_owned(), baud })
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
