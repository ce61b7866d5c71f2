//! The list of a layer's inputs that are not zero. About half of all inputs are zero, and cost next to nothing.
//!
//! An entry is two words: the byte offset of the input's weights, and its value. After the last entry comes an offset of
//! `u32::MAX`, so that the addition which would find its weights sets the carry flag and ends a kernel's loop for free.

use super::scratch::{LIST_ENTRIES, list_words};

/// A pass ends when its list has room for fewer inputs than this.
const LEAST_ROOM: usize = 16;

/// Lists `inputs` in `work`, and calls `accumulate` with each full list and with the last, end mark included.
///
/// `gather(first, inputs, room)` writes the entries of `inputs`, which start at a multiple of four and have room for one
/// entry for each `group` of them, and returns how many it wrote. No list is empty or longer than [`LIST_ENTRIES`].
#[inline(always)]
pub(super) fn for_each_pass<T>(
    inputs: &[T],
    group: usize,
    work: &mut [u32],
    mut gather: impl FnMut(usize, &[T], &mut [[u32; 2]]) -> usize,
    mut accumulate: impl FnMut(&[[u32; 2]]) -> Option<()>,
) -> Option<()> {
    let list = work.get_mut(..list_words(inputs.len().div_ceil(group)))?.as_chunks_mut().0;
    let (mut rest, mut entries) = (inputs, 0);
    loop {
        let room = (LIST_ENTRIES - entries) * group;
        if !rest.is_empty() && room >= rest.len().min(LEAST_ROOM) {
            let (now, later) = rest.split_at_checked(if rest.len() <= room { rest.len() } else { room & !3 })?;
            let room = list.get_mut(entries..)?.get_mut(..now.len().div_ceil(group))?;
            entries += gather(inputs.len() - rest.len(), now, room);
            rest = later;
        } else if entries > 0 {
            *list.get_mut(entries)? = [u32::MAX, 0];
            accumulate(list.get(..entries + 1)?)?;
            entries = 0;
        } else {
            return Some(());
        }
    }
}

/// A `gather` for single inputs, whose weights lie `stride` bytes apart. Values whose bits are zero are left out.
#[cfg(not(any(all(target_arch = "arm", target_abi = "eabihf"), kernel = "neon", kernel = "avx2")))]
#[inline(always)]
pub(super) fn gather(first: usize, stride: usize, values: impl Iterator<Item = u32>, room: &mut [[u32; 2]]) -> usize {
    let (mut offset, size) = ((first * stride) as u32, room.len());
    let mut free = room.iter_mut();
    for value in values {
        if value != 0
            && let Some(entry) = free.next()
        {
            *entry = [offset, value];
        }
        offset += stride as u32;
    }
    size - free.len()
}

/// The same for cores with deep pipelines, on which a branch that depends on a value costs more than a wasted store.
#[cfg(any(kernel = "neon", kernel = "avx2"))]
#[inline(always)]
pub(super) fn gather(first: usize, stride: usize, values: impl Iterator<Item = u32>, room: &mut [[u32; 2]]) -> usize {
    let (mut offset, mut entries) = ((first * stride) as u32, 0);
    for value in values {
        let Some(entry) = room.get_mut(entries) else { break };
        *entry = [offset, value];
        entries += usize::from(value != 0);
        offset += stride as u32;
    }
    entries
}
