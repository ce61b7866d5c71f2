//! Keeps training away from subnormal floats, each of which costs some CPUs over a hundred cycles.
//!
//! Weights, gradients and moving averages that decay would reach them. Rust does not allow the CPU's flush-to-zero mode,
//! so the kernels store zero in place of a negligible number.

/// Far below Adam's epsilon, yet so large that a product of two, and the rounding error of their sum, are normal floats.
pub(super) const NEGLIGIBLE: f32 = 1e-15;

/// Zero for a negligible number. NaN stays NaN, so that divergence shows.
#[inline(always)]
pub(super) fn flush(value: f32) -> f32 {
    if value.abs() < NEGLIGIBLE { 0.0 } else { value }
}

/// As [`flush`], for an optimizer's moving averages. They hold squares, and the decay of weights that are tiny already.
#[inline(always)]
pub(super) fn flush_average(value: f32) -> f32 {
    if value.abs() < NEGLIGIBLE * NEGLIGIBLE { 0.0 } else { value }
}
