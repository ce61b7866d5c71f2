//! The server loop: frames in, frames out, and no request carried out twice.

use core::ops::Range;

use embedded_hal::digital::OutputPin;
use embedded_io::{Read, ReadReady, Write};
use embedded_storage::nor_flash::NorFlash;
use emberling::{Error, Image, Score, Value};

use crate::board::{Clock, Config, Parts};
use crate::drift::Drift;
use crate::learner::{Context, Learner, NoLearner};
use crate::link::frame::{self, Received, Receiver};
use crate::link::{Refusal, Request, Writer};
use crate::log::log;
use crate::memory::{Memory, RecordBuffer};
use crate::service::Service;
use crate::update::Slots;

/// The whole logic of a device: it scores records, for a host or for the firmware around it, and takes updates.
pub struct Server<'m, S, P, F, L = NoLearner> {
    serial: S,
    receiver: Receiver,
    request: &'m mut [u8],
    /// Holds the last reply until the next request, in case the host asks again.
    reply: &'m mut [u8],
    reply_bytes: usize,
    records: RecordBuffer<'m>,
    service: Service<'m, P, F, L>,
}

impl<'m, S, P, F, L> Server<'m, S, P, F, L>
where
    S: Read + ReadReady + Write,
    P: OutputPin,
    F: NorFlash,
    L: Learner,
{
    /// Starts with the newest whole update in the flash, or else with the factory model.
    ///
    /// It fails if the factory image is unusable or fails its self-test, or if the memory is too small for it.
    pub fn new(parts: Parts<'m, S, P, F, L>, config: Config<'m>) -> Result<Self, Error> {
        let factory = Image::open_with(config.factory, config.operators)?;
        let Memory { request, reply, record, outputs, arena } = Memory::divide(parts.memory, &factory)?;
        emberling::Scorer::new(&factory, arena)?.self_test()?;
        let learner_bytes = parts.learner.flash_bytes(&factory, F::ERASE_SIZE);
        let room = |buffer: &[u8]| buffer.len().saturating_sub(frame::OVERHEAD) as u32;
        let mut service = Service {
            config,
            slots: Slots::open(parts.flash, factory, config.public_key, arena.len(), learner_bytes),
            learner: parts.learner,
            pin: parts.alert,
            alerting: false,
            drift: Drift::default(),
            outputs,
            arena,
            message_bytes: (room(request), room(reply)),
            sequence: None,
        };
        service.start();
        let receiver = Receiver::default();
        Ok(Self { serial: parts.serial, receiver, request, reply, reply_bytes: 0, records: record, service })
    }

    /// Takes the bytes that have arrived, and answers the request that they complete, if any. It never waits for input,
    /// and says whether there was some: after `false`, the firmware may sleep until the next byte.
    ///
    /// An error is the serial port's own. The link recovers from lost bytes, so polling may go on.
    pub fn poll(&mut self) -> Result<bool, S::Error> {
        if !self.serial.read_ready()? {
            return Ok(false);
        }
        let mut bytes = [0; 64];
        let count = self.serial.read(&mut bytes)?;
        for &byte in bytes.iter().take(count) {
            match self.receiver.feed(byte, self.request) {
                Received::Nothing => {}
                Received::Damaged => log!(warn, "dropped a damaged frame"),
                Received::Frame { sequence, message } => self.answer(sequence, message)?,
            }
        }
        Ok(count > 0)
    }

    /// Scores a record of the firmware's own. Like one from a host, it sets the alert pin and counts towards drift.
    pub fn score(&mut self, record: &[Value]) -> Result<Score<'_>, Error> {
        self.service.score(record).map(|(score, _)| score)
    }

    /// The serving image.
    pub fn image(&self) -> &Image<'_> {
        self.service.slots.serving()
    }

    /// What has been scored.
    pub fn drift(&self) -> &Drift {
        &self.service.drift
    }

    /// Returns to the factory model and forgets what was learned. Updates that were accepted once stay refused.
    pub fn reset(&mut self) -> Result<(), Refusal> {
        self.service.reset()
    }

    /// Lends out the learner, for firmware that teaches the model itself.
    pub fn with_learner<T>(&mut self, apply: impl FnOnce(&mut L, &mut Context) -> T) -> T {
        self.service.with_learner(apply)
    }

    /// The serial port, for instance to arm its interrupt before sleeping.
    pub fn serial(&mut self) -> &mut S {
        &mut self.serial
    }

    /// What outlasts a power cut.
    #[cfg(feature = "sim")]
    pub(crate) fn stop(self) -> (crate::Flash<F>, L) {
        (self.service.slots.into_flash(), self.service.learner)
    }

    #[cfg(feature = "sim")]
    pub(crate) fn flash_contents(&mut self) -> std::vec::Vec<u8> {
        self.service.slots.whole_flash().bytes().to_vec()
    }

    /// Carries out the request that lies at `place` in the request buffer, unless that was done before, and replies.
    fn answer(&mut self, sequence: u32, place: Range<usize>) -> Result<(), S::Error> {
        let Self { serial, service, records, .. } = self;
        let message = self.request.get(place).unwrap_or_default();
        let request = postcard::take_from_bytes::<Request>(message).map_err(|_| Refusal::Malformed);
        let is_hello = matches!(request, Ok((Request::Hello { .. }, _)));
        let (request, buffer) = if let Ok((hello @ Request::Hello { .. }, _)) = request {
            // A late copy of it may come at any time, so it must leave the last number and the last reply alone.
            (Ok((hello, &[][..])), &mut *self.request)
        } else {
            match service.sequence.map(|last| sequence.wrapping_sub(last) as i32) {
                // The host missed the reply.
                Some(0) => return send(serial, self.reply.get(..self.reply_bytes)),
                // The link repeated a request that the host is done with.
                Some(..0) => return Ok(()),
                _ => service.sequence = Some(sequence),
            }
            (request, &mut *self.reply)
        };

        let mut pulse = Pulse::new(service.config.clock);
        let mut busy = || {
            if pulse.is_due() {
                // A broken port shows again when the reply is sent.
                let _ = send(serial, frame::seal(&mut [0; frame::OVERHEAD], sequence, 0));
            }
        };
        let end = buffer.len().saturating_sub(frame::OVERHEAD - frame::HEAD);
        let room = buffer.get_mut(frame::HEAD..end).unwrap_or_default();
        let mut writer = Writer::new(room);
        let outcome = request.and_then(|(request, body)| {
            writer.put(&Ok::<(), Refusal>(()))?;
            service.execute(request, body, records, &mut writer, &mut busy)
        });
        if outcome.is_err() {
            writer = Writer::new(room);
            // Every buffer has room for a refusal.
            let _ = writer.put(&outcome);
        }
        let length = writer.written();
        let reply = frame::seal(buffer, sequence, length);
        if !is_hello {
            self.reply_bytes = reply.map_or(0, <[u8]>::len);
        }
        send(serial, reply)
    }
}

#[inline(never)]
fn send<S: Write>(serial: &mut S, frame: Option<&[u8]>) -> Result<(), S::Error> {
    frame::transmit(frame.unwrap_or_default(), |mut bytes| {
        // `write_all` can panic. A port that takes nothing loses the bytes instead, and the host asks again.
        while !bytes.is_empty() {
            match serial.write(bytes)? {
                0 => break,
                written => bytes = bytes.get(written..).unwrap_or_default(),
            }
        }
        Ok(())
    })?;
    serial.flush()
}

/// Spaces out the signs of life during long work, which would otherwise cost more than the work.
struct Pulse {
    clock: Option<Clock>,
    last: u32,
}

impl Pulse {
    fn new(clock: Option<Clock>) -> Self {
        Self { clock, last: clock.map_or(0, |clock| (clock.now)()) }
    }

    /// Four times a second, and always on a board without a clock.
    fn is_due(&mut self) -> bool {
        let Some(Clock { now, mask, hertz }) = self.clock else { return true };
        let now = now();
        let is_due = now.wrapping_sub(self.last) & mask >= (hertz / 4).min(mask / 2);
        if is_due {
            self.last = now;
        }
        is_due
    }
}
