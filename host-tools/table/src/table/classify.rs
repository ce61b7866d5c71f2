//! Judging a column's type from its name and its values.

use std::collections::HashSet;

use crate::cell::number;
use crate::dictionary::Dictionary;
use crate::survey::Tally;
use crate::{ColumnType, Decimal, NameHint};

/// Up to this many distinct values make a category, unless the column is named as an ID.
const FEW: usize = 12;
/// An ID with fewer values, such as one of three machines, cannot be spread over the parts of a split.
const MIN_ID_VALUES: usize = 5;

/// The type of a column whose values are all numbers.
pub(super) fn of_numbers(name: &str, values: &[f32]) -> ColumnType {
    let present = || values.iter().filter(|value| !value.is_nan());
    if present().any(|value| value.fract() != 0.0) {
        return ColumnType::Number;
    }
    let distinct = || present().map(|value| value.to_bits()).collect::<HashSet<_>>().len();
    let (least, most) = present().fold((f32::MAX, f32::MIN), |(least, most), &it| (least.min(it), most.max(it)));
    let count = present().count();
    // The rows may have been shuffled since they were counted. With `--missing 999`, the count has a gap.
    let counts_rows = values.len() > FEW
        && least.abs() <= 1.0
        && most - least + 1.0 == values.len() as f32
        && 10 * count >= 9 * values.len()
        && distinct() == count;
    // Nothing is numbered below -1, which stands for "none".
    let is_id = counts_rows || (least >= -1.0 && named_as_id(name, count, distinct));
    if is_id { ColumnType::Id } else { ColumnType::Number }
}

/// The type of any other column.
pub(super) fn of_text(name: &str, tally: &Tally, text: &Dictionary) -> ColumnType {
    let (present, distinct) = (tally.present as usize, text.distinct());
    let nearly_all = |count: u64| 10 * count >= 9 * tally.present || (count >= 2 && count + 1 == tally.present);
    let is_number =
        |text: &&str| [Decimal::Point, Decimal::Comma].iter().any(|&mark| number::parse(text, mark).is_some());
    if present == 0 {
        return ColumnType::Empty;
    }
    if tally.is_yes_no() {
        return ColumnType::YesNo;
    }
    // Eight digits are a date, such as 20241231, only if many rows agree.
    if nearly_all(tally.dates.readable) && (2 * tally.numbers.readable < tally.present || distinct > FEW) {
        return ColumnType::Date;
    }
    let words = || text.spellings().filter(|text| !is_number(text)).count();
    let strays = tally.present - tally.numbers.readable;
    // Many numbers beside a word or two, such as "error", are still measurements. A few numbers beside a word that
    // keeps coming, such as "4+", are a scale.
    let numeric = if distinct > 2 * FEW {
        nearly_all(tally.numbers.readable) || (tally.numbers.readable >= strays && words() <= 3)
    } else {
        nearly_all(tally.numbers.readable) && strays < 5
    };
    let whole = || text.spellings().all(|text| !text.contains(['.', ',']) || text.ends_with(".0"));
    if named_as_id(name, present, || distinct) && (!numeric || whole()) {
        return ColumnType::Id;
    }
    // A few hexadecimal values are a register's states.
    if tally.is_hex() && distinct > 2 * FEW {
        return ColumnType::Number;
    }
    if numeric {
        // Digits of one length that never repeat are account numbers. Times, which rise, are not.
        let length = text.spelling(0).len();
        let codes = distinct == present
            && distinct > FEW
            && text.spellings().all(|text| text.len() == length && number::is_digits(text));
        return if codes && !text.spellings().is_sorted() { ColumnType::Id } else { ColumnType::Number };
    }
    let spaces = text.spellings().map(|text| text.matches(' ').count()).sum::<usize>();
    if distinct > FEW && 2 * distinct > present {
        if 2 * spaces < distinct { ColumnType::Id } else { ColumnType::Text }
    } else if distinct > 100 && spaces >= 5 * distinct {
        ColumnType::Text
    } else {
        ColumnType::Category
    }
}

/// Whether the name says "ID", and the column is no category such as `class_id`.
fn named_as_id(name: &str, present: usize, distinct: impl FnOnce() -> usize) -> bool {
    let least = match NameHint::of(name) {
        Some(NameHint::Id) => MIN_ID_VALUES,
        Some(NameHint::KindId) => FEW + 1,
        _ => return false,
    };
    distinct() >= least.min(present)
}
