//! The `MODEL` argument and its precision.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use emberling::{Layout, Precision};
use emberling_model::{ImageBytes, Model};

use crate::output::note;

/// A checkpoint or an image.
#[derive(clap::Args)]
pub struct ModelArgs {
    /// A checkpoint (.ckpt) or an image (.emb)
    pub model: PathBuf,
    #[command(flatten)]
    pub precision: PrecisionArgs,
}

impl ModelArgs {
    pub fn load(&self) -> Result<Model> {
        Ok(Model::load(&self.model)?)
    }
}

/// The `--precision` flag.
#[derive(clap::Args, Clone, Copy, Default)]
pub struct PrecisionArgs {
    /// The type of the weights that a checkpoint is exported with [default: int8, unless that harms it or `fit` chose another]
    #[arg(long, value_parser = PossibleValuesParser::new(Precision::ALL.map(Precision::name)).try_map(|name| name.parse::<Precision>()))]
    pub precision: Option<Precision>,
}

impl PrecisionArgs {
    /// An image to score or measure. A precision that harms the model gets a warning.
    pub fn image(self, model: &Model, layout: Layout) -> Result<ImageBytes> {
        if let Err(emberling_model::Error::Degraded { precision, problem, instead }) = self.check_quality(model) {
            note(format_args!("warning: {precision} harms this model: {problem}; use --precision {instead}"));
        }
        Ok(model.image_for(self.precision, layout)?)
    }

    /// An image to put on a device. A precision that harms the model is refused.
    pub fn image_to_ship(self, model: &Model, layout: Layout) -> Result<ImageBytes> {
        self.check_quality(model)?;
        Ok(model.image_for(self.precision, layout)?)
    }

    fn check_quality(self, model: &Model) -> emberling_model::Result<()> {
        // The default is sound.
        model.checkpoint().zip(self.precision).map_or(Ok(()), |(checkpoint, asked)| checkpoint.check_quality(asked))
    }
}
