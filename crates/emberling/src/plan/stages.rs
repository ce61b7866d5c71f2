//! Running a plan on a record. Each stage is a function of its own, so that firmware links only those that its plan needs,
//! and a small core keeps each loop's values in registers.

use super::column::{Column, Kind};
use super::feature::{Feature, write_features};
use super::order;
use super::sentinel::Sentinel;
use super::step::apply_steps;
use super::tables::Plan;
use crate::error::Error;
use crate::fault::Fault;
use crate::record::{Cell, Flags, Value};
use crate::view::view_mut;

/// What a network takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    Code,
    Float,
}

/// One record on its way through a plan.
pub(crate) struct Pass<'a> {
    pub plan: &'a Plan<'a>,
    /// It is empty if the record is plain numbers.
    pub record: &'a [Value<'a>],
    pub slots: &'a mut [f32],
    /// The network's inputs that are yet to be written.
    pub inputs: &'a mut [u8],
    pub element: Element,
    pub flags: Flags,
}

/// It gives `None` for a malformed plan.
type Stage = fn(&mut Pass) -> Option<()>;
/// Gives a column's level for a name.
type LookUp = fn(&Plan, usize, &str, &mut Flags) -> f32;

/// The stages that a firmware has, in the order of their [`Operator`](crate::operator::Operator)s.
#[repr(C)]
pub(crate) struct Stages {
    pub names: Option<LookUp>,
    pub sentinels: Option<Stage>,
    pub steps: Option<Stage>,
    pub vectors: Option<Stage>,
    pub encode: Option<Stage>,
    pub standardize: Option<Stage>,
    pub pieces: Option<Stage>,
}

impl Stages {
    pub const ALL: Self = Self {
        names: Some(look_up),
        sentinels: Some(fill_sentinels),
        steps: Some(compute_steps),
        vectors: Some(write_vectors),
        encode: Some(encode),
        standardize: Some(standardize),
        pieces: Some(write_pieces),
    };
}

impl Plan<'_> {
    /// Writes the standardized inputs of an f32 network.
    ///
    /// # Errors
    ///
    /// Those of [`Plan::evaluate`], and [`Error::FeatureCount`] if `inputs` is not [`Plan::width`] long.
    pub fn standardize(&self, record: &[Value], slots: &mut [f32], inputs: &mut [f32]) -> Result<Flags, Error> {
        self.check_width(inputs.len())?;
        self.run(record, slots, view_mut(inputs), Element::Float)
    }

    /// Writes the 8-bit inputs of an integer network. Byte vectors are copied as they are, with no float arithmetic.
    ///
    /// # Errors
    ///
    /// As for [`Plan::standardize`].
    pub fn encode(&self, record: &[Value], slots: &mut [f32], inputs: &mut [u8]) -> Result<Flags, Error> {
        self.check_width(inputs.len())?;
        self.run(record, slots, inputs, Element::Code)
    }

    /// Fills every slot from `record`, and stops short of clipping and scaling.
    ///
    /// # Errors
    ///
    /// [`Error::ColumnCount`], [`Error::WrongKind`] or [`Error::NotFinite`] for the record, and
    /// [`Error::BufferTooSmall`] if there are fewer than [`Plan::slots`].
    pub fn evaluate(&self, record: &[Value], slots: &mut [f32]) -> Result<Flags, Error> {
        Plan { vectors: &[], features: &[], pieces: &[], ..*self }.run(record, slots, &mut [], Element::Float)
    }

    fn run(&self, record: &[Value], slots: &mut [f32], inputs: &mut [u8], element: Element) -> Result<Flags, Error> {
        if slots.len() < self.slots() {
            return Err(Error::BufferTooSmall { needed: 4 * self.slots() as u32, given: 4 * slots.len() as u32 });
        }
        let mut pass = Pass { plan: self, record, slots, inputs, element, flags: Flags::default() };
        pass.run(&Stages::ALL, record).map_err(|fault| fault.explain(record.len()))?;
        Ok(pass.flags)
    }

    fn check_width(&self, inputs: usize) -> Result<(), Error> {
        let (expected, found) = (inputs as u32, self.width() as u32);
        if inputs == self.width() { Ok(()) } else { Err(Error::FeatureCount { expected, found }) }
    }
}

