//! Arm's MPS2 with the AN386 image, a Cortex-M4F. The link is UART 0, and the alert is user LED 0.

#![no_std]

use embedded_hal::digital::OutputPin;
use embedded_io::{Read, ReadReady, Write};
use embedded_storage::nor_flash::NorFlash;
use emberling_device::{Clock, NoLearner, Parts};
use emberling_drivers::mps::{Cmsdk, Led};
use emberling_drivers::{Register, cortex, flash};
use emberling_startup::Spare;

const HERTZ: u32 = 25_000_000;
// SAFETY: the address is from the application note's memory map.
const UART: Cmsdk = unsafe { Cmsdk::at(0x4000_4000) };
const UART_RECEIVED: u16 = 0;
// SAFETY: as above.
const LEDS: Register = unsafe { Register::at(0x4002_8000) };

/// Counts cycles.
pub const CLOCK: Option<Clock> = cortex::systick(HERTZ);

/// Sets the hardware up. It works once.
pub fn start(
    spare: Spare,
) -> Option<Parts<'static, impl Read + ReadReady + Write, impl OutputPin, impl NorFlash, NoLearner>> {
    cortex::start_systick(&mut cortex_m::Peripherals::take()?);
    // SAFETY: memory.x puts the spare region in SRAM.
    let flash = unsafe { flash::in_ram(spare.flash) };
    Some(Parts { serial: UART.start(HERTZ), alert: Led(LEDS), flash, memory: spare.ram, learner: NoLearner })
}

/// Sleeps until a byte or an interrupt arrives.
pub fn idle() {
    cortex::sleep_until(UART_RECEIVED, || UART.is_quiet());
}
