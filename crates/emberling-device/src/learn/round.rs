//! One candidate, from its first step to the gate, in pieces small enough to score in between.

use emberling::learn::{self, Balance, Gate, Label, Loss, Shuffle, Tail, Trainer};
use emberling::stopping::{EarlyStopping, Plateau, Verdict};
use serde::{Deserialize, Serialize};

use super::config::{Workspace, as_numbers, inputs_and_trainer};
use super::replay::Ring;
use super::store::Store;
use super::{Error, LearningConfig};
use crate::Context;

/// A loss is a new best only if it is lower by this share. Less is not worth erasing flash for.
const LEAST_GAIN: f32 = 0.005;
/// The most passes over the training rows that fit the [`Balance`].
const MOST_SURVEYS: u8 = 12;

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

impl Report {
    /// Whether the round ended before its first step, because the rows were [corrections](Balance::is_corrections).
    pub fn found_corrections(&self) -> bool {
        self.kept.is_some() && self.steps == 0
    }
}

/// What a round works on.
pub(super) struct Resources<'a, 'c> {
    pub config: &'a LearningConfig,
    pub tail: &'a Tail<'a>,
    pub memory: Workspace<'a>,
    pub training: Ring,
    pub held_back: Ring,
    pub store: &'a Store,
    pub context: &'a mut Context<'c>,
}

#[derive(Clone, Copy)]
enum Phase {
    /// The candidate is still a copy of the serving model, and scores rows for their [`Balance`]. Pass 0 looks for
    /// corrections among all of them, and the others fit the offsets to the training rows.
    Survey {
        pass: u8,
        row: u32,
    },
    /// That copy's loss on each held-back row is noted, for the candidate to beat.
    Baseline {
        row: u32,
    },
    Train {
        left: u32,
    },
    /// A step on a synthetic row, which follows each on a real one if a class is scarce.
    Rehearse {
        left: u32,
    },
    Check(Gate),
    Save {
        page: usize,
    },
    Over,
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
    /// Makes a copy of what serves. `seed` decides the order of the rows, and any random weights.
    #[inline(never)]
    pub fn start(resources: &mut Resources, seed: u32) -> Result<Self, Error> {
        let Resources { config, tail, memory, held_back, store, context, .. } = resources;
        let mut trainer = Trainer::new(&config.training(tail), inputs_and_trainer(memory.network, tail).1)?;
        tail.load(trainer.parameters_mut())?;
        copy_learned(store, context, &mut trainer);
        memory.balance.fill(0.0);
        // From scratch, there is nothing that could be forgotten.
        let surveys = !config.from_scratch && tail.loss() != Loss::Squared;
        // Fitted on the very rows that judge it, the constant is as hard to beat as a constant can be.
        let labels = (0..).map_while(|row| Some(held_back.get(memory.held_back_rows, row)?.label));
        tail.loss().fit_constant(labels, memory.constant);
        Ok(Self {
            report: Report::default(),
            phase: if surveys { Phase::Survey { pass: 0, row: 0 } } else { Phase::Baseline { row: 0 } },
            order: Shuffle::default(),
            seed,
            stopping: EarlyStopping::new(Some(config.patience.into())),
            plateau: Plateau::new(config.settings.rate, usize::from(config.patience) / 3),
        })
    }

    pub fn is_training(&self) -> bool {
        matches!(self.phase, Phase::Train { .. })
    }