impl Pass<'_> {
    /// Fills the slots, and then writes the network's inputs.
    #[inline(always)]
    pub fn run(&mut self, stages: &Stages, record: &[impl Cell]) -> Result<(), Fault> {
        self.read_columns(stages, record)?;
        let (plan, features) =
            (self.plan, if self.element == Element::Float { stages.standardize } else { stages.encode });
        self.run_stage(plan.sentinels, stages.sentinels)?;
        self.run_stage(plan.steps, stages.steps)?;
        self.run_stage(plan.vectors, stages.vectors)?;
        self.run_stage(plan.features, features)?;
        self.run_stage(plan.pieces, stages.pieces)
    }

    #[inline(always)]
    fn run_stage(&mut self, table: &[u8], stage: Option<Stage>) -> Result<(), Fault> {
        if table.is_empty() || stage.is_some_and(|stage| stage(self).is_some()) {
            Ok(())
        } else {
            Err(Fault::Malformed)
        }
    }

    #[inline(never)]
    fn read_columns(&mut self, stages: &Stages, record: &[impl Cell]) -> Result<(), Fault> {
        let Self { plan, slots, flags, .. } = self;
        let columns = plan.columns.as_chunks().0;
        if record.len() != columns.len() {
            return Err(Fault::ColumnCount(columns.len() as u16));
        }
        let slots = slots.get_mut(..columns.len()).ok_or(Fault::Malformed)?;
        for (index, ((entry, cell), slot)) in columns.iter().zip(record).zip(slots).enumerate() {
            let (kind, size) = Column::kind_and_size(entry);
            let is_category = kind == Kind::Category as u16;
            *slot = match cell.value(is_category) {
                Value::Number(number) if kind <= Kind::Date as u16 && number.is_finite() => number,
                Value::Level(level) if is_category && level < size => f32::from(level),
                _ => {
                    core::hint::cold_path();
                    read_rare(plan, stages, flags, index, cell)?
                }
            };
        }
        Ok(())
    }
}

/// The slot of anything but a finite number or a known level.
#[inline(never)]
fn read_rare(plan: &Plan, stages: &Stages, flags: &mut Flags, index: usize, cell: &impl Cell) -> Result<f32, Fault> {
    let entry = plan.columns.as_chunks().0.get(index).ok_or(Fault::Malformed)?;
    let (kind, size) = Column::kind_and_size(entry);
    let (is_number, is_category) = (kind <= Kind::Date as u16, kind == Kind::Category as u16);
    Ok(match cell.value(is_category) {
        Value::Number(_) if is_number => return Err(Fault::NotFinite(index as u16)),
        Value::Bytes(bytes) if kind == Kind::Bytes as u16 && bytes.len() == usize::from(size) => 0.0,
        Value::Level(_) if is_category => note(&mut flags.unknown, index, f32::NAN),
        Value::Missing if is_number || is_category => note(&mut flags.missing, index, Column::fill(entry)),
        Value::Name(name) if is_category => stages.names.ok_or(Fault::UnknownKernel)?(plan, index, name, flags),
        _ => return Err(Fault::WrongKind(index as u16)),
    })
}

/// Raises `flag` for a column, unless an earlier one did, and passes its `slot` on.
#[inline(always)]
fn note(flag: &mut Option<u16>, column: usize, slot: f32) -> f32 {
    flag.get_or_insert(column as u16);
    slot
}

