//! The worked bytes of `docs/formats.md`. A change that moves any of them needs a new format version.

use emberling::image::Activation;
use emberling::operator::Operator;
use emberling::plan::{Column, Feature, Kind, Sentinel};
use emberling::{Error, Head, Layout, Names, Plan, Precision, Scorer, Value};
use emberling_model::{
    Calibration, Checkpoint, Dense, Export, Graph, ImageBytes, NamedHead, Origin, Provenance, Spread, product_number,
};

/// The bytes of the specification's block of this name: on each line, what stands between the offset and the note.
fn specified(name: &str) -> Vec<u8> {
    let block = include_str!("../../../../docs/formats.md").split(&format!("```{name}\n")).nth(1).unwrap();
    let mut bytes = Vec::new();
    for line in block.lines().take_while(|&line| line != "```") {
        let mut words = line.split('#').next().unwrap().split_whitespace();
        assert_eq!(words.next().unwrap().parse(), Ok(bytes.len()), "{line}");
        for word in words {
            let (byte, times) = word.split_once('*').unwrap_or((word, "1"));
            bytes.extend(std::iter::repeat_n(u8::from_str_radix(byte, 16).unwrap(), times.parse().unwrap()));
        }
    }
    bytes
}

/// An alarm for a room that is hot while its door is open.
fn alarm() -> Checkpoint {
    let columns = [
        Column { kind: Kind::Number, size: 0, fill: 20.0, text_start: 0, text_end: 5 },
        Column { kind: Kind::Category, size: 2, fill: 0.0, text_start: 5, text_end: 20 },
    ];
    let features = [
        Feature { slot: 0, low: 0.0, high: 51.0, mean: 20.0, scale: 0.125, origin: 0.0, gain: 5.0 },
        Feature { slot: 1, low: 0.0, high: 1.0, mean: 0.5, scale: 2.0, origin: 0.0, gain: 255.0 },
    ];
    let (columns, features) = (columns.map(|column| column.to_bytes()), features.map(|feature| feature.to_bytes()));
    let plan = Plan::new(b"heat\0door\0shut\0open\0", &columns, &[], &[], &features).unwrap();
    let layers = vec![
        Dense { inputs: 2, weights: vec![1.0, 1.0, -0.5, -2.0], biases: vec![0.0, 0.5], norm: None },
        Dense { inputs: 2, weights: vec![2.0, -1.0], biases: vec![-2.0], norm: None },
    ];
    let spread = |mean, ceiling| Spread { mean, variance: 1.0, zero_share: 0.5, ceiling };
    Checkpoint {
        network: Graph::perceptron(layers),
        plan: postcard::to_allocvec(&plan).unwrap(),
        feature_names: vec!["heat".into(), "door".into()],
        heads: vec![NamedHead {
            target: "alarm".into(),
            head: Head::Binary { threshold: 0.0, slope: 1.0, offset: 0.0 },
            labels: vec!["no".into(), "yes".into()],
            ..NamedHead::raw(1)
        }],
        product: product_number("alarm"),
        id_column: None,
        calibration: Calibration {
            spreads: vec![vec![spread(0.0, 0.0); 2], vec![spread(1.0, 5.0); 2]],
            orders: vec![vec![0, 1]],
        },
        precision: Precision::Int8,
        quality: Vec::new(),
        provenance: Provenance { seed: 7, ..Provenance::default() },
    }
}

#[test]
fn the_checkpoint_has_the_specified_bytes() {
    assert_eq!(alarm().to_bytes(), specified("checkpoint"));
    assert_eq!(Checkpoint::from_bytes(&specified("checkpoint")).unwrap(), alarm());
}

#[test]
fn the_image_has_the_specified_bytes() {
    assert_eq!(alarm().export(&Export::default()).unwrap().bytes(), specified("image"));
    assert_eq!(include_bytes!("../../../../crates/emberling/examples/alarm.emb")[..], specified("image"));
}

#[test]
fn a_tile_of_the_dsp_layout_has_the_specified_bytes() {
    let (tiling, mut tile) = (Layout::Dsp.layer_tiling(Precision::Int8, 8), [0; 16]);
    for output in 0..8 {
        tiling.write(&mut tile, 2, output, 0, output as i8);
        tiling.write(&mut tile, 2, output, 1, -(output as i8));
    }
    assert_eq!(tile[..], specified("tile"));
}

#[test]
fn signing_covers_the_counter_and_changes_no_digest() {
    let unsigned = ImageBytes::from_bytes(&specified("image")).unwrap();
    let (mut signed, mut covered) = (unsigned.clone(), Vec::new());
    signed.sign(0x0102_0304, |bytes| {
        covered = bytes.to_vec();
        [9; 64]
    });
    assert_eq!(covered, [&[4, 3, 2, 1], &unsigned.bytes()[84..]].concat());
    let signed = ImageBytes::from_bytes(signed.bytes()).unwrap();
    assert_eq!((unsigned.image().signature(), signed.image().signature()), (None, Some(&[9; 64])));
    assert_eq!((signed.image().counter(), signed.image().digest()), (0x0102_0304, unsigned.image().digest()));
}

