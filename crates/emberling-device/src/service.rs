//! Carrying out requests, whichever way they came.

use core::hint::black_box;

use embedded_hal::digital::OutputPin;
use embedded_storage::nor_flash::NorFlash;
use emberling::{Error, Score, Scorer, Value};

use crate::board::Config;
use crate::drift::Drift;
use crate::learner::{Context, Learner};
use crate::link::{Answer, Info, Refusal, Request, VERSION, Writer};
use crate::log::{self, log};
use crate::memory::RecordBuffer;
use crate::update::Slots;

pub(crate) struct Service<'m, P, F, L> {
    pub config: Config<'m>,
    pub slots: Slots<'m, F>,
    pub learner: L,
    pub pin: P,
    pub alerting: bool,
    pub drift: Drift,
    pub outputs: &'m mut [f32],
    pub arena: &'m mut [u8],
    /// The longest request and the longest reply.
    pub message_bytes: (u32, u32),
    /// The number of the last request that was carried out.
    pub sequence: Option<u32>,
}

impl<P: OutputPin, F: NorFlash, L: Learner> Service<'_, P, F, L> {
    pub fn start(&mut self) {
        self.set_pin(false);
        self.with_learner(|learner, context| learner.start(context));
        let bytes = self.slots.serving().bytes().len() as u32;
        log!(info, "serving a model of {} bytes at update counter {}", bytes, self.slots.counter());
    }

    /// Long work calls `busy` between its steps.
    ///
    /// What needs much stack is not inlined here, where it would lie beneath every other request, learning above all.
    pub fn execute(
        &mut self,
        request: Request,
        mut body: &[u8],
        records: &mut RecordBuffer,
        reply: &mut Writer,
        busy: &mut dyn FnMut(),
    ) -> Result<(), Refusal> {
        match request {
            Request::Hello { version: VERSION } => reply.put(&self.info()),
            Request::Hello { .. } => Err(Refusal::Version { device: VERSION }),
            Request::Score => {
                while !body.is_empty() {
                    records.read(&mut body, |record| {
                        let (score, answer) = self.score(record).map_err(Refusal::Record)?;
                        reply.put(&answer)?;
                        score.logits().iter().try_for_each(|logit| reply.put(logit))
                    })??;
                }
                Ok(())
            }
            Request::LayerDigest { layer } => {
                reply.put(&records.read(&mut body, |record| self.layer_digest(record, layer))??)
            }
            Request::Time => reply.put(&records.read(&mut body, |record| self.time(record))??),
            Request::Drift { clear } => {
                reply.put(&self.drift)?;
                if clear {
                    self.drift = Drift::default();
                }
                Ok(())
            }
            Request::Logs => {
                reply.fill(core::iter::from_fn(log::take));
                Ok(())
            }
            Request::Begin { bytes } => self.slots.begin(bytes).inspect_err(note_refusal),
            Request::Write { offset } => self.slots.write(offset, body).inspect_err(note_refusal),
            Request::Commit => {
                self.slots.commit(self.arena, busy).inspect_err(note_refusal)?;
                log!(info, "installed update {}", self.slots.counter());
                self.model_changed();
                Ok(())
            }
            Request::Schema { section, offset } => self.schema(section, offset, reply),
            Request::Pull { offset } if self.config.allow_pull => {
                reply.fill_from(self.slots.serving().bytes(), offset);
                Ok(())
            }
            Request::PullLearned { offset } if self.config.allow_pull => self.with_learner(|learner, context| {
                reply.fill_from(learner.learned(context), offset);
                Ok(())
            }),
            Request::PullCandidate { offset } if self.config.allow_pull => self.with_learner(|learner, context| {
                reply.fill_from(learner.candidate(context), offset);
                Ok(())
            }),
            Request::Pull { .. } | Request::PullLearned { .. } | Request::PullCandidate { .. } => Err(Refusal::PullOff),
            // Neither is signed, so only firmware that trusts its link to shape the model takes them.
            Request::Reset | Request::Learn if !self.learner.learns_over_link() => Err(Refusal::LearningOff),
            Request::Reset => self.reset(),
            Request::Learn => {
                self.with_learner(|learner, context| learner.handle(context, records.reborrow(), body, reply, busy))
            }
        }
    }

    #[inline(never)]
    pub fn score(&mut self, record: &[Value]) -> Result<(Score<'_>, Answer), Error> {
        let mut context = context(&mut self.slots, self.arena);
        let scored = self.learner.score(&mut context, record, self.outputs);
        let (head, flags) = scored.inspect_err(|error| {
            self.drift.refused += 1;
            log!(warn, "refused a record: {}", error);
        })?;
        let alert = (self.config.alert)(&Score::new(head, self.outputs, flags));
        if alert != self.alerting {
            self.set_pin(alert);
        }
        let score = Score::new(head, self.outputs, flags);
        let answer = Answer::from(&score);
        self.drift.count(&answer);
        Ok((score, answer))
    }

    pub fn reset(&mut self) -> Result<(), Refusal> {
        self.slots.reset()?;
        self.drift = Drift::default();
        self.with_learner(|learner, context| learner.discard(context))?;
        log!(info, "reset to the factory model");
        Ok(())
    }

    pub fn with_learner<T>(&mut self, apply: impl FnOnce(&mut L, &mut Context) -> T) -> T {
        apply(&mut self.learner, &mut context(&mut self.slots, self.arena))
    }

    /// The update stands even if the learner fails here: its weights are bound to the old update counter.
    fn model_changed(&mut self) {
        self.drift = Drift::default();
        if let Err(refusal) = self.with_learner(|learner, context| learner.discard(context)) {
            log!(warn, "could not erase the learned weights: {}", refusal);
        }
    }

    fn set_pin(&mut self, high: bool) {
        match self.pin.set_state(high.into()) {
            Ok(()) => self.alerting = high,
            Err(_) => log!(error, "the alert pin failed"),
        }
    }

    /// The other sections hold what was fitted to the features, which only firmware that allows pulling gives away.
    #[inline(never)]
    fn schema(&self, section: u8, offset: u32, reply: &mut Writer) -> Result<(), Refusal> {
        let [heads, columns, _steps, _vectors, _features, sentinels, _dialect, _pieces, text] =
            self.slots.factory().description().sections();
        let bytes = *[heads, columns, sentinels, text].get(usize::from(section)).ok_or(Refusal::Malformed)?;
        reply.fill_from(bytes, offset);
        Ok(())
    }

    #[inline(never)]
    fn layer_digest(&mut self, record: &[Value], layer: u16) -> Result<u32, Refusal> {
        let mut scorer = Scorer::new(self.slots.serving(), self.arena).map_err(Refusal::Image)?;
        scorer.layer_digest(record, layer.into()).map_err(Refusal::Record)
    }

    #[inline(never)]
    fn time(&mut self, record: &[Value]) -> Result<u32, Refusal> {
        let clock = self.config.clock.ok_or(Refusal::NoClock)?;
        let (start, scored);
        if self.has_learned() {
            let mut context = context(&mut self.slots, self.arena);
            start = (clock.now)();
            scored = black_box(self.learner.score(&mut context, black_box(record), self.outputs)).map(drop);
        } else {
            let mut scorer = Scorer::new(self.slots.serving(), self.arena).map_err(Refusal::Image)?;
            start = (clock.now)();
            scored = black_box(scorer.score(black_box(record))).map(drop);
        }
        let ticks = (clock.now)().wrapping_sub(start) & clock.mask;
        scored.map(|()| ticks).map_err(Refusal::Record)
    }

    fn has_learned(&mut self) -> bool {
        self.with_learner(|learner, context| !learner.learned(context).is_empty())
    }

    #[inline(never)]
    fn info(&mut self) -> Info {
        let has_learned = self.has_learned();
        let image = self.slots.serving();
        Info {
            digest: image.digest(),
            schema_hash: image.schema_hash(),
            product: self.slots.product(),
            operators: image.linked().set(),
            image_bytes: image.bytes().len() as u32,
            outputs: image.outputs() as u32,
            slot: self.slots.slot(),
            counter: self.slots.counter(),
            slot_bytes: self.slots.slot_bytes() as u32,
            arena_bytes: self.arena.len() as u32,
            request_bytes: self.message_bytes.0,
            reply_bytes: self.message_bytes.1,
            public_key: self.slots.public_key(),
            allows_pull: self.config.allow_pull,
            learns: self.learner.learns_over_link(),
            has_learned,
            clock_hertz: self.config.clock.map(|clock| clock.hertz),
            log_format: log::FORMAT,
            sequence: self.sequence,
        }
    }
}

fn context<'a, F: NorFlash>(slots: &'a mut Slots<F>, arena: &'a mut [u8]) -> Context<'a> {
    let counter = slots.counter();
    let (image, flash) = slots.serving_and_learner_region();
    Context { image, counter, arena, flash }
}

fn note_refusal(refusal: &Refusal) {
    log!(warn, "refused an update: {}", refusal);
}
