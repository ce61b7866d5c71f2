//! The firmware behind `verify`, `score` and `flash`: the server loop, with the model and key that the host attaches.

#![cfg_attr(target_os = "none", no_std, no_main)]

#[cfg(feature = "learn")]
mod learning;

#[cfg(feature = "linux-arm64")]
use board_linux_arm64 as board;
#[cfg(feature = "microbit")]
use board_microbit as board;
#[cfg(feature = "mps2-an386")]
use board_mps2_an386 as board;
#[cfg(feature = "mps3-an547")]
use board_mps3_an547 as board;
#[cfg(feature = "nrf52840-dk")]
use board_nrf52840_dk as board;
#[cfg(feature = "pico")]
use board_pico as board;
#[cfg(feature = "pico2")]
use board_pico2 as board;
#[cfg(feature = "riscv32")]
use board_riscv32 as board;
use emberling_attachment::{Reader, Settings};
use emberling_device::{Config, Server};
use emberling_startup::{Spare, in_own_frame};

emberling_startup::main!(run);

fn run(mut spare: Spare) -> Option<()> {
    // SAFETY: only the flash past the attachment is handed on.
    let mut attachment = Reader::new(unsafe { spare.flash.bytes() });
    let Settings { public_key, allow_pull } = attachment.value()?;
    let config = Config { public_key, allow_pull, clock: board::CLOCK, ..Config::new(attachment.blob()?) };
    spare.flash.keep_last(attachment.remaining());

    let mut started = in_own_frame(|| {
        let parts = board::start(spare)?;
        #[cfg(feature = "learn")]
        let (parts, config) = learning::add(parts, config)?;
        Server::new(parts, config).ok()
    });
    let server = started.as_mut()?;
    loop {
        // After an error of the serial port the host asks again.
        if let Ok(false) = server.poll() {
            board::idle();
        }
    }
}
