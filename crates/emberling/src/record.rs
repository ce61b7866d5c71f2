//! A record: one raw value for each of the model's columns, in the model's order.

use serde::{Deserialize, Serialize};

/// One raw value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Value<'a> {
    /// Not known. The column's fill value from the training rows takes its place.
    Missing,
    /// A finite number. A date is the number of days since 1970-01-01. One that training read as missing, such as -999
    /// after `--missing -999`, is missing here too.
    Number(f32),
    /// A category, by its index among the column's levels. An index past the last is an unknown category.
    Level(u16),
    /// A category, by name. Surrounding spaces and ASCII letter case do not count. A blank name is missing, and so is
    /// one that `--missing` named in training.
    Name(&'a str),
    /// A vector of bytes, such as the pixels of a picture.
    Bytes(&'a [u8]),
}

impl Value<'_> {
    /// A category that no column has.
    pub const UNKNOWN: Self = Self::Level(u16::MAX);
}

/// What a record can be made of.
pub(crate) trait Cell: Sized {
    /// The value that it stands for in a column.
    fn value(&self, is_category: bool) -> Value<'_>;

    /// The record, if it is one of values.
    fn values(record: &[Self]) -> &[Value<'_>];
}

impl Cell for Value<'_> {
    #[inline(always)]
    fn value(&self, _: bool) -> Value<'_> {
        *self
    }

    #[inline(always)]
    fn values(record: &[Self]) -> &[Value<'_>] {
        record
    }
}

/// NaN is a missing value, and a category is the index of its level.
impl Cell for f32 {
    #[inline(always)]
    fn value(&self, is_category: bool) -> Value<'_> {
        let level = *self as u32 as u16;
        match *self {
            number if number.is_nan() => Value::Missing,
            number if is_category => Value::Level(if f32::from(level) == number { level } else { u16::MAX }),
            number => Value::Number(number),
        }
    }

    #[inline(always)]
    fn values(_: &[Self]) -> &[Value<'_>] {
        &[]
    }
}

/// What was unusual about a record. Its score is defined all the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
// On a word, a small core copies it in registers and not with a call.
#[repr(align(4))]
pub struct Flags {
    /// The first column whose value was missing.
    pub missing: Option<u16>,
    /// The first column with a category that the training rows did not have.
    pub unknown: Option<u16>,
    /// The first feature that lay outside its training bounds and was clipped to them.
    pub clipped: Option<u16>,
}
