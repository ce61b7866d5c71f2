//! What the training rows say about one raw column.

use emberling_table::{Categories, Table, level_matcher};

use crate::recipe::{InputColumn, InputKind, MAX_LEVELS};
use crate::{Error, Result, rounding};

/// A level that fewer training rows have is treated as unknown: the network could only memorize those rows.
pub(crate) const MIN_LEVEL_ROWS: usize = 3;
/// More are used only where the recipe lists them.
pub(crate) const MAX_FITTED_LEVELS: usize = 100;

pub(super) struct Profile {
    pub name: String,
    /// How many training rows have no value.
    pub missing: usize,
    pub missing_share: f64,
    pub content: Content,
}

pub(super) enum Content {
    /// Numbers or dates.
    Numbers {
        is_date: bool,
        sorted: Vec<f32>,
    },
    Category {
        levels: Vec<String>,
        commonest: usize,
        /// Levels that the table has and the model does not.
        others: Vec<String>,
        /// How many of those the training rows have.
        dropped: usize,
    },
    Bytes {
        length: u16,
        mean: f32,
        deviation: f32,
    },
}

impl Profile {
    pub fn measure(table: &Table, input: &InputColumn, rows: &[u32]) -> Result<Self> {
        let column = table.find(&input.name)?;
        let (content, present) = match input.kind {
            InputKind::Number | InputKind::Date => {
                let is_date = input.kind == InputKind::Date;
                let values = if is_date { table.dates(column)? } else { table.numbers(column)? };
                let sorted = rounding::sorted(rows.iter().map(|&row| values[row as usize]));
                let present = sorted.len();
                (Content::Numbers { is_date, sorted }, present)
            }
            InputKind::Category => category(&table.categories(column), input, rows),
            InputKind::Bytes => (bytes(table.bytes(column)?, input, rows)?, rows.len()),
        };
        let (missing, missing_share) = (rows.len() - present, 1.0 - present as f64 / rows.len() as f64);
        Ok(Self { name: input.name.clone(), missing, missing_share, content })
    }

    /// What stands in for a missing value: the median or the commonest level.
    pub fn fill(&self) -> f32 {
        match &self.content {
            Content::Numbers { sorted, .. } => quantile(sorted, 0.5),
            Content::Category { commonest, .. } => *commonest as f32,
            Content::Bytes { .. } => 0.0,
        }
    }
}

/// Interpolates between neighbours, as NumPy does by default. No values give 0.
pub(super) fn quantile(sorted: &[f32], share: f64) -> f32 {
    let Some(last) = sorted.len().checked_sub(1) else { return 0.0 };
    let place = share * last as f64;
    let (below, above) = (f64::from(sorted[place.floor() as usize]), f64::from(sorted[place.ceil() as usize]));
    (below + (above - below) * place.fract()) as f32
}

fn category(found: &Categories, input: &InputColumn, rows: &[u32]) -> (Content, usize) {
    let counts = found.counts(rows);
    let mut by_count: Vec<_> = found.levels.iter().zip(counts.iter().copied()).collect();
    if by_count.len() > MAX_LEVELS {
        by_count.retain(|(_, count)| *count > 0);
    }
    by_count.sort_by_cached_key(|&(level, count)| (std::cmp::Reverse(count), level.to_lowercase()));

    let levels = input.levels.clone().unwrap_or_else(|| {
        let common = by_count.iter().take(MAX_FITTED_LEVELS).filter(|(_, count)| *count >= MIN_LEVEL_ROWS);
        let mut levels: Vec<String> = common.map(|(level, _)| (*level).clone()).collect();
        levels.sort_by_cached_key(|level| level.to_lowercase());
        levels
    });
    let place = level_matcher(&levels);
    let known = || by_count.iter().take(MAX_LEVELS).map(|(level, _)| (*level, place(level)));
    let commonest = known().find_map(|(_, place)| place).unwrap_or(0);
    let others = known().filter(|(_, place)| place.is_none()).map(|(level, _)| level.clone()).collect();
    let dropped = by_count.iter().filter(|(level, count)| *count > 0 && place(level).is_none()).count();
    drop(place);
    (Content::Category { levels, commonest, others, dropped }, counts.iter().sum())
}

fn bytes((all, length): (&[u8], usize), input: &InputColumn, rows: &[u32]) -> Result<Content> {
    let too_long =
        |_| Error::Inputs(format!("column {:?} has {length} bytes a row, and the limit is 65,535", input.name));
    let size = u16::try_from(length).map_err(too_long)?;
    let (mut sum, mut squares) = (0_u64, 0_u64);
    for row in rows.iter().map(|&row| &all[row as usize * length..][..length]) {
        sum += u64::from(row.iter().map(|&byte| u32::from(byte)).sum::<u32>());
        squares += u64::from(row.iter().map(|&byte| u32::from(byte).pow(2)).sum::<u32>());
    }
    let count = (rows.len() * length).max(1) as f64;
    let mean = sum as f64 / count;
    Ok(Content::Bytes {
        length: size,
        mean: mean as f32,
        deviation: (squares as f64 / count - mean * mean).max(0.0).sqrt() as f32,
    })
}
