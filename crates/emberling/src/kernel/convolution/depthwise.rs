//! Depthwise convolution: each filter reads one channel, so a block of neighbouring channels goes through the taps together.
//!
//! A list gives the offset of each tap from the window's corner. It is the same for all windows inside the input, and is
//! made anew only at the edges.

use super::codes;
use crate::geometry::{Corner, Geometry};
use crate::kernel::filters::Filters;
use crate::kernel::tensors::Tensors;
use crate::kernel::unroll::unroll;
use crate::kernel::{self, bytes};
use crate::layout::Layout;
use crate::view::{view, view_mut};

/// The words of scratch memory that [`run`] needs: the sums, the list with one entry to spare, and a pixel of padding.
/// A kernel with a plane needs that instead.
pub(crate) fn scratch_words(filters: &Filters, _: Layout) -> usize {
    let words = filters.order.padded + filters.order.inputs + 1 + filters.order.padded / 4;
    filters.order.plane.map_or(words, |(_, plane)| words.max(plane))
}

/// Runs a depthwise convolution in any layout.
#[inline(always)]
pub(crate) fn run(filters: &Filters, _: Layout, tensors: &mut Tensors, work: &mut [u32]) -> Option<()> {
    const LANES: usize = Layout::NATIVE.lanes();
    #[cfg(kernel = "dsp")]
    if filters.order.plane.is_some() {
        return super::planar::run(filters, tensors, work);
    }
    if filters.order.lanes != LANES {
        // Only a computer runs the layouts of other cores, which have the other of the two widths.
        const OTHER: usize = if LANES == 4 { 16 } else { 4 };
        return if cfg!(target_os = "none") { None } else { run_in::<OTHER>(filters, tensors, work) };
    }
    kernel::vectorized(
        #[inline(always)]
        || run_in::<LANES>(filters, tensors, work),
    )
}

#[inline(always)]
fn run_in<const LANES: usize>(filters: &Filters, tensors: &mut Tensors, mut work: &mut [u32]) -> Option<()> {
    let (geometry, padded) = (&filters.geometry, filters.order.padded);
    let (sums, list) = (view_mut(work.split_off_mut(..padded)?), work.split_off_mut(..filters.order.inputs + 1)?);
    let padding = view_mut(work.get_mut(..padded / 4)?);
    bytes::fill(padding, filters.padding);
    (tensors.input().len() == geometry.inputs() && geometry.is_valid()).then_some(())?;
    let (mut was_inside, mut written) = (false, 0);
    for corner in geometry.corners() {
        let (input, inside) = (tensors.input(), geometry.interior(corner));
        if inside.is_none() || !was_inside {
            // Assembly reaches the pixel of padding by its distance from the input.
            let outside = padding.as_ptr().expose_provenance().wrapping_sub(input.as_ptr().addr());
            list_taps(
                geometry,
                if inside.is_some() { [0, 0] } else { corner },
                if TUNED { outside as u32 } else { u32::MAX },
                list,
            );
        }
        was_inside = inside.is_some();
        let window = input.get(inside.unwrap_or(0)..)?;
        let done = if geometry.filters == geometry.channels {
            // SAFETY: the geometry is valid, so each offset is that of a pixel of the window, or of the padding.
            unsafe { tuned(filters, window, list, sums) }
        } else {
            0
        };
        if done < geometry.filters {
            portable::<LANES>(filters, window, list, sums, done)?;
        }
        codes::write::<LANES>(filters, sums, tensors.output(written, geometry.filters)?)?;
        written += geometry.filters;
    }
    Some(())
}

/// Lists the offsets of the taps at `corner`, with `outside` for those past an edge.
#[inline(never)]
fn list_taps(geometry: &Geometry, [top, left]: Corner, outside: u32, list: &mut [u32]) {
    let (Geometry { down, across, .. }, mut list) = (geometry, list);
    let step = across.dilation * geometry.channels;
    for row in 0..down.window {
        let (row, mut column) = (down.pixel(top, row), left as usize);
        let (width, mut offset) = (if row < down.input { across.input } else { 0 }, geometry.offset(row, column));
        for entry in list.split_off_mut(..across.window).unwrap_or_default() {
            *entry = if column < width { offset as u32 } else { outside };
            (column, offset) = (column.wrapping_add(across.dilation), offset.wrapping_add(step));
        }
    }
}

