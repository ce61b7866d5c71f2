//! Every instruction set that this CPU has, and not only the one that it would choose.

extern crate std;

use std::vec;
use std::vec::Vec;

use bytemuck::cast_slice;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::x86::{IntegerKernel, available};
use crate::kernel::layer::IntegerLayer;
use crate::kernel::{portable, scratch};
use crate::{Layout, Precision};

/// Widths around every register, and every number of blocks that can go together.
fn width() -> impl Strategy<Value = usize> {
    let large: &[usize] = if cfg!(miri) { &[1, 3, 16, 33] } else { &[128, 240, 255, 257, 1000] };
    prop_oneof![1..70usize, prop::sample::select(large)]
}

/// Values to repeat over a tensor. Short patterns give whole layers at their extremes.
fn pattern<T: core::fmt::Debug>(value: impl Strategy<Value = T>) -> impl Strategy<Value = Vec<T>> {
    (vec(value, 97), prop_oneof![1..4usize, 60..98usize]).prop_map(|(mut values, length)| {
        values.truncate(length);
        values
    })
}

fn repeat<T: Copy>(pattern: &[T], length: usize) -> Vec<T> {
    pattern.iter().copied().cycle().take(length).collect()
}

/// Numbers of every size.
fn scaled() -> impl Strategy<Value = i32> {
    (any::<i32>(), 0..32).prop_map(|(number, shift)| number >> shift)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if cfg!(miri) { 6 } else { 400 },
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn every_instruction_set_equals_the_portable_kernel(
        (inputs, outputs, hidden) in (width(), width(), any::<bool>()),
        precision in prop::sample::select(&[Precision::Int8, Precision::Int4]),
        weights in pattern(prop_oneof![Just(0), Just(!0), Just(0x8080_8080), Just(0x7f7f_7f7f), any::<u32>()]),
        codes in pattern(prop_oneof![4 => Just(0), 1 => Just(255), 1 => 127..130u8, 2 => any::<u8>()]),
        biases in pattern(scaled()),
        multipliers in pattern(scaled().prop_map(i32::saturating_abs)),
    ) {
        let tiling = Layout::Avx2.tiling(precision);
        let padded = tiling.padded_outputs(outputs);
        // In the last layer they are the bits of an f32, which an exporter keeps finite.
        let multiplier = |&bits: &i32| if hidden { bits } else { 0x3e00_0000 + bits / 64 };
        let multipliers: Vec<i32> = multipliers.iter().map(multiplier).collect();
        let (biases, multipliers) = (&repeat(&biases, padded), &repeat(&multipliers, padded));
        let weights = &repeat(&weights, tiling.words(inputs, outputs));
        let layer = IntegerLayer { inputs, outputs, gives_codes: hidden, tiling, biases, multipliers, scales: &[], weights };
        // Four rows, with other codes after the end of each.
        let stride = padded.max(inputs.div_ceil(4));
        let mut rows = vec![0u32; 4 * stride];
        bytemuck::cast_slice_mut(&mut rows).copy_from_slice(&repeat(&codes, 16 * stride));
        let bytes = if hidden { outputs } else { 4 * outputs };
        let meant = |results: &[u32]| cast_slice::<_, u8>(results)[..bytes].to_vec();
        let one_by_one = |kernel: IntegerKernel| -> Vec<_> {
            let run = |row: &[u32]| {
                let mut results = vec![!0; if hidden { padded / 4 } else { padded }];
                let mut work = vec![!0; padded + scratch::integer_words(Layout::Avx2, inputs)];
                // SAFETY: only kernels that the CPU can run come here.
                unsafe { kernel(&layer, &cast_slice(row)[..inputs], &mut results, &mut work) }.unwrap();
                meant(&results)
            };
            rows.chunks(stride).map(run).collect()
        };
        let expected = one_by_one(portable::run);
        for (rank, kernels) in available().enumerate() {
            prop_assert_eq!(&one_by_one(kernels.integer), &expected, "available instruction set {}", rank);
            let mut arenas = Vec::from_iter(rows.chunks(stride).flat_map(|row| [row, &vec![!0; stride]].concat()));
            let places = [0..stride, stride..2 * stride];
            // SAFETY: the CPU has the instructions.
            let done = unsafe { (kernels.together)(&layer, &mut arenas, 2 * stride, places) }.unwrap();
            let together: Vec<_> = arenas.chunks(stride).skip(1).step_by(2).take(done).map(meant).collect();
            prop_assert_eq!(&together, &expected[..done], "available instruction set {}, rows together", rank);
        }
    }

    #[test]
    fn every_instruction_set_rounds_as_a_plain_f32_loop(
        (inputs, outputs) in (0..20usize, width()),
        numbers in pattern(prop_oneof![8 => -1e3f32..1e3, 1 => -1e-38f32..1e-38]),
    ) {
        let (weights, biases) = (repeat(&numbers, inputs * outputs), repeat(&numbers, outputs));
        let values = numbers.iter().rev().cycle();
        let entry = |(input, value): (usize, &f32)| [(4 * input * outputs) as u32, value.to_bits()];
        let entries: Vec<_> = (0..inputs).zip(values).map(entry).collect();
        let mut expected = biases.clone();
        for (row, &[_, value]) in weights.chunks(outputs).zip(&entries) {
            expected.iter_mut().zip(row).for_each(|(sum, weight)| *sum += f32::from_bits(value) * weight);
        }
        for kernels in available() {
            let mut sums = biases.clone();
            // SAFETY: the CPU has the instructions, and the offsets are those of rows.
            unsafe { (kernels.float)(&entries, &weights, &mut sums) };
            prop_assert_eq!(cast_slice::<_, u32>(&sums), cast_slice::<_, u32>(&expected));
        }
    }
}
