//! A small forest of extremely randomized trees, scored by cross-validation.
//!
//! Its deep trees learn rows by heart as a network can, and need no scaling and no settings.

use emberling_statistics::sample;
use emberling_table::{ColumnType, Table};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::{Vectors, saving};
use crate::Targets;
use crate::metrics::Ranking;

const MAX_ROWS: usize = 2_000;
const FOLDS: u32 = 4;
const TREES: usize = 8;
/// Each node takes the best of so many random cuts.
const CUTS: usize = 12;
const LEAF_ROWS: usize = 5;
const MAX_DEPTH: usize = 24;

/// How well a quick model does on rows that were held out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// The share of the target's variance that it explains, from 0 to 1.
    pub explained: f64,
    /// The figure that a user knows for this task: `ROC-AUC`, `accuracy` or `R²`.
    pub metric: &'static str,
    /// Its value.
    pub value: f64,
}

/// A sample of a table's rows, ready to grow trees on.
pub(crate) struct Forest {
    rows: Vec<u32>,
    columns: Vec<Vec<f32>>,
}

impl Forest {
    /// A category counts as its level's number, and bytes and columns with faults are passed over.
    pub fn new(table: &Table, inputs: &[usize], rows: &[u32]) -> Self {
        let rows = sample::rows(rows, 1, MAX_ROWS);
        let read = |&column: &usize| {
            let values = match table.column_type(column) {
                ColumnType::Bytes => return None,
                ColumnType::Number => table.numbers(column).ok()?,
                ColumnType::Date => table.dates(column).ok()?,
                _ => table.level_codes(column).into_iter().map(|code| code as f32).collect(),
            };
            // A missing value sorts first.
            Some(rows.iter().map(|&row| values[row as usize].max(f32::MIN)).collect())
        };
        Self { columns: inputs.iter().filter_map(read).collect(), rows }
    }

    /// Holds out rows of the same `group` together. Both that and `targets` go by the rows of the table.
    pub fn score(&self, targets: &Targets, group: impl Fn(u32) -> u32) -> Score {
        let targets = targets.select(&self.rows);
        let truth = Vectors::new(&targets);
        let answers = vec![0.0; self.rows.len() * truth.slots];
        let mut trees = Trees { columns: &self.columns, truth: &truth, answers, random: ChaCha8Rng::seed_from_u64(0) };
        for fold in 0..FOLDS {
            let (held_out, known): (Vec<_>, Vec<_>) =
                (0..self.rows.len()).partition(|&at| group(self.rows[at]) % FOLDS == fold);
            (0..TREES).for_each(|_| trees.grow(&known, &held_out, 0));
        }
        let rows = || trees.answers.chunks(truth.slots).zip(&truth.rows);
        let saved: f64 = rows().map(|(answer, &(slot, value))| 2.0 * answer[slot] * value - saving(answer, 1)).sum();
        let r2 = 1.0 - (truth.squares() - saved) / truth.variation();
        let (metric, value) = match &targets {
            Targets::Binary(labels) => {
                let chances = Vec::from_iter(rows().map(|(answer, _)| 1.0 - answer[0] as f32));
                ("ROC-AUC", Ranking::new(&chances, labels).roc_auc())
            }
            Targets::Classes { .. } => {
                let right = rows().filter(|(answer, row)| answer.iter().all(|&chance| chance <= answer[row.0]));
                ("accuracy", right.count() as f64 / self.rows.len() as f64)
            }
            Targets::Numbers(_) | Targets::Several(_) => ("R²", r2),
        };
        Score { explained: r2.max(0.0), metric, value }
    }
}

/// No tree is kept: the held-out rows go down it as it grows, and each leaf adds to their answers.
struct Trees<'a> {
    columns: &'a [Vec<f32>],
    truth: &'a Vectors,
    answers: Vec<f64>,
    random: ChaCha8Rng,
}

impl Trees<'_> {
    fn grow(&mut self, known: &[usize], held_out: &[usize], depth: usize) {
        let (columns, sum) = (self.columns, self.truth.sum(known.iter().copied()));
        let may_cut = known.len() > LEAF_ROWS && depth < MAX_DEPTH && !held_out.is_empty() && !columns.is_empty();
        let (mut most, mut best) = (saving(&sum, known.len()), None);
        for _ in 0..if may_cut { CUTS } else { 0 } {
            let values = &columns[self.random.random_range(0..columns.len())];
            let cut = values[known[self.random.random_range(0..known.len())]];
            let (mut low, mut count) = (vec![0.0; sum.len()], 0);
            // Without a branch, which a random cut would make unpredictable.
            for &row in known {
                let (is_low, (slot, value)) = (u8::from(values[row] <= cut), self.truth.rows[row]);
                low[slot] += f64::from(is_low) * value;
                count += usize::from(is_low);
            }
            let high = Vec::from_iter(sum.iter().zip(&low).map(|(all, low)| all - low));
            let saved = saving(&low, count) + saving(&high, known.len() - count);
            if count < known.len() && saved > most {
                (most, best) = (saved, Some((values, cut)));
            }
        }
        if let Some((values, cut)) = best {
            let [known, held_out]: [(Vec<_>, Vec<_>); 2] =
                [known, held_out].map(|rows| rows.iter().partition(|&&row| values[row] <= cut));
            self.grow(&known.0, &held_out.0, depth + 1);
            return self.grow(&known.1, &held_out.1, depth + 1);
        }
        for &row in held_out {
            for (answer, sum) in self.answers[row * sum.len()..].iter_mut().zip(&sum) {
                *answer += sum / (known.len().max(1) * TREES) as f64;
            }
        }
    }
}
