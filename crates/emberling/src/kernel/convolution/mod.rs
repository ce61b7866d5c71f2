//! The arithmetic of integer convolutions. A pixel's sums come first, and [`codes`] then rescales them.
//!
//! A plain convolution gathers each window into a patch, and gives that to the core's dense kernel. The Cortex-M4 and
//! computers gain from taking several pixels together, and have kernels for that. A [`depthwise`] one reads the input
//! where it lies.

#[cfg(kernel = "armv6m")]
mod armv6m;
mod codes;
pub(crate) mod depthwise;
#[cfg(kernel = "dsp")]
mod dsp;
#[cfg(kernel = "helium")]
mod helium;
#[cfg(kernel = "dsp")]
mod paired;
#[cfg(kernel = "dsp")]
mod planar;

use super::filters::Filters;
use super::tensors::Tensors;
use super::{patch, scratch};
use crate::geometry::Corner;
use crate::layout::Layout;
use crate::view::view_mut;

/// The pixels that a computer takes together.
pub(super) const TOGETHER: usize = 4;

/// The words of scratch memory that [`run`] needs.
pub(crate) fn scratch_words(filters: &Filters, layout: Layout) -> usize {
    let (sums, patch) = (filters.order.padded, filters.order.inputs.div_ceil(4));
    match layout {
        // Two patches, as bytes and as halfwords.
        _ if filters.order.is_paired => sums + 2 * patch + 4 * patch,
        Layout::Neon | Layout::Avx2 => TOGETHER * (sums + patch),
        _ => sums + patch_words(filters) + scratch::integer_words(layout, filters.order.inputs),
    }
}

/// A patch needs no copy if each window is a stretch of the input.
#[inline(always)]
fn is_in_one_piece(Filters { geometry, .. }: &Filters) -> bool {
    let ([top, left], [down, across]) =
        ([geometry.down.before, geometry.across.before], [geometry.down, geometry.across]);
    let last = [down.start(down.output.wrapping_sub(1)), across.start(across.output.wrapping_sub(1))];
    (top, left, down.window, across.dilation) == (0, 0, 1, 1) && geometry.interior(last).is_some()
}

#[inline(always)]
fn patch_words(filters: &Filters) -> usize {
    if is_in_one_piece(filters) { 0 } else { filters.order.inputs.div_ceil(4) }
}

/// Runs a plain convolution whose weights are in `layout`.
#[inline(always)]
pub(crate) fn run(filters: &Filters, layout: Layout, tensors: &mut Tensors, work: &mut [u32]) -> Option<()> {
    if layout != Layout::NATIVE {
        return run_foreign(filters, tensors, work);
    }
    #[cfg(kernel = "dsp")]
    if filters.order.is_paired {
        return paired::run(filters, tensors, work);
    }
    cfg_select! {
        any(kernel = "neon", kernel = "avx2") => { super::vector::convolve(filters, tensors, work) }
        _ => {
            let layer = filters.layer()?;
            by_pixel(filters, tensors, work, |patch, work| super::native::sums(&layer, patch, work).map(drop))
        }
    }
}

/// For weights in the layout of another kind of core.
#[inline(never)]
fn run_foreign(filters: &Filters, tensors: &mut Tensors, work: &mut [u32]) -> Option<()> {
    let plain = filters.layer().filter(|layer| layer.tiling.block == 1);
    by_pixel(filters, tensors, work, |patch, work| {
        if let Some(layer) = &plain {
            return super::portable::sums(layer, patch, work);
        }
        for (filter, (sum, &bias)) in view_mut(work).iter_mut().zip(filters.biases).enumerate() {
            let nonzero = patch.iter().enumerate().filter(|&(_, &code)| code != 0);
            let products = nonzero.map(|(input, &code)| i32::from(filters.weight(filter, input)) * i32::from(code));
            *sum = products.fold(bias, i32::wrapping_add);
        }
        Some(())
    })
}

/// `sums` leaves the sums of a patch at the start of the memory that it is given.
#[inline(always)]
fn by_pixel(
    filters: &Filters,
    tensors: &mut Tensors,
    work: &mut [u32],
    mut sums: impl FnMut(&[u8], &mut [u32]) -> Option<()>,
) -> Option<()> {
    let (geometry, (room, work)) = (&filters.geometry, work.split_at_mut_checked(patch_words(filters))?);
    let (room, mut written) = (view_mut(room), 0);
    for corner in geometry.corners() {
        sums(patch_at(filters, corner, tensors.input(), room)?, work)?;
        codes::write::<{ Layout::NATIVE.lanes() }>(
            filters,
            view_mut(work),
            tensors.output(written, geometry.filters)?,
        )?;
        written += geometry.filters;
    }
    Some(())
}

/// The patch at `corner`: where it lies in `input` if there is no `room`, and else gathered there.
#[inline(always)]
fn patch_at<'a>(filters: &Filters, corner: Corner, input: &'a [u8], room: &'a mut [u8]) -> Option<&'a [u8]> {
    let (geometry, [top, left]) = (&filters.geometry, corner);
    if room.is_empty() {
        return input.get(geometry.offset(top as usize, left as usize)..)?.get(..geometry.patch());
    }
    patch::gather(geometry, 1, corner, (input, filters.padding), room)?;
    room.get(..geometry.patch())
}

/// For a kernel that finds the sums of [`TOGETHER`] pixels at a time, or of one. It gets as many patches, each in whole
/// words whose last bytes may hold anything, and writes the padded sums of one after those of the other.
#[cfg(any(kernel = "neon", kernel = "avx2"))]
#[inline(always)]
pub(super) fn by_pixels(
    filters: &Filters,
    tensors: &mut Tensors,
    work: &mut [u32],
    mut sums: impl FnMut(&[&[u8]], &mut [i32]) -> Option<()>,
) -> Option<()> {
    let (geometry, padded, bytes) = (&filters.geometry, filters.order.padded, filters.order.inputs.next_multiple_of(4));
    let (totals, rooms) = work.split_at_mut_checked(TOGETHER * padded)?;
    let (totals, rooms): (&mut [i32], &mut [u8]) = (view_mut(totals), view_mut(rooms));
    let is_direct = is_in_one_piece(filters) && bytes == filters.order.inputs;
    let (mut corners, mut left, mut written) = (geometry.corners(), geometry.pixels(), 0);
    while left > 0 {
        let (count, mut patches, mut rooms) =
            (if left < TOGETHER { 1 } else { TOGETHER }, [&[][..]; TOGETHER], &mut *rooms);
        for patch in patches.iter_mut().take(count) {
            let (corner, room) = (corners.next()?, rooms.split_off_mut(..bytes)?);
            *patch = if is_direct {
                patch_at(filters, corner, tensors.input(), &mut [])?
            } else {
                patch::gather(geometry, 1, corner, (tensors.input(), filters.padding), room)?;
                room
            };
        }
        sums(patches.get(..count)?, totals)?;
        for pixel in 0..count {
            codes::write::<16>(filters, totals.get(pixel * padded..)?, tensors.output(written, geometry.filters)?)?;
            written += geometry.filters;
        }
        left -= count;
    }
    Some(())
}
