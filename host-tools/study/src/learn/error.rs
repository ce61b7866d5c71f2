//! Why a device was not taught.

/// Why a device was not taught.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The table has no labels that the model can use.
    #[error("{0}")]
    Labels(String),
    /// The firmware takes no labels from a host.
    #[error("{}; flash it with --learn and --allow-pull", emberling_device::Refusal::LearningOff)]
    LearningOff,
    /// The host's copy of the learned weights cannot stand for the device.
    #[error("the device scores otherwise than the weights that it gave back")]
    Mismatch,
    /// A setting, or the choice of layers, was refused.
    #[error(transparent)]
    Settings(#[from] emberling::learn::Error),
    /// The device refused, or the link to it failed.
    #[error(transparent)]
    Device(#[from] emberling_deploy::Error),
    /// The rows cannot be split.
    #[error(transparent)]
    Data(#[from] emberling_data::Error),
    /// A table does not suit the model.
    #[error(transparent)]
    Table(#[from] emberling_table::Error),
    /// No checkpoint can be made of the result.
    #[error(transparent)]
    Checkpoint(#[from] crate::Error),
}
