//! What the integers or bytes of a Parquet column stand for.
//!
//! Parquet's own types mostly say. It has none for a duration or for whole seconds, so writers that are built on Arrow,
//! such as pandas and Polars, store plain integers and keep the unit in an Arrow schema among the file's metadata.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use num_bigint::BigInt;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::ColumnDescriptor;
use planus::ReadAsRoot;
use polars_arrow_format::ipc::{self as arrow, FieldRef, MessageHeaderRef, MessageRef, TypeRef};

use super::grid::Owned;
use crate::cell::time::DAY_SECONDS;
use crate::cell::{Cell, hex};

/// Bytes that are no text are spelled in hexadecimal up to this length, since they may be an ID. No decimal is longer.
const LONGEST_CODE: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Plain,
    Unsigned,
    Decimal {
        scale: i32,
    },
    Moment {
        ticks_a_second: f64,
    },
    Day,
    /// A time of day, or a duration.
    Time {
        ticks_a_second: f64,
    },
    Interval,
    Half,
    Uuid,
}

impl Meaning {
    /// The meaning of each column of a file.
    pub fn of_columns(file: &FileMetaData) -> Result<Vec<Self>, &'static str> {
        const DAMAGED: &str = "its Arrow schema, which has the units of durations, is damaged";
        let entry = file.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "ARROW:schema");
        let message = entry.and_then(|entry| entry.value.as_ref()).map(|text| BASE64_STANDARD.decode(text));
        let message = message.transpose().map_err(|_| DAMAGED)?;
        let fields = message.as_deref().map_or(Ok(HashMap::new()), arrow_fields).map_err(|_| DAMAGED)?;
        let meaning = |column: &ColumnDescriptor| match Self::in_parquet(column) {
            Self::Plain => Self::in_arrow(column.path().parts(), &fields).map_err(|_| DAMAGED),
            stated => Ok(stated),
        };
        file.schema_descr().columns().iter().map(|column| meaning(column)).collect()
    }

    fn in_parquet(column: &ColumnDescriptor) -> Self {
        use ConvertedType as Old;
        match (column.converted_type(), column.logical_type_ref()) {
            (_, Some(LogicalType::Timestamp(time))) if time.unit == TimeUnit::NANOS => {
                Self::Moment { ticks_a_second: 1e9 }
            }
            (_, Some(LogicalType::Time(time))) if time.unit == TimeUnit::NANOS => Self::Time { ticks_a_second: 1e9 },
            (_, Some(LogicalType::Float16)) => Self::Half,
            (_, Some(LogicalType::Uuid)) => Self::Uuid,
            (Old::DATE, _) => Self::Day,
            (Old::TIMESTAMP_MILLIS, _) => Self::Moment { ticks_a_second: 1e3 },
            (Old::TIMESTAMP_MICROS, _) => Self::Moment { ticks_a_second: 1e6 },
            (Old::TIME_MILLIS, _) => Self::Time { ticks_a_second: 1e3 },
            (Old::TIME_MICROS, _) => Self::Time { ticks_a_second: 1e6 },
            (Old::INTERVAL, _) => Self::Interval,
            (Old::DECIMAL, _) => Self::Decimal { scale: column.type_scale() },
            (Old::UINT_32 | Old::UINT_64, _) => Self::Unsigned,
            _ => Self::Plain,
        }
    }

    /// `path` names a column, after any structs that it lies in.
    fn in_arrow(path: &[String], fields: &HashMap<&str, FieldRef>) -> planus::Result<Self> {
        let mut field = path.first().and_then(|name| fields.get(name.as_str())).copied();
        for name in path.iter().skip(1) {
            let children = field.map(|outer| outer.children()).transpose()?.flatten().into_iter().flatten();
            field = children.flatten().find(|child| child.name().is_ok_and(|own| own == Some(name)));
        }
        let ticks = |unit| match unit {
            arrow::TimeUnit::Second => 1.0,
            arrow::TimeUnit::Millisecond => 1e3,
            arrow::TimeUnit::Microsecond => 1e6,
            arrow::TimeUnit::Nanosecond => 1e9,
        };
        // A type that is newer than the decoder is an error to it, and is no time.
        Ok(match field.and_then(|field| field.type_().ok()?) {
            Some(TypeRef::Duration(kind)) => Self::Time { ticks_a_second: ticks(kind.unit()?) },
            Some(TypeRef::Time(kind)) => Self::Time { ticks_a_second: ticks(kind.unit()?) },
            Some(TypeRef::Timestamp(kind)) => Self::Moment { ticks_a_second: ticks(kind.unit()?) },
            Some(TypeRef::Date(kind)) if kind.unit()? == arrow::DateUnit::Millisecond => {
                Self::Moment { ticks_a_second: 1e3 }
            }
            _ => Self::Plain,
        })
    }

    /// The cell for an integer, whose bits are given as both kinds.
    pub fn integer(self, signed: i128, unsigned: u64) -> Owned {
        match self {
            Self::Unsigned => Owned::integer(unsigned.into()),
            // f64 holds both numbers exactly, so the quotient is the one that the digits spell.
            Self::Decimal { scale: scale @ 1..=22 } if signed.unsigned_abs() < 1 << 53 => {
                Owned::Number(signed as f64 / 10i128.pow(scale as u32) as f64)
            }
            Self::Decimal { scale: scale @ 1.. } => decimal(&signed.to_string(), scale),
            Self::Day => Owned::Date(signed as f64),
            Self::Moment { ticks_a_second } => Owned::Date(signed as f64 / (ticks_a_second * DAY_SECONDS)),
            Self::Time { ticks_a_second } => Owned::Number(signed as f64 / (ticks_a_second * DAY_SECONDS)),
            _ => Owned::integer(signed),
        }
    }

    pub fn bytes(self, bytes: &[u8]) -> Owned {
        match (self, bytes.len()) {
            (Self::Half, 2) => Owned::Number(half::f16::from_le_bytes([bytes[0], bytes[1]]).into()),
            (Self::Decimal { scale }, 1..=LONGEST_CODE) => {
                let digits = BigInt::from_signed_bytes_be(bytes);
                i128::try_from(&digits).map_or_else(|_| decimal(&digits.to_string(), scale), |it| self.integer(it, 0))
            }
            // Months, days and milliseconds. A month counts as 30 days, as it does in the databases that write these.
            (Self::Interval, 12) => {
                let part = |index: usize| f64::from(u32::from_le_bytes(bytes.as_chunks().0[index]));
                Owned::Number(30.0 * part(0) + part(1) + part(2) / (1e3 * DAY_SECONDS))
            }
            (Self::Uuid, 16) => Owned::text([0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-")),
            _ => match str::from_utf8(bytes) {
                Ok(text) => Owned::text(text),
                Err(_) if bytes.len() <= LONGEST_CODE => Owned::text(hex(bytes)),
                Err(_) => Owned::text(Cell::Bytes(bytes).text()),
            },
        }
    }
}

/// A decimal of more digits than f64 has, of which the last `scale` are its fraction. A whole one may be an ID.
fn decimal(digits: &str, scale: i32) -> Owned {
    match format!("{digits}e-{scale}").parse() {
        Ok(number) if scale > 0 => Owned::Number(number),
        _ => Owned::text(digits),
    }
}

/// The outermost fields of an Arrow schema, by name.
fn arrow_fields(message: &[u8]) -> planus::Result<HashMap<&str, FieldRef<'_>>> {
    // The message's length comes first, and since Arrow 0.15 a marker before that.
    let start = if message.starts_with(&[0xff; 4]) { 8 } else { 4 };
    let fields = match MessageRef::read_as_root(message.get(start..).unwrap_or_default())?.header()? {
        Some(MessageHeaderRef::Schema(schema)) => schema.fields()?,
        _ => None,
    };
    fields.into_iter().flatten().map(|field| field.and_then(|it| Ok((it.name()?.unwrap_or_default(), it)))).collect()
}
