//! Models at each limit and just past it, and files that lie about their sizes.

use emberling::image::{FRAME, Field};
use emberling::plan::{Column, Feature, Kind, Sentinel};
use emberling::{Head, Image, Layout, Names, Plan, Precision};
use emberling_fixtures::dense_model;
use emberling_model::{Calibration, Checkpoint, Export, Footprint, Graph, ImageBytes, Model, NamedHead, WorstCase};

use crate::examples::Example;

#[track_caller]
fn refused(checkpoint: &Checkpoint, words: &str) {
    for outcome in [Checkpoint::from_bytes(&checkpoint.to_bytes()).map(drop), checkpoint.check()] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

fn small() -> Checkpoint {
    Example::random(0, &[1, 1], false).checkpoint
}

/// A model of one feature, from a number and `copies` of a category that all have the same text.
fn with_columns(level: &str, levels: u16, copies: usize, spellings: usize) -> Checkpoint {
    let text = format!("x\0{}", format!("{level}\0").repeat(levels.into()));
    let number = Column { kind: Kind::Number, size: 0, fill: 0.0, text_start: 0, text_end: 2 };
    let category = Column { kind: Kind::Category, size: levels, text_end: text.len() as u32, ..number };
    let columns = [vec![number.to_bytes()], vec![category.to_bytes(); copies]].concat();
    let features = [Feature { slot: 0, low: 0.0, high: 1.0, mean: 0.0, scale: 1.0, origin: 0.0, gain: 1.0 }.to_bytes()];
    let sentinels = vec![Sentinel { column: 0, value: -1.0 }.to_bytes(); spellings];
    let plan = Plan::new(text.as_bytes(), &columns, &[], &[], &features).unwrap();
    Checkpoint {
        plan: postcard::to_allocvec(&plan.with_dialect(Names::default(), &sentinels).unwrap()).unwrap(),
        ..small()
    }
}

#[test]
fn a_model_at_each_limit_exports_and_one_past_it_is_refused() {
    let deep = |layers: usize| {
        let mut checkpoint = Example::random(0, &[2; Image::MAX_LAYERS + 1], false).checkpoint;
        let layer = checkpoint.network.dense().next().unwrap().clone();
        checkpoint.network = Graph::perceptron(vec![layer; layers]);
        checkpoint
    };
    let wide = |outputs| Example::random(0, &[1, outputs], false).checkpoint;
    let long = |copies| with_columns(&"a".repeat((1 << 20) - 4), 1, copies, 0);
    for (within, past, words) in [
        (deep(64), deep(65), "layers"),
        (wide(16_384), wide(16_385), "16384"),
        (long(16), long(17), "16 MB"),
        (with_columns("", 1 << 15, 32, 0), with_columns("", 1 << 15, 33, 0), "levels, and the limit"),
        (with_columns("", 0, 0, 256), with_columns("", 0, 0, 257), "256 spellings"),
    ] {
        Checkpoint::from_bytes(&within.to_bytes()).unwrap().export(&Export::default()).unwrap();
        refused(&past, words);
    }
}

#[test]
fn lists_that_would_swell_in_memory_are_refused_as_they_are_read() {
    refused(&Checkpoint { feature_names: vec![String::new(); 70_000], ..small() }, "features");
    refused(
        &Checkpoint { heads: vec![NamedHead { labels: vec![String::new(); 17_000], ..NamedHead::raw(1) }], ..small() },
        "labels",
    );
    let calibration = Calibration { orders: vec![vec![0; 17_000]], ..Calibration::default() };
    let message = Checkpoint::from_bytes(&Checkpoint { calibration, ..small() }.to_bytes()).unwrap_err().to_string();
    assert!(message.contains("16384 labels or units"), "{message}");
}

#[test]
fn a_head_that_is_not_finite_is_refused() {
    let nan = f32::NAN;
    for head in [
        Head::Binary { threshold: nan, slope: 1.0, offset: 0.0 },
        Head::Classes { slope: f32::INFINITY },
        Head::Regression { mean: nan, deviation: 1.0 },
    ] {
        refused(&Checkpoint { heads: vec![NamedHead { head, ..NamedHead::raw(1) }], ..small() }, "not finite");
    }
}

#[test]
fn a_file_is_refused_by_the_size_that_it_states() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let image = small().export(&Export::default()).unwrap().bytes().to_vec();
    for sound in [small().to_bytes(), image] {
        let lengths = [(320 << 20, "truncated"), ((320 << 20) + 1, "limit of 320 MB"), (17, "checksum")];
        for (length, words) in lengths {
            std::fs::write(&file, [&sound[..8], &u32::to_le_bytes(length), &sound[12..]].concat()).unwrap();
            let message = Model::load(&file).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
        std::fs::write(&file, [&sound[..], &[0; 100]].concat()).unwrap();
        assert!(Model::load(&file).unwrap_err().to_string().contains("past its stated length"));
    }
}

#[test]
fn an_image_may_state_more_ram_than_it_needs_up_to_a_megabyte() {
    let mut bytes = small().export(&Export::default()).unwrap().bytes().to_vec();
    let accepted = [1 << 20, (1 << 20) + 1].map(|ram_bytes| {
        Field::RamBytes.write(&mut bytes, ram_bytes);
        FRAME.seal(&mut bytes);
        ImageBytes::from_bytes(&bytes).is_ok()
    });
    assert_eq!(accepted, [true, false]);
}

#[test]
fn a_weight_that_overflows_int4_is_not_cut_short_for_another_layout() {
    let narrow = dense_model(&[4, 1], Precision::Int4).unwrap().image.repacked(Layout::Dsp).unwrap();
    let mut bytes = narrow.bytes().to_vec();
    *bytes.last_mut().unwrap() = 8;
    FRAME.seal(&mut bytes);
    let message = ImageBytes::from_bytes(&bytes).unwrap().repacked(Layout::Neon).unwrap_err().to_string();
    assert!(message.contains("four bits"), "{message}");
}

#[test]
fn a_footprint_is_that_of_the_repacked_image() {
    for precision in Precision::ALL {
        let bytes = dense_model(&[37, 3, 21, 130, 2], precision).unwrap().image;
        for layout in Layout::ALL {
            let repacked = bytes.repacked(layout).unwrap();
            let (image, image_bytes) = (repacked.image(), repacked.bytes().len());
            let expected = Footprint { image_bytes, ram_bytes: image.ram_bytes(), worst_case: WorstCase::of(&image) };
            assert_eq!(Footprint::of(&bytes.image(), layout), expected, "{precision}, {layout}");
        }
    }
}
