//! A recipe's `[network]` and `[training]` sections, and the range of each value.

use emberling::operator::dense::MAX_OUTPUTS;
use serde::{Deserialize, Serialize};

const MAX_HIDDEN_LAYERS: usize = 32;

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
}

impl TrainingSettings {
    /// Names the first key whose value is out of range.
    pub fn check(&self) -> Result<(), String> {
        let Self { rate, momentum, weight_decay, batch, epochs, patience, target_accuracy, .. } = *self;
        require(rate.is_finite() && rate > 0.0, "training.rate must be above 0")?;
        require((0.0..1.0).contains(&momentum), "training.momentum must be at least 0 and below 1")?;
        require((0.0..f64::INFINITY).contains(&weight_decay), "training.weight_decay must be 0 or more")?;
        require(batch != Some(0), "training.batch must be at least 1; leave it out to use all rows")?;
        require(epochs > 0, "training.epochs must be at least 1")?;
        require(patience != Some(0), "training.patience must be at least 1")?;
        let is_share = target_accuracy.is_none_or(|accuracy| accuracy > 0.0 && accuracy <= 1.0);
        require(is_share, "training.target_accuracy must be above 0 and at most 1")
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
