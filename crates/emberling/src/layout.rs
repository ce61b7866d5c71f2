//! The order of weights for each kind of core.

use core::fmt;

use serde::{Deserialize, Serialize};

use crate::precision::Precision;
use crate::tiling::Tiling;

/// The order of integer weights that a kind of core reads fastest. It never changes a result, and f32 weights have one
/// order for all cores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// One row for each output, for cores without a tuned kernel.
    #[default]
    Portable = 0,
    /// Cortex-M0, M0+, M3 and M23.
    ArmV6m = 1,
    /// Cortex-M4, M7 and M33.
    Dsp = 2,
    /// Cortex-M55 and M85.
    Helium = 3,
    /// RV32IM.
    RiscV = 4,
    /// 64-bit ARM.
    Neon = 5,
    /// x86-64.
    Avx2 = 6,
}

impl Layout {
    /// Every layout, by its number in an image.
    pub const ALL: [Self; 7] =
        [Self::Portable, Self::ArmV6m, Self::Dsp, Self::Helium, Self::RiscV, Self::Neon, Self::Avx2];

    /// The layout of the kernel that this build has.
    pub const NATIVE: Self = cfg_select! {
        kernel = "armv6m" => { Self::ArmV6m }
        kernel = "dsp" => { Self::Dsp }
        kernel = "helium" => { Self::Helium }
        kernel = "riscv" => { Self::RiscV }
        kernel = "neon" => { Self::Neon }
        kernel = "avx2" => { Self::Avx2 }
        _ => { Self::Portable }
    };

    /// Whether this build runs integer weights in this layout. Under an operating system it runs them all. Firmware
    /// carries one kernel, and refuses an image that it could only run many times slower than the user expects.
    pub const fn is_supported(self) -> bool {
        cfg!(not(target_os = "none")) || self as u8 == Self::NATIVE as u8
    }

    /// A layout that is known to be supported. In firmware that is a constant, which drops the code for all others.
    #[inline(always)]
    pub(crate) const fn supported(self) -> Self {
        if cfg!(target_os = "none") { Self::NATIVE } else { self }
    }

    /// Its name in messages.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::ArmV6m => "armv6m",
            Self::Dsp => "dsp",
            Self::Helium => "helium",
            Self::RiscV => "riscv",
            Self::Neon => "neon",
            Self::Avx2 => "avx2",
        }
    }

    /// Whether an integer layer of this width has too few outputs for this layout's blocks, and is stored as rows.
    #[inline(always)]
    pub const fn is_narrow(self, outputs: usize) -> bool {
        matches!(self, Self::ArmV6m | Self::Dsp | Self::Helium) && outputs <= 3
    }

    /// Where the weights of an integer layer with this many outputs lie.
    #[inline(always)]
    pub const fn layer_tiling(self, precision: Precision, outputs: usize) -> Tiling {
        if self.is_narrow(outputs) { Tiling::NARROW } else { self.tiling(precision) }
    }

    /// Where the weights of an integer layer lie, unless it [is narrow](Layout::is_narrow).
    #[inline(always)]
    pub const fn tiling(self, precision: Precision) -> Tiling {
        let nibbles = matches!(precision, Precision::Int4);
        let (block, group, run) = match self {
            Self::ArmV6m => (8, 1, if nibbles { 8 } else { 4 }),
            Self::Dsp => (8, 2, if nibbles { 4 } else { 2 }),
            Self::Helium => (8, 16, if nibbles { 2 } else { 1 }),
            Self::RiscV => (16, 1, if nibbles { 2 } else { 1 }),
            Self::Neon | Self::Avx2 => (16, 4, 1),
            Self::Portable => (1, 1, 1),
        };
        let unsigned = matches!((self, nibbles), (Self::Helium | Self::Neon, _) | (Self::Avx2, true));
        Tiling { block, group, run, nibbles, unsigned }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
