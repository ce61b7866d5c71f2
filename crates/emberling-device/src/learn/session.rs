//! Learning under way: which part a row goes to, and when a round starts.

use emberling::learn::{Gate, Label, Tail};
use serde::{Deserialize, Serialize};

use super::config::Workspace;
use super::replay::Ring;
use super::round::{Resources, Round};
use super::store::Store;
use super::{Error, LearningConfig, Report};
use crate::Context;
use crate::log::log;

/// How many consecutive rows `teach` holds back. One stretch is enough for the gate.
const STRETCH: u32 = Gate::LEAST_ROWS;

/// The two parts of the replay buffer. No row ever moves from one to the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    /// Rows that the candidate learns from.
    Training,
    /// Rows that judge it, and never send a gradient.
    HeldBack,
}

/// What a step led to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// There is nothing to do until more rows come.
    Idle,
    /// A round is under way.
    Working,
    /// A round has just ended.
    Finished(Report),
}

pub(super) struct Session {
    pub config: LearningConfig,
    pub round: Option<Round>,
    last: Report,
    rounds: u32,
    training: Ring,
    held_back: Ring,
    /// Rows since the last round started.
    new_rows: u32,
    /// The rows that `teach` has trained on since it last held back a whole stretch, and those of the next one so far.
    since_stretch: u32,
    in_stretch: u32,
    /// Whether a candidate that passes the gate must wait for a host to accept it.
    is_held: bool,
    /// Whether the spare place has weights that passed the gate, and wait for the host.
    is_waiting: bool,
}

impl Session {
    pub fn new(config: LearningConfig, tail: &Tail) -> Self {
        Self {
            config,
            round: None,
            last: Report::default(),
            rounds: 0,
            training: Ring::training(config.training_rows, tail),
            held_back: Ring::held_back(config.held_back_rows, tail),
            new_rows: 0,
            since_stretch: 0,
            in_stretch: 0,
            is_held: false,
            is_waiting: false,
        }
    }

    pub fn report(&self) -> Report {
        self.round.as_ref().map_or(self.last, |round| round.report)
    }

    pub fn next_part(&self) -> Part {
        let between = if self.held_back.rows() < STRETCH { STRETCH } else { 4 * STRETCH };
        if self.round.is_none() && self.since_stretch >= between { Part::HeldBack } else { Part::Training }
    }

    /// Counts a row that went where [`Session::next_part`] said.
    pub fn extend_stretch(&mut self, part: Part) {
        match part {
            Part::Training => self.since_stretch = self.since_stretch.saturating_add(1),
            Part::HeldBack if self.in_stretch + 1 < STRETCH => self.in_stretch += 1,
            Part::HeldBack => (self.since_stretch, self.in_stretch) = (0, 0),
        }
    }

    pub fn hold(&mut self) {
        self.is_held = true;
    }

    pub fn is_waiting(&self) -> bool {
        self.is_waiting
    }

    /// Makes the weights that passed the gate serve, or drops them.
    #[inline(never)]
    pub fn decide(&mut self, keep: bool, store: &mut Store, context: &mut Context) -> Result<(), Error> {
        if core::mem::take(&mut self.is_waiting) && keep {
            store.promote(context, &Tail::new(context.image, self.config.layers)?)?;
            (self.last.kept, self.config.from_scratch) = (Some(true), false);
        }
        Ok(())
    }

    pub fn add(&mut self, part: Part, memory: &mut Workspace, label: Label, row: &[u8]) -> Result<(), Error> {
        let (ring, memory) = match part {
            Part::Training => (&mut self.training, &mut memory.training_rows),
            Part::HeldBack if self.round.is_some() => return Err(Error::Busy),
            Part::HeldBack => (&mut self.held_back, &mut memory.held_back_rows),
        };
        ring.push(memory, label, row);
        self.new_rows = self.new_rows.saturating_add(1);
        Ok(())
    }

    #[inline(never)]
    pub fn step(&mut self, memory: &mut [u8], store: &mut Store, context: &mut Context) -> Result<Progress, Error> {
        let Self { config, training, held_back, .. } = *self;
        // A round would cut a stretch in two, so its rows count as new only once it is whole.
        let new_rows = self.new_rows.saturating_sub(self.in_stretch);
        let ready = new_rows >= config.round_rows && held_back.rows() >= Gate::LEAST_ROWS && training.rows() > 0;
        if self.round.is_none() && !ready {
            return Ok(Progress::Idle);
        }
        let tail = Tail::new(context.image, config.layers)?;
        let memory = Workspace::divide(memory, &config, &tail)?;
        let resources = &mut Resources { config: &config, tail: &tail, memory, training, held_back, store, context };
        let Some(round) = &mut self.round else {
            let seed = config.seed.wrapping_add(self.rounds.wrapping_mul(0x0001_0001));
            (self.new_rows, self.rounds, self.is_waiting) = (0, self.rounds.wrapping_add(1), false);
            self.round = Some(Round::start(resources, seed)?);
            return Ok(Progress::Working);
        };
        let advanced = round.advance(resources);
        if advanced.is_ok() && !round.is_over() {
            return Ok(Progress::Working);
        }
        // Only the best check faces the gate. Were any passing check enough, chance would get many tries.
        self.is_waiting = advanced.is_ok() && round.report.best.passes();
        (self.last, self.round) = (Report { kept: Some(false), ..round.report }, None);
        let decided = if self.is_held { Ok(()) } else { self.decide(true, store, context) };
        log!(info, "a round ended after {} steps; kept: {}", self.last.steps, self.last.kept == Some(true));
        advanced.and(decided).map(|()| Progress::Finished(self.last))
    }
}
