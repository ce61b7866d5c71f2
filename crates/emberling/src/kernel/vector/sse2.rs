//! SSE2, which every x86-64 has: for old CPUs, small ones, and virtual machines that hide the rest.

use core::arch::x86_64::*;
use core::array::from_fn;

use bytemuck::cast;

use super::float::Lanes;
use super::integer::{BLOCK, Unit, Words};
use crate::kernel::portable;

pub(super) struct Sse2;

// SAFETY: the sizes are right.
unsafe impl Unit for Sse2 {
    const BLOCKS: usize = 2;
    type Sums = [__m128i; 4];
    type Tile = [__m128i; 4];
    type Nibbles = [__m128i; 2];

    #[inline]
    #[target_feature(enable = "sse2")]
    unsafe fn unpack(nibbles: [__m128i; 2]) -> [__m128i; 4] {
        let [first, second] = nibbles.map(|bytes| {
            let [lower, upper] = [bytes, _mm_srli_epi16::<4>(bytes)].map(|half| _mm_and_si128(half, _mm_set1_epi8(15)));
            [_mm_unpacklo_epi8(lower, upper), _mm_unpackhi_epi8(lower, upper)]
        });
        cast([first, second])
    }

    #[inline]
    #[target_feature(enable = "sse2")]
    unsafe fn multiply(sums: [__m128i; 4], tile: [__m128i; 4], quad: u32) -> [__m128i; 4] {
        let [even, odd] = [quad, quad >> 8].map(|codes| _mm_set1_epi32(codes as i32 & 0x00ff_00ff));
        from_fn(|at| {
            let even = _mm_madd_epi16(even, _mm_srai_epi16::<8>(_mm_slli_epi16::<8>(tile[at])));
            let odd = _mm_madd_epi16(odd, _mm_srai_epi16::<8>(tile[at]));
            _mm_add_epi32(sums[at], _mm_add_epi32(even, odd))
        })
    }

    #[inline]
    unsafe fn complete(sums: [__m128i; 4], biases: &Words, excess: i32) -> Words {
        let sums: Words = cast(sums);
        from_fn(|output| sums[output].wrapping_add(biases[output]).wrapping_sub(excess))
    }

    #[inline]
    unsafe fn requantize(sums: Words, multipliers: &Words) -> [u8; BLOCK] {
        from_fn(|output| portable::requantize(sums[output], multipliers[output]))
    }

    #[inline]
    unsafe fn scale(sums: Words, scales: &Words) -> [f32; BLOCK] {
        from_fn(|output| sums[output] as f32 * f32::from_bits(scales[output] as u32))
    }
}

// SAFETY: it is four f32.
unsafe impl Lanes for __m128 {
    #[inline]
    #[target_feature(enable = "sse2")]
    unsafe fn add_product(self, weights: Self, value: f32) -> Self {
        _mm_add_ps(self, _mm_mul_ps(_mm_set1_ps(value), weights))
    }
}
