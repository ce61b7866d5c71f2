//! Chooses among the instruction sets of x86-64 at run time. They all read the same layout.

use core::arch::x86_64::{__m128, __m256, __m512};
use core::ops::Range;

use super::avx2::Avx2;
use super::avx512::Avx512;
use super::sse2::Sse2;
use super::{float, integer, lockstep};
use crate::kernel::layer::IntegerLayer;

pub(super) type IntegerKernel = unsafe fn(&IntegerLayer, &[u8], &mut [u32], &mut [u32]) -> Option<()>;
type BatchKernel = unsafe fn(&IntegerLayer, &mut [u32], usize, [Range<usize>; 2]) -> Option<usize>;

/// The kernels, compiled for one instruction set.
pub(super) struct Kernels {
    /// Whether this CPU and its operating system can run them. The answer is remembered.
    detected: fn() -> bool,
    pub integer: IntegerKernel,
    pub together: BatchKernel,
    pub float: unsafe fn(&[[u32; 2]], &[f32], &mut [f32]),
}

/// `$blocks` go together with several rows. It is 0 where multiplying is the limit, and skipping zeros gains more.
macro_rules! kernels {
    ($unit:ty, $blocks:literal, $floats:ty, $($feature:tt),+) => {{
        cpufeatures::new!(features, $($feature),+);
        $(#[target_feature(enable = $feature)])+
        unsafe fn integer(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
            // SAFETY: this function has the unit's features.
            unsafe { integer::run::<$unit>(layer, codes, outputs, work) }
        }
        $(#[target_feature(enable = $feature)])+
        unsafe fn together(layer: &IntegerLayer, rows: &mut [u32], stride: usize, places: [Range<usize>; 2]) -> Option<usize> {
            // SAFETY: this function has the unit's features.
            if $blocks == 0 { Some(0) } else { unsafe { lockstep::run::<$unit, $blocks>(layer, rows, stride, places) } }
        }
        $(#[target_feature(enable = $feature)])+
        unsafe fn float(entries: &[[u32; 2]], weights: &[f32], sums: &mut [f32]) {
            // SAFETY: this function has the registers, and the conditions of `accumulate`.
            unsafe { float::accumulate::<$floats, __m128>(entries, weights, sums) }
        }
        Kernels { detected: features::get, integer, together, float }
    }};
}

/// From the fastest.
const KERNELS: [Kernels; 4] = [
    kernels!(Avx512, 4, __m512, "avx512bw", "avx512vl", "avx512vnni", "popcnt"),
    kernels!(Avx2<true>, 1, __m256, "avx2", "avxvnni"),
    kernels!(Avx2<false>, 0, __m256, "avx2"),
    kernels!(Sse2, 0, __m128, "sse2"),
];

#[inline(always)]
pub(super) fn available() -> impl Iterator<Item = &'static Kernels> {
    KERNELS.iter().filter(|kernels| (kernels.detected)())
}

/// See [`crate::kernel::integer`].
#[inline(always)]
pub fn run(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
    // SAFETY: the CPU has the instructions.
    unsafe { (available().next()?.integer)(layer, codes, outputs, work) }
}

/// See [`crate::kernel::integer_rows`].
#[inline(always)]
pub fn run_together(layer: &IntegerLayer, rows: &mut [u32], stride: usize, places: [Range<usize>; 2]) -> Option<usize> {
    // SAFETY: the CPU has the instructions.
    unsafe { (available().next()?.together)(layer, rows, stride, places) }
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
