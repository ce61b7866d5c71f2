//! The loops of the integer kernel.
//!
//! Four inputs make a *quad*, which is one word of codes. A tile holds the weights from a quad to 16 outputs, and is what
//! one dot-product instruction of AVX-512 takes. The quads that are not zero are listed first. Then as many blocks as the
//! registers hold go through the list together, and are requantized without a trip through memory.

use crate::image::IntegerLayer;
use crate::kernel::portable;
use crate::kernel::unroll::unroll;
use crate::scorer::{view, view_mut};

/// Outputs in a block.
pub(super) const BLOCK: usize = 16;
/// Inputs in a quad.
pub(super) const QUAD: usize = 4;

/// The byte offset of a quad's tile within its block, and its codes.
pub(super) type Entry = [u32; 2];

/// One word for each output of a block.
pub(super) type Words = [i32; BLOCK];

/// What the loops need of an instruction set. Every function may be called only on a CPU that has it.
///
/// # Safety
/// `Tile` is 64 bytes and `Nibbles` 32, and any bits are valid for them and for `Sums`. `gather` lists only offsets of
/// quads of its codes.
pub(super) unsafe trait Unit {
    /// The most blocks whose sums fit in the registers: 1, 2, 4 or 8.
    const BLOCKS: usize;
    /// A block's sums, perhaps in parts.
    type Sums: Copy;
    /// A tile, with a byte for each weight.
    type Tile;
    /// A tile of int4 weights.
    type Nibbles;

    /// Lists the quads of `codes` that are not zero, whose tiles lie `stride` bytes apart.
    #[inline(always)]
    unsafe fn gather<'a>(codes: &[u8], stride: u32, list: &'a mut [Entry]) -> Option<&'a [Entry]> {
        gather(codes, stride, list, |quad| [quad])
    }

    /// The sum of `codes`.
    #[inline(always)]
    unsafe fn total(codes: &[u8]) -> u32 {
        codes.iter().map(|&code| u32::from(code)).sum()
    }

    /// Gives each int4 weight a byte, in the same order.
    unsafe fn unpack(nibbles: Self::Nibbles) -> Self::Tile;

    /// Adds the products of a listed quad and its tile.
    unsafe fn multiply(sums: Self::Sums, tile: Self::Tile, quad: u32) -> Self::Sums;

    /// Each output's whole sum, plus its bias, less `excess`.
    unsafe fn complete(sums: Self::Sums, biases: &Words, excess: i32) -> Words;

    /// [`portable::requantize`] for a block.
    unsafe fn requantize(sums: Words, multipliers: &Words) -> [u8; BLOCK];
}

/// Lists the `parts` of each quad that are not zero. No branch depends on the codes, as none could be predicted.
#[inline(always)]
pub(super) fn gather<'a, const PARTS: usize>(
    codes: &[u8],
    stride: u32,
    list: &'a mut [Entry],
    parts: impl Fn(u32) -> [u32; PARTS],
) -> Option<&'a [Entry]> {
    let start = list.get_mut(..PARTS * codes.len().div_ceil(QUAD))?.as_mut_ptr();
    let (mut end, mut offset) = (start, 0);
    let mut push = |quad: u32| {
        for part in parts(quad) {
            // SAFETY: there is room for every part of every quad.
            unsafe {
                end.write([offset, part]);
                end = core::hint::select_unpredictable(part != 0, end.add(1), end);
            }
        }
        offset += stride;
    };
    let (quads, tail) = codes.as_chunks::<QUAD>();
    let (fours, quads) = quads.as_chunks::<4>();
    for four in fours {
        unroll::<4>(
            #[inline(always)]
            |index| push(u32::from_le_bytes(four[index])),
        );
    }
    quads.iter().for_each(|quad| push(u32::from_le_bytes(*quad)));
    if !tail.is_empty() {
        push(tail.iter().rfold(0, |quad, &code| quad << 8 | u32::from(code)));
    }
    // SAFETY: the end only moved forward, within the list.
    list.get(..unsafe { end.offset_from_unsigned(start) })
}

