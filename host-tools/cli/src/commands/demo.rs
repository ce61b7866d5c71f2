//! `emberling demo`.

use std::path::PathBuf;

use anyhow::Result;
use emberling_data::{Recipe, Source};
use emberling_files::write_atomically;
use emberling_firmware::Board;
use emberling_model::Model;
use emberling_table::datasets::{self, Dataset};
use serde_json::json;

use super::{bench, train, verify};
use crate::arguments::destination::contents;
use crate::arguments::model::PrecisionArgs;
use crate::arguments::source::SourceArgs;
use crate::factory::ProductArgs;
use crate::output::{Output, note};
use crate::training::folder::RunFolder;

const BOARD: Board = Board::Mps2An386;
const LOOK_ALIKE_ROWS: usize = 7_043;

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the checkpoint, the image and the report [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let folder = RunFolder::create(args.out, "demo")?;
    let real = datasets::locate(Dataset::Churn).ok();
    let is_real = real.is_some();
    let (data, about) = match real {
        Some(path) => (path, format!("the Telco table ({})", Dataset::Churn.credit())),
        None => {
            let (mut path, table) =
                (folder.path().join("look-alike.csv"), datasets::churn_look_alike(LOOK_ALIKE_ROWS, 0));
            if contents(&path)? != table.as_bytes() {
                path = folder.unused("look-alike", ".csv");
                write_atomically(&path, table.as_bytes())?;
            }
            (
                path,
                "a generated look-alike, since the real table is not here; `emberling data get churn` fetches it"
                    .to_owned(),
            )
        }
    };

    note(format_args!("1. Train the churn recipe on {about}"));
    let mut recipe = Recipe::built_in("churn").expect("churn is built in")?;
    recipe.data.path = Some(data);
    let source = Source::open(recipe)?;
    let trained = train::train(&source, &SourceArgs::default(), &folder)?;
    args.output.section(&trained)?;

    note(format_args!("2. Export it for {BOARD}"));
    let (model, precision) = (Model::load(folder.checkpoint())?, PrecisionArgs::default());
    let (image, path) =
        (ProductArgs::default().factory_image(precision.image_to_ship(&model, BOARD.layout())?)?, folder.image());
    image.save(&path)?;
    args.output.section(format_args!("Wrote {} bytes to {}", image.bytes().len(), path.display()))?;

    note("3. Score every raw record on the emulated Cortex-M4F, and compare with the host");
    let verified = verify::compare(&model, precision, &BOARD.into(), None, &source.table, source.table.rows())?;
    verified.passed()?;
    args.output.section(&verified)?;

    note("4. Count what a score costs there");
    let cost =
        bench::measure(&image.image(), BOARD, &source.table, bench::DEFAULT_ROWS.min(source.table.rows()), None)?;
    let report = folder.path().join("report.html");
    args.output.print(
        &json!({ "data": if is_real { "real" } else { "generated" }, "train": trained, "verify": verified, "bench": cost }),
        format_args!("{cost}\n\nOpen {} for the curves and the retention view.", report.display()),
    )
}
