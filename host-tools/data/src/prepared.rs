//! One split of a source, turned into numbers.

use emberling::{Flags, Head};

use crate::features::{FeaturePlan, standardize};
use crate::settings::{NetworkSettings, TrainingSettings};
use crate::{Error, Examples, Recipe, Result, Rows, Source, Targets, Test, Train, Validation};

/// All that training may see of a split.
#[derive(Debug)]
pub struct Prepared {
    /// Fitted on the training rows.
    pub plan: FeaturePlan,
    /// What the outputs mean, before calibration.
    pub head: Head,
    /// The recipe's, or the defaults for this many rows.
    pub network: NetworkSettings,
    /// Likewise.
    pub training: TrainingSettings,
    /// The training rows.
    pub train: Train<Examples>,
    /// The validation rows.
    pub validation: Validation<Examples>,
    /// Where the training rows are in the table.
    pub train_rows: Train<Rows>,
    /// Where the validation rows are in the table.
    pub validation_rows: Validation<Rows>,
    /// What was unusual about each validation row.
    pub validation_flags: Vec<Flags>,
}

/// The test rows, after their one reading.
#[derive(Debug)]
pub struct HeldOut {
    /// Where they are in their table.
    pub rows: Rows,
    /// Their standardized features.
    pub features: Vec<f32>,
    /// Their targets, in the target's own units.
    pub truth: Targets,
}

impl Source {
    /// Fits the feature plan and the target's scaling on `train`, and applies them to both parts.
    pub fn prepare(&self, train: Train<Rows>, validation: Validation<Rows>) -> Result<Prepared> {
        let plan = FeaturePlan::fit(&self.table, &self.recipe.inputs, &train)?;
        let head = self.head(&train)?;
        let examples = |rows: &Rows| {
            let plan = plan.plan()?;
            let features = standardize(&plan, &self.table, rows)?;
            let mut targets = self.truth(rows);
            if let (Targets::Numbers(values), Head::Regression { mean, deviation }) = (&mut targets, head) {
                values.iter_mut().for_each(|value| *value = (*value - mean) / deviation);
            }
            Ok::<_, Error>((Examples { width: plan.width(), features: features.values, targets }, features.flags))
        };
        let train_examples = Train::new(examples(&train)?.0);
        let (validation_examples, validation_flags) = examples(&validation)?;
        Ok(Prepared {
            head,
            network: self.recipe.network_for(train.len()),
            training: self.recipe.training_for(train.len()),
            train: train_examples,
            validation: Validation::new(validation_examples),
            train_rows: train,
            validation_rows: validation,
            validation_flags,
            plan,
        })
    }

    /// The targets of `rows`, in the target's own units.
    pub fn truth(&self, rows: &Rows) -> Targets {
        self.table_of(rows).1.targets.select(rows)
    }

    fn head(&self, train: &Train<Rows>) -> Result<Head> {
        let column = self.recipe.target.column.clone();
        let constant = || Error::Target {
            column,
            problem: "it has one value in all training rows, so there is nothing to learn".to_owned(),
        };
        match self.truth(train) {
            Targets::Numbers(values) => match emberling_statistics::moments(&values) {
                (mean, deviation) if deviation.is_normal() => Ok(Head::Regression { mean, deviation }),
                _ => Err(constant()),
            },
            Targets::Binary(labels) | Targets::Classes { labels, .. }
                if labels.iter().all(|&label| label == labels[0]) =>
            {
                Err(constant())
            }
            Targets::Binary(_) => {
                let threshold = self.recipe.target.threshold.unwrap_or(0.5);
                Ok(Head::Binary { threshold: (threshold / (1.0 - threshold)).ln() as f32, slope: 1.0, offset: 0.0 })
            }
            Targets::Classes { .. } => Ok(Head::Classes { slope: 1.0 }),
        }
    }
}

impl Prepared {
    /// The one reading of the test rows.
    pub fn read_test(&self, source: &Source, test: Test<Rows>) -> Result<HeldOut> {
        let rows = test.read_once();
        let features = standardize(&self.plan.plan()?, source.table_of(&rows).0, &rows)?.values;
        Ok(HeldOut { features, truth: source.truth(&rows), rows })
    }

    /// What was decided from the table, in words.
    pub fn notes(&self, source: &Source) -> Vec<String> {
        [&source.notes[..], &self.plan.notes].concat()
    }

    /// The source's recipe with every decision written out, so that it gives this run again.
    pub fn recipe(&self, source: &Source) -> Recipe {
        let mut recipe = source.recipe.clone();
        recipe.split.by = source.rule.chosen.clone();
        recipe.inputs.features = Some(self.plan.expressions.clone());
        recipe.network = Some(self.network.clone());
        recipe.training = Some(self.training.clone());
        recipe
    }
}
