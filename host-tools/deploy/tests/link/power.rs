//! Power cuts at every erase and write of an update.

use emberling_deploy::{Device, Simulated};
use emberling_device::Refusal;
use emberling_device::sim::Tear;
use emberling_model::ImageBytes;

use crate::examples::{KEY, model, push, refusal, serves, simulated, with_key};

/// The factory model, and then signed updates with the counters 1, 2, 3 and so on.
fn versions(count: u32) -> Vec<ImageBytes> {
    (0..count).map(|version| KEY.sign(&model(version.into()), version)).collect()
}

fn after(versions: &[ImageBytes]) -> Device<Simulated> {
    let mut device = simulated(&versions[0], with_key());
    versions[1..].iter().for_each(|update| device.push(update.bytes(), |_| {}).unwrap());
    device
}

/// Pushes with a cut after `operations`, and restarts. `None` if the update needed no more than those.
fn interrupt(device: &mut Device<Simulated>, update: &ImageBytes, operations: usize, tear: Tear) -> Option<()> {
    let power = device.transport().board.power();
    power.cut_after(operations, tear);
    let finished = device.push(update.bytes(), |_| {}).is_ok();
    assert_eq!(finished, power.is_on());
    device.transport().board.restart().unwrap();
    assert_eq!(power.wear().violations, 0);
    (!finished).then_some(())
}

/// Whether the new model serves. It must be that or the old one, with the counter that belongs to it.
fn switched(device: &mut Device<Simulated>, old: &ImageBytes, new: &ImageBytes) -> bool {
    let switched = serves(device, new);
    assert!(switched || serves(device, old));
    assert_eq!(device.info().counter, if switched { new } else { old }.image().counter());
    switched
}

#[test]
fn a_cut_anywhere_leaves_the_old_model_or_the_new() {
    let versions = versions(5);
    // From the factory model to slot A, on to slot B, and back over the first update.
    for new in 1..=3 {
        for tear in Tear::EVERY {
            let mut outcomes = Vec::new();
            loop {
                let mut device = after(&versions[..new]);
                if interrupt(&mut device, &versions[new], outcomes.len(), tear).is_none() {
                    break;
                }
                outcomes.push(switched(&mut device, &versions[new - 1], &versions[new]));
                device.push(versions[4].bytes(), |_| {}).unwrap();
                device.transport().board.restart().unwrap();
                assert!(serves(&mut device, &versions[4]));
            }
            let bytes = versions[new].bytes().len();
            // The image's pages and chunks, and an erase and a write for each copy of the journal.
            assert_eq!(outcomes.len(), bytes.div_ceil(1024) + bytes.div_ceil(256) + 4);
            assert!(outcomes.is_sorted() && !outcomes[0] && outcomes[outcomes.len() - 1], "one switch: {outcomes:?}");
        }
    }
}

#[test]
fn so_does_a_second_cut_while_recovering_from_one_in_the_journal() {
    let versions = versions(4);
    let bytes = versions[2].bytes().len();
    let journal = bytes.div_ceil(1024) + bytes.div_ceil(256);
    for (first, tear) in (journal..journal + 4).flat_map(|first| Tear::EVERY.map(|tear| (first, tear))) {
        for second in 0.. {
            let mut device = after(&versions[..2]);
            interrupt(&mut device, &versions[2], first, tear).unwrap();
            let old = &versions[1 + usize::from(switched(&mut device, &versions[1], &versions[2]))];
            if interrupt(&mut device, &versions[3], second, Tear::Bits).is_none() {
                break;
            }
            switched(&mut device, old, &versions[3]);
        }
    }
}

#[test]
fn a_cut_during_a_reset_never_lowers_the_counter() {
    let versions = versions(3);
    for (operations, tear) in (0..=4).flat_map(|operations| Tear::EVERY.map(|tear| (operations, tear))) {
        let mut device = after(&versions);
        let board = &mut device.transport().board;
        board.power().cut_after(operations, tear);
        let done = board.reset().is_ok();
        board.restart().unwrap();
        assert!(serves(&mut device, &versions[0]) || (!done && serves(&mut device, &versions[2])));
        assert_eq!(refusal(push(&mut device, &versions[2], 2)), Refusal::Replayed { image: 2, device: 2 });
    }
}
