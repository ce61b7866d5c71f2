//! A memory-mapped register, for machines that have no peripheral access crate.

use core::marker::PhantomData;
use core::ptr;

/// A register that holds a `T`.
#[derive(Clone, Copy)]
pub struct Register<T = u32>(usize, PhantomData<T>);

impl<T: Copy> Register<T> {
    /// # Safety
    ///
    /// `address` must be that of such a register, and nothing written to it may break memory safety.
    pub const unsafe fn at(address: usize) -> Self {
        Self(address, PhantomData)
    }

    /// Reads it.
    pub fn read(self) -> T {
        // SAFETY: promised to `at`.
        unsafe { ptr::with_exposed_provenance::<T>(self.0).read_volatile() }
    }

    /// Writes it.
    pub fn write(self, value: T) {
        // SAFETY: promised to `at`.
        unsafe { ptr::with_exposed_provenance_mut::<T>(self.0).write_volatile(value) }
    }
}
