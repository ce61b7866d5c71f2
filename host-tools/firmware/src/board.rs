//! The boards, and what the host must know about each. Memory maps and pins are in `boards/`.

use std::fmt;
use std::str::FromStr;

use emberling::Layout;
use emberling_setup::Need;

use crate::Error;

/// A board that runs Emberling's firmware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Board {
    /// The firmware's loop inside the host process, with a mock flash.
    Sim,
    /// Arm's MPS2 with a Cortex-M4F.
    Mps2An386,
    /// The first BBC micro:bit: a Cortex-M0 with 16 KiB of RAM.
    Microbit,
    /// Arm's MPS3 with a Cortex-M55, which has Helium.
    Mps3An547,
    /// QEMU's `virt` machine with an RV32IMAC core.
    Riscv32,
    /// A program for 64-bit ARM Linux, such as a Raspberry Pi's.
    LinuxArm64,
    /// Nordic's nRF52840 development kit: a Cortex-M4F.
    Nrf52840Dk,
    /// The Raspberry Pi Pico: a Cortex-M0+.
    Pico,
    /// The Raspberry Pi Pico 2: a Cortex-M33.
    Pico2,
}

impl Board {
    /// Every board.
    pub const ALL: [Self; 9] = [
        Self::Sim,
        Self::Mps2An386,
        Self::Microbit,
        Self::Mps3An547,
        Self::Riscv32,
        Self::LinuxArm64,
        Self::Nrf52840Dk,
        Self::Pico,
        Self::Pico2,
    ];

    /// The boards that QEMU can run.
    pub const EMULATED: [Self; 5] = [Self::Mps2An386, Self::Microbit, Self::Mps3An547, Self::Riscv32, Self::LinuxArm64];

    /// Its name on the command line, which is also its folder in `boards/`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sim => "sim",
            Self::Mps2An386 => "mps2-an386",
            Self::Microbit => "microbit",
            Self::Mps3An547 => "mps3-an547",
            Self::Riscv32 => "riscv32",
            Self::LinuxArm64 => "linux-arm64",
            Self::Nrf52840Dk => "nrf52840-dk",
            Self::Pico => "pico",
            Self::Pico2 => "pico2",
        }
    }

    /// Its processor, in words.
    pub fn core(self) -> &'static str {
        match self {
            Self::Sim => "the host's processor",
            Self::Mps2An386 | Self::Nrf52840Dk => "Cortex-M4F",
            Self::Microbit => "Cortex-M0",
            Self::Mps3An547 => "Cortex-M55",
            Self::Riscv32 => "RV32IMAC",
            Self::LinuxArm64 => "64-bit ARM",
            Self::Pico => "Cortex-M0+",
            Self::Pico2 => "Cortex-M33",
        }
    }

    /// The Rust target of its firmware. `sim` has none.
    pub fn target(self) -> Option<&'static str> {
        Some(match self {
            Self::Sim => return None,
            Self::Mps2An386 | Self::Nrf52840Dk => "thumbv7em-none-eabihf",
            Self::Microbit | Self::Pico => "thumbv6m-none-eabi",
            Self::Mps3An547 | Self::Pico2 => "thumbv8m.main-none-eabihf",
            Self::Riscv32 => "riscv32imac-unknown-none-elf",
            Self::LinuxArm64 => "aarch64-unknown-linux-gnu",
        })
    }

    /// The order of weights that its kernel reads.
    pub fn layout(self) -> Layout {
        match self {
            Self::Sim => Layout::NATIVE,
            Self::Mps2An386 | Self::Nrf52840Dk | Self::Pico2 => Layout::Dsp,
            Self::Microbit | Self::Pico => Layout::ArmV6m,
            Self::Mps3An547 => Layout::Helium,
            Self::Riscv32 => Layout::RiscV,
            Self::LinuxArm64 => Layout::Neon,
        }
    }

    /// All of its flash, of which the firmware takes some. A board with an operating system has no fixed size.
    pub fn flash_bytes(self) -> Option<usize> {
        self.kibibytes().map(|(flash, _)| flash << 10)
    }

    /// All of its RAM, of which the firmware's stack takes some.
    pub fn ram_bytes(self) -> Option<usize> {
        self.kibibytes().map(|(_, ram)| ram << 10)
    }

    fn kibibytes(self) -> Option<(usize, usize)> {
        Some(match self {
            Self::Sim | Self::LinuxArm64 => return None,
            Self::Mps2An386 | Self::Riscv32 => (4096, 4096),
            Self::Microbit => (256, 16),
            Self::Mps3An547 => (4608, 2560),
            Self::Nrf52840Dk => (1024, 256),
            Self::Pico => (2048, 256),
            Self::Pico2 => (4096, 512),
        })
    }

    /// The compiler's flags for its firmware. The runtime chooses its kernel by the CPU that they name.
    pub fn rustflags(self) -> Vec<&'static str> {
        let own: &[&str] = match self {
            Self::Sim | Self::Riscv32 => &[],
            Self::Mps2An386 | Self::Nrf52840Dk => &["-Ctarget-cpu=cortex-m4"],
            Self::Microbit | Self::Pico => &["-Ctarget-cpu=cortex-m0"],
            Self::Mps3An547 => &["-Ctarget-cpu=cortex-m55"],
            Self::Pico2 => &["-Ctarget-cpu=cortex-m33"],
            // Static, so that it runs on any distribution, and at the addresses that its symbols state.
            Self::LinuxArm64 => {
                &["-Clinker=aarch64-linux-gnu-gcc", "-Ctarget-feature=+crt-static", "-Crelocation-model=static"]
            }
        };
        // Unrolled, the SHA-512 of the signature check would take 27 KB more.
        [own, &[r#"--cfg=sha2_backend_soft="compact""#]].concat()
    }

    /// The emulated board that runs the same kernel: itself, if QEMU has it.
    pub fn stand_in(self) -> Option<Self> {
        Self::EMULATED.into_iter().find(|board| self != Self::Sim && board.layout() == self.layout())
    }

    /// Whether QEMU can run it.
    pub fn is_emulated(self) -> bool {
        Self::EMULATED.contains(&self)
    }

    /// What compiling and emulating it take.
    pub fn needs(self) -> Vec<Need> {
        self.needs_to_build().into_iter().chain(self.needs_to_emulate()).collect()
    }

    /// What compiling its firmware takes.
    pub fn needs_to_build(self) -> Vec<Need> {
        let Some(target) = self.target() else { return Vec::new() };
        let linker = (self == Self::LinuxArm64).then_some(Need::Arm64Linker);
        [Need::Rust, Need::Target(target)].into_iter().chain(linker).collect()
    }

    /// Its emulator, if it has one.
    pub fn needs_to_emulate(self) -> Option<Need> {
        match self {
            Self::Mps2An386 | Self::Microbit | Self::Mps3An547 => Some(Need::QemuArm),
            Self::Riscv32 => Some(Need::QemuRiscv),
            Self::LinuxArm64 => Some(Need::QemuUser),
            Self::Sim | Self::Nrf52840Dk | Self::Pico | Self::Pico2 => None,
        }
    }
}

impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Board {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|board| board.name() == name).ok_or_else(|| Error::UnknownBoard(name.to_owned()))
    }
}
