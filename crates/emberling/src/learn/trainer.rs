//! One step of training: forward, backward, a check that all is finite, and only then the update.

use serde::{Deserialize, Serialize};

use super::backward::{self, Delta};
use super::random::mix;
use super::root::square_root;
use super::{Error, Label, Loss, Settings, Shape};
use crate::view::{view, view_mut};

/// The most that the largest activation, the largest delta and the rate may multiply to, each counted as at least 1.
/// No stable run comes near it, and below it no update can overflow a weight, a gradient or a moment.
const STEP_LIMIT: f32 = 1e9;

/// The rows in the current batch, and Adam's two corrections.
const COUNTER_WORDS: usize = 3;

/// Gives the loss of a row's outputs, which it may overwrite, after telling its derivative by each of them.
type Objective<'a> = dyn Fn(&mut [f32], &mut dyn FnMut(usize, f32)) -> Result<f32, Error> + 'a;

/// All that decides what a [`Trainer`] does, and how much RAM it needs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// The layers that learn.
    pub shape: Shape,
    /// What they minimize.
    pub loss: Loss,
    /// How.
    pub settings: Settings,
}

impl Training {
    /// The size of the buffer that a [`Trainer`] needs, at any alignment.
    pub const fn ram_bytes(&self) -> usize {
        let sizes = self.shape.sizes();
        let kept = sizes.parameters.saturating_mul(1 + self.settings.companions());
        kept.saturating_add(COUNTER_WORDS + 3 * sizes.units + sizes.list).saturating_mul(4).saturating_add(3)
    }
}

/// Trains f32 layers in one buffer, which holds all of its state.
pub struct Trainer<'a> {
    training: Training,
    batch_rows: &'a mut f32,
    corrections: &'a mut [f32; 2],
    parameters: &'a mut [f32],
    companions: &'a mut [f32],
    activations: &'a mut [f32],
    deltas: &'a mut [Delta],
    list: &'a mut [u32],
}

impl<'a> Trainer<'a> {
    /// Starts with every parameter at zero. `buffer` holds at least [`Training::ram_bytes`], at any alignment.
    ///
    /// # Errors
    ///
    /// [`Error::Settings`], or the runtime's [`BufferTooSmall`](crate::Error::BufferTooSmall).
    pub fn new(training: &Training, buffer: &'a mut [u8]) -> Result<Self, Error> {
        training.settings.check()?;
        buffer.get_mut(..training.ram_bytes()).unwrap_or_default().fill(0);
        Self::resume(training, buffer)
    }

    /// Goes on where the last trainer in the same `buffer` left off. Only the rate and the weight decay may differ.
    ///
    /// The buffer starts with the forward pass's scratch memory, which anyone may use in between. With room for one row
    /// of inputs before it, that is enough for [`Tail::score`](super::Tail::score).
    ///
    /// # Errors
    ///
    /// The runtime's [`BufferTooSmall`](crate::Error::BufferTooSmall).
    pub fn resume(training: &Training, buffer: &'a mut [u8]) -> Result<Self, Error> {
        let (needed, sizes) = (training.ram_bytes(), training.shape.sizes());
        let too_small = crate::Error::BufferTooSmall { needed: needed as u32, given: buffer.len() as u32 };
        let (_, mut words, _) = bytemuck::pod_align_to_mut(buffer.get_mut(..needed).ok_or(too_small)?);
        let mut divide = || {
            let (activations, list) = (words.split_off_mut(..sizes.units)?, words.split_off_mut(..sizes.list)?);
            let (batch_rows, corrections) = words.split_off_mut(..COUNTER_WORDS)?.split_first_mut()?;
            Some(Self {
                training: *training,
                batch_rows,
                corrections: corrections.first_chunk_mut()?,
                parameters: words.split_off_mut(..sizes.parameters)?,
                companions: words.split_off_mut(..sizes.parameters * training.settings.companions())?,
                activations,
                deltas: view_mut(words.split_off_mut(..2 * sizes.units)?).as_chunks_mut().0,
                list: view_mut(list),
            })
        };
        Ok(divide().ok_or(too_small)?)
    }

    /// The weights and biases, laid out as [`Shape`] says.
    pub fn parameters(&self) -> &[f32] {
        self.parameters
    }

    /// The same, to load or change them.
    pub fn parameters_mut(&mut self) -> &mut [f32] {
        self.parameters
    }

    /// The gradient, summed over the rows of the unfinished batch. It is empty for plain SGD on one row at a time.
    pub fn gradient(&self) -> &[f32] {
        self.companions.get(..self.parameters.len()).unwrap_or_default()
    }

    /// Starts from scratch as PyTorch does: each parameter is uniform within one over the root of its layer's inputs.
    pub fn randomize(&mut self, seed: u32) {
        let (mut parameters, mut state) = (self.parameters.iter_mut(), mix(seed));
        for (inputs, outputs) in self.training.shape.layers() {
            let unit = 1.0 / (square_root(inputs as f32) * 2_147_483_648.0);
            for parameter in parameters.by_ref().take((inputs + 1) * outputs) {
                state = state.wrapping_add(0x9e37_79b9);
                *parameter = mix(state) as i32 as f32 * unit;
            }
        }
    }

    /// The outputs for `inputs`. Nothing is learned.
    ///
    /// # Errors
    ///
    /// The runtime's [`FeatureCount`](crate::Error::FeatureCount).
    pub fn outputs(&mut self, inputs: &[f32]) -> Result<&[f32], Error> {
        Ok(self.training.shape.forward(self.parameters, inputs, self.activations, self.list)?)
    }

