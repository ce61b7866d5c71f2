//! embedded-storage for the flash that a program leaves free.

use core::ops::Range;
use core::{ptr, slice};

use embedded_storage::nor_flash::{self, ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};
use emberling_device::{Flash, RamFlash};
use emberling_startup::SpareFlash;

/// Changes memory-mapped flash.
pub trait Controller {
    /// The bytes of one erase.
    const PAGE_BYTES: usize;
    /// The bytes of the smallest write.
    const WRITE_BYTES: usize;

    /// # Safety
    ///
    /// `address` must be the start of a page that nothing uses.
    unsafe fn erase(&mut self, address: usize);

    /// # Safety
    ///
    /// `address` and `bytes` must make whole writes, to flash that nothing uses.
    unsafe fn write(&mut self, address: usize, bytes: &[u8]);
}

/// Whole pages behind a controller. Offsets count from the first.
pub struct Pages<C> {
    controller: C,
    addresses: Range<usize>,
}

/// Hands `spare` to the server.
pub fn behind<C: Controller>(controller: C, spare: SpareFlash) -> Flash<Pages<C>> {
    let addresses = spare.into_pages(C::PAGE_BYTES);
    let (mapped, bytes) = (ptr::with_exposed_provenance(addresses.start), addresses.len());
    // SAFETY: `spare` was the sole right to these pages, which only the driver now changes.
    unsafe { Flash::new(Pages { controller, addresses }, 0, mapped, bytes) }
}

/// Hands `spare` to the server, on a machine whose "flash" is RAM.
///
/// # Safety
///
/// Plain stores must work there.
pub unsafe fn in_ram(spare: SpareFlash) -> Flash<RamFlash> {
    let addresses = spare.into_pages(RamFlash::ERASE_SIZE);
    // SAFETY: `spare` was the sole right to this memory.
    Flash::in_ram(unsafe {
        slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(addresses.start), addresses.len())
    })
}

impl<C> ErrorType for Pages<C> {
    type Error = NorFlashErrorKind;
}

impl<C: Controller> ReadNorFlash for Pages<C> {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        nor_flash::check_read(self, offset, bytes.len())?;
        for (address, byte) in (self.addresses.start + offset as usize..).zip(bytes) {
            // SAFETY: the range was just checked, and is mapped.
            *byte = unsafe { ptr::with_exposed_provenance::<u8>(address).read_volatile() };
        }
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.addresses.len()
    }
}

impl<C: Controller> NorFlash for Pages<C> {
    const WRITE_SIZE: usize = C::WRITE_BYTES;
    const ERASE_SIZE: usize = C::PAGE_BYTES;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        nor_flash::check_erase(self, from, to)?;
        for page in from as usize / C::PAGE_BYTES..to as usize / C::PAGE_BYTES {
            // SAFETY: the page was just checked to be one of ours.
            unsafe { self.controller.erase(self.addresses.start + page * C::PAGE_BYTES) };
        }
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        nor_flash::check_write(self, offset, bytes.len())?;
        // SAFETY: the range was just checked to be ours, and aligned.
        unsafe { self.controller.write(self.addresses.start + offset as usize, bytes) };
        Ok(())
    }
}
