//! Permutation importance on validation rows.
//!
//! Raw columns are shuffled, not features, so that everything derived from a column moves with it.

use emberling::plan::Kind;
use emberling::{Plan, Value};
use emberling_data::metrics::{Metrics, in_units, lower_is_better};
use emberling_data::{Rows, Targets};
use emberling_report::{Importance, ImportanceMap};
use emberling_table::Records;
use rayon::prelude::*;

use crate::{Result, Run, sample};

/// Rows are sampled to keep all forward passes within this many multiplications.
const WORK: usize = 6_000_000_000;
const FEWEST_ROWS: usize = 64;
const MOST_ROWS: usize = 2_000;
/// An image is cut into this many patches each way, and other bytes into this many stretches.
const PIECES: usize = 7;
/// With more columns than this, they are first shuffled in sets, to find those worth a pass of their own. Each pass reads
/// all columns, so one pass for each would take quadratic time.
const MOST_COLUMNS: usize = 128;
const SETS: usize = 64;

pub fn measure(run: &Run) -> Result<Importance> {
    let plan = run.prepared.plan.plan()?;
    let columns: Vec<_> = plan.columns().collect();
    let plain: Vec<usize> = (0..columns.len()).filter(|&at| columns[at].kind != Kind::Bytes).collect();
    let rounds = plain.len().div_ceil(MOST_COLUMNS).next_power_of_two().ilog2() as usize;
    let passes = rounds * SETS + plain.len().min(MOST_COLUMNS) + (columns.len() - plain.len()) * PIECES * PIECES;
    let count = (WORK / (passes * run.checkpoint.network.parameters())).clamp(FEWEST_ROWS, MOST_ROWS);
    // If there are few rows, each is repeated and gets its shuffled value from another row each time, which lowers the noise.
    let distinct = sample::rows(&run.prepared.validation_rows, count);
    let rows = Rows::new(distinct.repeat(count / distinct.len()));
    let shuffler = Shuffler::new(run, plan, &rows)?;

    let likeliest = shuffler.likeliest(plain.clone())?;
    let harms = likeliest.par_iter().map(|&at| Ok((plan.name(&columns[at]).to_owned(), shuffler.columns(&[at])?)));
    let mut importance = Importance {
        metric: shuffler.metric(),
        rows: distinct.len(),
        columns: harms.collect::<Result<_>>()?,
        lesser_columns: plain.len() - likeliest.len(),
        maps: Vec::new(),
    };

    let mut first_input = 0;
    for column in plan.columns().filter(|column| column.kind == Kind::Bytes) {
        let (name, size) = (plan.name(&column), usize::from(column.size));
        let piece = |length: usize, piece: usize| length * piece / PIECES..length * (piece + 1) / PIECES;
        let side = size.isqrt();
        if side * side == size && side >= PIECES {
            let patch = |patch: usize| {
                let line = |y| piece(side, patch % PIECES).map(move |x| first_input + y * side + x);
                shuffler.inputs(piece(side, patch / PIECES).flat_map(line))
            };
            let patches = (0..PIECES * PIECES).into_par_iter().map(patch).collect();
            importance.maps.push(ImportanceMap { column: name.to_owned(), patches });
        } else {
            for bytes in (0..PIECES).map(|stretch| piece(size, stretch)).filter(|bytes| !bytes.is_empty()) {
                let harm = shuffler.inputs(bytes.clone().map(|byte| first_input + byte));
                importance.columns.push((format!("{name}, bytes {} to {}", bytes.start, bytes.end - 1), harm));
            }
        }
        first_input += size;
    }
    Ok(importance)
}

/// Gives each row one of another row's values, and measures how much the loss rises.
struct Shuffler<'a> {
    run: &'a Run<'a>,
    plan: Plan<'a>,
    records: Vec<Vec<Value<'a>>>,
    features: Vec<f32>,
    truth: Targets,
    donors: Vec<u32>,
    untouched_loss: f64,
}

impl<'a> Shuffler<'a> {
    fn new(run: &'a Run, plan: Plan<'a>, rows: &Rows) -> Result<Self> {
        let table = Records::bind(&run.source.table, &plan)?;
        let mut records = vec![Vec::new(); rows.len()];
        records.iter_mut().zip(rows.iter()).for_each(|(record, &row)| table.get(row as usize, record));
        let mut shuffler = Self {
            run,
            plan,
            records,
            features: emberling_data::features::standardize(&plan, &run.source.table, rows)?.values,
            truth: run.source.truth(rows),
            donors: emberling_statistics::sample::indices(rows.len(), rows.len()),
            untouched_loss: 0.0,
        };
        shuffler.untouched_loss = shuffler.loss(&shuffler.features);
        Ok(shuffler)
    }

    /// Accuracy and ROC-AUC move in steps, and would hide the lesser inputs.
    fn metric(&self) -> &'static str {
        match self.truth {
            Targets::Numbers(_) => "rmse",
            Targets::Several(_) => "r2",
            _ => "log_loss",
        }
    }

    fn loss(&self, features: &[f32]) -> f64 {
        let outputs = in_units(&self.run.prepared.heads, self.run.checkpoint.network.evaluate(features));
        let metrics = Metrics::measure(self.run.checkpoint.head(), &outputs, &self.truth);
        metrics.get(self.metric()).unwrap_or(f64::NAN) * if lower_is_better(self.metric()) { 1.0 } else { -1.0 }
    }

    /// Shuffles `columns` in sets and keeps the half that do more harm, until few are left.
    fn likeliest(&self, mut columns: Vec<usize>) -> Result<Vec<usize>> {
        while columns.len() > MOST_COLUMNS {
            let sets = columns.par_chunks(columns.len().div_ceil(SETS)).map(|set| Ok((self.columns(set)?, set)));
            let mut sets: Vec<(f64, &[usize])> = sets.collect::<Result<_>>()?;
            sets.sort_by(|a, b| b.0.total_cmp(&a.0));
            columns = sets[..sets.len() / 2].iter().flat_map(|set| set.1).copied().collect();
        }
        Ok(columns)
    }

    fn columns(&self, columns: &[usize]) -> Result<f64> {
        let (mut features, mut slots) = (self.features.clone(), vec![0.0; self.plan.slots()]);
        for ((inputs, record), &donor) in features.chunks_mut(self.plan.width()).zip(&self.records).zip(&self.donors) {
            let mut record = record.clone();
            columns.iter().for_each(|&column| record[column] = self.records[donor as usize][column]);
            self.plan.standardize(&record, &mut slots, inputs)?;
        }
        Ok(self.loss(&features) - self.untouched_loss)
    }

    fn inputs(&self, inputs: impl Iterator<Item = usize> + Clone) -> f64 {
        let (mut features, width) = (self.features.clone(), self.plan.width());
        for (row, &donor) in features.chunks_mut(width).zip(&self.donors) {
            inputs.clone().for_each(|input| row[input] = self.features[donor as usize * width + input]);
        }
        self.loss(&features) - self.untouched_loss
    }
}
