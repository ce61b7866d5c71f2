//! Fills in the report of a run.

use emberling::Head;
use emberling_data::metrics::{Metrics, in_units};
use emberling_report::{Quantization, Report, Search};
use emberling_train::Stop;
use rayon::prelude::*;

use super::importance;
use crate::baselines::{Baseline, BaselineRows};
use crate::findings::Finding;
use crate::fit::{Fitted, Trial};
use crate::{Result, Run, sample, threshold_of};

/// The linear model and the trees learn from no more than this many rows, times inputs, times outputs.
const BASELINE_WORK: usize = 800_000;
const MOST_BASELINE_ROWS: usize = 10_000;
/// On a smaller sample they would lose for want of rows, so they are left to `cv`.
const FEWEST_BASELINE_ROWS: usize = 1_000;
/// So they are if they would have to give more test outputs than this, each from hundreds of trees.
const MOST_BASELINE_OUTPUTS: usize = 500_000;
const QUANTIZED_ROWS: usize = 500;

/// The text of `report.html`.
pub fn report(run: &Run, findings: &[Finding]) -> Result<String> {
    Ok(content(run, findings)?.render()?)
}

/// The same for the outcome of a search, with all that it tried.
pub fn search_report(fitted: &Fitted, findings: &[Finding]) -> Result<String> {
    let plotted = |trial: &Trial| emberling_report::Trial {
        name: trial.describe(),
        metric: trial.metrics.main(),
        image_bytes: trial.cost.image_bytes as u64,
        worst_case: trial.cost.worst_case.map(|worst| (worst.record, worst.unit.to_string())),
    };
    let search = Search { trials: fitted.trials.iter().map(plotted).collect(), chosen: plotted(&fitted.chosen) };
    Ok(Report { search: Some(search), ..content(&fitted.run, findings)? }.render()?)
}

fn content(run: &Run, findings: &[Finding]) -> Result<Report> {
    let finding = |finding: &Finding| emberling_report::Finding {
        kind: finding.kind.name().to_owned(),
        message: finding.message.clone(),
        remedy: finding.remedy.to_owned(),
    };
    let (baselines, importance) = rayon::join(|| baselines(run), || importance::measure(run));
    Ok(Report {
        name: run.source.recipe.name.clone(),
        classes: run.source.output_names(),
        baselines: baselines?,
        findings: findings.iter().map(finding).collect(),
        history: run.trained.history.clone(),
        best_epoch: run.trained.best_epoch,
        importance: Some(importance?),
        quantization: quantization(run)?,
        costs: run.source.recipe.retention,
        precision: Some(run.precision),
        facts: facts(run),
        notes: run.prepared.notes(run.source).into_iter().chain(run.describe_refit()).collect(),
        ..Report::new(
            &run.source.recipe.target.names().join(", "),
            run.checkpoint.head(),
            run.outputs.clone(),
            run.test.truth.clone(),
        )
    })
}

fn baselines(run: &Run) -> Result<Vec<emberling_report::Baseline>> {
    let (all, truth, plan) = (run.prepared.train_rows.len(), &run.test.truth, BaselineRows::plan(run)?);
    let entry = |baseline: Baseline, metrics, caveat| {
        let title = baseline.title(truth);
        emberling_report::Baseline { name: title[..1].to_uppercase() + &title[1..], metrics, caveat }
    };
    let constant = entry(Baseline::Constant, run.baseline.clone(), None);
    let rows = (BASELINE_WORK / (plan.plan()?.width() * truth.outputs())).min(MOST_BASELINE_ROWS);
    if rows < all.min(FEWEST_BASELINE_ROWS) || run.outputs.len() > MOST_BASELINE_OUTPUTS {
        return Ok(vec![constant]);
    }

    let BaselineRows { train, validation, test } = BaselineRows::new(run, plan, Some(rows))?;
    let caveat = (rows < all).then(|| format!("on only {rows} of the {} training rows", all));
    // Their outputs are log-odds, which get the network's threshold. A positive weight added its logarithm to that.
    let on_log_odds = |threshold| Head::Binary { threshold, slope: 1.0, offset: 0.0 };
    let head = match run.checkpoint.head() {
        Head::Binary { threshold, .. } if run.prepared.training.balance => {
            on_log_odds(threshold - run.trained.positive_weight.ln())
        }
        Head::Binary { threshold, slope, offset } => on_log_odds(slope * threshold + offset),
        _ => run.prepared.head,
    };
    let fitted = [Baseline::Linear, Baseline::BoostedTrees].into_par_iter().map(|baseline| {
        let outputs = baseline.outputs(&train, &validation, &test, run.source.recipe.seed)?;
        Ok(entry(baseline, Metrics::measure(head, &in_units(&run.prepared.heads, outputs), truth), caveat.clone()))
    });
    Ok([vec![constant], fitted.collect::<Result<_>>()?].concat())
}

fn quantization(run: &Run) -> Result<Vec<Quantization>> {
    let features = sample::examples(&run.prepared.validation, QUANTIZED_ROWS).features;
    let each = run.checkpoint.quality.par_iter().map(|quality| {
        Ok(Quantization {
            precision: quality.precision.to_string(),
            layer_errors: run.checkpoint.layer_errors(quality.precision, &features)?,
            metric: quality.metric.clone(),
            exact: quality.exact,
            quantized: quality.quantized,
            problem: quality.problem.clone(),
        })
    });
    each.collect()
}

fn facts(run: &Run) -> Vec<(String, String)> {
    let Run { source, prepared, trained, checkpoint, test, .. } = run;
    let widths: Vec<String> = checkpoint.network.widths().iter().map(usize::to_string).collect();
    let ending = match trained.stop {
        Stop::Epochs => "as many as the recipe allows",
        Stop::Patience => "until the validation loss stopped improving",
        Stop::TargetAccuracy => "until the target accuracy was reached",
        Stop::Interrupted => "until it was interrupted",
        Stop::Diverged => "until it diverged",
    };
    let (train, validation) = (prepared.train_rows.len(), prepared.validation_rows.len());
    let facts = [
        ("Recipe", format!("{}, seed {}", source.recipe.name, source.recipe.seed)),
        ("Rows", format!("{train} for training, {validation} for validation and {} for the test", test.rows.len())),
        ("Network", format!("{}, with {} parameters", widths.join(" → "), checkpoint.network.parameters())),
        ("Epochs", format!("{}, {ending}; epoch {} was kept", trained.history.len(), trained.best_epoch)),
        ("Data digest", checkpoint.provenance.data_digest.clone()),
    ];
    let threshold = threshold_of(checkpoint.head()).map(|it| ("Threshold", format!("A probability of {it}")));
    facts.into_iter().chain(threshold).map(|(name, value)| (name.to_owned(), value)).collect()
}
