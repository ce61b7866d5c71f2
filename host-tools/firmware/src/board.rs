//! The boards, and what the host must know about each. Memory maps and pins are in `boards/`.

use std::fmt;
use std::str::FromStr;

use emberling::Layout;
use emberling_setup::Need;

use crate::Error;
use crate::timing::Core;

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

/// One row of the table of boards.
pub(crate) struct Facts {
    name: &'static str,
    core: &'static str,
    target: Option<&'static str>,
    rustflags: &'static [&'static str],
    /// A linker other than Rust's own.
    linker: Option<(Need, &'static str)>,
    layout: Layout,
    flash_and_ram_kib: Option<(usize, usize)>,
    /// The emulator, and the start of its command line.
    pub qemu: Option<(Need, &'static str)>,
    /// The timings that apply to it in the emulator.
    pub timing: Option<Core>,
    chip: Option<&'static str>,
    pub uf2_family: Option<u32>,
}

const SIM: Facts = Facts {
    name: "sim",
    core: "the host's processor",
    target: None,
    rustflags: &[],
    linker: None,
    layout: Layout::NATIVE,
    flash_and_ram_kib: None,
    qemu: None,
    timing: None,
    chip: None,
    uf2_family: None,
};
const CORTEX_M0: Facts = Facts {
    core: "Cortex-M0",
    target: Some("thumbv6m-none-eabi"),
    rustflags: &["-Ctarget-cpu=cortex-m0"],
    layout: Layout::ArmV6m,
    ..SIM
};
const CORTEX_M4F: Facts = Facts {
    core: "Cortex-M4F",
    target: Some("thumbv7em-none-eabihf"),
    rustflags: &["-Ctarget-cpu=cortex-m4"],
    layout: Layout::Dsp,
    ..SIM
};

impl Board {
    /// The table of boards.
    pub(crate) fn facts(self) -> Facts {
        match self {
            Self::Sim => SIM,
            Self::Mps2An386 => Facts {
                name: "mps2-an386",
                flash_and_ram_kib: Some((4096, 4096)),
                qemu: Some((Need::QemuArm, "qemu-system-arm -M mps2-an386")),
                timing: Some(Core::M4),
                ..CORTEX_M4F
            },
            Self::Microbit => Facts {
                name: "microbit",
                flash_and_ram_kib: Some((256, 16)),
                qemu: Some((Need::QemuArm, "qemu-system-arm -M microbit")),
                timing: Some(Core::M0),
                chip: Some("nRF51822_xxAA"),
                ..CORTEX_M0
            },
            Self::Mps3An547 => Facts {
                name: "mps3-an547",
                core: "Cortex-M55",
                target: Some("thumbv8m.main-none-eabihf"),
                rustflags: &["-Ctarget-cpu=cortex-m55"],
                layout: Layout::Helium,
                flash_and_ram_kib: Some((4608, 2560)),
                qemu: Some((Need::QemuArm, "qemu-system-arm -M mps3-an547")),
                ..SIM
            },
            Self::Riscv32 => Facts {
                name: "riscv32",
                core: "RV32IMAC",
                target: Some("riscv32imac-unknown-none-elf"),
                layout: Layout::RiscV,
                flash_and_ram_kib: Some((4096, 4096)),
                qemu: Some((Need::QemuRiscv, "qemu-system-riscv32 -M virt -bios none")),
                ..SIM
            },
            Self::LinuxArm64 => Facts {
                name: "linux-arm64",
                core: "64-bit ARM",
                target: Some("aarch64-unknown-linux-gnu"),
                // Static, so that it runs on any distribution, and at the addresses that its symbols state.
                rustflags: &["-Ctarget-feature=+crt-static", "-Crelocation-model=static"],
                linker: Some((Need::Arm64Linker, "aarch64-linux-gnu-gcc")),
                layout: Layout::Neon,
                // A Raspberry Pi 4's core: plain NEON, without the dot products of later ones.
                qemu: Some((Need::QemuUser, "qemu-aarch64 -cpu cortex-a72")),
                ..SIM
            },
            Self::Nrf52840Dk => Facts {
                name: "nrf52840-dk",
                flash_and_ram_kib: Some((1024, 256)),
                chip: Some("nRF52840_xxAA"),
                ..CORTEX_M4F
            },
            Self::Pico => Facts {
                name: "pico",
                core: "Cortex-M0+",
                flash_and_ram_kib: Some((2048, 256)),
                chip: Some("RP2040"),
                uf2_family: Some(0xE48B_FF56),
                ..CORTEX_M0
            },
            Self::Pico2 => Facts {
                name: "pico2",
                core: "Cortex-M33",
                target: Some("thumbv8m.main-none-eabihf"),
                rustflags: &["-Ctarget-cpu=cortex-m33"],
                layout: Layout::Dsp,
                flash_and_ram_kib: Some((4096, 512)),
                chip: Some("RP235x"),
                // Arm code in the secure state.
                uf2_family: Some(0xE48B_FF59),
                ..SIM
            },
        }
    }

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
        self.facts().name
    }

    /// Its processor, in words.
    pub fn core(self) -> &'static str {
        self.facts().core
    }

    /// The Rust target of its firmware. `sim` has none.
    pub fn target(self) -> Option<&'static str> {
        self.facts().target
    }

    /// The order of weights that its kernel reads.
    pub fn layout(self) -> Layout {
        self.facts().layout
    }

    /// All of its flash, of which the firmware takes some. A board with an operating system has no fixed size.
    pub fn flash_bytes(self) -> Option<usize> {
        self.facts().flash_and_ram_kib.map(|(flash, _)| flash << 10)
    }

    /// All of its RAM, of which the firmware's stack takes some.
    pub fn ram_bytes(self) -> Option<usize> {
        self.facts().flash_and_ram_kib.map(|(_, ram)| ram << 10)
    }

    /// Its chip, as probe-rs calls it. Boards that exist only in QEMU or under Linux have none.
    pub fn chip(self) -> Option<&'static str> {
        self.facts().chip
    }

    /// The extension of the firmware file that its USB drive takes, if it has one.
    pub fn drive_extension(self) -> Option<&'static str> {
        self.chip().map(|_| if self.facts().uf2_family.is_some() { "uf2" } else { "hex" })
    }

    /// The compiler's flags for its firmware. The runtime chooses its kernel by the CPU that they name.
    pub fn rustflags(self) -> Vec<&'static str> {
        // Unrolled, the SHA-512 of the signature check would take 27 KB more.
        [self.facts().rustflags, &[r#"--cfg=sha2_backend_soft="compact""#]].concat()
    }

    pub(crate) fn linker(self) -> &'static str {
        self.facts().linker.map_or("rust-lld", |(_, program)| program)
    }

    /// The emulated board that runs the same kernel: itself, if QEMU has it.
    pub fn stand_in(self) -> Option<Self> {
        Self::EMULATED.into_iter().find(|board| self != Self::Sim && board.layout() == self.layout())
    }

    /// Whether QEMU can run it.
    pub fn is_emulated(self) -> bool {
        self.facts().qemu.is_some()
    }

    /// What compiling and emulating it take.
    pub fn needs(self) -> Vec<Need> {
        self.needs_to_build().into_iter().chain(self.needs_to_emulate()).collect()
    }

    /// What compiling its firmware takes.
    pub fn needs_to_build(self) -> Vec<Need> {
        let Some(target) = self.target() else { return Vec::new() };
        let linker = self.facts().linker.map(|(need, _)| need);
        [Need::Rust, Need::Target(target)].into_iter().chain(linker).collect()
    }

    /// Its emulator, if it has one.
    pub fn needs_to_emulate(self) -> Option<Need> {
        self.facts().qemu.map(|(need, _)| need)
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
