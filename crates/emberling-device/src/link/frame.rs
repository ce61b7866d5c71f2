//! Frames: a sequence number, a message and a checksum, in COBS between two zero bytes.
//!
//! A zero byte stands nowhere else, so a receiver finds the next frame after any damage.

use cobs::{DecodeResult, DecoderState};
use emberling::frame::CRC;

/// Bytes before the message.
pub const HEAD: usize = 4;
/// Bytes around the message: the sequence number and the checksum.
pub const OVERHEAD: usize = HEAD + 4;

/// The longest run of bytes that one COBS code covers.
const RUN: usize = 254;

/// Completes the frame around a message of `length` bytes, which stands at [`HEAD`] in `buffer`.
pub fn seal(buffer: &mut [u8], sequence: u32, length: usize) -> Option<&[u8]> {
    let frame = buffer.get_mut(..length.checked_add(OVERHEAD)?)?;
    let (covered, sum) = frame.split_at_mut_checked(frame.len().wrapping_sub(size_of::<u32>()))?;
    *covered.first_chunk_mut()? = sequence.to_le_bytes();
    *sum.first_chunk_mut()? = CRC.checksum(covered).to_le_bytes();
    Some(frame)
}

/// Hands a sealed frame to `write` as it goes on the wire, piece by piece, so that no second buffer is needed.
pub fn transmit<E>(frame: &[u8], mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
    // The first zero ends whatever noise came before.
    write(&[0])?;
    for mut run in frame.split(|&byte| byte == 0) {
        while let Some((full, rest)) = run.split_at_checked(RUN) {
            write(&[0xFF])?;
            write(full)?;
            run = rest;
        }
        write(&[run.len() as u8 + 1])?;
        write(run)?;
    }
    write(&[0])
}

/// What a byte completed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Received {
    /// Nothing yet.
    Nothing,
    /// A frame that is cut short, too long for the buffer, or fails its checksum.
    Damaged,
    /// A valid frame.
    Frame {
        /// Its sequence number.
        sequence: u32,
        /// Where its message lies in the buffer.
        message: core::ops::Range<usize>,
    },
}

/// Finds frames in a stream of bytes.
#[derive(Debug)]
pub struct Receiver {
    state: DecoderState,
    length: usize,
}

impl Default for Receiver {
    fn default() -> Self {
        Self { state: DecoderState::Idle, length: 0 }
    }
}

impl Receiver {
    /// Takes one byte. `buffer` collects the frame, and must be the same at every call.
    pub fn feed(&mut self, byte: u8, buffer: &mut [u8]) -> Received {
        match self.state.feed(byte) {
            Ok(DecodeResult::NoData) => Received::Nothing,
            Ok(DecodeResult::DataContinue(byte)) => {
                if let Some(place) = buffer.get_mut(self.length) {
                    *place = byte;
                }
                self.length = self.length.saturating_add(1);
                Received::Nothing
            }
            Ok(DecodeResult::DataComplete) => {
                buffer.get(..core::mem::take(&mut self.length)).and_then(open).unwrap_or(Received::Damaged)
            }
            Err(_) => {
                self.length = 0;
                Received::Damaged
            }
        }
    }
}

fn open(frame: &[u8]) -> Option<Received> {
    let (covered, sum) = frame.split_last_chunk()?;
    let sequence = u32::from_le_bytes(*covered.first_chunk()?);
    (CRC.checksum(covered) == u32::from_le_bytes(*sum))
        .then_some(Received::Frame { sequence, message: HEAD..covered.len() })
}
