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

/// As [`flush`], for a mean of squares, whose every term may have a weight of only a thousandth.
#[inline(always)]
pub(super) fn flush_square(value: f32) -> f32 {
    if value < NEGLIGIBLE * NEGLIGIBLE * 1e-4 { 0.0 } else { value }
}
