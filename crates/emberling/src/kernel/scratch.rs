//! The scratch memory that the dense kernels need.

use crate::layout::Layout;

/// The most entries in a list of non-zero inputs. A wider layer takes several passes, which bounds the RAM.
pub(super) const LIST_ENTRIES: usize = 128;

/// The words of a list for up to `entries` non-zero inputs: two for each, and two for the end mark.
pub(crate) const fn list_words(entries: usize) -> usize {
    2 * if entries < LIST_ENTRIES { entries } else { LIST_ENTRIES } + 2
}

/// The words of the DSP kernel's list: at most two for each pair of inputs, up to a limit, and room for one more stretch.
pub(super) const fn stretch_words(inputs: usize) -> usize {
    (if inputs < 384 { inputs } else { 384 }) + 20
}

/// The words that the integer kernel of `layout` needs, beside one sum for each padded output.
#[inline(always)]
pub(crate) const fn integer_words(layout: Layout, inputs: usize) -> usize {
    match layout {
        Layout::ArmV6m | Layout::RiscV => list_words(inputs),
        Layout::Dsp => stretch_words(inputs),
        Layout::Neon => 2 * inputs.div_ceil(4),
        // AVX2 may list four inputs twice, and AVX-512 writes eight entries at a time.
        Layout::Avx2 => 2 * (2 * inputs.div_ceil(4) + 8),
        Layout::Portable | Layout::Helium => 0,
    }
}
