//! What a device learns, and what it refuses to.

use emberling::learn::{self, Label, Layers, Optimizer, Settings};
use emberling::{Precision, Value};
use emberling_deploy::learn::{Example, Served};
use emberling_deploy::{Device, Error};
use emberling_device::Refusal;
use emberling_device::learn::{self as learner, Learning, LearningConfig, Part, Progress};
use emberling_device::sim::{Setup, Simulator};
use emberling_firmware::{Board, Emulator, Options};
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::examples::{checkpoint, export, model, on_host, records, refusal, simulated};
use crate::learners::{QUICK, examples, learn, learning_device, scores, split};

const PLENTY: usize = 1 << 20;

fn accuracy(served: &Served, examples: &[Example]) -> f64 {
    let scores = served.score_all(examples.iter().map(|example| &example.record)).unwrap();
    let right = scores
        .iter()
        .zip(examples)
        .filter(|(score, example)| Label::Class(score.answer.class.unwrap() as u16) == example.label);
    right.count() as f64 / examples.len() as f64
}

#[test]
fn every_optimizer_depth_and_precision_learns_and_the_host_scores_the_same_bits() {
    let rows = examples(900, 0);
    let (taught, unseen) = rows.split_at(600);
    let momentum = Settings { optimizer: Optimizer::Momentum(0.9), batch: 4, ..Settings::sgd(0.01) };
    for (precision, layers, settings, from_scratch) in [
        (Precision::Int8, Layers::HEAD, Settings::sgd(0.02), false),
        (Precision::Int4, Layers::Last(2), momentum, false),
        (Precision::F32, Layers::Last(2), Settings::adam(0.003), false),
        (Precision::Int8, Layers::All, Settings { batch: 7, ..Settings::adam(0.01) }, true),
    ] {
        let model = export(&checkpoint(0, &[48, 32]), precision);
        let mut device = learning_device(&model, PLENTY);
        let config = LearningConfig { layers, settings, from_scratch, most_checks: 6, ..QUICK };
        assert_eq!(learn(&mut device, &model, config, taught).unwrap().kept, Some(true), "{config:?}");
        let served = Served::new(&model.image(), &device.pull_overlay().unwrap()).unwrap();
        assert!(accuracy(&Served::new(&model.image(), &[]).unwrap(), unseen) < 0.7);
        assert!(accuracy(&served, unseen) > 0.8, "{config:?}");
        assert_eq!(scores(&mut device), served.score_all(records(4)).unwrap());
    }
}

#[test]
fn shuffled_labels_beat_the_serving_model_but_change_nothing() {
    let model = model(0);
    for seed in 0..20 {
        let (mut rows, mut device) = (examples(400, 0), learning_device(&model, PLENTY));
        let mut labels: Vec<Label> = rows.iter().map(|row| row.label).collect();
        labels.shuffle(&mut ChaCha8Rng::seed_from_u64(seed.into()));
        rows.iter_mut().zip(labels).for_each(|(row, label)| row.label = label);
        let report = learn(&mut device, &model, LearningConfig { seed, ..QUICK }, &rows).unwrap();
        assert!(seed > 0 || report.best.serving.gain > 0.0);
        assert_eq!(report.kept, Some(false));
        assert_eq!(scores(&mut device), on_host(&model, &records(4)));
        assert_eq!(device.transport().board.power().wear().erases, 0);
    }
}

#[test]
fn an_absurd_rate_changes_nothing() {
    let model = model(0);
    let mut device = learning_device(&model, PLENTY);
    learn(&mut device, &model, QUICK, &examples(400, 0)).unwrap();
    let before = scores(&mut device);
    for rate in [1e3, 1e6, 1e12, f32::MAX] {
        for settings in [Settings::sgd(rate), Settings::adam(rate)] {
            let report = learn(&mut device, &model, LearningConfig { settings, ..QUICK }, &examples(400, 1)).unwrap();
            assert_eq!(report.kept, Some(false), "{settings:?}");
            assert!(rate < 1e12 || report.refused_steps == report.steps);
            assert_eq!(scores(&mut device), before);
        }
    }
}

