//! Scoring one record at a time.

use super::score::Score;
use crate::error::Error;
use crate::executor::Executor;
use crate::fault::Fault;
use crate::frame::CRC;
use crate::image::{Field, Image, Sections, Version1};
use crate::plan::stages::{Element, Pass};
use crate::plan::{Plan, Quantization};
use crate::precision::Precision;
use crate::record::{Cell, Flags, Value};
use crate::view::{view, view_mut};

/// Scores records with one image, in one buffer.
pub struct Scorer<'a> {
    pub(super) image: Image<'a>,
    /// An image of version 1 has no sections or nodes, and `version_1` reads it.
    sections: Sections<'a>,
    nodes: &'a [u32],
    version_1: Option<&'static Version1>,
    pub(super) executor: Executor<'a>,
    inputs: usize,
    pub(super) element: Element,
}

impl<'a> Scorer<'a> {
    /// Prepares to score. `buffer` holds at least [`Image::ram_bytes`], at any alignment and with any contents.
    ///
    /// # Errors
    ///
    /// [`Error::BufferTooSmall`]. For an image that was only [trusted](Image::trusted), also [`Error::Misaligned`],
    /// [`Error::UnknownKernel`] or [`Error::WrongLayout`].
    #[inline(always)]
    pub fn new(image: &Image<'a>, buffer: &'a mut [u8]) -> Result<Self, Error> {
        image.check_support()?;
        let too_small = Error::BufferTooSmall { needed: image.ram_bytes() as u32, given: buffer.len() as u32 };
        let buffer = buffer.get_mut(..image.ram_bytes()).ok_or(too_small)?;
        let aligned = buffer.get_mut(buffer.as_ptr().addr().wrapping_neg() % 4..).ok_or(too_small)?;
        let arena = aligned.get_mut(..4 * image.header.arena_words()).ok_or(too_small)?;
        let arena = bytemuck::try_cast_slice_mut(arena).map_err(|_| too_small)?;
        let ((_, nodes), version_1) = (image.header.split().ok_or(Error::MalformedImage)?, image.version_1());
        let &[widths, _, _, inputs] = nodes.first_chunk().ok_or(Error::MalformedImage)?;
        let (sections, inputs) = match version_1 {
            Some(_) => (Sections::EMPTY, widths & 0xffff),
            None => (Sections::of(image.header).ok_or(Error::MalformedImage)?, inputs),
        };
        let element = if image.precision() == Precision::F32 { Element::Float } else { Element::Code };
        let executor = Executor { kernels: &image.operators.kernels, arena, layout: image.layout().supported() };
        Ok(Self { image: *image, sections, nodes, version_1, executor, inputs: inputs as usize, element })
    }

