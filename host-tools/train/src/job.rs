//! What to train, and the checks that it can be trained.

use std::fmt::Display;
use std::num::NonZero;

use emberling_data::features::Ramps;
use emberling_data::metrics::loss::{self, Loss};
use emberling_data::settings::{NetworkSettings, TrainingSettings};
use emberling_data::{Examples, Targets, Train, Validation};
use emberling_model::{Graph, MAX_WEIGHTS};

use crate::Error;

/// The most values that the layers may hold for one batch: 4 GiB.
const MAX_ACTIVATIONS: usize = 1 << 30;

/// Everything that decides a trained network.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    /// The rows that send gradients.
    pub train: &'a Train<Examples>,
    /// The rows that choose the best epoch and the rate.
    pub validation: &'a Validation<Examples>,
    /// The network's shape.
    pub network: &'a NetworkSettings,
    /// How it learns.
    pub training: &'a TrainingSettings,
    /// Decides the first weights, the shuffles and the dropout.
    pub seed: u64,
    /// The most CPU threads to use. It never changes the result.
    pub threads: usize,
    /// Weights to go on from. Their shape then stands in for that of `network`.
    pub start: Option<&'a Graph>,
    /// How much more a positive row weighs than a negative one, for two classes.
    pub positive_weight: f32,
    /// Turns each row of `train` and `validation` into the network's inputs. Without it, the rows are the inputs.
    pub ramps: Option<&'a Ramps>,
    /// What each training row should give in place of its target, as numbers or probabilities. It may be empty.
    pub soft_targets: &'a [f32],
    /// Keeps the last epoch, so that the validation rows choose nothing.
    pub keeps_last: bool,
    /// With `training.weight_bits`, weights are rounded on a scale for each output that the exporter's rule chooses.
    /// Validation sees the rounded weights, and they are the ones returned. These are each feature's
    /// `Quantization::scale`, which an export folds into the first layer before it rounds. Empty if they are all the same.
    pub input_scales: &'a [f32],
}

impl<'a> Job<'a> {
    /// A job from fresh weights on all cores, with the positive weight that `training.balance` asks for.
    pub fn new(
        train: &'a Train<Examples>,
        validation: &'a Validation<Examples>,
        network: &'a NetworkSettings,
        training: &'a TrainingSettings,
        seed: u64,
    ) -> Self {
        let positive_weight = match &train.targets {
            Targets::Binary(labels) if training.balance && labels.contains(&1) => {
                labels.len() as f32 / (2 * labels.iter().filter(|&&label| label == 1).count()) as f32
            }
            _ => 1.0,
        };
        Self {
            train,
            validation,
            network,
            training,
            seed,
            threads: std::thread::available_parallelism().map_or(1, NonZero::get),
            start: None,
            positive_weight,
            ramps: None,
            soft_targets: &[],
            keeps_last: false,
            input_scales: &[],
        }
    }

    /// The width of the input, then that of each layer's output.
    pub(crate) fn widths(&self) -> Vec<usize> {
        let inputs = self.ramps.map_or(self.train.width, Ramps::width);
        let fresh = || [&[inputs], &self.network.hidden[..], &[self.train.targets.outputs()]].concat();
        self.start.map_or_else(fresh, Graph::widths)
    }

    pub(crate) fn weights(&self) -> usize {
        self.widths().windows(2).fold(0, |sum, pair| sum.saturating_add(pair[0].saturating_mul(pair[1])))
    }

    pub(crate) fn loss(&self) -> Loss {
        loss::suiting(&self.train.targets, self.positive_weight)
    }

    /// One row has no variance for BatchNorm to divide by.
    pub(crate) fn smallest_batch(&self) -> usize {
        let normalized = match self.start {
            Some(start) => start.dense().any(|layer| layer.norm.is_some()),
            None => self.network.batch_norm && !self.network.hidden.is_empty(),
        };
        if normalized { 2 } else { 1 }
    }

