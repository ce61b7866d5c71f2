//! Numbers as people and spreadsheets write them.

use super::time;
use crate::Decimal;

/// A longer text is a plain number, or none. No date is longer either.
pub(crate) const LONGEST_FORMATTED: usize = 64;

/// The number that `text` spells with this decimal mark. NaN and infinity are returned, for the caller to refuse.
#[inline]
pub(crate) fn parse(text: &str, decimal: Decimal) -> Option<f64> {
    match fast_float2::parse(text) {
        Ok(number) if decimal == Decimal::Point || !text.contains('.') => Some(number),
        _ => parse_formatted(text, decimal),
    }
}

/// Reads thousands separators, a currency sign, a percent sign, the accountant's ways to write a minus, and times.
fn parse_formatted(text: &str, decimal: Decimal) -> Option<f64> {
    if text.len() > LONGEST_FORMATTED || !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    if let Some(days) = time::parse(text) {
        return Some(days);
    }
    let text = without_currency(text);
    let minus = ['-', '\u{2212}', '\u{2013}'];
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let (sign, text) = match bracketed.or(text.strip_prefix(minus)).or(text.strip_suffix('-')) {
        Some(rest) => (-1.0, rest),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    };
    let text = without_currency(text);
    let (text, power) = text.strip_suffix('%').map_or((text, ""), |rest| (rest.trim_end(), "e-2"));
    let (text, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let mark = if decimal == Decimal::Point { '.' } else { ',' };
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let whole = ungrouped(whole)?;
    if !is_digits(fraction) {
        return None;
    }
    fast_float2::parse::<f64, _>(format!("{whole}.{fraction}{exponent}{power}")).ok().map(|number| sign * number)
}

/// A reading such as `0x0D9C`. One with more digits than f32 holds is an address or a hash.
pub(crate) fn parse_hex(text: &str) -> Option<f64> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).filter(|digits| digits.len() <= 6)?;
    u32::from_str_radix(digits, 16).ok().map(f64::from)
}

fn without_currency(text: &str) -> &str {
    let signs = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪'];
    text.strip_prefix(signs).or(text.strip_suffix(signs)).unwrap_or(text).trim()
}

/// The digits of a whole number, if any separators stand where thousands (or Indian lakhs) put them.
fn ungrouped(whole: &str) -> Option<String> {
    let Some(separator) = whole.chars().find(|c| !c.is_ascii_digit()) else { return Some(whole.to_owned()) };
    let groups: Vec<&str> = whole.split(separator).collect();
    let [first, middle @ .., last] = groups.as_slice() else { return None };
    let all = |length: usize| middle.iter().all(|group| group.len() == length);
    let sound = matches!(separator, ',' | '.' | ' ' | '\'' | '\u{2019}' | '\u{a0}' | '\u{202f}' | '\u{2009}')
        && groups.iter().all(|group| is_digits(group))
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && (all(3) || (separator == ',' && first.len() < 3 && all(2)));
    sound.then(|| groups.concat())
}

pub(crate) fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
