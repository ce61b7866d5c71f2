//! The worked bytes of `docs/formats.md`. A change that moves any of them needs a new format version.

use emberling::plan::{Column, Feature, Kind};
use emberling::{Head, Layout, Plan, Precision};
use emberling_model::{Calibration, Checkpoint, Export, ImageBytes, Layer, Network, Provenance, Spread};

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
        Layer { inputs: 2, weights: vec![1.0, 1.0, -0.5, -2.0], biases: vec![0.0, 0.5], norm: None },
        Layer { inputs: 2, weights: vec![2.0, -1.0], biases: vec![-2.0], norm: None },
    ];
    let spread = |mean, ceiling| Spread { mean, variance: 1.0, zero_share: 0.5, ceiling };
    Checkpoint {
        network: Network { layers },
        plan: postcard::to_allocvec(&plan).unwrap(),
        feature_names: vec!["heat".into(), "door".into()],
        head: Head::Binary { threshold: 0.0, slope: 1.0, offset: 0.0 },
        target: "alarm".into(),
        labels: vec!["no".into(), "yes".into()],
        id_column: None,
        calibration: Calibration {
            inputs: vec![vec![spread(0.0, 0.0); 2], vec![spread(1.0, 5.0); 2]],
            orders: vec![vec![0, 1]],
        },
        quality: Vec::new(),
        expected: None,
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
    assert_eq!(hash(|model| model.network.layers[0].weights[0] = 3.0), hash(|_| {}));
    assert_eq!(hash(|model| model.head = Head::Binary { threshold: 1.0, slope: 2.0, offset: 3.0 }), hash(|_| {}));
    assert_ne!(hash(|model| model.labels.reverse()), hash(|_| {}));
    assert_ne!(hash(|model| model.head = Head::Raw), hash(|_| {}));
    assert_ne!(hash(|model| model.plan[11..15].copy_from_slice(b"ajar")), hash(|_| {}));
}
