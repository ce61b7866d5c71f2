//! Noticing when f32 has lost the differences between a column's values, as it does for timestamps.

/// f32 holds every whole number up to this one.
pub(crate) const EXACT_UP_TO: f32 = 16_777_216.0;
/// A column with more steps than an 8-bit code has loses nothing that a device would see.
const ENOUGH_STEPS: f32 = 256.0;

/// Whether two of the `sorted` values are as close as f32 allows, so that others may have been rounded into one.
pub(crate) fn may_be_merged(sorted: &[f32]) -> bool {
    // Where f32 steps by exactly 1, neighbours are most likely just whole numbers.
    sorted.windows(2).any(|pair| pair[0].next_up() == pair[1] && pair[1] - pair[0] != 1.0)
}

/// Whether the `sorted` values are so large beside their differences that f32 leaves few of them apart, or none.
pub(crate) fn is_coarse(sorted: &[f32]) -> bool {
    let Some((&first, &last)) = sorted.first().zip(sorted.last()) else { return false };
    if first == last {
        return first.abs() > EXACT_UP_TO;
    }
    last - first < ENOUGH_STEPS * (last.next_up() - last) && may_be_merged(sorted)
}

/// The values that are not missing, in rising order.
pub(crate) fn sorted(values: impl IntoIterator<Item = f32>) -> Vec<f32> {
    // Integers sort faster. With a negative number's lower bits flipped, they are in the numbers' order.
    let flip = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let present = values.into_iter().filter(|value| !value.is_nan());
    let mut keys = Vec::from_iter(present.map(|value| flip(value.to_bits() as i32)));
    keys.sort_unstable();
    keys.into_iter().map(|key| f32::from_bits(flip(key) as u32)).collect()
}
