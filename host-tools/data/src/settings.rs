//! A recipe's `[network]`, `[training]` and `[distillation]` sections, and the range of each value.

use emberling::operator::dense::MAX_OUTPUTS;
use serde::{Deserialize, Serialize};

const MAX_HIDDEN_LAYERS: usize = 32;
const MAX_EPOCHS: usize = 1_000_000;

/// The shape of a network. Its input and output widths follow from the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkSettings {
    /// The widths of the hidden layers. None gives a linear model.
    pub hidden: Vec<usize>,
    /// Whether BatchNorm comes before each ReLU.
    #[serde(default)]
    pub batch_norm: bool,
    /// The share of activations dropped after each ReLU in training.
    #[serde(default)]
    pub dropout: f64,
    /// How the first weights are drawn.
    #[serde(default)]
    pub initializer: Initializer,
}

impl NetworkSettings {
    /// Names the first key whose value is out of range.
    pub fn check(&self) -> Result<(), String> {
        let (layers, widths) = (self.hidden.len(), 1..=MAX_OUTPUTS);
        require(
            layers <= MAX_HIDDEN_LAYERS,
            format!("network.hidden has more than the limit of {MAX_HIDDEN_LAYERS} layers"),
        )?;
        require(
            self.hidden.iter().all(|width| widths.contains(width)),
            format!("each width in network.hidden must be from 1 to {MAX_OUTPUTS}"),
        )?;
        require((0.0..1.0).contains(&self.dropout), "network.dropout must be at least 0 and below 1")
    }
}

/// How the first weights are drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Initializer {
    /// Weights and biases uniform within `1 / sqrt(inputs)`, as in PyTorch.
    #[default]
    FanIn,
    /// Weights uniform within `sqrt(6 / (inputs + outputs))`, and zero biases.
    Xavier,
}

/// How a network is trained.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrainingSettings {
    /// The update rule.
    #[serde(default)]
    pub optimizer: Optimizer,
    /// The first learning rate.
    pub rate: f64,
    /// SGD's momentum.
    #[serde(default)]
    pub momentum: f64,
    /// L2 for Adam and SGD, and decoupled decay for AdamW.
    #[serde(default)]
    pub weight_decay: f64,
    /// Rows in a shuffled batch. Without it, every step takes all rows.
    pub batch: Option<usize>,
    /// The most passes over the training rows.
    pub epochs: usize,
    /// Stops after this many epochs without a new best validation loss.
    pub patience: Option<usize>,
    /// Stops when the validation accuracy reaches this.
    pub target_accuracy: Option<f64>,
    /// How the rate changes.
    #[serde(default)]
    pub schedule: Schedule,
    /// Weighs positive rows by `rows / (2 * positives)` of the training rows. Only for two classes.
    #[serde(default)]
    pub balance: bool,
    /// Trains on weights that are rounded to 4 or 8 bits, and ships the model at that precision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight_bits: Option<u8>,
}

impl TrainingSettings {
    /// Names the first key whose value is out of range.
    pub fn check(&self) -> Result<(), String> {
        let Self { rate, momentum, weight_decay, batch, epochs, patience, target_accuracy, .. } = *self;
        require(rate.is_finite() && rate > 0.0, "training.rate must be above 0")?;
        require((0.0..1.0).contains(&momentum), "training.momentum must be at least 0 and below 1")?;
        require((0.0..f64::INFINITY).contains(&weight_decay), "training.weight_decay must be 0 or more")?;
        require(batch != Some(0), "training.batch must be at least 1; leave it out to use all rows")?;
        require((1..=MAX_EPOCHS).contains(&epochs), format!("training.epochs must be from 1 to {MAX_EPOCHS}"))?;
        require(patience != Some(0), "training.patience must be at least 1")?;
        require(matches!(self.weight_bits, None | Some(4 | 8)), "training.weight_bits must be 4 or 8")?;
        let is_share = target_accuracy.is_none_or(|accuracy| accuracy > 0.0 && accuracy <= 1.0);
        require(is_share, "training.target_accuracy must be above 0 and at most 1")
    }
}

