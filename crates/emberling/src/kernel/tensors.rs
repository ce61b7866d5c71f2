//! The input and the output of a node, which may share their memory.
//!
//! A node whose input and output start at the same offset runs *in place*. It first moves its input up by its *lead*, which
//! the host chose so that no output is written over an input that is still to be read.

use crate::kernel::bytes;
use crate::view::{view, view_mut};

/// The two tensors of a node, as bytes.
pub(crate) struct Tensors<'a> {
    /// It is empty if the input lies in `own`.
    apart: &'a [u8],
    own: &'a mut [u8],
    start: usize,
    inputs: usize,
}

impl<'a> Tensors<'a> {
    /// For an input of so many bytes. If `apart` is empty, that starts `own` and is moved up by `lead` words.
    #[inline(never)]
    pub fn new(apart: &'a [u8], own: &'a mut [u32], inputs: usize, lead: usize) -> Option<Self> {
        if !apart.is_empty() {
            return Some(Self { apart: apart.get(..inputs)?, own: view_mut(own), start: 0, inputs });
        }
        bytes::move_up(own.get_mut(..lead.checked_add(inputs.div_ceil(4))?)?, lead);
        Some(Self { apart, own: view_mut(own), start: 4 * lead, inputs })
    }

    /// For a node that changes each value where it lies: its output, holding the `inputs` bytes of its input.
    #[inline(never)]
    pub fn copied(apart: &[u8], own: &'a mut [u32], inputs: usize) -> Option<&'a mut [u8]> {
        let own = view_mut(own).get_mut(..inputs)?;
        if !apart.is_empty() {
            bytes::copy(own, apart)?;
        }
        Some(own)
    }

    #[inline(always)]
    pub fn input(&self) -> &[u8] {
        if !self.apart.is_empty() {
            return self.apart;
        }
        // SAFETY: `new` found the input within `own`.
        unsafe { view::<_, u8>(self.own).get_unchecked(self.start..self.start + self.inputs) }
    }

    /// So many bytes of the output, from `start` on.
    #[inline(always)]
    pub fn output(&mut self, start: usize, bytes: usize) -> Option<&mut [u8]> {
        self.own.get_mut(start..)?.get_mut(..bytes)
    }
}
