//! Graphs that are more than a perceptron, from the checkpoint to each core.

use std::path::Path;

use emberling::plan::{Column, Kind, Vector};
use emberling::{Error, Head, Image, Layout, OperatorSet, Operators, Plan, Precision, Score, Scorer, Value};
use emberling_firmware::{Board, Case, Harness, Inputs};
use emberling_model::{Activation, Checkpoint, Dense, Export, Graph, MaxPool, NamedHead, Operator, Shape};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::harness::{emberling, look_alike, number};

const SCALE: f32 = 1.0 / 64.0;

/// A seeded network of poolings and then two dense layers, and the pictures that it was calibrated on.
pub fn pooling(seed: u64, input: Shape) -> (Checkpoint, Vec<Vec<u8>>) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut network = Graph { input, nodes: Vec::new() };
    for _ in 0..=seed % 2 {
        let Shape { height, width, .. } = *network.shapes().last().unwrap();
        let window = [height, width].map(|size| rng.random_range(1..=size.min(3)) as u16);
        let stride = [(); 2].map(|()| rng.random_range(1..=3));
        network.push(Operator::MaxPool(MaxPool { window, stride }), Activation::None);
    }
    for (outputs, activation) in [(9, Activation::Relu), (4, Activation::None)] {
        let inputs = network.outputs();
        let weights =
            Vec::from_iter((0..inputs * outputs).map(|_| rng.random_range(-2.0..2.0) / (inputs as f32).sqrt()));
        network.push(Operator::Dense(Dense { inputs, weights, biases: vec![0.1; outputs], norm: None }), activation);
    }
    let columns =
        [Column { kind: Kind::Bytes, size: input.size() as u16, fill: 0.0, text_start: 0, text_end: 7 }.to_bytes()];
    let vectors = [Vector { column: 0, mean: 128.0, scale: SCALE }.to_bytes()];
    let plan = Plan::new(b"pixels\0", &columns, &[], &vectors, &[]).unwrap();
    let pictures = Vec::from_iter((0..60).map(|_| Vec::from_iter((0..input.size()).map(|_| rng.random()))));
    (Checkpoint::new(network, &plan, &features(&pictures)), pictures)
}

pub fn features(pictures: &[Vec<u8>]) -> Vec<f32> {
    pictures.iter().flatten().map(|&byte| (f32::from(byte) - 128.0) * SCALE).collect()
}

fn examples() -> impl Iterator<Item = (Checkpoint, Vec<Vec<u8>>)> {
    let shapes = [[1, 17, 1], [1, 9, 3], [5, 5, 1], [7, 4, 3], [3, 8, 5], [9, 9, 2]];
    (0..).zip(shapes).map(|(seed, [height, width, channels])| pooling(seed, Shape { height, width, channels }))
}

fn scores(checkpoint: &Checkpoint, precision: Precision, pictures: &[Vec<u8>]) -> Vec<f32> {
    let bytes = checkpoint.export(&Export { precision, layout: Layout::Portable, unfolded: false }).unwrap();
    let mut buffer = vec![0xa5; bytes.image().ram_bytes()];
    let mut scorer = Scorer::new(&bytes.image(), &mut buffer).unwrap();
    pictures.iter().flat_map(|bytes| scorer.score(&[Value::Bytes(bytes)]).unwrap().logits().to_vec()).collect()
}

/// The root mean square of the difference, over that of `exact`.
fn relative_error(found: &[f32], exact: &[f32]) -> f32 {
    assert_eq!(found.len(), exact.len());
    let error: f32 = found.iter().zip(exact).map(|(found, exact)| (found - exact).powi(2)).sum();
    (error / exact.iter().map(|exact| exact * exact).sum::<f32>()).sqrt()
}

#[test]
fn max_pooling_agrees_with_burn_in_the_graph_and_in_its_images() {
    for (checkpoint, pictures) in examples() {
        let checkpoint = Checkpoint::from_bytes(&checkpoint.to_bytes()).unwrap();
        let burn = emberling_train::reference_outputs(&checkpoint.network, &features(&pictures));
        assert!(relative_error(&checkpoint.network.evaluate(&features(&pictures)), &burn) < 1e-6);
        for (precision, tolerance) in [(Precision::F32, 1e-6), (Precision::Int8, 0.02)] {
            let error = relative_error(&scores(&checkpoint, precision, &pictures), &burn);
            assert!(error < tolerance, "{precision}, {:?}: {error}", checkpoint.network.shapes());
            let read =
                Graph::from_image(&checkpoint.export(&Export { precision, ..Export::default() }).unwrap().image());
            assert!(relative_error(&read.unwrap().evaluate(&features(&pictures)), &burn) < tolerance);
        }
    }
}

#[test]
fn max_pooling_gives_the_hosts_bits_on_every_core() {
    for board in Board::EMULATED {
        let harness = Harness::build(board).unwrap();
        for ((checkpoint, pictures), precision) in examples().zip(Precision::ALL.into_iter().cycle()) {
            let bytes = checkpoint.export(&Export { precision, layout: board.layout(), unfolded: false }).unwrap();
            let records = Vec::from_iter(pictures[..5].iter().map(|bytes| vec![Value::Bytes(bytes)]));
            let found = harness.outputs(&[Case::new(&bytes.image(), Inputs::Records(&records))]).unwrap();
            assert_eq!(found, [Ok(scores(&checkpoint, precision, &pictures[..5]))], "{board}, {precision}");
        }
    }
}

