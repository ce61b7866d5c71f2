//! `emberling eval`: metrics of the runtime's outputs on labelled rows.

use anyhow::{Context, Result, bail, ensure};
use emberling::{BatchScorer, Head, Image, Layout};
use emberling_data::Targets;
use emberling_data::metrics::Metrics;
use emberling_table::{Part, Records, Table, match_level};
use rayon::prelude::*;
use serde_json::json;

use crate::arguments::model::ModelArgs;
use crate::arguments::rows::DataArgs;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    data: DataArgs,
    /// The column with the true answers [default: the one that the model was trained on]
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let model = args.model.load()?;
    let bytes = args.model.precision.image(&model, Layout::NATIVE)?;
    let image = bytes.image();
    let table = args.data.read(&model, Part::Test)?;
    let records = Records::bind(&table, &image.plan())?;
    let (rows, truth) = labelled(&image, &table, args.target.as_deref())?;
    let metrics = Metrics::measure(image.head(), &outputs(&image, &records, &rows)?, &truth);

    let (precision, unlabelled) = (image.precision(), table.rows() - rows.len());
    let classes: Vec<String> = image.labels().iter().map(str::to_owned).collect();
    let left_out = if unlabelled > 0 { format!(", leaving out {unlabelled} without a label") } else { String::new() };
    args.output.print(
        &json!({ "rows": rows.len(), "unlabelled_rows": unlabelled, "precision": precision.name(), "labels": classes, "metrics": metrics }),
        format_args!("{} rows in {precision}{left_out}\n\n{}", rows.len(), metrics.display(None, &classes)),
    )
}

/// The rows that have a true answer, and those answers.
pub fn labelled(image: &Image, table: &Table, target: Option<&str>) -> Result<(Vec<usize>, Targets)> {
    ensure!(
        image.head() != Head::Raw,
        "the model's outputs have no stated meaning, so they cannot be measured; import it with its task and target"
    );
    let name = target.unwrap_or(image.target());
    let column = table.find(name).context("the true answers are needed; name their column with --target")?;
    let (rows, truth): (Vec<usize>, _) = if let Head::Regression { .. } = image.head() {
        let (rows, values) =
            table.numbers(column)?.iter().copied().enumerate().filter(|(_, value)| !value.is_nan()).unzip();
        (rows, Targets::Numbers(values))
    } else {
        let (classes, found): (Vec<&str>, _) = (image.labels().iter().collect(), table.categories(column));
        let mut matched = vec![None; found.levels.len()];
        let (mut rows, mut labels) = (Vec::new(), Vec::new());
        for (row, &code) in found.codes.iter().enumerate() {
            let Some(level) = found.levels.get(code as usize) else { continue };
            let Some(class) = matched[code as usize].or_else(|| match_level(&classes, level)) else {
                bail!("{}, column {name:?}: {level:?} is none of the model's classes, {classes:?}", table.place(row));
            };
            matched[code as usize] = Some(class);
            rows.push(row);
            labels.push(class as u32);
        }
        let count = image.outputs();
        (rows, if count == 1 { Targets::Binary(labels) } else { Targets::Classes { labels, count } })
    };
    ensure!(!rows.is_empty(), "{}: no row has a value in column {name:?}", table.file());
    Ok((rows, truth))
}

/// The image's outputs for `rows`, one row after another.
pub fn outputs(image: &Image, records: &Records, rows: &[usize]) -> Result<Vec<f32>> {
    let score = |rows: &[usize]| {
        let (mut memory, mut record) = (vec![0; BatchScorer::ram_bytes(image)], Vec::new());
        let mut scorer = BatchScorer::new(image, &mut memory)?;
        for &row in rows {
            records.get(row, &mut record);
            scorer.push(&record)?;
        }
        Ok(scorer.score()?.flat_map(|score| score.logits()).copied().collect())
    };
    Ok(rows.par_chunks(BatchScorer::ROWS).map(score).collect::<Result<Vec<Vec<f32>>>>()?.concat())
}
