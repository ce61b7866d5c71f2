//! One request at a time over a link that loses, repeats and changes bytes.

use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use emberling_device::Refusal;
use emberling_device::link::Request;
use emberling_device::link::frame::{self, Received, Receiver};

use crate::{Error, Timing, Transport};

/// The most times that one request is sent.
const ATTEMPTS: u32 = 64;
/// The longest wait before a request is sent again.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// The first wait for a request that may erase flash, during which a chip takes no bytes.
const ERASING: Duration = Duration::from_millis(500);
/// How long a device may go on saying that it is at work.
const LONGEST_WORK: Duration = Duration::from_secs(120);
/// The longest message in either direction, whatever a device claims.
pub(crate) const MESSAGE_LIMIT: usize = 1 << 19;

pub(crate) struct Session<T> {
    pub transport: T,
    /// Requests that were sent again.
    pub retries: u64,
    sequence: u32,
    /// How long to wait for a reply, beyond its time on the wire.
    wait: Duration,
    receiver: Receiver,
    frame: Vec<u8>,
}

/// Decides when a device that has not answered any try of a request counts as gone.
struct Watchdog {
    start: Instant,
    /// When the device last said that it is at work on the request, or else `start`.
    alive: Instant,
    patience: Duration,
    /// Bytes that have come since then.
    heard: usize,
}

impl Watchdog {
    fn end(&self) -> Instant {
        self.alive.min(self.start + LONGEST_WORK) + self.patience
    }
}

impl<T: Transport> Session<T> {
    pub fn new(transport: T) -> Self {
        // A reply that an earlier program left in the port must not pass for ours.
        let sequence = RandomState::new().hash_one(()) as u32;
        let (wait, frame) = (transport.timing().retry, vec![0; MESSAGE_LIMIT + frame::OVERHEAD]);
        Self { transport, retries: 0, sequence, wait, receiver: Receiver::default(), frame }
    }

    /// Numbers the next request so that a device which has carried out request `last` takes it.
    pub fn continue_after(&mut self, last: u32) {
        if self.sequence.wrapping_sub(last) >= 1 << 30 {
            // Some way ahead, as an earlier program's last requests may still be on their way.
            self.sequence = last.wrapping_add(self.sequence % (1 << 16));
        }
    }

    /// Sends a request until its reply comes, and gives what follows the reply's `Ok`.
    pub fn call(&mut self, request: Request, body: &[u8]) -> Result<Vec<u8>, Error> {
        self.sequence = self.sequence.wrapping_add(1);
        let wire = on_wire(self.sequence, &[&encode(&request), body].concat());
        let (timing, start) = (self.transport.timing(), Instant::now());
        let sending = timing.byte * wire.len() as u32;
        let mut watchdog = Watchdog { start, alive: start, patience: timing.patience + 10 * sending, heard: 0 };
        let erases = matches!(
            request,
            Request::Begin { .. } | Request::Write { .. } | Request::Commit | Request::Reset | Request::Learn
        );
        // A board that is still starting loses the first `Hello`, and a repeat of that does no harm.
        let is_hello = matches!(request, Request::Hello { .. });
        let (mut wait, mut attempts) = (if is_hello { Timing::default().retry } else { self.wait }, 0);
        while attempts < ATTEMPTS && Instant::now() < watchdog.end() {
            self.retries += u64::from(attempts > 0);
            attempts += 1;
            self.transport.send(&wire).map_err(|cause| self.lost(cause))?;
            let least = if erases && attempts == 1 { ERASING } else { Duration::ZERO };
            let Some(reply) = self.listen(wait.max(least) + sending, &mut watchdog)? else {
                // Gently, as noise is a likelier cause than a slow device, and noise needs many tries.
                wait = wait.mul_f32(1.25).min(LONGEST_WAIT);
                continue;
            };
            // After a retry there is no telling which copy was answered, so the longer wait stays.
            let next = if attempts == 1 { 3 * start.elapsed().saturating_sub(sending) } else { wait };
            self.wait = next.min(LONGEST_WAIT).max(timing.retry);
            let (outcome, rest) = postcard::take_from_bytes::<Result<(), Refusal>>(&reply)?;
            return outcome.map(|()| rest.to_vec()).map_err(Error::Refused);
        }
        let (device, seconds) = (self.transport.name(), start.elapsed().as_secs_f64());
        Err(Error::NoAnswer { device, attempts, seconds, heard: watchdog.heard })
    }

    /// The reply to the current request, unless `wait` passes first.
    fn listen(&mut self, wait: Duration, watchdog: &mut Watchdog) -> Result<Option<Vec<u8>>, Error> {
        let (byte_time, mut bytes) = (self.transport.timing().byte, [0; 4096]);
        let mut deadline = Instant::now() + wait;
        while let Some(left) = deadline.min(watchdog.end()).checked_duration_since(Instant::now()) {
            let count = self.transport.receive(&mut bytes, left).map_err(|cause| self.lost(cause))?;
            if count == 0 {
                break;
            }
            watchdog.heard += count;
            // A long reply gets its time on the wire.
            deadline += byte_time * count as u32;
            for &byte in &bytes[..count] {
                if let Received::Frame { sequence, message } = self.receiver.feed(byte, &mut self.frame)
                    && sequence == self.sequence
                {
                    if !message.is_empty() {
                        return Ok(Some(self.frame[message].to_vec()));
                    }
                    (watchdog.alive, watchdog.heard) = (Instant::now(), 0);
                    deadline = deadline.max(watchdog.alive + LONGEST_WAIT);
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

/// The postcard of a message, or of a part of one.
pub(crate) fn encode(value: &(impl serde::Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_allocvec(value).expect("plain data serializes")
}
