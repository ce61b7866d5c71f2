//! The examples that train and those that judge, fitted to a device's memory.

use emberling::Image;
use emberling::learn::{Gate, Shuffle};
use emberling_device::learn::LearningConfig;

use crate::Error;

const LEAST_HELD_BACK: usize = Gate::LEAST_ROWS as usize;
/// More than this would tell candidates apart no better, and make every check slower.
const MOST_HELD_BACK: usize = 2_000;

/// The examples in each part of the replay buffer, by index.
#[derive(Clone, Debug)]
pub struct Split {
    /// With the sizes of the replay buffer filled in.
    pub config: LearningConfig,
    /// In the order in which they are sent.
    pub training: Vec<usize>,
    /// They never send a gradient. Those of a group stay together and in order, so that the gate sees how alike they are.
    pub held_back: Vec<usize>,
}

impl Split {
    /// The most rows that are worth holding back and that `memory_bytes` has room for.
    pub fn most_held_back(config: LearningConfig, image: &Image, memory_bytes: usize) -> Result<usize, Error> {
        // Training rows can pass through a small buffer, but held-back ones must all stay.
        Ok((room(config, image, memory_bytes)? * 2 / 3).clamp(LEAST_HELD_BACK, MOST_HELD_BACK))
    }

    /// Shuffles the `training` examples, and samples the `held_back` ones if they are too many. The candidate is checked
    /// after each pass over the former, but no more often than `config` says.
    pub fn new(
        config: LearningConfig,
        image: &Image,
        [training, mut held_back]: [Vec<usize>; 2],
        memory_bytes: usize,
    ) -> Result<Self, Error> {
        let (room, most) = (room(config, image, memory_bytes)?, Self::most_held_back(config, image, memory_bytes)?);
        if held_back.len() > most {
            // A group can be a long stretch of a log, whose first rows alone would be no fair sample.
            let mut places: Vec<_> = Shuffle::new(held_back.len() as u32, config.seed).take(most).collect();
            places.sort_unstable();
            held_back = places.into_iter().map(|at| held_back[at as usize]).collect();
        }
        let training: Vec<_> =
            Shuffle::new(training.len() as u32, !config.seed).map(|at| training[at as usize]).collect();
        let config = LearningConfig {
            training_rows: training.len().min(room - held_back.len()) as u32,
            held_back_rows: held_back.len() as u32,
            round_rows: 1,
            check_steps: config.check_steps.max(training.len() as u32),
            ..config
        };
        Ok(Self { config, training, held_back })
    }
}

/// How many rows fit. Where even the least do not, the device says so, with the exact need.
fn room(config: LearningConfig, image: &Image, memory_bytes: usize) -> Result<usize, Error> {
    let bytes = |held_back_rows| LearningConfig { training_rows: 0, held_back_rows, ..config }.ram_bytes(image);
    Ok((memory_bytes.saturating_sub(bytes(0)?) / (bytes(1)? - bytes(0)?)).max(LEAST_HELD_BACK + 1))
}
