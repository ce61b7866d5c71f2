//! The harness on every emulated board: what it runs, what it measures and what it refuses.

use emberling::{Precision, Value};
use emberling_firmware::{Board, Case, Error, Harness, Inputs, Program, Task, Work};
use emberling_fixtures::{Hazard, hazards};
use emberling_model::ImageBytes;

/// A 7-255-3 network with random weights, in the board's layout.
fn model(board: Board) -> (Hazard, ImageBytes) {
    let mut all = hazards(Precision::Int8, 0).unwrap().into_iter();
    let hazard = all.find(|hazard| hazard.name == "Random int8 [7, 255, 3]").unwrap();
    let image = hazard.image.repacked(board.layout()).unwrap();
    (hazard, image)
}

#[test]
fn every_board_answers_as_the_host_does_and_goes_on_after_a_refusal() {
    for board in Board::EMULATED {
        let (hazard, image) = model(board);
        let (codes, needed) = (hazard.inputs.concat(), image.image().ram_bytes());
        let case = Case { buffer_offset: 3, ..Case::new(&image.image(), Inputs::Codes(&codes)) };
        let outcomes =
            Harness::build(board).unwrap().outputs(&[Case { arena_bytes: needed - 1, ..case }, case]).unwrap();
        let too_small = emberling::Error::BufferTooSmall { needed: needed as u32, given: needed as u32 - 1 };
        assert_eq!(outcomes, [Err(too_small), Ok(hazard.expected().unwrap().concat())], "{board}");
    }
}

#[test]
fn costs_are_repeatable_and_a_record_costs_more_than_its_codes() {
    for board in Board::EMULATED {
        let ((hazard, image), harness) = (model(board), Harness::build(board).unwrap());
        let records: Vec<_> = hazard.inputs.iter().map(|bytes| vec![Value::Bytes(bytes)]).collect();
        let measure = |inputs| harness.measure(&image.image(), inputs).unwrap();
        let codes = hazard.inputs.concat();
        let (forward, record) = (measure(Inputs::Codes(&codes)), measure(Inputs::Records(&records)));
        assert_eq!(forward, measure(Inputs::Codes(&codes)), "{board}");
        assert!(forward.instructions.min > 255 && record.instructions.mean > forward.instructions.mean, "{board}");
        assert!(forward.code_bytes > 0 && forward.stack_bytes > 0 && forward.state_bytes > 0, "{board}: {forward:?}");
        assert_eq!(forward.cycles.is_some(), matches!(board, Board::Mps2An386 | Board::Microbit));

        let whole = forward.cycles.unwrap_or(forward.instructions).mean;
        assert!(
            (forward.rows.iter().sum::<u64>() as f64 / forward.rows.len() as f64 - whole).abs() < 1e-6,
            "{board}: {forward:?}"
        );
    }
}

#[test]
fn an_output_that_differs_is_named_even_in_a_later_run() {
    let board = Board::Microbit;
    let ((hazard, image), harness) = (model(board), Harness::build(board).unwrap());
    let outputs = hazard.expected().unwrap()[0].iter().flat_map(|output| output.to_le_bytes()).collect();
    // Padding behind the image leaves room for a few rows only.
    let mut padded = image.bytes().to_vec();
    padded.resize(harness.program().free_flash() - 200, 0);
    let rows = vec![(hazard.inputs[0].clone(), outputs); 12];
    let arena_bytes = image.image().ram_bytes();
    let mut work = Work { task: Task::Codes, model: &padded, rows, arena_bytes, offsets: [0, 0] };
    assert!(harness.measure_work(&work).is_ok());
    assert!(matches!(harness.standalone_work(&work), Err(Error::TooManyRows { fitting: 1..12, .. })));

    work.rows[10].1[0] ^= 1;
    assert!(matches!(harness.measure_work(&work), Err(Error::Differs { row: 10, .. })));
}

#[test]
fn a_model_beyond_the_ram_is_refused_with_both_sizes() {
    let board = Board::Microbit;
    let ((hazard, image), harness) = (model(board), Harness::build(board).unwrap());
    let case = Case { arena_bytes: 20_000, ..Case::new(&image.image(), Inputs::Codes(&hazard.inputs[0])) };
    assert!(!harness.fits(&case));
    assert!(matches!(harness.outputs(&[case]), Err(Error::Ram { needed: 20_000, free: 1..16_384, .. })));
}

/// That they link is the proof: their panic handler calls a function that does not exist, and they name no allocator.
#[test]
fn bare_firmware_links_with_no_panic_and_no_allocator() {
    for board in Board::EMULATED.into_iter().filter(|&board| board != Board::LinuxArm64) {
        for program in [Program::Harness, Program::Server] {
            let elf = program.build(board).unwrap();
            let is_forbidden =
                |name: &&str| ["panic", "rust_begin_unwind", "rust_alloc"].iter().any(|word| name.contains(word));
            assert_eq!(elf.function_names().find(is_forbidden), None, "{program:?} on {board}");
        }
    }
}

/// The RP2040's boot ROM flushes subnormal numbers, and its HAL would put it behind every f32 operator.
#[test]
fn the_pico_computes_without_its_boot_rom() {
    let elf = Program::Server.build(Board::Pico).unwrap();
    assert_eq!(elf.function_names().find(|name| name.contains("rp2040_hal5float")), None);
}
