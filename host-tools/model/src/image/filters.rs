//! An integer convolution in no particular layout, and its constants in one.

use emberling::Layout;
use emberling::image::{Activation, FilterOrder, Filters, Form, Geometry, Node, NodeSpec, Rescale};
use emberling::operator::Operator;

use crate::Result;
use crate::error::ensure;
use crate::grid::Grid;

/// An integer convolution. [`Filters`] says what the numbers mean.
#[derive(Clone, Debug, PartialEq)]
pub struct FilterTensors {
    /// Its shapes.
    pub geometry: Geometry,
    /// Whether each filter reads one channel.
    pub is_depthwise: bool,
    /// The code of each pixel outside the input.
    pub padding: u8,
    /// What its codes stand for.
    pub grid: Grid,
    /// Its lowest and its highest code.
    pub bounds: [u8; 2],
    /// A row for each filter.
    pub weights: Vec<i8>,
    /// One for each filter.
    pub biases: Vec<i32>,
    /// One for each filter.
    pub rescales: Vec<Rescale>,
}

impl FilterTensors {
    pub(super) fn read(node: &Node, filters: &Filters) -> Self {
        let (&Filters { geometry, padding, zero, bounds, .. }, count) = (filters, filters.geometry.filters);
        let (grid, is_depthwise) =
            (Grid { scale: f32::from_bits(node.constants()[0]), zero }, filters.order.tiling.is_none());
        let (biases, rescales) =
            (filters.biases[..count].into(), (0..count).map(|filter| filters.rescale(filter)).collect());
        let mut tensors = Self { geometry, is_depthwise, padding, grid, bounds, weights: Vec::new(), biases, rescales };
        let width = tensors.width();
        tensors.weights.extend((0..count * width).map(|at| filters.weight(at / width, at % width) as i8));
        tensors
    }

    /// Whether a node's lead and form are those that its numbers call for. A device takes both on trust.
    pub(super) fn is_proven(node: &Node) -> bool {
        node.filters().is_none_or(|filters| {
            let tensors = Self::read(node, &filters);
            tensors.lead() == filters.lead && tensors.form().is_ok_and(|form| form == filters.form)
        })
    }

    /// The weights of one filter.
    pub(crate) fn width(&self) -> usize {
        if self.is_depthwise { self.geometry.taps() } else { self.geometry.patch() }
    }

    /// The lowest and the highest sum of a filter, if the codes of each channel stay within their range in `inputs`.
    pub(crate) fn sum_range(&self, filter: usize, inputs: &[[u8; 2]]) -> [i64; 2] {
        let own = filter * inputs.len() / self.geometry.filters;
        let ranges = if self.is_depthwise { &inputs[own..=own] } else { inputs };
        let row = self.weights[filter * self.width()..][..self.width()].iter().zip(ranges.iter().cycle());
        row.fold([self.biases[filter].into(); 2], |[low, high], (&weight, range)| {
            let [a, b] = range.map(|code| i64::from(weight) * i64::from(code));
            [low + a.min(b), high + a.max(b)]
        })
    }

    /// The quickest form that is exact for any input.
    fn form(&self) -> Result<Form> {
        let (is_signed, mut is_short) = (self.bounds[0] < self.grid.zero, true);
        for (filter, rescale) in self.rescales.iter().enumerate() {
            let sums = self.sum_range(filter, &[[0, 255]]);
            ensure!(
                sums.iter().all(|&sum| i32::try_from(sum).is_ok()),
                "a layer's sums could overflow 32 bits; export the model as f32"
            );
            let largest = || {
                ((sums[1].max(0) * i64::from(rescale.multiplier)) >> 24)
                    + ((i64::from(self.grid.zero) + 1) << (7 - rescale.exponent))
            };
            is_short &= (-23..if is_signed { 0 } else { 7 }).contains(&rescale.exponent)
                && sums.iter().all(|sum| (-1 << 23..1 << 23).contains(sum))
                && largest() <= i32::MAX.into();
        }
        Ok(if !is_short {
            Form::Long
        } else if is_signed {
            Form::Signed
        } else {
            Form::Short
        })
    }

    /// How far, in words, the input must lie above the output for no pixel to be written over one that is still needed.
    fn lead(&self) -> usize {
        let Geometry { down, across, channels, filters } = self.geometry;
        let (mut needed, mut lead) = (usize::MAX, 0);
        for pixel in (0..self.geometry.pixels()).rev() {
            // A kernel has all the sums of a pixel before it writes their codes.
            lead = lead.max(((pixel + 1) * filters).saturating_sub(needed));
            let [row, column] =
                [down.start(pixel / across.output), across.start(pixel % across.output)].map(|at| at.max(0) as usize);
            needed = needed.min((row * across.input + column) * channels);
        }
        lead.div_ceil(4)
    }

    pub(super) fn lay_out(&self, layout: Layout) -> Result<(NodeSpec, Vec<u32>)> {
        let (geometry, form, [low, high]) = (self.geometry, self.form()?, self.bounds);
        let order =
            FilterOrder::new(layout, &geometry, form, self.is_depthwise).ok_or(emberling::Error::MalformedImage)?;
        let (mut numbers, mut weights) = (vec![0; 4 * order.padded], vec![0; order.weight_words()]);
        let inputs = order.tiling.map_or(order.inputs, |tiling| tiling.padded_inputs(order.inputs));
        for filter in 0..order.padded {
            numbers[filter] = self.biases.get(filter).copied().unwrap_or(0);
            let words = self.rescales.get(filter).copied().unwrap_or_default().to_words(self.grid.zero);
            (0..3).for_each(|part| numbers[order.padded + order.rescale(filter, part)] = words[part]);
            let row = self.weights.get(filter * self.width()..(filter + 1) * self.width()).unwrap_or_default();
            (0..inputs)
                .for_each(|input| order.write(&mut weights, filter, input, row.get(input).copied().unwrap_or(0)));
        }
        let attributes =
            [self.lead() as u32, u32::from_le_bytes([self.padding, self.grid.zero, low, high]), form as u32];
        let constants =
            [&self.grid.to_words()[..], &geometry.to_words(), &attributes, bytemuck::cast_slice(&numbers), &weights];
        let operator = if self.is_depthwise { Operator::Depthwise } else { Operator::Convolution } as u8;
        let activation = if low == self.grid.zero { Activation::Relu } else { Activation::None } as u8;
        let (inputs, outputs) = (geometry.inputs() as u32, geometry.outputs() as u32);
        Ok((NodeSpec { operator, activation, flags: 0, inputs, outputs }, constants.concat()))
    }
}
