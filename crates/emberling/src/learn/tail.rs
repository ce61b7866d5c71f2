//! An image as a frozen body, which stays in flash, and a tail of f32 layers, which learns.

use serde::{Deserialize, Serialize};

use super::random::normal;
use super::{Label, Loss, Shape};
use crate::node::Activation;
use crate::plan::Quantization;
use crate::view::{view, view_mut};
use crate::{Error, Flags, Head, Image, Precision, Scorer, Value};

/// Which layers learn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layers {
    /// The last so many.
    Last(u8),
    /// Every dense layer at the end of the graph.
    All,
}

impl Layers {
    /// The last layer alone.
    pub const HEAD: Self = Self::Last(1);
}

/// The last layers of an image, as they learn.
///
/// A tail's logits are calibrated: [`Tail::load`] folds the image's calibration into them, and an unweighted loss keeps
/// them so. No candidate can therefore gain on the serving model just by undoing a class weight.
#[derive(Clone, Copy, Debug)]
pub struct Tail<'a> {
    image: Image<'a>,
    frozen: usize,
    shape: Shape,
    head: Head,
}

impl<'a> Tail<'a> {
    /// Divides `image`.
    ///
    /// # Errors
    ///
    /// [`Layers`](super::Error::Layers) if those are none or too many, and [`NoTask`](super::Error::NoTask) for raw
    /// outputs.
    pub fn new(image: &Image<'a>, layers: Layers) -> Result<Self, super::Error> {
        // Only the dense layers at the end of the graph can learn, with a ReLU after each but the last.
        let (mut nodes, mut fixed, mut was_relu) = (0_usize, 0, true);
        for node in image.nodes() {
            fixed = if !node.is_dense() {
                nodes + 1
            } else if was_relu {
                fixed
            } else {
                nodes
            };
            (nodes, was_relu) = (nodes + 1, node.activation() == Activation::Relu);
        }
        let frozen = match layers {
            Layers::All => Some(fixed),
            Layers::Last(count) => nodes.checked_sub(count.into()),
        };
        let frozen = frozen.filter(|&frozen| frozen >= fixed && !was_relu).ok_or(super::Error::Layers)?;
        let (mut widths, mut count) = ([0; Shape::MAX_LAYERS + 1], 0);
        for node in image.nodes().skip(frozen) {
            let pair = widths.get_mut(count..).and_then(<[usize]>::first_chunk_mut).ok_or(super::Error::Layers)?;
            (*pair, count) = ([node.inputs(), node.outputs()], count + 1);
        }
        let shape = widths.get(..count + 1).and_then(Shape::new).ok_or(super::Error::Layers)?;
        match image.head() {
            Head::Raw => Err(super::Error::NoTask),
            head => Ok(Self { image: *image, frozen, shape, head }),
        }
    }

    /// How many layers the body has.
    pub const fn frozen(&self) -> usize {
        self.frozen
    }

    /// The layers that learn.
    pub const fn shape(&self) -> Shape {
        self.shape
    }

    /// What they minimize.
    pub const fn loss(&self) -> Loss {
        match self.head {
            Head::Binary { .. } => Loss::Binary { positive_weight: 1.0 },
            Head::Classes { .. } => Loss::CrossEntropy,
            _ => Loss::Squared,
        }
    }

    /// What their outputs mean. Class 1 is predicted from the same probability on as with the image.
    pub fn head(&self) -> Head {
        match self.head {
            Head::Binary { threshold, slope, offset } => {
                Head::Binary { threshold: slope * threshold + offset, slope: 1.0, offset: 0.0 }
            }
            Head::Classes { .. } => Head::Classes { slope: 1.0 },
            head => head,
        }
    }

    /// The image's mean answer on its validation rows, if it says.
    pub(super) fn usual_answer(&self) -> Option<f32> {
        self.image.expected().map(|expected| expected.answer_mean)
    }

    /// A label in the target's own units, as the loss takes it.
    pub fn standardize(&self, label: Label) -> Label {
        match (self.head, label) {
            (Head::Regression { mean, deviation }, Label::Number(number)) => Label::Number((number - mean) / deviation),
            _ => label,
        }
    }

    /// Turns the image's own outputs into those that a freshly loaded tail stands for.
    pub fn calibrate(&self, outputs: &mut [f32]) {
        let (slope, offset) = self.calibration();
        outputs.iter_mut().for_each(|output| *output = slope * *output + offset);
    }

    fn calibration(&self) -> (f32, f32) {
        match self.head {
            Head::Binary { slope, offset, .. } => (slope, offset),
            Head::Classes { slope } => (slope, 0.0),
            _ => (1.0, 0.0),
        }
    }

