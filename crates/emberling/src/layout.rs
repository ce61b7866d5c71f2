//! How wide a weight is, and where it lies.

use core::fmt;

use serde::{Deserialize, Serialize};

/// The type of a model's weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// f32 weights and activations.
    F32 = 0,
    /// 8-bit weights with a scale for each output, and 8-bit activations.
    #[default]
    Int8 = 1,
    /// 4-bit weights with a scale for each output, and 8-bit activations.
    Int4 = 2,
}

impl Precision {
    /// Every precision, from the widest.
    pub const ALL: [Self; 3] = [Self::F32, Self::Int8, Self::Int4];

    /// The bits of one weight.
    pub const fn bits(self) -> u32 {
        match self {
            Self::F32 => 32,
            Self::Int8 => 8,
            Self::Int4 => 4,
        }
    }

    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::Int8 => "int8",
            Self::Int4 => "int4",
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl core::str::FromStr for Precision {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|known| known.name() == name).ok_or("the precisions are f32, int8 and int4")
    }
}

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
        if self.is_narrow(outputs) {
            Tiling { block: 1, group: 4, run: 1, nibbles: false, unsigned: false }
        } else {
            self.tiling(precision)
        }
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

    /// The words of RAM that this layout's kernel needs for a layer, beside one sum for each padded output.
    pub(crate) const fn list_words(self, inputs: usize) -> usize {
        match self {
            Self::ArmV6m | Self::RiscV => crate::kernel::list_words(inputs),
            Self::Dsp => crate::kernel::stretch_words(inputs),
            Self::Neon => 2 * inputs.div_ceil(4),
            // AVX2 may list four inputs twice, and AVX-512 writes eight entries at a time.
            Self::Avx2 => 2 * (2 * inputs.div_ceil(4) + 8),
            Self::Portable | Self::Helium => 0,
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The one description of where an integer weight lies, shared by the exporter and the portable kernel.
///
/// Weights are stored by *block* of outputs, then by *group* of inputs. Such a tile holds *runs* of neighbouring
/// outputs: the first run for each input of the group, then the second, and so on. The last weight of a run is in two's
/// complement. The others have 128 added (8 for int4), so that a kernel can multiply a whole run as one signed number.
/// All three sizes are powers of two, and both widths are padded with zero weights to fill the last tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// Outputs in a block.
    pub block: usize,
    /// Inputs in a group.
    pub group: usize,
    /// Outputs in a run.
    pub run: usize,
    /// Whether a byte holds two weights, the earlier in its low half.
    pub nibbles: bool,
    /// Whether the last weight of a run has the excess too, for instructions that multiply unsigned numbers.
    pub unsigned: bool,
}

impl Tiling {
    /// `outputs`, rounded up to whole blocks.
    #[inline(always)]
    pub const fn padded_outputs(self, outputs: usize) -> usize {
        (outputs + self.block - 1) & !(self.block - 1)
    }

    /// `inputs`, rounded up to whole groups.
    #[inline(always)]
    pub const fn padded_inputs(self, inputs: usize) -> usize {
        (inputs + self.group - 1) & !(self.group - 1)
    }

    /// The words that a layer's weights take.
    #[inline(always)]
    pub const fn words(self, inputs: usize, outputs: usize) -> usize {
        let weights = self.padded_inputs(inputs) * self.padded_outputs(outputs);
        if self.nibbles { weights.div_ceil(8) } else { weights.div_ceil(4) }
    }

    /// The weight from `input` to `output`, in a layer with `inputs` inputs.
    #[inline(always)]
    pub fn read(self, weights: &[u8], inputs: usize, output: usize, input: usize) -> i8 {
        let (byte, shift, excess) = self.locate(inputs, output, input);
        let stored = weights.get(byte).map_or(0, |byte| (byte >> shift) ^ excess);
        if self.nibbles { (stored << 4) as i8 >> 4 } else { stored as i8 }
    }

    /// The inverse of [`Tiling::read`], on weights whose bytes start as zero.
    pub fn write(self, weights: &mut [u8], inputs: usize, output: usize, input: usize, weight: i8) {
        let (byte, shift, excess) = self.locate(inputs, output, input);
        if let Some(byte) = weights.get_mut(byte) {
            *byte |= ((weight as u8 ^ excess) & if self.nibbles { 0x0f } else { 0xff }) << shift;
        }
    }

    /// A weight's byte, its first bit there, and the bit that adding the excess flips.
    #[inline(always)]
    fn locate(self, inputs: usize, output: usize, input: usize) -> (usize, usize, u8) {
        let (in_block, in_run, in_group) =
            (output & (self.block - 1), output & (self.run - 1), input & (self.group - 1));
        let tile = (output - in_block) * self.padded_inputs(inputs) + (input - in_group) * self.block;
        let position = tile + (in_block - in_run) * self.group + in_group * self.run + in_run;
        let excess = u8::from(self.unsigned || in_run + 1 != self.run);
        if self.nibbles { (position / 2, position % 2 * 4, excess << 3) } else { (position, 0, excess << 7) }
    }
}
