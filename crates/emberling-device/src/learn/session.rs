//! A course under way: which part a row goes to, and when a round starts.

use emberling::learn::{Gate, Label, Tail};
use serde::{Deserialize, Serialize};

use super::course::Workspace;
use super::replay::Ring;
use super::round::{Desk, Round};
use super::store::Store;
use super::{Course, Error, Report};
use crate::Context;
use crate::log::log;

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
    pub course: Course,
    pub round: Option<Round>,
    last: Report,
    rounds: u32,
    training: Ring,
    held_back: Ring,
    /// Rows since the last round started.
    new_rows: u32,
    since_held_back: u32,
}

impl Session {
    pub fn new(course: Course, tail: &Tail) -> Self {
        let (training, held_back) = (Ring::training(&course, tail), Ring::held_back(&course, tail));
        Self {
            course,
            round: None,
            last: Report::default(),
            rounds: 0,
            training,
            held_back,
            new_rows: 0,
            since_held_back: 0,
        }
    }

    pub fn report(&self) -> Report {
        self.round.as_ref().map_or(self.last, |round| round.report)
    }

    pub fn next_part(&self) -> Part {
        let between = if self.held_back.rows() < Gate::LEAST_ROWS { 1 } else { 4 };
        if self.round.is_none() && self.since_held_back >= between { Part::HeldBack } else { Part::Training }
    }

    pub fn add(
        &mut self,
        part: Part,
        memory: &mut Workspace,
        label: Label,
        row: &[u8],
        loss: f32,
    ) -> Result<(), Error> {
        let (ring, memory) = match part {
            Part::Training => (&mut self.training, &mut memory.training_rows),
            Part::HeldBack if self.round.is_some() => return Err(Error::Busy),
            Part::HeldBack => (&mut self.held_back, &mut memory.held_back_rows),
        };
        ring.push(memory, label, row, loss);
        self.since_held_back = if part == Part::HeldBack { 0 } else { self.since_held_back.saturating_add(1) };
        self.new_rows = self.new_rows.saturating_add(1);
        Ok(())
    }

    #[inline(never)]
    pub fn step(&mut self, memory: &mut [u8], store: &mut Store, context: &mut Context) -> Result<Progress, Error> {
        let Self { course, training, held_back, .. } = *self;
        let ready = self.new_rows >= course.round_rows && held_back.rows() >= Gate::LEAST_ROWS && training.rows() > 0;
        if self.round.is_none() && !ready {
            return Ok(Progress::Idle);
        }
        let tail = Tail::new(context.image, course.layers)?;
        let memory = Workspace::divide(memory, &course, &tail)?;
        let desk = &mut Desk { course: &course, tail: &tail, memory, training, held_back, store, context };
        let Some(round) = &mut self.round else {
            let seed = course.seed.wrapping_add(self.rounds.wrapping_mul(0x0001_0001));
            (self.new_rows, self.rounds) = (0, self.rounds.wrapping_add(1));
            self.round = Some(Round::start(desk, seed, course.from_scratch)?);
            return Ok(Progress::Working);
        };
        let advanced = round.advance(desk);
        if advanced.is_ok() && round.report.kept.is_none() {
            return Ok(Progress::Working);
        }
        let kept = round.report.kept == Some(true);
        (self.last, self.round) = (Report { kept: Some(kept), ..round.report }, None);
        self.course.from_scratch &= !kept;
        log!(info, "a round ended after {} steps; kept: {}", self.last.steps, kept);
        advanced.map(|()| Progress::Finished(self.last))
    }
}