    pub fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over)
    }

    /// Trains on one row, scores one row, or saves one page.
    pub fn advance(&mut self, resources: &mut Resources) -> Result<(), Error> {
        let rehearsal_seed = self.seed.rotate_left(8) ^ self.report.steps;
        if let Phase::Rehearse { .. } = self.phase {
            score_synthetic(resources, rehearsal_seed)?;
        }
        self.run_phase(resources, rehearsal_seed)
    }

    /// Out of line, so that its stack does not lie beneath that of starting a round or of scoring a synthetic row.
    #[inline(never)]
    fn run_phase(&mut self, resources: &mut Resources, rehearsal_seed: u32) -> Result<(), Error> {
        let Resources { config, tail, memory, training, held_back, store, context } = resources;
        let mut regime = config.training(tail);
        regime.settings.rate = self.plateau.rate();
        if let Phase::Rehearse { .. } = self.phase
            && regime.settings.batch == 1
        {
            // The step on the real row before it has already applied the weight decay.
            regime.settings.weight_decay = 0.0;
        }
        let (inputs, buffer) = inputs_and_trainer(memory.network, tail);
        let mut trainer = Trainer::resume(&regime, buffer)?;
        let mut balance = Balance::resume(memory.balance, memory.outputs.len()).ok_or(Error::Config)?;
        let mut score = |row: &[u8], outputs: &mut [f32]| {
            tail.expand(row, inputs);
            trainer.outputs(inputs).map(|scores| outputs.iter_mut().zip(scores).for_each(|(to, from)| *to = *from))
        };
        match &mut self.phase {
            Phase::Survey { pass, row } => {
                // A buffer with too few training rows to count classes in is topped up with held-back ones.
                let takes_held_back = *pass == 0 || *row < Gate::LEAST_ROWS;
                let entry = match row.checked_sub(training.rows()) {
                    None => training.get(memory.training_rows, *row),
                    Some(more) => held_back.get(memory.held_back_rows, more).filter(|_| takes_held_back),
                };
                if let Some((Label::Class(class), entry)) = entry.map(|entry| (entry.label, entry)) {
                    score(entry.row, memory.outputs)?;
                    balance.observe(tail, memory.outputs, class.into());
                    *row += 1;
                } else if *pass == 0 {
                    self.phase = if balance.is_corrections() { Phase::Over } else { Phase::Survey { pass: 1, row: 0 } };
                    balance.restart_pass();
                } else if balance.end_pass(tail) || *pass >= MOST_SURVEYS {
                    self.phase = Phase::Baseline { row: 0 };
                } else {
                    (*pass, *row) = (*pass + 1, 0);
                }
            }
            Phase::Baseline { row } => match held_back.get(memory.held_back_rows, *row) {
                Some(mut entry) => {
                    score(entry.row, memory.outputs)?;
                    balance.adjust(memory.outputs);
                    entry.set_serving_loss(regime.loss.measure(memory.outputs, entry.label)?);
                    *row += 1;
                }
                None => {
                    if config.from_scratch {
                        trainer.randomize(self.seed);
                    }
                    self.phase = Phase::Train { left: config.check_steps };
                }
            },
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
                let entry = row.and_then(|row| training.get(memory.training_rows, row)).ok_or(Error::Config)?;
                tail.expand(entry.row, inputs);
                match trainer.step_adjusted(inputs, entry.label, balance.offsets()) {
                    Ok(_) => {}
                    Err(learn::Error::NotFinite) => self.report.refused_steps += 1,
                    Err(error) => return Err(error.into()),
                }
                self.report.steps += 1;
                if balance.has_scarce_class() {
                    self.phase = Phase::Rehearse { left: *left };
                }
            }
            Phase::Rehearse { left } => {
                self.phase = Phase::Train { left: *left };
                tail.synthetic_inputs(context.arena, rehearsal_seed, inputs)?;
                match trainer.distil(inputs, memory.outputs, balance.rehearsal_weight(memory.outputs)) {
                    Ok(()) | Err(learn::Error::NotFinite) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            Phase::Check(gate) => match held_back.get(memory.held_back_rows, gate.rows) {
                Some(entry) => {
                    score(entry.row, memory.outputs)?;
                    balance.adjust(memory.outputs);
                    let loss = |outputs| regime.loss.measure(outputs, entry.label);
                    gate.observe(loss(memory.outputs)?, entry.serving_loss(), loss(memory.constant)?);
                }
                None => {
                    let gate = *gate;
                    self.phase = self.judge(gate, config);
                }
            },
            Phase::Save { page } => {
                let last = store.save_page(context, *page, trainer.parameters())?;
                *page += 1;
                self.report.erased_pages += 1;
                if last {
                    self.report.saves += 1;
                    self.phase = self.next_epoch(config);
                }
            }
            Phase::Over => {}
        }
        Ok(())
    }

    /// What follows a check.
    fn judge(&mut self, gate: Gate, config: &LearningConfig) -> Phase {
        self.report.checks += 1;
        self.plateau.observe(gate.loss);
        let gains = gate.loss < (1.0 - LEAST_GAIN) * self.stopping.best();
        match self.stopping.observe(if gains { gate.loss } else { f32::INFINITY }) {
            Verdict::Stop => Phase::Over,
            Verdict::Wait => self.next_epoch(config),
            Verdict::Best => {
                (self.report.best, self.report.best_check) = (gate, self.report.checks);
                // Weights that would not pass the gate can never serve, so they cost no erase.
                if gate.passes() { Phase::Save { page: 0 } } else { self.next_epoch(config) }
            }
        }
    }

    fn next_epoch(&self, config: &LearningConfig) -> Phase {
        if self.report.checks < config.most_checks { Phase::Train { left: config.check_steps } } else { Phase::Over }
    }
}

/// Leaves the serving model's probabilities for the synthetic row of `seed` in the workspace's outputs.
#[inline(never)]
fn score_synthetic(resources: &mut Resources, seed: u32) -> Result<(), Error> {
    let Resources { tail, memory, store, context, .. } = resources;
    if let Some(serving) = store.tail(context) {
        let scratch = as_numbers(memory.network);
        serving.synthetic_inputs(context.arena, seed, scratch)?;
        let learned = store.parameters(&context.flash, &serving);
        memory.outputs.iter_mut().zip(serving.forward(learned, scratch)?).for_each(|(to, from)| *to = *from);
    } else {
        tail.synthetic_outputs(context.arena, seed, memory.outputs)?;
    }
    tail.loss().to_probabilities(memory.outputs);
    Ok(())
}

/// Puts the serving overlay's parameters in place of the trainer's last ones.
fn copy_learned(store: &Store, context: &Context, trainer: &mut Trainer) {
    let Some(tail) = store.tail(context) else { return };
    let last = trainer.parameters_mut().iter_mut().rev();
    last.zip(store.parameters(&context.flash, &tail).iter().rev())
        .for_each(|(parameter, learned)| *parameter = *learned);
}
