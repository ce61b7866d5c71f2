//! `SOURCE`, for commands that train.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use emberling_data::recipe::{SplitBy, Task};
use emberling_data::{Recipe, Source};
use emberling_train::BackendChoice;

use super::rows::DialectArgs;

/// A recipe or a table, and what overrides it.
#[derive(clap::Args, Default)]
pub struct SourceArgs {
    /// churn, fashion, concrete, a recipe (.toml), or a table together with --target
    pub source: PathBuf,
    /// The column of a table to predict, or several that hold numbers: A,B
    #[arg(long, value_name = "COLUMN")]
    pub target: Option<String>,
    /// The table or folder of IDX files for a recipe
    #[arg(long, value_name = "PATH", conflicts_with = "target")]
    pub data: Option<PathBuf>,
    /// The kind of answer [default: found from the target column]
    #[arg(long, requires = "target")]
    pub task: Option<TaskArg>,
    /// Of two classes, the one to find: the one that `probability` and the alert pin are about
    #[arg(long, value_name = "CLASS")]
    pub positive: Option<String>,
    /// Columns to leave out, with the features that read them
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// Columns to use as inputs, even if they look like an ID, a clock or codes, or seem to hold a sentinel
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub keep: Vec<String>,
    /// Columns to use as categories, even if they hold numbers
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub category: Vec<String>,
    /// Keep rows that agree on these columns on one side of the split
    #[arg(long, value_name = "A,B", value_delimiter = ',', group = "splitting")]
    pub group: Vec<String>,
    /// Train on the oldest rows by this column, and test on the newest
    #[arg(long, value_name = "COLUMN", group = "splitting")]
    pub time: Option<String>,
    /// How to split the rows [default: as the recipe says, or auto]
    #[arg(long, group = "splitting")]
    pub split: Option<SplitArg>,
    /// Seeds the split and the training [default: as the recipe says, or 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The most passes over the training rows
    #[arg(long, value_name = "N")]
    pub epochs: Option<NonZeroUsize>,
    /// Ship the very model that was measured, and train none on all rows
    #[arg(long)]
    pub no_refit: bool,
    /// The most CPU threads to use; it never changes the result [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Where Burn computes
    #[arg(long, value_name = "auto|gpu|cpu|ndarray", default_value = "auto")]
    pub backend: BackendChoice,
    #[command(flatten)]
    pub dialect: DialectArgs,
}

#[derive(clap::ValueEnum, Clone, Copy)]
pub enum TaskArg {
    Binary,
    Classes,
    Regression,
}

impl From<TaskArg> for Task {
    fn from(task: TaskArg) -> Self {
        match task {
            TaskArg::Binary => Self::Binary,
            TaskArg::Classes => Self::Classes,
            TaskArg::Regression => Self::Regression,
        }
    }
}

#[derive(clap::ValueEnum, Clone, Copy)]
pub enum SplitArg {
    /// Keep duplicates, rows with the same ID, and siblings on one side; split a log by time or in blocks
    Auto,
    /// Treat all rows as independent
    Random,
    /// Keep consecutive rows on one side too
    Blocks,
}

impl SourceArgs {
    /// Reads the recipe and its table, and limits this process to `--threads`.
    pub fn open(&self) -> Result<Source> {
        if let Some(threads) = self.threads {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads.into())
                .build_global()
                .map_err(|cause| anyhow!("cannot start {threads} threads: {cause}; pass a smaller --threads"))?;
        }
        Ok(Source::open(self.recipe()?)?)
    }

    fn recipe(&self) -> Result<Recipe> {
        let is_recipe = self.source.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        let exists = self.source.exists() || self.source.as_os_str() == "-";
        let mut recipe = match (self.source.to_str().and_then(Recipe::built_in), &self.target) {
            (Some(recipe), None) => recipe?,
            (None, None) if is_recipe => Recipe::load(&self.source)?,
            (_, Some(target)) if exists && !is_recipe => Recipe::for_table(&self.source, target),
            (built_in, Some(_)) if built_in.is_some() || is_recipe => {
                bail!("a recipe states its own target; leave out --target")
            }
            _ if exists => {
                bail!("say which column of {} to predict, with --target COLUMN", self.source.display())
            }
            _ => bail!(
                "{} is neither a file nor one of the built-in recipes churn, fashion and concrete",
                self.source.display()
            ),
        };
        recipe.data.path = self.data.clone().or(recipe.data.path);
        recipe.data.dialect = self.dialect.dialect().or(&recipe.data.dialect);
        recipe.seed = self.seed.unwrap_or(recipe.seed);
        recipe.epochs = self.epochs.map(NonZeroUsize::get);
        recipe.no_refit = self.no_refit;
        recipe.inputs.ignore.retain(|name| !self.keep.contains(name) && !self.category.contains(name));
        recipe.inputs.keep.retain(|name| !self.ignore.contains(name));
        recipe.inputs.ignore.extend_from_slice(&self.ignore);
        recipe.inputs.keep.extend_from_slice(&self.keep);
        recipe.inputs.category.clone_from(&self.category);
        recipe.target.positive.clone_from(&self.positive);
        recipe.target.task = self.task.map(Task::from).or(recipe.target.task);
        recipe.split.by = match (self.split, &self.time) {
            (Some(SplitArg::Auto), _) => SplitBy::Auto,
            (Some(SplitArg::Random), _) => SplitBy::Random,
            (Some(SplitArg::Blocks), _) => SplitBy::Blocks,
            (None, Some(column)) => SplitBy::Time(column.clone()),
            (None, None) if !self.group.is_empty() => SplitBy::Group(self.group.clone()),
            (None, None) => recipe.split.by,
        };
        Ok(recipe)
    }
}
