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

/// The figure of a checkpoint's provenance that holds the precision which a search chose.
const CHOSEN_BITS: &str = "chosen_weight_bits";

impl Checkpoint {
    /// The precision for whoever names none: int8, or the one that a search chose. If that was measured to harm the
    /// model, it is the narrowest one that was not.
    pub fn default_precision(&self) -> Precision {
        let is_chosen =
            |precision: &Precision| self.provenance.metrics.get(CHOSEN_BITS) == Some(&precision.bits().into());
        let wanted = Precision::ALL.into_iter().find(is_chosen).unwrap_or_default();
        match self.check_quality(wanted) {
            Err(Error::Degraded { instead, .. }) => instead,
            _ => wanted,
        }
    }

    /// Makes `precision` the default in place of int8.
    pub fn choose_precision(&mut self, precision: Precision) {
        self.provenance.metrics.insert(CHOSEN_BITS.to_owned(), precision.bits().into());
    }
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
