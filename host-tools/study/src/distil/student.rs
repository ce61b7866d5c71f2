//! The small network that learns a lesson, and ships.

use std::sync::Arc;

use emberling_data::features::Ramps;
use emberling_data::settings::{Distillation, Initializer, NetworkSettings, TrainingSettings};
use emberling_data::{Prepared, Rows, Source};
use emberling_model::Graph;
use emberling_statistics::sample;
use emberling_train::Job;

use super::trees::choose_knots;
use super::{Lesson, effort};
use crate::Result;

const BATCH: usize = 256;
const MOST_EPOCHS: usize = 24;
/// The most [effort](effort::epochs) for a student.
const EFFORT: f64 = 2.25;
/// The default student is the wider of these if that has at most so many weights.
const HIDDEN: [[usize; 2]; 2] = [[96, 48], [64, 32]];
const MOST_WEIGHTS: usize = 24_000;
/// With fewer training rows, the teacher knows no more than the narrower can hold.
const ROWS_FOR_WIDER: usize = 8_000;
/// The rows that ranges are calibrated on, and those that probabilities are, with at most so many inputs in all.
const SHOWN_ROWS: [usize; 2] = [4_096, 20_000];
const SHOWN_VALUES: usize = 4_000_000;

/// One way to encode the rows of a lesson.
pub(crate) struct Student {
    pub lesson: Arc<Lesson>,
    /// The inputs for training with exact weights, and with rounded ones.
    cumulative: Ramps,
    shares: Ramps,
    /// How many of its knots are at the trees' thresholds.
    pub tree_knots: usize,
}

impl Student {
    /// The student with the features and knots that `settings` state, and the plan that gives a device its inputs.
    pub fn new(source: &Source, lesson: &Arc<Lesson>, settings: Distillation) -> Result<(Self, Prepared)> {
        let Lesson { variables, thresholds, train_rows, validation_rows, extremes, .. } = &**lesson;
        let names = &variables.whole.names;
        let is_read = |&variable: &usize| settings.features.as_ref().is_none_or(|read| read.contains(&names[variable]));
        let chosen = Vec::from_iter((0..variables.count()).filter(is_read));
        if let Some(name) = settings.features.iter().flatten().find(|name| !names.contains(name)) {
            let problem = format!("distillation.features names {name:?}, and the features that vary are {names:?}");
            return Err(emberling_data::Error::Inputs(problem).into());
        }
        let (knots, tree_knots) = choose_knots(variables, &chosen, thresholds, settings.pieces, settings.knots);
        let (cumulative, shares) = (Ramps::cumulative(variables, &knots), Ramps::shares(&knots));

        let [train, validation] = SHOWN_ROWS.map(|rows| rows.min((SHOWN_VALUES / shares.width()).max(2_000)));
        let mut shown = sample::rows(extremes, 1, train / 2);
        shown.extend(sample::rows(train_rows, 1, train - shown.len()));
        let shown = [Rows::new(shown), crate::sample::rows(validation_rows, validation)];
        let plan = variables.plan(&source.table, &knots)?;
        let mut prepared = source.prepare_with(plan, train_rows.clone(), validation_rows.clone(), &shown)?;

        let student = Self { lesson: lesson.clone(), cumulative, shares, tree_knots };
        prepared.network = source.recipe.network.clone().unwrap_or_else(|| student.default_network());
        prepared.training = source.recipe.training_or(student.training(&prepared.network.hidden));
        prepared.distillation = Some(settings);
        Ok((student, prepared))
    }

    fn widths(&self, hidden: &[usize]) -> Vec<usize> {
        [&[self.shares.width()], hidden, &[self.lesson.rows.targets.outputs()]].concat()
    }

    fn default_network(&self) -> NetworkSettings {
        let weights = |hidden: &[usize]| self.widths(hidden).array_windows().map(|[from, to]| from * to).sum::<usize>();
        let suits =
            |hidden: &[usize; 2]| self.lesson.train_rows.len() >= ROWS_FOR_WIDER && weights(hidden) <= MOST_WEIGHTS;
        let hidden = HIDDEN.into_iter().find(suits).unwrap_or(HIDDEN[1]).to_vec();
        NetworkSettings { hidden, batch_norm: false, dropout: 0.0, initializer: Initializer::FanIn }
    }

    /// How to train a student with these `hidden` layers.
    pub fn training(&self, hidden: &[usize]) -> TrainingSettings {
        let epochs = effort::epochs(EFFORT, self.lesson.rows.rows(), BATCH, &self.widths(hidden));
        TrainingSettings::cosine(1e-2, 0.02, BATCH, epochs.min(MOST_EPOCHS))
    }

    fn ramps(&self, training: &TrainingSettings) -> &Ramps {
        if training.weight_bits.is_some() { &self.shares } else { &self.cumulative }
    }

    /// The teacher's answers hold no noise to stop early for, so the last epoch is the best.
    pub fn job<'a>(&'a self, network: &'a NetworkSettings, training: &'a TrainingSettings, seed: u64) -> Job<'a> {
        let Lesson { rows, answers, validation, .. } = &*self.lesson;
        let job = Job::new(rows, validation, network, training, seed);
        Job { ramps: Some(self.ramps(training)), soft_targets: answers, keeps_last: true, ..job }
    }

    /// What a [`job`](Self::job) trained, on the inputs that the plan gives.
    pub fn on_shares(&self, training: &TrainingSettings, trained: &Graph) -> Graph {
        let mut layers = Vec::from_iter(trained.dense().cloned());
        let first = &mut layers[0];
        for (weights, bias) in first.weights.chunks_mut(first.inputs).zip(&mut first.biases) {
            self.ramps(training).to_shares(weights, bias);
        }
        Graph::perceptron(layers)
    }
}
