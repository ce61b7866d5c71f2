//! Times of day and durations. In every format both are numbers of days, as a spreadsheet stores them.

use jiff::{Span, SpanRelativeTo};

pub(crate) const DAY_SECONDS: f64 = 86_400.0;

/// The days that `text` spells: `08:30`, `8:30:15 PM`, `-36:15:00`, or as Python prints it, `2 days 00:06:53`.
pub(crate) fn parse(text: &str) -> Option<f64> {
    // Every ID and every level comes here, and searching for a word is slow.
    if !text.bytes().any(|byte| matches!(byte, b':' | b'y')) {
        return None;
    }
    let seconds = match text.split_once(" day") {
        Some((days, rest)) => {
            let clock = rest.strip_prefix('s').unwrap_or(rest).trim_start_matches([',', ' ', '+']);
            f64::from(days.parse::<i32>().ok()?) * DAY_SECONDS + if clock.is_empty() { 0.0 } else { elapsed(clock)? }
        }
        None => match text.strip_prefix('-') {
            Some(clock) => -elapsed(clock)?,
            None => elapsed(text)?,
        },
    };
    Some(seconds / DAY_SECONDS)
}

/// The days in an ISO 8601 duration such as `PT10H46M00S`, which is how OpenDocument stores a time.
pub(crate) fn parse_iso(text: &str) -> Option<f64> {
    let duration = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Some(duration.as_secs_f64() / DAY_SECONDS)
}

/// The seconds in a time of day, or in hours and minutes that go past a day.
fn elapsed(text: &str) -> Option<f64> {
    let (hours, rest) = text.split_once(':')?;
    // Minutes have two digits, unlike a ratio such as 1:4. And `08:00-12:00` is a shift, not a time with an offset.
    let is_other = small(rest.get(..2)?).is_none() || rest.contains('-');
    if is_other || !rest.is_ascii() || hours.len() > 4 || !hours.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let hours: u16 = hours.parse().ok()?;
    let seconds = seconds_of_day(&format!("{}:{}", hours % 24, rest.replace(',', ".")))?;
    Some(f64::from(hours / 24) * DAY_SECONDS + seconds.rem_euclid(DAY_SECONDS))
}

/// Seconds since midnight UTC, from ASCII.
pub(super) fn seconds_of_day(text: &str) -> Option<f64> {
    let (clock, rest) = text.split_at(text.find(|c: char| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(text.len()));
    let mut parts = clock.splitn(3, ':');
    let (hour, minute) = (small(parts.next()?)?, small(parts.next()?)?);
    let second: f64 = parts.next().map_or(Some(0.0), |part| part.parse().ok())?;
    let rest = rest.trim().to_ascii_lowercase();
    let (hour, zone) = match rest.split_at_checked(2) {
        Some(("am", zone)) if hour <= 12 => (hour % 12, zone),
        Some(("pm", zone)) if hour <= 12 => (hour % 12 + 12, zone),
        _ => (hour, rest.as_str()),
    };
    let zone = zone.trim().trim_start_matches("utc").trim_start_matches("gmt").replace(':', "");
    let offset = match zone.split_at_checked(1) {
        None | Some(("z", "")) => 0.0,
        Some((sign @ ("+" | "-"), digits)) => {
            let (hours, minutes) = digits.split_at(digits.len().min(2));
            let minutes = if minutes.is_empty() { 0 } else { small(minutes)? };
            (f64::from(small(hours)?) * 60.0 + f64::from(minutes)) * if sign == "+" { 60.0 } else { -60.0 }
        }
        _ => return None,
    };
    (hour < 24 && minute < 60 && second < 61.0)
        .then(|| f64::from(hour) * 3600.0 + f64::from(minute) * 60.0 + second - offset)
}

/// A number of one or two digits.
pub(super) fn small(digits: &str) -> Option<i8> {
    (digits.len() <= 2 && digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| digits.parse().ok())?
}
