//! A list of names that is read in place.

use serde::Serialize;

/// Names in UTF-8, each followed by a zero byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Names<'a>(pub(crate) &'a [u8]);

impl<'a> Names<'a> {
    /// Reads `bytes` as a list.
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// Every name, in order. One that is not UTF-8 reads as empty.
    pub fn iter(self) -> impl Iterator<Item = &'a str> {
        self.raw().map(text)
    }

    /// The name at `index`.
    pub fn get(self, index: usize) -> Option<&'a str> {
        self.raw().nth(index).map(text)
    }

    /// The list from the name at `index` on. C reads that as the name, since a zero byte ends it.
    #[inline]
    pub fn bytes_from(self, mut index: usize) -> Option<&'a [u8]> {
        let mut rest = self.0;
        rest.last().filter(|&&last| last == 0)?;
        while index > 0 {
            index -= usize::from(*rest.split_off_first()? == 0);
        }
        Some(rest).filter(|rest| !rest.is_empty())
    }

    /// Where `name` stands. Surrounding spaces do not count, and ASCII letter case only where it tells two names apart.
    pub fn position(self, name: &str) -> Option<usize> {
        self.find(trimmed(name))
    }

    /// [`Names::position`], for a name that is [`trimmed`].
    #[inline(always)]
    pub(crate) fn find(self, wanted: &[u8]) -> Option<usize> {
        let (mut rest, mut index, mut in_other_case) = (self, 0, None);
        // Only a name of the right length is compared.
        while let Some((known, after)) = rest.0.split_at_checked(wanted.len()) {
            let mut is_exact = true;
            if matches!(after, [0, ..]) && spells(known, wanted, &mut is_exact) {
                if is_exact {
                    return Some(index);
                }
                in_other_case = in_other_case.or(Some(index));
            }
            let Some(later) = rest.rest() else { break };
            (rest, index) = (later, index + 1);
        }
        in_other_case
    }

    /// The list without its first name. It looks for the zero a word at a time.
    #[inline(always)]
    pub(crate) fn rest(self) -> Option<Self> {
        const ONES: usize = usize::MAX / 0xff;
        let mut rest = self.0;
        while let Some((&bytes, later)) = rest.split_first_chunk() {
            let word = usize::from_le_bytes(bytes);
            let zeros = word.wrapping_sub(ONES) & !word & ONES << 7;
            if zeros != 0 {
                return rest.get(zeros.trailing_zeros() as usize / 8 + 1..).map(Self);
            }
            rest = later;
        }
        rest.get(rest.iter().position(|&byte| byte == 0)? + 1..).map(Self)
    }

    /// The bytes of every name.
    pub(crate) fn raw(mut self) -> impl Iterator<Item = &'a [u8]> {
        core::iter::from_fn(
            #[inline(never)]
            move || {
                let all = self.0;
                self = self.rest()?;
                all.get(..all.len().checked_sub(self.0.len() + 1)?)
            },
        )
    }
}

/// `name` without surrounding spaces, which few have.
#[inline(always)]
pub(crate) fn trimmed(name: &str) -> &[u8] {
    match name.as_bytes() {
        bytes @ [b'!'..=u8::MAX, .., b'!'..=u8::MAX] => bytes,
        bytes => bytes.trim_ascii(),
    }
}

fn text(name: &[u8]) -> &str {
    core::str::from_utf8(name).unwrap_or_default()
}

/// Whether `known` is one name, and `wanted` in some letter case. They are equally long. Another case clears `is_exact`.
#[inline(always)]
pub(crate) fn spells(known: &[u8], wanted: &[u8], is_exact: &mut bool) -> bool {
    known.iter().zip(wanted).all(|(known, wanted)| {
        if known == wanted {
            return *known != 0;
        }
        core::hint::cold_path();
        *is_exact = false;
        known.eq_ignore_ascii_case(wanted)
    })
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::string::String;
    use std::vec::Vec;

    use super::Names;

    #[test]
    fn letter_case_tells_two_names_apart() {
        let list = Names::new(b"kW\0MW\0mW\0");
        assert_eq!(["mW", "MW", "mw", "KW"].map(|name| list.position(name)), [2, 1, 1, 0].map(Some));
    }

    #[test]
    fn names_of_every_length_are_found_and_nothing_else() {
        let lengths = [3, 0, 1, 7, 8, 9, 4, 17, 16, 2, 5];
        let names =
            Vec::from_iter(lengths.map(|length| String::from_iter("a\u{1}\u{80}Zq".chars().cycle().take(length))));
        let bytes = names.join("\0") + "\0unended";
        let list = Names::new(bytes.as_bytes());
        assert!(list.iter().eq(&names));
        for (index, name) in names.iter().enumerate() {
            assert_eq!(list.get(index), Some(name.as_str()));
            assert_eq!(list.position(&std::format!(" {}\t", name.to_ascii_uppercase())), Some(index));
        }
        let two_names = names[2..4].join("\0");
        assert_eq!(["unended", "b", "!", &two_names].map(|name| list.position(name)), [None; 4]);
    }
}
