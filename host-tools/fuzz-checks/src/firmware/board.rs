//! A simulated board that learns and takes updates, and what must hold of it whatever it has been through.

use std::sync::LazyLock;

use ed25519_compact::{KeyPair, Seed};
use emberling::learn::{Label, Layers, Settings};
use emberling::{Layout, Precision};
use emberling_deploy::learn::{Example, Served, Split};
use emberling_deploy::{Device, Error, Scored, Simulated, Transport};
use emberling_device::learn::{Learning, LearningConfig, Report};
use emberling_device::sim::{Setup, Simulator};
use emberling_model::{Export, ImageBytes};

use super::examples::{BINARY, checkpoint, record};

pub type Board = Simulator<Learning<Vec<u8>>>;
pub type Connected = Device<Simulated<Learning<Vec<u8>>>>;

const LEARNING_BYTES: usize = 16 << 10;
const FLASH_BYTES: usize = 12 << 10;

static KEY: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::from_seed(Seed::new([7; 32])));
pub static FACTORY: LazyLock<ImageBytes> = LazyLock::new(|| model(Precision::Int8, &[4, 1]));

/// A model that the board takes as an update, once it is signed.
pub fn model(precision: Precision, widths: &[usize]) -> ImageBytes {
    checkpoint(BINARY, widths).export(&Export { precision, layout: Layout::NATIVE, unfolded: false }).unwrap()
}

pub fn signed(mut image: ImageBytes, counter: u32) -> ImageBytes {
    image.sign(counter, |bytes| *KEY.sk.sign(bytes, None));
    image
}

pub fn start() -> Board {
    let (public_key, flash_bytes) = (Some(*KEY.pk), Some(FLASH_BYTES));
    let setup = Setup { public_key, allow_pull: true, flash_bytes, ..Setup::default() };
    Simulator::with_learner(FACTORY.bytes(), setup, Learning::over_link(vec![0xa5; LEARNING_BYTES])).unwrap()
}

pub fn connect(board: Board) -> Connected {
    Device::connect(board.into()).unwrap()
}

/// A short round, which the factory model gains from.
pub fn teach(device: &mut Device<impl Transport>) -> Result<Report, Error> {
    let image = FACTORY.image();
    let label = |row| Label::Class((row % 3 == 0).into());
    let example = |row| Example { record: record(&image.plan(), row), label: label(row) };
    let examples = Vec::from_iter((0..70).map(example));
    let (layers, settings) = (Layers::All, Settings::adam(0.03));
    let config = LearningConfig { layers, settings, check_steps: 100, most_checks: 2, ..LearningConfig::DEFAULT };
    device.learn(
        &Split::new(config, &image, [(50..70).collect(), (0..50).collect()], LEARNING_BYTES)?,
        &examples,
        |_| {},
    )
}

/// The board scores as the host does with the model that it reads back, a restart changes nothing, and the flash's
/// rules were kept. Gives that model, unless the host refuses it.
pub fn check(device: &mut Connected) -> Option<ImageBytes> {
    let records = Vec::from_iter((0..3).map(|row| record(&FACTORY.image().plan(), row)));
    let state = |device: &mut Connected| -> (_, Option<Vec<Scored>>) {
        let info = *device.refresh().unwrap();
        ((info.digest, info.slot, info.counter), device.score_all(&records).ok())
    };
    let before = state(device);
    device.transport().board.restart().unwrap();
    assert_eq!(state(device), before);
    assert_eq!(device.transport().board.power().wear().violations, 0);

    let (image, overlay) = (device.pull().ok()?, device.pull_overlay().unwrap());
    assert_eq!(Served::new(&image.image(), &overlay).unwrap().score_all(&records).ok(), before.1);
    Some(image)
}
