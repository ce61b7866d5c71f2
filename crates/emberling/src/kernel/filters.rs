//! What the kernels of integer convolutions are given.

use crate::geometry::{Axis, Geometry};
use crate::kernel::layer::IntegerLayer;
use crate::layout::Layout;
use crate::plan::Quantization;
use crate::precision::Precision;
use crate::rescale::{Form, Rescale};
use crate::tiling::Tiling;
use crate::view::view;

/// An integer convolution, read in place. Each output channel has a *filter*, whose sum is its bias plus each code of the
/// window times its weight. It exists only if every tensor has the length that its geometry implies.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Filters<'a> {
    /// Its shapes.
    pub geometry: Geometry,
    /// The code of each pixel outside the input.
    pub padding: u8,
    /// The output's code for zero.
    pub zero: u8,
    /// The lowest and the highest code of the output.
    pub bounds: [u8; 2],
    /// How sums become codes.
    pub form: Form,
    /// Where the numbers below lie.
    pub order: FilterOrder,
    /// How far its input has to lie above its output, in words, if the two share memory.
    pub lead: usize,
    /// One for each padded filter.
    pub biases: &'a [i32],
    /// For each block of [lanes](FilterOrder::lanes), their multipliers, then their addends, then their shifts.
    pub rescales: &'a [i32],
    /// See [`FilterOrder::write`].
    pub weights: &'a [u32],
}

impl<'a> Filters<'a> {
    /// The words before the biases: the output's scale and offset, the geometry, the lead, four codes and the form.
    pub const HEADER_WORDS: usize = 2 + Geometry::WORDS + 3;

    /// Reads a node's constants.
    #[inline(always)]
    pub(crate) fn read(constants: &'a [u32], layout: Layout, is_depthwise: bool) -> Option<Self> {
        let mut rest = constants.get(2..)?;
        let geometry = Geometry::read(&mut rest)?;
        let (&[lead, codes, form], mut rest) = rest.split_first_chunk()?;
        let form = *[Form::Long, Form::Short, Form::Signed].get(form as usize)?;
        let order = FilterOrder::new(layout, &geometry, form, is_depthwise)?;
        let (biases, rescales) = (view(rest.split_off(..order.padded)?), view(rest.split_off(..3 * order.padded)?));
        let ([padding, zero, low, high], weights) = (codes.to_le_bytes(), rest.get(..order.weight_words())?);
        let (bounds, lead) = ([low, high], lead as usize);
        Some(Self { geometry, padding, zero, bounds, form, order, lead, biases, rescales, weights })
    }

    /// The [words](Rescale::to_words) of one filter.
    #[inline(always)]
    pub fn rescale_words(&self, filter: usize) -> [i32; 3] {
        let word = |part| self.rescales.get(self.order.rescale(filter, part)).copied().unwrap_or(0);
        [word(0), word(1), word(2)]
    }

    /// The factor of one filter.
    pub fn rescale(&self, filter: usize) -> Rescale {
        Rescale::from_words(self.rescale_words(filter))
    }

    /// A filter's weight number `input`, counted by rows, columns and then any channels of the window.
    #[inline(always)]
    pub fn weight(&self, filter: usize, input: usize) -> i16 {
        let order = &self.order;
        match order.tiling {
            Some(tiling) => tiling.read(view(self.weights), order.inputs, filter, order.place(input)).into(),
            None => view(self.weights).get(order.half(filter, input)).copied().unwrap_or(0),
        }
    }

    /// Fills `biases`, and calls `store(filter, input, weight)` for each weight, in the units of training. `scale` is that of
    /// its output, and `inputs` says what the code under each of a filter's weights stands for.
    pub fn dequantize(
        &self,
        scale: f32,
        inputs: impl Iterator<Item = Quantization> + Clone,
        biases: &mut [f32],
        mut store: impl FnMut(usize, usize, f32),
    ) {
        for (filter, (bias, &stored)) in biases.iter_mut().zip(self.biases).enumerate() {
            let unit = self.rescale(filter).factor() * scale;
            *bias = stored as f32 * unit;
            for (input, Quantization { scale, offset }) in inputs.clone().enumerate() {
                let weight = if scale == 0.0 { 0.0 } else { f32::from(self.weight(filter, input)) * unit / scale };
                *bias -= weight * offset;
                store(filter, input, weight);
            }
        }
    }

    /// The dense layer that gives the sums of one patch, unless it is depthwise or paired.
    #[inline(always)]
    pub(crate) fn layer(&self) -> Option<IntegerLayer<'a>> {
        let (tiling, outputs) = (self.order.tiling.filter(|_| !self.order.is_paired)?, self.geometry.filters);
        let (inputs, biases) = (self.order.inputs, self.biases.get(..tiling.padded_outputs(outputs))?);
        let (multipliers, scales, weights) = (biases, &[][..], self.weights);
        Some(IntegerLayer { inputs, outputs, gives_codes: true, tiling, biases, multipliers, scales, weights })
    }
}

