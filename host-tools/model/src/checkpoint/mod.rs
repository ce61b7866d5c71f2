//! The checkpoint: the lossless record of a model, from which any image can be exported without the data.

mod head;
mod version_1;

use std::collections::BTreeMap;
use std::path::Path;

use emberling::frame::Frame;
use emberling::image::Field;
use emberling::operator::dense::{MAX_INPUTS, MAX_OUTPUTS};
use emberling::{Head, Image, Plan, Precision};
pub use head::NamedHead;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::{Calibration, Error, Graph, Result, file, limits};

/// A trained or imported model. It holds no data row, time or path, so the same run gives the same bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// f32 weights, with BatchNorm unfolded.
    pub network: Graph,
    /// The feature plan, in postcard's encoding.
    pub plan: Vec<u8>,
    /// One name for each of the plan's features, and then for each value in pieces.
    #[serde(deserialize_with = "limits::at_most::<MAX_INPUTS, _, _>")]
    pub feature_names: Vec<String>,
    /// What the model predicts. Most have one head.
    #[serde(deserialize_with = "limits::at_most::<MAX_OUTPUTS, _, _>")]
    pub heads: Vec<NamedHead>,
    /// The name of the column that identifies a row.
    pub id_column: Option<String>,
    /// The [number](crate::product_number) of the product that its images are for, unless another is named.
    pub product: u32,
    /// What quantization needs to know about the data.
    pub calibration: Calibration,
    /// The precision that it was made for: int8, or the one that a search chose.
    pub precision: Precision,
    /// What each precision was measured to cost.
    #[serde(deserialize_with = "limits::at_most::<{ limits::FIGURES }, _, _>")]
    pub quality: Vec<Quality>,
    /// Where the model came from.
    pub provenance: Provenance,
}

/// Where a model came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// How it was made.
    pub origin: Origin,
    /// The recipe that reproduces it, as TOML.
    pub recipe: String,
    /// The seed of the run.
    pub seed: u64,
    /// The digest of the table.
    pub data_digest: String,
    /// What was measured at the end of the run.
    #[serde(deserialize_with = "limits::at_most::<{ limits::FIGURES }, _, _>")]
    pub metrics: BTreeMap<String, f64>,
}

/// How a model was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// Trained by Emberling.
    #[default]
    Trained,
    /// Imported from another framework.
    Imported,
    /// Read back from a device.
    Derived,
}

/// What one precision does to the main metric, on validation rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    /// The precision that was tried.
    pub precision: Precision,
    /// The name of the metric.
    pub metric: String,
    /// Its value in f32.
    pub exact: f64,
    /// Its value at this precision.
    pub quantized: f64,
    /// Why this precision should not be used, if it collapses or clearly degrades the model.
    pub problem: Option<String>,
}

impl Checkpoint {
    /// The checkpoint format.
    pub const FRAME: Frame = Frame { magic: *b"EMBC", version: 2 };

    /// A network with raw outputs and no history, calibrated on rows of standardized `features`.
    pub fn new(network: Graph, plan: &Plan, features: &[f32]) -> Self {
        Self {
            calibration: Calibration::measure(&network, plan, features),
            heads: vec![NamedHead::raw(network.outputs())],
            network,
            plan: postcard::to_allocvec(plan).expect("byte strings can always be written"),
            feature_names: vec!["x".into(); plan.input_slots().count()],
            id_column: None,
            product: 0,
            precision: Precision::default(),
            quality: Vec::new(),
            provenance: Provenance::default(),
        }
    }