#[test]
fn bad_rows_are_refused() {
    let model = model(0);
    let mut device = learning_device(&model, PLENTY);
    let not_finite = learn::Error::Runtime(emberling::Error::NotFinite { column: 3 });
    type Spoil = fn(&mut Example);
    let cases: [(Spoil, _); 4] = [
        (|row| row.record[3] = Value::Number(f32::NAN), not_finite),
        (|row| row.record[3] = Value::Number(f32::INFINITY), not_finite),
        (|row| row.label = Label::Class(2), learn::Error::Label),
        (|row| row.label = Label::Number(f32::NAN), learn::Error::Label),
    ];
    for (spoil, expected) in cases {
        let mut rows = examples(400, 0);
        spoil(&mut rows[77]);
        let refused = learn(&mut device, &model, QUICK, &rows);
        assert!(matches!(refused, Err(Error::Learning(error)) if error == expected.into()), "{refused:?}");
        assert_eq!(scores(&mut device), on_host(&model, &records(4)));
    }
}

#[test]
fn held_back_rows_send_no_gradient() {
    let (model, config) = (model(0), LearningConfig { most_checks: 1, ..QUICK });
    let overlay = |flipped: usize| {
        let (mut rows, mut device) = (examples(600, 0), learning_device(&model, PLENTY));
        let split = split(&model, config, rows.len(), PLENTY).unwrap();
        split.held_back[..flipped].iter().for_each(|&row| rows[row].record[1] = Value::Number(0.0));
        let report = device.learn(&split, &rows, |_| {}).unwrap();
        (report.best.loss, device.pull_overlay().unwrap())
    };
    let (plain, changed) = (overlay(0), overlay(30));
    assert!(!plain.1.is_empty() && plain.1 == changed.1 && plain.0 != changed.0);
}

#[test]
fn a_proposed_candidate_serves_only_once_the_host_says_so() {
    let (model, rows) = (model(0), examples(600, 0));
    let (mut device, split) = (learning_device(&model, PLENTY), split(&model, QUICK, 600, PLENTY).unwrap());
    let propose = |device: &mut crate::learners::LearningDevice| {
        let report = device.propose(&split, &rows, |_| {}).unwrap();
        assert!(report.best.passes() && report.kept == Some(false));
        assert_eq!(scores(device), on_host(&model, &records(4)));
        device.pull_candidate(&model.image(), QUICK.layers).unwrap().score_all(records(4)).unwrap()
    };
    propose(&mut device);
    assert_eq!([false, true].map(|keep| device.decide(keep).unwrap().kept), [Some(false); 2]);
    // A host that goes away, and then a power cut.
    propose(&mut device);
    assert!(device.pull_overlay().unwrap().is_empty());
    device.transport().board.restart().unwrap();

    let candidate = propose(&mut device);
    assert_eq!(device.decide(true).unwrap().kept, Some(true));
    assert_eq!(scores(&mut device), candidate);
}

#[test]
fn the_stated_ram_is_exact_and_rows_stream_through_a_small_buffer() {
    let (model, rows) = (model(0), examples(600, 0));
    let least = LearningConfig { training_rows: 1, held_back_rows: 50, ..QUICK }.ram_bytes(&model.image()).unwrap();
    assert_eq!(learn(&mut learning_device(&model, least), &model, QUICK, &rows).unwrap().kept, Some(true));
    let refused = learn(&mut learning_device(&model, least - 1), &model, QUICK, &rows);
    assert!(matches!(refused, Err(Error::Learning(learner::Error::Ram { needed, .. })) if needed as usize == least));
}

#[test]
fn the_serving_model_scores_between_steps_and_changes_only_at_the_gate() {
    let model = model(0);
    let learning = Learning::new(vec![0; QUICK.ram_bytes(&model.image()).unwrap()], QUICK);
    let mut board = Simulator::with_learner(model.bytes(), Setup::default(), learning).unwrap();
    let (mut rng, mut rows) = (ChaCha8Rng::seed_from_u64(0), examples(600, 0).into_iter());
    let (record, mut changes, mut kept) = (&records(1)[0], 0, 0);
    let mut last = board.score(record).unwrap().logits()[0];
    loop {
        let row = if rng.random_ratio(1, 10) { rows.next() } else { None };
        let progress = board.learner(|learning, context| {
            row.map_or(Ok(()), |row| learning.teach(context, &row.record, row.label))?;
            learning.step(context)
        });
        let now = board.score(record).unwrap().logits()[0];
        changes += usize::from(std::mem::replace(&mut last, now) != now);
        match progress.unwrap() {
            Progress::Finished(report) => kept += usize::from(report.kept == Some(true)),
            Progress::Working => {
                let held = board
                    .learner(|learning, context| learning.teach_to(Part::HeldBack, context, record, Label::Class(0)));
                assert_eq!(held, Err(learner::Error::Busy));
            }
            Progress::Idle if rows.len() == 0 => break,
            Progress::Idle => {}
        }
    }
    assert!(kept > 0 && changes == kept, "{changes} changes in {kept} kept rounds");
}

