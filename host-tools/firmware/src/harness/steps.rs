//! Training steps for the harness, with the losses and the final weights that the host gets from them.

use emberling::learn::{self, Label, Trainer, Training};
use emberling_attachment::Task;

use super::{Harness, Work};
use crate::inputs::float_bytes;
use crate::{Cost, Error};

/// One row of training.
#[derive(Clone, Debug)]
pub struct Step {
    /// The network's inputs.
    pub inputs: Vec<f32>,
    /// The right answer, as the loss takes it.
    pub label: Label,
    /// Whether its batch ends here, full or not.
    pub ends_batch: bool,
}

/// A run of [`Program::Trainer`](crate::Program::Trainer). The board must give every loss, every refusal and the final
/// weights with the same bits as the host.
pub struct Steps {
    /// The host's loss at each step, unless it refused the step.
    pub losses: Vec<Option<f32>>,
    /// The host's parameters after the last.
    pub parameters: Vec<f32>,
    model: Vec<u8>,
    rows: Vec<(Vec<u8>, Vec<u8>)>,
    arena_bytes: usize,
}

impl Steps {
    /// Takes `steps` on the host, starting from `parameters`.
    pub fn new(training: &Training, parameters: &[f32], steps: &[Step]) -> Result<Self, learn::Error> {
        let mut arena = vec![0; training.ram_bytes()];
        let mut trainer = Trainer::new(training, &mut arena)?;
        trainer.parameters_mut().iter_mut().zip(parameters).for_each(|(place, parameter)| *place = *parameter);
        let (mut losses, mut rows) = (Vec::new(), Vec::new());
        for step in steps {
            let loss = trainer.step(&step.inputs, step.label).ok();
            if step.ends_batch {
                trainer.finish_batch();
            }
            let mut expected = float_bytes(loss.as_slice());
            losses.push(loss);
            let is_last = losses.len() == steps.len();
            if is_last {
                expected = float_bytes(trainer.parameters());
            }
            rows.push((append(float_bytes(&step.inputs), &(step.label, step.ends_batch, is_last)), expected));
        }
        let model = [append(Vec::new(), training), float_bytes(parameters)].concat();
        Ok(Self { losses, parameters: trainer.parameters().to_vec(), model, rows, arena_bytes: training.ram_bytes() })
    }

    /// As a job for the harness.
    pub fn work(&self) -> Work<'_> {
        Work {
            task: Task::Step,
            model: &self.model,
            rows: self.rows.clone(),
            arena_bytes: self.arena_bytes,
            offsets: [0; 2],
        }
    }
}

impl Harness {
    /// The cost of each step. They build on each other, so all must fit one run.
    pub fn measure_steps(&self, steps: &Steps) -> Result<Cost, Error> {
        let work = steps.work();
        self.check_whole(&work)?;
        self.measure_work(&work)
    }
}

fn append(bytes: Vec<u8>, value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_extend(value, bytes).expect("plain data serializes")
}
