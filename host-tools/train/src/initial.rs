//! The first weights, and the seeded generators behind all that is random.

use emberling_data::settings::Initializer;
use emberling_model::{BatchNorm, Layer, Network};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::Job;

const NORM_EPSILON: f32 = 1e-5;

/// Each use has a stream of its own, so that a change to one leaves the others' draws alone. Burn's generator is
/// never used: it is shared by the whole process.
pub(crate) enum Stream {
    Weights,
    Shuffles,
    Dropout,
}

impl Stream {
    pub(crate) fn seeded(self, seed: u64) -> ChaCha8Rng {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream(self as u64);
        generator
    }
}

/// The network that `job` starts from.
pub(crate) fn first_network(job: &Job) -> Network {
    if let Some(start) = job.start {
        return start.clone();
    }
    let mut generator = Stream::Weights.seeded(job.seed);
    let mut uniform = |count, bound: f32| (0..count).map(|_| generator.random_range(-bound..bound)).collect();
    let widths = job.widths();
    let layers = widths.windows(2).enumerate().map(|(index, pair)| {
        let (inputs, outputs) = (pair[0], pair[1]);
        let (weights, biases) = match job.network.initializer {
            Initializer::FanIn => {
                let bound = (inputs as f32).sqrt().recip();
                (uniform(inputs * outputs, bound), uniform(outputs, bound))
            }
            Initializer::Xavier => {
                (uniform(inputs * outputs, (6.0 / (inputs + outputs) as f32).sqrt()), vec![0.0; outputs])
            }
        };
        let norm = (job.network.batch_norm && index < job.network.hidden.len()).then(|| BatchNorm {
            scale: vec![1.0; outputs],
            shift: vec![0.0; outputs],
            mean: vec![0.0; outputs],
            variance: vec![1.0; outputs],
            epsilon: NORM_EPSILON,
        });
        Layer { inputs, weights, biases, norm }
    });
    Network { layers: layers.collect() }
}