    pub(crate) fn batch_rows(&self) -> usize {
        self.training.batch.unwrap_or(usize::MAX).min(self.train.rows())
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if let Some(start) = self.start {
            check_start(start, self.train.targets.outputs())?;
        }
        let inputs = self.ramps.map_or(self.widths()[0], |_| self.train.width);
        let (soft, wanted) = (self.soft_targets.len(), self.train.rows() * self.train.targets.outputs());
        require(soft == 0 || soft == wanted, "soft_targets", soft, format!("0 or {wanted} long"))?;
        self.check_rows("training", self.train, inputs)?;
        self.check_rows("validation", self.validation, inputs)?;
        self.check_settings()
    }

    fn check_rows(&self, part: &'static str, examples: &Examples, inputs: usize) -> Result<(), Error> {
        let refuse = |problem: String| Err(Error::Rows { part, problem });
        let Examples { width, features, targets } = examples;
        let rows = examples.rows();
        if *width != inputs {
            return Err(Error::Width { part, found: *width, expected: inputs });
        }
        if rows == 0 || *width == 0 || u32::try_from(rows).is_err() {
            return refuse(format!("there are {rows} rows of {width} features"));
        }
        if features.len() != rows * width {
            return refuse(format!("{} values do not fill {rows} rows of {width} features", features.len()));
        }
        let trained_on = &self.train.targets;
        if std::mem::discriminant(targets) != std::mem::discriminant(trained_on)
            || targets.outputs() != trained_on.outputs()
        {
            return refuse("their targets are of another kind than those of the training rows".to_owned());
        }
        if let Some(at) = features.iter().position(|value| !value.is_finite()) {
            return refuse(format!("row {}, feature {} is {}", at / width + 1, at % width + 1, features[at]));
        }
        let bad_target = match targets {
            Targets::Binary(labels) => labels.iter().position(|&label| label > 1),
            Targets::Classes { labels, count } => labels.iter().position(|&label| label as usize >= *count),
            _ => targets.columns().iter().find_map(|values| values.iter().position(|value| !value.is_finite())),
        };
        bad_target.map_or(Ok(()), |row| refuse(format!("the target of row {} is out of range", row + 1)))
    }

    /// Checks the settings by themselves, and then against the rows.
    fn check_settings(&self) -> Result<(), Error> {
        self.network.check().and_then(|()| self.training.check()).map_err(Error::Range)?;
        let weight = self.positive_weight;
        require(weight.is_finite() && weight > 0.0, "positive_weight", weight, "above 0")?;
        if let Some(target) = self.training.target_accuracy {
            require(self.train.targets.labels().is_some(), "target_accuracy", target, "left out for a regression")?;
        }
        if self.training.weight_bits.is_some() {
            let (scales, width) = (self.input_scales.len(), self.widths()[0]);
            require(scales == 0 || scales == width, "input_scales", scales, format!("0 or {width} long"))?;
        }

        let widths = self.widths();
        let hidden = format!("{:?}", &widths[1..widths.len() - 1]);
        let narrow = format!("narrow enough for at most {MAX_WEIGHTS} weights");
        require(self.weights() <= MAX_WEIGHTS, "hidden", hidden, narrow)?;

        let batch = self.batch_rows();
        let rows = format!("{batch} row{}", if batch == 1 { "" } else { "s" });
        require(batch >= self.smallest_batch(), "batch", &rows, "at least 2 with `batch_norm`")?;
        let most = MAX_ACTIVATIONS / widths.iter().sum::<usize>();
        require(batch <= most, "batch", &rows, format!("at most {most} for a network this wide"))
    }
}

pub(crate) fn require(holds: bool, name: &'static str, found: impl Display, wanted: impl Display) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Setting { name, found: found.to_string(), wanted: wanted.to_string() }) }
}

fn check_start(start: &Graph, outputs: usize) -> Result<(), Error> {
    start.check().map_err(|error| Error::Start(error.to_string()))?;
    if *start != Graph::perceptron(start.dense().cloned()) {
        return Err(Error::Start("it is not a multilayer perceptron".to_owned()));
    }
    match start.outputs() {
        found if found == outputs => Ok(()),
        found => Err(Error::Start(format!("it has {found} outputs, and the targets need {outputs}"))),
    }
}