    /// The bytes of its file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = encode(self, vec![0; Frame::BYTES]);
        Self::FRAME.seal(&mut bytes);
        bytes
    }

    /// Reads and checks the bytes of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if bytes.starts_with(&emberling::image::FRAME.magic) {
            return Err(Error::NotACheckpoint);
        }
        file::check_end(bytes, Self::FRAME.open(bytes)?)?;
        let checkpoint: Self = match Field::Version.read(bytes) {
            1 => decode::<version_1::Checkpoint>(bytes)?.into(),
            _ => decode(bytes)?,
        };
        checkpoint.check()?;
        Ok(checkpoint)
    }

    /// Reads and checks a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        file::load(path.as_ref(), Self::from_bytes)
    }

    /// Writes a file atomically. A checkpoint that could not be loaded again is refused, and the old file stays.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(emberling_files::write_atomically(path, &self.to_checked_bytes()?)?)
    }

    /// The bytes of a file, unless it could not be loaded again.
    pub fn to_checked_bytes(&self) -> Result<Vec<u8>> {
        self.check()?;
        let bytes = self.to_bytes();
        limits::check_file(bytes.len() as u64)?;
        Ok(bytes)
    }

    /// What the outputs mean. With several heads that is [`Head::Raw`], as for [`Image::head`].
    pub fn head(&self) -> Head {
        if let [only] = &self.heads[..] { only.head } else { Head::Raw }
    }

    /// The names of the classes, if there is one head.
    pub fn labels(&self) -> &[String] {
        if let [only] = &self.heads[..] { &only.labels } else { &[] }
    }

    /// The name of the column that it predicts, if there is one head.
    pub fn target(&self) -> &str {
        if let [only] = &self.heads[..] { &only.target } else { "" }
    }

    /// The feature plan.
    pub fn plan(&self) -> Result<Plan<'_>> {
        Ok(Plan::from_bytes(&self.plan)?)
    }

    /// Checks that the parts fit each other, and that every weight is finite.
    pub fn check(&self) -> Result<()> {
        self.network.check()?;
        let (plan, inputs, outputs) = (self.plan()?, self.network.inputs(), self.network.outputs());
        let (features, names) = (plan.width(), self.feature_names.len());
        ensure!(features == inputs, "the feature plan gives {features} features, but the network has {inputs} inputs");
        ensure!(names <= features, "the checkpoint has {names} names for {features} features");
        limits::check_plan(&plan)?;
        let taken = self.heads.iter().fold(0, |sum, named| named.outputs.saturating_add(sum));
        ensure!(taken == outputs, "the model's heads take {taken} outputs, but the network has {outputs}");
        self.heads.iter().try_for_each(NamedHead::check)?;
        let figures = self.quality.len().max(self.provenance.metrics.len());
        ensure!(
            figures <= limits::FIGURES,
            "the checkpoint has {figures} metrics, and the limit is {}",
            limits::FIGURES
        );
        self.calibration.check(&self.network)
    }

    /// The precision for whoever names none: its own, or if that was measured to harm it, the narrowest that was not.
    pub fn default_precision(&self) -> Precision {
        match self.check_quality(self.precision) {
            Err(Error::Degraded { instead, .. }) => instead,
            _ => self.precision,
        }
    }

    /// Refuses a precision that was measured to harm the model, and names the narrowest one that was not.
    pub fn check_quality(&self, precision: Precision) -> Result<()> {
        let problem = |precision| self.quality.iter().find(|quality| quality.precision == precision)?.problem.clone();
        let instead = Precision::ALL.into_iter().rfind(|&wider| wider < precision && problem(wider).is_none());
        match (problem(precision), instead) {
            (Some(problem), Some(instead)) => Err(Error::Degraded { precision, problem, instead }),
            _ => Ok(()),
        }
    }
}

/// The one record after the frame of a file.
fn decode<T: DeserializeOwned>(file: &[u8]) -> Result<T> {
    let (record, rest) = postcard::take_from_bytes(&file[Frame::BYTES..]).map_err(malformed)?;
    ensure!(rest.is_empty(), "the checkpoint is malformed: {} bytes follow its last field", rest.len());
    Ok(record)
}

fn malformed(cause: postcard::Error) -> Error {
    // postcard keeps no message of a list that is too long.
    Error::Invalid(match cause {
        postcard::Error::SerdeDeCustom => format!(
            "the checkpoint is malformed, or has more than the limit of {} layers, {} features, {} labels or units, or {} metrics",
            Image::MAX_LAYERS,
            MAX_INPUTS,
            MAX_OUTPUTS,
            limits::FIGURES
        ),
        postcard::Error::DeserializeUnexpectedEnd => "the checkpoint is malformed: it states more than it holds".into(),
        _ => format!("the checkpoint is malformed: {cause}"),
    })
}

/// Appends postcard's encoding of `value` to `bytes`.
pub(crate) fn encode(value: &impl Serialize, bytes: Vec<u8>) -> Vec<u8> {
    postcard::to_extend(value, bytes).expect("plain data of known lengths always encodes into a vector")
}
