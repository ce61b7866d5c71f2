//! Flash that earlier releases wrote, from `tests/formats/flash`. Each folder there is named after the formats in its
//! dump, and never changes.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use emberling::{Precision, Value};
use emberling_deploy::{Device, SigningKey};
use emberling_device::Refusal;
use emberling_device::learn::Learning;
use emberling_device::sim::{Setup, Simulator};
use emberling_model::ImageBytes;

use crate::examples::{checkpoint, export, refusal, serves};
use crate::learners::{LearningDevice, QUICK, examples, learn};

fn stored() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/formats/flash")
}

/// The key of test 2 in RFC 8032, as OpenSSL writes it. Git keeps no permissions, hence the copy.
fn key() -> SigningKey {
    let copy = tempfile::NamedTempFile::new().unwrap();
    fs::copy(stored().join("rfc8032-test-2.pem"), &copy).unwrap();
    fs::set_permissions(&copy, fs::Permissions::from_mode(0o600)).unwrap();
    SigningKey::load(&copy).unwrap()
}

fn board(factory: &[u8], flash: &[u8]) -> LearningDevice {
    let setup = Setup { public_key: Some(key().public()), allow_pull: true, ..Setup::default() };
    let mut board = Simulator::with_learner(factory, setup, Learning::over_link(vec![0; 1 << 15])).unwrap();
    board.restart_with(flash).unwrap();
    Device::connect(board.into()).unwrap()
}

/// What a board serves, and its outputs for a few records. An f32 prints as the shortest text that gives its bits back.
fn observe(device: &mut LearningDevice) -> String {
    let (info, layers) = (*device.refresh().unwrap(), device.learning().unwrap().learned_layers);
    let mut text = format!("slot {:?}, counter {}, {layers} learned layers\n", info.slot, info.counter);
    for row in 0..4_u16 {
        let numbers = (0..7).map(|column| Value::Number(f32::from((3 * row + 5 * column) % 11)));
        let record: Vec<_> = numbers.chain([Value::Level(row % 2)]).collect();
        writeln!(text, "{:?}", device.score(&record).unwrap().logits).unwrap();
    }
    text
}

/// The latest version of the image that has been released. A later one may still change, so no dump holds it yet.
const RELEASED: u8 = 1;

/// The magic number and version of each kind of record that starts a page, as in `EMBJ1-EMBO1`.
fn formats(flash: &[u8]) -> String {
    let version = |page: &[u8]| if page.starts_with(b"EMBI") { page[4].min(RELEASED) } else { page[4] };
    let name = |page: &[u8]| format!("{}{}", page[..4].escape_ascii(), version(page));
    let mut names: Vec<_> = flash.chunks(1024).filter(|page| page.starts_with(b"EMB")).map(name).collect();
    names.sort();
    names.dedup();
    names.join("-")
}

#[test]
fn the_stored_key_is_the_standard_s() {
    let public: String = key().public().iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(public, "3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c");
}

#[test]
fn every_stored_dump_serves_as_it_did_and_takes_the_next_update() {
    for folder in stored().read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let read = |name| fs::read(folder.join(name)).unwrap();
        let mut device = board(&read("factory.emb"), &read("flash.bin"));
        assert_eq!(observe(&mut device), String::from_utf8(read("outputs.txt")).unwrap(), "{}", folder.display());

        let (next, counter) = (ImageBytes::from_bytes(&read("factory.emb")).unwrap(), device.info().counter);
        let mut push = |counter| device.push(key().sign(&next, counter).bytes(), |_| {});
        assert_eq!(refusal(push(counter)), Refusal::Replayed { image: counter, device: counter });
        push(counter + 1).unwrap();
        assert!(serves(&mut device, &next));
    }
}

#[test]
fn the_released_formats_have_their_dumps() {
    let model = |seed| export(&checkpoint(seed, &[8]), Precision::Int8);
    let (factory, mut missing) = (model(0), Vec::new());
    let mut check = |device: &mut LearningDevice| {
        let flash = device.transport().board.flash();
        let name = formats(&flash);
        if !fs::read(stored().join(&name).join("flash.bin")).is_ok_and(|stored| formats(&stored) == name) {
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("flash").join(name);
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("factory.emb"), factory.bytes()).unwrap();
            fs::write(folder.join("flash.bin"), flash).unwrap();
            fs::write(folder.join("outputs.txt"), observe(device)).unwrap();
            missing.push(folder);
        }
    };
    // Both slots and both places for an overlay are used, so that a reader has to choose.
    let mut device = board(factory.bytes(), &[0xFF; 6 * 1024]);
    for counter in 1..=2 {
        device.push(key().sign(&model(counter.into()), 1_800_000_000 + counter).bytes(), |_| {}).unwrap();
    }
    check(&mut device);
    for column in 0..2 {
        assert_eq!(learn(&mut device, &model(2), QUICK, &examples(250, column)).unwrap().kept, Some(true));
    }
    check(&mut device);
    assert!(missing.is_empty(), "copy these into tests/formats/flash: {missing:?}");
}
