//! Boards that learn, and rows to teach them.

use emberling::Value;
use emberling::learn::{Label, Layers, Settings, Shuffle};
use emberling_deploy::learn::{Example, Split};
use emberling_deploy::{Device, Error, Scored, Simulated, Transport};
use emberling_device::learn::{Learning, LearningConfig, Report};
use emberling_device::sim::{Setup, Simulator};
use emberling_model::ImageBytes;

use crate::examples::{records, with_key};

pub type LearningDevice = Device<Simulated<Learning<Vec<u8>>>>;

/// Short, so that a test can repeat it many times.
pub const QUICK: LearningConfig = LearningConfig {
    layers: Layers::All,
    settings: Settings::sgd(0.02),
    check_steps: 100,
    most_checks: 3,
    ..LearningConfig::DEFAULT
};

pub fn learning_device(factory: &ImageBytes, memory_bytes: usize) -> LearningDevice {
    let (setup, learning) = (Setup { allow_pull: true, ..with_key() }, Learning::over_link(vec![0xA5; memory_bytes]));
    Device::connect(Simulator::with_learner(factory.bytes(), setup, learning).unwrap().into()).unwrap()
}

/// Rows whose class says whether `column` is above 5.
pub fn examples(rows: usize, column: usize) -> Vec<Example<'static>> {
    let example = |record: Vec<Value<'static>>| {
        let is_high = matches!(record[column], Value::Number(5.0..));
        Example { record, label: Label::Class(is_high.into()) }
    };
    records(rows).into_iter().map(example).collect()
}

/// Holds back a random fifth of so many `rows`, and at least 50.
pub fn split(model: &ImageBytes, config: LearningConfig, rows: usize, memory_bytes: usize) -> Result<Split, Error> {
    let mut held_back = Vec::from_iter(Shuffle::new(rows as u32, config.seed).map(|row| row as usize));
    let training = held_back.split_off((rows / 5).max(50));
    Split::new(config, &model.image(), [training, held_back], memory_bytes)
}

pub fn learn(
    device: &mut Device<impl Transport>,
    model: &ImageBytes,
    config: LearningConfig,
    examples: &[Example],
) -> Result<Report, Error> {
    let split = split(model, config, examples.len(), device.learning()?.memory_bytes as usize)?;
    device.learn(&split, examples, |_| {})
}

/// Tells any two models apart.
pub fn scores(device: &mut Device<impl Transport>) -> Vec<Scored> {
    device.score_all(records(4)).unwrap()
}
