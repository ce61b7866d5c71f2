//! Start-up as a Linux program. The attachment is the tail of the executable, followed by its length in 8 bytes.

use std::{env, fs};

use crate::{Spare, SpareFlash};

const RAM_BYTES: usize = 16 << 20;

/// Runs `fn(Spare) -> T`. Firmware does not end, so a return is a failure.
#[macro_export]
macro_rules! main {
    ($run:path) => {
        fn main() -> std::process::ExitCode {
            let _ = $run($crate::spare());
            std::process::ExitCode::FAILURE
        }
    };
}

#[doc(hidden)]
pub fn spare() -> Spare {
    let program = env::current_exe().and_then(fs::read).unwrap_or_default();
    let attached = program
        .split_last_chunk()
        .and_then(|(front, length)| front.get(front.len().checked_sub(usize::from_le_bytes(*length))?..));
    let attached = attached.unwrap_or_default();
    let flash = aligned(attached.len());
    flash.copy_from_slice(attached);
    let start = flash.as_ptr().expose_provenance();
    Spare { ram: aligned(RAM_BYTES), flash: SpareFlash(start..start + flash.len()) }
}

/// The lowest address that the stack may reach. Linux grows it on demand.
pub fn stack_bottom() -> usize {
    0
}

fn aligned(bytes: usize) -> &'static mut [u8] {
    let memory = vec![0u8; bytes + 15].leak();
    let start = memory.as_ptr().align_offset(16);
    &mut memory[start..start + bytes]
}
