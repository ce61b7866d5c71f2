//! Gathers the values under a window into one vector, its *patch*, so that a convolution becomes a dense layer.

use super::bytes::{self, Rows};
use crate::geometry::{Corner, Geometry};

/// Fills `patch` with the window at `corner`, for values of `size` bytes. Each byte outside the input is `padding`.
#[inline(always)]
pub(crate) fn gather(
    geometry: &Geometry,
    size: usize,
    corner: Corner,
    (input, padding): (&[u8], u8),
    patch: &mut [u8],
) -> Option<()> {
    match geometry.interior(corner).filter(|_| geometry.across.dilation == 1) {
        Some(start) => {
            let rows = rows(geometry, size);
            bytes::copy_rows(patch, rows.bytes, input.get(start.wrapping_mul(size)..)?, rows)
        }
        None => gather_parts(geometry, size, corner, (input, padding), patch),
    }
}

/// The rows of a window that is not dilated across.
#[inline(always)]
pub(super) const fn rows(Geometry { down, across, channels, .. }: &Geometry, size: usize) -> Rows {
    let pixel = channels.wrapping_mul(size);
    let pitch = pixel.wrapping_mul(across.input * down.dilation);
    Rows { count: down.window, bytes: pixel.wrapping_mul(across.window), pitch }
}

/// For a window that is dilated, or that reaches past an edge.
#[inline(never)]
fn gather_parts(
    geometry: &Geometry,
    size: usize,
    [top, left]: Corner,
    (input, padding): (&[u8], u8),
    patch: &mut [u8],
) -> Option<()> {
    let (Geometry { down, across, .. }, whole, pixel) = (geometry, rows(geometry, size), geometry.channels * size);
    let (rows, columns) = (down.taps_inside(top), across.taps_inside(left));
    if rows.len() < down.window || columns.len() < across.window {
        bytes::fill(patch, padding);
    }
    if rows.is_empty() {
        return Some(());
    }
    // Neighbouring columns are copied together.
    let (together, mut column) = (if across.dilation == 1 { columns.len() } else { 1 }, columns.start);
    while column < columns.end {
        let from = geometry.offset(down.pixel(top, rows.start), across.pixel(left, column)).wrapping_mul(size);
        let to = (rows.start * across.window + column).wrapping_mul(pixel);
        let part = Rows { count: rows.len(), bytes: together.wrapping_mul(pixel), pitch: whole.pitch };
        bytes::copy_rows(patch.get_mut(to..)?, whole.bytes, input.get(from..)?, part)?;
        column += together;
    }
    Some(())
}