/// A slow sensor gives each reading twice. The labels are noise, which only a row's twin gives away.
#[test]
fn teach_holds_back_stretches_so_that_neighbours_do_not_judge_each_other() {
    let (model, mut rng) = (model(0), ChaCha8Rng::seed_from_u64(0));
    let readings = Vec::from_iter(records(50).into_iter().map(|record| (record, Label::Class(rng.random_range(0..2)))));
    let config = LearningConfig { settings: Settings::adam(0.01), check_steps: 3_000, most_checks: 1, ..QUICK };
    let [by_turns, by_teach] = [true, false].map(|by_turns| {
        let learning = Learning::new(vec![0; config.ram_bytes(&model.image()).unwrap()], config);
        let mut board = Simulator::with_learner(model.bytes(), Setup::default(), learning).unwrap();
        board.learner(|learning, context| {
            for (record, label) in &readings {
                for part in [Part::Training, Part::HeldBack] {
                    let taught = if by_turns {
                        learning.teach_to(part, context, record, *label)
                    } else {
                        learning.teach(context, record, *label)
                    };
                    taught.unwrap();
                }
            }
            while learning.step(context).unwrap() == Progress::Working {}
            learning.report().kept
        })
    });
    assert_eq!([by_turns, by_teach], [Some(true), Some(false)]);
}

#[test]
fn scoring_with_learned_layers_does_not_disturb_a_round() {
    let (model, record) = (model(0), &records(1)[0]);
    let config = LearningConfig { settings: Settings { batch: 3, ..Settings::adam(0.01) }, ..QUICK };
    let [alone, disturbed] = [false, true].map(|scoring| {
        let learning = Learning::new(vec![0; config.ram_bytes(&model.image()).unwrap()], config);
        let mut board = Simulator::with_learner(model.bytes(), Setup::default(), learning).unwrap();
        [0, 1].map(|column| {
            for row in examples(400, column) {
                board.learner(|learning, context| learning.teach(context, &row.record, row.label)).unwrap();
            }
            while board.learner(|learning, context| learning.step(context)).unwrap() == Progress::Working {
                if scoring {
                    board.score(record).unwrap();
                }
            }
            board.learner(|learning, _| learning.report())
        })
    });
    assert!(alone == disturbed && alone.iter().all(|report| report.kept == Some(true)));
}

#[test]
fn learning_over_the_link_is_off_unless_it_is_built_in() {
    let model = model(0);
    assert_eq!(refusal(simulated(&model, Setup::default()).learning()), Refusal::LearningOff);
    let own = Simulator::with_learner(model.bytes(), Setup::default(), Learning::new(vec![0; PLENTY], QUICK)).unwrap();
    let mut device = Device::connect(emberling_deploy::Simulated::from(own)).unwrap();
    assert_eq!([refusal(device.learning()), refusal(device.reset())], [Refusal::LearningOff; 2]);
    assert_eq!(refusal(device.pull_overlay()), Refusal::PullOff);
    assert_eq!(refusal(device.pull_candidate(&model.image(), QUICK.layers).map(drop)), Refusal::PullOff);
}

/// Their firmware links only if no panic is reachable.
#[test]
fn emulated_boards_learn_the_bits_of_the_simulated_one_and_keep_them() {
    let (rows, options) = (examples(100, 0), Options { learn: true, allow_pull: true, ..Options::default() });
    let config =
        LearningConfig { settings: Settings { batch: 2, weight_decay: 0.001, ..Settings::adam(0.02) }, ..QUICK };
    for board in [Board::Mps2An386, Board::Microbit] {
        let model = export(&checkpoint(0, &[12, 6]), Precision::Int8).repacked(board.layout()).unwrap();
        let mut simulated = learning_device(&model, PLENTY);
        let mut emulated = Device::connect(Emulator::start(board, &model.image(), &options).unwrap()).unwrap();
        let report = learn(&mut simulated, &model, config, &rows).unwrap();
        assert_eq!((report.kept, learn(&mut emulated, &model, config, &rows).unwrap().best), (Some(true), report.best));
        emulated.transport().reset().unwrap();
        emulated.refresh().unwrap();
        assert_eq!(emulated.pull_overlay().unwrap(), simulated.pull_overlay().unwrap(), "{board}");
        assert_eq!(scores(&mut emulated), scores(&mut simulated));
        emulated.reset().unwrap();
        assert_eq!(scores(&mut emulated), on_host(&model, &records(4)));
    }
}
