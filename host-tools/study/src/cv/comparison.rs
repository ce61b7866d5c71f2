//! The folds' results, summed up and put into words.

use std::collections::BTreeMap;
use std::fmt;

use emberling_data::Source;
use emberling_data::metrics::{figure, lower_is_better, title};
use serde::{Serialize, Serializer};

use super::{Estimate, Fold, Rounds};
use crate::Result;
use crate::baselines::Baseline;
use crate::findings::{Finding, Kind};

/// How the network compares with simpler models.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The JSON key of the metric.
    pub metric: &'static str,
    /// Folds in each round.
    pub folds: usize,
    /// How many rounds there were.
    pub seeds: usize,
    /// Folds that are left out, as they hold rows of only one class.
    pub skipped_folds: usize,
    /// The rows that have a target.
    pub rows: usize,
    /// How many groups they form.
    pub groups: usize,
    /// The columns that a group's rows agree on.
    pub grouped_by: Vec<String>,
    /// The baseline, the linear model, the trees and the network.
    #[serde(serialize_with = "by_key")]
    pub models: Vec<Contender>,
    /// What at least half of the folds found.
    pub findings: Vec<Finding>,
}

/// One model's results.
#[derive(Clone, Debug, Serialize)]
pub struct Contender {
    /// Its JSON key.
    #[serde(skip)]
    pub key: &'static str,
    /// What people call it.
    #[serde(skip)]
    pub title: &'static str,
    /// Its score over all folds.
    #[serde(flatten)]
    pub score: Estimate,
    /// Its score on each fold, round after round.
    pub scores: Vec<f64>,
    /// The network's score minus this model's, fold by fold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Estimate>,
    /// What that difference says about the network.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

/// How the network does against another model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The network is clearly better.
    MlpBetter,
    /// The 95% interval of the difference holds 0.
    Tie,
    /// The network is clearly worse.
    MlpWorse,
}

fn by_key<S: Serializer>(models: &[Contender], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_map(models.iter().map(|model| (model.key, model)))
}

impl Comparison {
    pub(super) fn new(source: &Source, rounds: Rounds, folds: Vec<Fold>) -> Result<Self> {
        let [first, _, ..] = &folds[..] else {
            let problem = "fewer than two folds hold rows of both classes; use fewer folds, or smaller groups";
            return Err(emberling_data::Error::Split(problem.to_owned()).into());
        };
        let metric = first.network.main().0;
        let contender = |key, title, scores: Vec<f64>| Contender {
            key,
            title,
            score: Estimate::of(&scores, rounds.folds),
            scores,
            difference: None,
            verdict: None,
        };
        let network = contender("mlp", "the network", folds.iter().map(|fold| fold.network.main().1).collect());
        let against = |(place, baseline): (usize, Baseline)| {
            let scores: Vec<f64> = folds.iter().map(|fold| fold.baselines[place].main().1).collect();
            let differences: Vec<f64> = network.scores.iter().zip(&scores).map(|(own, other)| own - other).collect();
            let difference = Estimate::of(&differences, rounds.folds);
            let verdict = match difference.mean {
                mean if !mean.is_finite() => Verdict::MlpWorse,
                _ if !difference.is_clear() => Verdict::Tie,
                mean if (mean < 0.0) == lower_is_better(metric) => Verdict::MlpBetter,
                _ => Verdict::MlpWorse,
            };
            let alone = contender(baseline.key(), baseline.title(&source.labelled.targets), scores);
            Contender { difference: Some(difference), verdict: Some(verdict), ..alone }
        };
        let mut models: Vec<Contender> = Baseline::ALL.into_iter().enumerate().map(against).collect();
        models.push(network);

        let mut findings = common_findings(&folds);
        // Folds that are each too small to show a lead may still show it together.
        findings
            .retain(|found| found.kind != Kind::NoBetterThanBaseline || models[0].verdict != Some(Verdict::MlpBetter));
        Ok(Self {
            metric,
            folds: rounds.folds,
            seeds: rounds.seeds,
            skipped_folds: rounds.folds * rounds.seeds - folds.len(),
            rows: source.labelled.rows.len(),
            groups: source.rule.groups.count,
            grouped_by: source.rule.groups.columns.clone(),
            models,
            findings,
        })
    }

    fn conclusion(&self) -> String {
        let clause = |(verdict, verb): (Verdict, &str)| {
            let models = self.models.iter().filter(|model| model.verdict == Some(verdict));
            let titles: Vec<&str> = models.map(|model| model.title).collect();
            (!titles.is_empty()).then(|| format!("{verb} {}", listed(&titles, " and ")))
        };
        let verbs = [(Verdict::MlpBetter, "beats"), (Verdict::Tie, "ties with"), (Verdict::MlpWorse, "loses to")];
        let clauses: Vec<String> = verbs.into_iter().filter_map(clause).collect();
        format!("The network {}.", listed(&clauses.iter().map(String::as_str).collect::<Vec<_>>(), ", and "))
    }
}

fn listed(items: &[&str], before_last: &str) -> String {
    match items {
        [others @ .., last] if !others.is_empty() => others.join(", ") + before_last + last,
        _ => items.concat(),
    }
}

fn common_findings(folds: &[Fold]) -> Vec<Finding> {
    let mut by_kind: BTreeMap<Kind, Vec<&Finding>> = BTreeMap::new();
    for finding in folds.iter().flat_map(|fold| &fold.findings) {
        by_kind.entry(finding.kind).or_default().push(finding);
    }
    let summary = |found: Vec<&Finding>| Finding {
        message: format!("Seen in {} of {} folds. In the first: {}", found.len(), folds.len(), found[0].message),
        ..found[0].clone()
    };
    by_kind.into_values().filter(|found| 2 * found.len() >= folds.len()).map(summary).collect()
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { folds, seeds, rows, .. } = self;
        let better = if lower_is_better(self.metric) { "lower" } else { "higher" };
        let plural = if *seeds == 1 { "" } else { "s" };
        writeln!(
            f,
            "{} on {rows} rows, over {folds} folds and {seeds} seed{plural} ({better} is better)\n",
            title(self.metric)
        )?;
        let estimate = |estimate: Estimate| {
            // Two digits of the error are all that mean anything, and the mean goes no further.
            match 1.0 - estimate.standard_error.log10().floor() {
                decimals @ 0.0..=6.0 => {
                    format!("{:.2$} ± {:.2$}", estimate.mean, estimate.standard_error, decimals as usize)
                }
                _ => format!("{} ± {}", figure(estimate.mean), figure(estimate.standard_error)),
            }
        };
        writeln!(f, "  {:<20}{:>24}{:>24}", "", "mean ± standard error", "network minus this")?;
        for model in &self.models {
            write!(f, "  {:<20}{:>24}", model.title, estimate(model.score))?;
            if let Some(difference) = model.difference {
                write!(
                    f,
                    "{:>24}{}",
                    estimate(difference),
                    if model.verdict == Some(Verdict::Tie) { "  tie" } else { "" }
                )?;
            }
            writeln!(f)?;
        }
        writeln!(f, "\n{}", self.conclusion())?;
        if self.models.iter().any(|model| model.verdict == Some(Verdict::Tie) && model.scores.len() < 5) {
            writeln!(f, "On so few folds, only a very large difference is clear. Raise --folds or --seeds.")?;
        }
        if self.skipped_folds > 0 {
            writeln!(f, "Left out {} folds whose rows are all of one class.", self.skipped_folds)?;
        }
        if self.findings.is_empty() {
            writeln!(f, "No findings.")?;
        }
        self.findings.iter().try_for_each(|finding| writeln!(f, "\n{finding}"))
    }
}
