//! The loops of the integer kernel.
//!
//! Four inputs make a *quad*, which is one word of codes. A tile holds the weights from a quad to 16 outputs, and is what
//! one dot-product instruction of AVX-512 takes. The quads that are not zero are listed first. Then as many blocks as the
//! registers hold go through the list together, and are requantized without a trip through memory.

use crate::kernel::layer::IntegerLayer;
use crate::kernel::unroll::unroll;
use crate::view::view;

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
    type Tile: Copy;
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

    /// A hidden layer's codes, as the portable kernel makes them.
    unsafe fn requantize(sums: Words, multipliers: &Words) -> [u8; BLOCK];

    /// The last layer's outputs, likewise.
    unsafe fn scale(sums: Words, scales: &Words) -> [f32; BLOCK];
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
    let codes = codes.get(..layer.inputs)?;
    // SAFETY: as the caller promises. Only quads of the layer's inputs are listed.
    unsafe {
        let list = U::gather(codes, tile_bytes(layer.tiling.nibbles) as u32, work.as_chunks_mut().0)?;
        let entries = list.iter().map(
            #[inline(always)]
            |&[offset, quad]| (offset as usize, [quad]),
        );
        blocks::<U, 1>(layer, U::BLOCKS, entries, [codes], [outputs])
    }
}

/// The bytes of a tile.
#[inline(always)]
pub(super) const fn tile_bytes(nibbles: bool) -> usize {
    BLOCK * QUAD / if nibbles { 2 } else { 1 }
}

/// Works out all outputs of `ROWS` rows, taking at most `together` blocks at a time. Each entry is the offset of a tile
/// and each row's quad for it. `codes` holds what those quads hold.
///
/// # Safety
/// The CPU has `U`'s instructions, and each offset is that of a quad of the layer's inputs.
#[inline(always)]
pub(super) unsafe fn blocks<U: Unit, const ROWS: usize>(
    layer: &IntegerLayer,
    together: usize,
    entries: impl Iterator<Item = (usize, [u32; ROWS])> + Clone,
    codes: [&[u8]; ROWS],
    outputs: [&mut [u32]; ROWS],
) -> Option<()> {
    let (nibbles, count) = (layer.tiling.nibbles, layer.biases.len() / BLOCK);
    let block_bytes = tile_bytes(nibbles) * layer.inputs.div_ceil(QUAD);
    let weights = view::<_, u8>(layer.weights).get(..count * block_bytes)?.as_ptr();
    let [biases, multipliers] = [layer.biases.as_ptr(), layer.multipliers.get(..BLOCK * count)?.as_ptr()];
    let (mut targets, mut excess) = ([core::ptr::null_mut(); ROWS], [0; ROWS]);
    for (row, outputs) in outputs.into_iter().enumerate() {
        targets[row] = outputs.get_mut(..count * if layer.gives_codes { BLOCK / 4 } else { BLOCK })?.as_mut_ptr();
        if layer.tiling.unsigned {
            // SAFETY: the CPU has the instructions.
            excess[row] = (unsafe { U::total(codes[row]) } << if nibbles { 3 } else { 7 }) as i32;
        }
    }

    let mut first = 0;
    macro_rules! take {
        ($($blocks:literal),+) => {$(
            while $blocks <= together && count - first >= $blocks {
                // SAFETY: the CPU has the instructions. Each of the `count` blocks has its biases and multipliers, a tile
                // for each quad, and room in each target.
                unsafe {
                    let (entries, weights) = (entries.clone(), weights.add(first * block_bytes));
                    let sums = if nibbles {
                        multiply::<U, true, $blocks, ROWS>(entries, weights, block_bytes)
                    } else {
                        multiply::<U, false, $blocks, ROWS>(entries, weights, block_bytes)
                    };
                    unroll::<$blocks>(#[inline(always)] |index| {
                        let block = first + index;
                        let biases = biases.cast::<Words>().add(block).read();
                        let multipliers = multipliers.cast::<Words>().add(block).read();
                        unroll::<ROWS>(#[inline(always)] |row| {
                            let sums = U::complete(sums[index][row], &biases, excess[row]);
                            if layer.gives_codes {
                                targets[row].cast::<[u8; BLOCK]>().add(block).write(U::requantize(sums, &multipliers));
                            } else {
                                targets[row].cast::<[f32; BLOCK]>().add(block).write(U::scale(sums, &multipliers));
                            }
                        });
                    });
                }
                first += $blocks;
            }
        )+};
    }
    take!(8, 4, 2, 1);
    Some(())
}

/// The products of `BLOCKS` blocks and `ROWS` rows.
///
/// # Safety
/// The CPU has `U`'s instructions. The blocks start at `weights`, and each has a tile at each entry's offset.
#[inline(always)]
unsafe fn multiply<U: Unit, const NIBBLES: bool, const BLOCKS: usize, const ROWS: usize>(
    entries: impl Iterator<Item = (usize, [u32; ROWS])>,
    weights: *const u8,
    block_bytes: usize,
) -> [[U::Sums; ROWS]; BLOCKS] {
    // SAFETY: as the caller and the unit promise.
    unsafe {
        let mut sums: [[U::Sums; ROWS]; BLOCKS] = core::mem::zeroed();
        for (offset, quads) in entries {
            unroll::<BLOCKS>(
                #[inline(always)]
                |block| {
                    let tile = weights.add(block * block_bytes).add(offset);
                    let tile = if NIBBLES {
                        U::unpack(tile.cast::<U::Nibbles>().read_unaligned())
                    } else {
                        tile.cast::<U::Tile>().read_unaligned()
                    };
                    unroll::<ROWS>(
                        #[inline(always)]
                        |row| sums[block][row] = U::multiply(sums[block][row], tile, quads[row]),
                    );
                },
            );
        }
        sums
    }
}
