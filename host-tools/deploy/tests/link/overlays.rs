//! Learned weights in flash: power cuts, wear, updates and resets.

use emberling::Precision;
use emberling::learn::{Layers, Overlay};
use emberling_deploy::Error;
use emberling_deploy::learn::Served;
use emberling_device::Refusal;
use emberling_device::learn::{self as learner, LearningConfig};
use emberling_device::sim::Tear;
use emberling_model::ImageBytes;

use crate::examples::{checkpoint, export, on_host, push, records, refusal, serves};
use crate::learners::{LearningDevice, QUICK, examples, learn, learning_device, scores};

/// Its overlay takes three pages.
fn small(seed: u64) -> ImageBytes {
    export(&checkpoint(seed, &[24, 12]), Precision::Int8)
}

/// Each round learns another column, and so replaces the last.
fn round(device: &mut LearningDevice, model: &ImageBytes, number: usize) -> Result<learner::Report, Error> {
    learn(device, model, QUICK, &examples(250, number))
}

fn after(model: &ImageBytes, rounds: usize) -> LearningDevice {
    let mut device = learning_device(model, 1 << 15);
    (0..rounds).for_each(|number| assert_eq!(round(&mut device, model, number).unwrap().kept, Some(true)));
    device
}

fn restart(device: &mut LearningDevice) {
    device.transport().board.restart().unwrap();
    assert_eq!(device.transport().board.power().wear().violations, 0);
}

#[test]
fn a_cut_at_any_operation_of_a_save_leaves_the_old_weights_or_the_new() {
    let model = small(0);
    // Over nothing, into the second place, and over the first overlay.
    for rounds in 0..3 {
        let [old, new] = [rounds, rounds + 1].map(|rounds| scores(&mut after(&model, rounds)));
        for tear in Tear::EVERY {
            let mut switched = Vec::new();
            let report = loop {
                let mut device = after(&model, rounds);
                device.transport().board.power().cut_after(switched.len(), tear);
                if let Ok(report) = round(&mut device, &model, rounds) {
                    break report;
                }
                restart(&mut device);
                let found = scores(&mut device);
                assert!(found == old || found == new);
                switched.push(found == new);
                round(&mut device, &model, rounds).unwrap();
                restart(&mut device);
                assert!(found == new || scores(&mut device) == new);
            };
            // A save erases 3 pages and writes 9 chunks. The header is one write more, and the only switch.
            assert_eq!(switched.len(), usize::from(report.saves) * (3 + 9) + 1);
            assert_eq!(report.erased_pages, 3 * u32::from(report.saves));
            let last = switched.pop();
            assert!(report.saves > 1 && !switched.contains(&true) && last == Some(tear == Tear::All));
        }
    }
}

#[test]
fn a_cut_during_a_reset_never_brings_back_older_weights() {
    let model = small(0);
    for (operations, tear) in (0..=2).flat_map(|operations| Tear::EVERY.map(|tear| (operations, tear))) {
        let mut device = after(&model, 2);
        let learned = scores(&mut device);
        device.transport().board.power().cut_after(operations, tear);
        let done = device.transport().board.reset().is_ok();
        restart(&mut device);
        let found = scores(&mut device);
        assert!(found == on_host(&model, &records(4)) || (!done && found == learned));
    }
}

#[test]
fn a_push_discards_what_was_learned_even_if_it_is_of_the_same_image_and_the_power_fails() {
    let model = small(0);
    for operations in 0.. {
        let mut device = after(&model, 1);
        let learned = scores(&mut device);
        device.transport().board.power().cut_after(operations, Tear::Nothing);
        let done = push(&mut device, &model, 1).is_ok();
        restart(&mut device);
        let pushed = device.refresh().unwrap().counter == 1;
        assert_eq!(scores(&mut device), if pushed { on_host(&model, &records(4)) } else { learned });
        if done {
            break;
        }
    }
}

#[test]
fn deeper_learning_builds_on_a_learned_head_but_not_the_other_way_round() {
    let (model, head) = (small(0), LearningConfig { layers: Layers::Last(2), ..QUICK });
    let mut device = after(&model, 0);
    let first = learn(&mut device, &model, head, &examples(250, 0)).unwrap();
    // With no room to move, the candidate is the serving model, and gains nothing.
    let still = LearningConfig { settings: emberling::learn::Settings::sgd(1e-9), ..QUICK };
    let second = learn(&mut device, &model, still, &examples(250, 0)).unwrap();
    assert!((second.best.loss / first.best.loss - 1.0).abs() < 0.05 && second.best.serving.gain.abs() < 0.01);
    assert_eq!(round(&mut device, &model, 1).unwrap().kept, Some(true));
    let refused = learn(&mut device, &model, head, &examples(250, 2));
    assert!(matches!(refused, Err(Error::Learning(learner::Error::FewerLayers { learned: 3 }))));
}

#[test]
fn an_overlay_with_any_byte_changed_or_for_another_image_is_refused() {
    let model = small(0);
    let overlay = after(&model, 1).pull_overlay().unwrap();
    assert_eq!(overlay[..16], [*b"EMBO", [1, 0, 0, 0], [36, 0, 0, 0], overlay[12..16].try_into().unwrap()].concat());
    assert!(Served::new(&model.image(), &overlay).is_ok() && Served::new(&small(1).image(), &overlay).is_err());
    for at in (0..36).chain(Overlay::PARAMETERS_START..overlay.len()) {
        let mut changed = overlay.clone();
        changed[at] ^= 0x10;
        assert!(Served::new(&model.image(), &changed).is_err(), "byte {at}");
        assert!(at == 0 || Served::new(&model.image(), &overlay[..at]).is_err());
    }
}

#[test]
fn a_reset_over_the_link_forgets_an_update_and_what_was_learned_on_it_but_not_the_counter() {
    let (factory, update) = (small(0), small(1));
    let mut device = after(&factory, 1);
    push(&mut device, &update, 9).unwrap();
    assert!(serves(&mut device, &update));
    assert_eq!(round(&mut device, &update, 0).unwrap().kept, Some(true));
    device.reset().unwrap();
    assert!(serves(&mut device, &factory));
    assert_eq!(refusal(push(&mut device, &update, 9)), Refusal::Replayed { image: 9, device: 9 });
}
