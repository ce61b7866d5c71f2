//! Commits four mistakes that raise no error, and shows what each does and how it is caught.
//!
//! Run it with `cargo run --release --example four_failures`.

mod faulty;
mod mixes;

use std::error::Error;
use std::ops::ControlFlow;

use emberling_data::features::{FeaturePlan, standardize};
use emberling_data::recipe::SplitBy;
use emberling_data::{Examples, Prepared, Recipe, Rows, Source, Train, Validation};
use emberling_study::Start;
use emberling_study::cv::Estimate;
use emberling_study::findings::{Finding, Kind};
use emberling_table::Table;
use emberling_table::datasets::{self, Dataset};
use emberling_train::{Backend, BackendChoice};
use faulty::Fault;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SEEDS: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mistake {
    Training(Fault),
    RandomSplit,
    UnscaledInputs,
    LeakyScaler,
}

/// Each failure, with the finding that should catch it and its fix.
const FAILURES: [(&str, Mistake, Kind, &str); 4] = [
    (
        "Targets broadcast against outputs",
        Mistake::Training(Fault::TargetsBroadcast),
        Kind::Collapsed,
        "Give targets the shape of the outputs, (N, 1). No recipe can ask for anything else.",
    ),
    (
        "Rows split at random",
        Mistake::RandomSplit,
        Kind::LeakySplit,
        "Keep each mix on one side. The default split finds the mixes by itself.",
    ),
    (
        "Gradients never cleared",
        Mistake::Training(Fault::GradientsNeverCleared),
        Kind::Unstable,
        "Start each step from zero. Burn returns new gradients from every backward pass, so none are left to clear.",
    ),
    (
        "Unscaled inputs",
        Mistake::UnscaledInputs,
        Kind::UnscaledInputs,
        "Standardize each column on the training rows, as is the default.",
    ),
];

struct Outcome {
    rmse: f64,
    baseline: f64,
    findings: Vec<Finding>,
}

fn main() -> Result<()> {
    let is_real = datasets::locate(Dataset::Concrete).is_ok();
    if is_real {
        println!("Data: {}", Dataset::Concrete.credit());
    } else {
        println!("Data: a generated table of mixes. For the real one, run `emberling data get concrete`.");
    }
    println!("Each figure is the mean RMSE on the test rows of {SEEDS} seeds.\n");
    let over_seeds = |mistake| (0..SEEDS).map(|seed| attempt(is_real, mistake, seed)).collect::<Result<Vec<_>>>();
    let mean = |runs: &[Outcome], of: fn(&Outcome) -> f64| runs.iter().map(of).sum::<f64>() / runs.len() as f64;

    let correct = over_seeds(None)?;
    let (rmse, baseline) = (mean(&correct, |run| run.rmse), mean(&correct, |run| run.baseline));
    let findings: usize = correct.iter().map(|run| run.findings.len()).sum();
    println!("A correct run: {rmse:.2}, with {findings} findings. Always answering the mean: {baseline:.2}.");

    for (title, mistake, kind, fix) in FAILURES {
        let runs = over_seeds(Some(mistake))?;
        println!("\n{title}: {:.2}", mean(&runs, |run| run.rmse));
        let caught: Vec<&Finding> =
            runs.iter().flat_map(|run| &run.findings).filter(|found| found.kind == kind).collect();
        println!("  Caught as `{}` at {} of {SEEDS} seeds.", kind.name(), caught.len());
        if let Some(finding) = caught.first() {
            println!("  Finding: {}", finding.message);
        }
        println!("  Fix: {fix} That gives {rmse:.2}.");
    }

    let leaky = over_seeds(Some(Mistake::LeakyScaler))?;
    let differences: Vec<f64> = leaky.iter().zip(&correct).map(|(leaky, correct)| leaky.rmse - correct.rmse).collect();
    // Each seed holds out a fifth of the rows, as one of five folds would.
    let change = Estimate::of(&differences, 5);
    println!("\nA scaler fitted on all rows: {:.2}", mean(&leaky, |run| run.rmse));
    let verdict = if change.is_clear() { "beyond noise" } else { "within noise" };
    println!("  It changes the RMSE by {:+.3} ± {:.3}, which is {verdict}.", change.mean, change.standard_error);
    println!("  Finding: none can see it. It takes calling all rows `Train`, as this example does.");
    Ok(())
}

/// One run of the concrete recipe.
fn attempt(is_real: bool, mistake: Option<Mistake>, seed: u64) -> Result<Outcome> {
    let mut recipe = Recipe::built_in("concrete").ok_or("concrete is built in")??;
    recipe.seed = seed;
    recipe.inputs.scale = mistake != Some(Mistake::UnscaledInputs);
    recipe.split.by = if mistake == Some(Mistake::RandomSplit) { SplitBy::Random } else { SplitBy::Auto };
    let source = if is_real {
        Source::open(recipe)?
    } else {
        recipe.target.column = "strength".to_owned();
        Source::new(recipe, Table::from_csv("mixes.csv", mixes::table(200).as_bytes())?, None)?
    };

    let mut start = Start::new(&source)?;
    if mistake == Some(Mistake::LeakyScaler) {
        scale_on_all_rows(&source, &mut start.setup.prepared)?;
    }
    let trained = match mistake {
        Some(Mistake::Training(fault)) => faulty::train(fault, &start.job()),
        _ => emberling_train::train(&Backend::select(BackendChoice::Cpu)?, &start.job(), &mut |_| {
            ControlFlow::Continue(())
        })?,
    };
    let run = start.finish(trained)?;
    Ok(Outcome { rmse: run.metrics.main().1, baseline: run.baseline.main().1, findings: run.findings() })
}

fn scale_on_all_rows(source: &Source, prepared: &mut Prepared) -> Result<()> {
    let all = Train::new(Rows::new(source.labelled.rows.clone()));
    prepared.plan = FeaturePlan::fit(&source.table, &source.recipe.inputs, &all)?;
    let plan = prepared.plan.plan()?;
    let rescaled = |examples: &Examples, rows: &Rows| -> Result<Examples> {
        Ok(Examples { features: standardize(&plan, &source.table, rows)?.values, ..examples.clone() })
    };
    prepared.train = Train::new(rescaled(&prepared.train, &prepared.train_rows)?);
    prepared.validation = Validation::new(rescaled(&prepared.validation, &prepared.validation_rows)?);
    Ok(())
}

#[test]
fn each_failure_is_caught_and_the_correct_run_is_not() -> Result<()> {
    let correct = attempt(false, None, 0)?;
    assert_eq!(correct.findings, []);
    for (title, mistake, kind, _) in FAILURES {
        let Outcome { rmse, findings, .. } = attempt(false, Some(mistake), 0)?;
        assert!(!matches!(mistake, Mistake::Training(_)) || rmse > 1.5 * correct.rmse, "{title}: {rmse}");
        assert!(findings.iter().any(|finding| finding.kind == kind), "{title}: {findings:?}");
    }
    Ok(())
}
