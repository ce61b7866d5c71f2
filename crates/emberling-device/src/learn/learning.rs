//! The learner, as firmware and the server call it.

use core::ops::DerefMut;

use emberling::learn::{Gate, Label, Layers, Overlay, Tail};
use emberling::{Flags, Head, Image, Value};

use super::command::{Command, Status};
use super::config::{LearningConfig, Workspace, as_numbers};
use super::session::{Part, Progress, Session};
use super::store::{self, Store};
use super::{Error, Report};
use crate::learner::Hooks;
use crate::link::Writer;
use crate::log::log;
use crate::memory::RecordBuffer;
use crate::{Context, Refusal};

/// A [`Learner`](crate::Learner) in one buffer `M`, such as a `&mut [u8]`.
pub struct Learning<M> {
    memory: M,
    /// The firmware's own. Without one, a host sets the config.
    config: Option<LearningConfig>,
    store: Store,
    session: Option<Session>,
}

impl<M: DerefMut<Target = [u8]>> Learning<M> {
    /// For firmware that teaches itself. `memory` holds [`LearningConfig::ram_bytes`]. A host can neither teach nor reset it.
    pub fn new(memory: M, config: LearningConfig) -> Self {
        Self { config: Some(config), ..Self::over_link(memory) }
    }

    /// For firmware that a host teaches. Whoever can reach the link can then change the model, with no signature.
    pub fn over_link(memory: M) -> Self {
        Self { memory, config: None, store: Store::default(), session: None }
    }

    /// Adds a labelled record to the replay buffer. A regression's label is in the target's units.
    ///
    /// Rows that are close in time are alike, and would leak from training into the check. So rows are held back in stretches of [`Gate::LEAST_ROWS`]: the second
    /// such stretch, and from then on every fifth. None is held back during a round.
    pub fn teach(&mut self, context: &mut Context, record: &[Value], label: Label) -> Result<(), Error> {
        let part = self.session.as_ref().map_or(Part::Training, Session::next_part);
        self.teach_to(part, context, record, label)?;
        if let Some(session) = &mut self.session {
            session.extend_stretch(part);
        }
        Ok(())
    }

    /// The same, for firmware that knows which rows belong together and so must share a part.
    pub fn teach_to(&mut self, part: Part, context: &mut Context, record: &[Value], label: Label) -> Result<(), Error> {
        if self.session.is_none() {
            let config = self.config.ok_or(Error::NoConfig)?;
            self.begin(context, config).inspect_err(|error| log!(error, "cannot learn: {}", error))?;
        }
        self.add(part, context, record, label)
    }

    #[inline(never)]
    fn add(&mut self, part: Part, context: &mut Context, record: &[Value], label: Label) -> Result<(), Error> {
        let session = self.session.as_mut().ok_or(Error::NoConfig)?;
        let tail = Tail::new(context.image, session.config.layers)?;
        let (mut memory, mut added) = (Workspace::divide(&mut self.memory, &session.config, &tail)?, Ok(()));
        let label = tail.standardize(label);
        // Any outputs will do to check a label. One whose loss overflows would keep every candidate from passing.
        memory.outputs.fill(0.0);
        if !tail.loss().measure(memory.outputs, label)?.is_finite() {
            return Err(emberling::learn::Error::NotFinite.into());
        }
        tail.run_body(context.arena, record, &mut |row| added = session.add(part, &mut memory, label, row))?;
        added
    }

    /// Does a little: it trains on one row, judges one row, or saves one page. Starting a round also copies the weights,
    /// and ending one checks them in flash.
    pub fn step(&mut self, context: &mut Context) -> Result<Progress, Error> {
        match (&mut self.session, self.config) {
            (Some(session), _) => session.step(&mut self.memory, &mut self.store, context),
            (None, Some(_)) => Ok(Progress::Idle),
            (None, None) => Err(Error::NoConfig),
        }
    }

