//! Adam, AdamW and SGD, with PyTorch's constants and order of operations.

use burn::tensor::Tensor;
use emberling_data::settings::{self, TrainingSettings};

use crate::model::Model;
use crate::ops;

pub(crate) const BETAS: [f64; 2] = [0.9, 0.999];
pub(crate) const EPSILON: f32 = 1e-8;

/// The numbers of one step, which are the same for every parameter.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Update {
    Sgd {
        rate: f32,
        momentum: f32,
        l2: f32,
    },
    /// `rate` includes the first moment's bias correction, and `shrink` is AdamW's decay.
    Adam {
        rate: f32,
        root_correction: f32,
        l2: f32,
        shrink: f32,
    },
}

pub(crate) struct Optimizer<'a> {
    settings: &'a TrainingSettings,
    steps: u64,
    /// Two for each parameter, in the model's order.
    averages: Vec<[Tensor<2>; 2]>,
}

impl<'a> Optimizer<'a> {
    pub(crate) fn new(settings: &'a TrainingSettings, model: &Model) -> Self {
        let averages = model.parameters().map(|value| [value.zeros_like(), value.zeros_like()]).collect();
        Self { settings, steps: 0, averages }
    }

    pub(crate) fn step(&mut self, model: Model, gradients: &Model, rate: f64) -> Model {
        self.steps += 1;
        let update = self.update(rate);
        let mut state = std::mem::take(&mut self.averages).into_iter().zip(gradients.parameters());
        model.map(|value| {
            let ([first, second], gradient) = state.next().expect("the model keeps its shape");
            let [value, first, second] = ops::update([value, first, second], gradient.clone(), update);
            self.averages.push([first, second]);
            value
        })
    }

    fn update(&self, rate: f64) -> Update {
        let decay = self.settings.weight_decay;
        let [first, second] = BETAS.map(|beta| 1.0 - beta.powf(self.steps as f64));
        let adam = |l2: f64, shrink: f64| Update::Adam {
            rate: (rate / first) as f32,
            root_correction: second.sqrt().recip() as f32,
            l2: l2 as f32,
            shrink: shrink as f32,
        };
        match self.settings.optimizer {
            settings::Optimizer::Adam => adam(decay, 1.0),
            settings::Optimizer::AdamW => adam(0.0, 1.0 - rate * decay),
            settings::Optimizer::Sgd => {
                Update::Sgd { rate: rate as f32, momentum: self.settings.momentum as f32, l2: decay as f32 }
            }
        }
    }
}
