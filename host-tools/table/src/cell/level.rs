//! When two spellings mean the same category.

use super::number;
use crate::Decimal;

/// Which of `levels` is meant by `text`.
///
/// Letter case and padding do not count, `1` is `1.0`, and `yes` is `true`. If the levels are only a yes and a no,
/// however spelled, then `y`, `t` and `1` say yes as well.
pub fn match_level(levels: &[impl AsRef<str>], text: &str) -> Option<usize> {
    match_spelling(levels, text).or_else(|| match_truth(levels, text))
}

pub(crate) fn match_spelling(levels: &[impl AsRef<str>], text: &str) -> Option<usize> {
    levels.iter().position(|level| level.as_ref() == text).or_else(|| {
        let wanted = key(text);
        levels.iter().position(|level| key(level.as_ref()) == wanted)
    })
}

pub(crate) fn match_truth(levels: &[impl AsRef<str>], text: &str) -> Option<usize> {
    let meaning = |text: &str| match key(text).as_str() {
        "1" => Some(true),
        "0" => Some(false),
        word => truth(word),
    };
    let [first, second] = levels else { return None };
    let (first, second, wanted) = (meaning(first.as_ref())?, meaning(second.as_ref())?, meaning(text)?);
    (first != second).then_some(usize::from(second == wanted))
}

/// What a word for yes or no says.
pub(crate) fn truth(text: &str) -> Option<bool> {
    let among = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if among(["yes", "true", "y", "t"]) { Some(true) } else { among(["no", "false", "n", "f"]).then_some(false) }
}

/// Text in lower case, with single spaces between its words.
pub(crate) fn folded(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// The spelling that all spellings of one level share.
pub(crate) fn key(text: &str) -> String {
    let mut key = folded(text);
    match key.as_str() {
        "true" => return "yes".to_owned(),
        "false" => return "no".to_owned(),
        _ => {}
    }
    // Done on the digits, so that long IDs stay exact. "1,000" is left alone: it may be a thousand.
    if let Some((whole, fraction)) = key.split_once(['.', ','])
        && number::parse(whole, Decimal::Point).is_some()
        && number::is_digits(fraction)
        && !(fraction.len() == 3 && key.contains(','))
    {
        key = format!("{whole}.{fraction}").trim_end_matches('0').trim_end_matches('.').to_owned();
    }
    key
}