    /// Learns from one row, updates the weights if that completes a batch, and returns the row's loss before it.
    ///
    /// # Errors
    ///
    /// [`Error::Label`] or [`Error::NotFinite`], or the runtime's [`FeatureCount`](crate::Error::FeatureCount).
    /// Nothing has changed then.
    pub fn step(&mut self, inputs: &[f32], label: Label) -> Result<f32, Error> {
        self.step_adjusted(inputs, label, &[])
    }

    /// The same, with `offsets` added to the outputs before the loss: see [`Balance`](super::Balance).
    ///
    /// # Errors
    ///
    /// Those of [`Trainer::step`].
    pub fn step_adjusted(&mut self, inputs: &[f32], label: Label, offsets: &[f32]) -> Result<f32, Error> {
        let loss = self.training.loss;
        self.descend(inputs, &|outputs, slope| {
            outputs.iter_mut().zip(offsets).for_each(|(output, offset)| *output += offset);
            loss.differentiate(outputs, label, slope)
        })
    }

    /// A step of distillation: towards another model's `probabilities` for `inputs`, with the gradient times `weight`.
    ///
    /// # Errors
    ///
    /// Those of [`Trainer::step`].
    pub fn distil(&mut self, inputs: &[f32], probabilities: &[f32], weight: f32) -> Result<(), Error> {
        let loss = self.training.loss;
        let objective = |outputs: &mut [f32], slope: &mut dyn FnMut(usize, f32)| {
            loss.to_probabilities(outputs);
            for (unit, own) in outputs.iter().enumerate() {
                slope(unit, weight * (own - probabilities.get(unit).ok_or(Error::Label)?));
            }
            Ok(0.0)
        };
        self.descend(inputs, &objective).map(drop)
    }

    fn descend(&mut self, inputs: &[f32], objective: &Objective) -> Result<f32, Error> {
        let Training { shape, settings, .. } = &self.training;
        let width = shape.forward(self.parameters, inputs, self.activations, self.list)?.len();
        let (_, outputs) = split_last(self.activations, width).ok_or(Error::Layers)?;
        let (room, last) = split_last(self.deltas, width).ok_or(Error::Layers)?;
        let loss = objective(outputs, &mut |unit, slope| {
            if let Some(delta) = last.get_mut(unit) {
                *delta = [unit as u32, slope.to_bits()];
            }
        })?;
        let deltas = &mut [&[][..]; Shape::MAX_LAYERS];
        propagate(shape, self.parameters, self.activations, last, room, deltas).ok_or(Error::Layers)?;

        let activation = largest(view(inputs), 1).max(largest(view(self.activations), 1));
        let delta = deltas.iter().map(|deltas| largest(deltas.as_flattened(), 2)).fold(0, u32::max);
        let size = [activation, delta, settings.rate.to_bits()].map(|bits| f32::from_bits(bits.max(1f32.to_bits())));
        if !(size[0] * size[1] * size[2] < STEP_LIMIT && loss.is_finite()) {
            return Err(Error::NotFinite);
        }

        let direct = self.companions.is_empty();
        if direct && settings.weight_decay > 0.0 {
            let shrink = settings.rate * settings.weight_decay;
            self.parameters.iter_mut().for_each(|parameter| *parameter -= shrink * *parameter);
        }
        let (mut target, scale) =
            if direct { (&mut *self.parameters, -settings.rate) } else { (&mut *self.companions, 1.0) };
        let (mut inputs, mut activations) = (inputs, &*self.activations);
        for ((width, outputs), deltas) in shape.layers().zip(&*deltas) {
            let layer = target.split_off_mut(..(width + 1) * outputs).ok_or(Error::Layers)?;
            backward::add_gradient(layer, outputs, deltas, inputs, scale).ok_or(Error::Layers)?;
            inputs = activations.split_off(..outputs).ok_or(Error::Layers)?;
        }
        if !direct {
            *self.batch_rows += 1.0;
            if *self.batch_rows >= f32::from(settings.batch) {
                self.finish_batch();
            }
        }
        Ok(loss)
    }

    /// Updates the weights with the rows of an unfinished batch, as at the end of an epoch.
    pub fn finish_batch(&mut self) {
        let rows = core::mem::take(self.batch_rows);
        if rows > 0.0 {
            self.training.settings.update(self.parameters, self.companions, self.corrections, rows);
        }
    }
}

/// Puts each layer's deltas into `all`, from those of the `last`.
#[inline(always)]
fn propagate<'a>(
    shape: &Shape,
    mut parameters: &[f32],
    mut activations: &[f32],
    last: &'a [Delta],
    mut room: &'a mut [Delta],
    all: &mut [&'a [Delta]; Shape::MAX_LAYERS],
) -> Option<()> {
    let mut deltas = last;
    for index in (1..shape.layers().count()).rev() {
        *all.get_mut(index)? = deltas;
        let (inputs, outputs) = shape.layer(index)?;
        let weights = parameters.split_off(parameters.len().checked_sub((inputs + 1) * outputs)?..)?;
        activations = activations.get(..activations.len().checked_sub(outputs)?)?;
        let open = activations.get(activations.len().checked_sub(inputs)?..)?;
        deltas = backward::propagate(weights, outputs, deltas, open, room.split_off_mut(..inputs)?)?;
    }
    all[0] = deltas;
    Some(())
}

fn split_last<T>(items: &mut [T], count: usize) -> Option<(&mut [T], &mut [T])> {
    items.split_at_mut_checked(items.len().checked_sub(count)?)
}

/// The bits of the largest magnitude among the last of every `stride` words. NaN is larger than infinity.
#[inline(always)]
fn largest(words: &[u32], stride: usize) -> u32 {
    words.chunks_exact(stride).fold(0, |largest, entry| largest.max(entry[stride - 1] << 1)) >> 1
}
