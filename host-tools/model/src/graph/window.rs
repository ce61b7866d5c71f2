//! The window of a convolution or a pooling.

use emberling::image::{Axis, Geometry};
use serde::{Deserialize, Serialize};

use super::Shape;

/// How a window slides. Each pair is for the way down, and then for the way across.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// The pixels that it reads.
    pub size: [u16; 2],
    /// From one place to the next.
    pub stride: [u16; 2],
    /// From one pixel that it reads to the next.
    pub dilation: [u16; 2],
    /// How far it may reach before the input, and past it.
    pub padding: [[u16; 2]; 2],
}

impl Window {
    /// One with no gaps, which stays within the input.
    pub const fn new(size: [u16; 2], stride: [u16; 2]) -> Self {
        Self { size, stride, dilation: [1, 1], padding: [[0, 0]; 2] }
    }

    /// The same, padded so that it takes a place for each stride that starts within `input`. An odd pixel goes last.
    pub fn same(self, input: Shape) -> Self {
        let Geometry { down, across, .. } = self.geometry(input, 1);
        let padding = [down, across].map(|axis| {
            let places = axis.input.div_ceil(axis.stride.max(1));
            let total =
                (places.saturating_sub(1) * axis.stride).saturating_add(axis.reach()).saturating_sub(axis.input);
            [total / 2, total - total / 2].map(|pixels| pixels.min(0xffff) as u16)
        });
        Self { padding, ..self }
    }

    /// Its way over `input`, for an output with so many channels.
    pub fn geometry(&self, input: Shape, filters: usize) -> Geometry {
        let axis = |at: usize, input: usize| {
            let [window, stride, dilation] = [self.size[at], self.stride[at], self.dilation[at]].map(usize::from);
            let [before, after] = self.padding[at].map(usize::from);
            let axis = Axis { input, output: 0, window, stride, dilation, before };
            let room = input.saturating_add(before + after).checked_sub(axis.reach());
            Axis {
                output: room.and_then(|room| room.checked_div(stride)).map_or(0, |steps| steps.saturating_add(1)),
                ..axis
            }
        };
        Geometry { down: axis(0, input.height), across: axis(1, input.width), channels: input.channels, filters }
    }

    /// The shape that it gives.
    pub fn output(&self, input: Shape, channels: usize) -> Shape {
        let Geometry { down, across, .. } = self.geometry(input, channels);
        Shape { height: down.output, width: across.output, channels }
    }

    /// The window that takes the way of `geometry`, and the shape of its input.
    pub(super) fn of(Geometry { down, across, channels, .. }: Geometry) -> (Self, Shape) {
        let both = |part: fn(Axis) -> usize| [down, across].map(|axis| part(axis) as u16);
        let padding = [down, across].map(|axis| {
            let end = axis.start(axis.output - 1) + axis.reach() as isize;
            [axis.before as u16, (end - axis.input as isize).max(0) as u16]
        });
        let (size, stride, dilation) = (both(|axis| axis.window), both(|axis| axis.stride), both(|axis| axis.dilation));
        (Self { size, stride, dilation, padding }, Shape { height: down.input, width: across.input, channels })
    }

    /// Says what keeps it from pooling `inputs`.
    pub(super) fn check_pooling(&self, inputs: &[Shape]) -> Result<(), String> {
        let (Self { size, stride, dilation, padding }, input) = (*self, inputs[0]);
        let meets = (0..2).all(|axis| padding[axis].iter().all(|&pixels| pixels < size[axis]));
        if inputs.len() == 1 && dilation == [1, 1] && meets && self.geometry(input, input.channels).is_valid() {
            return Ok(());
        }
        Err(format!(
            "cannot pool {input} values in windows of {size:?} with the stride {stride:?} and the padding {padding:?}"
        ))
    }
}
