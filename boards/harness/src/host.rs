//! The host's stdout and exit status: through semihosting, or through Linux.

#[cfg(target_os = "none")]
use semihosting::{io::Write, process};
#[cfg(not(target_os = "none"))]
use std::{io::Write, process};

pub fn write(bytes: &[u8]) {
    #[cfg(target_os = "none")]
    let written = semihosting::io::stdout().is_ok_and(|mut out| out.write(bytes).is_ok_and(|n| n == bytes.len()));
    #[cfg(not(target_os = "none"))]
    let written = std::io::stdout().write_all(bytes).is_ok();
    if !written {
        exit(false);
    }
}

pub fn exit(success: bool) -> ! {
    process::exit(i32::from(!success))
}

#[cfg(all(target_os = "none", target_arch = "arm"))]
#[cortex_m_rt::exception(trampoline = false)]
unsafe fn HardFault() -> ! {
    exit(false)
}

#[cfg(target_arch = "riscv32")]
#[unsafe(export_name = "ExceptionHandler")]
fn exception(_: &riscv_rt::TrapFrame) -> ! {
    exit(false)
}
