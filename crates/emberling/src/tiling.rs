//! Where an integer weight lies within its layer.

/// The one description of where an integer weight lies, shared by the exporter and the portable kernel.
///
/// Weights are stored by *block* of outputs, then by *group* of inputs. Such a tile holds *runs* of neighbouring
/// outputs: the first run for each input of the group, then the second, and so on. The last weight of a run is in two's
/// complement. The others have 128 added (8 for int4), so that a kernel can multiply a whole run as one signed number.
/// All three sizes are powers of two, and both widths are padded with zero weights to fill the last tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
    /// Plain rows of bytes in whole words, for a layer with too few outputs to fill a block.
    pub(crate) const NARROW: Self = Self { block: 1, group: 4, run: 1, nibbles: false, unsigned: false };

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
        let shift = if self.nibbles { 3 } else { 2 };
        (weights + (1 << shift) - 1) >> shift
    }

    /// The weight from `input` to `output`, in a layer with `inputs` inputs.
    #[inline(always)]
    pub(crate) fn read(self, weights: &[u8], inputs: usize, output: usize, input: usize) -> i8 {
        let (byte, shift, excess) = self.locate(inputs, output, input);
        let stored = weights.get(byte).map_or(0, |byte| (byte >> shift) ^ excess);
        if self.nibbles { (stored << 4) as i8 >> 4 } else { stored as i8 }
    }

    /// Stores the weight from `input` to `output`, in a layer with `inputs` inputs whose bytes start as zero.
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
