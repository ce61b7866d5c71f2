//! A model file of either kind.

use std::path::Path;

use emberling::{Layout, Plan, Precision, image};

use crate::{Checkpoint, Error, Export, ImageBytes, Result, file};

/// A checkpoint or an image, told apart by its magic number.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a program holds one or two")]
pub enum Model {
    /// The lossless record.
    Checkpoint(Checkpoint),
    /// What a device runs.
    Image(ImageBytes),
}

impl Model {
    /// Reads and checks a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        file::load(path.as_ref(), Self::from_bytes)
    }

    /// Reads and checks the bytes of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if bytes.starts_with(&image::FRAME.magic) {
            ImageBytes::from_bytes(bytes).map(Self::Image)
        } else {
            Checkpoint::from_bytes(bytes).map(Self::Checkpoint)
        }
    }

    /// The checkpoint, if that is what it is.
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        match self {
            Self::Checkpoint(checkpoint) => Some(checkpoint),
            Self::Image(_) => None,
        }
    }

    /// The feature plan.
    pub fn plan(&self) -> Result<Plan<'_>> {
        match self {
            Self::Checkpoint(checkpoint) => checkpoint.plan(),
            Self::Image(bytes) => Ok(bytes.image().plan()),
        }
    }

    /// An image in `layout`. A checkpoint is exported, at its [`Checkpoint::default_precision`] unless one is given. An
    /// image is repacked, and keeps its precision.
    pub fn image_for(&self, precision: impl Into<Option<Precision>>, layout: Layout) -> Result<ImageBytes> {
        match (self, precision.into()) {
            (Self::Checkpoint(checkpoint), precision) => {
                let precision = precision.unwrap_or_else(|| checkpoint.default_precision());
                checkpoint.export(&Export { precision, layout, ..Export::default() })
            }
            (Self::Image(bytes), Some(wanted)) if wanted != bytes.image().precision() => {
                Err(Error::ImagePrecision { has: bytes.image().precision(), wanted })
            }
            (Self::Image(bytes), _) => bytes.repacked(layout),
        }
    }
}
