//! Why training could not start or finish.

/// Why training could not start or finish.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The build has no GPU backend.
    #[error("this build has no GPU backend: use `--backend cpu`, or build with `--features gpu`")]
    GpuNotBuilt,
    /// wgpu found nothing to run on.
    #[error("no GPU adapter was found ({0}): install a Vulkan, Metal or DirectX 12 driver, or use `--backend cpu`")]
    NoAdapter(String),
    /// The device failed during training.
    #[error("the device failed ({0}): try a smaller batch, or `--backend cpu`")]
    Device(String),
    /// A setting is out of its range.
    #[error("{0}")]
    Range(String),
    /// A setting does not suit the rows or the device.
    #[error("`{name}` is {found}, but it must be {wanted}")]
    Setting {
        /// The setting's name in a recipe.
        name: &'static str,
        /// Its value.
        found: String,
        /// What would do.
        wanted: String,
    },
    /// Rows are not as wide as the network's input.
    #[error("the {part} rows have {found} features, but the network takes {expected}")]
    Width {
        /// Training or validation.
        part: &'static str,
        /// The width of the rows.
        found: usize,
        /// The width of the network's input.
        expected: usize,
    },
    /// Rows that nothing can be learned from.
    #[error("the {part} rows cannot be used: {problem}")]
    Rows {
        /// Training or validation.
        part: &'static str,
        /// What is wrong with them.
        problem: String,
    },
    /// The network to start from does not suit the job.
    #[error("training cannot start from this network: {0}")]
    Start(String),
    /// The first epoch already gave numbers that are not finite.
    #[error(
        "training diverged in its first epoch, so there are no weights to keep: lower `rate` (now {rate}), \
         and check that the inputs are scaled"
    )]
    Diverged {
        /// The learning rate.
        rate: f64,
    },
}
