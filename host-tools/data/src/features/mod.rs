//! Fitting a feature plan to the training rows, and running it over a table.

mod bounds;
mod compile;
mod draft;
mod encode;
mod encodings;
mod expression;
mod graph;
mod knots;
mod profile;
mod ramps;
mod survey;
mod variables;

use emberling::plan::Feature;
use emberling::{Flags, Plan};
use emberling_table::{Records, Table};
use rayon::prelude::*;

pub use bounds::fit_feature;
pub use encode::PlanBuilder;
pub(crate) use expression::without_columns;
pub use knots::{Distribution, Knots};
pub(crate) use profile::{MAX_FITTED_LEVELS, MIN_LEVEL_ROWS};
pub use ramps::Ramps;
use survey::Survey;
pub use variables::Variables;

use crate::recipe::Inputs;
use crate::{Result, Rows, Train};

/// How the values of features reach a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    /// Each is one input, and so is each level of a category.
    Standardized,
    /// Each is cut into pieces.
    Pieces,
}

/// A feature plan, with what the host knows about it beyond what the device needs.
#[derive(Clone, Debug, PartialEq)]
pub struct FeaturePlan {
    /// The plan in postcard's encoding.
    pub bytes: Vec<u8>,
    /// The name of each of the plan's features, or of each value that it cuts into pieces.
    pub names: Vec<String>,
    /// The expressions, as the recipe gave them or as they were chosen.
    pub expressions: Vec<String>,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

/// The network inputs of some rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Features {
    /// Row after row.
    pub values: Vec<f32>,
    /// What was unusual about each row.
    pub flags: Vec<Flags>,
}

impl FeaturePlan {
    /// Fits levels, fill values, quantiles, bounds and scaling. Nothing but the training rows has any say.
    pub fn fit(table: &Table, inputs: &Inputs, train: &Train<Rows>) -> Result<Self> {
        Self::fit_with(table, inputs, train, fit_feature)
    }

    /// Like [`fit`](Self::fit), for a network that was trained elsewhere: a constant feature keeps its place.
    pub fn fit_keeping_constants(table: &Table, inputs: &Inputs, train: &Train<Rows>) -> Result<Self> {
        Self::fit_with(table, inputs, train, |slot, values, scale| {
            let value = values.iter().copied().find(|value| value.is_finite()).unwrap_or(0.0);
            let (mean, reach) = (if scale { value } else { 0.0 }, value.abs().max(1.0));
            let (origin, gain) = (value - reach, 127.0 / reach);
            let constant = Feature { slot, low: f32::MIN, high: f32::MAX, mean, scale: 1.0, origin, gain };
            fit_feature(slot, values, scale).or(Some(constant))
        })
    }

    fn fit_with(
        table: &Table,
        inputs: &Inputs,
        train: &Train<Rows>,
        fit_feature: fn(u16, Vec<f32>, bool) -> Option<Feature>,
    ) -> Result<Self> {
        let fit = |values, _| fit_feature(0, values, inputs.scale);
        let (survey, features) = Survey::take(table, inputs, train, Style::Standardized, fit)?;
        survey.plan(table, &Vec::from_iter(0..features.len()), |builder, index, slot| {
            builder.features.push(Feature { slot, ..features[index] });
        })
    }

    /// The plan as the runtime reads it.
    pub fn plan(&self) -> Result<Plan<'_>> {
        Ok(Plan::from_bytes(&self.bytes)?)
    }
}

/// Runs the runtime's own interpreter over `rows` of `table`.
pub fn standardize(plan: &Plan, table: &Table, rows: &[u32]) -> Result<Features> {
    let (records, width) = (Records::bind(table, plan)?, plan.width());
    let mut values = vec![0.0; rows.len() * width];
    let mut flags = vec![Flags::default(); rows.len()];
    values.par_chunks_mut(width.max(1)).zip(&mut flags).zip(rows).with_min_len(256).try_for_each_init(
        || (Vec::new(), vec![0.0; plan.slots()]),
        |(record, slots), ((inputs, flags), &row)| {
            records.get(row as usize, record);
            plan.standardize(record, slots, inputs).map(|found| *flags = found)
        },
    )?;
    Ok(Features { values, flags })
}
