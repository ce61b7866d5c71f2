//! One value as a file holds it, and the ways to read it.

pub(crate) mod date;
pub(crate) mod level;
pub(crate) mod number;
pub(crate) mod time;

use std::borrow::Cow;

/// One value. Only text is open to interpretation: workbooks and Parquet also hold true numbers and dates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cell<'a> {
    /// Without surrounding space.
    Text(&'a str),
    Number(f64),
    /// Days since 1970-01-01.
    Date(f64),
    Bytes(&'a [u8]),
}

impl<'a> Cell<'a> {
    pub const BLANK: Self = Self::Text("");

    #[inline]
    pub fn trimmed(text: &'a str) -> Self {
        match text.as_bytes() {
            [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] => Self::Text(text),
            _ => Self::Text(text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))),
        }
    }

    #[inline]
    pub fn is_blank(self) -> bool {
        matches!(self, Self::Text(""))
    }

    /// About how many bytes the file spends on this.
    pub fn size(self) -> usize {
        match self {
            Self::Text(text) => text.len() + 1,
            Self::Bytes(bytes) => bytes.len(),
            Self::Number(_) | Self::Date(_) => 8,
        }
    }

    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Number(number) => number.to_string().into(),
            Self::Date(days) => date::spell(days).into(),
            Self::Bytes(bytes) => format!("({} bytes)", bytes.len()).into(),
        }
    }

    /// Whether this says "no value" in a column of any type. `stated` holds the user's own spellings.
    ///
    /// "None" and "unknown" are not here, as they are often real categories.
    #[inline]
    pub fn is_missing(self, stated: &[String]) -> bool {
        const WORDS: [&str; 12] =
            ["na", "n/a", "#n/a", "n.a.", "n.a", "<na>", "null", "(null)", "#null!", "\\n", "?", "nat"];
        match self {
            Self::Text("") => true,
            Self::Text(text)
                if !text.as_bytes()[0].is_ascii_digit() && WORDS.iter().any(|w| w.eq_ignore_ascii_case(text)) =>
            {
                true
            }
            // NumPy writes -999 as -9.990000000000000000e+02.
            Self::Text(text)
                if !stated.is_empty()
                    && text.contains(['e', 'E'])
                    && let Ok(number) = text.parse() =>
            {
                Self::Number(number).is_missing(stated)
            }
            Self::Number(number) => stated.iter().any(|spelling| {
                // A Parquet column of f32 holds -999.9 as the nearest f32.
                level::key(spelling).parse().is_ok_and(|stated: f64| {
                    [stated, f64::from(stated as f32)].contains(&number) || (stated.is_nan() && number.is_nan())
                })
            }),
            _ => !stated.is_empty() && level::match_spelling(stated, &self.text()).is_some(),
        }
    }

    /// Whether this is two capitals, such as `EU`, that the user has not `stated` to mean no value. Among such cells,
    /// `NA` is North America or Namibia.
    pub fn may_be_initials(self, stated: &[String]) -> bool {
        matches!(self, Self::Text(text) if matches!(text.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z'])
            && level::match_spelling(stated, text).is_none())
    }

    /// Whether this says "no value" among numbers or dates, though it could be a category.
    pub fn is_placeholder(self) -> bool {
        matches!(self, Self::Text("-" | "--" | "---" | "\u{2013}" | "\u{2014}" | "." | "None" | "none" | "NONE"))
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
