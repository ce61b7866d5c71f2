//! Learning over the link: the bodies of [`Request::Learn`](crate::link::Request::Learn).

use core::ops::DerefMut;

use serde::{Deserialize, Serialize};

use super::session::Session;
use super::{Error, Learning, LearningConfig, Part, Progress, Report};
use crate::memory::RecordBuffer;
use crate::{Context, Refusal};

/// What a host asks of a learner. The reply is a postcard `Result<`[`Status`]`, `[`Error`]`>`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    /// Nothing.
    Status,
    /// Empties the replay buffer, gives up any round, and sets the config.
    Begin(LearningConfig),
    /// Rows follow, each a [`Label`](emberling::learn::Label) and then a record.
    Teach(Part),
    /// Goes on with the round, and stops at its end.
    Work {
        /// The most calls of [`Learning::step`].
        calls: u16,
        /// Stops short of a training step once the round has taken this many, so that the host can send new rows.
        until_steps: u32,
    },
    /// Until the next `Begin`, weights that pass the gate do not serve, but wait for `Decide`.
    Hold,
    /// Ends that wait.
    Decide {
        /// Whether the weights serve, or are dropped.
        keep: bool,
    },
}

/// Where a learner stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// The RAM that it has.
    pub memory_bytes: u32,
    /// How many learned layers serve.
    pub learned_layers: u8,
    /// The round under way, or else the last.
    pub report: Report,
    /// Whether [`Command::Work`] stopped for want of rows.
    pub wants_rows: bool,
}

impl<M: DerefMut<Target = [u8]>> Learning<M> {
    pub(super) fn obey(
        &mut self,
        context: &mut Context,
        mut records: RecordBuffer,
        body: &[u8],
        busy: &mut dyn FnMut(),
    ) -> Result<Result<Status, Error>, Refusal> {
        let (command, mut body) = postcard::take_from_bytes(body).map_err(|_| Refusal::Malformed)?;
        let mut outcome = Ok(false);
        match command {
            Command::Status => {}
            Command::Begin(config) => outcome = self.begin(context, config).map(|()| false),
            Command::Teach(part) => {
                while outcome.is_ok() && !body.is_empty() {
                    let label;
                    (label, body) = postcard::take_from_bytes(body).map_err(|_| Refusal::Malformed)?;
                    outcome =
                        records.read(&mut body, |record| self.teach_to(part, context, record, label))?.map(|()| false);
                }
            }
            Command::Work { calls, until_steps } => outcome = self.work(context, calls, until_steps, busy),
            Command::Hold => outcome = self.session.as_mut().map(Session::hold).map(|()| false).ok_or(Error::NoConfig),
            Command::Decide { keep } => {
                let session = self.session.as_mut().ok_or(Error::NoConfig);
                outcome = session.and_then(|session| session.decide(keep, &mut self.store, context)).map(|()| false);
            }
        }
        let (memory_bytes, learned_layers) = (self.memory.len() as u32, self.learned_layers());
        Ok(outcome.map(|wants_rows| Status { memory_bytes, learned_layers, report: self.report(), wants_rows }))
    }

    fn work(
        &mut self,
        context: &mut Context,
        calls: u16,
        until_steps: u32,
        busy: &mut dyn FnMut(),
    ) -> Result<bool, Error> {
        for _ in 0..calls {
            let round = self.session.as_ref().and_then(|session| session.round.as_ref());
            if round.is_some_and(|round| round.is_training() && round.report.steps >= until_steps) {
                return Ok(true);
            }
            match self.step(context)? {
                Progress::Idle => return Ok(true),
                Progress::Working => busy(),
                Progress::Finished(_) => break,
            }
        }
        Ok(false)
    }
}
