//! Scoring many records for throughput.

use core::num::NonZeroUsize;

use super::score::Score;
use super::single::Scorer;
use crate::error::Error;
use crate::executor::Executor;
use crate::image::{Description, Image, Node};
use crate::plan::Plan;
use crate::plan::stages::{Element, Pass};
use crate::record::{Flags, Value};
use crate::view::{view, view_mut};

/// Scores up to [`BatchScorer::ROWS`] records at a time, with the same bits as a [`Scorer`].
///
/// Rows go through the network a node at a time, so they share its weights in the cache, and on x86-64 in registers too.
/// That pays on a computer. A microcontroller gains nothing for the memory.
///
/// ```
/// use emberling::{BatchScorer, Error, Image, Value};
///
/// fn risks(image: &Image, records: &[Vec<Value>]) -> Result<Vec<f32>, Error> {
///     let (mut buffer, mut risks) = (vec![0; BatchScorer::ram_bytes(image)], Vec::new());
///     let mut batch = BatchScorer::new(image, &mut buffer)?;
///     for records in records.chunks(BatchScorer::ROWS) {
///         records.iter().try_for_each(|record| batch.push(record))?;
///         risks.extend(batch.score()?.filter_map(|score| score.probability()));
///     }
///     Ok(risks)
/// }
/// ```
pub struct BatchScorer<'a> {
    /// It runs the feature plan, in an arena of its own.
    scorer: Scorer<'a>,
    description: Description<'a>,
    /// An arena of `stride` words for each row. One more is the scratch memory of all, which so stays in the cache.
    arenas: &'a mut [u32],
    stride: NonZeroUsize,
    flags: [Flags; BatchScorer::ROWS],
    rows: usize,
}

impl<'a> BatchScorer<'a> {
    /// The most rows that wait for [`BatchScorer::score`].
    pub const ROWS: usize = 32;

    /// An odd number of cache lines, so that the rows do not compete for the same few sets of the cache.
    fn stride(image: &Image) -> usize {
        16 * (image.header.arena_words().div_ceil(16) | 1)
    }

    /// The size of the buffer that it needs, at any alignment.
    pub fn ram_bytes(image: &Image) -> usize {
        image.ram_bytes() + 4 * (Self::ROWS + 1) * Self::stride(image) + 3
    }

    /// Prepares to score. `buffer` holds at least [`BatchScorer::ram_bytes`], at any alignment and with any contents.
    ///
    /// # Errors
    ///
    /// As for [`Scorer::new`].
    pub fn new(image: &Image<'a>, buffer: &'a mut [u8]) -> Result<Self, Error> {
        let needed = Self::ram_bytes(image);
        let too_small = Error::BufferTooSmall { needed: needed as u32, given: buffer.len() as u32 };
        let parts = buffer.get_mut(..needed).and_then(|buffer| buffer.split_at_mut_checked(image.ram_bytes()));
        let (own, rows) = parts.ok_or(too_small)?;
        let (scorer, (_, arenas, _)) = (Scorer::new(image, own)?, bytemuck::pod_align_to_mut(rows));
        let stride = NonZeroUsize::new(Self::stride(image)).ok_or(Error::MalformedImage)?;
        Ok(Self { scorer, description: image.description(), arenas, stride, flags: Default::default(), rows: 0 })
    }

    /// Whether the rows must be scored before another is added.
    pub const fn is_full(&self) -> bool {
        self.rows == Self::ROWS
    }

    /// Adds a record, which has one value for each of the plan's columns. One that is refused leaves the others waiting.
    ///
    /// # Errors
    ///
    /// [`Error::BatchFull`], and [`Error::ColumnCount`], [`Error::WrongKind`] or [`Error::NotFinite`] for the record.
    pub fn push(&mut self, record: &[Value]) -> Result<(), Error> {
        self.add(|Scorer { image, executor, element, .. }, plan, inputs| {
            let mut pass = Pass {
                plan,
                record,
                slots: view_mut(executor.arena),
                inputs,
                element: *element,
                flags: Flags::default(),
            };
            pass.run(&image.operators.stages, record).map(|()| pass.flags).map_err(|fault| fault.explain(record.len()))
        })
    }

    /// Adds the 8-bit inputs of an integer network, as [`Plan::encode`](crate::Plan::encode) writes them.
    ///
    /// # Errors
    ///
    /// [`Error::BatchFull`], [`Error::WrongPrecision`] or [`Error::FeatureCount`].
    pub fn push_codes(&mut self, codes: &[u8]) -> Result<(), Error> {
        self.scorer.check_input(Element::Code, codes.len())?;
        self.add(|_, _, inputs| {
            inputs.get_mut(..codes.len()).ok_or(Error::MalformedImage)?.copy_from_slice(codes);
            Ok(Flags::default())
        })
    }

    /// Adds a row, whose inputs `write` fills in.
    #[inline(always)]
    fn add(&mut self, write: impl FnOnce(&mut Scorer, &Plan, &mut [u8]) -> Result<Flags, Error>) -> Result<(), Error> {
        let flags = self.flags.get_mut(self.rows).ok_or(Error::BatchFull)?;
        let arena = self.arenas.chunks_mut(self.stride.get()).nth(self.rows).unwrap_or_default();
        let inputs = view_mut(arena.get_mut(..self.scorer.input_words()).ok_or(Error::MalformedImage)?);
        *flags = write(&mut self.scorer, &self.description.plan, inputs)?;
        self.rows += 1;
        Ok(())
    }

    /// Scores the rows in the order that they were added, and leaves none waiting.
    ///
    /// # Errors
    ///
    /// [`Error::FeatureNotFinite`] if a feature of an f32 model overflows. All the rows are then dropped.
    pub fn score(&mut self) -> Result<impl ExactSizeIterator<Item = Score<'_>>, Error> {
        let (image, rows, stride) = (self.scorer.image, core::mem::take(&mut self.rows), self.stride.get());
        let (mut executor, mut logits) = (Executor { arena: self.arenas, ..self.scorer.executor }, 0..0);
        for node in image.nodes() {
            let [input, output, _] = node.offsets();
            let together = executor.arena.get_mut(..rows * stride).and_then(|words| node.run_together(words, stride));
            for row in together.ok_or(Error::MalformedImage)?..rows {
                let offsets = [input + row * stride, output + row * stride, Self::ROWS * stride];
                executor.run(&Node::new(node.spec(), offsets, node.layout, node.constants), &None)?;
            }
            logits = node.output_bytes();
        }
        let (head, rows) = (self.description.head(), self.arenas.chunks(stride).take(rows).zip(&self.flags));
        let logits = move |arena| view(view::<u32, u8>(arena).get(logits.clone()).unwrap_or_default());
        Ok(rows.map(move |(arena, &flags)| Score::new(head, logits(arena), flags)))
    }
}
