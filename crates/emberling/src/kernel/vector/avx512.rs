//! AVX-512 with VNNI: Intel's servers since Cascade Lake, and AMD since Zen 4. A tile is one register and one instruction.

use core::arch::x86_64::*;
use core::mem::transmute;

use super::float::Lanes;
use super::integer::{BLOCK, Entry, QUAD, Unit, Words};

pub(super) struct Avx512;

// SAFETY: the sizes are right, and a quad is listed only if it has a code that is not zero.
unsafe impl Unit for Avx512 {
    const BLOCKS: usize = 8;
    type Sums = __m512i;
    type Tile = __m512i;
    type Nibbles = __m256i;

    #[inline]
    #[target_feature(enable = "avx512bw,avx512vl,popcnt")]
    unsafe fn gather<'a>(codes: &[u8], stride: u32, list: &'a mut [Entry]) -> Option<&'a [Entry]> {
        let stride = i64::from(stride);
        let mut offsets = _mm512_mul_epu32(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7), _mm512_set1_epi64(stride));
        let (start, mut length) = (list.get_mut(..codes.len().div_ceil(QUAD) + 8)?.as_mut_ptr(), 0);
        let mut push = |quads: __m256i| {
            let entries = _mm512_or_si512(_mm512_slli_epi64::<32>(_mm512_cvtepu32_epi64(quads)), offsets);
            let listed = _mm256_test_epi32_mask(quads, quads);
            // SAFETY: there is room for every quad and a whole register more.
            unsafe { _mm512_storeu_si512(start.add(length).cast(), _mm512_maskz_compress_epi64(listed, entries)) };
            length += listed.count_ones() as usize;
            offsets = _mm512_add_epi64(offsets, _mm512_set1_epi64(8 * stride));
        };
        let (eights, tail) = codes.as_chunks::<32>();
        // SAFETY: both loads stay within the codes, the second by its mask.
        unsafe {
            for eight in eights {
                push(_mm256_loadu_si256(eight.as_ptr().cast()));
            }
            if !tail.is_empty() {
                push(_mm256_maskz_loadu_epi8((1 << tail.len()) - 1, tail.as_ptr().cast()));
            }
        }
        list.get(..length)
    }

    #[inline]
    #[target_feature(enable = "avx512bw")]
    unsafe fn unpack(nibbles: __m256i) -> __m512i {
        let pairs = _mm512_cvtepu8_epi16(nibbles);
        _mm512_and_si512(_mm512_or_si512(pairs, _mm512_slli_epi16::<4>(pairs)), _mm512_set1_epi8(15))
    }

    #[inline]
    #[target_feature(enable = "avx512vnni")]
    unsafe fn multiply(sums: __m512i, tile: __m512i, quad: u32) -> __m512i {
        _mm512_dpbusd_epi32(sums, _mm512_set1_epi32(quad as i32), tile)
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn complete(sums: __m512i, biases: &Words, excess: i32) -> Words {
        let biases = _mm512_sub_epi32(register(*biases), _mm512_set1_epi32(excess));
        // SAFETY: both are 64 plain bytes.
        unsafe { transmute::<__m512i, Words>(_mm512_add_epi32(sums, biases)) }
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn requantize(sums: Words, multipliers: &Words) -> [u8; BLOCK] {
        let (sums, multipliers) = (register(sums), register(*multipliers));
        let even = _mm512_mul_epi32(sums, multipliers);
        let odd = _mm512_mul_epi32(_mm512_srli_epi64::<32>(sums), _mm512_srli_epi64::<32>(multipliers));
        let upper_halves = _mm512_mask_shuffle_epi32::<_MM_PERM_DDBB>(odd, 0x5555, even);
        bytemuck::cast(_mm512_cvtusepi32_epi8(_mm512_max_epi32(upper_halves, _mm512_setzero_si512())))
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn scale(sums: Words, scales: &Words) -> [f32; BLOCK] {
        let outputs = _mm512_mul_ps(_mm512_cvtepi32_ps(register(sums)), _mm512_castsi512_ps(register(*scales)));
        // SAFETY: both are sixteen f32.
        unsafe { transmute::<__m512, [f32; BLOCK]>(outputs) }
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn register(words: Words) -> __m512i {
    // SAFETY: both are 64 plain bytes.
    unsafe { transmute::<Words, __m512i>(words) }
}

// SAFETY: it is sixteen f32.
unsafe impl Lanes for __m512 {
    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn add_product(self, weights: Self, value: f32) -> Self {
        _mm512_add_ps(self, _mm512_mul_ps(_mm512_set1_ps(value), weights))
    }
}
