//! `emberling drift`.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, bail};
use emberling_deploy::{Comparison, DRIFT_ROWS, compare_drift};
use emberling_table::{Part, Records};
use serde::Serialize;

use super::verify::record;
use crate::arguments::board::BoardArgs;
use crate::arguments::model::ModelArgs;
use crate::arguments::rows::{DataArgs, DialectArgs, RowsArgs};
use crate::output::{Output, note};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    board: BoardArgs,
    /// Rows for the board to score first. An emulated board has seen no others
    #[arg(long, value_name = "PATH", required_unless_present = "port")]
    data: Option<PathBuf>,
    /// Use only the first N rows
    #[arg(long, value_name = "N", requires = "data")]
    rows: Option<NonZeroUsize>,
    /// Start the board's counters again after reading them
    #[arg(long)]
    clear: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    dialect: DialectArgs,
}

#[derive(Serialize)]
struct Report {
    rows: u64,
    refused: u64,
    drifted: bool,
    figures: BTreeMap<&'static str, Figure>,
}

#[derive(Serialize)]
struct Figure {
    #[serde(flatten)]
    comparison: Comparison,
    /// The column or feature where it last happened.
    last_seen: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let model = args.model.load()?;
    let mut bytes = args.model.precision.image(&model, args.board.board.layout())?;
    let rows = args.data.map(|data| RowsArgs { data: DataArgs { data, dialect: args.dialect }, rows: args.rows });
    let table = rows.map(|rows| rows.read(&model, Part::Test)).transpose()?;
    let mut device = args.board.connect_to(&model, &mut bytes)?;
    let (image, plan) = (bytes.image(), bytes.image().plan());
    if let Some((table, rows)) = &table {
        let records = Records::bind(table, &plan)?;
        device.score_all((0..*rows).map(|row| record(&records, row)))?;
    }
    let drift = device.drift(args.clear)?;

    let column = |index: u16| Some(plan.name(&plan.columns().nth(index.into())?).to_owned());
    let feature = |index: u16| {
        let name = model.checkpoint().and_then(|checkpoint| checkpoint.feature_names.get(usize::from(index)).cloned());
        name.or_else(|| column(plan.input_slots().nth(index.into())?)).unwrap_or_else(|| format!("feature {index}"))
    };
    let figure = |comparison: Comparison| {
        let last_seen = match comparison.name {
            "missing" => drift.last.missing.and_then(column),
            "unknown" => drift.last.unknown.and_then(column),
            "clipped" => drift.last.clipped.map(feature),
            _ => None,
        };
        (comparison.name, Figure { comparison, last_seen })
    };
    let mut comparisons = compare_drift(&drift, image.heads().next().and_then(|first| first.expected));
    if device.info().has_learned {
        note("The board has learned, which moves its answers, so only its inputs are judged.");
    }
    // A board counts the answers of one head only.
    if device.info().has_learned || image.heads().count() > 1 {
        for answers in comparisons.iter_mut().filter(|figure| figure.name.starts_with("answer")) {
            (answers.expected, answers.drifted) = (None, false);
        }
    }
    let drifted: Vec<_> = comparisons.iter().filter(|figure| figure.drifted).map(|figure| figure.name).collect();
    let figures = comparisons.into_iter().map(figure).collect();
    let report = Report { rows: drift.rows, refused: drift.refused, drifted: !drifted.is_empty(), figures };
    args.output.print(&report, &report)?;
    if report.drifted {
        bail!(
            "the board's rows have drifted from the training rows ({}); check its inputs, or train on newer rows",
            drifted.join(", ")
        );
    }
    Ok(())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "The board has scored {} rows and refused {}\n", self.rows, self.refused)?;
        writeln!(f, "{:<18}{:>12}{:>12}", "", "board", "validation")?;
        for (name, Figure { comparison, last_seen }) in &self.figures {
            let show = |value: f64| {
                if name.starts_with("answer") { format!("{value:.4}") } else { format!("{:.1}%", 100.0 * value) }
            };
            let expected = comparison.expected.map_or("-".to_owned(), show);
            write!(f, "{:<18}{:>12}{expected:>12}", name.replace('_', " "), show(comparison.observed))?;
            if comparison.drifted {
                write!(f, "  DRIFTED")?;
            }
            writeln!(f, "{}", last_seen.as_ref().map(|name| format!("  last in {name:?}")).unwrap_or_default())?;
        }
        if self.rows < DRIFT_ROWS {
            writeln!(f, "\nToo few rows to judge: it takes {DRIFT_ROWS}")?;
        } else if self.figures.values().all(|figure| figure.comparison.expected.is_none()) {
            writeln!(f, "\nThe model holds no validation figures to judge by")?;
        }
        Ok(())
    }
}
