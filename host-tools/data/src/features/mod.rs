//! Fitting a feature plan to the training rows, and running it over a table.

mod bounds;
mod compile;
mod encode;
mod encodings;
mod expression;
mod graph;
mod profile;

use emberling::plan::{Feature, Kind, Vector};
use emberling::{Flags, Plan};
use emberling_table::{Records, Table};
use rayon::prelude::*;

pub use bounds::fit_feature;
use compile::Compiled;
pub use encode::PlanBuilder;
pub(crate) use expression::without_columns;
use graph::Term;
use profile::{Content, Profile};
pub(crate) use profile::{MAX_FITTED_LEVELS, MIN_LEVEL_ROWS};

use crate::recipe::Inputs;
use crate::{Error, Result, Rows, Train, rounding};

/// Statistics of more training rows than this are taken from a sample of them.
const MAX_FITTED_ROWS: usize = 100_000;
const MAX_INPUTS: usize = 16_384;

/// A feature plan, with what the host knows about it beyond what the device needs.
#[derive(Clone, Debug, PartialEq)]
pub struct FeaturePlan {
    /// The plan in postcard's encoding.
    pub bytes: Vec<u8>,
    /// The name of each of the plan's features.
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
        let sample = emberling_statistics::sample::rows(train, 1, MAX_FITTED_ROWS);
        let columns = inputs.columns.as_deref().unwrap_or_default();
        let profiles = columns.par_iter().map(|column| Profile::measure(table, column, &sample)).collect::<Vec<_>>();
        let profiles = profiles.into_iter().collect::<Result<Vec<_>>>()?;
        let expressions = encodings::features(&profiles, inputs);
        let compiled = compile::compile(&profiles, &expressions)?;

        let nodes: Vec<(&String, usize)> = compiled
            .features
            .iter()
            .filter_map(|(name, term)| if let Term::Node(node) = term { Some((name, *node)) } else { None })
            .collect();
        let bytes = |profile: &Profile| {
            if let Content::Bytes { length, .. } = profile.content { usize::from(length) } else { 0 }
        };
        let width = nodes.len() + profiles.iter().map(bytes).sum::<usize>();
        if width > MAX_INPUTS {
            return Err(Error::Inputs(format!(
                "the columns give {width} network inputs, and the limit is {MAX_INPUTS}"
            )));
        }
        let all = Draft::new(&profiles, &compiled, nodes.iter().map(|(_, node)| *node), inputs.scale);
        let values = all.evaluate(table, &sample, nodes.iter().map(|(_, node)| *node))?;
        let fitted: Vec<_> = values.into_par_iter().map(|values| fit_feature(0, values, inputs.scale)).collect();

        // A feature that never varied in training would meet untrained weights when it did.
        let kept: Vec<_> =
            nodes.iter().zip(&fitted).filter_map(|(&(name, node), feature)| Some((name, node, (*feature)?))).collect();
        let mut draft = Draft::new(&profiles, &compiled, kept.iter().map(|(_, node, _)| *node), inputs.scale);
        draft.builder.features =
            kept.iter().map(|&(_, node, feature)| Feature { slot: draft.slots[node], ..feature }).collect();
        if draft.builder.features.is_empty() && draft.builder.vectors.is_empty() {
            let but =
                inputs.clocks.first().map(|&at| format!(" but {:?}, which only tells the time,", profiles[at].name));
            let causes: String = profiles.iter().map(|it| describe_joining(table, it)).collect::<Result<_>>()?;
            return Err(Error::Inputs(format!(
                "every input{} is constant in the training rows, so there is nothing to learn from.{causes}",
                but.unwrap_or_default()
            )));
        }

        let measures = profiles.iter().enumerate().filter(|&(column, _)| !inputs.clocks.contains(&column));
        let mut notes: Vec<String> = measures.filter_map(|(_, profile)| describe_rounding(profile)).collect();
        for (column, profile) in
            profiles.iter().enumerate().filter(|(column, _)| draft.columns.binary_search(column).is_err())
        {
            let is_clock = format!(
                "it tells the time, and later rows have none that training saw. If its values will come again, as in \
                 a sweep, pass --keep {:?}",
                profile.name
            );
            let reason = match &profile.content {
                _ if inputs.clocks.contains(&column) => &is_clock,
                Content::Category { levels, others, .. } if levels.is_empty() && !others.is_empty() => {
                    "none of its values repeats enough"
                }
                _ if all.columns.binary_search(&column).is_ok() || inputs.features.is_none() => {
                    "it is constant in the training rows"
                }
                _ => "no feature reads it",
            };
            notes.push(format!("Left out {:?}: {reason}.{}", profile.name, describe_joining(table, profile)?));
        }
        notes.extend(describe_unknown(draft.columns.iter().map(|&column| &profiles[column])));
        let is_read = compiled.graph.reading_only(&draft.columns);
        for ((name, _), _) in
            nodes.iter().zip(&fitted).filter(|((_, node), feature)| feature.is_none() && is_read[*node])
        {
            notes.push(format!("Left out the feature {name:?}: it is constant in the training rows."));
        }
        Ok(Self {
            bytes: draft.builder.to_bytes(table)?,
            names: kept.iter().map(|(name, ..)| (*name).clone()).collect(),
            expressions,
            notes,
        })
    }

    /// The plan as the runtime reads it.
    pub fn plan(&self) -> Result<Plan<'_>> {
        Ok(Plan::from_bytes(&self.bytes)?)
    }
}

