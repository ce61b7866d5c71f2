//! `emberling eval`: metrics of the runtime's outputs on labelled rows.

use anyhow::{Context, Result, ensure};
use emberling::{Head, Image, Layout};
use emberling_data::metrics::Metrics;
use emberling_data::recipe::{Target, Task};
use emberling_data::{Labelled, Targets};
use emberling_study::image_outputs;
use emberling_table::{Part, Records, Table};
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
    // A table that lacks the inputs is refused for those, not for its labels.
    Records::bind(&table, &image.plan())?;
    let (rows, truth) = labelled(&image, &table, args.target.as_deref())?;
    let rows: Vec<u32> = rows.into_iter().map(|row| row as u32).collect();
    let metrics = Metrics::measure(image.head(), &image_outputs(&image, &table, &rows)?, &truth);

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
    table.find(name).context("the true answers are needed; name their column with --target")?;
    let task = match image.head() {
        Head::Regression { .. } => Task::Regression,
        Head::Binary { .. } => Task::Binary,
        _ => Task::Classes,
    };
    let classes = Some(image.labels().iter().map(str::to_owned).collect());
    let Labelled { targets, rows } =
        Target { column: name.to_owned(), task: Some(task), classes, threshold: None }.read(table)?;
    ensure!(!rows.is_empty(), "{}: no row has a value in column {name:?}", table.file());
    Ok((rows.iter().map(|&row| row as usize).collect(), targets.select(&rows)))
}