    /// The round under way, or else the last since the device started.
    pub fn report(&self) -> Report {
        self.session.as_ref().map(Session::report).unwrap_or_default()
    }

    /// How many of the serving model's layers were learned here.
    pub fn learned_layers(&self) -> u8 {
        self.store.layers()
    }

    #[inline(never)]
    fn begin(&mut self, context: &Context, config: LearningConfig) -> Result<(), Error> {
        self.session = None;
        config.check()?;
        let tail = Tail::new(context.image, config.layers)?;
        // This also keeps the serving layers' scratch memory within the config's.
        if tail.shape().layers().count() < self.store.layers().into() {
            return Err(Error::FewerLayers { learned: self.store.layers() });
        }
        Workspace::divide(&mut self.memory, &config, &tail)?;
        let (needed, given) =
            (config.flash_bytes(context.image, context.flash.page_bytes())? / 2, store::place_bytes(&context.flash));
        if needed > given {
            return Err(Error::Flash { needed: needed as u32, given: given as u32 });
        }
        self.session = Some(Session::new(config, &tail));
        Ok(())
    }

    /// Carries out the [`Command`] in `body`.
    fn obey(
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

impl<M: DerefMut<Target = [u8]>> Hooks for Learning<M> {
    fn learns_over_link(&self) -> bool {
        self.config.is_none()
    }

    /// A host may set any config, so there is room for the most layers that could learn in the memory.
    fn flash_bytes(&self, factory: &Image, page_bytes: usize) -> usize {
        let least = |layers| LearningConfig {
            layers,
            training_rows: 1,
            held_back_rows: Gate::LEAST_ROWS,
            ..LearningConfig::DEFAULT
        };
        let fits = |config: &LearningConfig| config.ram_bytes(factory).is_ok_and(|bytes| bytes <= self.memory.len());
        let configs = (1..=factory.nodes().count() as u8).map(|count| least(Layers::Last(count)));
        let config = self.config.or_else(|| configs.rev().find(fits));
        config.and_then(|config| config.flash_bytes(factory, page_bytes).ok()).unwrap_or(0)
    }

    fn start(&mut self, context: &mut Context) {
        (self.store, self.session) = (Store::open(context), None);
    }

    fn discard(&mut self, context: &mut Context) -> Result<(), Refusal> {
        self.session = None;
        self.store.discard(context)
    }

    #[inline(never)]
    fn handle(
        &mut self,
        context: &mut Context,
        records: RecordBuffer,
        body: &[u8],
        reply: &mut Writer,
        busy: &mut dyn FnMut(),
    ) -> Result<(), Refusal> {
        reply.put(&self.obey(context, records, body, busy)?)
    }

    fn learned<'a>(&self, context: &'a Context) -> &'a [u8] {
        self.store.tail(context).map(|tail| self.store.record(&context.flash, &tail)).unwrap_or_default()
    }

    fn candidate<'a>(&self, context: &'a Context) -> &'a [u8] {
        let waiting = self.session.as_ref().filter(|session| session.is_waiting());
        let tail = waiting.and_then(|session| Tail::new(context.image, session.config.layers).ok());
        let record = tail.map(|tail| self.store.spare_record(&context.flash, &tail));
        record.and_then(|record| record.get(Overlay::PARAMETERS_START..)).unwrap_or_default()
    }

    fn score(
        &mut self,
        context: &mut Context,
        record: &[Value],
        outputs: &mut [f32],
    ) -> Result<(Head, Flags), emberling::Error> {
        let Some(tail) = self.store.tail(context) else { return context.score(record, outputs) };
        let parameters = self.store.parameters(&context.flash, &tail);
        let (scores, flags) = tail.score(parameters, context.arena, record, as_numbers(&mut self.memory))?;
        outputs.iter_mut().zip(scores).for_each(|(output, score)| *output = *score);
        Ok((tail.head(), flags))
    }
}
