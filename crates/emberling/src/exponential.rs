//! `e` to a power, with the bits of `libm::expf` in half its flash. Stored scores pin those bits.
//!
//! 1. Split the power into `k * ln 2 + r`, with `k` whole and `r` within half of `ln 2`.
//! 2. Approximate `e^r` by the rational function of FreeBSD's and musl's `expf`.
//! 3. Multiply by `2^k` in two halves, so that only the second product can round, overflow or underflow.

/// `ln 2` in two parts. The first has few enough bits for its product with `k` to be exact.
const LN_2: [f32; 2] = [f32::from_bits(0x3f31_7200), f32::from_bits(0x35bf_be8e)];
const POLYNOMIAL: [f32; 2] = [f32::from_bits(0x3e2a_aa8f), f32::from_bits(0xbb35_5215)];
/// Below this size, `1 + power` is as close as f32 gets.
const TINY: f32 = 1.0 / 8192.0;
/// Beyond this size, the result is zero or infinite.
const HUGE: f32 = 104.0;

pub(crate) fn exp(power: f32) -> f32 {
    let size = power.abs().to_bits();
    if size <= TINY.to_bits() || size > f32::INFINITY.to_bits() {
        return 1.0 + power;
    }
    let with_sign = |size: u32| f32::from_bits(size | power.to_bits() & 1 << 31);
    let power = with_sign(size.min(HUGE.to_bits()));
    let k =
        if size <= 0x3eb1_7218 { 0 } else { (core::f32::consts::LOG2_E * power + with_sign(0.5f32.to_bits())) as i32 };
    let (high, low) = (power - k as f32 * LN_2[0], k as f32 * LN_2[1]);
    let r = high - low;
    let c = r - r * r * (POLYNOMIAL[0] + r * r * POLYNOMIAL[1]);
    let two_to = |exponent: i32| f32::from_bits(((exponent + 127) << 23) as u32);
    (1.0 + (r * c / (2.0 - c) - low + high)) * two_to(k >> 1) * two_to(k - (k >> 1))
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_gives_the_bits_of_libm() {
        let borders =
            [0, 0x3900_0000, 0x3eb1_7218, 0x3f85_1592, 0x42ae_ac50, 0x42b1_7218, 0x42cf_f1b5, 0x7f80_0000_u32];
        let near = borders.into_iter().flat_map(|border| border.saturating_sub(9)..border + 9);
        for bits in (0..1 << 31).step_by(if cfg!(miri) { 1 << 24 } else { 4099 }).chain(near) {
            for power in [f32::from_bits(bits), -f32::from_bits(bits)] {
                let (found, expected) = (super::exp(power), libm::expf(power));
                assert!(found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan(), "{power:e}");
            }
        }
    }
}