#[test]
fn a_model_that_pools_is_inspected_verified_and_pushed() {
    let (mut checkpoint, folder) =
        (pooling(0, Shape { height: 3, width: 4, channels: 1 }).0, tempfile::tempdir().unwrap());
    checkpoint.heads[0].head = Head::Classes { slope: 1.0 };
    let path = folder.path().join("model.ckpt");
    checkpoint.save(&path).unwrap();
    assert_eq!(emberling!("inspect", path, "--json").json()["layers"][0]["operator"], "max_pool");
    let tiles = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/formats/rows/tiles");
    let verified = emberling!("verify", path, "--board", "mps2-an386", "--precision", "f32", "--data", tiles, "--json");
    assert_eq!(number(&verified.json(), "mismatches"), 0.0);
    emberling!("push", path, "--board", "sim").text();
}

#[test]
fn firmware_without_an_operator_refuses_the_images_that_need_it() {
    let (checkpoint, pictures) = pooling(0, Shape { height: 3, width: 4, channels: 1 });
    let bytes = checkpoint.export(&Export::default()).unwrap();
    let (needed, mut buffer) = (bytes.image().operators(), vec![0; bytes.image().ram_bytes()]);
    let mut logits = |image: Image| {
        Scorer::new(&image, &mut buffer)?.score(&[Value::Bytes(&pictures[0])]).map(|score| score.logits().to_vec())
    };
    let linked = |set| &*Box::leak(Box::new(Operators::of(set)));
    assert_eq!(logits(Image::open_with(bytes.bytes(), linked(needed)).unwrap()), logits(bytes.image()));
    assert!(needed.iter().count() >= 2);
    for missing in needed.iter().map(|operator| OperatorSet(1 << operator as u32)) {
        let opened = Image::open_with(bytes.bytes(), linked(needed.without(missing)));
        assert_eq!(opened.err(), Some(Error::MissingOperators { set: missing.0 }));
    }
    assert_eq!(logits(Image::trusted_with(bytes.bytes(), linked(OperatorSet(0)))), Err(Error::UnknownKernel));
}

#[test]
fn each_of_several_heads_reads_its_own_outputs() {
    let (mut checkpoint, pictures) = pooling(0, Shape::flat(5));
    let labels = vec!["ant".into(), "bee".into(), "fly".into()];
    checkpoint.heads = vec![
        NamedHead { target: "kind".into(), head: Head::Classes { slope: 1.0 }, labels, ..NamedHead::raw(3) },
        NamedHead { target: "size".into(), head: Head::Regression { mean: 10.0, deviation: 2.0 }, ..NamedHead::raw(1) },
    ];
    let bytes = checkpoint.export(&Export::default()).unwrap();
    let (image, mut buffer) = (bytes.image(), [0; 256]);
    assert_eq!(Vec::from_iter(image.heads().map(NamedHead::from)), checkpoint.heads);
    let ([kind, size], mut scorer) =
        ([0, 1].map(|at| image.heads().nth(at).unwrap()), Scorer::new(&image, &mut buffer).unwrap());
    for bytes in &pictures {
        let score = scorer.score(&[Value::Bytes(bytes)]).unwrap();
        let logits = score.logits();
        assert_eq!((score.class(), score.value()), (None, None));
        assert!(logits[..3].iter().all(|&logit| logit <= logits[score.of(&kind).class().unwrap()]));
        assert_eq!(score.of(&size).value(), Some(logits[3] * 2.0 + 10.0));
    }
    checkpoint.heads.pop();
    assert!(checkpoint.check().unwrap_err().to_string().contains("heads take 3 outputs, but the network has 4"));
}

#[test]
fn a_record_of_plain_numbers_scores_as_its_values_do() {
    let checkpoint = Checkpoint::load(look_alike().checkpoint).unwrap();
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for precision in Precision::ALL {
        let bytes = checkpoint.export(&Export { precision, ..Export::default() }).unwrap();
        let (image, mut buffer) = (bytes.image(), vec![0; bytes.image().ram_bytes()]);
        let mut scorer = Scorer::new(&image, &mut buffer).unwrap();
        for _ in 0..200 {
            let cell = |column: Column| {
                let (number, level) = (rng.random_range(-10.0..200.0), rng.random_range(0..column.size.max(1)));
                match column.kind {
                    _ if rng.random_bool(0.1) => (f32::NAN, Value::Missing),
                    Kind::Category => (level.into(), Value::Level(level)),
                    _ => (number, Value::Number(number)),
                }
            };
            let (numbers, values): (Vec<f32>, Vec<_>) = image.plan().columns().map(cell).unzip();
            let answer = |score: Score| (score.logits().to_vec(), score.flags());
            assert_eq!(answer(scorer.score_numbers(&numbers).unwrap()), answer(scorer.score(&values).unwrap()));
        }
    }
}
