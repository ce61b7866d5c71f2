//! `emberling learn`: a device learns from a table, and the result comes back as a checkpoint.

mod config;
pub mod step;
mod summary;

use std::path::PathBuf;

use anyhow::Result;
use emberling_firmware::Options;
use emberling_study::learn::Feedback;
use emberling_table::{Part, Table};
use indicatif::ProgressBar;

use crate::arguments::board::{BoardArgs, adopt_pushed};
use crate::arguments::destination::Destination;
use crate::arguments::model::ModelArgs;
use crate::arguments::rows::RowsArgs;
use crate::output::{Output, note};
use config::ConfigArgs;
pub use config::Optimizer;
use summary::Summary;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    board: BoardArgs,
    /// Where to write the model that the device serves afterwards, as a checkpoint
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The column with the true answers [default: the one that the model was trained on]
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// Other rows to measure on. A candidate that does worse on them is not kept [default: an IDX folder's t10k files, or else the held-back rows]
    #[arg(long, value_name = "PATH")]
    test: Option<PathBuf>,
    /// First return the real board to its factory model, and forget all that it has learned
    #[arg(long, requires = "port")]
    reset: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    rows: RowsArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

pub fn run(args: Args) -> Result<()> {
    Destination::check_derived(&args.out, Some(&args.model.model))?;
    let model = args.model.load()?;
    let mut bytes = args.model.precision.image(&model, args.board.board.layout())?;
    let (table, first) = args.rows.read(&model, Part::Train)?;
    let test = args.test.as_ref().or(Some(&args.rows.data.data).filter(|path| path.is_dir() && has_test_files(path)));
    let dialect = args.rows.data.dialect_for(&model)?;
    let test = test.map(|path| Table::read(path, Part::Test, &dialect)).transpose()?;
    // A real board may want its records in another form than the model's own. An emulated one is built further on.
    let firmware = Options { learn: true, allow_pull: true, ..Options::default() };
    let mut real = args.board.port.as_ref().map(|_| args.board.connect_with(&bytes.image(), &firmware)).transpose()?;
    if let Some(device) = &mut real {
        adopt_pushed(device, &mut bytes)?;
    }
    let mut feedback = Feedback::read(&model, &bytes.image(), (&table, first), test.as_ref(), args.target.as_deref())?;
    feedback.notes.iter().for_each(note);

    let options = args.config.options();
    if options.from_scratch && args.board.port.is_none() {
        bytes = feedback.forget_weights(&bytes.image())?;
    }
    let mut device = real.map_or_else(|| args.board.connect_with(&bytes.image(), &firmware), Ok)?;
    let spinner = ProgressBar::new_spinner();
    let outcome = feedback.teach(&mut device, &bytes, &options, args.reset, |report| {
        spinner.set_message(format!("epoch {}, step {}", report.checks + 1, report.steps));
    });
    spinner.finish_and_clear();
    let outcome = outcome?;
    outcome.checkpoint.save(&args.out).inspect_err(|_| {
        if args.board.port.is_some() {
            note("The board keeps what it has learned, and `emberling pull` reads it back.");
        }
    })?;
    let summary = Summary::new(outcome, args.board.board.name(), test.is_some(), &args.out);
    args.output.print(&summary, &summary)
}

fn has_test_files(folder: &std::path::Path) -> bool {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .any(|file| file.file_name().as_encoded_bytes().starts_with(b"t10k-"))
}
