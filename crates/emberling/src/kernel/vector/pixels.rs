//! Plain convolution, with several pixels sharing each load of weights. They share few zeros, so nothing is skipped.

use super::integer::{self, BLOCK, QUAD, Unit, Words};
use crate::kernel::convolution::{self, TOGETHER};
use crate::kernel::filters::Filters;
use crate::kernel::layer::IntegerLayer;
use crate::kernel::tensors::Tensors;
use crate::kernel::unroll::unroll;
use crate::view::view;

/// Runs a convolution, at most `BLOCKS` blocks at a time.
///
/// # Safety
/// The CPU has `U`'s instructions.
#[inline(always)]
pub(super) unsafe fn run<U: Unit, const BLOCKS: usize>(filters: &Filters, tensors: &mut Tensors, work: &mut [u32]) -> Option<()> {
    let layer = filters.layer()?;
    convolution::by_pixels(
        filters,
        tensors,
        work,
        #[inline(always)]
        // SAFETY: as the caller promises.
        |patches, sums| unsafe {
            match patches.first_chunk::<TOGETHER>() {
                Some(&patches) => all_blocks::<U, TOGETHER>(&layer, BLOCKS, patches, sums),
                None => all_blocks::<U, 1>(&layer, U::BLOCKS, *patches.first_chunk()?, sums),
            }
        },
    )
}

/// Writes the padded sums of each patch, taking at most `together` blocks at a time.
///
/// # Safety
/// The CPU has `U`'s instructions.
#[inline(always)]
unsafe fn all_blocks<U: Unit, const ROWS: usize>(
    layer: &IntegerLayer,
    together: usize,
    patches: [&[u8]; ROWS],
    sums: &mut [i32],
) -> Option<()> {
    let (quads, biases) = (layer.inputs.div_ceil(QUAD), layer.biases.as_chunks::<BLOCK>().0);
    let (tile_bytes, count) = (integer::tile_bytes(false), biases.len());
    let weights = view::<_, u8>(layer.weights).get(..count * quads * tile_bytes)?.as_ptr();
    let sums: &mut [Words] = sums.as_chunks_mut().0.get_mut(..ROWS * count)?;
    let mut excess = [0; ROWS];
    for (patch, excess) in patches.iter().zip(&mut excess) {
        let patch = patch.get(..QUAD * quads)?;
        // SAFETY: the CPU has the instructions.
        *excess = if layer.tiling.unsigned { (unsafe { U::total(patch) } << 7) as i32 } else { 0 };
    }
    let mut first = 0;
    macro_rules! take {
        ($($blocks:literal),+) => {$(
            while $blocks <= together && count - first >= $blocks {
                // SAFETY: the CPU has the instructions. Each of the `count` blocks has its biases, a tile for each quad,
                // and room for each row's sums. Each patch has those quads.
                unsafe {
                    let mut found: [[U::Sums; ROWS]; $blocks] = core::mem::zeroed();
                    for quad in 0..quads {
                        unroll::<$blocks>(#[inline(always)] |index| {
                            let tile = weights.cast::<U::Tile>().add((first + index) * quads + quad).read_unaligned();
                            unroll::<ROWS>(#[inline(always)] |row| {
                                let codes = patches[row].as_ptr().cast::<u32>().add(quad).read_unaligned();
                                found[index][row] = U::multiply_any(found[index][row], tile, codes);
                            });
                        });
                    }
                    unroll::<$blocks>(#[inline(always)] |index| unroll::<ROWS>(#[inline(always)] |row| {
                        let whole = U::complete(found[index][row], biases.get_unchecked(first + index), excess[row]);
                        *sums.get_unchecked_mut(row * count + first + index) = whole;
                    }));
                }
                first += $blocks;
            }
        )+};
    }
    take!(4, 2, 1);
    Some(())
}
