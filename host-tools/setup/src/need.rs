//! The things that can be missing, how each is recognized, and where it comes from.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::{command, targets};

/// Something that Emberling uses and does not bring along.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// Cargo and rustc, which compile firmware.
    Rust,
    /// The standard library of a cross target.
    Target(&'static str),
    /// QEMU for Cortex-M boards.
    QemuArm,
    /// QEMU for the RISC-V board.
    QemuRiscv,
    /// QEMU for 64-bit ARM Linux programs.
    QemuUser,
    /// The C compiler and C library that link 64-bit ARM Linux programs.
    Arm64Linker,
    /// The C compiler for Cortex-M, for the C API.
    ArmCompiler,
    /// make, which builds the C example.
    Make,
    /// A Vulkan driver, in hardware or software, for the `gpu` backend.
    Vulkan,
    /// The browser in which the tests open reports.
    Chromium,
    /// Python with virtual environments, for the linters of the benchmark scripts.
    Python,
    /// probe-rs, which programs boards through a debug probe.
    ProbeRs,
}

impl Need {
    /// Whether it is installed.
    pub fn is_met(self) -> bool {
        match self {
            Self::Target(triple) => targets::is_installed(triple),
            // Elsewhere wgpu goes through Metal or Direct3D, which come with the system.
            Self::Vulkan => !cfg!(target_os = "linux") || has_vulkan_driver(),
            Self::Python => command::answer("python3", &["-c", "import ensurepip, venv"]).is_some(),
            Self::Arm64Linker => finds_c_library("aarch64-linux-gnu-gcc"),
            _ => self.program().is_some(),
        }
    }

    /// Where its program is, if it is one and is installed.
    pub fn program(self) -> Option<PathBuf> {
        self.programs().iter().find_map(|program| which::which(program).ok())
    }

    /// How to get it on this system.
    pub fn advice(self) -> String {
        match self {
            Self::Rust => "install it from https://rustup.rs".into(),
            Self::ProbeRs => "run `cargo install probe-rs-tools --locked`".into(),
            Self::Target(triple) => format!("run `emberling doctor --install`, or `rustup target add {triple}`"),
            _ if which::which("apt-get").is_ok() => {
                let packages = self.debian_packages().join(" ");
                format!("run `sudo apt-get install --no-install-recommends {packages}`")
            }
            Self::QemuArm | Self::QemuRiscv if cfg!(target_os = "macos") => "run `brew install qemu`".into(),
            Self::QemuUser if !cfg!(target_os = "linux") => "it runs on Linux only".into(),
            _ => {
                format!("install what Debian calls {} with your package manager", self.debian_packages().join(" and "))
            }
        }
    }

    pub(crate) fn triple(self) -> Option<&'static str> {
        if let Self::Target(triple) = self { Some(triple) } else { None }
    }

    pub(crate) fn debian_packages(self) -> &'static [&'static str] {
        match self {
            Self::QemuArm => &["qemu-system-arm"],
            Self::QemuRiscv => &["qemu-system-misc"],
            Self::QemuUser => &["qemu-user"],
            Self::Arm64Linker if cfg!(target_arch = "aarch64") => &["gcc", "libc6-dev"],
            Self::Arm64Linker => &["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"],
            Self::ArmCompiler => &["gcc-arm-none-eabi"],
            Self::Make => &["make"],
            Self::Vulkan => &["mesa-vulkan-drivers", "libvulkan1"],
            Self::Chromium => &["chromium"],
            Self::Python => &["python3-venv"],
            Self::Rust | Self::Target(_) | Self::ProbeRs => &[],
        }
    }

    /// The programs of which any one meets the need.
    fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Rust => &["cargo"],
            Self::QemuArm => &["qemu-system-arm"],
            Self::QemuRiscv => &["qemu-system-riscv32"],
            Self::QemuUser => &["qemu-aarch64"],
            Self::Chromium => &["chromium", "chromium-browser", "google-chrome"],
            Self::ArmCompiler => &["arm-none-eabi-gcc"],
            Self::Make => &["make"],
            Self::ProbeRs => &["probe-rs"],
            _ => &[],
        }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Target(triple) => f.pad(&format!("the Rust target {triple}")),
            Self::Arm64Linker => f.pad("aarch64-linux-gnu-gcc with its C library"),
            Self::Vulkan => f.pad("a Vulkan driver"),
            Self::Python => f.pad("python3 with venv"),
            _ => f.pad(self.programs().first().unwrap_or(&"")),
        }
    }
}

/// GCC answers with a full path when it has the file, and with the bare name when it does not.
fn finds_c_library(compiler: &str) -> bool {
    command::answer(compiler, &["-print-file-name=libc.a"]).is_some_and(|path| Path::new(&path).is_absolute())
}

/// Drivers announce themselves to the Vulkan loader with a file in one of these folders.
fn has_vulkan_driver() -> bool {
    ["/usr/share/vulkan/icd.d", "/usr/local/share/vulkan/icd.d", "/etc/vulkan/icd.d"]
        .iter()
        .any(|folder| Path::new(folder).read_dir().is_ok_and(|mut files| files.next().is_some()))
}
