//! For any core. Each function has the conditions of its namesake in [`super`], which checks them.

use super::Rows;

#[inline(always)]
pub(super) unsafe fn copy_rows(target: *mut u8, pitch: usize, source: *const u8, rows: Rows) {
    for row in 0..rows.count {
        // SAFETY: the row lies within both.
        unsafe {
            let (target, source) = (target.add(row * pitch), source.add(row * rows.pitch));
            // Two copies of a fixed size that overlap are quicker than a call.
            let ends = |size: usize| {
                target.copy_from_nonoverlapping(source, size);
                target.add(rows.bytes - size).copy_from_nonoverlapping(source.add(rows.bytes - size), size);
            };
            match rows.bytes {
                1 => ends(1),
                2..4 => ends(2),
                4..8 => ends(4),
                8..=16 => ends(8),
                17..=32 if cfg!(not(target_os = "none")) => ends(16),
                33..=64 if cfg!(not(target_os = "none")) => ends(32),
                bytes => target.copy_from_nonoverlapping(source, bytes),
            }
        }
    }
}

#[inline(always)]
pub(super) fn fill(target: &mut [u8], byte: u8) {
    target.fill(byte);
}

#[inline(always)]
pub(super) unsafe fn move_up(words: &mut [u32], distance: usize) {
    let (count, start) = (words.len() - distance, words.as_mut_ptr());
    // SAFETY: both stretches lie within the words.
    unsafe { start.add(distance).copy_from(start, count) };
}

/// Leaves all to the caller's loop.
#[inline(always)]
pub(super) unsafe fn raise(_: &mut [u8], _: &[u8]) -> usize {
    0
}

/// Likewise.
#[inline(always)]
pub(super) unsafe fn add(_: &mut [u32], _: &[u8]) -> usize {
    0
}
