//! Max pooling.

use emberling::image::{self, Activation};
use emberling::operator::Operator;
use emberling::plan::Quantization;
use serde::{Deserialize, Serialize};

use super::operator::{Meaning, Quantizing, Shape};
use super::{Quantize, Window};
use crate::Result;
use crate::error::ensure;
use crate::image::{Body, Program, Tensor};
use crate::quantize::Code;

/// Each output is the largest value of one channel within a window. Pixels outside the input do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MaxPool {
    /// It is not dilated.
    pub window: Window,
}

impl MaxPool {
    /// One with a window of this height and width, which stays within the input.
    pub const fn new(size: [u16; 2], stride: [u16; 2]) -> Self {
        Self { window: Window::new(size, stride) }
    }

    fn node(&self, operator: Operator, flags: u8, input: Shape, quantization: &[f32]) -> Body {
        let geometry = self.window.geometry(input, input.channels);
        let constants = [&geometry.to_words(), bytemuck::cast_slice(quantization)].concat();
        Body::plain(operator, flags, [geometry.inputs(), geometry.outputs()], constants)
    }
}

impl Meaning for MaxPool {
    fn check(&self, inputs: &[Shape], activation: Activation) -> Result<(), String> {
        if inputs.len() > 1 || activation != Activation::None {
            return Err("is a max pooling, which reads one tensor and has no activation".to_owned());
        }
        self.window.check_pooling(inputs)
    }

    fn shape(&self, inputs: &[Shape]) -> Shape {
        self.window.output(inputs[0], inputs[0].channels)
    }

    fn lower(&self, inputs: &[Tensor], _: &[f32], program: &mut Program) -> usize {
        let flags = image::Node::FLOAT_INPUT | image::Node::FLOAT_OUTPUT;
        program.push(inputs[0].number, self.node(Operator::MaxPoolF32, flags, inputs[0].shape, &[]))
    }

    fn keeps_grid(&self) -> bool {
        true
    }

    fn lower_codes(&self, inputs: &[Tensor], _: &Quantize, program: &mut Program) -> Result<usize> {
        let Tensor { number, shape, grid, .. } = inputs[0];
        Ok(program.push(number, self.node(Operator::MaxPool, 0, shape, &[grid.scale, grid.value(0)])))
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
