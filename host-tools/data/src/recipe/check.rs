//! The range of each value in a recipe, and the values that do nothing.

use std::collections::HashSet;

use super::{InputKind, Recipe, SplitBy, Task};
use crate::settings::{Distillation, NetworkSettings, Optimizer, TrainingSettings, require};
use crate::target::MAX_CLASSES;

pub(crate) const MAX_LEVELS: usize = 4_096;

fn is_share(value: f64) -> bool {
    value > 0.0 && value < 1.0
}

fn is_amount(value: f64) -> bool {
    value.is_finite() && value >= 0.0
}

fn check_levels(key: &str, levels: Option<&[String]>, most: usize) -> Result<(), String> {
    let levels = levels.unwrap_or_default();
    require(levels.len() <= most, format!("{key} lists {} values, and the limit is {most}", levels.len()))?;
    let mut seen = HashSet::new();
    levels.iter().find(|level| !seen.insert(*level)).map_or(Ok(()), |level| Err(format!("{key} lists {level:?} twice")))
}

impl Recipe {
    /// A note for each key that is set but has no effect, once the task is known.
    pub(crate) fn idle_keys(&self) -> impl Iterator<Item = String> {
        let (is_binary, training) = (self.target.task == Some(Task::Binary), self.training_for(0));
        let has_idle_momentum = training.momentum > 0.0 && training.optimizer != Optimizer::Sgd;
        [
            (!is_binary && self.target.threshold.is_some(), "target.threshold", "two classes"),
            (!is_binary && training.balance, "training.balance", "two classes"),
            (!is_binary && self.retention.is_some(), "retention", "two classes"),
            (has_idle_momentum, "training.momentum", "the optimizer \"sgd\""),
            (self.split.tolerance > 0.0 && !matches!(self.split.by, SplitBy::Group(_)), "split.tolerance", "a group"),
        ]
        .into_iter()
        .filter(|(is_idle, ..)| *is_idle)
        .map(|(_, key, need)| format!("The recipe's {key} has no effect here; it is for {need}."))
    }

    /// Names the first key whose value is out of range.
    pub(crate) fn check(&self) -> Result<(), String> {
        require(i64::try_from(self.seed).is_ok(), "seed must be below 2^63")?;
        require(self.target.threshold.is_none_or(is_share), "target.threshold must be between 0 and 1")?;
        check_levels("target.classes", self.target.classes.as_deref(), MAX_CLASSES)?;
        let split = &self.split;
        require(
            is_share(split.validation) && is_share(split.test) && split.validation + split.test <= 0.9,
            "split.validation and split.test must each be above 0, and add up to at most 0.9",
        )?;
        require(is_amount(split.tolerance), "split.tolerance must be 0 or more")?;
        require(split.by != SplitBy::Group(Vec::new()), "split.by.group must name at least one column")?;
        for column in self.inputs.columns.iter().flatten() {
            require(
                column.levels.is_none() || column.kind == InputKind::Category,
                format!("column {:?} has levels, but its type is not \"category\"", column.name),
            )?;
            check_levels(&format!("column {:?}", column.name), column.levels.as_deref(), MAX_LEVELS)?;
        }
        self.network.as_ref().map_or(Ok(()), NetworkSettings::check)?;
        self.training.as_ref().map_or(Ok(()), TrainingSettings::check)?;
        self.distillation.as_ref().map_or(Ok(()), Distillation::check)?;
        let is_scaled = self.inputs.scale || self.distillation.is_none();
        require(is_scaled, "a student cuts its inputs into pieces; remove [distillation] or inputs.scale = false")?;
        if let Some(costs) = &self.retention {
            require(
                is_amount(costs.offer_cost)
                    && is_amount(costs.customer_value)
                    && (0.0..=1.0).contains(&costs.success_rate),
                "retention needs amounts of 0 or more, and a success_rate from 0 to 1",
            )?;
        }
        Ok(())
    }
}
