//! Every core's kernels against the portable ones, and against the stated worst case.

use std::process::Command;

use emberling::plan::Kind;
use emberling::{Error, Image, Precision, Value};
use emberling_firmware::{Board, Case, Dense, Harness, Inputs};
use emberling_fixtures::{Hazard, dense_model, hazards};
use emberling_model::{Model, Unit, WorstCase};

use crate::harness::look_alike;

fn records(hazard: &Hazard) -> Vec<Vec<Value<'_>>> {
    hazard.inputs.iter().map(|bytes| vec![Value::Bytes(bytes)]).collect()
}

fn bits(outputs: &[f32]) -> Vec<u32> {
    outputs.iter().map(|output| output.to_bits()).collect()
}

fn equals_the_portable_kernel(board: Board) {
    let harness = Harness::build(board).unwrap();
    for precision in Precision::ALL {
        let hazards = hazards(precision, board as u64).unwrap();
        let images: Vec<_> = hazards.iter().map(|hazard| hazard.image.repacked(board.layout()).unwrap()).collect();
        let rows: Vec<_> =
            hazards.iter().map(|hazard| Dense::of(&hazard.image.image(), &records(hazard)).unwrap()).collect();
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
        let (bytes, records) = (hazard.image.repacked(board.layout()).unwrap(), records(&hazard));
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

/// The counts are deterministic, so this tests the statement of `inspect`, and no machine's speed.
fn stays_within_the_stated_worst_case(board: Board) {
    let harness = Harness::build(board).unwrap();
    let slowest = |image: &Image, inputs: Inputs, unit| {
        let cost = harness.measure(image, inputs).unwrap();
        if unit == Unit::Cycles { cost.cycles.unwrap() } else { cost.instructions }.max
    };
    let shapes: [&[usize]; 5] = [&[1, 1], &[40, 4, 1], &[7, 9, 3, 31, 2, 15], &[3, 130, 33], &[515, 17, 2]];
    for (precision, widths) in Precision::ALL.into_iter().flat_map(|precision| shapes.map(|widths| (precision, widths)))
    {
        let model = dense_model(widths, precision).unwrap();
        let (bytes, records) = (model.image.repacked(board.layout()).unwrap(), records(&model));
        let Some(stated) = WorstCase::of(&bytes.image()) else { return };
        let dense = Dense::of(&bytes.image(), &records).unwrap();
        for (inputs, bound) in [(dense.inputs(), stated.forward), (Inputs::Records(&records), stated.record)] {
            let measured = slowest(&bytes.image(), inputs, stated.unit);
            // Without an FPU, the time of each operation depends on its operands.
            let slack = if precision == Precision::F32 { measured / 2 } else { measured / 8 } + 600;
            assert!((measured..measured + slack).contains(&bound), "{}: {measured} against {bound}", model.name);
        }
    }

    // A real feature plan, on records that take each of its slow paths.
    let bytes = Model::load(look_alike().checkpoint).unwrap().image_for(Precision::Int8, board.layout()).unwrap();
    let image = bytes.image();
    let record = |category, number| {
        image.plan().columns().map(|column| if column.kind == Kind::Category { category } else { number }).collect()
    };
    let records: [Vec<Value>; 3] = [
        record(Value::Missing, Value::Missing),
        record(Value::UNKNOWN, Value::Number(1e9)),
        record(Value::Level(1), Value::Number(33.3)),
    ];
    let Some(stated) = WorstCase::of(&image) else { return };
    for record in records.chunks(1) {
        let dense = Dense::of(&image, record).unwrap();
        let plan = slowest(&image, Inputs::Records(record), stated.unit) - slowest(&image, dense.inputs(), stated.unit);
        let bound = stated.record - stated.forward;
        assert!((plan..3 * plan).contains(&bound), "{record:?}: {plan} against {bound}");
    }
}

/// The board emulates a Raspberry Pi 4. The same program takes another path on the core of a Pi 5.
#[test]
fn the_dot_product_of_later_arm64_cores_equals_the_portable_kernel() {
    let (harness, folder) = (Harness::build(Board::LinuxArm64).unwrap(), tempfile::tempdir().unwrap());
    let program = folder.path().join("hazard");
    for hazard in [Precision::Int8, Precision::Int4].into_iter().flat_map(|precision| hazards(precision, 0).unwrap()) {
        let (bytes, records) = (hazard.image.repacked(Board::LinuxArm64.layout()).unwrap(), records(&hazard));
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
