//! Where learning plugs into the server.

use emberling::{Error, Flags, Head, Image, Scorer, Value};

use crate::flash::Region;
use crate::link::{Refusal, Writer};
use crate::memory::RecordBuffer;

/// What the server lends its [`Learner`] for one call: the serving image, scratch memory and some flash.
pub struct Context<'a> {
    pub(crate) image: &'a Image<'a>,
    /// The device's update counter. With the image's digest, it tells whether saved weights are still current.
    pub(crate) counter: u32,
    /// At least the image's `ram_bytes`. It keeps nothing from one call to the next.
    pub(crate) arena: &'a mut [u8],
    pub(crate) flash: Region<'a>,
}

/// What a server learns with: [`NoLearner`] or [`Learning`](crate::learn::Learning). The trait is sealed.
pub trait Learner: Hooks {}

impl<L: Hooks> Learner for L {}

/// Changes how a model scores, without changing its image. Every default is that of firmware which does not learn.
pub trait Hooks {
    /// Whether a host may teach the model, and so also reset it.
    fn learns_over_link(&self) -> bool {
        false
    }

    /// The flash that it wants, for pages of `page_bytes`. It is served before the update slots, as far as there is any.
    fn flash_bytes(&self, _factory: &Image, _page_bytes: usize) -> usize {
        0
    }

    /// The device has started: forget what is in RAM, and read what is in flash.
    fn start(&mut self, _context: &mut Context) {}

    /// A push or a reset has taken effect: forget all that was learned. The power may fail before this is called.
    fn discard(&mut self, _context: &mut Context) -> Result<(), Refusal> {
        Ok(())
    }

    /// Answers the `body` of a [`Request::Learn`](crate::link::Request::Learn). `records` decodes the records in it.
    fn handle(
        &mut self,
        _context: &mut Context,
        _records: RecordBuffer,
        _body: &[u8],
        _reply: &mut Writer,
        _busy: &mut dyn FnMut(),
    ) -> Result<(), Refusal> {
        Err(Refusal::LearningOff)
    }

    /// The record of the learned weights that serve, for a host that may read the model back.
    fn learned<'a>(&self, _context: &'a Context) -> &'a [u8] {
        &[]
    }

    /// The parameters of a candidate that waits for a host's decision.
    fn candidate<'a>(&self, _context: &'a Context) -> &'a [u8] {
        &[]
    }

    /// Writes the network's `outputs` for `record`, and says how to read them.
    fn score(&mut self, context: &mut Context, record: &[Value], outputs: &mut [f32]) -> Result<(Head, Flags), Error> {
        context.score(record, outputs)
    }
}

impl Context<'_> {
    /// Scores with the image alone.
    pub(crate) fn score(&mut self, record: &[Value], outputs: &mut [f32]) -> Result<(Head, Flags), Error> {
        let mut scorer = Scorer::new(self.image, self.arena)?;
        let score = scorer.score(record)?;
        outputs.iter_mut().zip(score.logits()).for_each(|(output, logit)| *output = *logit);
        Ok((self.image.head(), score.flags()))
    }
}

/// For firmware that does not learn.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoLearner;

impl Hooks for NoLearner {}
