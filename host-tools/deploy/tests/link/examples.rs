//! Seeded models and records, and boards that hold them.

use std::sync::LazyLock;

use emberling::plan::{Column, Feature, Kind};
use emberling::{Expected, Head, Layout, Plan, Precision, Scorer, Value};
use emberling_deploy::{Device, Error, Scored, SigningKey, Simulated, Transport};
use emberling_device::Refusal;
use emberling_device::sim::{Setup, Simulator};
use emberling_model::{Checkpoint, Dense, Export, Graph, ImageBytes, NamedHead};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

pub static KEY: LazyLock<SigningKey> = LazyLock::new(SigningKey::generate);

/// Columns: `NUMBERS` numbers from 0 to 10, and one category.
const NUMBERS: usize = 7;

pub fn checkpoint(seed: u64, hidden: &[usize]) -> Checkpoint {
    let text = b"x\0shift\0day\0night\0";
    let mut columns =
        vec![Column { kind: Kind::Number, size: 0, fill: 5.0, text_start: 0, text_end: 2 }.to_bytes(); NUMBERS];
    columns.push(Column { kind: Kind::Category, size: 2, fill: 0.0, text_start: 2, text_end: 18 }.to_bytes());
    let feature =
        |slot| Feature { slot, low: 0.0, high: 10.0, mean: 5.0, scale: 0.3, origin: 0.0, gain: 25.5 }.to_bytes();
    let features: Vec<_> = (0..=NUMBERS as u16).map(feature).collect();
    let plan = Plan::new(text, &columns, &[], &[], &features).unwrap();

    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut numbers = |count, bound: f32| (0..count).map(|_| rng.random_range(-bound..bound)).collect::<Vec<_>>();
    let widths = [&[NUMBERS + 1], hidden, &[1]].concat();
    let layer = |&[inputs, outputs]: &[usize; 2]| {
        let weights = numbers(inputs * outputs, (6.0 / inputs as f32).sqrt());
        Dense { inputs, weights, biases: numbers(outputs, 0.1), norm: None }
    };
    let network = Graph::perceptron(widths.array_windows().map(layer));
    Checkpoint {
        heads: vec![NamedHead {
            target: "fault".into(),
            head: Head::Binary { threshold: 0.0, slope: 1.0, offset: 0.0 },
            outputs: 1,
            labels: vec!["no".into(), "yes".into()],
            expected: Some(Expected::default()),
        }],
        ..Checkpoint::new(network, &plan, &numbers(64 * plan.width(), 1.5))
    }
}

pub fn export(checkpoint: &Checkpoint, precision: Precision) -> ImageBytes {
    checkpoint.export(&Export { precision, layout: Layout::Portable, ..Export::default() }).unwrap()
}

/// An int8 image of a few pages.
pub fn model(seed: u64) -> ImageBytes {
    export(&checkpoint(seed, &[48, 32]), Precision::Int8)
}

pub fn records(rows: usize) -> Vec<Vec<Value<'static>>> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut record = |_| {
        let level = Value::Level(rng.random_range(0..2));
        (0..NUMBERS).map(|_| Value::Number(rng.random_range(0.0..10.0))).chain([level]).collect()
    };
    (0..rows).map(&mut record).collect()
}

/// The runtime's own scores, with no link in between.
pub fn on_host(image: &ImageBytes, records: &[Vec<Value>]) -> Vec<Scored> {
    let mut arena = vec![0; image.image().ram_bytes()];
    let mut scorer = Scorer::new(&image.image(), &mut arena).unwrap();
    records.iter().map(|record| scorer.score(record).unwrap().into()).collect()
}

pub fn with_key() -> Setup {
    Setup { public_key: Some(KEY.public()), ..Setup::default() }
}

pub fn simulated(factory: &ImageBytes, setup: Setup) -> Device<Simulated> {
    Device::connect(Simulator::start(factory.bytes(), setup).unwrap().into()).unwrap()
}

/// Whether the device says that it holds `image`, and scores like it too.
pub fn serves(device: &mut Device<impl Transport>, image: &ImageBytes) -> bool {
    let records = records(4);
    device.refresh().unwrap();
    device.holds(&image.image()) && device.score_all(&records).unwrap() == on_host(image, &records)
}

pub fn push(device: &mut Device<impl Transport>, image: &ImageBytes, counter: u32) -> Result<(), Error> {
    device.push(KEY.sign(image, counter).bytes(), |_| {})
}

#[track_caller]
pub fn refusal<T: std::fmt::Debug>(result: Result<T, Error>) -> Refusal {
    match result {
        Err(Error::Refused(refusal)) => refusal,
        other => panic!("expected a refusal, not {other:?}"),
    }
}
