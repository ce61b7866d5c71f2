//! Every core's kernels against the portable ones, and against the stated worst case.

use std::process::Command;

use emberling::operator::Operator;
use emberling::plan::Kind;
use emberling::{Error, Image, Layout, OperatorSet, Precision, Value};
use emberling_firmware::{Board, Case, Harness, Inputs, NetworkInputs};
use emberling_fixtures::costs::{measured_networks, measured_plans, pooling_model};
use emberling_fixtures::{Hazard, dense_model, hazards};
use emberling_model::{ImageBytes, MaxPool, Model, Shape, Unit, WorstCase};

use crate::harness::look_alike;

fn bits(outputs: &[f32]) -> Vec<u32> {
    outputs.iter().map(|output| output.to_bits()).collect()
}

fn equals_the_portable_kernel(board: Board) {
    let harness = Harness::build(board).unwrap();
    for precision in Precision::ALL {
        let hazards = hazards(precision, board as u64).unwrap();
        let images: Vec<_> = hazards.iter().map(|hazard| hazard.image.repacked(board.layout()).unwrap()).collect();
        let rows: Vec<_> =
            hazards.iter().map(|hazard| NetworkInputs::of(&hazard.image.image(), &hazard.records()).unwrap()).collect();
        let case = |index: usize| Case {
            buffer_offset: index as u8 % 8,
            ..Case::new(&images[index].image(), rows[index].inputs())
        };
        let fitting: Vec<usize> = (0..hazards.len()).filter(|&index| harness.fits(&case(index))).collect();
        let too_large = if board == Board::Microbit { 4 } else { 0 };
        assert!(fitting.len() + too_large >= hazards.len(), "only {} hazards fit", fitting.len());
        let outcomes = harness.outputs(&fitting.iter().map(|&index| case(index)).collect::<Vec<_>>()).unwrap();
        assert_eq!(outcomes.len(), fitting.len());
        for (hazard, outcome) in fitting.iter().map(|&index| &hazards[index]).zip(outcomes) {
            assert_eq!(outcome.as_deref().map(bits), Ok(bits(&hazard.expected().unwrap().concat())), "{}", hazard.name);
        }

        let hazard = dense_model(&[9, 17, 3], precision).unwrap();
        let (bytes, records) = (hazard.image.repacked(board.layout()).unwrap(), hazard.records());
        let sound = Case::new(&bytes.image(), Inputs::Records(&records));
        let (needed, outputs) = (sound.arena_bytes as u32, hazard.expected().unwrap().concat());
        let (mut cases, mut expected) = (Vec::new(), Vec::new());
        for offset in 0..8 {
            cases.push(Case { image_offset: offset, ..sound });
            expected.push(if offset % 4 == 0 { Ok(outputs.clone()) } else { Err(Error::Misaligned) });
            cases.push(Case { buffer_offset: offset, arena_bytes: sound.arena_bytes - 1, ..sound });
            expected.push(Err(Error::BufferTooSmall { needed, given: needed - 1 }));
        }
        // Firmware has one kernel, and a program under Linux has the portable one too.
        cases.push(Case::new(&hazard.image.image(), sound.inputs));
        let foreign = Error::WrongLayout { found: hazard.image.image().layout(), supported: board.layout() };
        expected.push(if precision == Precision::F32 || board == Board::LinuxArm64 {
            Ok(outputs)
        } else {
            Err(foreign)
        });
        assert_eq!(harness.outputs(&cases).unwrap(), expected, "{precision}");
    }
}

/// Models in `layout` with no zero in any layer, of every kind of node and in both versions of the format.
fn slowest_models(layout: Layout) -> Vec<Hazard> {
    let shapes: [&[usize]; 5] = [&[1, 1], &[40, 4, 1], &[7, 9, 3, 31, 2, 15], &[3, 130, 33], &[515, 17, 2]];
    let pools = [([14, 14, 6], [2, 2], [2, 2]), ([1, 200, 3], [1, 5], [1, 3]), ([6, 7, 19], [3, 3], [2, 1])];
    let mut models = Vec::new();
    for precision in Precision::ALL {
        for widths in shapes {
            let model = dense_model(widths, precision).unwrap();
            let model = Hazard { image: model.image.repacked(layout).unwrap(), ..model };
            // Reading version 1 costs the same at any width.
            models.extend((widths[0] < 50 && widths[1] < 50).then(|| model.in_version_1().unwrap()));
            models.push(model);
        }
        for ([height, width, channels], window, stride) in pools {
            let model = pooling_model(Shape { height, width, channels }, &[MaxPool { window, stride }], precision);
            models.push(model.map(|model| Hazard { image: model.image.repacked(layout).unwrap(), ..model }).unwrap());
        }
    }
    models
}

