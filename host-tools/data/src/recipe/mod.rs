//! A recipe: everything that decides a training run, as a TOML file.

mod check;
mod defaults;
mod infer;
mod levels;

use std::io::Read;
use std::path::{Path, PathBuf};

use emberling_table::Dialect;
use serde::{Deserialize, Serialize};

pub(crate) use check::MAX_LEVELS;
pub(crate) use infer::{Roles, roles};
pub(crate) use levels::{CODES, LevelSearch};

use crate::settings::{Distillation, NetworkSettings, TrainingSettings};
use crate::{Error, Result};

const BUILT_IN: [(&str, &str); 3] = [
    ("churn", include_str!("../../recipes/churn.toml")),
    ("fashion", include_str!("../../recipes/fashion.toml")),
    ("concrete", include_str!("../../recipes/concrete.toml")),
];

const MAX_BYTES: u64 = 8 << 20;

/// Everything that decides a run. What it leaves out is decided from the table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// Names the run in reports and in the default output folder.
    #[serde(default)]
    pub name: String,
    /// Seeds the split, the first weights, the batches and dropout.
    #[serde(default)]
    pub seed: u64,
    /// Where the rows are.
    #[serde(default)]
    pub data: Data,
    /// What to predict.
    pub target: Target,
    /// How the rows are divided.
    #[serde(default)]
    pub split: SplitSettings,
    /// What to predict it from.
    #[serde(default)]
    pub inputs: Inputs,
    /// The network's shape.
    pub network: Option<NetworkSettings>,
    /// How it is trained.
    pub training: Option<TrainingSettings>,
    /// A `[training]` that lacks `rate` or `epochs`. Its keys change the default settings.
    #[serde(skip)]
    pub training_changes: toml::Table,
    /// The teacher that the network learns from. A recipe with neither this nor `training` has one chosen for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distillation: Option<Distillation>,
    /// Costs for the report's retention view.
    pub retention: Option<Retention>,
    /// Overrides `training.epochs`, whether that is stated or left to be decided.
    #[serde(skip)]
    pub epochs: Option<usize>,
    /// Overrides `distillation.refit`, likewise.
    #[serde(skip)]
    pub no_refit: bool,
}

/// Where the rows are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Data {
    /// A table or a folder of IDX files, relative to the recipe.
    pub path: Option<PathBuf>,
    /// A built-in data set, which is used if there is no `path`.
    pub dataset: Option<String>,
    /// The column that `score` repeats to tell rows apart.
    pub id: Option<String>,
    /// The far, repeated numbers such as -999 that have been judged already. Any other joins the spellings of a missing
    /// value. Without this list none does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judged: Option<Vec<String>>,
    /// Settles what the file leaves ambiguous.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dialect: Dialect,
}

/// What to predict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// The column's name.
    pub column: String,
    /// More columns to predict with the same network. They hold numbers, and so must `column`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<String>,
    /// The kind of answer.
    pub task: Option<Task>,
    /// The classes in order. Of two, the second is the positive one.
    pub classes: Option<Vec<String>>,
    /// The calibrated probability from which the positive class is predicted. If it is left out, the validation rows
    /// choose it. With `training.balance` it is a value of the network's own sigmoid instead, by default 0.5.
    pub threshold: Option<f64>,
    /// Makes this the second of two `classes`, whether those are stated or found.
    #[serde(skip)]
    pub positive: Option<String>,
}

/// The kind of answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// One of two classes.
    Binary,
    /// One of several classes.
    Classes,
    /// A number.
    Regression,
}

/// How the rows are divided.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SplitSettings {
    /// Which rows stay together.
    pub by: SplitBy,
    /// Numbers of a `group` that differ by no more than this count as equal.
    #[serde(skip_serializing_if = "is_default")]
    pub tolerance: f64,
    /// The share of all rows that chooses the best epoch.
    pub validation: f64,
    /// The share of all rows that is measured once, unless the data has test rows of its own.
    pub test: f64,
}

impl Default for SplitSettings {
    fn default() -> Self {
        Self { by: SplitBy::Auto, tolerance: 0.0, validation: 0.16, test: 0.2 }
    }
}

/// Which rows stay together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SplitBy {
    /// Duplicates, rows with the same ID, and siblings. A log is split by time, or in blocks.
    Auto,
    /// Duplicates, rows with the same ID, and siblings, in a table that is no log.
    Related,
    /// None.
    Random,
    /// Consecutive rows, as well as those that `Auto` keeps together.
    Blocks,
    /// Those that agree on all of these columns.
    Group(Vec<String>),
    /// The oldest rows by this column train, and the newest test.
    Time(String),
}

