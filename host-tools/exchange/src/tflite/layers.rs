//! The operators that have weights: convolutions and fully connected layers.

use emberling_model::{Convolution, Dense, Operator, Reshape, Shape, Stated, Window, transpose};

use super::Reader;
use super::operators::{padded, pair};
use super::schema::Operation;
use crate::error::{Checked, ensure};

impl Reader<'_> {
    pub(super) fn read_layer(&mut self, operation: &Operation) -> Checked<()> {
        let is_depthwise = operation.name == "DEPTHWISE_CONV_2D";
        let (filters, mut stated, dims) = self.weights(operation, is_depthwise)?;
        let (mut source, input) = (self.computed(operation.inputs[0])?, self.file.tensor(operation.inputs[0])?.shape());
        if operation.name == "FULLY_CONNECTED" {
            ensure!(operation.options.get(1, "the weights' order")?.unwrap_or(0_i8) == 0, "its weights are shuffled");
            let rows = Shape { height: 1, width: input.size() / filters.inputs, channels: filters.inputs };
            stated.has_one_scale = dims.1 == 1;
            // Over several rows it is a convolution with a window of one pixel.
            let operator = if rows.width > 1 {
                source = self.add(&[source], Operator::Reshape(Reshape(rows)));
                Operator::Convolution(Convolution { window: Window::new([1, 1], [1, 1]), is_depthwise, filters })
            } else {
                Operator::Dense(filters)
            };
            self.add(&[source], operator);
            return self.finish(operation, Some(0), stated);
        }
        let [_, height @ ..=0xffff, width @ ..=0xffff, channels] = dims.0[..] else {
            return Err(format!("its weights have the shape {:?}, which is not that of filters", dims.0));
        };
        ensure!(
            is_depthwise || channels == input.channels,
            "its filters read {channels} of {} channels, and groups cannot be imported",
            input.channels
        );
        let fused = 3 + usize::from(is_depthwise);
        let window = Window {
            dilation: pair(operation, fused + 1, 1)?,
            ..Window::new([height as u16, width as u16], pair(operation, 1, 0)?)
        };
        self.add(
            &[source],
            Operator::Convolution(Convolution { window: padded(operation, window, input)?, is_depthwise, filters }),
        );
        self.finish(operation, Some(fused), stated)
    }

    /// A row of weights and a bias for each output, their integers, and the weights' shape and number of scales.
    fn weights(&mut self, operation: &Operation, is_depthwise: bool) -> Checked<(Dense, Stated, (Vec<usize>, usize))> {
        let (tensor, numbers) = self.constant(operation, 1)?;
        let outputs = if is_depthwise { tensor.dims.last() } else { tensor.dims.first() }.copied().unwrap_or(1);
        let (inputs, is_integer) = (numbers.len() / outputs, tensor.element == "int8");
        ensure!(is_integer || !self.is_int8, "its weights are {} in an int8 model", tensor.element);
        ensure!(
            !is_integer || [1, outputs].contains(&tensor.scales.len()) && tensor.zeros.iter().all(|&zero| zero == 0),
            "its weights {} need one scale or one for each output, and zero points of 0",
            tensor.name
        );
        let scales = Vec::from_iter(tensor.scales.iter().copied().cycle().take(if is_integer { outputs } else { 0 }));
        let mut weights = Vec::from_iter(numbers.into_iter().map(|number| number as f32));
        if is_depthwise {
            weights = transpose(&weights, outputs);
        }
        weights
            .chunks_mut(inputs)
            .zip(&scales)
            .for_each(|(row, scale)| row.iter_mut().for_each(|weight| *weight *= scale));

        // A bias has the scale of its sum, whatever its own quantization says.
        let has_biases = operation.inputs.get(2).is_some_and(|&index| index >= 0);
        let stored = if has_biases { self.constant(operation, 2)?.1 } else { vec![0.0; outputs] };
        ensure!(stored.len() == outputs, "it has {} biases for {outputs} outputs", stored.len());
        let grid = self.file.tensor(operation.inputs[0])?.grid()?;
        let unit = |output: usize| {
            grid.zip(scales.get(output)).map_or(1.0, |(grid, &scale)| f64::from(grid.scale) * f64::from(scale))
        };
        let biases = stored.iter().enumerate().map(|(output, bias)| (bias * unit(output)) as f32).collect();
        let stated =
            Stated { scales, biases: stored.into_iter().map(|bias| bias as i32).collect(), has_one_scale: false };
        Ok((Dense { inputs, weights, biases, norm: None }, stated, (tensor.dims, tensor.scales.len())))
    }
}
