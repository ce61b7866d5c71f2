//! Measures stack use by painting the unused part and looking for the lowest word that changed.
//!
//! Everything here is inlined: a frame of its own would lie in the painted part.

use core::arch::asm;
use core::ptr;

const PAINT: u32 = 0xC0DE_57AC;
/// Enough for any call into the runtime, and little enough to keep QEMU's trace short.
const PAINTED_BYTES: usize = 8 << 10;

/// The painted stack below the function that made it.
pub struct Painted {
    bottom: usize,
    top: usize,
}

impl Painted {
    /// Paints.
    #[inline(always)]
    pub fn below_here() -> Self {
        let top: usize;
        // SAFETY: only reads the stack pointer. Without `nostack`, the caller's frame is set up by now.
        unsafe {
            #[cfg(target_arch = "riscv32")]
            asm!("mv {}, sp", out(reg) top);
            #[cfg(not(target_arch = "riscv32"))]
            asm!("mov {}, sp", out(reg) top);
        }
        let bottom = top.saturating_sub(PAINTED_BYTES).max(emberling_startup::stack_bottom());
        let mut address = bottom;
        while address < top {
            // SAFETY: none of these targets has a red zone, and no interrupt is enabled, so nothing lives there.
            unsafe { ptr::with_exposed_provenance_mut::<u32>(address).write_volatile(PAINT) };
            address += size_of::<u32>();
        }
        Self { bottom, top }
    }

    /// The most bytes that calls have used since.
    #[inline(always)]
    pub fn deepest(&self) -> u32 {
        let mut address = self.bottom;
        // SAFETY: these are the words that were painted.
        while address < self.top && unsafe { ptr::with_exposed_provenance::<u32>(address).read_volatile() } == PAINT {
            address += size_of::<u32>();
        }
        (self.top - address) as u32
    }
}
