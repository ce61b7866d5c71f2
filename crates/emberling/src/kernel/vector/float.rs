//! The loop of the f32 kernel. A lane is an output, so each sum sees the same operations in the same order as on any
//! other core.

use crate::kernel::unroll::unroll;

/// A register of f32.
///
/// # Safety
/// It is nothing but f32 values, one after the other.
pub(super) unsafe trait Lanes: Copy {
    /// Adds `weights` times `value`, rounding the product first. The CPU must have the register.
    unsafe fn add_product(self, weights: Self, value: f32) -> Self;
}

// SAFETY: it is one f32.
unsafe impl Lanes for f32 {
    #[inline(always)]
    unsafe fn add_product(self, weights: Self, value: f32) -> Self {
        self + value * weights
    }
}

/// Adds each entry's value times its row of `weights` to `sums`: in `Wide` registers for as long as they can be filled,
/// then in `Narrow` ones, then singly.
///
/// # Safety
/// The CPU has both registers, and at each entry's offset lie as many weights as there are sums.
#[inline(always)]
pub(super) unsafe fn accumulate<Wide: Lanes, Narrow: Lanes>(entries: &[[u32; 2]], weights: &[f32], sums: &mut [f32]) {
    let mut done = 0;
    // SAFETY: as the caller promises.
    unsafe {
        blocks::<Wide, 8>(entries, weights, sums, &mut done);
        blocks::<Wide, 4>(entries, weights, sums, &mut done);
        blocks::<Wide, 2>(entries, weights, sums, &mut done);
        blocks::<Narrow, 2>(entries, weights, sums, &mut done);
        blocks::<Narrow, 1>(entries, weights, sums, &mut done);
        blocks::<f32, 2>(entries, weights, sums, &mut done);
        blocks::<f32, 1>(entries, weights, sums, &mut done);
    }
}

/// Takes `N` registers of sums at a time from `done` on, for as long as there are that many. It has the conditions of
/// [`accumulate`].
#[inline(always)]
unsafe fn blocks<L: Lanes, const N: usize>(entries: &[[u32; 2]], weights: &[f32], sums: &mut [f32], done: &mut usize) {
    let width = N * size_of::<L>() / 4;
    while let Some(block) = sums.get_mut(*done..*done + width) {
        let (block, columns) = (block.as_mut_ptr().cast::<[L; N]>(), weights.as_ptr().wrapping_add(*done));
        // SAFETY: the block is `N` registers of sums, and as many weights lie at each offset from `columns`.
        unsafe {
            let mut sums = block.read_unaligned();
            for &[offset, value] in entries {
                let row = columns.byte_add(offset as usize).cast::<L>();
                unroll::<N>(
                    #[inline(always)]
                    |at| sums[at] = sums[at].add_product(row.add(at).read_unaligned(), f32::from_bits(value)),
                );
            }
            block.write_unaligned(sums);
        }
        *done += width;
    }
}
