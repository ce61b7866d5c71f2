//! Four rows through one layer at once. With a dot-product instruction a single row waits for its weights, and four share
//! each load. They share few zeros, so nothing is skipped.

use core::ops::Range;

use super::integer::{self, QUAD, Unit};
use crate::kernel::layer::IntegerLayer;
use crate::view::view;

/// The rows that go together.
const ROWS: usize = 4;

/// Runs whole groups of rows, `BLOCKS` blocks at a time, and returns how many rows that was. See
/// [`crate::kernel::integer_rows`].
///
/// # Safety
/// The CPU has `U`'s instructions.
#[inline(always)]
pub(super) unsafe fn run<U: Unit, const BLOCKS: usize>(
    layer: &IntegerLayer,
    mut rows: &mut [u32],
    stride: usize,
    places: [Range<usize>; 2],
) -> Option<usize> {
    let (quads, tile_bytes) = (layer.inputs.div_ceil(QUAD), integer::tile_bytes(layer.tiling.nibbles));
    let mut done = 0;
    while stride > 0 && rows.len() / ROWS >= stride {
        let mut from = [&[][..]; ROWS];
        let mut to: [&mut [u32]; ROWS] = Default::default();
        for (from, to) in from.iter_mut().zip(&mut to) {
            let [codes, outputs] = rows.split_off_mut(..stride)?.get_disjoint_mut(places.clone()).ok()?;
            let row = codes.get_mut(..quads)?;
            // An earlier layer's bytes may follow the last code in its quad.
            *row.last_mut()? &= u32::MAX >> (8 * (QUAD * quads - layer.inputs));
            *from = row;
            *to = outputs;
        }
        let [a, b, c, d] = from;
        let entries = (0..quads).map(
            #[inline(always)]
            // SAFETY: each row has that many quads.
            |quad| (quad * tile_bytes, [a, b, c, d].map(|row| unsafe { *row.get_unchecked(quad) })),
        );
        // SAFETY: the CPU has the instructions, and the offsets are those of the layer's quads.
        unsafe { integer::blocks::<U, ROWS>(layer, BLOCKS, entries, [view(a), view(b), view(c), view(d)], to)? };
        done += ROWS;
    }
    Some(done)
}
