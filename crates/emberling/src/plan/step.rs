//! The arithmetic between raw columns and features.
//!
//! Every operator is exact or correctly rounded in IEEE 754, so all cores give the same bits, with or without an FPU.

use super::entry::{entry, word};
use super::order;

/// What a step computes from its two operands. A comparison gives 1 or 0, and 0 if either side is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// `left + right`
    Add = 0,
    /// `left - right`
    Subtract = 1,
    /// `left * right`
    Multiply = 2,
    /// `left / right`
    Divide = 3,
    /// `left == right`
    Equal = 4,
    /// `left > right`
    Greater = 5,
    /// `left < right`
    Less = 6,
    /// `right` if it is smaller, or else `left`.
    Min = 7,
    /// `right` if it is larger, or else `left`.
    Max = 8,
    /// `right` if `left` is NaN, or else `left`.
    Otherwise = 9,
    /// `left / right`, rounded down to a whole number.
    FloorDivide = 10,
    /// About `log2(1 + |left * right|)`, with the sign of `left`: exact at powers of two and linear between them.
    Compress = 11,
}

impl Operator {
    /// The result for two values.
    #[inline(always)]
    pub fn apply(self, left: f32, right: f32) -> f32 {
        let choose = |take_right: bool| if take_right { right } else { left };
        let truth = |holds: bool| if holds { 1.0 } else { 0.0 };
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Equal => truth(order::equal(left, right)),
            Self::Greater => truth(order::less(right, left)),
            Self::Less => truth(order::less(left, right)),
            Self::Min => choose(order::less(right, left)),
            Self::Max => choose(order::less(left, right)),
            Self::Otherwise => choose(order::is_nan(left)),
            Self::FloorDivide => libm::floorf(left / right),
            Self::Compress => compress(left, right),
        }
    }
}

/// A float's bits, read as an integer, are its logarithm in fixed point.
fn compress(value: f32, gain: f32) -> f32 {
    let magnitude = 1.0 + (value * gain).abs();
    if order::is_nan(magnitude) {
        return magnitude;
    }
    (magnitude.to_bits().wrapping_sub(1f32.to_bits()) as f32 / (1u32 << 23) as f32).copysign(value)
}

/// The right side of a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    /// An earlier slot.
    Slot(u16),
    /// A constant.
    Constant(f32),
}

/// One computation, whose result fills the next slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// What to compute.
    pub operator: Operator,
    /// The slot of the left side.
    pub left: u16,
    /// The right side.
    pub right: Operand,
}

const CONSTANT: u32 = 1 << 8;

impl Step {
    /// The size of a table entry.
    pub const BYTES: usize = 8;

    /// This step as a table entry.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let (mode, right) = match self.right {
            Operand::Slot(slot) => (0, u32::from(slot)),
            Operand::Constant(value) => (CONSTANT, value.to_bits()),
        };
        entry(&[self.operator as u32 | mode | u32::from(self.left) << 16, right])
    }

    #[inline(always)]
    pub(super) fn decode(bytes: &[u8; Self::BYTES]) -> Option<Self> {
        let (first, right) = (word(bytes, 0), word(bytes, 1));
        let operator = match first as u8 {
            0 => Operator::Add,
            1 => Operator::Subtract,
            2 => Operator::Multiply,
            3 => Operator::Divide,
            4 => Operator::Equal,
            5 => Operator::Greater,
            6 => Operator::Less,
            7 => Operator::Min,
            8 => Operator::Max,
            9 => Operator::Otherwise,
            10 => Operator::FloorDivide,
            11 => Operator::Compress,
            _ => return None,
        };
        let right =
            if first & CONSTANT == 0 { Operand::Slot(right as u16) } else { Operand::Constant(f32::from_bits(right)) };
        Some(Self { operator, left: (first >> 16) as u16, right })
    }

    pub(super) fn reads_below(&self, slot: usize) -> bool {
        usize::from(self.left) < slot && !matches!(self.right, Operand::Slot(right) if usize::from(right) >= slot)
    }

    #[inline(always)]
    fn apply(&self, slots: &[f32]) -> Option<f32> {
        let right = match self.right {
            Operand::Slot(slot) => *slots.get(usize::from(slot))?,
            Operand::Constant(value) => value,
        };
        Some(self.operator.apply(*slots.get(usize::from(self.left))?, right))
    }
}

/// Fills the slots from `first` on, one for each entry.
#[inline(always)]
pub(super) fn apply_steps(entries: &[[u8; Step::BYTES]], first: usize, slots: &mut [f32]) -> Option<()> {
    for (slot, entry) in (first..).zip(entries) {
        *slots.get_mut(slot)? = Step::decode(entry)?.apply(slots)?;
    }
    Some(())
}