    /// Fills `parameters` with the image's own weights, with any BatchNorm folded in.
    ///
    /// # Errors
    ///
    /// [`Layers`](super::Error::Layers) if `parameters` is shorter than [`Shape::parameters`].
    pub fn load(&self, mut parameters: &mut [f32]) -> Result<(), super::Error> {
        for (index, (inputs, outputs)) in self.shape.layers().enumerate() {
            let weights = parameters.split_off_mut(..inputs * outputs).ok_or(super::Error::Layers)?;
            let biases = parameters.split_off_mut(..outputs).ok_or(super::Error::Layers)?;
            let last = self.shape.layer(index + 1).is_none();
            let slope = if last { self.calibration().0 } else { 1.0 };
            self.image.dequantize(self.frozen + index, biases, |output, input, weight| {
                if let Some(place) = weights.get_mut(input * outputs + output) {
                    *place = slope * weight;
                }
            })?;
            if last {
                self.calibrate(biases);
            }
        }
        Ok(())
    }

    /// The size of what the body gives for one record: a byte for each value, or four if the image is f32.
    pub fn row_bytes(&self) -> usize {
        self.shape.inputs() * if self.image.precision() == Precision::F32 { 4 } else { 1 }
    }

    /// Runs the body on a record in `arena`, which holds [`Image::ram_bytes`], and lends its row to `take`.
    ///
    /// # Errors
    ///
    /// Those of [`Scorer::new`] and [`Scorer::score`].
    pub fn run_body(&self, arena: &mut [u8], record: &[Value], take: &mut dyn FnMut(&[u8])) -> Result<Flags, Error> {
        let mut scorer = Scorer::new(&self.image, arena)?;
        let (row, flags) = match self.image.precision() {
            Precision::F32 => scorer.hidden_features(record, self.frozen).map(|(row, flags)| (view(row), flags))?,
            _ => scorer.hidden_codes(record, self.frozen)?,
        };
        take(row);
        Ok(flags)
    }

    /// Fills the tail's `inputs` from the synthetic row that `seed` stands for. Its features are drawn independently,
    /// with the means and deviations that they had in training.
    ///
    /// # Errors
    ///
    /// Those of [`Scorer::new`].
    pub fn synthetic_inputs(&self, arena: &mut [u8], seed: u32, inputs: &mut [f32]) -> Result<(), Error> {
        self.expand(Scorer::new(&self.image, arena)?.run_synthetic(self.frozen, &mut normal(seed))?, inputs);
        Ok(())
    }

    /// Fills `outputs` with the image's own for that row, calibrated.
    ///
    /// # Errors
    ///
    /// Those of [`Scorer::new`].
    pub fn synthetic_outputs(&self, arena: &mut [u8], seed: u32, outputs: &mut [f32]) -> Result<(), Error> {
        let mut scorer = Scorer::new(&self.image, arena)?;
        let logits = view(scorer.run_synthetic(usize::MAX, &mut normal(seed))?);
        outputs.iter_mut().zip(logits).for_each(|(output, logit)| *output = *logit);
        self.calibrate(outputs);
        Ok(())
    }

    /// Turns a row of the body into the tail's `inputs`.
    pub fn expand(&self, row: &[u8], inputs: &mut [f32]) {
        if self.image.precision() == Precision::F32 {
            inputs.iter_mut().zip(row.as_chunks().0).for_each(|(input, bytes)| *input = f32::from_le_bytes(*bytes));
        } else {
            let mut places = inputs.iter_mut().zip(row);
            self.image.quantizations(self.frozen).for_each(|Quantization { scale, offset }| {
                if let Some((input, &code)) = places.next() {
                    *input = offset + scale * f32::from(code);
                }
            });
        }
    }

    /// How many numbers of scratch memory [`Tail::score`] needs.
    pub const fn scratch_words(&self) -> usize {
        let sizes = self.shape.sizes();
        self.shape.inputs() + sizes.units + sizes.list
    }

    /// The outputs for a record, with `parameters` in place of the image's last layers.
    ///
    /// # Errors
    ///
    /// Those of [`Tail::run_body`], [`Error::BufferTooSmall`] for the scratch memory, and [`Error::MalformedImage`] for
    /// too few parameters.
    pub fn score<'s>(
        &self,
        parameters: &[f32],
        arena: &mut [u8],
        record: &[Value],
        scratch: &'s mut [f32],
    ) -> Result<(&'s [f32], Flags), Error> {
        let flags = self.run_body(arena, record, &mut |row| self.expand(row, scratch))?;
        Ok((self.forward(parameters, scratch)?, flags))
    }

    /// The outputs for the tail's inputs, which `scratch` starts with.
    ///
    /// # Errors
    ///
    /// [`Error::BufferTooSmall`] for the scratch memory, and [`Error::MalformedImage`] for too few parameters.
    pub fn forward<'s>(&self, parameters: &[f32], mut scratch: &'s mut [f32]) -> Result<&'s [f32], Error> {
        let (needed, given) = (4 * self.scratch_words() as u32, 4 * scratch.len() as u32);
        let sizes = self.shape.sizes();
        let mut take = |words: usize| scratch.split_off_mut(..words).ok_or(Error::BufferTooSmall { needed, given });
        let (inputs, activations, list) = (take(self.shape.inputs())?, take(sizes.units)?, take(sizes.list)?);
        self.shape.forward(parameters, inputs, activations, view_mut(list))
    }
}
