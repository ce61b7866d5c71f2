//! The activations that TFLite Micro computes in fixed point, to the bit. Each takes an input's `steps` above its zero.
//!
//! A number is an i32 with some bits before the point. Unless a comment says otherwise there are none, so it lies within ±1.

use emberling::image::Rescale;

use super::rescale;
use crate::Result;

/// The bits after the point of an activation's input.
const FRACTION: i32 = 27;

fn times(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b) + (1 << 30)) >> 31).min(i32::MAX.into()) as i32
}

/// `x / 2^bits`, rounded half away from zero.
fn shifted_right(x: i32, bits: i32) -> i32 {
    let half = (1_i64 << bits) >> 1;
    (((i64::from(x).abs() + half) >> bits) * i64::from(x.signum())) as i32
}

fn fraction(value: f64) -> i32 {
    (value * 2_f64.powi(31)).round() as i32
}

/// `e^x` for an `x` that is not positive and has `bits` after the point. A series gives it for what `x` has beyond whole
/// quarters, and each bit of those adds a factor.
fn exponential(x: i32, bits: i32) -> i32 {
    let quarter = 1 << (bits - 2);
    let rest = (x & (quarter - 1)) - quarter;
    let near = rest.saturating_mul(1 << (31 - bits)) + (1 << 28);
    let (square, base) = (times(near, near), fraction((-0.125_f64).exp()));
    let higher = times(shifted_right(times(square, square), 2) + times(square, near), fraction(1.0 / 3.0));
    let series = base.wrapping_add(times(base, near + shifted_right(higher + square, 1)));
    let powers = (-2..=4).filter(|power| bits + power < 31 && (rest - x) >> (bits + power) & 1 == 1);
    if x == 0 {
        i32::MAX
    } else {
        powers.fold(series, |product, power| times(product, fraction((-2_f64.powi(power)).exp())))
    }
}

/// `2 / (1 + x)` with two bits before the point, by three of Newton's steps.
fn twice_reciprocal(x: i32) -> i32 {
    let half = ((i64::from(x) + i64::from(i32::MAX) + 1) / 2) as i32;
    let start = fraction(48.0 / 17.0 / 4.0) + times(half, fraction(-32.0 / 17.0 / 4.0));
    (0..3).fold(start, |guess, _| guess + times(guess, (1 << 29) - times(half, guess)).saturating_mul(4))
}

/// The input in fixed point, unless it is so far from zero that the result saturates.
fn input(steps: i32, scale: f32) -> Result<Option<i32>> {
    let factor = rescale(f64::from(scale) * 2_f64.powi(FRACTION).min(9.9e8 / f64::from(scale)))?;
    let radius = (15.0 * 2_f64.powi(FRACTION - factor.exponent)).floor();
    Ok((f64::from(steps.abs()) < radius).then(|| factor.apply(steps)))
}

/// In 256ths.
pub(super) fn sigmoid(steps: i32, scale: f32) -> Result<i32> {
    let Some(x) = input(steps, scale)? else { return Ok(if steps > 0 { 255 } else { 0 }) };
    let upper = twice_reciprocal(exponential(-x.abs(), FRACTION)).saturating_mul(2);
    Ok(shifted_right([i32::MAX - upper, 1 << 30, upper][(x.signum() + 1) as usize], 23))
}

/// In 128ths.
pub(super) fn tanh(steps: i32, scale: f32) -> Result<i32> {
    let Some(x) = input(steps, scale)? else { return Ok(if steps > 0 { 127 } else { -128 }) };
    let size = (twice_reciprocal(exponential(-x.abs(), FRACTION - 1)) - (1 << 29)).saturating_mul(4);
    Ok(shifted_right(size * x.signum(), 24))
}

/// In steps of `output`. Its numbers have 16 bits.
pub(super) fn hard_swish(steps: i32, scale: f32, output: f32) -> Result<i32> {
    let short = |factor: f32| {
        rescale(factor.into())
            .map(|Rescale { multiplier, exponent }| (multiplier.saturating_add(1 << 15) >> 16, exponent))
    };
    let held = |x: i64| x.clamp(i16::MIN.into(), i16::MAX.into()) as i32;
    let times = |a: i32, b: i32| held((i64::from(a * b) + (1 << 14)) >> 15);
    let (fine, fine_scale) = (steps << 7, scale / 128.0);
    let ((multiplier, exponent), (ramp_multiplier, ramp_exponent)) =
        (short(fine_scale / output)?, short(fine_scale / (3.0 / 32768.0))?);
    // The ramp goes from -1 at an input of -3, to 1 at 3.
    let ramp = times(held(i64::from(fine) << (ramp_exponent - 1).max(0)), ramp_multiplier);
    let ramp = if ramp_exponent > 0 { held(2 * i64::from(ramp)) } else { shifted_right(ramp, -ramp_exponent) };
    Ok(shifted_right(((ramp + (1 << 15)) >> 1) * times(fine, multiplier) / (1 << 15), (-exponent).max(0)))
}
