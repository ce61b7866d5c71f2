//! Start-up without an operating system.

use core::{ptr, slice};

#[cfg(target_arch = "arm")]
#[doc(hidden)]
pub use cortex_m_rt::entry;
#[cfg(target_arch = "riscv32")]
#[doc(hidden)]
pub use riscv_rt::entry;
// Linked for its critical section.
#[cfg(target_arch = "riscv32")]
use riscv as _;

use crate::{Spare, SpareFlash};

/// Runs `fn(Spare) -> T` at reset, and restarts should it return.
#[macro_export]
macro_rules! main {
    ($run:path) => {
        /// The entry point.
        #[$crate::entry]
        fn main() -> ! {
            // SAFETY: this is the only call, and `restart` does not come back here without a reset.
            let _ = $run(unsafe { $crate::spare() });
            $crate::restart()
        }
    };
}

unsafe extern "C" {
    static _spare_start: u8;
    static _spare_end: u8;
    static mut _free_start: u8;
    static _free_end: u8;
    static _stack_bottom: u8;
}

/// # Safety
///
/// Call it once.
#[doc(hidden)]
pub unsafe fn spare() -> Spare {
    // To the compiler each symbol is one byte, so it must not see where these addresses come from.
    let (flash, ram) = core::hint::black_box(((&raw const _spare_start).addr(), (&raw const _free_start).addr()));
    let ram_bytes = (&raw const _free_end).addr() - ram;
    Spare {
        // SAFETY: the linker script places nothing there, and the caller takes it once.
        ram: unsafe { slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(ram), ram_bytes) },
        flash: SpareFlash(flash..(&raw const _spare_end).addr()),
    }
}

/// The lowest address that the stack may reach.
pub fn stack_bottom() -> usize {
    (&raw const _stack_bottom).addr()
}

/// Resets the processor.
pub fn restart() -> ! {
    #[cfg(target_arch = "arm")]
    cortex_m::peripheral::SCB::sys_reset();
    #[cfg(target_arch = "riscv32")]
    {
        unsafe extern "C" {
            fn _start() -> !;
        }
        // SAFETY: RISC-V defines no reset request, and `_start` sets up the stack and the statics from nothing.
        unsafe { _start() }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    #[cfg(feature = "no-panic")]
    {
        unsafe extern "C" {
            /// Defined nowhere. The program links only if the optimizer has removed every path to this handler.
            safe fn a_panic_is_reachable_in_this_firmware() -> !;
        }
        a_panic_is_reachable_in_this_firmware()
    }
    #[cfg(not(feature = "no-panic"))]
    restart()
}
