//! One request at a time over a link that loses, repeats and changes bytes.

use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use emberling_device::Refusal;
use emberling_device::link::frame::{self, Received, Receiver};

use crate::{Error, Transport};

/// The most times that one request is sent.
const ATTEMPTS: u32 = 64;
/// The longest wait before a request is sent again.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// The longest message in either direction, whatever a device claims.
pub(crate) const MESSAGE_LIMIT: usize = 1 << 19;

/// How long a device may need for a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// A moment, like the requests before it.
    Brief,
    /// Up to a minute, as checking a signature may on the slowest core.
    Long,
}

pub(crate) struct Session<T> {
    pub transport: T,
    /// Requests that were sent again.
    pub retries: u64,
    sequence: u32,
    /// How long to wait for a brief request, beyond its time on the wire.
    wait: Duration,
    receiver: Receiver,
    frame: Vec<u8>,
}

impl<T: Transport> Session<T> {
    pub fn new(transport: T) -> Self {
        // A reply that an earlier program left in the port must not pass for ours.
        let sequence = RandomState::new().hash_one(()) as u32;
        let (wait, frame) = (transport.timing().retry, vec![0; MESSAGE_LIMIT + frame::OVERHEAD]);
        Self { transport, retries: 0, sequence, wait, receiver: Receiver::default(), frame }
    }

    /// Sends `message` until its reply comes, and gives what follows the reply's `Ok`.
    pub fn call(&mut self, message: &[u8], work: Work) -> Result<Vec<u8>, Error> {
        self.sequence = self.sequence.wrapping_add(1);
        let wire = on_wire(self.sequence, message);
        let timing = self.transport.timing();
        let sending = timing.byte * wire.len() as u32;
        let (mut wait, patience) = match work {
            Work::Brief => (self.wait, timing.patience),
            Work::Long => (self.wait.max(Duration::from_secs(1)), timing.patience + Duration::from_secs(60)),
        };
        let (start, mut attempts, mut heard) = (Instant::now(), 0, 0);
        while attempts < ATTEMPTS && start.elapsed() < patience + 10 * sending {
            self.retries += u64::from(attempts > 0);
            attempts += 1;
            self.transport.send(&wire).map_err(|cause| self.lost(cause))?;
            let Some(reply) = self.listen(wait + sending, &mut heard)? else {
                // Gently, as noise is a likelier cause than a slow device, and noise needs many tries.
                wait = wait.mul_f32(1.25).min(LONGEST_WAIT);
                continue;
            };
            if work == Work::Brief {
                // After a retry there is no telling which copy was answered, so the longer wait stays.
                let next = if attempts == 1 { 3 * start.elapsed().saturating_sub(sending) } else { wait };
                self.wait = next.min(LONGEST_WAIT).max(timing.retry);
            }
            let (outcome, rest) = postcard::take_from_bytes::<Result<(), Refusal>>(&reply)?;
            return outcome.map(|()| rest.to_vec()).map_err(Error::Refused);
        }
        Err(Error::NoAnswer { device: self.transport.name(), attempts, seconds: start.elapsed().as_secs_f64(), heard })
    }

    /// The reply to the current request, unless `wait` passes first.
    fn listen(&mut self, wait: Duration, heard: &mut usize) -> Result<Option<Vec<u8>>, Error> {
        let (byte_time, start, mut bytes) = (self.transport.timing().byte, Instant::now(), [0; 4096]);
        let mut deadline = start + wait;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            let count = self.transport.receive(&mut bytes, left).map_err(|cause| self.lost(cause))?;
            if count == 0 {
                break;
            }
            *heard += count;
            // A long reply gets its time on the wire, but a device that babbles cannot keep us listening.
            deadline = (deadline + byte_time * count as u32).min(start + wait + LONGEST_WAIT);
            for &byte in &bytes[..count] {
                if let Received::Frame { sequence, message } = self.receiver.feed(byte, &mut self.frame)
                    && sequence == self.sequence
                {
                    return Ok(Some(self.frame[message].to_vec()));
                }
            }
        }
        Ok(None)
    }

    fn lost(&self, cause: std::io::Error) -> Error {
        Error::Lost { device: self.transport.name(), cause }
    }
}

fn on_wire(sequence: u32, message: &[u8]) -> Vec<u8> {
    let mut buffer = [&[0; frame::HEAD], message, &[0; frame::OVERHEAD - frame::HEAD]].concat();
    let mut wire = Vec::new();
    let Ok(()) = frame::transmit(frame::seal(&mut buffer, sequence, message.len()).unwrap_or_default(), |piece| {
        wire.extend_from_slice(piece);
        Ok::<(), Infallible>(())
    });
    wire
}