/// Where a layout puts the numbers of a convolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FilterOrder {
    /// How many filters are rescaled together: 4, or 16 on a computer.
    pub lanes: usize,
    /// The filters, rounded up to whole lanes and blocks.
    pub padded: usize,
    /// The weights of a filter. If it is paired, they are rounded up to a multiple of four.
    pub inputs: usize,
    /// The tiles of the weights, as in a dense layer. Depthwise weights have none: they are 16-bit numbers, by block of
    /// lanes, then by tap.
    pub tiling: Option<Tiling>,
    /// Whether it is for the DSP kernel that takes two pixels at a time. Its blocks have four filters, and the two in the
    /// middle of each four inputs change places, which is how `UXTB16` unpacks them.
    pub is_paired: bool,
    /// If it is for the DSP kernel of depthwise windows of 3 x 3: the words in a row of that kernel's plane, and in all of it.
    pub plane: Option<(usize, usize)>,
}

impl FilterOrder {
    /// That of a convolution, unless it has no weights or too many.
    #[inline(always)]
    pub fn new(layout: Layout, geometry: &Geometry, form: Form, is_depthwise: bool) -> Option<Self> {
        let lanes = layout.lanes();
        let is_paired = layout == Layout::Dsp && !is_depthwise && form != Form::Long && geometry.pixels() > 1;
        let (dense, inputs) =
            (layout.tiling(Precision::Int8), if is_depthwise { geometry.taps() } else { geometry.patch() });
        let tiling = (!is_depthwise).then_some(if is_paired { Tiling { block: 4, ..dense } } else { dense });
        let block = tiling.map_or(lanes, |tiling| tiling.block.max(lanes));
        // With these limits no count of weights overflows.
        ((1..=0xffff).contains(&inputs) && (1..=1 << 14).contains(&geometry.filters)).then_some(())?;
        let (padded, inputs) =
            ((geometry.filters + block - 1) & !(block - 1), if is_paired { (inputs + 3) & !3 } else { inputs });
        let plane =
            (layout == Layout::Dsp && is_depthwise && form != Form::Long).then(|| Self::plane(geometry)).flatten();
        Some(Self { lanes, padded, inputs, tiling, is_paired, plane })
    }

    fn plane(&Geometry { down, across, channels, filters }: &Geometry) -> Option<(usize, usize)> {
        /// A larger plane would cost more RAM than its speed is worth.
        const MOST_WORDS: usize = 4096;
        let suits = |axis: Axis| {
            (axis.window, axis.stride, axis.dilation) == (3, 1, 1) && axis.before + axis.input <= axis.output + 2
        };
        // With a pixel of padding on each side, the one after a row is also the one before the next.
        let pitch = across.output + if (across.before, across.input) == (1, across.output) { 1 } else { 2 };
        // The kernel writes two words before the rows, and reads up to six after them.
        let words = pitch.checked_mul(down.output + 2).filter(|&words| words <= MOST_WORDS)? + 8;
        (suits(down) && suits(across) && channels == filters && channels % 4 == 0).then_some((pitch, words))
    }

    /// The words that the weights take.
    #[inline(always)]
    pub const fn weight_words(&self) -> usize {
        match self.tiling {
            Some(tiling) => tiling.words(self.inputs, self.padded),
            None => self.inputs * self.padded / 2,
        }
    }

    /// Where word number `part` of a filter's rescaling lies.
    #[inline(always)]
    pub const fn rescale(&self, filter: usize, part: usize) -> usize {
        let lane = filter & (self.lanes - 1);
        3 * (filter - lane) + part * self.lanes + lane
    }

    /// Stores a weight, in words that start as zero. The padding needs that too, with weights of zero.
    pub fn write(&self, weights: &mut [u32], filter: usize, input: usize, weight: i8) {
        let bytes = crate::view::view_mut(weights);
        match self.tiling {
            Some(tiling) => tiling.write(bytes, self.inputs, filter, self.place(input), weight),
            None => {
                let half = bytes.as_chunks_mut().0.get_mut(self.half(filter, input));
                half.into_iter().for_each(|half| *half = i16::from(weight).to_le_bytes());
            }
        }
    }

    #[inline(always)]
    const fn place(&self, input: usize) -> usize {
        if self.is_paired { input & !3 | (input & 1) << 1 | input >> 1 & 1 } else { input }
    }

    #[inline(always)]
    const fn half(&self, filter: usize, tap: usize) -> usize {
        let lane = filter & (self.lanes - 1);
        (filter - lane) * self.inputs + tap * self.lanes + lane
    }
}
