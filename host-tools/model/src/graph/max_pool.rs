//! Max pooling.

use emberling::image::{self, Activation};
use emberling::operator::Operator;
use emberling::operator::max_pool::SIZES;
use emberling::plan::Quantization;
use serde::{Deserialize, Serialize};

use super::operator::{Meaning, Quantizing, Shape};
use crate::Result;
use crate::error::ensure;
use crate::image::Body;
use crate::quantize::Code;
use crate::worst_case::Loops;

/// Each output is the largest value of one channel within a window of pixels. No window reaches past the edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MaxPool {
    /// The height and the width of a window.
    pub window: [u16; 2],
    /// How far the next window lies below, and to the right.
    pub stride: [u16; 2],
}

impl MaxPool {
    /// The pooling of an image's node, and the shape of its input.
    pub(super) fn from_image(node: &image::Node) -> Result<(Self, Shape)> {
        let sizes = node.constants().first_chunk::<SIZES>().ok_or(emberling::Error::MalformedImage)?;
        let [height, width, channels, _, _, window_height, window_width, down, across] = sizes.map(|size| size as u16);
        let input = Shape { height: height.into(), width: width.into(), channels: channels.into() };
        Ok((Self { window: [window_height, window_width], stride: [down, across] }, input))
    }

    fn node(&self, operator: Operator, flags: u8, input: Shape, quantization: &[f32]) -> Body {
        let output = self.shape(&[input]);
        let shapes = [input.height, input.width, input.channels, output.height, output.width].map(|size| size as u32);
        let (window, stride) = (self.window.map(u32::from), self.stride.map(u32::from));
        let constants = [&shapes[..], &window, &stride, bytemuck::cast_slice(quantization)].concat();
        Body::plain(operator, flags, [input.size(), output.size()], constants)
    }
}

impl Meaning for MaxPool {
    fn check(&self, inputs: &[Shape], activation: Activation) -> Result<(), String> {
        let (Self { window, stride }, Shape { height, width, channels }) = (*self, inputs[0]);
        let fits = |axis: usize, size| stride[axis] > 0 && (1..=size).contains(&usize::from(window[axis]));
        Err(if inputs.len() > 1 || activation != Activation::None {
            "is a max pooling, which reads one tensor and has no activation".to_owned()
        } else if !fits(0, height) || !fits(1, width) || !(1..=0xffff).contains(&channels) || height.max(width) > 0xffff
        {
            format!(
                "cannot pool {height} x {width} x {channels} values in windows of {window:?} with the stride {stride:?}"
            )
        } else {
            return Ok(());
        })
    }

    fn shape(&self, inputs: &[Shape]) -> Shape {
        let count = |axis: usize, size: usize| {
            size.saturating_sub(self.window[axis].into()) / usize::from(self.stride[axis].max(1)) + 1
        };
        Shape { height: count(0, inputs[0].height), width: count(1, inputs[0].width), ..inputs[0] }
    }

    fn evaluate(&self, inputs: &[(Shape, &[f32])]) -> Vec<f32> {
        let ((input, rows), output) = (inputs[0], self.shape(&[inputs[0].0]));
        let ([height, width], [down, across]) = (self.window.map(usize::from), self.stride.map(usize::from));
        let largest = |row: &[f32], place: usize| {
            let (pixel, channel) = (place / output.channels, place % output.channels);
            let corner = pixel / output.width * down * input.width + pixel % output.width * across;
            let pixels = (0..height).flat_map(|y| (0..width).map(move |x| corner + y * input.width + x));
            pixels.map(|pixel| row[pixel * input.channels + channel]).fold(f32::NEG_INFINITY, f32::max)
        };
        rows.chunks(input.size()).flat_map(|row| (0..output.size()).map(move |place| largest(row, place))).collect()
    }

    fn lower(&self, input: Shape, _: &[f32]) -> Body {
        self.node(Operator::MaxPoolF32, image::Node::FLOAT_INPUT | image::Node::FLOAT_OUTPUT, input, &[])
    }

    /// The largest code stands for the largest value, so each channel keeps its quantization.
    fn quantize(&self, Quantizing { input: (input, codes), output, .. }: Quantizing) -> Result<(Body, Vec<Code>)> {
        let of = |code: &Code| Quantization { scale: code.scale as f32, offset: code.offset as f32 };
        let channels: Vec<_> = codes[..input.channels].iter().map(of).collect();
        let keeps_order = |(code, channel): (&Code, &Quantization)| of(code) == *channel && channel.scale > 0.0;
        ensure!(
            output.is_some() && codes.iter().zip(channels.iter().cycle()).all(keeps_order),
            "an integer max pooling needs a layer after it, and one rising scale for each channel; export the model as f32"
        );
        let spreads = output.iter().flat_map(|wanted| wanted.spreads).enumerate();
        let codes = spreads.map(|(place, spread)| Code::new(place, channels[place % input.channels], spread)).collect();
        let numbers = channels.iter().map(|channel| channel.scale).chain(channels.iter().map(|channel| channel.offset));
        Ok((self.node(Operator::MaxPool, 0, input, &Vec::from_iter(numbers)), codes))
    }
}

/// How often the kernel's loops turn for `node`.
pub(super) fn loops(node: &image::Node) -> Option<Loops> {
    let (MaxPool { window, .. }, input) = MaxPool::from_image(node).ok()?;
    let (windows, [height, width]) = (node.outputs().checked_div(input.channels)?, window.map(usize::from));
    let is_checked = node.has(image::Node::READS_INPUT) && node.has(image::Node::FLOAT_INPUT);
    Some(vec![
        ("layer", 1),
        ("checked input", if is_checked { node.inputs() } else { 0 }),
        ("window", windows),
        ("output", node.outputs()),
        ("row", windows * height),
        ("pixel", windows * height * width),
        ("comparison", node.outputs() * (height * width).saturating_sub(1)),
    ])
}
