//! The CMSDK UART and the user LED of Arm's MPS boards.

use core::convert::Infallible;

use embedded_hal::digital::{ErrorType, OutputPin};

use crate::Register;
use crate::uart::{Serial, Uart};

const BAUD: u32 = 115_200;
const TX_FULL: u32 = 1 << 0;
const RX_FULL: u32 = 1 << 1;
const TX_ENABLE: u32 = 1 << 0;
const RX_ENABLE: u32 = 1 << 1;
const RX_INTERRUPT_ENABLE: u32 = 1 << 3;
const RX_INTERRUPT: u32 = 1 << 1;

/// A CMSDK APB UART.
#[derive(Clone, Copy)]
pub struct Cmsdk {
    data: Register,
    state: Register,
    control: Register,
    interrupts: Register,
    divider: Register,
}

impl Cmsdk {
    /// # Safety
    ///
    /// Such a UART must be at `base`.
    pub const unsafe fn at(base: usize) -> Self {
        // SAFETY: these are its registers, and it has no DMA.
        unsafe {
            Self {
                data: Register::at(base),
                state: Register::at(base + 0x04),
                control: Register::at(base + 0x08),
                interrupts: Register::at(base + 0x0C),
                divider: Register::at(base + 0x10),
            }
        }
    }

    /// Switches it on. It raises its receive interrupt for every byte.
    pub fn start(self, clock_hertz: u32) -> Serial<Self> {
        self.divider.write(clock_hertz / BAUD);
        self.control.write(TX_ENABLE | RX_ENABLE | RX_INTERRUPT_ENABLE);
        Serial(self)
    }

    /// Lowers the receive interrupt, and then says whether no byte is waiting.
    pub fn is_quiet(mut self) -> bool {
        self.interrupts.write(RX_INTERRUPT);
        !self.has_byte()
    }
}

impl Uart for Cmsdk {
    fn has_byte(&mut self) -> bool {
        self.state.read() & RX_FULL != 0
    }

    fn take_byte(&mut self) -> u8 {
        self.data.read() as u8
    }

    fn send_byte(&mut self, byte: u8) {
        while self.state.read() & TX_FULL != 0 {}
        self.data.write(byte.into());
    }
}

/// The first LED of the FPGA's I/O block, whose first register this is.
pub struct Led(pub Register);

impl ErrorType for Led {
    type Error = Infallible;
}

impl OutputPin for Led {
    fn set_low(&mut self) -> Result<(), Infallible> {
        self.0.write(self.0.read() & !1);
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        self.0.write(self.0.read() | 1);
        Ok(())
    }
}
