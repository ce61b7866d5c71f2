//! Why a run failed.

/// Why a run failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The recipe or its table cannot be used.
    #[error(transparent)]
    Data(#[from] emberling_data::Error),
    /// The table cannot be read.
    #[error(transparent)]
    Table(#[from] emberling_table::Error),
    /// Training failed.
    #[error(transparent)]
    Train(#[from] emberling_train::Error),
    /// The model cannot be stored or exported.
    #[error(transparent)]
    Model(#[from] emberling_model::Error),
    /// The runtime refused the model or a record.
    #[error(transparent)]
    Runtime(#[from] emberling::Error),
    /// The boosted trees cannot be fitted.
    #[error("cannot fit the boosted trees: {0}")]
    Trees(#[from] crate::baselines::Error),
    /// No model keeps the budget of a search.
    #[error("no model fits: {0}")]
    Budget(String),
    /// An imported network does not fit its table or its task.
    #[error("{0}")]
    Import(String),
    /// The report cannot be made.
    #[error(transparent)]
    Report(#[from] emberling_report::Error),
}

/// The result of this crate's fallible functions.
pub type Result<T> = std::result::Result<T, Error>;
