//! The least program that scores a raw record: start-up code, a scorer, and the answer with its probability.
//!
//! It is linked for its size, and never run. `EMBERLING_OPERATORS` gives the bits of its model's operators, as
//! `include_model!` would choose them. The compiler is shown neither the image nor the record, so it can leave out no check.

#![no_std]
#![no_main]

use core::hint::black_box;

use emberling::{Image, OperatorSet, Operators, Scorer};

const OPERATORS: Operators = match u32::from_str_radix(env!("EMBERLING_OPERATORS"), 10) {
    Ok(bits) => Operators::of(OperatorSet(bits)),
    Err(_) => panic!("EMBERLING_OPERATORS is not a number"),
};

/// The vector table needs an entry only for the interrupts that are enabled, and the linker script wants one.
#[cfg(target_arch = "arm")]
#[unsafe(no_mangle)]
#[unsafe(link_section = ".vector_table.interrupts")]
static __INTERRUPTS: [usize; 1] = [0];

/// Scores for ever.
#[emberling_startup::entry]
fn main() -> ! {
    loop {
        run();
    }
}

fn run() -> Option<()> {
    let mut scorer = Scorer::new(&Image::trusted_with(black_box(&[]), &OPERATORS), black_box(&mut [])).ok()?;
    loop {
        let score = scorer.score(black_box(&[])).ok()?;
        black_box((score.class(), score.probability(), score.value(), score.flags()));
    }
}
