//! Learning on the device, guarded against bad updates.
//!
//! [`Learning`] keeps labelled rows in a replay buffer, and holds some back. In *rounds* it trains a candidate in RAM,
//! checks it on the held-back rows, saves its best weights to flash, and stops early. Those weights replace the serving
//! model only if they pass the [`Gate`]. The server scores with the serving model all along.
//!
//! ```
//! use emberling::{Value, learn::Label};
//! use emberling_device::Context;
//! use emberling_device::learn::{Error, Learning, Progress};
//!
//! // Called through `Server::with_learner`, in the firmware's loop.
//! fn turn(learning: &mut Learning<&mut [u8]>, context: &mut Context, feedback: Option<(f32, bool)>) -> Result<bool, Error> {
//!     if let Some((celsius, too_warm)) = feedback {
//!         learning.teach(context, &[Value::Number(celsius)], Label::Class(too_warm.into()))?;
//!     }
//!     Ok(learning.step(context)? != Progress::Idle)
//! }
//! ```

mod command;
mod config;
mod error;
mod replay;
mod round;
mod session;
mod store;

use core::ops::DerefMut;

use emberling::learn::{Gate, Label, Layers, Overlay, Tail};
use emberling::{Flags, Head, Image, Value};

pub use command::{Command, Status};
pub use config::LearningConfig;
pub use error::Error;
pub use round::Report;
pub use session::{Part, Progress};

use crate::learner::Hooks;
use crate::link::Writer;
use crate::log::log;
use crate::memory::RecordBuffer;
use crate::{Context, Refusal};
use config::{Workspace, as_numbers};
use session::Session;
use store::Store;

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
    /// Neighbours in time give each other away, so rows are held back in stretches of [`Gate::LEAST_ROWS`]: the second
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
            (config.flash_bytes(context.image, context.flash.page_bytes())? / 2, store::place_bytes(context));
        if needed > given {
            return Err(Error::Flash { needed: needed as u32, given: given as u32 });
        }
        self.session = Some(Session::new(config, &tail));
        Ok(())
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
        let record = |tail| self.store.record(context.flash.bytes(), context.flash.page_bytes(), &tail);
        self.store.tail(context).map(record).unwrap_or_default()
    }

    fn candidate<'a>(&self, context: &'a Context) -> &'a [u8] {
        let waiting = self.session.as_ref().filter(|session| session.is_waiting());
        let tail = waiting.and_then(|session| Tail::new(context.image, session.config.layers).ok());
        let record = tail.map(|tail| self.store.spare_record(context.flash.bytes(), context.flash.page_bytes(), &tail));
        record.and_then(|record| record.get(Overlay::PARAMETERS_START..)).unwrap_or_default()
    }

    fn score(
        &mut self,
        context: &mut Context,
        record: &[Value],
        outputs: &mut [f32],
    ) -> Result<(Head, Flags), emberling::Error> {
        let Some(tail) = self.store.tail(context) else { return context.score(record, outputs) };
        let parameters = store::parameters(self.store.record(context.flash.bytes(), context.flash.page_bytes(), &tail));
        let (scores, flags) = tail.score(parameters, context.arena, record, as_numbers(&mut self.memory))?;
        outputs.iter_mut().zip(scores).for_each(|(output, score)| *output = *score);
        Ok((tail.head(), flags))
    }
}
