//! Dates as people and spreadsheets write them, as days since 1970-01-01.

use jiff::civil::{Date, date};
use jiff::{SignedDuration, Timestamp};

use super::number::{LONGEST_FORMATTED, is_digits};
use super::time::{DAY_SECONDS, seconds_of_day, small};
use crate::DateOrder;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The moment that `text` spells. A time of day is the fraction; with an offset it is taken to UTC.
pub(crate) fn parse(text: &str, order: DateOrder) -> Option<f64> {
    if !(6..=LONGEST_FORMATTED).contains(&text.len())
        || !text.is_ascii()
        || !text.bytes().any(|byte| byte.is_ascii_digit())
    {
        return None;
    }
    let Some(colon) = text.find(':') else { return parse_day(text, order) };
    let (day, time) = text.split_at(text[..colon].rfind([' ', 'T'])?);
    Some(parse_day(day.trim_end_matches(" at"), order)? + seconds_of_day(&time[1..])? / DAY_SECONDS)
}

/// Days since 1970-01-01, if the calendar has such a day.
pub(crate) fn days(year: i16, month: i8, day: i8) -> Option<f64> {
    Some(Date::new(year, month, day).ok()?.duration_since(date(1970, 1, 1)).as_secs_f64() / DAY_SECONDS)
}

/// The ISO 8601 spelling, with the time of day unless that is midnight.
pub(crate) fn spell(days: f64) -> String {
    let moment = Timestamp::from_duration(SignedDuration::from_millis((days * DAY_SECONDS * 1e3).round() as i64));
    let spelled = moment.map_or_else(|_| days.to_string(), |moment| moment.to_string());
    spelled.trim_end_matches('Z').trim_end_matches("T00:00:00").to_owned()
}

fn parse_day(text: &str, order: DateOrder) -> Option<f64> {
    let parts = text.split([' ', ',', '/', '-', '.']).filter(|part| !part.is_empty() && *part != "of");
    let mut parts = parts.skip_while(|part| position(&WEEKDAYS, part).is_some());
    let (a, b, c) = (parts.next()?, parts.next(), parts.next());
    let named = |part: &str| position(&MONTHS, part).is_some();
    let (year, month, day) = match (b, c) {
        (Some(b), Some(c)) if named(a) => (c, a, b),
        (Some(b), Some(c)) if a.len() == 4 && is_digits(a) => (a, b, c),
        (Some(b), Some(c)) if named(b) => (c, b, a),
        // Codes such as 1 2 34 and versions such as 1.2.10 are not dates.
        (Some(_), Some(_)) if !text.contains(['/', '-', '.']) => return None,
        (Some(_), Some(_)) if text.contains('.') && text.len() < "01.02.24".len() => return None,
        (Some(b), Some(c)) if order == DateOrder::DayFirst => (c, b, a),
        (Some(b), Some(c)) => (c, a, b),
        (Some(b), None) if named(a) && b.len() == 4 => (b, a, "1"),
        (Some(b), None) if a.len() == 4 && b.len() == 2 && text.contains('-') => (a, b, "1"),
        (None, _) if a.len() == 8 && is_digits(text) => (&a[..4], &a[4..6], &a[6..]),
        _ => return None,
    };
    if parts.next().is_some() {
        return None;
    }
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (4, year @ 1000..=2999) => year,
        // POSIX's rule for two digits.
        (2, year) => year + if year < 69 { 2000 } else { 1900 },
        _ => return None,
    };
    let month = position(&MONTHS, month).map(|index| index as i8 + 1).or_else(|| small(month))?;
    let day = ["st", "nd", "rd", "th"].iter().find_map(|suffix| day.strip_suffix(suffix)).unwrap_or(day);
    days(year, month, small(day)?)
}

/// Which of `names` this is, in full or cut to three letters or more.
fn position(names: &[&str], word: &str) -> Option<usize> {
    names.iter().position(|name| {
        word.len() >= 3 && name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
    })
}
