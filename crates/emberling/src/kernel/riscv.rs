//! The integer kernel for RV32IM.
//!
//! The sums of a block stay in registers while the list of non-zero inputs goes by, so a product costs a load, a multiply
//! and an add. A byte of int4 weights is multiplied as it stands and again shifted right, and one subtraction at the end
//! separates its two outputs.

use core::arch::asm;

use super::unroll::unroll;
use super::portable;
use super::scratch::LIST_ENTRIES;
use crate::kernel::layer::IntegerLayer;
use crate::view::{view, view_mut};

/// Outputs in a block: one register each.
const BLOCK: usize = 16;

/// See [`super::integer`].
#[inline(always)]
pub(super) fn run(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
    let (sums, work) = work.split_at_mut_checked(layer.biases.len())?;
    let sums: &mut [i32] = view_mut(sums);
    let tile_bytes = if layer.tiling.nibbles { BLOCK / 2 } else { BLOCK };
    let mut rest = codes.get(..layer.inputs)?;
    loop {
        let first = layer.inputs - rest.len();
        let codes = rest.split_off(..rest.len().min(LIST_ENTRIES))?;
        let entries = gather(first * tile_bytes, tile_bytes, codes, work.as_chunks_mut().0)?;
        // SAFETY: the offsets of a list are those of the layer's inputs.
        unsafe {
            if layer.tiling.nibbles {
                accumulate::<true>(layer, entries, first == 0, sums)?;
            } else {
                accumulate::<false>(layer, entries, first == 0, sums)?;
            }
        }
        if rest.is_empty() {
            return portable::finish(layer, sums, outputs, requantize);
        }
    }
}

/// Lists the codes that are not zero, each after the offset of its tile. With one check of the room for all of them, a
/// code costs only its load and its test.
#[inline(always)]
fn gather<'a>(mut offset: usize, stride: usize, codes: &[u8], list: &'a mut [[u32; 2]]) -> Option<&'a [[u32; 2]]> {
    let start = list.get_mut(..codes.len())?.as_mut_ptr();
    // An iterator would keep a count beside the pointer, and at times test that for null.
    let (mut end, mut codes) = (start, codes.as_ptr_range());
    // SAFETY: each code is read once, there is room for all, and the entries up to `end` are in the list.
    unsafe {
        while codes.start != codes.end {
            let code = codes.start.read();
            codes.start = codes.start.add(1);
            if code != 0 {
                end.write([offset as u32, code.into()]);
                end = end.add(1);
            }
            offset += stride;
        }
        Some(core::slice::from_raw_parts(start, end.offset_from_unsigned(start)))
    }
}

/// [`portable::requantize`] for a core with cheap branches and no minimum or maximum.
#[inline(always)]
fn requantize(sum: i32, multiplier: i32) -> u8 {
    if sum <= 0 { 0 } else { ((u64::from(sum as u32) * u64::from(multiplier as u32)) >> 32).min(255) as u8 }
}

/// Adds the products of `entries` to the biases in the first pass, and to the sums so far in later ones.
///
/// # Safety
/// Each offset is that of the tile of one of the layer's inputs.
#[inline(always)]
unsafe fn accumulate<const NIBBLES: bool>(
    layer: &IntegerLayer,
    entries: &[[u32; 2]],
    first_pass: bool,
    sums: &mut [i32],
) -> Option<()> {
    let excess = if NIBBLES { 8 * entries.iter().map(|entry| entry[1] as i32).sum::<i32>() } else { 0 };
    let block_bytes = layer.inputs * if NIBBLES { BLOCK / 2 } else { BLOCK };
    let (mut rest, mut outputs): (&[i8], _) = (view(layer.weights), layer.outputs);
    for (sums, biases) in sums.as_chunks_mut().0.iter_mut().zip(layer.biases.as_chunks().0) {
        let block;
        (block, rest) = rest.split_at_checked(block_bytes)?;
        let target = &raw mut *sums;
        let source = if first_pass { biases } else { target.cast_const() };
        // The last block is often mostly padding: a score has one output.
        let multiply = match outputs {
            ..=2 => multiply::<2, NIBBLES>,
            3..=8 => multiply::<8, NIBBLES>,
            9..=12 => multiply::<12, NIBBLES>,
            _ => multiply::<BLOCK, NIBBLES>,
        };
        // SAFETY: the block has a tile for each input, and both pointers come from references.
        unsafe { multiply(entries, block, excess, source, target) };
        outputs = outputs.saturating_sub(BLOCK);
    }
    Some(())
}

/// Sets the first `N` sums of `target` to those of `source` plus their products.
///
/// # Safety
/// A tile lies at each offset in `block`, `source` can be read, and `target` can be written. They may be the same.
#[inline(never)]
unsafe fn multiply<const N: usize, const NIBBLES: bool>(
    entries: &[[u32; 2]],
    block: &[i8],
    excess: i32,
    source: *const [i32; BLOCK],
    target: *mut [i32; BLOCK],
) {
    // While int4 products are added, a byte's lower sum carries 16 times its upper one: `sign` puts that on or takes it off.
    let carried = |sums: &[i32; BLOCK], output: usize, sign: i32| match NIBBLES && output.is_multiple_of(2) {
        true => sums[output].wrapping_add(sums[output | 1].wrapping_mul(16 * sign)),
        false => sums[output],
    };
    let mut sums = [0; BLOCK];
    unroll::<N>(
        #[inline(always)]
        |output| {
            // SAFETY: as the caller promises.
            let start = carried(unsafe { &*source }, output, 1);
            sums[output] = if NIBBLES && output.is_multiple_of(2) { start.wrapping_sub(excess) } else { start };
        },
    );
    for &[offset, code] in entries {
        let tile = block.as_ptr().wrapping_add(offset as usize);
        unroll::<N>(
            #[inline(always)]
            |output| {
                // SAFETY: the byte is within the tile.
                let byte = i32::from(unsafe { *tile.add(if NIBBLES { output / 2 } else { output }) });
                let weight = if NIBBLES && output % 2 == 1 { byte >> 4 } else { byte };
                sums[output] = sums[output].wrapping_add(weight * code as i32);
                if output % 2 == 1 {
                    // The compiler would otherwise load the whole tile first, and spill sums to make room for it.
                    // SAFETY: there is no instruction.
                    unsafe {
                        asm!("/* {} {} */", inout(reg) sums[output - 1], inout(reg) sums[output], options(nostack));
                    }
                }
            },
        );
    }
    unroll::<N>(
        #[inline(always)]
        // SAFETY: as the caller promises.
        |output| unsafe { (*target)[output] = carried(&sums, output, -1) },
    );
}
