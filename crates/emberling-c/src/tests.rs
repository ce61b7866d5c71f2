//! The calls as a careless C program makes them. They are tested from inside, as Rust cannot link a static library.

use core::ffi::CStr;
use core::mem::MaybeUninit;
use core::ptr;

use emberling::{Aligned, Image, Value};

use crate::record::*;
use crate::scorer::*;
use crate::status::{Status, emberling_describe};

/// Its columns are a temperature, a vibration and a mode.
static PUMP: &Aligned<[u8]> = &Aligned(*include_bytes!("../../emberling-macros/tests/pump.emb"));

fn arena_bytes() -> usize {
    let mut bytes = MaybeUninit::uninit();
    // SAFETY: the image is static, and a call that works writes its answer.
    unsafe {
        assert_eq!(emberling_arena_bytes(PUMP.0.as_ptr(), PUMP.0.len(), Some(&mut bytes)), Status::Ok);
        bytes.assume_init()
    }
}

fn open(arena: &mut [u8]) -> Result<&mut Scorer, Status> {
    let mut scorer = MaybeUninit::uninit();
    // SAFETY: the scorer borrows its arena, and the pointer is written even on failure.
    unsafe {
        let status = emberling_open(PUMP.0.as_ptr(), PUMP.0.len(), arena.as_mut_ptr(), arena.len(), Some(&mut scorer));
        scorer.assume_init().as_mut().ok_or(status)
    }
}

/// The logit, and the first missing column.
fn score(scorer: &mut Scorer) -> (f32, i32) {
    let mut score = MaybeUninit::uninit();
    assert_eq!(emberling_score(Some(scorer), Some(&mut score)), Status::Ok);
    // SAFETY: the call worked, and the model has one output.
    unsafe { (*score.assume_init_ref().logits, score.assume_init_ref().missing) }
}

fn fill(scorer: &mut Scorer) {
    assert_eq!(emberling_set_number(Some(scorer), 0, 95.0), Status::Ok);
    assert_eq!(emberling_set_number(Some(scorer), 1, 8.5), Status::Ok);
    // SAFETY: that is a C string.
    assert_eq!(unsafe { emberling_set_category(Some(scorer), 2, c" Boost".as_ptr()) }, Status::Ok);
}

#[test]
fn the_stated_arena_is_enough_at_any_alignment_and_nothing_beside_it_is_touched() {
    let image = Image::open(&PUMP.0).unwrap();
    let (bytes, mut buffer) = (arena_bytes(), vec![0; image.ram_bytes()]);
    let record = [Value::Number(95.0), Value::Number(8.5), Value::Name("boost")];
    let expected = emberling::Scorer::new(&image, &mut buffer).unwrap().score(&record).unwrap().logits()[0];
    assert!(bytes <= image.ram_bytes() + (SCORER_WORDS + VALUE_WORDS * record.len()) * size_of::<usize>());
    for start in 0..if cfg!(miri) { 3 } else { 16 } {
        let mut memory = vec![0xA5; bytes + 32];
        assert_eq!(open(&mut memory[start..][..bytes - 1]).err(), Some(Status::ArenaTooSmall));
        let scorer = open(&mut memory[start..][..bytes]).unwrap();
        fill(scorer);
        assert_eq!(score(scorer), (expected, NONE));
        assert!(memory[..start].iter().chain(&memory[start + bytes..]).all(|&byte| byte == 0xA5));
    }
}

#[test]
fn a_record_is_forgotten_even_if_its_score_has_nowhere_to_go() {
    let mut arena = vec![0; arena_bytes()];
    let scorer = open(&mut arena).unwrap();
    fill(scorer);
    assert_eq!(emberling_score(Some(scorer), None), Status::NullPointer);
    assert_eq!(score(scorer).1, 0);
}

#[test]
fn names_reach_c_as_strings_and_a_blank_category_is_missing() {
    let mut arena = vec![0; arena_bytes()];
    let (scorer, mut answer) = (open(&mut arena).unwrap(), MaybeUninit::uninit());
    fill(scorer);
    // SAFETY: a name is a C string within the image, and a call that works writes its answer.
    unsafe {
        assert_eq!(CStr::from_ptr(emberling_column_name(Some(scorer), 2)), c"mode");
        assert_eq!(emberling_set_category(Some(scorer), 2, c" ".as_ptr()), Status::Ok);
        assert_eq!(emberling_score(Some(scorer), Some(&mut answer)), Status::Ok);
        let Score { label, missing, unknown, .. } = answer.assume_init();
        assert_eq!((CStr::from_ptr(label), missing, unknown), (c"yes", 2, NONE));
    }
}

#[test]
fn wrong_arguments_get_their_status() {
    let mut arena = vec![0; arena_bytes()];
    let scorer = open(&mut arena).unwrap();
    assert_eq!(emberling_set_number(None, 0, 1.0), Status::NullPointer);
    assert_eq!(emberling_set_number(Some(scorer), NONE, 1.0), Status::NoSuchColumn);
    assert_eq!(emberling_set_number(Some(scorer), 3, 1.0), Status::NoSuchColumn);
    assert_eq!(emberling_set_number(Some(scorer), 0, f32::NAN), Status::NotFinite);
    assert_eq!(emberling_set_number(Some(scorer), 2, 1.0), Status::WrongKind);
    assert_eq!(emberling_set_level(Some(scorer), 0, 0), Status::WrongKind);
    assert!(emberling_column_name(Some(scorer), 3).is_null());
    // SAFETY: each pointer is null, or to what its function asks for.
    unsafe {
        assert_eq!(emberling_column(Some(scorer), c"MODE".as_ptr()), 2);
        assert_eq!(emberling_column(Some(scorer), c"speed".as_ptr()), NONE);
        assert_eq!(emberling_column(Some(scorer), ptr::null()), NONE);
        assert_eq!(emberling_set_category(Some(scorer), 2, ptr::null()), Status::NullPointer);
        assert_eq!(emberling_set_bytes(Some(scorer), 0, [0].as_ptr(), 1), Status::WrongKind);
        assert_eq!(CStr::from_ptr(emberling_describe(-1)), c"no such status");
    }
}