const TUNED: bool = cfg!(any(kernel = "armv6m", kernel = "dsp", kernel = "helium"));

/// Finds the sums of as many filters as this core's assembly takes, and says how many.
///
/// # Safety
/// At each offset in the list but the last lies a code for each filter.
#[inline(always)]
#[cfg_attr(not(any(kernel = "armv6m", kernel = "dsp", kernel = "helium")), expect(unused_variables))]
unsafe fn tuned(filters: &Filters, window: &[u8], list: &[u32], sums: &mut [i32]) -> usize {
    let count = if TUNED { filters.geometry.filters & !3 } else { 0 };
    #[cfg(any(kernel = "armv6m", kernel = "dsp", kernel = "helium"))]
    if count > 0 {
        let (window, list, taps) = (window.as_ptr(), list.as_ptr(), filters.order.inputs);
        let (weights, biases) = (filters.weights.as_ptr(), filters.biases.as_ptr());
        let pixel = Pixel { window, list, taps, weights, biases, sums: sums.as_mut_ptr(), blocks: count / 4 };
        // SAFETY: as the caller promises, and the filters have the weights and the biases for these blocks.
        unsafe {
            cfg_select! {
                kernel = "armv6m" => { super::armv6m::depthwise(&pixel) }
                kernel = "dsp" => { super::dsp::depthwise(&pixel) }
                _ => { super::helium::depthwise(&pixel) }
            }
        }
    }
    count
}

/// What assembly needs to find the sums of one pixel, in `blocks` of four. There is at least one block, and one tap.
#[cfg(any(kernel = "armv6m", kernel = "dsp", kernel = "helium"))]
pub(super) struct Pixel {
    pub window: *const u8,
    /// An offset from the window for each tap, and one more word.
    pub list: *const u32,
    pub taps: usize,
    pub weights: *const u32,
    pub biases: *const i32,
    pub sums: *mut i32,
    pub blocks: usize,
}

/// Finds the sums from filter number `first` on, which starts a block. An offset past the window means padding.
#[cfg_attr(any(kernel = "armv6m", kernel = "dsp", kernel = "helium"), inline(never))]
#[cfg_attr(not(any(kernel = "armv6m", kernel = "dsp", kernel = "helium")), inline(always))]
fn portable<const LANES: usize>(
    filters: &Filters,
    window: &[u8],
    list: &[u32],
    sums: &mut [i32],
    first: usize,
) -> Option<()> {
    let (Geometry { channels, filters: count, .. }, list) = (filters.geometry, list.split_last()?.1);
    let mut weights = view::<_, i16>(filters.weights).as_chunks::<LANES>().0.get(first / LANES * list.len()..)?;
    let blocks = sums.as_chunks_mut::<LANES>().0.iter_mut().zip(filters.biases.as_chunks::<LANES>().0);
    for (block, (sums, biases)) in blocks.enumerate().skip(first / LANES) {
        let (mut totals, first) = (*biases, block * LANES);
        for (&offset, weights) in list.iter().zip(weights.split_off(..list.len())?) {
            let codes = match window.get(offset as usize..).filter(|pixel| !pixel.is_empty()) {
                None => [filters.padding; LANES],
                Some(pixel) => match pixel.get(first..).and_then(<[u8]>::first_chunk) {
                    // Lanes past the last channel have weights of zero.
                    Some(codes) if count == channels => *codes,
                    _ => spread(pixel, first, count.checked_div(channels)?)?,
                },
            };
            unroll::<LANES>(
                #[inline(always)]
                |lane| totals[lane] = totals[lane].wrapping_add(i32::from(codes[lane]) * i32::from(weights[lane])),
            );
        }
        *sums = totals;
    }
    Some(())
}

/// The code that each filter of a block reads, where `multiplier` neighbouring filters share a channel.
#[inline(never)]
fn spread<const LANES: usize>(pixel: &[u8], first: usize, multiplier: usize) -> Option<[u8; LANES]> {
    let (mut codes, mut channel, mut used) =
        ([0; LANES], first.checked_div(multiplier)?, first.checked_rem(multiplier)?);
    for code in &mut codes {
        *code = pixel.get(channel).copied().unwrap_or(0);
        (channel, used) = if used + 1 == multiplier { (channel + 1, 0) } else { (channel, used + 1) };
    }
    Some(codes)
}