/// How the network learns from a teacher: boosted trees and other networks, whose outputs are averaged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Distillation {
    /// Whether all is trained once more on all rows, after the test rows have been read.
    #[serde(default)]
    pub refit: bool,
    /// Each number is cut into this many pieces of equal counts.
    pub pieces: usize,
    /// And all of them together at this many more knots: the thresholds at which the trees gain most.
    pub knots: usize,
    /// The features that the network reads. Without this list, all.
    pub features: Option<Vec<String>>,
    /// How many rows are made up, from the cells of real ones, for the teacher to answer.
    pub made_up_rows: usize,
    /// The teacher's trees.
    pub trees: Option<TeacherTrees>,
    /// The teacher's networks.
    #[serde(default)]
    pub networks: Vec<TeacherNetwork>,
}

/// The boosted trees in a teacher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeacherTrees {
    /// Their weight in the teacher's mean. At 0 they only choose knots.
    pub share: f64,
    /// The learning rate.
    pub rate: f64,
    /// One for each of the model's outputs.
    pub sizes: Vec<BoosterSize>,
}

/// The size of the trees behind one output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BoosterSize {
    /// How many trees there are.
    pub count: usize,
    /// The depth of each.
    pub depth: usize,
}

/// A network in a teacher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeacherNetwork {
    /// Its weight in the teacher's mean.
    pub share: f64,
    /// Each number is cut into this many pieces of equal counts.
    pub pieces: usize,
    /// Its shape.
    pub network: NetworkSettings,
    /// How it is trained. Its last epoch is the one kept.
    pub training: TrainingSettings,
}

impl Distillation {
    /// The teacher's parts and their shares, in words.
    pub fn describe_teacher(&self) -> String {
        let networks = (self.networks.iter().map(|it| it.share).sum::<f64>(), self.networks.len());
        let trees = self.trees.iter().map(|it| (it.share, it.sizes.iter().map(|size| size.count).sum(), "tree"));
        let parts = trees.chain([(networks.0, networks.1, "network")]).filter(|part| part.0 > 0.0);
        let describe = |(share, count, noun): (f64, usize, &str)| {
            format!("{count} {noun}{} ({:.0}%)", if count == 1 { "" } else { "s" }, 100.0 * share)
        };
        Vec::from_iter(parts.map(describe)).join(" and ")
    }

    /// Names the first key whose value is out of range.
    pub fn check(&self) -> Result<(), String> {
        let within = |key: &str, value: usize, least: usize, most: usize| {
            require((least..=most).contains(&value), format!("distillation.{key} must be from {least} to {most}"))
        };
        within("pieces", self.pieces, 1, 256)?;
        within("knots", self.knots, 0, 4_096)?;
        within("made_up_rows", self.made_up_rows, 0, 1_000_000)?;
        require(self.features.as_ref().is_none_or(|names| !names.is_empty()), "distillation.features is empty")?;
        require(self.networks.len() <= 16, "distillation.networks has more than the limit of 16")?;
        if let Some(trees) = &self.trees {
            require(!trees.sizes.is_empty(), "distillation.trees.sizes must not be empty")?;
            for size in &trees.sizes {
                within("trees.sizes.depth", size.depth, 1, 16).and(within(
                    "trees.sizes.count",
                    size.count,
                    1,
                    10_000,
                ))?;
            }
            require(trees.rate > 0.0 && trees.rate <= 1.0, "distillation.trees.rate must be above 0 and at most 1")?;
        }
        for member in &self.networks {
            within("networks.pieces", member.pieces, 1, 256)?;
            let checked = member.network.check().and_then(|()| member.training.check());
            checked.map_err(|problem| format!("in distillation.networks, {problem}"))?;
        }
        let mut shares = self.trees.iter().map(|trees| trees.share).chain(self.networks.iter().map(|it| it.share));
        let adds_up = (shares.clone().sum::<f64>() - 1.0).abs() < 1e-3 && shares.all(|share| share >= 0.0);
        require(adds_up, "the shares in [distillation] must each be 0 or more, and add up to 1")
    }
}

/// An update rule, with PyTorch's constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimizer {
    /// Adam, with weight decay added to the gradient.
    #[default]
    Adam,
    /// Adam, with weight decay applied to the weights.
    AdamW,
    /// Stochastic gradient descent.
    Sgd,
}

/// How the learning rate changes from epoch to epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Schedule {
    /// It stays.
    #[default]
    Constant,
    /// It halves when the validation loss has not improved for more than `patience` epochs.
    Plateau {
        /// Epochs to wait.
        patience: usize,
    },
    /// It falls to zero along half a cosine.
    Cosine,
}

pub(crate) fn require(holds: bool, problem: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.into()) }
}