/// See [`crate::kernel::integer`].
///
/// # Safety
/// The CPU has `U`'s instructions.
#[inline(always)]
pub(super) unsafe fn run<U: Unit>(
    layer: &IntegerLayer,
    codes: &[u8],
    outputs: &mut [u32],
    work: &mut [u32],
) -> Option<()> {
    // SAFETY: as the caller promises.
    unsafe {
        if layer.tiling.nibbles {
            run_at::<U, true>(layer, codes, outputs, work)
        } else {
            run_at::<U, false>(layer, codes, outputs, work)
        }
    }
}

/// [`run`] at one precision, with the same condition.
#[inline(always)]
unsafe fn run_at<U: Unit, const NIBBLES: bool>(
    layer: &IntegerLayer,
    codes: &[u8],
    outputs: &mut [u32],
    work: &mut [u32],
) -> Option<()> {
    let codes = codes.get(..layer.inputs)?;
    let (biases, multipliers) = (layer.biases.as_chunks().0, layer.multipliers.as_chunks().0);
    let tile_bytes = BLOCK * QUAD / if NIBBLES { 2 } else { 1 };
    let (count, block_bytes) = (biases.len(), tile_bytes * codes.len().div_ceil(QUAD));
    let (sums, list) = work.split_at_mut_checked(BLOCK * count)?;
    let weights = view::<_, u8>(layer.weights).get(..count * block_bytes)?.as_ptr();
    let multipliers = multipliers.get(..count)?.as_ptr();
    let target = if layer.hidden { outputs.get_mut(..BLOCK / 4 * count)? } else { &mut *sums }.as_mut_ptr();

    // SAFETY: the CPU has the instructions. Each of the `count` blocks has its biases, multipliers and room for its
    // results, and a tile for each quad that can be listed.
    unsafe {
        let entries = U::gather(codes, tile_bytes as u32, list.as_chunks_mut().0)?;
        let excess = if layer.tiling.unsigned { U::total(codes) << if NIBBLES { 3 } else { 7 } } else { 0 } as i32;
        let mut first = 0;
        macro_rules! blocks {
            ($($together:literal),+) => {$(
                while $together <= U::BLOCKS && count - first >= $together {
                    let sums = multiply::<U, NIBBLES, $together>(entries, weights.add(first * block_bytes), block_bytes);
                    unroll::<$together>(#[inline(always)] |index| {
                        let block = first + index;
                        let sums = U::complete(sums[index], biases.get_unchecked(block), excess);
                        if layer.hidden {
                            target.cast::<[u8; BLOCK]>().add(block).write(U::requantize(sums, &*multipliers.add(block)));
                        } else {
                            target.cast::<Words>().add(block).write(sums);
                        }
                    });
                    first += $together;
                }
            )+};
        }
        blocks!(8, 4, 2, 1);
    }
    if layer.hidden { Some(()) } else { portable::finish_last(layer, view_mut(sums), outputs) }
}

/// The products of `N` blocks.
///
/// # Safety
/// The CPU has `U`'s instructions. The blocks start at `weights`, and each has a tile at each entry's offset.
#[inline(always)]
unsafe fn multiply<U: Unit, const NIBBLES: bool, const N: usize>(
    entries: &[Entry],
    weights: *const u8,
    block_bytes: usize,
) -> [U::Sums; N] {
    // SAFETY: as the caller and the unit promise.
    unsafe {
        let mut sums: [U::Sums; N] = core::mem::zeroed();
        for &[offset, quad] in entries {
            unroll::<N>(
                #[inline(always)]
                |block| {
                    let tile = weights.add(block * block_bytes).add(offset as usize);
                    let tile = if NIBBLES {
                        U::unpack(tile.cast::<U::Nibbles>().read_unaligned())
                    } else {
                        tile.cast::<U::Tile>().read_unaligned()
                    };
                    sums[block] = U::multiply(sums[block], tile, quad);
                },
            );
        }
        sums
    }
}
