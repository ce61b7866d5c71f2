//! Finding the features that vary in the training rows, and saying what is left out.

use emberling_table::Table;
use rayon::prelude::*;

use super::compile::{Compiled, compile};
use super::draft::Draft;
use super::graph::Term;
use super::profile::{Content, MAX_FITTED_LEVELS, MIN_LEVEL_ROWS, Profile};
use super::{FeaturePlan, PlanBuilder, Style, encodings};
use crate::recipe::Inputs;
use crate::{Error, Result, Rows, Train, rounding};

/// Statistics of more training rows than this are taken from a sample of them.
const MAX_FITTED_ROWS: usize = 100_000;
const MAX_INPUTS: usize = 16_384;

/// The features that the training rows give, before they are encoded for a network.
pub(super) struct Survey {
    profiles: Vec<Profile>,
    compiled: Compiled,
    scale: bool,
    /// The name and the node of each feature that varies.
    pub features: Vec<(String, usize)>,
    pub expressions: Vec<String>,
    notes: Vec<String>,
}

impl Survey {
    /// `fit` gets each feature's values, and the number of its levels if it is a whole category. It gives nothing for a
    /// constant one.
    pub fn take<T: Send>(
        table: &Table,
        inputs: &Inputs,
        train: &Train<Rows>,
        style: Style,
        fit: impl Fn(Vec<f32>, Option<usize>) -> Option<T> + Sync,
    ) -> Result<(Self, Vec<T>)> {
        let sample = emberling_statistics::sample::rows(train, 1, MAX_FITTED_ROWS);
        let columns = inputs.columns.as_deref().unwrap_or_default();
        let profiles = columns.par_iter().map(|column| Profile::measure(table, column, &sample)).collect::<Vec<_>>();
        let profiles = profiles.into_iter().collect::<Result<Vec<_>>>()?;
        let expressions = encodings::features(&profiles, inputs, style);
        let compiled = compile(&profiles, &expressions, style)?;

        let nodes: Vec<(&String, usize)> = compiled
            .features
            .iter()
            .filter_map(|(name, term)| if let Term::Node(node) = term { Some((name, *node)) } else { None })
            .collect();
        let bytes = |profile: &Profile| {
            if let Content::Bytes { length, .. } = profile.content { usize::from(length) } else { 0 }
        };
        let levels = |name: &String| compiled.categories.get(name).copied();
        let width = nodes.iter().map(|(name, _)| levels(name).unwrap_or(1)).sum::<usize>()
            + profiles.iter().map(bytes).sum::<usize>();
        if width > MAX_INPUTS {
            return Err(Error::Inputs(format!(
                "the columns give {width} network inputs, and the limit is {MAX_INPUTS}"
            )));
        }
        let all = Draft::new(&profiles, &compiled, nodes.iter().map(|(_, node)| *node), inputs.scale);
        let values = all.evaluate(table, &sample, nodes.iter().map(|(_, node)| *node))?;
        let fitted: Vec<_> =
            values.into_par_iter().zip(&nodes).map(|(values, node)| fit(values, levels(node.0))).collect();

        // A feature that never varied in training would meet untrained weights when it did.
        let varying = nodes.iter().zip(&fitted).filter(|(_, fitted)| fitted.is_some());
        let features = Vec::from_iter(varying.map(|(&(name, node), _)| (name.clone(), node)));
        let draft = Draft::new(&profiles, &compiled, features.iter().map(|(_, node)| *node), inputs.scale);
        if features.is_empty() && draft.builder.vectors.is_empty() {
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
        let survey = Self { profiles, compiled, scale: inputs.scale, features, expressions, notes };
        Ok((survey, fitted.into_iter().flatten().collect()))
    }

    /// A plan that computes the `chosen` features. `add` gets each one's index and slot, and makes it an input.
    pub fn plan(
        &self,
        table: &Table,
        chosen: &[usize],
        mut add: impl FnMut(&mut PlanBuilder, usize, u16),
    ) -> Result<FeaturePlan> {
        let nodes = chosen.iter().map(|&index| self.features[index].1);
        let mut draft = Draft::new(&self.profiles, &self.compiled, nodes.clone(), self.scale);
        chosen.iter().zip(nodes).for_each(|(&index, node)| add(&mut draft.builder, index, draft.slots[node]));
        Ok(FeaturePlan {
            bytes: draft.builder.to_bytes(table)?,
            names: chosen.iter().map(|&index| self.features[index].0.clone()).collect(),
            expressions: self.expressions.clone(),
            notes: self.notes.clone(),
        })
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