/// What the network reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Inputs {
    /// Whether features are standardized.
    pub scale: bool,
    /// Columns that are no inputs, even if `columns` lists them. Features that read them go too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore: Vec<String>,
    /// Columns that are inputs whatever they look like, even if `columns` and `features` leave them out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
    /// Likewise, and their numbers are levels. A source moves them to `keep`, and states their type in `columns`.
    #[serde(skip)]
    pub category: Vec<String>,
    /// Columns in which a sentinel was found. It may mean something after all, so being missing is a feature of theirs.
    #[serde(skip)]
    pub with_sentinel: Vec<String>,
    /// Expressions over the columns. Without them, each column is encoded by its type.
    pub features: Option<Vec<String>>,
    /// The raw columns. Without them, all that look useful.
    pub columns: Option<Vec<InputColumn>>,
    /// Which of `columns` date the rows of a log. No later row has a time that training saw, so only their cycles
    /// are features, unless `features` says otherwise.
    #[serde(skip)]
    pub clocks: Vec<usize>,
}

impl Default for Inputs {
    fn default() -> Self {
        Self {
            scale: true,
            ignore: Vec::new(),
            keep: Vec::new(),
            category: Vec::new(),
            with_sentinel: Vec::new(),
            features: None,
            columns: None,
            clocks: Vec::new(),
        }
    }
}

/// One raw column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputColumn {
    /// Its header.
    pub name: String,
    /// How its cells are read.
    #[serde(rename = "type")]
    pub kind: InputKind,
    /// A category's levels in order. Without them, those that the training rows have often enough.
    pub levels: Option<Vec<String>>,
}

/// How a column's cells are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InputKind {
    /// As numbers.
    Number,
    /// As days since 1970-01-01.
    Date,
    /// As one of a list of levels.
    Category,
    /// As a vector of bytes, such as pixels.
    Bytes,
}

/// What it costs and saves to act on a row of the positive class.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retention {
    /// Paid for every row that is targeted.
    pub offer_cost: f64,
    /// The share of targeted positives that the offer keeps.
    pub success_rate: f64,
    /// Saved for each one kept.
    pub customer_value: f64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Recipe {
    /// `churn`, `fashion` or `concrete`.
    pub fn built_in(name: &str) -> Option<Result<Self>> {
        BUILT_IN.iter().find(|(known, _)| *known == name).map(|(name, text)| Self::parse(name, text))
    }

    /// A recipe that leaves everything to be decided from the table.
    pub fn for_table(path: &Path, target: &str) -> Self {
        Self {
            name: stem(path),
            seed: 0,
            data: Data { path: Some(path.to_owned()), judged: Some(Vec::new()), ..Data::default() },
            target: Target { column: target.to_owned(), ..Target::default() },
            split: SplitSettings::default(),
            inputs: Inputs::default(),
            network: None,
            training: None,
            training_changes: toml::Table::new(),
            distillation: None,
            retention: None,
            epochs: None,
            no_refit: false,
        }
    }

    /// Reads a recipe file.
    pub fn load(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut text = String::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text))
            .map_err(|source| Error::RecipeFile { path: path.to_owned(), source })?;
        if text.len() as u64 > MAX_BYTES {
            return Err(Error::Recipe {
                name,
                problem: format!("it is larger than the limit of {} MB", MAX_BYTES >> 20),
            });
        }
        let mut recipe = Self::parse(&name, &text)?;
        recipe.data.path = recipe.data.path.map(|data| path.parent().unwrap_or(path).join(data));
        if recipe.name.is_empty() {
            recipe.name = stem(path);
        }
        Ok(recipe)
    }

    /// Reads a recipe's text. `name` stands for it in errors.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let refuse = |problem| Error::Recipe { name: name.to_owned(), problem };
        let recipe = Self::from_toml(text).map_err(refuse)?;
        recipe.check().map_err(refuse)?;
        Ok(recipe)
    }

    /// The recipe as a file, with `notes` as comments at the top.
    pub fn to_toml(&self, notes: &[String]) -> Result<String> {
        // TOML holds only Unicode. Without its path, the recipe asks for `--data`.
        let path = self.data.path.clone().filter(|path| path.to_str().is_some());
        let body = toml::to_string_pretty(&Self { data: Data { path, ..self.data.clone() }, ..self.clone() })
            .map_err(|error| Error::Recipe { name: self.name.clone(), problem: error.to_string() })?;
        // A line break in a column's name must not end its comment.
        let comments: String =
            notes.iter().map(|note| format!("# {}\n", note.replace(char::is_control, " "))).collect();
        Ok(if comments.is_empty() { body } else { format!("{comments}\n{body}") })
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().map_or_else(|| "model".to_owned(), |stem| stem.to_string_lossy().into_owned())
}
