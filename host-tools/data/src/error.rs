//! Why a recipe or its table cannot be used.

use std::path::PathBuf;

/// Why a recipe or its table cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The table cannot be read.
    #[error(transparent)]
    Table(#[from] emberling_table::Error),
    /// The runtime refused the plan or a record.
    #[error(transparent)]
    Runtime(#[from] emberling::Error),
    /// A recipe file cannot be read.
    #[error("cannot read the recipe {}", path.display())]
    RecipeFile {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// A recipe is not valid TOML, or a value in it is out of range.
    #[error("recipe {name}: {problem}")]
    Recipe {
        /// Its file or its name.
        name: String,
        /// The key, and what is wrong with it.
        problem: String,
    },
    /// A feature's expression is wrong.
    #[error("feature {expression:?}: {problem}")]
    Feature {
        /// As the recipe has it, shortened.
        expression: String,
        /// What is wrong.
        problem: String,
    },
    /// The target column cannot be learned.
    #[error("target column {column:?}: {problem}")]
    Target {
        /// Its name.
        column: String,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// There is nothing to learn from, or too much.
    #[error("{0}")]
    Inputs(String),
    /// The rows cannot be divided as asked.
    #[error("cannot split the rows: {0}")]
    Split(String),
}

/// The result of this crate's fallible functions.
pub type Result<T> = std::result::Result<T, Error>;
