//! Dropout from a counter-based hash: any thread or device can work out any part of a mask, and all agree.

use burn::tensor::{Device, Int, Tensor};

/// One mask. The value at row-major index `i` is kept if the hash of `i` and the key reaches the threshold.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dropout {
    key: u32,
    /// Out of 2^24.
    threshold: u32,
    /// What kept values are multiplied by.
    pub(crate) gain: f32,
}

/// 2^32 over the golden ratio, which spreads the counter.
const SPREAD: u32 = 0x9e37_79b1;
/// The shifts and factors of Chris Wellons's public-domain `lowbias32`, less its last shift, which only mixes low bits.
const ROUNDS: [(u32, u32); 2] = [(16, 0x7feb_352d), (15, 0x846c_a68b)];

impl Dropout {
    pub(crate) fn new(share: f64, key: u32) -> Self {
        Self { key, threshold: (share * f64::from(1 << 24)) as u32, gain: (1.0 / (1.0 - share)) as f32 }
    }

    #[inline(always)]
    pub(crate) fn keeps(self, index: u32) -> bool {
        let mut hash = index.wrapping_mul(SPREAD).wrapping_add(self.key);
        for (shift, factor) in ROUNDS {
            hash = (hash ^ (hash >> shift)).wrapping_mul(factor);
        }
        hash >> 8 >= self.threshold
    }

    /// The same mask in tensor operations: zero for each dropped value, and the gain for the others.
    pub(crate) fn factors(self, [rows, width]: [usize; 2], device: &Device) -> Tensor<2> {
        // Burn's integers are signed, so each shift is followed by a mask.
        let shifted = |hash: Tensor<1, Int>, by: u32| {
            hash.bitwise_right_shift_scalar(by as i32).bitwise_and_scalar((u32::MAX >> by) as i32)
        };
        let counter = Tensor::arange(0..(rows * width) as i64, device);
        let mut hash = counter.mul_scalar(SPREAD as i32).add_scalar(self.key as i32);
        for (shift, factor) in ROUNDS {
            hash = hash.clone().bitwise_xor(shifted(hash, shift)).mul_scalar(factor as i32);
        }
        shifted(hash, 8).greater_equal_elem(self.threshold as i32).float().mul_scalar(self.gain).reshape([rows, width])
    }
}
