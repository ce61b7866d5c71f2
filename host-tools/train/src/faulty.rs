//! Training that is wrong on purpose, to show what two common mistakes look like. Never use it for a real model.
//!
//! [`crate::train`] cannot make either mistake, so this is a separate loop on Burn's stock modules and optimizer.

use std::ops::ControlFlow;

use burn::module::Param;
use burn::nn::loss::{MseLoss, Reduction};
use burn::optim::decay::WeightDecayConfig;
use burn::optim::{AdamConfig, GradientsParams};
use burn::tensor::{Gradients, Tensor};
use emberling_data::Targets;
use emberling_data::settings::Optimizer;
use rand::seq::SliceRandom;

use crate::batches::{Feed, cut};
use crate::epochs::run_epochs;
use crate::initial::{Stream, first_network};
use crate::job::require;
use crate::model::Model;
use crate::optimizer::EPSILON;
use crate::reference::Stock;
use crate::validation::Validator;
use crate::{Backend, Error, Job, Trained};

/// A mistake that raises no error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A row of targets meets a column of outputs, so every output is compared with every target of its batch.
    TargetsBroadcast,
    /// Each step's gradient is added to all those before it.
    GradientsNeverCleared,
}

/// Trains a regression with Adam and with `fault`. The validation is sound, so the history shows the damage.
pub fn train(fault: Fault, job: &Job) -> Result<Trained, Error> {
    job.check()?;
    let plain = matches!(job.train.targets, Targets::Numbers(_))
        && job.training.optimizer == Optimizer::Adam
        && (job.smallest_batch(), job.network.dropout, job.weight_bits) == (1, 0.0, None);
    require(
        plain,
        "fault",
        format!("{fault:?}"),
        "shown on a regression with Adam, and no BatchNorm, dropout or rounding",
    )?;

    let backend = Backend::cpu();
    let first = first_network(job);
    let mut stock = Stock::new(&first, &backend.device.clone().autodiff());
    let decay = WeightDecayConfig::new(job.training.weight_decay as f32);
    let mut optimizer = AdamConfig::new().with_epsilon(EPSILON).with_weight_decay(Some(decay)).init();
    let (mut feed, validator) = (Feed::training(job, &backend), Validator::new(job, &backend));
    let mut shuffles = Stream::Shuffles.seeded(job.seed);
    let (rows, mut earlier) = (job.train.rows(), None);

    run_epochs(&backend, job, &mut |_| ControlFlow::Continue(()), |number, rate| {
        feed.reorder(|order| order.shuffle(&mut shuffles));
        let mut train_loss = Tensor::zeros([1], &backend.device);
        let mut applied = first.clone();
        for places in cut(rows, job.batch_rows(), 1) {
            let batch = feed.batch(places.clone());
            let targets = if fault == Fault::TargetsBroadcast { batch.targets.transpose() } else { batch.targets };
            let loss =
                MseLoss::new().forward(stock.forward(&first, batch.features.autodiff()), targets, Reduction::Mean);
            let mut gradients = loss.backward();
            if fault == Fault::GradientsNeverCleared {
                let sums = earlier.get_or_insert_with(GradientsParams::new);
                for linear in &stock.linears {
                    pile_up(&linear.weight, sums, &mut gradients);
                    linear.bias.iter().for_each(|bias| pile_up(bias, sums, &mut gradients));
                }
            }
            applied = stock.fill(applied, Some(&gradients));
            train_loss = train_loss + loss.inner() * (places.len() as f32 / rows as f32);
            stock = optimizer.step(rate, stock.clone(), GradientsParams::from_grads(gradients, &stock));
        }
        let [model, gradients] =
            [stock.fill(first.clone(), None), applied].map(|part| Model::new(&part, &backend.device));
        validator.finish_epoch(number, rate, &model, &train_loss, &gradients)
    })
}

fn pile_up<const D: usize>(parameter: &Param<Tensor<D>>, sums: &mut GradientsParams, gradients: &mut Gradients) {
    let own = parameter.val().grad_remove(gradients);
    if let Some(sum) = own.into_iter().chain(sums.remove(parameter.id)).reduce(Tensor::add) {
        sums.register(parameter.id, sum.clone());
        parameter.val().grad_replace(gradients, sum);
    }
}
