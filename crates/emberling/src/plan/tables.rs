//! The tables of a plan: reading and checking them.

use serde::Serialize;

use super::column::{Column, Kind};
use super::feature::{Feature, Quantization, Vector};
use super::pieces::Pieces;
use super::sentinel::Sentinel;
use super::step::Step;
use crate::error::Error;
use crate::names::{Names, spells, trimmed};
use crate::reader::Reader;
use crate::record::Value;

/// A feature plan, read in place. Each table is a run of little-endian entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Plan<'a> {
    pub(crate) text: &'a [u8],
    pub(crate) columns: &'a [u8],
    pub(crate) steps: &'a [u8],
    pub(crate) vectors: &'a [u8],
    pub(crate) features: &'a [u8],
    pub(crate) sentinels: &'a [u8],
    pub(crate) dialect: Names<'a>,
    /// A plan of version 1 ends before it.
    #[serde(skip_serializing_if = "<[u8]>::is_empty")]
    pub(crate) pieces: &'a [u8],
}

impl<'a> Plan<'a> {
    /// Joins encoded tables into a plan. `text` holds each column's name and levels, as [`Names`].
    ///
    /// # Errors
    ///
    /// [`Error::MalformedPlan`] if an entry is out of range, or reads a slot or column that is not there.
    pub fn new(
        text: &'a [u8],
        columns: &'a [[u8; Column::BYTES]],
        steps: &'a [[u8; Step::BYTES]],
        vectors: &'a [[u8; Vector::BYTES]],
        features: &'a [[u8; Feature::BYTES]],
    ) -> Result<Self, Error> {
        Self {
            text,
            columns: columns.as_flattened(),
            steps: steps.as_flattened(),
            vectors: vectors.as_flattened(),
            features: features.as_flattened(),
            ..Self::default()
        }
        .checked()
    }

    /// This plan, with what was stated about the table that it was fitted on.
    ///
    /// # Errors
    ///
    /// [`Error::MalformedPlan`] if a sentinel's column holds no numbers or dates.
    pub fn with_dialect(self, dialect: Names<'a>, sentinels: &'a [[u8; Sentinel::BYTES]]) -> Result<Self, Error> {
        Self { dialect, sentinels: sentinels.as_flattened(), ..self }.checked()
    }

    /// This plan, with other features.
    ///
    /// # Errors
    ///
    /// As for [`Plan::new`].
    pub fn with_features(self, features: &'a [[u8; Feature::BYTES]]) -> Result<Self, Error> {
        Self { features: features.as_flattened(), ..self }.checked()
    }

    /// This plan, with a table of entries from [`Pieces::to_bytes`].
    ///
    /// # Errors
    ///
    /// As for [`Plan::new`].
    pub fn with_pieces(self, pieces: &'a [u8]) -> Result<Self, Error> {
        Self { pieces, ..self }.checked()
    }

