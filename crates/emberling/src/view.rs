//! Reading a buffer as another type of element.

use bytemuck::Pod;

/// The same memory as another type. Every buffer here starts on a word, so that always works.
#[inline(always)]
pub(crate) fn view<From: Pod, To: Pod>(values: &[From]) -> &[To] {
    bytemuck::try_cast_slice(values).unwrap_or_default()
}

/// See [`view`].
#[inline(always)]
pub(crate) fn view_mut<From: Pod, To: Pod>(values: &mut [From]) -> &mut [To] {
    bytemuck::try_cast_slice_mut(values).unwrap_or_default()
}
