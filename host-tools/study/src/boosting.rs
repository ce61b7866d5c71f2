//! Gradient-boosted trees, from forust. It has no multinomial loss, so each of many classes stands against the rest.

use emberling_data::metrics::{constant_outputs, sigmoid};
use emberling_data::settings::BoosterSize;
use emberling_data::{Examples, Targets, Train, Validation};
pub use forust_ml::errors::ForustError as Error;
use forust_ml::metric::Metric;
use forust_ml::objective::ObjectiveType;
use forust_ml::sampler::SampleMethod;
use forust_ml::{GradientBooster, Matrix};
use rayon::prelude::*;

use crate::baselines::as_numbers;

const PATIENCE: usize = 30;
const PREDICTED_ROWS: usize = 2_048;

/// How trees are grown, whatever their size. No result depends on the number of threads.
#[derive(Clone, Copy)]
pub(crate) struct Boosting {
    pub rate: f32,
    /// The most thresholds that are tried in one feature.
    pub bins: u16,
    /// The share of the features that each tree sees.
    pub feature_share: f64,
    /// The least curvature of the loss in a leaf. For numbers, each row has 1.
    pub leaf_weight: f32,
    pub seed: u64,
}

/// Fitted trees, for each output.
pub(crate) struct Boosted {
    boosters: Vec<GradientBooster>,
    width: usize,
    /// Whether each output is one of many classes.
    has_rivals: bool,
}

/// A test in a tree: whether a feature is below a threshold.
pub(crate) struct Split {
    pub feature: usize,
    pub threshold: f64,
    /// By how much it lowered the loss.
    pub gain: f32,
}

impl Boosting {
    /// Tries `depths` in turn for as long as deeper is better. The validation rows choose, also the number of trees.
    /// No loss counts as better than `least_loss`.
    pub fn search(
        self,
        train: &Train<Examples>,
        validation: &Validation<Examples>,
        depths: &[usize],
        most_trees: usize,
        least_loss: f64,
    ) -> Result<Boosted, Error> {
        let checked = by_column(&validation.features, validation.width);
        self.for_each_output(train, |output, fit| {
            let answers = as_numbers(&one_output(&validation.targets, output));
            let mut best: Option<(f64, GradientBooster)> = None;
            for &depth in depths {
                let mut booster = fit(BoosterSize { depth, count: most_trees }, Some((&checked, &answers)))?;
                let losses = booster.evaluation_history.iter().flat_map(|history| &history.data);
                let counted = losses.map(|loss| loss.max(least_loss)).zip(1..);
                let (loss, count) = counted.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((f64::INFINITY, most_trees));
                booster.trees.truncate(count);
                booster.prediction_iteration = None;
                if best.as_ref().is_some_and(|shallower| shallower.0 <= loss) {
                    break;
                }
                best = Some((loss, booster));
            }
            Ok(best.map(|best| best.1).unwrap_or_default())
        })
    }

    /// Grows trees of these `sizes`, which start over if there are more outputs.
    pub fn fit(self, train: &Train<Examples>, sizes: &[BoosterSize]) -> Result<Boosted, Error> {
        self.for_each_output(train, |output, fit| fit(sizes[output % sizes.len()], None))
    }

    /// `choose` gets an output, and what fits trees of some size to it while watching some rows and their answers.
    fn for_each_output(
        self,
        train: &Examples,
        choose: impl Fn(usize, &Fit) -> Result<GradientBooster, Error> + Sync,
    ) -> Result<Boosted, Error> {
        let (width, columns) = (train.width, by_column(&train.features, train.width));
        let boosters = (0..train.targets.outputs()).into_par_iter().map(|output| {
            let targets = one_output(&train.targets, output);
            let answers = as_numbers(&targets);
            choose(output, &|size, watched| {
                let ones = vec![1.0; answers.len().max(watched.map_or(0, |(_, answers)| answers.len()))];
                let watched = watched.map(|(columns, answers)| {
                    vec![(Matrix::new(columns, answers.len(), width), answers, &ones[..answers.len()])]
                });
                let mut booster =
                    self.booster(&targets, size).set_early_stopping_rounds(watched.as_ref().and(Some(PATIENCE)));
                booster.fit(&Matrix::new(&columns, answers.len(), width), &answers, &ones[..answers.len()], watched)?;
                Ok(booster)
            })
        });
        let has_rivals = matches!(train.targets, Targets::Classes { .. });
        Ok(Boosted { boosters: boosters.collect::<Result<_, _>>()?, width, has_rivals })
    }

