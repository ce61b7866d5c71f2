//! Seeded numbers, and a shuffle that needs no memory.

const ROUNDS: u32 = 6;

/// Spreads every bit of `value` over the result, with the final mix of MurmurHash3.
pub(super) fn mix(mut value: u32) -> u32 {
    value = (value ^ value >> 16).wrapping_mul(0x85eb_ca6b);
    value = (value ^ value >> 13).wrapping_mul(0xc2b2_ae35);
    value ^ value >> 16
}

/// Draws from about the standard normal distribution: each is the sum of four random bytes.
pub(super) fn normal(seed: u32) -> impl FnMut() -> f32 {
    let mut state = mix(seed);
    move || {
        state = state.wrapping_add(0x9e37_79b9);
        let sum: i16 = mix(state).to_le_bytes().map(i16::from).iter().sum();
        f32::from(sum - 510) * (1.0 / 147.8)
    }
}

/// Each index below a length once, in an order that a seed decides.
#[derive(Clone, Debug, Default)]
pub struct Shuffle {
    length: u32,
    /// Counts down through the power of two that holds the length.
    left: u32,
    key: u32,
}

impl Shuffle {
    /// Starts a pass.
    pub fn new(length: u32, seed: u32) -> Self {
        Self { length, left: length.checked_next_power_of_two().unwrap_or(0), key: mix(seed) }
    }
}

impl Iterator for Shuffle {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        let mask = self.length.checked_next_power_of_two()? - 1;
        loop {
            self.left = self.left.checked_sub(1)?;
            // A Feistel network, which permutes the numbers under the mask: even and odd bits scramble each other in turn.
            let index = (1..=ROUNDS).fold(self.left, |index, round| {
                let kept = 0x5555_5555 << (round % 2);
                index ^ mix((index & kept) ^ mix(self.key.wrapping_add(round))) & !kept & mask
            });
            if index < self.length {
                return Some(index);
            }
        }
    }
}
