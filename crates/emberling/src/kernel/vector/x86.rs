//! Chooses among the instruction sets of x86-64 at run time. They all read the same layout.

use core::arch::x86_64::{__m128, __m256, __m512};

use super::avx2::Avx2;
use super::avx512::Avx512;
use super::sse2::Sse2;
use super::{float, integer};
use crate::image::IntegerLayer;

type IntegerKernel = unsafe fn(&IntegerLayer, &[u8], &mut [u32], &mut [u32]) -> Option<()>;

/// Both kernels, compiled for one instruction set.
struct Kernels {
    /// Whether this CPU and its operating system can run them. The answer is remembered.
    detected: fn() -> bool,
    integer: IntegerKernel,
    float: unsafe fn(&[[u32; 2]], &[f32], &mut [f32]),
}

macro_rules! kernels {
    ($unit:ty, $floats:ty, $($feature:tt),+) => {{
        cpufeatures::new!(features, $($feature),+);
        $(#[target_feature(enable = $feature)])+
        unsafe fn integer(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
            // SAFETY: this function has the unit's features.
            unsafe { integer::run::<$unit>(layer, codes, outputs, work) }
        }
        $(#[target_feature(enable = $feature)])+
        unsafe fn float(entries: &[[u32; 2]], weights: &[f32], sums: &mut [f32]) {
            // SAFETY: this function has the registers, and the conditions of `accumulate`.
            unsafe { float::accumulate::<$floats, __m128>(entries, weights, sums) }
        }
        Kernels { detected: features::get, integer, float }
    }};
}

/// From the fastest.
const KERNELS: [Kernels; 4] = [
    kernels!(Avx512, __m512, "avx512bw", "avx512vl", "avx512vnni", "popcnt"),
    kernels!(Avx2<true>, __m256, "avx2", "avxvnni"),
    kernels!(Avx2<false>, __m256, "avx2"),
    kernels!(Sse2, __m128, "sse2"),
];

#[inline(always)]
fn available() -> impl Iterator<Item = &'static Kernels> {
    KERNELS.iter().filter(|kernels| (kernels.detected)())
}

/// See [`crate::kernel::integer`].
#[inline(always)]
pub fn run(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
    // SAFETY: the CPU has the instructions.
    unsafe { (available().next()?.integer)(layer, codes, outputs, work) }
}

/// Adds each entry's value times its row of `weights` to `sums`.
///
/// # Safety
/// At each entry's offset lie as many weights as there are sums.
#[inline(always)]
pub unsafe fn accumulate(entries: &[[u32; 2]], weights: &[f32], sums: &mut [f32]) -> Option<()> {
    // SAFETY: the CPU has the instructions, and the caller promises the rest.
    available().next().map(|kernels| unsafe { (kernels.float)(entries, weights, sums) })
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec;
    use std::vec::Vec;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::kernel::portable;
    use crate::{Layout, Precision};

    /// Widths around every register, and every number of blocks that can go together.
    fn width() -> impl Strategy<Value = usize> {
        prop_oneof![1..70usize, prop::sample::select(&[128, 240, 255, 257, 1000])]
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
        #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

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
            let multipliers: Vec<i32> = multipliers.iter().map(|&bits| if hidden { bits } else { 0x3e00_0000 + bits / 64 }).collect();
            let (biases, multipliers) = (&repeat(&biases, padded), &repeat(&multipliers, padded));
            let (weights, codes) = (&repeat(&weights, tiling.words(inputs, outputs)), repeat(&codes, inputs));
            let layer = IntegerLayer { inputs, outputs, hidden, tiling, biases, multipliers, steps: &[], weights };
            let results = |kernel: IntegerKernel| {
                let mut results = vec![!0; if hidden { padded / 4 } else { padded }];
                let mut work = vec![!0; padded + Layout::Avx2.list_words(inputs)];
                // SAFETY: only kernels that the CPU can run come here.
                unsafe { kernel(&layer, &codes, &mut results, &mut work) }.unwrap();
                bytemuck::cast_slice::<_, u8>(&results)[..if hidden { outputs } else { 4 * outputs }].to_vec()
            };
            let expected = results(portable::run);
            for (rank, kernels) in available().enumerate() {
                prop_assert_eq!(&results(kernels.integer), &expected, "available instruction set {}", rank);
            }
        }

        #[test]
        fn every_instruction_set_rounds_as_a_plain_f32_loop(
            (inputs, outputs) in (0..20usize, width()),
            numbers in pattern(prop_oneof![8 => -1e3f32..1e3, 1 => -1e-38f32..1e-38]),
        ) {
            let (weights, biases) = (repeat(&numbers, inputs * outputs), repeat(&numbers, outputs));
            let values = numbers.iter().rev().cycle();
            let entries: Vec<_> = (0..inputs).zip(values).map(|(input, value)| [(4 * input * outputs) as u32, value.to_bits()]).collect();
            let mut expected = biases.clone();
            for (row, &[_, value]) in weights.chunks(outputs).zip(&entries) {
                expected.iter_mut().zip(row).for_each(|(sum, weight)| *sum += f32::from_bits(value) * weight);
            }
            for kernels in available() {
                let mut sums = biases.clone();
                // SAFETY: the CPU has the instructions, and the offsets are those of rows.
                unsafe { (kernels.float)(&entries, &weights, &mut sums) };
                prop_assert_eq!(bytemuck::cast_slice::<_, u32>(&sums), bytemuck::cast_slice::<_, u32>(&expected));
            }
        }
    }
}
