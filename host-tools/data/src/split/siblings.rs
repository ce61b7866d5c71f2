//! Finding rows that are one thing measured several times: equal on all inputs but one.
//!
//! Any table of coarse numbers has such rows by chance. So the rows must repeat far more than they would if the
//! columns were independent, and far more than they land next to each other, as correlated sensors do.

use emberling_table::Table;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::keys::{Keys, distinct};
use crate::Result;

const MIN_GROUPS: usize = 30;
const MAX_GROUP_SHARE: f64 = 0.05;
/// Siblings must be at least this share of the rows, beyond exact duplicates.
const MIN_SIBLING_SHARE: f64 = 0.05;
const TIMES_CHANCE: usize = 3;
/// A column with fewer values has no meaningful next value.
const MIN_STEPS: usize = 10;

/// Rows are hashed over `columns`, one column at a time, so that no copy of the table is ever held.
pub(super) struct Hashed<'a> {
    table: &'a Table,
    rows: &'a [u32],
    columns: Vec<usize>,
    pub hashes: Vec<u64>,
}

impl<'a> Hashed<'a> {
    pub fn new(table: &'a Table, rows: &'a [u32], columns: Vec<usize>) -> Result<Self> {
        let mut hashes = vec![0; rows.len()];
        for &column in &columns {
            Keys::read(table, column, rows)?.add_to(&mut hashes);
        }
        Ok(Self { table, rows, columns, hashes })
    }

    /// How many rows repeat an earlier one.
    pub fn repeats(&self) -> usize {
        self.rows.len() - distinct(self.hashes.clone()).len()
    }

    /// The same count when each column is shuffled alone.
    pub fn chance_repeats(&self) -> Result<usize> {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let mut hashes = vec![0; self.rows.len()];
        for &column in &self.columns {
            let mut keys = self.keys(column)?;
            keys.keys.shuffle(&mut rng);
            keys.add_to(&mut hashes);
        }
        Ok(self.rows.len() - distinct(hashes).len())
    }

    /// The column in which siblings differ, and the rows hashed without it.
    pub fn siblings(&self) -> Result<Option<(usize, Self)>> {
        let groups_without =
            |&column: &usize| Ok((distinct(self.keys(column)?.taken_from(&self.hashes)).len(), column));
        let counts = self.columns.par_iter().map(groups_without).collect::<Result<Vec<_>>>()?;
        let Some((groups, varying)) = counts.into_iter().min() else { return Ok(None) };
        let (rows, repeats) = (self.rows.len(), self.rows.len() - groups);
        if groups < MIN_GROUPS || (repeats.saturating_sub(self.repeats()) as f64) < MIN_SIBLING_SHARE * rows as f64 {
            return Ok(None);
        }

        let columns = self.columns.iter().copied().filter(|&column| column != varying).collect();
        let rest = Self { columns, hashes: self.keys(varying)?.taken_from(&self.hashes), ..*self };
        let mut sorted = rest.hashes.clone();
        sorted.sort_unstable();
        let sizes = || sorted.chunk_by(|a, b| a == b).map(<[u64]>::len);
        let with_sibling: usize = sizes().filter(|&size| size > 1).sum();
        let real = sizes().all(|size| size as f64 <= MAX_GROUP_SHARE * rows as f64)
            && repeats > TIMES_CHANCE * rest.chance_repeats()?
            && with_sibling > TIMES_CHANCE * rest.with_neighbour(&sorted)?;
        Ok(real.then_some((varying, rest)))
    }

    /// How many rows become another row when one number moves up to its column's next value, for the worst column.
    fn with_neighbour(&self, sorted: &[u64]) -> Result<usize> {
        let count = |&column: &usize| {
            let keys = self.keys(column)?;
            let steps = distinct(keys.keys.clone());
            if !keys.is_number || steps.len() < MIN_STEPS {
                return Ok(0);
            }
            let next = |key: u32| steps.get(steps.partition_point(|&step| step <= key));
            let moved = keys
                .taken_from(&self.hashes)
                .into_iter()
                .zip(&keys.keys)
                .filter_map(|(hash, &key)| Some(hash.wrapping_add(keys.hash(*next(key)?))));
            Ok(moved.filter(|hash| sorted.binary_search(hash).is_ok()).count())
        };
        self.columns.par_iter().map(count).try_reduce(|| 0, |a, b| Ok(a.max(b)))
    }

    fn keys(&self, column: usize) -> Result<Keys> {
        Keys::read(self.table, column, self.rows)
    }
}
