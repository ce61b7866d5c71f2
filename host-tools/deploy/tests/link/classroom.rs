//! Boards that learn, and rows to teach them.

use emberling::Value;
use emberling::learn::{Label, Layers, Settings};
use emberling_deploy::learn::{Example, Syllabus};
use emberling_deploy::{Device, Error, Scored, Simulated, Transport};
use emberling_device::learn::{Course, Learning, Report};
use emberling_device::sim::{Setup, Simulator};
use emberling_model::ImageBytes;

use crate::examples::{records, with_key};

pub type Pupil = Device<Simulated<Learning<Vec<u8>>>>;

/// Short, so that a test can repeat it many times.
pub const QUICK: Course =
    Course { layers: Layers::All, settings: Settings::sgd(0.02), check_steps: 100, most_checks: 3, ..Course::DEFAULT };

pub fn pupil(factory: &ImageBytes, memory_bytes: usize) -> Pupil {
    let (setup, learning) = (Setup { allow_pull: true, ..with_key() }, Learning::over_link(vec![0xA5; memory_bytes]));
    Device::connect(Simulator::with_learner(factory.bytes(), setup, learning).unwrap().into()).unwrap()
}

/// Rows whose class says whether `column` is above 5.
pub fn examples(rows: usize, column: usize) -> Vec<Example<'static>> {
    let example = |(record, group): (Vec<Value<'static>>, u32)| {
        let is_high = matches!(record[column], Value::Number(5.0..));
        Example { record, label: Label::Class(is_high.into()), group }
    };
    records(rows).into_iter().zip(0..).map(example).collect()
}

pub fn learn(
    device: &mut Device<impl Transport>,
    model: &ImageBytes,
    course: Course,
    examples: &[Example],
) -> Result<Report, Error> {
    let syllabus = Syllabus::new(course, &model.image(), examples, device.learning()?.memory_bytes as usize)?;
    device.learn(&syllabus, examples, |_| {})
}

/// Tells any two models apart.
pub fn scores(device: &mut Device<impl Transport>) -> Vec<Scored> {
    device.score_all(records(4)).unwrap()
}
