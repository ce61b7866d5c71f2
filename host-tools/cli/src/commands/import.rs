//! `emberling import`.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use emberling::Precision;
use emberling_data::metrics::Metrics;
use emberling_data::recipe::{Target, Task};
use emberling_data::{Recipe, Source};
use emberling_exchange::{Architecture, ImportedModel, Scaling, read_onnx, read_state_dict};
use emberling_model::Quality;
use emberling_study::imported::{Columns, Import, Imported, Inputs};
use emberling_table::{Part, Table};
use serde::Serialize;

use crate::arguments::rows::DialectArgs;
use crate::arguments::source::TaskArg;
use crate::output::{Output, note};
use crate::training::folder::RunFolder;

#[derive(clap::Args)]
pub struct Args {
    /// An ONNX file, or a PyTorch state dict (.safetensors) beside a recipe
    file: PathBuf,
    /// Rows like those that the model will score: a table, or a folder of IDX files [default: the recipe's]
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// The folder for model.ckpt [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The column with the true answers, for metrics and learning
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// Calibrate the probabilities on the table, whose rows the model must not have been trained on
    #[arg(long)]
    calibrate: bool,
    /// The kind of answer [default: found from the graph and the target column]
    #[arg(long)]
    task: Option<TaskArg>,
    /// The names of the classes, in the order of the outputs [default: the file's, or the target's values sorted]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    classes: Option<Vec<String>>,
    /// The input columns, in the network's order [default: all others, in the table's order]
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "recipe")]
    columns: Vec<String>,
    /// Columns that are not inputs
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with_all = ["recipe", "columns"])]
    ignore: Vec<String>,
    /// The network takes (byte / 255 - MEAN) / DEVIATION for each byte of an image
    #[arg(long, value_name = "MEAN,DEVIATION", value_parser = normalization, conflicts_with = "recipe")]
    normalize: Option<Scaling>,
    /// A built-in recipe or a .toml file, for the target, the inputs and a state dict's layers
    /// [default for a state dict: NAME.toml or recipe.toml beside it]
    #[arg(long)]
    recipe: Option<PathBuf>,
    /// The activation that a state dict was trained with [default: found from the table's true answers]
    #[arg(long, value_name = "relu")]
    activation: Option<String>,
    /// The epsilon of a state dict's BatchNorm layers
    #[arg(long, value_name = "E", default_value = "1e-5")]
    epsilon: f32,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    dialect: DialectArgs,
}

#[derive(Serialize)]
struct Summary {
    checkpoint: String,
    widths: Vec<usize>,
    parameters: usize,
    rows: usize,
    labels: Vec<String>,
    precision: Precision,
    metrics: Option<Metrics>,
    int8_error: f64,
    quality: Vec<Quality>,
    notes: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    if let Some(other) = args.activation.as_ref().filter(|name| !name.eq_ignore_ascii_case("relu")) {
        bail!("only networks with ReLU can be imported, and {other} is another activation; train it with ReLU");
    }
    let (is_relu, are_rows_new) = (args.activation.is_some() || !args.is_state_dict(), args.calibrate);
    let recipe = args.recipe()?;
    let model = &args.model(recipe.as_ref())?;
    let columns = Columns { names: args.columns.clone(), ignore: args.ignore.clone(), bytes: args.normalize };
    let imported = match &recipe {
        Some(recipe) => {
            let source = Source::open(recipe.clone())?;
            let inputs = Inputs::of_recipe(recipe.inputs.clone(), &source, columns)?;
            Import { model, table: &source.table, inputs, target: recipe.target.clone(), is_relu, are_rows_new }
                .run()?
        }
        None => {
            let path =
                args.data.as_ref().context("the model must be calibrated on some rows; give them with --data")?;
            let table = &Table::read(path, Part::Test, &args.dialect.dialect())?;
            let (inputs, target) = (Inputs::Columns(columns), args.target(Target::default()));
            Import { model, table, inputs, target, is_relu, are_rows_new }.run()?
        }
    };

