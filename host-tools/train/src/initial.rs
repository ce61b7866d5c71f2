//! The first weights, and the seeded generators behind all that is random.

use emberling_data::settings::Initializer;
use emberling_model::{BatchNorm, Dense, Graph};
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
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
pub fn first_network(job: &Job) -> Graph {
    if let Some(start) = job.start {
        return start.clone();
    }
    let mut generator = Stream::Weights.seeded(job.seed);
    let widths = job.widths();
    let layers = widths.windows(2).enumerate().map(|(index, pair)| {
        let (inputs, outputs) = (pair[0], pair[1]);
        let is_hidden = index < job.network.hidden.len();
        let (weights, biases) = match job.network.initializer {
            Initializer::FanIn => {
                let bound = (inputs as f32).sqrt().recip();
                (uniform(&mut generator, inputs * outputs, bound), uniform(&mut generator, outputs, bound))
            }
            Initializer::Xavier => {
                let bound = (6.0 / (inputs + outputs) as f32).sqrt();
                let draw = if is_hidden { uniform } else { opposite_pairs };
                ((0..outputs).flat_map(|_| draw(&mut generator, inputs, bound)).collect(), vec![0.0; outputs])
            }
        };
        let norm = (job.network.batch_norm && is_hidden).then(|| BatchNorm {
            scale: vec![1.0; outputs],
            shift: vec![0.0; outputs],
            mean: vec![0.0; outputs],
            variance: vec![1.0; outputs],
            epsilon: NORM_EPSILON,
        });
        Dense { inputs, weights, biases, norm }
    });
    Graph::perceptron(layers)
}

fn uniform(generator: &mut ChaCha8Rng, count: usize, bound: f32) -> Vec<f32> {
    (0..count).map(|_| generator.random_range(-bound..bound)).collect()
}

/// Weights that are each uniform, but cancel in pairs. An output's inputs come from ReLUs and are positive on average,
/// so any other sum shifts the output of every row, and a small rate needs hundreds of steps to undo that.
fn opposite_pairs(generator: &mut ChaCha8Rng, count: usize, bound: f32) -> Vec<f32> {
    let halves = uniform(generator, count.div_ceil(2), bound);
    let mut weights: Vec<f32> = halves.into_iter().flat_map(|weight| [weight, -weight]).take(count).collect();
    weights.shuffle(generator);
    weights
}
