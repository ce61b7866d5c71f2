//! Damaged files, wrong inputs and short buffers.

use emberling::image::{FRAME, Field};
use emberling::{Aligned, Error, Image, Layout, Precision, Scorer, Value};
use emberling_model::{Checkpoint, Export, ImageBytes, Model, NamedHead, Quality};

use crate::examples::{Example, record};

fn example() -> Example {
    Example::random(3, &[5, 9, 2], true)
}

fn image(precision: Precision) -> ImageBytes {
    example().checkpoint.export(&Export { precision, layout: Layout::Dsp, unfolded: false }).unwrap()
}

#[track_caller]
fn refused(bytes: &[u8], words: &str) {
    let message = Model::from_bytes(bytes).unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn every_cut_and_every_changed_byte_of_a_file_is_refused_with_its_cause() {
    for file in [example().checkpoint.to_bytes(), image(Precision::Int8).bytes().to_vec()] {
        Model::from_bytes(&file).unwrap();
        for at in 0..file.len() {
            refused(&file[..at], "truncated");
            let mut changed = file.clone();
            changed[at] ^= 0x10;
            match at {
                0..4 => refused(&changed, "not an Emberling model"),
                4..8 => refused(&changed, "newer than version 2"),
                8..12 => refused(&changed, "copy it again"),
                _ => refused(&changed, "checksum"),
            }
        }
        refused(&[&file[..], b"\n"].concat(), "past its stated length");
    }
}

#[test]
fn a_buffer_of_the_stated_size_works_anywhere_and_one_byte_less_states_the_need() {
    let example = example();
    for precision in Precision::ALL {
        let bytes = image(precision);
        let (image, needed) = (bytes.image(), bytes.image().ram_bytes());
        let mut buffer = vec![0x5a; needed + 8];
        for offset in 0..8 {
            let mut scorer = Scorer::new(&image, &mut buffer[offset..][..needed]).unwrap();
            assert_eq!(
                f64::from(scorer.score(&record(&example.rows[0])).unwrap().logits()[0]),
                example.scores(&image)[0]
            );
            let error = Scorer::new(&image, &mut buffer[offset..][..needed - 1]).err();
            assert_eq!(error, Some(Error::BufferTooSmall { needed: needed as u32, given: needed as u32 - 1 }));
        }
    }
}

#[test]
fn an_image_opens_only_on_a_word_and_ignores_the_rest_of_its_slot() {
    let bytes = image(Precision::Int4);
    for offset in 0..8 {
        let mut slot = Aligned([0xff; 2048]);
        slot.0[offset..][..bytes.bytes().len()].copy_from_slice(bytes.bytes());
        let expected = if offset % 4 == 0 { Ok(bytes.image()) } else { Err(Error::Misaligned) };
        assert_eq!(Image::open(&slot.0[offset..]), expected);
    }
}

#[test]
fn wrong_inputs_are_refused() {
    let (integer, float, mut buffer) = (image(Precision::Int8), image(Precision::F32), [0; 1024]);
    let mut scorer = Scorer::new(&integer.image(), &mut buffer).unwrap();
    assert_eq!(scorer.forward_codes(&[0; 21]), Err(Error::FeatureCount { expected: 5, found: 21 }));
    assert_eq!(scorer.forward_features(&[0.0; 5]), Err(Error::WrongPrecision));
    assert_eq!(scorer.score(&[Value::Missing; 4]), Err(Error::ColumnCount { expected: 5, found: 4 }));
    assert_eq!(scorer.score(&record(&[0.0, 1.0, f32::NAN, 0.0, 0.0])), Err(Error::NotFinite { column: 2 }));
    assert_eq!(scorer.score(&[Value::Name("ten"); 5]), Err(Error::WrongKind { column: 0 }));
    assert_eq!(scorer.layer_digest(&[Value::Missing; 5], 3), Err(Error::NoSuchLayer));
    let mut scorer = Scorer::new(&float.image(), &mut buffer).unwrap();
    assert_eq!(scorer.forward_codes(&[0; 5]), Err(Error::WrongPrecision));
    for wild in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        assert_eq!(scorer.forward_features(&[0.0, 0.0, 0.0, wild, 0.0]), Err(Error::FeatureNotFinite { feature: 3 }));
    }
}

