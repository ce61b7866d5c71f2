//! `emberling eval`: metrics of the runtime's outputs on labelled rows.

use anyhow::Result;
use emberling::Layout;
use emberling_data::Labelled;
use emberling_data::metrics::Metrics;
use emberling_study::image_outputs;
use emberling_study::learn::read_labels;
use emberling_table::{Part, Records};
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
    let Labelled { targets, rows } = read_labels(&image, &table, args.target.as_deref())?;
    let metrics = Metrics::measure(image.head(), &image_outputs(&image, &table, &rows)?, &targets.select(&rows));

    let (precision, unlabelled) = (image.precision(), table.rows() - rows.len());
    let classes: Vec<String> = image.labels().iter().map(str::to_owned).collect();
    let targets = Vec::from_iter(image.heads().map(|named| named.target().to_owned()));
    let left_out = if unlabelled > 0 { format!(", leaving out {unlabelled} without a label") } else { String::new() };
    args.output.print(
        &json!({ "rows": rows.len(), "unlabelled_rows": unlabelled, "precision": precision.name(), "targets": targets, "labels": classes, "metrics": metrics }),
        format_args!("{} rows in {precision}{left_out}\n\n{}", rows.len(), metrics.display(None, if classes.is_empty() { &targets } else { &classes })),
    )
}
