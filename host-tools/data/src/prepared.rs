//! One split of a source, turned into numbers.

use emberling::{Flags, Head};

use crate::features::{FeaturePlan, standardize};
use crate::settings::{Distillation, NetworkSettings, TrainingSettings};
use crate::{Error, Examples, Recipe, Result, Rows, Source, Targets, Test, Train, Validation};

/// All that training may see of a split.
#[derive(Debug)]
pub struct Prepared {
    /// Fitted on the training rows.
    pub plan: FeaturePlan,
    /// What the outputs mean, before calibration. With several targets it is [`Head::Raw`].
    pub head: Head,
    /// The same for each target.
    pub heads: Vec<Head>,
    /// The recipe's, or the defaults for this many rows.
    pub network: NetworkSettings,
    /// Likewise.
    pub training: TrainingSettings,
    /// The teacher, if the network has one.
    pub distillation: Option<Distillation>,
    /// The training rows. With a teacher, only a sample of them.
    pub train: Train<Examples>,
    /// The validation rows, likewise.
    pub validation: Validation<Examples>,
    /// Where the training rows are in the table.
    pub train_rows: Train<Rows>,
    /// Where the validation rows are in the table.
    pub validation_rows: Validation<Rows>,
    /// What was unusual about each of `validation`.
    pub validation_flags: Vec<Flags>,
}

/// The test rows, after their one reading.
#[derive(Debug)]
pub struct HeldOut {
    /// Where they are in their table.
    pub rows: Rows,
    /// Their targets, in the target's own units.
    pub truth: Targets,
}

impl Source {
    /// Fits the feature plan and the target's scaling on `train`, and applies them to both parts.
    pub fn prepare(&self, train: Train<Rows>, validation: Validation<Rows>) -> Result<Prepared> {
        let plan = FeaturePlan::fit(&self.table, &self.recipe.inputs, &train)?;
        let shown = [&*train, &*validation].map(Clone::clone);
        self.prepare_with(plan, train, validation, &shown)
    }

    /// The same with a fitted `plan`, which is applied only to the rows of each part that are `shown`.
    pub fn prepare_with(
        &self,
        plan: FeaturePlan,
        train: Train<Rows>,
        validation: Validation<Rows>,
        shown: &[Rows; 2],
    ) -> Result<Prepared> {
        let heads = self.heads(&train)?;
        let examples = |rows: &Rows| {
            let plan = plan.plan()?;
            let (features, targets) = (standardize(&plan, &self.table, rows)?, self.scaled_truth(&heads, rows));
            Ok::<_, Error>((Examples { width: plan.width(), features: features.values, targets }, features.flags))
        };
        let train_examples = Train::new(examples(&shown[0])?.0);
        let (validation_examples, validation_flags) = examples(&shown[1])?;
        Ok(Prepared {
            head: if let [only] = heads[..] { only } else { Head::Raw },
            heads,
            network: self.recipe.network_for(train.len()),
            training: self.recipe.training_for(train.len()),
            distillation: None,
            train: train_examples,
            validation: Validation::new(validation_examples),
            train_rows: train,
            validation_rows: validation,
            validation_flags,
            plan,
        })
    }

    /// The targets of `rows` as a network with these `heads` should give them.
    pub fn scaled_truth(&self, heads: &[Head], rows: &Rows) -> Targets {
        let mut targets = self.truth(rows);
        let columns = match &mut targets {
            Targets::Numbers(values) => std::slice::from_mut(values),
            Targets::Several(each) => each,
            _ => &mut [],
        };
        for (values, head) in columns.iter_mut().zip(heads) {
            if let Head::Regression { mean, deviation } = head {
                values.iter_mut().for_each(|value| *value = (*value - mean) / deviation);
            }
        }
        targets
    }

    /// The one reading of the test rows.
    pub fn read_test(&self, test: Test<Rows>) -> HeldOut {
        let rows = test.read_once();
        HeldOut { truth: self.truth(&rows), rows }
    }

    /// The targets of `rows`, in the target's own units.
    pub fn truth(&self, rows: &Rows) -> Targets {
        self.table_of(rows).1.targets.select(rows)
    }

    /// What the outputs of each target mean, before calibration.
    pub fn heads(&self, train: &Train<Rows>) -> Result<Vec<Head>> {
        let head = |((truth, _), column): ((Targets, _), String)| {
            let (mean, deviation) = emberling_statistics::moments(truth.numbers());
            let varies = truth.labels().map_or(deviation.is_normal(), |all| all.iter().any(|&label| label != all[0]));
            if !varies {
                let problem = "it has one value in all training rows, so there is nothing to learn".to_owned();
                return Err(Error::Target { column, problem });
            }
            let threshold = self.recipe.target.threshold.unwrap_or(0.5);
            let threshold = (threshold / (1.0 - threshold)).ln() as f32;
            Ok(match truth {
                Targets::Binary(_) => Head::Binary { threshold, slope: 1.0, offset: 0.0 },
                Targets::Classes { .. } => Head::Classes { slope: 1.0 },
                _ => Head::Regression { mean, deviation },
            })
        };
        self.truth(train).each(&[]).into_iter().zip(self.recipe.target.names()).map(head).collect()
    }
}

impl Prepared {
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
        recipe.distillation.clone_from(&self.distillation);
        recipe
    }
}
