//! A training loop that is wrong on purpose. `emberling_train::train` cannot make either of its mistakes.

use emberling_data::{Epoch, Targets};
use emberling_model::Graph;
use emberling_statistics::mean_and_variance;
use emberling_train::{Job, Stop, Trained, first_network, reference_gradients};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

/// A mistake that raises no error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A row of targets meets a column of outputs, so every output is compared with every target of its batch.
    TargetsBroadcast,
    /// Each step's gradient is added to all those before it.
    GradientsNeverCleared,
}

/// Trains a regression with plain Adam and with `fault`. The validation is correct, so the history shows the damage.
pub fn train(fault: Fault, job: &Job) -> Trained {
    let (train, rate, mut network) = (job.train, job.training.rate, first_network(job));
    let (mut order, mut shuffles) = (Vec::from_iter(0..train.rows() as u32), ChaCha8Rng::seed_from_u64(job.seed));
    // For each parameter: the gradient that Adam is given, and Adam's two moments.
    let (mut states, mut steps) = (vec![[0.0_f64; 3]; network.parameters()], 0);
    let (mut history, mut best) = (Vec::new(), (f32::INFINITY, 1, network.clone()));
    for number in 1..=job.training.epochs {
        order.shuffle(&mut shuffles);
        let mut train_loss = 0.0;
        for rows in order.chunks(job.training.batch.unwrap_or(usize::MAX)) {
            let features = rows.iter().flat_map(|&row| &train.features[row as usize * train.width..][..train.width]);
            let (mut targets, mut variance) = (train.targets.select(rows), 0.0);
            if let (Fault::TargetsBroadcast, Targets::Numbers(values)) = (fault, &mut targets) {
                // The mean squared distance to all targets is the squared distance to their mean, plus their variance.
                let mean;
                (mean, variance) = mean_and_variance(values);
                values.fill(mean as f32);
            }
            let (loss, mut gradients) =
                reference_gradients(&network, &Vec::from_iter(features.copied()), &targets, 1.0);
            train_loss += (f64::from(loss) + variance) * rows.len() as f64 / train.rows() as f64;
            steps += 1;
            let corrections = [0.9_f64, 0.999].map(|beta| 1.0 - beta.powi(steps));
            for ((value, new), [gradient, first, second]) in
                parameters(&mut network).zip(parameters(&mut gradients)).zip(&mut states)
            {
                *gradient = f64::from(*new) + if fault == Fault::GradientsNeverCleared { *gradient } else { 0.0 };
                (*first, *second) = (0.9 * *first + 0.1 * *gradient, 0.999 * *second + 0.001 * gradient.powi(2));
                *value -= (rate * *first / corrections[0] / ((*second / corrections[1]).sqrt() + 1e-8)) as f32;
            }
        }
        let (loss, _) = reference_gradients(&network, &job.validation.features, &job.validation.targets, 1.0);
        let (validation_loss, gradient_norm) = (loss.into(), states.iter().fold(0.0, |norm, it| it[0].hypot(norm)));
        history.push(Epoch { number, train_loss, validation_loss, validation_accuracy: None, rate, gradient_norm });
        if loss < best.0 {
            best = (loss, number, network.clone());
        }
    }
    let (_, best_epoch, network) = best;
    Trained { network, history, best_epoch, backend: "ndarray", stop: Stop::Epochs, seconds: 0.0, positive_weight: 1.0 }
}

fn parameters(network: &mut Graph) -> impl Iterator<Item = &mut f32> {
    network.dense_mut().flat_map(|layer| layer.weights.iter_mut().chain(&mut layer.biases))
}
