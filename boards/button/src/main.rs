//! A micro:bit that learns when its owner is too warm, with no host.
//!
//! The model reads one column, degrees Celsius, and has two classes. The LED shows class 1. Button A says "too warm",
//! and button B says "fine". `feedback.rs` is the whole logic, and runs on any board.

#![no_std]
#![no_main]

mod feedback;

use emberling::Image;
use emberling_attachment::{Reader, Settings};
use emberling_device::learn::Learning;
use emberling_device::{Config, Parts, Server, memory_bytes};
use emberling_startup::{Spare, in_own_frame};
use nrf51_hal::gpio::p0;
use nrf51_hal::pac::Peripherals;
use nrf51_hal::temp::Temp;

use feedback::{Buttons, LEARNING};

/// Longer than a host waits before it asks again.
const QUIET_SECONDS: u32 = 3;

emberling_startup::main!(run);

fn run(mut spare: Spare) -> Option<()> {
    // SAFETY: only the flash past the attachment is handed on.
    let mut attachment = Reader::new(unsafe { spare.flash.bytes() });
    let Settings { public_key, allow_pull } = attachment.value()?;
    let config = Config { public_key, allow_pull, ..Config::new(attachment.blob()?) };
    spare.flash.keep_last(attachment.remaining());

    let Parts { serial, alert, flash, memory, .. } = board_microbit::start(spare)?;
    let (memory, rest) = memory.split_at_mut_checked(memory_bytes(&Image::open(config.factory).ok()?))?;
    let mut started = in_own_frame(|| {
        Server::new(Parts { serial, alert, flash, memory, learner: Learning::new(rest, LEARNING) }, config)
    });
    let server = started.as_mut().ok()?;

    // SAFETY: the board uses neither the thermometer nor these two pins.
    let chip = unsafe { Peripherals::steal() };
    let (pins, mut thermometer, clock) = (p0::Parts::new(chip.GPIO), Temp::new(chip.TEMP), board_microbit::CLOCK?);
    let (a, b) = (pins.p0_17.into_pullup_input().degrade(), pins.p0_26.into_pullup_input().degrade());
    let mut buttons = Buttons::new(a, b, clock.hertz);
    loop {
        // The sensor counts quarters of a degree.
        let celsius = thermometer.measure().to_bits() as f32 / 4.0;
        // The learner logs what it refuses, and the serving model goes on as it was.
        let _ = feedback::turn(server, celsius, buttons.press((clock.now)()));
        // A host is not needed, but one that is there can read the log or pull what was learned. The UART holds
        // only six bytes, so its first request overruns. The link then has the processor until it falls quiet.
        let mut heard = None;
        loop {
            if !matches!(server.poll(), Ok(false)) {
                heard = Some((clock.now)());
            }
            if heard.is_none_or(|heard: u32| (clock.now)().wrapping_sub(heard) > QUIET_SECONDS * clock.hertz) {
                break;
            }
        }
    }
}
