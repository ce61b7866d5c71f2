//! The first BBC micro:bit, an nRF51822. The link is its USB serial port, and the alert is the top left LED.

#![no_std]

use embedded_hal::digital::OutputPin;
use embedded_io::{Read, ReadReady, Write};
use embedded_storage::nor_flash::NorFlash;
use emberling_device::{Clock, NoLearner, Parts};
use emberling_drivers::nvmc::Nvmc;
use emberling_drivers::{cortex, flash};
use emberling_startup::Spare;
use nrf51_hal::gpio::{Level, p0};
use nrf51_hal::pac::{Interrupt, Peripherals, TIMER0, UART0};
use nrf51_hal::uart::{Baudrate, Parity, Pins, Uart};

/// Counts cycles with a timer, since this core has no SysTick.
pub const CLOCK: Option<Clock> = Some(Clock { now, mask: u32::MAX, hertz: 16_000_000 });

fn now() -> u32 {
    // SAFETY: `start` set this timer aside, and a capture changes nothing but its own register.
    let timer = unsafe { &*TIMER0::ptr() };
    // SAFETY: 1 triggers a task.
    timer.tasks_capture[0].write(|w| unsafe { w.bits(1) });
    timer.cc[0].read().bits()
}

/// Sets the hardware up. It works once.
pub fn start(
    spare: Spare,
) -> Option<Parts<'static, impl Read + ReadReady + Write, impl OutputPin, impl NorFlash, NoLearner>> {
    let chip = Peripherals::take()?;
    // The RC oscillator is too inexact for a UART.
    nrf51_hal::Clocks::new(chip.CLOCK).enable_ext_hfosc();

    let pins = p0::Parts::new(chip.GPIO);
    let txd = pins.p0_24.into_push_pull_output(Level::High).degrade();
    let rxd = pins.p0_25.into_floating_input().degrade();
    let serial = Uart::new(chip.UART0, Pins { txd, rxd, cts: None, rts: None }, Parity::EXCLUDED, Baudrate::BAUD115200);
    // The HAL waits for the last byte before it sends one, so a first must be on its way. Zero is an empty frame.
    // SAFETY: any byte may be sent.
    uart().txd.write(|w| unsafe { w.bits(0) });
    uart().intenset.write(|w| w.rxdrdy().set());

    // After the UART: QEMU looks for input again only when something, such as a new timer, wakes its main loop.
    chip.TIMER0.bitmode.write(|w| w.bitmode()._32bit());
    // SAFETY: 0 is a valid prescaler.
    chip.TIMER0.prescaler.write(|w| unsafe { w.bits(0) });
    // SAFETY: 1 triggers a task.
    chip.TIMER0.tasks_start.write(|w| unsafe { w.bits(1) });

    // An LED of the matrix lights when its column is low and its row is high.
    pins.p0_04.into_push_pull_output(Level::Low);
    let alert = pins.p0_13.into_push_pull_output(Level::Low);

    // SAFETY: this is an nRF51, and its controller was taken with the rest above.
    let flash = flash::behind(unsafe { Nvmc::<1024>::new() }, spare.flash);
    Some(Parts { serial, alert, flash, memory: spare.ram, learner: NoLearner })
}

/// Sleeps until a byte or an interrupt arrives.
pub fn idle() {
    cortex::sleep_until(Interrupt::UART0 as u16, || uart().events_rxdrdy.read().bits() == 0);
}

fn uart() -> &'static nrf51_hal::pac::uart0::RegisterBlock {
    // SAFETY: the registers are always there, and nothing here runs at the same time as the HAL's driver.
    unsafe { &*UART0::ptr() }
}
