//! Slots that outlive the firmware which wrote them. They lie in a file here, where a test can also damage them.

use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use emberling_deploy::{Device, SigningKey, Transport, dated, next_counter};
use emberling_device::sim::Pipe;
use emberling_device::{Config, FileFlash, Flash, NoLearner, NoPin, Parts, Refusal, Server};
use emberling_model::ImageBytes;

use crate::examples::{KEY, model, push, refusal, serves};

const FLASH_BYTES: usize = 6 * 4096;

struct Program<'m>(Server<'m, Pipe, NoPin, FileFlash>);

impl Transport for Program<'_> {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.serial().incoming.extend(bytes);
        while self.0.poll() == Ok(true) {}
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8], _: Duration) -> io::Result<usize> {
        std::mem::take(&mut self.0.serial().outgoing).as_slice().read(buffer)
    }

    fn name(&self) -> String {
        "the program".to_owned()
    }
}

fn run(slots: &Path, factory: &ImageBytes, key: &SigningKey, test: impl FnOnce(&mut Device<Program>)) {
    let (flash, memory) = (Flash::file(slots, FLASH_BYTES).unwrap(), &mut [0; 4096]);
    let parts = Parts { serial: Pipe::default(), alert: NoPin, flash, memory, learner: NoLearner };
    let config = Config { public_key: Some(key.public()), ..Config::new(factory.bytes()) };
    test(&mut Device::connect(Program(Server::new(parts, config).unwrap())).unwrap());
}

#[test]
fn other_firmware_serves_its_own_model_but_keeps_the_counter() {
    let folder = tempfile::tempdir().unwrap();
    let slots = folder.path().join("slots");
    run(&slots, &model(0), &KEY, |device| push(device, &model(1), 5).unwrap());
    run(&slots, &model(0), &KEY, |device| assert!(serves(device, &model(1))));
    run(&slots, &model(0), &SigningKey::generate(), |device| assert!(serves(device, &model(0))));
    run(&slots, &dated(model(0)), &KEY, |device| assert!(serves(device, &model(0))));
    run(&slots, &model(2), &KEY, |device| {
        assert_eq!(refusal(push(device, &model(1), 5)), Refusal::Replayed { image: 5, device: 5 });
        assert_eq!(refusal(device.push(model(3).bytes(), |_| {})), Refusal::Unsigned);
        assert!(serves(device, &model(2)));
    });
    // The refused image now lies in the slot that the first firmware used.
    run(&slots, &model(0), &KEY, |device| assert!(serves(device, &model(0))));
}

#[test]
fn a_fresh_board_refuses_images_from_before_its_firmware() {
    let folder = tempfile::tempdir().unwrap();
    run(&folder.path().join("slots"), &dated(model(0)), &KEY, |device| {
        assert!(matches!(refusal(push(device, &model(1), next_counter(0) - 3_600)), Refusal::Replayed { .. }));
        push(device, &model(1), next_counter(device.info().counter)).unwrap();
    });
}

#[test]
fn a_decayed_slot_gives_way_to_the_factory_model_and_never_to_an_unchecked_one() {
    let folder = tempfile::tempdir().unwrap();
    let slots = folder.path().join("slots");
    run(&slots, &model(0), &KEY, |device| push(device, &model(1), 5).unwrap());
    let valid = std::fs::read(&slots).unwrap();
    let decay = |at: usize| {
        let mut bytes = valid.clone();
        bytes[at] ^= 1;
        std::fs::write(&slots, bytes).unwrap();
    };
    for journal_copy in [FLASH_BYTES - 2 * 4096, FLASH_BYTES - 4096] {
        decay(journal_copy + 17);
        run(&slots, &model(0), &KEY, |device| assert!(serves(device, &model(1))));
    }
    decay(1_000);
    for _ in 0..2 {
        run(&slots, &model(0), &KEY, |device| {
            assert!(serves(device, &model(0)) && device.info().counter == 5);
            assert_eq!(refusal(device.push(model(3).bytes(), |_| {})), Refusal::Unsigned);
        });
    }
}

#[test]
fn a_file_that_is_in_use_or_holds_something_else_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (slots, notes) = (folder.path().join("slots"), folder.path().join("notes.txt"));
    let _first = Flash::file(&slots, FLASH_BYTES).unwrap();
    assert!(Flash::file(&slots, FLASH_BYTES).is_err());
    std::fs::write(&notes, "notes").unwrap();
    assert!(Flash::file(&notes, FLASH_BYTES).unwrap_err().to_string().contains("holds 5 bytes"));
    assert_eq!(std::fs::read(&notes).unwrap(), b"notes");
}
