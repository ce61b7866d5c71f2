//! A column of text that stores each distinct spelling once.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use crate::cell::{Cell, level, number};
use crate::{ColumnType, Decimal};

/// A column as categories.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Categories {
    /// Each level in its commonest spelling: numbers by value, then words by the alphabet, so no comes before yes.
    pub levels: Vec<String>,
    /// For each row, the index of its level, or [`Categories::MISSING`].
    pub codes: Vec<u32>,
}

impl Categories {
    /// The code of a missing value.
    pub const MISSING: u32 = u32::MAX;

    /// How many of `rows` have each level.
    pub fn counts(&self, rows: &[u32]) -> Vec<usize> {
        let mut counts = vec![0; self.levels.len()];
        for code in rows.iter().map(|&row| self.codes[row as usize]).filter(|&code| code != Self::MISSING) {
            counts[code as usize] += 1;
        }
        counts
    }
}

/// Distinct spellings in one buffer, and for each row the index of its own.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dictionary {
    text: String,
    ends: Vec<usize>,
    pub codes: Vec<u32>,
    joined: OnceLock<Joined>,
}

/// Which spellings mean one level.
#[derive(Clone, Debug)]
struct Joined {
    /// Each spelling's level, or [`Categories::MISSING`].
    level_of: Vec<u32>,
    /// Each level's commonest spelling.
    spellings: Vec<u32>,
}

impl Dictionary {
    pub fn distinct(&self) -> usize {
        self.ends.len()
    }

    pub fn spelling(&self, code: usize) -> &str {
        &self.text[code.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[code]]
    }

    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        (0..self.distinct()).map(|code| self.spelling(code))
    }

    fn add(&mut self, spelling: &str) {
        self.text.push_str(spelling);
        self.ends.push(self.text.len());
    }

    /// The column as categories. Its type, which is the same in every call, says what else means no value.
    pub fn categories(&self, kind: ColumnType) -> Categories {
        let levels = self.joined(kind).spellings.iter().map(|&code| self.spelling(code as usize).to_owned());
        Categories { levels: levels.collect(), codes: self.level_codes(kind) }
    }

    pub fn level_codes(&self, kind: ColumnType) -> Vec<u32> {
        let level_of = &self.joined(kind).level_of;
        self.codes.iter().map(|&code| level_of.get(code as usize).copied().unwrap_or(Categories::MISSING)).collect()
    }

    pub fn joined_spellings(&self, kind: ColumnType) -> Option<[&str; 2]> {
        let Joined { level_of, spellings } = self.joined(kind);
        level_of.iter().enumerate().find_map(|(code, &level)| {
            let usual = *spellings.get(level as usize)? as usize;
            (usual != code).then(|| [self.spelling(usual), self.spelling(code)])
        })
    }

    fn joined(&self, kind: ColumnType) -> &Joined {
        self.joined.get_or_init(|| self.join(kind))
    }

    fn join(&self, kind: ColumnType) -> Joined {
        let measures = matches!(kind, ColumnType::Number | ColumnType::Date | ColumnType::YesNo);
        let missing = |text: &str| level::is_nan(text) || (measures && Cell::Text(text).is_placeholder());
        let mut counts = vec![0u32; self.distinct()];
        self.codes.iter().filter(|&&code| code != Categories::MISSING).for_each(|&code| counts[code as usize] += 1);
        // The keys share one buffer, as a column of IDs has millions.
        let mut keys = Self::default();
        self.spellings().for_each(|text| match level::truth(text) {
            Some(truth) if kind == ColumnType::YesNo => keys.add(&truth.to_string()),
            _ => keys.add(&level::key(text)),
        });
        let value = |key: &str| {
            number::parse(key, Decimal::Point).filter(|n| n.is_finite()).map_or(f32::INFINITY, |n| n as f32)
        };
        let kept = (0..self.distinct()).filter(|&code| !missing(self.spelling(code)));
        let mut order: Vec<(f32, u32)> = kept.map(|code| (value(keys.spelling(code)), code as u32)).collect();
        let key = |code: u32| keys.spelling(code as usize);
        let rank = |code: u32| (key(code), Reverse(counts[code as usize]), code);
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| rank(a.1).cmp(&rank(b.1))));
        let (mut spellings, mut level_of) = (Vec::new(), vec![Categories::MISSING; self.distinct()]);
        for same in order.chunk_by(|a, b| key(a.1) == key(b.1)) {
            same.iter().for_each(|&(_, code)| level_of[code as usize] = spellings.len() as u32);
            spellings.push(same[0].1);
        }
        Joined { level_of, spellings }
    }
}

/// The distinct values of a column of numbers as categories, in rising order.
pub(crate) fn number_categories(values: &[f32], spell: impl Fn(f32) -> String) -> Categories {
    // Adding zero makes -0 into 0.
    let mut distinct: Vec<f32> = values.iter().filter(|value| !value.is_nan()).map(|value| value + 0.0).collect();
    distinct.sort_unstable_by(f32::total_cmp);
    distinct.dedup();
    let index: HashMap<u32, u32> = distinct.iter().map(|value| value.to_bits()).zip(0..).collect();
    let code = |value: &f32| index.get(&(value + 0.0).to_bits()).copied().unwrap_or(Categories::MISSING);
    Categories { codes: values.iter().map(code).collect(), levels: distinct.into_iter().map(spell).collect() }
}

/// A dictionary that is being filled.
pub(crate) struct Interner {
    dictionary: Dictionary,
    index: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Interner {
    pub fn new(rows: usize) -> Self {
        let dictionary = Dictionary { codes: Vec::with_capacity(rows), ..Dictionary::default() };
        Self { dictionary, index: HashTable::new(), hasher: DefaultHashBuilder::default() }
    }

    pub fn push(&mut self, text: Option<&str>) {
        let Self { dictionary, index, hasher } = self;
        let code = text.map_or(Categories::MISSING, |text| {
            let hash = hasher.hash_one(text);
            index.find(hash, |&code| dictionary.spelling(code as usize) == text).copied().unwrap_or_else(|| {
                let code = dictionary.distinct() as u32;
                dictionary.add(text);
                index.insert_unique(hash, code, |&code| hasher.hash_one(dictionary.spelling(code as usize)));
                code
            })
        });
        dictionary.codes.push(code);
    }

    pub fn finish(mut self) -> Dictionary {
        self.dictionary.text.shrink_to_fit();
        self.dictionary.ends.shrink_to_fit();
        self.dictionary
    }
}
