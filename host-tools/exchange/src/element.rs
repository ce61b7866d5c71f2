//! The types of number that tensors are stored in.

use half::{bf16, f16};

/// A type of number. Both formats store it little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    F16,
    Bf16,
    F32,
    F64,
    Bool,
    I32,
    I64,
}

impl Element {
    pub fn bytes(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::F32 | Self::I32 => 4,
            Self::F64 | Self::I64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    pub fn decode(self, bytes: &[u8]) -> Vec<f64> {
        fn each<const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> f64) -> Vec<f64> {
            bytes.as_chunks().0.iter().map(|&chunk| read(chunk)).collect()
        }
        match self {
            Self::F16 => each(bytes, |bytes| f16::from_le_bytes(bytes).into()),
            Self::Bf16 => each(bytes, |bytes| bf16::from_le_bytes(bytes).into()),
            Self::F32 => each(bytes, |bytes| f32::from_le_bytes(bytes).into()),
            Self::F64 => each(bytes, f64::from_le_bytes),
            Self::Bool => each(bytes, |[byte]| byte.into()),
            Self::I32 => each(bytes, |bytes| i32::from_le_bytes(bytes).into()),
            Self::I64 => each(bytes, |bytes| i64::from_le_bytes(bytes) as f64),
        }
    }

    /// What a cast to this type makes of `value`.
    pub fn round(self, value: f64) -> f64 {
        match self {
            Self::F16 => f16::from_f64(value).into(),
            Self::Bf16 => bf16::from_f64(value).into(),
            Self::F32 => (value as f32).into(),
            Self::F64 => value,
            Self::Bool => u8::from(value != 0.0).into(),
            Self::I32 | Self::I64 => value.trunc(),
        }
    }
}

/// The numbers as a network holds them.
pub(crate) fn narrow(numbers: &[f64]) -> Vec<f32> {
    numbers.iter().map(|&number| number as f32).collect()
}
