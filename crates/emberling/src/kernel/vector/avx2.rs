//! AVX2, with or without the dot product of AVX-VNNI (Intel since Alder Lake). A tile is two registers.

use core::arch::x86_64::*;

use bytemuck::cast;

use super::float::Lanes;
use super::integer::{self, BLOCK, Entry, Unit, Words};

pub(super) struct Avx2<const VNNI: bool>;

// SAFETY: the sizes are right, and the shared `gather` makes the list.
unsafe impl<const VNNI: bool> Unit for Avx2<VNNI> {
    const BLOCKS: usize = 4;
    type Sums = [__m256i; 2];
    type Tile = [__m256i; 2];
    type Nibbles = [__m128i; 2];

    #[inline(always)]
    unsafe fn gather<'a>(codes: &[u8], stride: u32, list: &'a mut [Entry]) -> Option<&'a [Entry]> {
        if VNNI {
            integer::gather(codes, stride, list, |quad| [quad])
        } else {
            integer::gather(codes, stride, list, split)
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn unpack([first, second]: [__m128i; 2]) -> [__m256i; 2] {
        let unpack = |nibbles| {
            let pairs = _mm256_cvtepu8_epi16(nibbles);
            _mm256_and_si256(_mm256_or_si256(pairs, _mm256_slli_epi16::<4>(pairs)), _mm256_set1_epi8(15))
        };
        [unpack(first), unpack(second)]
    }

    #[inline(always)]
    unsafe fn multiply(sums: [__m256i; 2], tile: [__m256i; 2], quad: u32) -> [__m256i; 2] {
        // SAFETY: the CPU has AVX2, and AVX-VNNI if that is used.
        unsafe {
            let quad = _mm256_set1_epi32(quad as i32);
            if VNNI {
                [_mm256_dpbusd_avx_epi32(sums[0], quad, tile[0]), _mm256_dpbusd_avx_epi32(sums[1], quad, tile[1])]
            } else {
                [dot(sums[0], quad, tile[0]), dot(sums[1], quad, tile[1])]
            }
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn complete(sums: [__m256i; 2], biases: &Words, excess: i32) -> Words {
        let biases: [__m256i; 2] = cast(*biases);
        let complete = |at: usize| _mm256_add_epi32(sums[at], _mm256_sub_epi32(biases[at], _mm256_set1_epi32(excess)));
        cast([complete(0), complete(1)])
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn requantize(sums: Words, multipliers: &Words) -> [u8; BLOCK] {
        let [sums, multipliers]: [[__m256i; 2]; 2] = [cast(sums), cast(*multipliers)];
        let upper_halves = |at: usize| {
            let even = _mm256_mul_epi32(sums[at], multipliers[at]);
            let odd = _mm256_mul_epi32(_mm256_srli_epi64::<32>(sums[at]), _mm256_srli_epi64::<32>(multipliers[at]));
            _mm256_blend_epi32::<0x55>(odd, _mm256_srli_epi64::<32>(even))
        };
        // Packing works within each half of a register, and leaves the four words of codes in the order 0, 2, 1, 3.
        let shorts = _mm256_packs_epi32(upper_halves(0), upper_halves(1));
        let codes = _mm_packus_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256::<1>(shorts));
        cast(_mm_shuffle_epi32::<0b11_01_10_00>(codes))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn scale(sums: Words, scales: &Words) -> [f32; BLOCK] {
        let (sums, scales): ([__m256i; 2], [__m256; 2]) = (cast(sums), cast(*scales));
        cast([
            _mm256_mul_ps(_mm256_cvtepi32_ps(sums[0]), scales[0]),
            _mm256_mul_ps(_mm256_cvtepi32_ps(sums[1]), scales[1]),
        ])
    }
}

/// `VPDPBUSD`, for quads that have been through [`split`].
#[inline]
#[target_feature(enable = "avx2")]
fn dot(sums: __m256i, quad: __m256i, weights: __m256i) -> __m256i {
    _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(quad, weights), _mm256_set1_epi16(1)))
}

/// `VPMADDUBSW` saturates the sum of two neighbouring products at 16 bits, which two codes that add up to less than 256
/// cannot reach. A quad with larger ones is listed twice: its even codes, and its odd ones.
#[inline(always)]
fn split(quad: u32) -> [u32; 2] {
    let (even, odd) = (quad & 0x00ff_00ff, quad & 0xff00_ff00);
    let apart = core::hint::select_unpredictable((even + (odd >> 8)) & 0x0100_0100 != 0, odd, 0);
    [quad - apart, apart]
}

// SAFETY: it is eight f32.
unsafe impl Lanes for __m256 {
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn add_product(self, weights: Self, value: f32) -> Self {
        _mm256_add_ps(self, _mm256_mul_ps(_mm256_set1_ps(value), weights))
    }
}
