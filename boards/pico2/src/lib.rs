//! The Raspberry Pi Pico 2, an RP2350. The link is UART 0 on GP0 (TX) and GP1 (RX), and the alert is the LED.

#![no_std]

use cortex_m::peripheral::DWT;
use embedded_hal::digital::OutputPin;
use embedded_io::{Read, ReadReady, Write};
use embedded_storage::nor_flash::NorFlash;
use emberling_device::{Clock, NoLearner, Parts};
use emberling_drivers::flash;
use emberling_drivers::rp_flash::{Rom, RomFlash};
use emberling_startup::Spare;
use rp235x_hal::block::ImageDef;
use rp235x_hal::fugit::RateExtU32;
use rp235x_hal::uart::{DataBits, StopBits, UartConfig, UartPeripheral};
use rp235x_hal::{Clock as _, Sio, Watchdog, clocks, gpio, pac, rom_data};

const CRYSTAL_HERTZ: u32 = 12_000_000;
const HERTZ: u32 = 150_000_000;
/// The start of the boot RAM, where the ROM leaves the code that set the flash up.
const FLASH_SETUP: usize = 0x400E_0000;

#[unsafe(link_section = ".start_block")]
#[unsafe(no_mangle)]
static IMAGE_DEFINITION: ImageDef = ImageDef::secure_exe();

/// Counts cycles.
pub const CLOCK: Option<Clock> = Some(Clock { now: DWT::cycle_count, mask: u32::MAX, hertz: HERTZ });

/// Sets the hardware up. It works once.
pub fn start(
    spare: Spare,
) -> Option<Parts<'static, impl Read + ReadReady + Write, impl OutputPin, impl NorFlash, NoLearner>> {
    let mut chip = pac::Peripherals::take()?;
    let resets = &mut chip.RESETS;
    let watchdog = &mut Watchdog::new(chip.WATCHDOG);
    let clocks = clocks::init_clocks_and_plls(
        CRYSTAL_HERTZ,
        chip.XOSC,
        chip.CLOCKS,
        chip.PLL_SYS,
        chip.PLL_USB,
        resets,
        watchdog,
    )
    .ok()?;
    let mut core = cortex_m::Peripherals::take()?;
    core.DCB.enable_trace();
    core.DWT.enable_cycle_counter();

    let pins = gpio::Pins::new(chip.IO_BANK0, chip.PADS_BANK0, Sio::new(chip.SIO).gpio_bank0, resets);
    let format = UartConfig::new(115_200.Hz(), DataBits::Eight, None, StopBits::One);
    let uart = UartPeripheral::new(chip.UART0, (pins.gpio0.into_function(), pins.gpio1.into_function()), resets);
    let serial = uart.enable(format, clocks.peripheral_clock.freq()).ok()?;
    let alert = pins.gpio25.into_push_pull_output();

    let rom = Rom {
        connect_internal_flash: rom_data::connect_internal_flash::ptr(),
        flash_exit_xip: rom_data::flash_exit_xip::ptr(),
        flash_range_erase: rom_data::flash_range_erase::ptr(),
        flash_range_program: rom_data::flash_range_program::ptr(),
        flash_flush_cache: rom_data::flash_flush_cache::ptr(),
    };
    // SAFETY: the functions and the address are this chip's, and its second core is never started.
    let flash = flash::behind(unsafe { RomFlash::new(rom, FLASH_SETUP) }, spare.flash);
    Some(Parts { serial, alert, flash, memory: spare.ram, learner: NoLearner })
}

/// Returns at once: this board polls.
pub fn idle() {}
