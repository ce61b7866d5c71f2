//! The QSPI flash of the RP2040 and the RP2350, through their boot ROMs.
//!
//! While the flash is being changed, no code can be fetched from it. So interrupts are off, the ROM is called from a
//! function in RAM, and the second core must not be running.

use core::ptr;

use crate::flash::Controller;

const MAPPED_AT: usize = 0x1000_0000;
const SECTOR_BYTES: usize = 4096;
const PAGE_BYTES: usize = 256;
/// The erase of a 64 KiB block, which the ROM would use for a range that covers one.
const BLOCK: (u32, u8) = (1 << 16, 0xD8);

/// The ROM's functions, by the names that the data sheets give them.
#[expect(missing_docs)]
pub struct Rom {
    pub connect_internal_flash: unsafe extern "C" fn(),
    pub flash_exit_xip: unsafe extern "C" fn(),
    pub flash_range_erase: unsafe extern "C" fn(u32, usize, u32, u8),
    pub flash_range_program: unsafe extern "C" fn(u32, *const u8, usize),
    pub flash_flush_cache: unsafe extern "C" fn(),
}

/// The controller.
pub struct RomFlash {
    rom: Rom,
    /// A copy in RAM of the code that sets up fast execution in place.
    setup: [u32; 64],
}

impl RomFlash {
    /// # Safety
    ///
    /// `rom` must be this chip's, and `setup` the address of the 256 bytes of code that set its flash up at boot.
    pub unsafe fn new(rom: Rom, setup: usize) -> Self {
        // SAFETY: the caller gives 256 readable bytes.
        let word = |index| unsafe { ptr::with_exposed_provenance::<u32>(setup).add(index).read_volatile() };
        Self { rom, setup: core::array::from_fn(word) }
    }

    /// Writes `page` at `address`, or without one erases the sector there.
    unsafe fn change(&self, address: usize, page: Option<&[u8; PAGE_BYTES]>) {
        // SAFETY: the copy is position-independent Thumb code, hence the odd address.
        let setup =
            unsafe { core::mem::transmute::<*const u32, unsafe extern "C" fn()>(self.setup.as_ptr().byte_add(1)) };
        let page = page.map_or(ptr::null(), |page| page.as_ptr());
        // SAFETY: interrupts are off, and `self` and the page are in RAM.
        cortex_m::interrupt::free(|_| unsafe { from_ram(&self.rom, setup, (address - MAPPED_AT) as u32, page) });
    }
}

/// Calls nothing but its arguments, at any level of optimization, since everything else is in flash.
#[unsafe(link_section = ".data.rom_flash")]
#[inline(never)]
unsafe fn from_ram(rom: &Rom, setup: unsafe extern "C" fn(), offset: u32, page: *const u8) {
    // SAFETY: this is the sequence that the data sheets prescribe.
    unsafe {
        (rom.connect_internal_flash)();
        (rom.flash_exit_xip)();
        match page as usize {
            0 => (rom.flash_range_erase)(offset, SECTOR_BYTES, BLOCK.0, BLOCK.1),
            _ => (rom.flash_range_program)(offset, page, PAGE_BYTES),
        }
        (rom.flash_flush_cache)();
        setup();
    }
}

impl Controller for RomFlash {
    const PAGE_BYTES: usize = SECTOR_BYTES;
    const WRITE_BYTES: usize = PAGE_BYTES;

    unsafe fn erase(&mut self, address: usize) {
        // SAFETY: the caller gives a free sector.
        unsafe { self.change(address, None) }
    }

    unsafe fn write(&mut self, address: usize, bytes: &[u8]) {
        for (index, page) in bytes.as_chunks::<PAGE_BYTES>().0.iter().enumerate() {
            // The source may itself lie in flash.
            let copy = core::hint::black_box(*page);
            // SAFETY: the caller gives free, aligned pages.
            unsafe { self.change(address + index * PAGE_BYTES, Some(&copy)) }
        }
    }
}