    /// Reads and checks a plan in postcard's encoding.
    ///
    /// # Errors
    ///
    /// [`Error::MalformedPlan`] if an entry is out of range, or reads a slot or column that is not there.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self, Error> {
        let mut reader = Reader(Some(bytes));
        let mut plan = Self::read(&mut reader);
        if reader.0.is_some_and(|rest| !rest.is_empty()) {
            plan.pieces = reader.bytes();
        }
        reader.0.map_or(Err(Error::MalformedPlan), |_| plan.checked())
    }

    /// Reads postcard's encoding as far as version 1 has it, and checks nothing.
    #[inline(always)]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Self {
        let (text, columns, steps, vectors) = (reader.bytes(), reader.bytes(), reader.bytes(), reader.bytes());
        let (features, sentinels, dialect) = (reader.bytes(), reader.bytes(), Names::new(reader.bytes()));
        Self { text, columns, steps, vectors, features, sentinels, dialect, pieces: &[] }
    }

    fn checked(self) -> Result<Self, Error> {
        self.check().map(|()| self)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let columns = self.column_count();
        let (slots, text_bytes) = (self.slots(), self.text.len() as u32);
        let is_whole = |table: &[u8], bytes| table.len().is_multiple_of(bytes);
        let kind = |column: u16| {
            self.columns.as_chunks().0.get(usize::from(column)).map(|entry| Column::kind_and_size(entry).0)
        };
        let is_valid = is_whole(self.columns, Column::BYTES)
            && is_whole(self.steps, Step::BYTES)
            && is_whole(self.vectors, Vector::BYTES)
            && is_whole(self.features, Feature::BYTES)
            && is_whole(self.sentinels, Sentinel::BYTES)
            && slots.max(self.width()) <= usize::from(u16::MAX)
            && self.columns.as_chunks().0.iter().all(|entry| {
                Column::decode(entry)
                    .is_some_and(|column| column.text_start <= column.text_end && column.text_end <= text_bytes)
            })
            && (columns..)
                .zip(self.steps.as_chunks().0)
                .all(|(slot, entry)| Step::decode(entry).is_some_and(|step| step.reads_below(slot)))
            && self.vectors().all(|vector| self.vector_length(&vector) > 0)
            && self.sentinels().all(|sentinel| kind(sentinel.column).is_some_and(|kind| kind <= Kind::Date as u16))
            && self.features().all(|feature| usize::from(feature.slot) < slots && feature.is_valid())
            && self.pieces().try_fold(0, |bytes, pieces| {
                let is_valid = usize::from(pieces.slot) < slots && pieces.is_valid();
                is_valid.then_some(bytes + Pieces::HEADER_BYTES + size_of_val(pieces.knots))
            }) == Some(self.pieces.len());
        if is_valid { Ok(()) } else { Err(Error::MalformedPlan) }
    }

    /// The raw columns, in the order of a record's values.
    pub fn columns(&self) -> impl Iterator<Item = Column> + use<'a> {
        self.columns.as_chunks().0.iter().map_while(Column::decode)
    }

    /// How many values a record has.
    pub const fn column_count(&self) -> usize {
        self.columns.len() / Column::BYTES
    }

    /// The column at `index`.
    pub fn column(&self, index: usize) -> Option<Column> {
        self.columns.as_chunks().0.get(index).and_then(Column::decode)
    }

    /// The name of one of this plan's columns.
    pub fn name(&self, column: &Column) -> &'a str {
        self.names(column).get(0).unwrap_or_default()
    }

    /// The levels of one of this plan's category columns.
    pub fn levels(&self, column: &Column) -> Names<'a> {
        self.names(column).rest().unwrap_or_default()
    }

    /// What a [`Value::Name`] stands for in one of this plan's category columns: a [`Value::Level`], [`Value::Missing`] or
    /// [`Value::UNKNOWN`]. To look a name up once is faster than to score it in every record.
    #[inline(always)]
    pub fn category(&self, column: &Column, name: &str) -> Value<'static> {
        let name = trimmed(name);
        match self.names(column).rest().and_then(|levels| levels.find(name)) {
            Some(level) if level < usize::from(column.size) => Value::Level(level as u16),
            _ if self.means_missing(name) => Value::Missing,
            _ => Value::UNKNOWN,
        }
    }

    /// The computations between columns and features.
    pub fn steps(&self) -> impl Iterator<Item = Step> + use<'a> {
        self.steps.as_chunks().0.iter().map_while(Step::decode)
    }

    pub(crate) fn has_category(&self) -> bool {
        self.columns.as_chunks().0.iter().any(|entry| Column::kind_and_size(entry).0 == Kind::Category as u16)
    }

    /// The byte vectors, which are the network's first inputs.
    pub fn vectors(&self) -> impl ExactSizeIterator<Item = Vector> + Clone + use<'a> {
        self.vectors.as_chunks().0.iter().map(Vector::decode)
    }

    /// The single numbers, which are the network's next inputs.
    pub fn features(&self) -> impl ExactSizeIterator<Item = Feature> + Clone + use<'a> {
        self.features.as_chunks().0.iter().map(Feature::decode)
    }

    /// The values that are cut into pieces, which give the network's last inputs.
    pub fn pieces(&self) -> impl Iterator<Item = Pieces<'a>> + Clone + use<'a> {
        let mut table = self.pieces;
        core::iter::from_fn(move || Pieces::take(&mut table))
    }

    /// The slot of each feature and then of each value in pieces. [`Flags::clipped`](crate::Flags::clipped) counts these.
    pub fn input_slots(&self) -> impl Iterator<Item = u16> + use<'a> {
        self.features().map(|feature| feature.slot).chain(self.pieces().map(|pieces| pieces.slot))
    }

    /// The numbers that mean "not known", column by column.
    pub fn sentinels(&self) -> impl ExactSizeIterator<Item = Sentinel> + use<'a> {
        self.sentinels.as_chunks().0.iter().map(Sentinel::decode)
    }

    /// What was stated about the spelling of the training table, each as `key=value`, such as `missing=-999`.
    pub const fn dialect(&self) -> Names<'a> {
        self.dialect
    }

    /// How many f32 slots the plan works in.
    pub fn slots(&self) -> usize {
        self.column_count() + self.steps.len() / Step::BYTES
    }

    /// How many inputs the plan gives the network.
    pub fn width(&self) -> usize {
        let singles = self.features.len() / Feature::BYTES + self.shares();
        self.vectors().fold(singles, |width, vector| width.saturating_add(self.vector_length(&vector)))
    }

    /// Whether it has one column, whose bytes are all of the network's inputs.
    pub fn is_one_vector(&self) -> bool {
        let others = self.features.len() | self.pieces.len();
        (self.columns.len(), self.vectors.len(), others) == (Column::BYTES, Vector::BYTES, 0)
    }

    /// For each network input, how its 8-bit code relates to its standardized value.
    pub fn quantizations(&self) -> impl Iterator<Item = Quantization> + Clone + use<'a> {
        let plan = *self;
        let bytes = self
            .vectors()
            .flat_map(move |vector| core::iter::repeat_n(vector.quantization(), plan.vector_length(&vector)));
        let shares = core::iter::repeat_n(Pieces::QUANTIZATION, self.shares());
        bytes.chain(self.features().map(|feature| feature.quantization())).chain(shares)
    }

    /// How many inputs the pieces give.
    #[inline(never)]
    fn shares(&self) -> usize {
        self.pieces().map(|pieces| pieces.width()).sum()
    }

    /// Whether `name` is blank, or a spelling of a missing value that was stated for training.
    #[inline(never)]
    fn means_missing(&self, name: &[u8]) -> bool {
        let mut spellings = self.dialect.raw().filter_map(|entry| entry.strip_prefix(b"missing="));
        name.is_empty() || spellings.any(|spelling| spelling.len() == name.len() && spells(spelling, name, &mut true))
    }

    fn names(&self, column: &Column) -> Names<'a> {
        Names::new(self.text.get(column.text()).unwrap_or_default())
    }

    fn vector_length(&self, vector: &Vector) -> usize {
        self.column(vector.column.into())
            .filter(|column| column.kind == Kind::Bytes)
            .map_or(0, |column| usize::from(column.size))
    }
}
