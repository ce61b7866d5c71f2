//! One candidate, from its first step to the gate, in pieces small enough to score in between.

use emberling::learn::{self, Gate, Shuffle, Tail, Trainer};
use emberling::stopping::{EarlyStopping, Plateau, Verdict};
use serde::{Deserialize, Serialize};

use super::course::Workspace;
use super::replay::Ring;
use super::store::{self, Store};
use super::{Course, Error};
use crate::Context;

/// A loss is a new best only if it is lower by this share. Less is not worth erasing flash for.
const LEAST_GAIN: f32 = 0.005;

/// What a round has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Training steps.
    pub steps: u32,
    /// Those among them that were not finite, and so changed nothing.
    pub refused_steps: u32,
    /// Checks on the held-back rows.
    pub checks: u16,
    /// The check with the lowest loss, counted from 1. It is 0 if no loss was finite.
    pub best_check: u16,
    /// What that check found.
    pub best: Gate,
    /// How often weights were saved, which is how often each page of the spare place was erased.
    pub saves: u16,
    /// The pages that were erased in all.
    pub erased_pages: u32,
    /// Once the round is over, whether its best weights now serve.
    pub kept: Option<bool>,
}

/// What a round works on.
pub(super) struct Desk<'a, 'c> {
    pub course: &'a Course,
    pub tail: &'a Tail<'a>,
    pub memory: Workspace<'a>,
    pub training: Ring,
    pub held_back: Ring,
    pub store: &'a mut Store,
    pub context: &'a mut Context<'c>,
}

#[derive(Clone, Copy)]
enum Phase {
    Train {
        left: u32,
    },
    Check(Gate),
    Save {
        page: usize,
    },
    /// The new serving model's loss on each held-back row is noted, for the next round to beat.
    Adopt {
        row: u32,
    },
}

pub(super) struct Round {
    pub report: Report,
    phase: Phase,
    order: Shuffle,
    seed: u32,
    stopping: EarlyStopping,
    plateau: Plateau,
}

impl Round {
    /// Makes a candidate: from `seed` if `from_scratch`, and else a copy of what serves.
    #[inline(never)]
    pub fn start(desk: &mut Desk, seed: u32, from_scratch: bool) -> Result<Self, Error> {
        let Desk { course, tail, memory, held_back, store, context, .. } = desk;
        let mut trainer = Trainer::new(&course.training(tail), memory.trainer)?;
        if from_scratch {
            trainer.randomize(seed);
        } else {
            tail.load(trainer.parameters_mut())?;
            copy_learned(store, context, &mut trainer);
        }
        // Fitted on the very rows that judge it, the constant is as hard to beat as a constant can be.
        let labels = (0..).map_while(|row| Some(held_back.get(memory.held_back_rows, row)?.label));
        tail.loss().fit_constant(labels, memory.constant);
        Ok(Self {
            report: Report::default(),
            phase: Phase::Train { left: course.check_steps },
            order: Shuffle::default(),
            seed,
            stopping: EarlyStopping::new(Some(course.patience.into())),
            plateau: Plateau::new(course.settings.rate, usize::from(course.patience) / 3),
        })
    }

    pub fn is_training(&self) -> bool {
        matches!(self.phase, Phase::Train { .. })
    }

    /// Trains on one row, judges one row, or saves one page. The round is over once its report says `kept`.
    pub fn advance(&mut self, desk: &mut Desk) -> Result<(), Error> {
        let Desk { course, tail, memory, training, held_back, store, context } = desk;
        let mut regime = course.training(tail);
        regime.settings.rate = self.plateau.rate();
        let mut trainer = Trainer::resume(&regime, memory.trainer)?;
        match &mut self.phase {
            Phase::Train { left: 0 } => {
                trainer.finish_batch();
                self.phase = Phase::Check(Gate::default());
            }
            Phase::Train { left } => {
                *left -= 1;
                let row = self.order.next().or_else(|| {
                    self.order = Shuffle::new(training.rows(), self.seed.rotate_left(20) ^ self.report.steps);
                    self.order.next()
                });
                let entry = row.and_then(|row| training.get(memory.training_rows, row)).ok_or(Error::Course)?;
                tail.expand(entry.row, memory.inputs);
                match trainer.step(memory.inputs, entry.label) {
                    Ok(_) => {}
                    Err(learn::Error::NotFinite) => self.report.refused_steps += 1,
                    Err(error) => return Err(error.into()),
                }
                self.report.steps += 1;
            }
            Phase::Check(gate) => {
                let Some(entry) = held_back.get(memory.held_back_rows, gate.rows) else {
                    let gate = *gate;
                    return self.judge(gate, desk);
                };
                tail.expand(entry.row, memory.inputs);
                let outputs = trainer.outputs(memory.inputs)?;
                let loss = |outputs| regime.loss.measure(outputs, entry.label);
                gate.observe(loss(outputs)?, entry.serving_loss(), loss(memory.constant)?);
            }
            Phase::Save { page } => {
                let last = store.save_page(context, *page, trainer.parameters())?;
                *page += 1;
                self.report.erased_pages += 1;
                if last {
                    self.report.saves += 1;
                    return self.go_on(desk);
                }
            }
            Phase::Adopt { row } => match held_back.get(memory.held_back_rows, *row) {
                Some(mut entry) => {
                    tail.expand(entry.row, memory.inputs);
                    entry.set_serving_loss(regime.loss.measure(trainer.outputs(memory.inputs)?, entry.label)?);
                    *row += 1;
                }
                None => self.report.kept = Some(true),
            },
        }
        Ok(())
    }

    fn judge(&mut self, gate: Gate, desk: &mut Desk) -> Result<(), Error> {
        self.report.checks += 1;
        self.plateau.observe(gate.loss);
        let gains = gate.loss < (1.0 - LEAST_GAIN) * self.stopping.best();
        match self.stopping.observe(if gains { gate.loss } else { f32::INFINITY }) {
            Verdict::Stop => return self.finish(desk),
            Verdict::Wait => {}
            Verdict::Best => {
                (self.report.best, self.report.best_check) = (gate, self.report.checks);
                // Weights that would not pass the gate can never serve, so they cost no erase.
                if gate.passes() {
                    self.phase = Phase::Save { page: 0 };
                    return Ok(());
                }
            }
        }
        self.go_on(desk)
    }

    fn go_on(&mut self, desk: &mut Desk) -> Result<(), Error> {
        if self.report.checks >= desk.course.most_checks {
            return self.finish(desk);
        }
        self.phase = Phase::Train { left: desk.course.check_steps };
        Ok(())
    }

    /// Only the best check faces the gate. Were any passing check enough, chance would get many tries.
    #[inline(never)]
    fn finish(&mut self, desk: &mut Desk) -> Result<(), Error> {
        if self.report.best.passes() {
            desk.store.promote(desk.context, desk.tail)?;
            let mut trainer = Trainer::resume(&desk.course.training(desk.tail), desk.memory.trainer)?;
            copy_learned(desk.store, desk.context, &mut trainer);
            self.phase = Phase::Adopt { row: 0 };
        } else {
            self.report.kept = Some(false);
        }
        Ok(())
    }
}

/// Puts the serving overlay's parameters in place of the trainer's last ones.
fn copy_learned(store: &Store, context: &Context, trainer: &mut Trainer) {
    let Some(tail) = store.tail(context) else { return };
    let learned = store::parameters(store.record(context.flash.bytes(), context.flash.page_bytes(), &tail));
    let last = trainer.parameters_mut().iter_mut().rev();
    last.zip(learned.iter().rev()).for_each(|(parameter, learned)| *parameter = *learned);
}