/// The slot of a category that is given by its name.
#[cfg_attr(feature = "c-symbols", unsafe(export_name = "emberling_operator_names"))]
fn look_up(plan: &Plan, index: usize, name: &str, flags: &mut Flags) -> f32 {
    match plan.column(index).map(|column| (plan.category(&column, name), column.fill)) {
        Some((Value::Level(level), _)) if level < u16::MAX => f32::from(level),
        Some((Value::Missing, fill)) => note(&mut flags.missing, index, fill),
        _ => note(&mut flags.unknown, index, f32::NAN),
    }
}

/// Gives each slot that holds a sentinel its column's fill value.
#[cfg_attr(feature = "c-symbols", unsafe(export_name = "emberling_operator_sentinels"))]
fn fill_sentinels(Pass { plan, slots, flags, .. }: &mut Pass) -> Option<()> {
    for Sentinel { column, value } in plan.sentinels() {
        let slot = slots.get_mut(usize::from(column))?;
        if order::equal(*slot, value) {
            *slot = Column::fill(plan.columns.as_chunks().0.get(usize::from(column))?);
            flags.missing = Some(flags.missing.map_or(column, |first| first.min(column)));
        }
    }
    Some(())
}

#[cfg_attr(feature = "c-symbols", unsafe(export_name = "emberling_operator_steps"))]
fn compute_steps(Pass { plan, slots, .. }: &mut Pass) -> Option<()> {
    apply_steps(plan.steps.as_chunks().0, plan.column_count(), slots)
}

/// Writes the inputs that columns of bytes give.
#[cfg_attr(feature = "c-symbols", unsafe(export_name = "emberling_operator_vectors"))]
fn write_vectors(Pass { plan, record, inputs, element, .. }: &mut Pass) -> Option<()> {
    for vector in plan.vectors() {
        let Value::Bytes(bytes) = *record.get(usize::from(vector.column))? else { return None };
        if *element == Element::Float {
            let own = view_mut(inputs.split_off_mut(..4 * bytes.len())?);
            own.iter_mut().zip(bytes).for_each(|(input, &byte)| *input = vector.standardize(byte));
        } else {
            inputs.split_off_mut(..bytes.len())?.iter_mut().zip(bytes).for_each(|(input, &byte)| *input = byte);
        }
    }
    Some(())
}

#[cfg_attr(feature = "c-symbols", unsafe(export_name = "emberling_operator_encode"))]
fn encode(Pass { plan, slots, inputs, flags, .. }: &mut Pass) -> Option<()> {
    write_features(plan.features, slots, inputs, &mut flags.clipped)
}

#[cfg_attr(feature = "c-symbols", unsafe(export_name = "emberling_operator_standardize"))]
fn standardize(Pass { plan, slots, inputs, flags, .. }: &mut Pass) -> Option<()> {
    write_features::<f32>(plan.features, slots, view_mut(inputs), &mut flags.clipped)
}

/// Writes the inputs of the values that are cut into pieces, after those of the features.
#[cfg_attr(feature = "c-symbols", unsafe(export_name = "emberling_operator_pieces"))]
fn write_pieces(Pass { plan, slots, inputs, element, flags, .. }: &mut Pass) -> Option<()> {
    let (features, size) = (plan.features.len() / Feature::BYTES, if *element == Element::Float { 4 } else { 1 });
    let mut inputs = inputs.get_mut(features * size..)?;
    inputs.fill(0);
    for (index, pieces) in (features..).zip(plan.pieces()) {
        let own = inputs.split_off_mut(..pieces.width() * size)?;
        let is_clipped = pieces.spread(*slots.get(usize::from(pieces.slot))?, |input, share| match element {
            Element::Code => _ = own.get_mut(input).map(|code| *code = share.code()),
            Element::Float => _ = own.as_chunks_mut().0.get_mut(input).map(|it| *it = share.number().to_ne_bytes()),
        });
        if is_clipped {
            flags.clipped.get_or_insert(index as u16);
        }
    }
    Some(())
}