    let Imported { mut checkpoint, rows, metrics, int8_error, notes } = imported;
    notes.iter().for_each(note);
    let mut name = args.file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    if let Some(mut recipe) = recipe {
        recipe.data.path = None;
        (checkpoint.provenance.recipe, name) = (recipe.to_toml(&[])?, recipe.name);
    }
    let folder = RunFolder::create(args.out.clone(), &name)?;
    checkpoint.product = emberling_model::product_number(&name);
    folder.write_imported(&checkpoint, args.recipe_path().as_deref())?;
    let summary = Summary {
        checkpoint: folder.checkpoint().display().to_string(),
        widths: checkpoint.network.widths(),
        parameters: checkpoint.network.parameters(),
        rows,
        precision: checkpoint.default_precision(),
        labels: checkpoint.labels().to_vec(),
        metrics,
        int8_error,
        quality: checkpoint.quality,
        notes,
    };
    args.output.print(&summary, &summary)
}

impl Args {
    fn is_state_dict(&self) -> bool {
        self.file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("safetensors"))
    }

    fn recipe_path(&self) -> Option<PathBuf> {
        let beside = [self.file.with_extension("toml"), self.file.with_file_name("recipe.toml")];
        self.recipe.clone().or_else(|| beside.into_iter().find(|path| self.is_state_dict() && path.is_file()))
    }

    /// The recipe, with what the arguments override.
    fn recipe(&self) -> Result<Option<Recipe>> {
        let Some(path) = &self.recipe_path() else { return Ok(None) };
        let mut recipe = path.to_str().and_then(Recipe::built_in).unwrap_or_else(|| Recipe::load(path))?;
        recipe.data.path = self.data.clone().or(recipe.data.path);
        recipe.data.dialect = self.dialect.dialect().or(&recipe.data.dialect);
        recipe.target = self.target(recipe.target);
        Ok(Some(recipe))
    }

    fn target(&self, stated: Target) -> Target {
        Target {
            column: self.target.clone().unwrap_or(stated.column),
            task: self.task.map(Task::from).or(stated.task),
            classes: self.classes.clone().or(stated.classes),
            ..stated
        }
    }

    fn model(&self, recipe: Option<&Recipe>) -> Result<ImportedModel> {
        if !self.is_state_dict() {
            return Ok(read_onnx(&self.file)?);
        }
        let network = recipe.and_then(|recipe| recipe.network.as_ref()).context(
            "a state dict holds no graph, so it needs a recipe with a [network] section; put one beside it, or pass --recipe",
        )?;
        let architecture =
            Architecture { hidden: &network.hidden, batch_norm: network.batch_norm.then_some(self.epsilon) };
        Ok(read_state_dict(&self.file, architecture)?)
    }
}

fn normalization(text: &str) -> Result<Scaling> {
    let (mean, deviation) = text.split_once(',').context("expected two numbers, such as 0.286,0.353")?;
    let (mean, deviation): (f32, f32) = (mean.trim().parse()?, deviation.trim().parse()?);
    let scaling = Scaling { mean: 255.0 * mean, scale: (255.0 * deviation).recip() };
    ensure!(scaling.mean.is_finite() && scaling.scale.is_normal(), "both must be finite, and the deviation not 0");
    Ok(scaling)
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: Vec<String> = self.widths.iter().map(usize::to_string).collect();
        writeln!(f, "Wrote {}: {}, {} parameters", self.checkpoint, widths.join("-"), self.parameters)?;
        let (rows, percent) = (self.rows, 100.0 * self.int8_error);
        writeln!(f, "Calibrated on {rows} rows, where int8 moves the outputs by {percent:.1}% (root mean square)")?;
        for Quality { precision, problem, .. } in &self.quality {
            problem.iter().try_for_each(|problem| writeln!(f, "{precision} harms this model: {problem}"))?;
        }
        writeln!(f, "Commands that are given no --precision use {}", self.precision)?;
        if let Some(metrics) = &self.metrics {
            writeln!(f, "\nIn {} on these rows, which the model may have been trained on:", self.precision)?;
            write!(f, "{}", metrics.display(None, &self.labels))?;
        }
        Ok(())
    }
}
