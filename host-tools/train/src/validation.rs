//! The end of an epoch: a pass over the validation rows, and the one read from the device.

use burn::tensor::Tensor;
use emberling::Head;
use emberling::learn::Loss;
use emberling_data::{Epoch, Targets};
use emberling_model::Graph;

use crate::batches::{EVALUATION_ROWS, Feed, cut};
use crate::model::Model;
use crate::readback::Readback;
use crate::{Backend, Error, Job, ops};

pub(crate) struct Validator<'a> {
    feed: Feed<'a>,
    targets: &'a Targets,
    loss: Loss,
}

impl<'a> Validator<'a> {
    pub(crate) fn new(job: &Job<'a>, backend: &Backend) -> Self {
        Self { feed: Feed::validation(job, backend), targets: &job.validation.targets, loss: job.loss() }
    }

    /// The epoch's record and its weights. `gradients` are those of its last step.
    pub(crate) fn finish_epoch(
        &self,
        number: usize,
        rate: f64,
        model: &Model,
        train_loss: &Tensor<1>,
        gradients: &Model,
    ) -> Result<(Epoch, Graph), Error> {
        let rows = self.targets.rows();
        let mut readback = Readback::default();
        let batches: Vec<_> = cut(rows, EVALUATION_ROWS, 1)
            .map(|places| {
                let batch = self.feed.batch(places.clone());
                let outputs = model.evaluate(batch.features);
                let loss = ops::loss(outputs.clone(), batch.targets, self.loss);
                (places.len(), readback.request(&outputs), readback.request(&loss))
            })
            .collect();
        let train_loss = readback.request(train_loss);
        let gradients: Vec<_> = gradients.parameters().map(|gradient| readback.request(gradient)).collect();
        let network = model.request(&mut readback);
        let read = readback.read()?;

        let total: f64 = batches.iter().map(|&(rows, _, loss)| rows as f64 * f64::from(read[loss][0])).sum();
        let outputs = batches.iter().flat_map(|&(_, outputs, _)| read[outputs].chunks_exact(self.targets.outputs()));
        let squares = gradients.iter().flat_map(|&place| &read[place]).map(|&value| f64::from(value).powi(2));
        let epoch = Epoch {
            number,
            train_loss: f64::from(read[train_loss][0]),
            // Rounded as the stopping rules see it, so that the history agrees with their verdicts.
            validation_loss: f64::from((total / rows as f64) as f32),
            validation_accuracy: accuracy(outputs, self.targets),
            rate,
            gradient_norm: squares.sum::<f64>().sqrt(),
        };
        Ok((epoch, network(&read)))
    }
}

fn accuracy<'a>(outputs: impl Iterator<Item = &'a [f32]>, targets: &Targets) -> Option<f64> {
    let (head, labels) = match targets {
        Targets::Binary(labels) => (Head::Binary { threshold: 0.0, slope: 1.0, offset: 0.0 }, labels),
        Targets::Classes { labels, .. } => (Head::Classes { slope: 1.0 }, labels),
        Targets::Numbers(_) | Targets::Several(_) => return None,
    };
    let right = outputs.zip(labels).filter(|&(logits, &label)| head.class(logits) == Some(label as usize));
    Some(right.count() as f64 / labels.len() as f64)
}
