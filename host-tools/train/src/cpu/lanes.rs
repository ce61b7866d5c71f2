//! Vectors of floats in each instruction set, and the choice among them at run time.

/// The widest vectors that this CPU has. Only `best` makes one, so holding it proves that the CPU has them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

impl Instructions {
    /// `EMBERLING_SIMD=avx2` or `portable` holds it back, to test and measure what other CPUs run.
    pub(super) fn best() -> Self {
        static BEST: std::sync::LazyLock<Instructions> = std::sync::LazyLock::new(|| {
            #[cfg(target_arch = "x86_64")]
            {
                let limit = std::env::var("EMBERLING_SIMD").unwrap_or_default();
                if limit != "portable" && is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
                    let widest = limit != "avx2" && is_x86_feature_detected!("avx512f");
                    return if widest { Instructions::Avx512 } else { Instructions::Avx2 };
                }
            }
            Instructions::Portable
        });
        *BEST
    }
}

/// Runs `body`, compiled for the best instructions. It must be an `#[inline(always)]` closure over plain loops.
#[inline(always)]
pub(super) fn vectorized(body: impl FnOnce()) {
    match Instructions::best() {
        // SAFETY: `best` found these instructions.
        #[cfg(target_arch = "x86_64")]
        Instructions::Avx512 => unsafe { x86::with_avx512(body) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Instructions::Avx2 => unsafe { x86::with_avx2(body) },
        Instructions::Portable => body(),
    }
}

/// One vector register.
///
/// Every method needs the CPU to have the type's instructions, and pointers to be valid for the floats it moves.
pub(super) trait Lanes: Copy {
    /// Floats in a vector: a power of two, at most 16.
    const COUNT: usize;
    /// Vectors across a tile: as many as leave registers for six rows of sums.
    const ACROSS: usize;

    unsafe fn splat(value: f32) -> Self;
    /// The first `count` floats, or `COUNT` if that is fewer, and then zeros.
    unsafe fn load(from: *const f32, count: usize) -> Self;
    /// Writes the first `count` floats, or `COUNT` if that is fewer.
    unsafe fn store(self, to: *mut f32, count: usize);
    unsafe fn mul_add(self, factor: Self, sum: Self) -> Self;
    /// Floats from each in turn: the first halves, then the second halves.
    unsafe fn interleave(self, other: Self) -> [Self; 2];
}

/// Plain arrays, which the compiler keeps in NEON or SSE registers.
impl Lanes for [f32; 4] {
    const COUNT: usize = 4;
    const ACROSS: usize = if cfg!(target_arch = "aarch64") { 4 } else { 2 };

    #[inline(always)]
    unsafe fn splat(value: f32) -> Self {
        [value; 4]
    }

    #[inline(always)]
    unsafe fn load(from: *const f32, count: usize) -> Self {
        // SAFETY: the caller vouches for `count` floats.
        std::array::from_fn(|lane| if lane < count { unsafe { from.add(lane).read() } } else { 0.0 })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f32, count: usize) {
        // SAFETY: the caller vouches for `count` floats.
        unsafe { if count >= 4 { to.cast::<Self>().write(self) } else { to.copy_from(self.as_ptr(), count) } }
    }

    #[inline(always)]
    unsafe fn mul_add(self, factor: Self, sum: Self) -> Self {
        // Where there is no fused instruction, `mul_add` is a slow library call.
        std::array::from_fn(|lane| match cfg!(target_arch = "aarch64") {
            true => self[lane].mul_add(factor[lane], sum[lane]),
            false => self[lane] * factor[lane] + sum[lane],
        })
    }

    #[inline(always)]
    unsafe fn interleave(self, other: Self) -> [Self; 2] {
        [[self[0], other[0], self[1], other[1]], [self[2], other[2], self[3], other[3]]]
    }
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_op_in_unsafe_fn, reason = "each method is a few intrinsics under the trait's one contract")]
pub(super) mod x86 {
    use std::arch::x86_64::*;

    use super::Lanes;

    #[target_feature(enable = "avx512f")]
    pub fn with_avx512(body: impl FnOnce()) {
        body();
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn with_avx2(body: impl FnOnce()) {
        body();
    }

    impl Lanes for __m512 {
        const COUNT: usize = 16;
        const ACROSS: usize = 4;

        #[inline(always)]
        unsafe fn splat(value: f32) -> Self {
            _mm512_set1_ps(value)
        }

        #[inline(always)]
        unsafe fn load(from: *const f32, count: usize) -> Self {
            if count >= 16 { _mm512_loadu_ps(from) } else { _mm512_maskz_loadu_ps((1 << count) - 1, from) }
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut f32, count: usize) {
            if count >= 16 { _mm512_storeu_ps(to, self) } else { _mm512_mask_storeu_ps(to, (1 << count) - 1, self) }
        }

        #[inline(always)]
        unsafe fn mul_add(self, factor: Self, sum: Self) -> Self {
            _mm512_fmadd_ps(self, factor, sum)
        }

        #[inline(always)]
        unsafe fn interleave(self, other: Self) -> [Self; 2] {
            let first = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let second = _mm512_add_epi32(first, _mm512_set1_epi32(8));
            [_mm512_permutex2var_ps(self, first, other), _mm512_permutex2var_ps(self, second, other)]
        }
    }

    #[inline(always)]
    unsafe fn first_lanes(count: usize) -> __m256i {
        _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
    }

    impl Lanes for __m256 {
        const COUNT: usize = 8;
        const ACROSS: usize = 2;

        #[inline(always)]
        unsafe fn splat(value: f32) -> Self {
            _mm256_set1_ps(value)
        }

        #[inline(always)]
        unsafe fn load(from: *const f32, count: usize) -> Self {
            if count >= 8 { _mm256_loadu_ps(from) } else { _mm256_maskload_ps(from, first_lanes(count)) }
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut f32, count: usize) {
            if count >= 8 { _mm256_storeu_ps(to, self) } else { _mm256_maskstore_ps(to, first_lanes(count), self) }
        }

        #[inline(always)]
        unsafe fn mul_add(self, factor: Self, sum: Self) -> Self {
            _mm256_fmadd_ps(self, factor, sum)
        }

        #[inline(always)]
        unsafe fn interleave(self, other: Self) -> [Self; 2] {
            let (low, high) = (_mm256_unpacklo_ps(self, other), _mm256_unpackhi_ps(self, other));
            [_mm256_permute2f128_ps(low, high, 0x20), _mm256_permute2f128_ps(low, high, 0x31)]
        }
    }
}
