//! One step of training: forward, backward, update.

use burn::tensor::Tensor;
use emberling::learn::Loss;
use emberling_model::Graph;
use rand::Rng;
use rand::rngs::ChaCha8Rng;

use crate::batches::{Batch, Feed, cut};
use crate::dropout::Dropout;
use crate::initial::{Stream, first_network};
use crate::model::Model;
use crate::optimizer::Optimizer;
use crate::readback::Readback;
use crate::rounding::Rounding;
use crate::{Backend, Error, Job, ops};

/// A model and all that its next step depends on.
pub(crate) struct Learner<'a> {
    model: Model,
    loss: Loss,
    rounding: Option<Rounding<'a>>,
    optimizer: Optimizer<'a>,
    dropout: f64,
    dropout_keys: ChaCha8Rng,
}

/// What a step saw before its update, still on the device.
pub(crate) struct Measured {
    pub(crate) loss: Tensor<1>,
    pub(crate) gradients: Model,
}

impl<'a> Learner<'a> {
    pub(crate) fn new(backend: &Backend, job: &Job<'a>) -> Self {
        let model = Model::new(&first_network(job), &backend.device);
        Self {
            loss: job.loss(),
            rounding: Rounding::new(job),
            optimizer: Optimizer::new(job.training, &model),
            dropout: job.network.dropout,
            dropout_keys: Stream::Dropout.seeded(job.seed),
            model,
        }
    }

    /// The model that the forward pass runs.
    pub(crate) fn model(&self) -> Model {
        match &self.rounding {
            Some(rounding) => rounding.apply(self.model.clone()),
            None => self.model.clone(),
        }
    }

    /// Gradients belong to one step's graph, so there are never old ones to clear.
    pub(crate) fn step(&mut self, batch: Batch, rate: f64) -> Result<Measured, Error> {
        if let Some(rounding) = &mut self.rounding {
            rounding.advance(&self.model)?;
        }
        let [rows, _] = batch.features.dims();
        let tracked = self.model().map(|value| value.autodiff().require_grad());
        let dropout = || (self.dropout > 0.0).then(|| Dropout::new(self.dropout, self.dropout_keys.next_u32()));
        let (outputs, moments) = tracked.forward(batch.features.autodiff(), dropout);
        let loss = ops::loss(outputs, batch.targets, self.loss);
        let mut found = loss.backward();
        let gradients = tracked.map(|value| value.grad_remove(&mut found).expect("the loss depends on each parameter"));
        // With the graph gone, nothing shares the parameters, and they are updated in place.
        let loss = loss.inner();
        self.model = self.optimizer.step(std::mem::take(&mut self.model), &gradients, rate);
        self.model.absorb(moments, rows);
        Ok(Measured { loss, gradients })
    }
}

/// One step of a [`trace`].
#[derive(Clone, Debug)]
pub struct Step {
    /// The batch's loss before the update.
    pub loss: f32,
    /// The gradient in each parameter's place, without weight decay.
    pub gradients: Graph,
    /// The network after the update.
    pub network: Graph,
}

/// Takes the steps that [`train`](crate::train) takes, but through unshuffled batches at the first rate, and records
/// each one. This is how to compare a backend with another, or with another framework.
pub fn trace(backend: &Backend, job: &Job, steps: usize) -> Result<Vec<Step>, Error> {
    let backend = &backend.for_job(job);
    backend.check(job)?;
    let feed = Feed::training(job, backend);
    let batches: Vec<_> = cut(job.train.rows(), job.batch_rows(), job.smallest_batch()).collect();
    let mut learner = Learner::new(backend, job);
    let mut trace = Vec::new();
    for places in batches.into_iter().cycle().take(steps) {
        let measured = learner.step(feed.batch(places), job.training.rate)?;
        let mut readback = Readback::default();
        let loss = readback.request(&measured.loss);
        let (gradients, network) = (measured.gradients.request(&mut readback), learner.model().request(&mut readback));
        let read = readback.read()?;
        trace.push(Step { loss: read[loss][0], gradients: gradients(&read), network: network(&read) });
    }
    Ok(trace)
}