    /// The image that it runs.
    pub const fn image(&self) -> Image<'a> {
        self.image
    }

    /// Scores a record, which has one value for each of the plan's columns.
    ///
    /// # Errors
    ///
    /// [`Error::ColumnCount`], [`Error::WrongKind`] or [`Error::NotFinite`] for the record, and
    /// [`Error::FeatureNotFinite`] if a feature of an f32 model overflows. The scorer stays usable.
    #[inline]
    pub fn score(&mut self, record: &[Value]) -> Result<Score<'_>, Error> {
        self.run_record(record).map_err(|fault| fault.explain(record.len()))
    }

    /// Scores a record of plain numbers, in less flash. NaN is a missing value, and a category is the index of its level.
    ///
    /// # Errors
    ///
    /// As for [`Scorer::score`]. A column of bytes is of the wrong kind.
    #[inline]
    pub fn score_numbers(&mut self, record: &[f32]) -> Result<Score<'_>, Error> {
        self.run_record(record).map_err(|fault| fault.explain(record.len()))
    }

    /// The outputs of an integer network for its 8-bit inputs, as [`Plan::encode`](crate::Plan::encode) writes them.
    ///
    /// # Errors
    ///
    /// [`Error::WrongPrecision`] or [`Error::FeatureCount`].
    #[inline]
    pub fn forward_codes(&mut self, codes: &[u8]) -> Result<&[f32], Error> {
        self.check_input(Element::Code, codes.len())?;
        Ok(self.run(Some(codes))?)
    }

    /// The outputs of an f32 network for its inputs, as [`Plan::standardize`](crate::Plan::standardize) writes them.
    ///
    /// # Errors
    ///
    /// [`Error::WrongPrecision`], [`Error::FeatureCount`] or [`Error::FeatureNotFinite`].
    #[inline]
    pub fn forward_features(&mut self, features: &[f32]) -> Result<&[f32], Error> {
        self.check_input(Element::Float, features.len())?;
        Ok(self.run(Some(view(features)))?)
    }

    /// The codes that the last of an integer network's first `layers` nodes gives for a record; for 0, those of the
    /// features. [`Image::quantizations`] of `layers` says what they stand for.
    ///
    /// # Errors
    ///
    /// Those of [`Scorer::score`], [`Error::WrongPrecision`], and [`Error::NoSuchLayer`] unless a node follows those.
    pub fn hidden_codes(&mut self, record: &[Value], layers: usize) -> Result<(&[u8], Flags), Error> {
        self.check_input(Element::Code, self.inputs)?;
        self.tensor(record, layers, layers)
    }

    /// The same for an f32 network: activations, or for 0 the features.
    ///
    /// # Errors
    ///
    /// As for [`Scorer::hidden_codes`].
    pub fn hidden_features(&mut self, record: &[Value], layers: usize) -> Result<(&[f32], Flags), Error> {
        self.check_input(Element::Float, self.inputs)?;
        self.tensor(record, layers, layers).map(|(bytes, flags)| (view(bytes), flags))
    }

    /// The CRC-32 of what the last of the first `layer` nodes gives for a record; for 0, of the features. It does not
    /// depend on the layout, so the first one that differs between two machines shows where they part.
    ///
    /// # Errors
    ///
    /// Those of [`Scorer::score`], and [`Error::NoSuchLayer`].
    pub fn layer_digest(&mut self, record: &[Value], layer: usize) -> Result<u32, Error> {
        Ok(CRC.checksum(self.tensor(record, layer, layer.saturating_sub(1))?.0))
    }

    /// Checks that every node gives the same bits for a fixed input as it did on the machine that exported the image.
    ///
    /// # Errors
    ///
    /// [`Error::SelfTest`] if a bit differs.
    pub fn self_test(&mut self) -> Result<(), Error> {
        let expected = Field::SelfTest.read(self.image.bytes());
        if self.self_test_digest()? == expected { Ok(()) } else { Err(Error::SelfTest) }
    }

    /// What the self-test gives on this machine.
    ///
    /// # Errors
    ///
    /// [`Error::MalformedImage`], which [`Image::open`] rules out.
    pub fn self_test_digest(&mut self) -> Result<u32, Error> {
        // Codes of all sizes, of which a quarter are zero.
        let codes = (1..=self.inputs as u32).map(|input| (input.wrapping_mul(0x9e37_79b9) >> 24) as u8);
        let codes = codes.map(|code| if code < 64 { 0 } else { code });
        self.fill_input(codes.map(|code| (code, f32::from(code) / 128.0)));
        let mut digest = CRC.digest();
        for node in self.image.nodes() {
            self.executor.run(&node, &None)?;
            digest.update(view(self.executor.arena).get(node.output_bytes()).unwrap_or_default());
        }
        Ok(digest.finalize())
    }

    #[inline(always)]
    pub(super) fn check_input(&self, element: Element, width: usize) -> Result<(), Error> {
        if element != self.element {
            return Err(Error::WrongPrecision);
        }
        if width != self.inputs {
            return Err(Error::FeatureCount { expected: self.inputs as u32, found: width as u32 });
        }
        Ok(())
    }

    /// The bytes of tensor number `tensor` for a record. The graph must have a node at index `needed`: the one that reads
    /// the tensor if it has to be a hidden one, or else the one that writes it.
    fn tensor(&mut self, record: &[Value], tensor: usize, needed: usize) -> Result<(&[u8], Flags), Error> {
        self.image.nodes().nth(needed).ok_or(Error::NoSuchLayer)?;
        let flags = self.run_plan(&self.image.plan(), record).map_err(|fault| fault.explain(record.len()))?;
        Ok((self.run_until(tensor)?, flags))
    }

    /// The bytes of tensor number `tensor`, or of the last, when each input has the code nearest to a standardized value
    /// that `draw` gives.
    pub(crate) fn run_synthetic(&mut self, tensor: usize, draw: &mut dyn FnMut() -> f32) -> Result<&[u8], Error> {
        let codes =
            self.image.plan().quantizations().map(|code| (code, ((draw() - code.offset) / code.scale + 0.5) as u8));
        self.fill_input(codes.map(|(Quantization { scale, offset }, code)| (code, offset + scale * f32::from(code))));
        self.run_until(tensor)
    }

    /// Writes the network's input, from the code and the f32 that stand for each value.
    #[inline(always)]
    fn fill_input(&mut self, values: impl Iterator<Item = (u8, f32)>) {
        for (index, (code, float)) in values.take(4 * self.executor.arena.len()).enumerate() {
            match self.element {
                Element::Code => {
                    view_mut(self.executor.arena).get_mut(index).into_iter().for_each(|input| *input = code)
                }
                Element::Float => {
                    view_mut(self.executor.arena).get_mut(index).into_iter().for_each(|input| *input = float)
                }
            }
        }
    }

    /// Runs the graph on the input in the arena, and returns the bytes of tensor number `tensor`, or of the last.
    fn run_until(&mut self, tensor: usize) -> Result<&[u8], Error> {
        let mut bytes = 0..self.inputs << if self.element == Element::Float { 2 } else { 0 };
        for node in self.image.nodes().take(tensor) {
            self.executor.run(&node, &None)?;
            bytes = node.output_bytes();
        }
        view(self.executor.arena).get(bytes).ok_or(Error::MalformedImage)
    }

    /// The words that the network's input takes.
    #[inline(always)]
    pub(super) fn input_words(&self) -> usize {
        if self.element == Element::Float { self.inputs } else { self.inputs.wrapping_add(3) / 4 }
    }

    #[inline(never)]
    fn run_record(&mut self, record: &[impl Cell]) -> Result<Score<'_>, Fault> {
        let description = match self.version_1 {
            None => self.sections.description(),
            Some(version_1) => (version_1.description)(self.image.header),
        };
        let (given, flags) = match *Cell::values(record) {
            // Bytes are their own codes, so a record of nothing else is read where it lies.
            [Value::Bytes(codes)]
                if self.element == Element::Code && description.plan.is_one_vector() && codes.len() == self.inputs =>
            {
                (Some(codes), Flags::default())
            }
            _ => (None, self.run_plan(&description.plan, record)?),
        };
        let logits = self.run(given)?;
        Ok(Score::new(description.head(), logits, flags))
    }

    /// Leaves the network's input for a record at the start of the arena.
    #[inline]
    fn run_plan(&mut self, plan: &Plan, record: &[impl Cell]) -> Result<Flags, Fault> {
        let words = self.input_words();
        let (inputs, slots) = self.executor.arena.split_at_mut_checked(words).ok_or(Fault::Malformed)?;
        let (slots, inputs) = (view_mut(slots), view_mut(inputs));
        let mut pass =
            Pass { plan, record: Cell::values(record), slots, inputs, element: self.element, flags: Flags::default() };
        pass.run(&self.image.operators.stages, record).map(|()| pass.flags)
    }

    /// Runs the whole graph. `input` stands in for the start of the arena.
    #[inline(always)]
    fn run(&mut self, input: Option<&[u8]>) -> Result<&[f32], Fault> {
        match self.version_1 {
            None => self.executor.run_all(self.nodes, &input),
            Some(version_1) => (version_1.run_all)(self.image.header, &mut self.executor, &input),
        }
    }
}
