//! Gradient-boosted trees, from forust. It has no multinomial loss, so each of many classes stands against the rest.

use emberling_data::metrics::{constant_outputs, sigmoid};
use emberling_data::{Examples, Targets, Train, Validation};
use forust_ml::metric::Metric;
use forust_ml::objective::ObjectiveType;
use forust_ml::sampler::SampleMethod;
use forust_ml::{GradientBooster, Matrix};
use rayon::prelude::*;

use super::{Error, as_numbers};

const MOST_TREES: usize = 1_000;
const PATIENCE: usize = 30;
/// From this many rows on, deep trees and a larger rate do as well as a search would, in a fraction of its time.
const MANY_ROWS: usize = 20_000;
/// Each tree of a wider table sees a sample of about this many features.
const FEATURES_IN_A_TREE: usize = 64;
const PREDICTED_ROWS: usize = 2_048;

pub fn outputs(
    train: &Train<Examples>,
    validation: &Validation<Examples>,
    features: &[f32],
    seed: u64,
) -> Result<Vec<f32>, Error> {
    let width = train.width;
    let columns = [&train.features, &validation.features].map(|rows| by_column(rows, width));
    let matrix = |part: usize| Matrix::new(&columns[part], columns[part].len() / width, width);
    let (depths, rate): (&[usize], f32) = if train.rows() < MANY_ROWS { (&[2, 4, 6], 0.1) } else { (&[6], 0.2) };

    let predict_output = |output: usize| -> Result<Vec<f64>, Error> {
        let (fitted, checked) = (one_output(&train.targets, output), one_output(&validation.targets, output));
        let (answers, checks) = (as_numbers(&fitted), as_numbers(&checked));
        let ones = vec![1.0; answers.len().max(checks.len())];
        let mut best: Option<(f64, GradientBooster)> = None;
        for &depth in depths {
            let mut booster = booster(&fitted, width).set_max_depth(depth).set_learning_rate(rate).set_seed(seed);
            let watched = vec![(matrix(1), &checks[..], &ones[..checks.len()])];
            booster.fit(&matrix(0), &answers, &ones[..answers.len()], Some(watched))?;
            let losses = booster.evaluation_history.iter().flat_map(|history| &history.data);
            let loss = losses.copied().fold(f64::INFINITY, f64::min);
            if best.as_ref().is_some_and(|shallower| shallower.0 <= loss) {
                break;
            }
            best = Some((loss, booster));
        }
        Ok(best.map(|best| predict(&best.1, features, width)).unwrap_or_default())
    };
    let scores: Vec<_> = (0..train.targets.outputs()).into_par_iter().map(predict_output).collect::<Result<_, _>>()?;

    // A softmax over the logarithms of the classes' chances scales those chances to sum to one.
    let logit = |score: f64| if matches!(train.targets, Targets::Classes { .. }) { sigmoid(score).ln() } else { score };
    let rows = 0..features.len() / width;
    Ok(rows.flat_map(|row| scores.iter().map(move |scores| logit(scores[row]) as f32)).collect())
}

/// A few rows at a time, which stay in the cache through all trees and need no copy of the whole matrix.
fn predict(booster: &GradientBooster, features: &[f32], width: usize) -> Vec<f64> {
    let chunk = |rows: &[f32]| booster.predict(&Matrix::new(&by_column(rows, width), rows.len() / width, width), false);
    features.par_chunks(PREDICTED_ROWS * width).flat_map_iter(chunk).collect()
}

fn booster(targets: &Targets, width: usize) -> GradientBooster {
    let (objective, metric) = match targets {
        Targets::Numbers(_) => (ObjectiveType::SquaredLoss, Metric::RootMeanSquaredError),
        _ => (ObjectiveType::LogLoss, Metric::LogLoss),
    };
    GradientBooster::default()
        .set_objective_type(objective)
        .set_evaluation_metric(Some(metric))
        .set_iterations(MOST_TREES)
        .set_early_stopping_rounds(Some(PATIENCE))
        .set_sample_method(SampleMethod::Random)
        .set_subsample(0.8)
        // On few rows, most of the time would go into bins that hold a row or none.
        // On many features, it would go into searching the bins of each.
        .set_nbins((targets.rows() / 4).clamp(32, if width > FEATURES_IN_A_TREE { 64 } else { 256 }) as u16)
        .set_colsample_bytree((FEATURES_IN_A_TREE as f64 / width as f64).min(1.0))
        // forust's own start is infinite for a class without training rows.
        .set_initialize_base_score(false)
        .set_base_score(constant_outputs(targets)[0].into())
        .set_parallel(false)
}

fn one_output(targets: &Targets, output: usize) -> Targets {
    match targets {
        Targets::Classes { labels, .. } => {
            Targets::Binary(labels.iter().map(|&label| u32::from(label as usize == output)).collect())
        }
        _ => targets.clone(),
    }
}

fn by_column(features: &[f32], width: usize) -> Vec<f64> {
    (0..width).flat_map(|column| features.iter().skip(column).step_by(width).copied().map(f64::from)).collect()
}