#[test]
fn a_changed_weight_under_a_valid_checksum_fails_the_self_test_and_shows_in_its_layer() {
    let original = image(Precision::Int8);
    let mut changed = original.bytes().to_vec();
    let last_biases = changed.len() - size_of_val(original.image().nodes().last().unwrap().constants());
    changed[last_biases + 1] ^= 1;
    FRAME.seal(&mut changed);
    let changed = ImageBytes::from_bytes(&changed).unwrap();
    let (mut one, mut other) = ([0; 1024], [0; 1024]);
    let mut original = Scorer::new(&original.image(), &mut one).unwrap();
    let mut changed = Scorer::new(&changed.image(), &mut other).unwrap();
    assert_eq!((original.self_test(), changed.self_test()), (Ok(()), Err(Error::SelfTest)));
    let record = [Value::Number(3.0); 5];
    let agree = [0, 1, 2].map(|layer| original.layer_digest(&record, layer) == changed.layer_digest(&record, layer));
    assert_eq!(agree, [true, true, false]);
}

#[test]
fn an_unknown_kernel_and_an_understated_ram_need_are_refused() {
    for (field, value, words) in [(Field::Kernel, 99 << 16 | 1, "kernel"), (Field::RamBytes, 16, "malformed")] {
        let mut bytes = image(Precision::Int8).bytes().to_vec();
        field.write(&mut bytes, value);
        FRAME.seal(&mut bytes);
        refused(&bytes, words);
    }
}

#[test]
fn a_checkpoint_that_contradicts_itself_is_refused_and_never_replaces_a_sound_one() {
    let folder = tempfile::tempdir().unwrap();
    let (path, sound) = (folder.path().join("runs/model.ckpt"), example().checkpoint);
    sound.save(&path).unwrap();
    type Fault = fn(&mut Checkpoint);
    let faults: [(Fault, &str); 4] = [
        (|model| model.network.dense_mut().nth(1).unwrap().weights[3] = f32::NAN, "layer 2 has a weight that is NaN"),
        (|model| model.network.dense_mut().next().unwrap().weights.truncate(44), "44 weights for 5 x 9"),
        (|model| model.calibration.orders[0][0] = 9, "calibration"),
        (
            |model| model.network = Example::random(0, &[40, 1], false).checkpoint.network,
            "5 features, but the network has 40",
        ),
    ];
    for (fault, words) in faults {
        let mut broken = sound.clone();
        fault(&mut broken);
        refused(&broken.to_bytes(), words);
        assert!(broken.save(&path).is_err() && broken.export(&Export::default()).is_err());
    }
    assert_eq!(Checkpoint::load(&path).unwrap(), sound);
    assert!(sound.save(folder.path()).unwrap_err().to_string().contains("cannot write"));
    assert_eq!(std::fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_harmful_precision_is_refused_for_the_narrowest_sound_one() {
    let mut checkpoint = example().checkpoint;
    let harmful = |precision| Quality {
        precision,
        metric: "rmse".into(),
        exact: 1.0,
        quantized: 2.0,
        problem: Some("worse".into()),
    };
    checkpoint.quality.push(harmful(Precision::Int4));
    checkpoint.check_quality(Precision::Int8).unwrap();
    assert!(checkpoint.check_quality(Precision::Int4).unwrap_err().to_string().ends_with("--precision int8"));
    checkpoint.quality.push(harmful(Precision::Int8));
    assert!(checkpoint.check_quality(Precision::Int4).unwrap_err().to_string().ends_with("--precision f32"));
}

#[test]
fn labels_that_do_not_match_the_outputs_are_refused() {
    let labels = ["p", "q", "r"].map(str::to_owned).into();
    let checkpoint = Checkpoint {
        heads: vec![NamedHead { head: emberling::Head::Classes { slope: 1.0 }, labels, ..NamedHead::raw(2) }],
        ..example().checkpoint
    };
    let message = checkpoint.export(&Export::default()).unwrap_err().to_string();
    assert!(message.contains("3 labels for 2 classes"), "{message}");
}
