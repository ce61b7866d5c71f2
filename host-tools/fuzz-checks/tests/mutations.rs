//! Every target, on its seeds and on seeded changes to them. It needs neither libFuzzer nor a nightly compiler.

use emberling_fuzz_checks::Target;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// Up to three changes: of a byte or a bit, to a number at some limit, or by bytes that are copied, added or dropped.
fn mutated(seed: &[u8], rng: &mut ChaCha8Rng) -> Vec<u8> {
    const LIMITS: [u32; 8] = [0, 1, 0xffff, 0x1_0000, 0x7f7f_ffff, 0x7f80_0000, 1 << 31, u32::MAX];
    let mut bytes = seed.to_vec();
    for _ in 0..rng.random_range(1..4) {
        let Some(last) = bytes.len().checked_sub(4) else { break };
        let [at, from] = [(); 2].map(|()| rng.random_range(0..=last));
        // An image's numbers lie on words, and a checkpoint's anywhere.
        let word = if rng.random() { at & !3 } else { at };
        match rng.random_range(0..10) {
            0..2 => bytes[at] = rng.random(),
            2..4 => bytes[at] ^= 1 << rng.random_range(0..8),
            4..6 => bytes[word..][..4].copy_from_slice(&LIMITS.choose(rng).unwrap().to_le_bytes()),
            6..8 => bytes.copy_within(from..from + 4, word),
            8 => bytes.insert(at, bytes[from]),
            _ => _ = bytes.remove(at),
        }
    }
    bytes
}

/// The changed inputs that are accepted, `least` or more, show that they still reach what lies behind the checks.
fn run(target: Target, cases: usize, least: usize) {
    let (seeds, mut rng) = ((target.seeds)(), ChaCha8Rng::seed_from_u64(0));
    for (number, seed) in seeds.iter().enumerate() {
        assert!((target.run)(seed), "seed {number} is refused");
    }
    let accepted = seeds.iter().cycle().take(cases).filter(|seed| (target.run)(&mutated(seed, &mut rng))).count();
    assert!((least..cases).contains(&accepted), "{accepted} of {cases} were accepted");
}

macro_rules! tests {
    ($($name:ident: $target:ident, $cases:literal, $least:literal;)*) => {$(
        #[test]
        fn $name() {
            run(emberling_fuzz_checks::$target, $cases, $least);
        }
    )*};
}

tests! {
    image: IMAGE, 10_000, 2_500;
    checkpoint: CHECKPOINT, 2_000, 500;
    link: LINK, 2_000, 500;
    flash: FLASH, 500, 150;
    text: TEXT, 1_000, 250;
    idx: IDX, 5_000, 25;
    recipe: RECIPE, 5_000, 25;
    onnx: ONNX, 5_000, 500;
}