/// The counts are deterministic, so this tests the statement of `inspect`, and no machine's speed.
fn stays_within_the_stated_worst_case(board: Board) {
    let (harness, layout) = (Harness::build(board).unwrap(), board.layout());
    let slowest = |image: &Image, inputs: Inputs, unit| {
        let cost = harness.measure(image, inputs).unwrap();
        if unit == Unit::Cycles { cost.cycles.unwrap() } else { cost.instructions }.max
    };
    let stated = |image: &Image| {
        WorstCase::of(image).unwrap_or_else(|| panic!("{image:?} has no cost model: run `cargo xtask bench costs`"))
    };
    let (fitted, plans) = (measured_networks(layout).unwrap(), measured_plans(layout).unwrap());
    // The bound is for categories that are given as levels, and some cores have no narrow kernel.
    let mut untried = OperatorSet::ALL
        .without(OperatorSet::default().with(Operator::Names, true).with(Operator::DenseNarrow, !layout.is_narrow(1)));
    for image in plans.iter().map(ImageBytes::image) {
        assert!(stated(&image).record > stated(&image).forward);
        untried = untried.without(OperatorSet(image.operators().0 & !node_operators(&image).0));
    }
    for model in slowest_models(layout) {
        assert!(fitted.iter().all(|fitted| fitted.name != model.name), "the rates were fitted on {}", model.name);
        let (image, records) = (model.image.image(), model.records());
        let (stated, dense) = (stated(&image), NetworkInputs::of(&image, &records).unwrap());
        for (inputs, bound) in [(dense.inputs(), stated.forward), (Inputs::Records(&records), stated.record)] {
            let measured = slowest(&image, inputs, stated.unit);
            // Without an FPU, the time of each operation depends on its operands.
            let slack = if image.precision() == Precision::F32 { measured / 2 } else { measured / 8 } + 600;
            assert!((measured..measured + slack).contains(&bound), "{}: {measured} against {bound}", model.name);
        }
        untried = untried.without(image.operators());
    }
    assert_eq!(Vec::from_iter(untried.iter()), [], "no model here has these operators");

    // Real feature plans, on records that take each of their slow paths. The second is as version 1 stored it.
    let stored = format!("{}/../../tests/formats/image-1/fault.int8.{layout}.emb", env!("CARGO_MANIFEST_DIR"));
    let trained = Model::load(look_alike().checkpoint).unwrap().image_for(Precision::Int8, layout).unwrap();
    for bytes in [trained, ImageBytes::from_bytes(&std::fs::read(stored).unwrap()).unwrap()] {
        let image = bytes.image();
        let record = |category, number| {
            image.plan().columns().map(|column| if column.kind == Kind::Category { category } else { number }).collect()
        };
        let records: [Vec<Value>; 3] = [
            record(Value::Missing, Value::Missing),
            record(Value::UNKNOWN, Value::Number(1e9)),
            record(Value::Level(1), Value::Number(33.3)),
        ];
        let stated = stated(&image);
        for record in records.chunks(1) {
            let forward = slowest(&image, NetworkInputs::of(&image, record).unwrap().inputs(), stated.unit);
            let plan = slowest(&image, Inputs::Records(record), stated.unit) - forward;
            let bound = stated.record - stated.forward;
            assert!((plan..3 * plan).contains(&bound), "{image:?} on {record:?}: {plan} against {bound}");
            assert!(forward <= stated.forward, "{image:?}: {forward} against {}", stated.forward);
        }
    }
}

fn node_operators(image: &Image) -> OperatorSet {
    image.nodes().fold(OperatorSet::default(), |set, node| set.with(node.operator().unwrap(), true))
}

/// The board emulates a Raspberry Pi 4. The same program takes another path on the core of a Pi 5.
#[test]
fn the_dot_product_of_later_arm64_cores_equals_the_portable_kernel() {
    let (harness, folder) = (Harness::build(Board::LinuxArm64).unwrap(), tempfile::tempdir().unwrap());
    let program = folder.path().join("hazard");
    for hazard in [Precision::Int8, Precision::Int4].into_iter().flat_map(|precision| hazards(precision, 0).unwrap()) {
        let (bytes, records) = (hazard.image.repacked(Board::LinuxArm64.layout()).unwrap(), hazard.records());
        harness.standalone(&bytes.image(), Inputs::Records(&records)).unwrap().save(&program).unwrap();
        let status = Command::new("qemu-aarch64").args(["-cpu", "cortex-a76"]).arg(&program).status().unwrap();
        assert!(status.success(), "{}: {status}", hazard.name);
    }
}

macro_rules! on_each_core {
    ($($name:ident: $board:ident),+) => {$(
        mod $name {
            #[test]
            fn equals_the_portable_kernel() {
                super::equals_the_portable_kernel(super::Board::$board);
            }

            #[test]
            fn stays_within_the_stated_worst_case() {
                super::stays_within_the_stated_worst_case(super::Board::$board);
            }
        }
    )+};
}

on_each_core!(cortex_m0: Microbit, cortex_m4: Mps2An386, cortex_m55: Mps3An547, riscv: Riscv32, arm64: LinuxArm64);
