//! One of the teacher's networks.

use std::ops::ControlFlow;

use emberling_data::features::{Ramps, Variables};
use emberling_data::settings::TeacherNetwork;
use emberling_data::{Examples, Train, Validation};
use emberling_model::Graph;
use emberling_train::{Backend, BackendChoice, Job};
use rayon::prelude::*;

use crate::{Result, sample};

const EVALUATED_ROWS: usize = 512;

/// A trained network on the values of [`Variables`].
pub(super) struct Network {
    pub settings: TeacherNetwork,
    ramps: Ramps,
    graph: Graph,
}

impl Network {
    /// Trains on one thread of the CPU, since the teacher's other parts train beside it.
    pub fn fit(variables: &Variables, train: &Train<Examples>, settings: TeacherNetwork, seed: u64) -> Result<Self> {
        let ramps = Ramps::cumulative(variables, &variables.quantiles(settings.pieces));
        // The loop looks at some rows after each epoch, but nothing here depends on what it sees.
        let watched = Validation::new(sample::examples(train, 1));
        let job = Job::new(train, &watched, &settings.network, &settings.training, seed);
        let job = Job { ramps: Some(&ramps), keeps_last: true, threads: 1, ..job };
        let backend = Backend::select(BackendChoice::Cpu)?;
        let graph = emberling_train::train(&backend, &job, &mut |_| ControlFlow::Continue(()))?.network;
        Ok(Self { settings, ramps, graph })
    }

    /// Its outputs for rows of `width` values.
    pub fn outputs(&self, values: &[f32], width: usize) -> Vec<f32> {
        let evaluate = |rows: &[f32]| {
            let mut inputs = vec![0.0; rows.len() / width * self.ramps.width()];
            for (values, inputs) in rows.chunks(width).zip(inputs.chunks_mut(self.ramps.width())) {
                self.ramps.expand(values, inputs);
            }
            self.graph.evaluate(&inputs)
        };
        values.par_chunks(EVALUATED_ROWS * width).flat_map_iter(evaluate).collect()
    }
}