#[test]
fn the_schema_hash_follows_what_firmware_relies_on_and_nothing_else() {
    let hash = |edit: fn(&mut Checkpoint)| {
        let mut checkpoint = alarm();
        edit(&mut checkpoint);
        checkpoint.export(&Export::default()).unwrap().image().schema_hash()
    };
    assert_eq!(hash(|model| model.network.dense_mut().next().unwrap().weights[0] = 3.0), hash(|_| {}));
    assert_eq!(
        hash(|model| model.heads[0].head = Head::Binary { threshold: 1.0, slope: 2.0, offset: 3.0 }),
        hash(|_| {})
    );
    assert_ne!(hash(|model| model.heads[0].labels.reverse()), hash(|_| {}));
    assert_ne!(hash(|model| model.heads[0].head = Head::Raw), hash(|_| {}));
    assert_ne!(hash(|model| model.plan[11..15].copy_from_slice(b"ajar")), hash(|_| {}));
    assert_ne!(hash(|model| state_missing(model, &[-999.0])), hash(|_| {}));
    assert_eq!(hash(|model| state_missing(model, &[])), hash(|_| {}));
}

fn state_missing(model: &mut Checkpoint, heats: &[f32]) {
    let sentinels: Vec<_> = heats.iter().map(|&value| Sentinel { column: 0, value }.to_bytes()).collect();
    let plan = model.plan().unwrap().with_dialect(Names::new(b"decimal=comma\0missing=Lost\0"), &sentinels).unwrap();
    model.plan = postcard::to_allocvec(&plan).unwrap();
}

#[test]
fn what_training_read_as_missing_is_missing_in_a_raw_record() {
    let mut checkpoint = alarm();
    state_missing(&mut checkpoint, &[-999.0, 0.0]);
    for precision in Precision::ALL {
        let (bytes, mut buffer) = (checkpoint.export(&Export { precision, ..Export::default() }).unwrap(), [0; 64]);
        let mut scorer = Scorer::new(&bytes.image(), &mut buffer).unwrap();
        let mut score = |record: [Value; 2]| scorer.score(&record).map(|score| (score.logits()[0], score.flags()));
        for door in [Value::Level(0), Value::Level(1), Value::Missing] {
            for heat in [-999.0, 0.0, -0.0] {
                assert_eq!(score([Value::Number(heat), door]), score([Value::Missing, door]));
            }
            assert_eq!(score([Value::Number(-998.0), door]).unwrap().1.clipped, Some(0));
        }
        let heat = Value::Number(45.0);
        for (name, meant) in [(" lost", Value::Missing), (" ", Value::Missing), ("comma", Value::UNKNOWN)] {
            assert_eq!(score([heat, Value::Name(name)]), score([heat, meant]), "{name:?}");
        }
    }
    let on_a_category = [Sentinel { column: 1, value: 0.0 }.to_bytes()];
    assert_eq!(checkpoint.plan().unwrap().with_dialect(Names::default(), &on_a_category), Err(Error::MalformedPlan));
}

/// postcard numbers variants in the order of their declaration, so moving one would change files and messages.
#[test]
fn every_variant_keeps_its_number() {
    fn numbered<T: serde::Serialize + std::fmt::Debug>(variants: &[T]) {
        for (number, variant) in (0..).zip(variants) {
            assert_eq!(postcard::to_allocvec(variant).unwrap()[0], number, "{variant:?}");
        }
    }
    let (slope, column, expected, found) = (1.0, 0, 0, 0);
    numbered(&[
        Head::Raw,
        Head::Binary { threshold: 0.0, slope, offset: 0.0 },
        Head::Classes { slope },
        Head::Regression { mean: 0.0, deviation: 1.0 },
    ]);
    numbered(&[Origin::Trained, Origin::Imported, Origin::Derived]);
    numbered(&[Precision::F32, Precision::Int8, Precision::Int4]);
    numbered(&[Activation::None, Activation::Relu]);
    numbered(&Layout::ALL);
    assert!(Operator::ALL.iter().enumerate().all(|(number, &operator)| operator as usize == number));
    let names = Vec::from_iter(Operator::ALL.iter().map(|operator| operator.name())).join(" ");
    let released = "names sentinels steps vectors encode standardize pieces version_1 dense_f32 dense_int8 dense_int4 dense_narrow";
    assert!(names.starts_with(released), "{names}");
    assert_eq!(Layout::ALL.map(Layout::name), ["portable", "armv6m", "dsp", "helium", "riscv", "neon", "avx2"]);
    assert_eq!(Layout::ALL.map(|layout| layout as u8), [0, 1, 2, 3, 4, 5, 6]);
    numbered(&[Value::Missing, Value::Number(0.0), Value::Level(0), Value::Name(""), Value::Bytes(&[])]);
    numbered(&[
        Error::MalformedPlan,
        Error::ColumnCount { expected, found },
        Error::WrongKind { column },
        Error::NotFinite { column },
        Error::FeatureCount { expected, found },
        Error::BufferTooSmall { needed: 0, given: 0 },
        Error::WrongMagic,
        Error::Version { found, supported: 0 },
        Error::Truncated { expected, found },
        Error::Checksum,
        Error::Misaligned,
        Error::MalformedImage,
        Error::UnknownKernel,
        Error::WrongLayout { found: Layout::Dsp, supported: Layout::Neon },
        Error::WrongPrecision,
        Error::FeatureNotFinite { feature: 0 },
        Error::NoSuchLayer,
        Error::SelfTest,
        Error::BatchFull,
        Error::MissingOperators { set: 0 },
    ]);
}
