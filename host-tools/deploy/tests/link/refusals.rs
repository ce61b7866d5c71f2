//! Images that a device must not take, and what firmware does not allow.

use emberling::image::{FRAME, Field};
use emberling::{Error as RuntimeError, Precision};
use emberling_deploy::SigningKey;
use emberling_device::link::{Request, Slot};
use emberling_device::sim::Setup;
use emberling_device::{Refusal, memory_bytes};
use emberling_model::ImageBytes;

use crate::examples::{KEY, checkpoint, export, model, push, refusal, serves, simulated, with_key};

/// Changes an image, and makes its checksum fit again.
fn resealed(image: &ImageBytes, edit: impl FnOnce(&mut [u8])) -> Vec<u8> {
    let mut bytes = image.bytes().to_vec();
    edit(&mut bytes);
    FRAME.seal(&mut bytes);
    bytes
}

#[test]
fn each_bad_image_is_refused_with_its_reason_and_the_old_model_stays() {
    let (factory, old, new) = (model(0), model(1), model(2));
    let setup =
        Setup { memory_bytes: Some(memory_bytes(&factory.image())), flash_bytes: Some(34 * 1024), ..with_key() };
    let mut device = simulated(&factory, setup);
    push(&mut device, &old, 5).unwrap();

    let sign = |image: &ImageBytes| KEY.sign(image, 6).bytes().to_vec();
    let edited = |at: usize, change: u8| {
        let mut bytes = sign(&new);
        bytes[at] ^= change;
        bytes
    };
    let huge = export(&checkpoint(3, &[200, 200]), Precision::Int8);
    let wide = export(&checkpoint(3, &[400]), Precision::Int8);
    let mut relabelled = checkpoint(2, &[48, 32]);
    relabelled.heads[0].labels.reverse();
    let untested = ImageBytes::from_bytes(&resealed(&new, |bytes| Field::SelfTest.write(bytes, 1))).unwrap();
    let (length, version) = (new.bytes().len() as u32, FRAME.version);
    let cases = [
        (new.bytes().to_vec(), Refusal::Unsigned),
        (SigningKey::generate().sign(&new, 6).bytes().to_vec(), Refusal::BadSignature),
        (edited(1_000, 1), Refusal::Image(RuntimeError::Checksum)),
        (resealed(&KEY.sign(&new, 6), |bytes| bytes[1_000] ^= 1), Refusal::BadSignature),
        (resealed(&KEY.sign(&new, 4), |bytes| Field::Counter.write(bytes, 6)), Refusal::BadSignature),
        (KEY.sign(&new, 4).bytes().to_vec(), Refusal::Replayed { image: 4, device: 5 }),
        (KEY.sign(&old, 5).bytes().to_vec(), Refusal::Replayed { image: 5, device: 5 }),
        (edited(4, 0x40), Refusal::Image(RuntimeError::Version { found: version ^ 0x40, supported: version })),
        (sign(&new)[..500].to_vec(), Refusal::Image(RuntimeError::Truncated { expected: length, found: 500 })),
        (b"not a model".to_vec(), Refusal::Image(RuntimeError::WrongMagic)),
        (resealed(&new, |bytes| Field::Kernel.write(bytes, 0x63_0001)), Refusal::Image(RuntimeError::UnknownKernel)),
        (sign(&huge), Refusal::TooLarge { image: huge.bytes().len() as u32, slot: 16 * 1024 }),
        (sign(&export(&relabelled, Precision::Int8)), Refusal::Schema),
        (
            sign(&wide),
            Refusal::Ram { needed: wide.image().ram_bytes() as u32, available: factory.image().ram_bytes() as u32 },
        ),
        (sign(&untested), Refusal::SelfTest),
    ];
    for (bytes, reason) in cases {
        assert_eq!(refusal(device.push(&bytes, |_| {})), reason);
        assert!(serves(&mut device, &old), "after {reason}");
        device.transport().board.restart().unwrap();
        assert!(serves(&mut device, &old), "after {reason}, and a restart");
    }
    push(&mut device, &new, 6).unwrap();
    assert!(serves(&mut device, &new) && device.info().slot == Slot::B);
}

#[test]
fn an_image_cannot_be_moved_to_another_product() {
    let [factory, own, other] =
        [(0, 7), (1, 7), (1, 8)].map(|(seed, product)| model(seed).for_product(product).unwrap());
    let mut device = simulated(&factory, with_key());
    assert_eq!(refusal(push(&mut device, &other, 1)), Refusal::Product);
    let relabelled = resealed(&KEY.sign(&other, 1), |bytes| Field::Product.write(bytes, 7));
    assert_eq!(refusal(device.push(&relabelled, |_| {})), Refusal::BadSignature);
    assert!(serves(&mut device, &factory));
    push(&mut device, &own, 1).unwrap();
}

#[test]
fn pieces_out_of_order_end_the_update() {
    let mut device = simulated(&model(0), with_key());
    let mut ask = |request, bytes| device.request(request, &vec![1; bytes]);
    assert_eq!(refusal(ask(Request::Write { offset: 0 }, 256)), Refusal::NoUpdate);
    let commit = (Request::Commit, 0);
    for (request, bytes) in [(Request::Write { offset: 256 }, 256), (Request::Write { offset: 0 }, 768), commit] {
        ask(Request::Begin { bytes: 512 }, 0).unwrap();
        assert_eq!(refusal(ask(request, bytes)), Refusal::NoUpdate);
    }
}

#[test]
fn by_default_nothing_can_be_changed_or_read() {
    let factory = model(0);
    let mut device = simulated(&factory, Setup::default());
    assert_eq!(refusal(push(&mut device, &model(1), 1)), Refusal::NoKey);
    assert_eq!(refusal(device.pull()), Refusal::PullOff);
    assert_eq!(refusal(device.reset()), Refusal::LearningOff);
    assert_eq!(refusal(device.request(Request::Learn, &[])), Refusal::LearningOff);
    assert_eq!(device.transport().board.power().wear().erases, 0);
    assert_eq!(simulated(&factory, Setup { allow_pull: true, ..Setup::default() }).pull().unwrap(), factory);
}

#[test]
fn flash_for_one_image_takes_no_update() {
    let factory = model(0);
    for flash_bytes in [0, 1024, factory.bytes().len() + 3 * 1024] {
        let mut device = simulated(&factory, Setup { flash_bytes: Some(flash_bytes), ..with_key() });
        assert!(matches!(refusal(push(&mut device, &model(1), 1)), Refusal::TooLarge { .. }));
        assert!(serves(&mut device, &factory));
    }
}
