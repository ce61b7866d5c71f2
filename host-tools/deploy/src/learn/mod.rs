//! Teaching a device over the link.

mod served;
mod split;

use emberling::learn::{Label, Layers};
use emberling::{Image, Value};
use emberling_device::Refusal;
use emberling_device::learn::{self, Command, Part, Report, Status};
use emberling_device::link::Request;

pub use served::Served;
pub use split::Split;

use crate::pace::Pace;
use crate::session::encode;
use crate::{Device, Error, Transport};

/// A labelled record.
#[derive(Clone, Debug)]
pub struct Example<'a> {
    /// The raw values.
    pub record: Vec<Value<'a>>,
    /// The right answer. A regression's is in the target's units.
    pub label: Label,
}

/// The most steps in one request. The pace finds how many a board does in a moment.
const MOST_CALLS: usize = 4096;

impl<T: Transport> Device<T> {
    /// Where the firmware's learner stands.
    pub fn learning(&mut self) -> Result<Status, Error> {
        self.command(Command::Status)
    }

    /// Runs one round of learning on `examples`, and keeps whatever passes the gate.
    pub fn learn(
        &mut self,
        split: &Split,
        examples: &[Example],
        progress: impl FnMut(&Report),
    ) -> Result<Report, Error> {
        self.propose(split, examples, progress)?;
        self.decide(true)
    }

    /// Runs one round, whose candidate, if it passes the gate, does not serve until [`Device::decide`] says so.
    /// `progress` hears of it as it goes.
    ///
    /// Training rows that the replay buffer cannot hold at once pass through it, in every epoch anew.
    pub fn propose(
        &mut self,
        split: &Split,
        examples: &[Example],
        mut progress: impl FnMut(&Report),
    ) -> Result<Report, Error> {
        let Split { config, training, held_back } = split;
        self.command(Command::Begin(*config))?;
        // Firmware that does not know this command would serve a candidate unasked, and forgets absent classes.
        self.command(Command::Hold).map_err(|error| match error {
            Error::Refused(Refusal::Malformed) => Error::OldLearner,
            error => error,
        })?;
        self.teach(Part::HeldBack, held_back.iter().map(|&row| &examples[row]))?;
        let mut rows = training.iter().map(|&row| &examples[row]).cycle();
        let (room, mut until_steps) = (config.training_rows as usize, 0u32);
        let mut pace = Pace::up_to(MOST_CALLS / 16);
        loop {
            self.teach(Part::Training, rows.by_ref().take(room))?;
            until_steps = if room < training.len() { until_steps.saturating_add(room as u32) } else { u32::MAX };
            // The device also copies the weights in the first call, and checks them in the last.
            let mut status = self.command(Command::Work { calls: 1, until_steps })?;
            while status.report.kept.is_none() && !status.wants_rows {
                progress(&status.report);
                let work = encode(&Command::Work { calls: 16 * pace.count as u16, until_steps });
                status = decode(&pace.request(self, Request::Learn, &work)?)?;
            }
            if status.report.kept.is_some() {
                return Ok(status.report);
            }
            if status.report.steps < until_steps {
                return Err(Error::MalformedReply);
            }
        }
    }

    /// The candidate that waits for [`Device::decide`], which has learned `layers` of `image`.
    pub fn pull_candidate<'a>(&mut self, image: &Image<'a>, layers: Layers) -> Result<Served<'a>, Error> {
        Served::with_parameters(image, layers, &self.pull_weights(|offset| Request::PullCandidate { offset })?)
    }

    /// Makes a waiting candidate serve, or drops it. Gives the final report of its round.
    pub fn decide(&mut self, keep: bool) -> Result<Report, Error> {
        Ok(self.command(Command::Decide { keep })?.report)
    }

    /// Reads the overlay of learned weights, if the firmware allows that. It is empty if none serves.
    pub fn pull_overlay(&mut self) -> Result<Vec<u8>, Error> {
        self.pull_weights(|offset| Request::PullLearned { offset })
    }

    fn pull_weights(&mut self, piece_at: fn(u32) -> Request) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        // No overlay has more than eight times the bytes of its image, whose weights take at least four bits.
        while bytes.len() <= 9 * self.info().image_bytes as usize + 1024 {
            let piece = self.request(piece_at(bytes.len() as u32), &[])?;
            if piece.is_empty() {
                return Ok(bytes);
            }
            bytes.extend(piece);
        }
        Err(Error::MalformedReply)
    }

    fn teach<'a>(&mut self, part: Part, examples: impl Iterator<Item = &'a Example<'a>>) -> Result<(), Error> {
        let (command, mut pace) = (encode(&Command::Teach(part)), Pace::up_to(usize::MAX));
        let mut rows = examples.map(|example| encode(&(example.label, &example.record))).peekable();
        while let Some(rows) = pace.take(&mut rows, self.body_bytes().saturating_sub(command.len())) {
            decode(&pace.request(self, Request::Learn, &[command.clone(), rows.concat()].concat())?)?;
        }
        Ok(())
    }

    fn command(&mut self, command: Command) -> Result<Status, Error> {
        decode(&self.request(Request::Learn, &encode(&command))?)
    }
}

fn decode(reply: &[u8]) -> Result<Status, Error> {
    Ok(postcard::from_bytes::<Result<Status, learn::Error>>(reply)??)
}
