//! The features of a table as single numbers, which trees, teachers and students each encode in their own way.

use emberling::plan::Pieces;
use emberling::{Plan, Value};
use emberling_table::{Records, Table};
use rayon::prelude::*;

use super::survey::Survey;
use super::{Distribution, FeaturePlan, Knots, Style};
use crate::recipe::Inputs;
use crate::{Result, Rows, Train};

/// The features that vary in the training rows. A category is one of them, whose value is the number of its level.
pub struct Variables {
    survey: Survey,
    /// The training values of each.
    pub distributions: Vec<Distribution>,
    /// A plan that has them all.
    pub whole: FeaturePlan,
}

impl Variables {
    /// Nothing but the training rows has any say.
    pub fn fit(table: &Table, inputs: &Inputs, train: &Train<Rows>) -> Result<Self> {
        let (survey, distributions) = Survey::take(table, inputs, train, Style::Pieces, Distribution::of)?;
        let whole = plan(&survey, table, &quantiles(&distributions, 1))?;
        Ok(Self { survey, distributions, whole })
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.distributions.len()
    }

    /// Each one's knots, for this many pieces of equal counts.
    pub fn quantiles(&self, pieces: usize) -> Vec<Knots> {
        quantiles(&self.distributions, pieces)
    }

    /// The plan that cuts some of them at these knots. It has only the columns that those need.
    pub fn plan(&self, table: &Table, knots: &[Knots]) -> Result<FeaturePlan> {
        plan(&self.survey, table, knots)
    }

    /// Their values in `count` rows, row after row. None is NaN.
    ///
    /// `compose` gets the index of a row, and says for each raw column from which row of `table` to take its cell.
    pub fn values(&self, table: &Table, count: usize, compose: impl Fn(usize, &mut [u32]) + Sync) -> Result<Vec<f32>> {
        let plan: Plan = self.whole.plan()?;
        let (records, slots) = (Records::bind(table, &plan)?, Vec::from_iter(plan.input_slots().map(usize::from)));
        let mut values = vec![0.0; count * self.count()];
        values.par_chunks_mut(self.count()).enumerate().with_min_len(256).try_for_each_init(
            || (vec![0; plan.column_count()], Vec::<Value>::new(), vec![0.0; plan.slots()]),
            |(rows, record, computed), (index, values)| {
                compose(index, rows);
                records.compose(rows.iter().map(|&row| row as usize), record);
                plan.evaluate(record, computed)?;
                for ((value, &slot), distribution) in values.iter_mut().zip(&slots).zip(&self.distributions) {
                    let own = computed[slot];
                    *value = if own.is_nan() { distribution.usual() } else { own.clamp(f32::MIN, f32::MAX) };
                }
                Ok::<_, emberling::Error>(())
            },
        )?;
        Ok(values)
    }
}

fn quantiles(distributions: &[Distribution], pieces: usize) -> Vec<Knots> {
    distributions.iter().enumerate().map(|(variable, it)| it.knots(variable, pieces, &[])).collect()
}

fn plan(survey: &Survey, table: &Table, knots: &[Knots]) -> Result<FeaturePlan> {
    let (chosen, mut each) = (Vec::from_iter(knots.iter().map(|knots| knots.variable)), knots.iter());
    survey.plan(table, &chosen, |builder, _, slot| {
        let Some(Knots { values, origin, .. }) = each.next() else { return };
        let knots = Vec::from_iter(values.iter().map(|value| value.to_le_bytes()));
        builder.pieces.extend(Pieces { slot, origin: *origin as u16, knots: &knots }.to_bytes());
    })
}
