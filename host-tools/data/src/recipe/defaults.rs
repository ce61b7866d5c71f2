//! The network and training settings of a recipe that states none, or only some.

use std::error::Error;

use super::{InputKind, Recipe};
use crate::settings::{Initializer, NetworkSettings, Optimizer, Schedule, TrainingSettings};

/// More columns than this are most likely pixels or a spectrum.
const MOST_TAUGHT_COLUMNS: usize = 300;
/// A `[training]` with both of these is whole: a key that it leaves out is off, as it is in PyTorch.
const WHOLE_TRAINING: [&str; 2] = ["rate", "epochs"];

impl Recipe {
    /// Reads a recipe's text, and sets a partly stated `[training]` aside until the number of rows is known.
    pub(super) fn from_toml(text: &str) -> Result<Self, String> {
        let mut keys: toml::Table = toml::from_str(text).map_err(|error| error.to_string())?;
        let Some(toml::Value::Table(changes)) =
            keys.remove("training").filter(|stated| WHOLE_TRAINING.iter().any(|key| stated.get(key).is_none()))
        else {
            return toml::from_str(text).map_err(|error| error.to_string());
        };
        let training = changed(default_training(0), &changes).map_err(|error| format!("in [training]: {error}"))?;
        let recipe: Self = keys.try_into().map_err(|error| error.to_string())?;
        Self { training: Some(training), ..recipe.clone() }.check()?;
        Ok(Self { training_changes: changes, ..recipe })
    }

    /// Whether the network learns from a teacher. Otherwise it learns from the rows alone, as `training` says.
    ///
    /// Trees have nothing to teach about pixels, and inputs that are to stay unscaled cannot be cut into pieces.
    pub fn has_teacher(&self) -> bool {
        let columns = self.inputs.columns.as_deref().unwrap_or_default();
        let has_bytes = columns.iter().any(|column| column.kind == InputKind::Bytes);
        let is_open = self.training.is_none() && self.training_changes.is_empty() && self.inputs.scale;
        !has_bytes && ((is_open && columns.len() <= MOST_TAUGHT_COLUMNS) || self.distillation.is_some())
    }

    /// The recipe's network, or one that suits this many training rows.
    pub(crate) fn network_for(&self, rows: usize) -> NetworkSettings {
        self.network.clone().unwrap_or_else(|| NetworkSettings {
            hidden: if rows < 20_000 { vec![64, 32] } else { vec![128, 64] },
            batch_norm: false,
            dropout: if rows < 20_000 { 0.1 } else { 0.0 },
            initializer: Initializer::FanIn,
        })
    }

    /// The rows in a step that suit this many training rows.
    pub fn batch_for(rows: usize) -> usize {
        (rows / 64).next_power_of_two().clamp(16, 256)
    }

    /// The recipe's training settings, or those that suit this many training rows.
    pub fn training_for(&self, rows: usize) -> TrainingSettings {
        self.training_or(default_training(rows))
    }

    /// The recipe's training settings, with `default` for what it leaves open.
    pub fn training_or(&self, default: TrainingSettings) -> TrainingSettings {
        // The changes were tried when the recipe was read.
        let open = || changed(default.clone(), &self.training_changes).unwrap_or(default);
        let training = self.training.clone().unwrap_or_else(open);
        TrainingSettings { epochs: self.epochs.unwrap_or(training.epochs), ..training }
    }
}

impl TrainingSettings {
    /// AdamW on a cosine schedule that runs to its end.
    pub fn cosine(rate: f64, weight_decay: f64, batch: usize, epochs: usize) -> Self {
        let (batch, schedule) = (Some(batch), Schedule::Cosine);
        Self { rate, weight_decay, batch, epochs, schedule, patience: None, ..default_training(0) }
    }
}

fn default_training(rows: usize) -> TrainingSettings {
    let batch = Recipe::batch_for(rows);
    // Small tables need many epochs to make enough steps; large ones have seen enough after a few.
    let epochs = (30_000 * batch / rows.max(1)).clamp(12, 400);
    TrainingSettings {
        optimizer: Optimizer::AdamW,
        rate: if rows < 2_000 { 2e-3 } else { 1e-3 },
        momentum: 0.0,
        weight_decay: 0.05,
        batch: Some(batch),
        epochs,
        patience: Some((epochs / 8).max(6)),
        target_accuracy: None,
        schedule: Schedule::Plateau { patience: (epochs / 24).max(1) },
        balance: false,
        weight_bits: None,
    }
}

fn changed(mut settings: TrainingSettings, changes: &toml::Table) -> Result<TrainingSettings, Box<dyn Error>> {
    // The default decay suits only AdamW. As an L2 penalty it would crush the weights.
    if changes.get("optimizer").is_some_and(|stated| stated.as_str() != Some("adamw")) {
        settings.weight_decay = 0.0;
    }
    let mut keys = toml::Table::try_from(settings)?;
    keys.extend(changes.clone());
    Ok(keys.try_into()?)
}
