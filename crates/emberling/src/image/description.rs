//! Everything in an image but its nodes: what the outputs mean, and how a record becomes the inputs.

use core::ops::Range;
use core::slice;

use serde::{Deserialize, Serialize};

use super::header::{HEADER_BYTES, Header};
use crate::head::Head;
use crate::names::Names;
use crate::plan::Plan;
use crate::reader::Reader;
use crate::view::view;

/// What follows an image's header.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Description<'a> {
    /// Each head's record, as `docs/formats.md` specifies. [`Image::heads`](super::Image::heads) reads them.
    pub heads: &'a [u8],
    /// How a record becomes the network's inputs.
    pub plan: Plan<'a>,
}

impl<'a> Description<'a> {
    /// The byte that opens the records of a model with more than one head.
    pub const SEVERAL_HEADS: u8 = 4;

    /// How many of its sections have their length stored before them all, in a word each. The last takes the rest.
    pub const LENGTHS: usize = 8;

    /// Its sections, in the order that an image stores them.
    pub const fn sections(&self) -> [&'a [u8]; Description::LENGTHS + 1] {
        let Plan { text, columns, steps, vectors, features, sentinels, dialect, pieces } = self.plan;
        [self.heads, columns, steps, vectors, features, sentinels, dialect.0, pieces, text]
    }

    /// The meaning of all outputs together: that of the only head, or else [`Head::Raw`].
    #[inline(always)]
    pub fn head(&self) -> Head {
        read_head(self.heads)
    }

    /// The names of the classes, if there is one head.
    pub fn labels(&self) -> Names<'a> {
        self.only_head().map(|only| only.labels).unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn only_head(&self) -> Option<NamedHead<'a>> {
        let mut reader = Reader(Some(self.heads));
        Some(NamedHead::read(&mut reader)).filter(|_| reader.0.is_some())
    }

    /// The heads of a network with this many outputs. It ends early at a malformed one.
    pub fn named_heads(&self, outputs: usize) -> impl Iterator<Item = NamedHead<'a>> + use<'a> {
        let several = self.heads.strip_prefix(&[Self::SEVERAL_HEADS]);
        let (mut reader, mut start) = (Reader(Some(several.unwrap_or(self.heads))), 0_usize);
        core::iter::from_fn(move || {
            let named = NamedHead::read(&mut reader);
            // The last head takes the outputs that are left.
            let end = if reader.0?.is_empty() { outputs } else { several.and(start.checked_add(reader.varint()))? };
            Some(NamedHead { outputs: core::mem::replace(&mut start, end)..end, ..named })
        })
    }
}

/// All that lies between an image's header and its nodes, checked once so that each record finds its sections quickly.
#[derive(Clone, Copy)]
pub(crate) struct Sections<'a> {
    /// The length of each section. Their sum is at most the length of `bytes`.
    lengths: &'a [u32; Description::LENGTHS],
    bytes: &'a [u8],
}

impl<'a> Sections<'a> {
    pub const EMPTY: Self = Self { lengths: &[0; _], bytes: &[] };

    #[inline(always)]
    pub fn of(image: Header<'a>) -> Option<Self> {
        let (lengths, words) = image.split()?.0.get(HEADER_BYTES / 4..)?.split_first_chunk()?;
        let bytes: &[u8] = view(words);
        lengths.iter().try_fold(bytes.len(), |left, &length| left.checked_sub(length as usize))?;
        Some(Self { lengths, bytes })
    }

    #[inline(always)]
    pub fn description(self) -> Description<'a> {
        let (Range { start: mut next, end }, [a, b, c, d, e, f, g, h]) = (self.bytes.as_ptr_range(), self.lengths);
        // SAFETY: each length is taken once, and together they fit.
        let mut take = |&length: &u32| unsafe {
            let section = slice::from_raw_parts(next, length as usize);
            next = next.add(section.len());
            section
        };
        let (heads, columns, steps, vectors, features) = (take(a), take(b), take(c), take(d), take(e));
        let (sentinels, dialect, pieces) = (take(f), Names::new(take(g)), take(h));
        // SAFETY: that is what is left of the bytes.
        let text = unsafe { slice::from_raw_parts(next, end.offset_from_unsigned(next)) };
        Description { heads, plan: Plan { text, columns, steps, vectors, features, sentinels, dialect, pieces } }
    }
}

/// The [`Head`] at the start of `bytes`, in postcard's encoding.
#[inline(always)]
fn read_head(bytes: &[u8]) -> Head {
    let Some((kind, numbers)) = bytes.split_first() else { return Head::Raw };
    let float = |&bytes| f32::from_le_bytes(bytes);
    match (kind, numbers.as_chunks().0) {
        (1, [a, b, c, ..]) => Head::Binary { threshold: float(a), slope: float(b), offset: float(c) },
        (2, [a, ..]) => Head::Classes { slope: float(a) },
        (3, [a, b, ..]) => Head::Regression { mean: float(a), deviation: float(b) },
        _ => Head::Raw,
    }
}

/// One of the things that a model predicts, from a run of the network's outputs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NamedHead<'a> {
    /// What its outputs mean.
    pub head: Head,
    /// Which of the network's outputs are its own.
    pub outputs: Range<usize>,
    /// The name of its target column, then that of the ID column if there is one.
    pub columns: Names<'a>,
    /// The names of its classes.
    pub labels: Names<'a>,
    /// What the validation rows looked like.
    pub expected: Option<Expected>,
}

impl<'a> NamedHead<'a> {
    /// Reads one record, which does not say which outputs are its own.
    #[inline(always)]
    pub(super) fn read(reader: &mut Reader<'a>) -> Self {
        let head = read_head(reader.0.unwrap_or_default());
        reader.variant(&[0, 12, 4, 8]);
        let expected = reader.variant(&[0, 20]).as_chunks().0.first_chunk().map(|numbers| {
            let [missing, unknown, clipped, answer_mean, answer_deviation] = numbers.map(f32::from_le_bytes);
            Expected { missing, unknown, clipped, answer_mean, answer_deviation }
        });
        Self { head, outputs: 0..0, expected, columns: Names::new(reader.bytes()), labels: Names::new(reader.bytes()) }
    }

    /// The name of the column that it predicts.
    pub fn target(&self) -> &'a str {
        self.columns.get(0).unwrap_or_default()
    }
}

/// What the validation rows looked like, to compare with what a device sees later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Expected {
    /// The share of rows with a missing value.
    pub missing: f32,
    /// The share of rows with an unknown category.
    pub unknown: f32,
    /// The share of rows with a clipped feature.
    pub clipped: f32,
    /// The mean of the probability, or of a regression's value.
    pub answer_mean: f32,
    /// Its standard deviation.
    pub answer_deviation: f32,
}