    fn booster(self, targets: &Targets, size: BoosterSize) -> GradientBooster {
        let (objective, metric) = match targets {
            Targets::Numbers(_) => (ObjectiveType::SquaredLoss, Metric::RootMeanSquaredError),
            _ => (ObjectiveType::LogLoss, Metric::LogLoss),
        };
        GradientBooster::default()
            .set_objective_type(objective)
            .set_evaluation_metric(Some(metric))
            .set_iterations(size.count)
            .set_max_depth(size.depth)
            .set_learning_rate(self.rate)
            .set_seed(self.seed)
            .set_sample_method(SampleMethod::Random)
            .set_subsample(0.8)
            .set_min_leaf_weight(self.leaf_weight)
            .set_nbins(self.bins)
            .set_colsample_bytree(self.feature_share)
            // forust's own start is infinite for a class without training rows.
            .set_initialize_base_score(false)
            .set_base_score(constant_outputs(targets)[0].into())
            .set_parallel(false)
    }
}

type Fit<'a> = dyn Fn(BoosterSize, Option<(&[f64], &[f64])>) -> Result<GradientBooster, Error> + 'a;

impl Boosted {
    /// The logits, or the numbers, for rows of `features`.
    ///
    /// It takes a few rows at a time, which stay in the cache through all trees and need no copy of the whole matrix.
    pub fn outputs(&self, features: &[f32]) -> Vec<f32> {
        // A softmax over the logarithms of the classes' chances scales those chances to sum to one.
        let logit = |score: f64| if self.has_rivals { sigmoid(score).ln() as f32 } else { score as f32 };
        let chunk = |rows: &[f32]| {
            let (columns, count) = (by_column(rows, self.width), rows.len() / self.width);
            let matrix = Matrix::new(&columns, count, self.width);
            let scores = Vec::from_iter(self.boosters.iter().map(|booster| booster.predict(&matrix, false)));
            Vec::from_iter((0..count).flat_map(|row| scores.iter().map(move |scores| logit(scores[row]))))
        };
        features.par_chunks(PREDICTED_ROWS * self.width).flat_map_iter(chunk).collect()
    }

    /// What [`Boosting::fit`] needs to grow them again.
    pub fn sizes(&self) -> Vec<BoosterSize> {
        self.boosters.iter().map(|it| BoosterSize { count: it.trees.len(), depth: it.max_depth }).collect()
    }

    pub fn splits(&self) -> impl Iterator<Item = Split> {
        let nodes = self.boosters.iter().flat_map(|booster| &booster.trees).flat_map(|tree| &tree.nodes);
        nodes.filter(|node| !node.is_leaf).map(|node| Split {
            feature: node.split_feature,
            threshold: node.split_value,
            gain: node.split_gain,
        })
    }
}

fn one_output(targets: &Targets, output: usize) -> Targets {
    match targets {
        Targets::Classes { labels, .. } => {
            Targets::Binary(labels.iter().map(|&label| u32::from(label as usize == output)).collect())
        }
        Targets::Several(each) => Targets::Numbers(each[output].clone()),
        _ => targets.clone(),
    }
}

fn by_column(features: &[f32], width: usize) -> Vec<f64> {
    (0..width).flat_map(|column| features.iter().skip(column).step_by(width).copied().map(f64::from)).collect()
}