/// A sentence on why a category with several spellings has one level, or else nothing.
fn describe_joining(table: &Table, profile: &Profile) -> Result<String> {
    let has_one =
        matches!(&profile.content, Content::Category { levels, others, .. } if levels.len() + others.len() == 1);
    let spellings = if has_one { table.joined_spellings(table.find(&profile.name)?) } else { None };
    Ok(spellings.map_or_else(String::new, |[usual, other]| {
        format!(
            " {usual:?} and {other:?} are one level, as letter case, spacing and padding with zeros do not count; if \
             they differ, rename one."
        )
    }))
}

/// A sentence on the levels that the training rows have and the model does not, if there are any.
fn describe_unknown<'a>(profiles: impl Iterator<Item = &'a Profile>) -> Option<String> {
    let lost = Vec::from_iter(profiles.filter_map(|profile| match &profile.content {
        Content::Category { dropped: dropped @ 1.., .. } => Some(format!("{dropped} of {:?}", profile.name)),
        _ => None,
    }));
    (!lost.is_empty()).then(|| {
        format!(
            "Levels with under {MIN_LEVEL_ROWS} training rows count as unknown, and so do those after the \
             {MAX_FITTED_LEVELS} commonest, unless they affect the target or --keep names the column: {}.",
            lost.join(", ")
        )
    })
}

fn describe_rounding(profile: &Profile) -> Option<String> {
    let Content::Numbers { is_date, sorted } = &profile.content else { return None };
    let (cause, remedy) = if *is_date {
        ("dates are rounded to about three minutes", "give the seconds since the start")
    } else {
        ("numbers are rounded to about seven digits", "subtract a constant from the column")
    };
    rounding::is_coarse(sorted)
        .then(|| format!("{:?} loses its finer differences, as {cause}. If they matter, {remedy}.", profile.name))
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

/// A plan that computes some nodes of the graph, and has no features yet.
struct Draft {
    builder: PlanBuilder,
    /// The profiled columns that it reads.
    columns: Vec<usize>,
    slots: Vec<u16>,
}

impl Draft {
    fn new(profiles: &[Profile], compiled: &Compiled, nodes: impl Iterator<Item = usize>, scale: bool) -> Self {
        let varies =
            |column: &usize| matches!(profiles[*column].content, Content::Bytes { deviation, .. } if deviation > 0.0);
        let program = compiled.graph.program(nodes.chain((0..profiles.len()).filter(varies)));
        let mut builder = PlanBuilder::default();
        for &column in &program.columns {
            let (Profile { name, content, .. }, fill) = (&profiles[column], compiled.fills[column]);
            match *content {
                Content::Numbers { is_date, .. } => {
                    _ = builder.column(name, if is_date { Kind::Date } else { Kind::Number }, &[], 0, fill)
                }
                Content::Category { ref levels, .. } => {
                    _ = builder.column(name, Kind::Category, levels, levels.len() as u16, fill)
                }
                Content::Bytes { length, mean, deviation } => {
                    let column = builder.column(name, Kind::Bytes, &[], length, fill);
                    let (mean, scale) = if scale { (mean, deviation.recip()) } else { (0.0, 1.0) };
                    builder.vectors.push(Vector { column, mean, scale });
                }
            }
        }
        builder.steps = program.steps;
        Self { builder, columns: program.columns, slots: program.slots }
    }

    /// Each node's value in each of `rows`.
    fn evaluate(&self, table: &Table, rows: &[u32], nodes: impl Iterator<Item = usize>) -> Result<Vec<Vec<f32>>> {
        let bytes = self.builder.to_bytes(table)?;
        let plan = Plan::from_bytes(&bytes)?;
        let records = Records::bind(table, &plan)?;
        let mut values: Vec<_> =
            nodes.map(|node| (usize::from(self.slots[node]), Vec::with_capacity(rows.len()))).collect();
        let (mut record, mut slots) = (Vec::new(), vec![0.0; plan.slots()]);
        for &row in rows {
            records.get(row as usize, &mut record);
            plan.evaluate(&record, &mut slots)?;
            values.iter_mut().for_each(|(slot, values)| values.push(slots[*slot]));
        }
        Ok(values.into_iter().map(|(_, values)| values).collect())
    }
}
