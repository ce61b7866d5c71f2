//! Running an image: from a raw record, through the layers, to a score.

mod batch;
mod memory;
mod score;
mod synthetic;

pub use batch::BatchScorer;
use bytemuck::Pod;
pub(crate) use memory::Memory;
pub use score::Score;

use crate::frame::CRC;
use crate::image::{Field, Layers};
use crate::{Error, Flags, Head, Image, Layout, Plan, Precision, Value, kernel};

/// Scores records with one image, in one buffer.
pub struct Scorer<'a> {
    image: Image<'a>,
    plan: Plan<'a>,
    head: Head,
    layers: Layers<'a>,
    precision: Precision,
    layout: Layout,
    inputs: usize,
    /// Whether the codes are the bytes of the one column.
    reads_bytes: bool,
    even: &'a mut [u32],
    odd: &'a mut [u32],
    work: &'a mut [u32],
}

impl<'a> Scorer<'a> {
    /// Prepares to score. `buffer` holds at least [`Image::ram_bytes`], at any alignment and with any contents.
    ///
    /// # Errors
    ///
    /// [`Error::BufferTooSmall`]. For an image that was only [trusted](Image::trusted), also [`Error::Misaligned`],
    /// [`Error::UnknownKernel`] or [`Error::WrongLayout`].
    pub fn new(image: &Image<'a>, buffer: &'a mut [u8]) -> Result<Self, Error> {
        image.check_support()?;
        let description = image.description();
        let [even, odd, work] = Memory::of(image, &description.plan, image.layout()).divide(buffer)?;
        Ok(Self {
            image: *image,
            plan: description.plan,
            head: description.head,
            layers: image.layers(),
            precision: image.precision(),
            layout: image.layout(),
            inputs: image.inputs(),
            reads_bytes: image.precision() != Precision::F32 && description.plan.is_one_vector(),
            even,
            odd,
            work,
        })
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
    pub fn score(&mut self, record: &[Value]) -> Result<Score<'_>, Error> {
        let head = self.head;
        // Bytes are their own codes, so a record of nothing else is read where it lies.
        if let [Value::Bytes(codes)] = record
            && self.reads_bytes
            && codes.len() == self.inputs
        {
            return Ok(Score::new(head, self.forward_codes(codes)?, Flags::default()));
        }
        let flags = self.prepare(record)?;
        Ok(Score::new(head, view(self.run(usize::MAX)?), flags))
    }

    /// The outputs of an integer network for its 8-bit inputs, as [`Plan::encode`] writes them.
    ///
    /// # Errors
    ///
    /// [`Error::WrongPrecision`] or [`Error::FeatureCount`].
    pub fn forward_codes(&mut self, codes: &[u8]) -> Result<&[f32], Error> {
        self.check_input(self.precision != Precision::F32, codes.len())?;
        self.run_integer(Some(codes), usize::MAX).map(view).ok_or(Error::MalformedImage)
    }

    /// The outputs of an f32 network for its inputs, as [`Plan::standardize`] writes them.
    ///
    /// # Errors
    ///
    /// [`Error::WrongPrecision`], [`Error::FeatureCount`] or [`Error::FeatureNotFinite`].
    pub fn forward_features(&mut self, features: &[f32]) -> Result<&[f32], Error> {
        self.check_input(self.precision == Precision::F32, features.len())?;
        self.run_float(Some(features), usize::MAX).map(view)
    }

    /// The codes that an integer network's first `layers` layers give for a record; for 0, those of the features.
    /// [`Image::steps`] of `layers - 1` says what they stand for.
    ///
    /// # Errors
    ///
    /// Those of [`Scorer::score`], [`Error::WrongPrecision`], and [`Error::NoSuchLayer`] unless a layer follows those.
    pub fn hidden_codes(&mut self, record: &[Value], layers: usize) -> Result<(&[u8], Flags), Error> {
        self.check_input(self.precision != Precision::F32, self.inputs)?;
        self.hidden(record, layers)
    }

    /// The activations that an f32 network's first `layers` layers give for a record; for 0, the features.
    ///
    /// # Errors
    ///
    /// As for [`Scorer::hidden_codes`].
    pub fn hidden_features(&mut self, record: &[Value], layers: usize) -> Result<(&[f32], Flags), Error> {
        self.check_input(self.precision == Precision::F32, self.inputs)?;
        self.hidden(record, layers).map(|(bytes, flags)| (view(bytes), flags))
    }

    /// The CRC-32 of what the first `layer` layers give for a record; for 0, of the features. It does not depend on the
    /// layout, so the first one that differs between two machines shows where they part.
    ///
    /// # Errors
    ///
    /// Those of [`Scorer::score`], and [`Error::NoSuchLayer`].
    pub fn layer_digest(&mut self, record: &[Value], layer: usize) -> Result<u32, Error> {
        if layer > self.layers.clone().count() {
            return Err(Error::NoSuchLayer);
        }
        self.prepare(record)?;
        Ok(CRC.checksum(self.run(layer)?))
    }

    /// Checks that every layer gives the same bits for a fixed input as it did on the machine that exported the image.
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
        let codes = (1..).map(|input: u32| (input.wrapping_mul(0x9e37_79b9) >> 24) as u8);
        let codes = codes.map(|code| if code < 64 { 0 } else { code });
        if self.precision == Precision::F32 {
            self.even.iter_mut().zip(codes).for_each(|(input, code)| *input = (f32::from(code) / 128.0).to_bits());
        } else {
            view_mut(self.even).iter_mut().zip(codes).for_each(|(input, code)| *input = code);
        }
        // A scorer of the layers that are left, whose input is what the last one gave.
        let mut rest = Scorer { layers: self.layers.clone(), even: self.even, odd: self.odd, work: self.work, ..*self };
        let mut digest = CRC.digest();
        for _ in self.layers.clone() {
            digest.update(rest.run(1)?);
            rest.layers.next();
            core::mem::swap(&mut rest.even, &mut rest.odd);
        }
        Ok(digest.finalize())
    }

    fn check_input(&self, right_precision: bool, width: usize) -> Result<(), Error> {
        if !right_precision {
            return Err(Error::WrongPrecision);
        }
        if width != self.inputs {
            return Err(Error::FeatureCount { expected: self.inputs as u32, found: width as u32 });
        }
        Ok(())
    }

    fn hidden(&mut self, record: &[Value], layers: usize) -> Result<(&[u8], Flags), Error> {
        self.layers.clone().nth(layers).ok_or(Error::NoSuchLayer)?;
        let flags = self.prepare(record)?;
        Ok((self.run(layers)?, flags))
    }

    /// Leaves a record's features in the even buffer.
    fn prepare(&mut self, record: &[Value]) -> Result<Flags, Error> {
        prepare(&self.plan, self.precision, self.inputs, record, self.work, self.even)
    }

    /// Runs at most `layers` layers on the even buffer, and returns the bytes of their result.
    fn run(&mut self, layers: usize) -> Result<&[u8], Error> {
        if self.precision == Precision::F32 {
            self.run_float(None, layers)
        } else {
            self.run_integer(None, layers).ok_or(Error::MalformedImage)
        }
    }

    #[inline(never)]
    fn run_integer(&mut self, given: Option<&[u8]>, layers: usize) -> Option<&[u8]> {
        // With a constant layout the sizes of tiles fold into the code, which counts in narrow layers.
        match self.layout.supported() {
            Layout::NATIVE => self.run_in(Layout::NATIVE, given, layers),
            other => self.run_in(other, given, layers),
        }
    }

    #[inline(always)]
    fn run_in(&mut self, layout: Layout, mut given: Option<&[u8]>, layers: usize) -> Option<&[u8]> {
        let (mut from, mut to, mut bytes) = (&mut *self.even, &mut *self.odd, self.inputs);
        for layer in self.layers.clone().take(layers) {
            let codes = given.take().unwrap_or(view(from));
            bytes = if layer.is_hidden() { layer.outputs() } else { 4 * layer.outputs() };
            kernel::integer(layout, self.precision, &layer, codes, to, self.work)?;
            (from, to) = (to, from);
        }
        view(from).get(..bytes)
    }

    #[inline(never)]
    fn run_float(&mut self, mut given: Option<&[f32]>, layers: usize) -> Result<&[u8], Error> {
        let (mut from, mut to, mut width) = (&mut *self.even, &mut *self.odd, self.inputs);
        for layer in self.layers.clone().take(layers) {
            let layer = layer.float().ok_or(Error::MalformedImage)?;
            let inputs = given.take().unwrap_or(view(from)).get(..layer.inputs).ok_or(Error::MalformedImage)?;
            kernel::float(&layer, inputs, view_mut(to), self.work)?;
            width = layer.outputs;
            (from, to) = (to, from);
        }
        view(from).get(..4 * width).ok_or(Error::MalformedImage)
    }
}

/// Writes a record's `inputs` features at the start of `row`, as f32 or as codes.
#[inline(always)]
fn prepare(
    plan: &Plan,
    precision: Precision,
    inputs: usize,
    record: &[Value],
    work: &mut [u32],
    row: &mut [u32],
) -> Result<Flags, Error> {
    if precision == Precision::F32 {
        plan.standardize(record, view_mut(work), view_mut(row).get_mut(..inputs).unwrap_or_default())
    } else {
        plan.encode(record, view_mut(work), view_mut(row).get_mut(..inputs).unwrap_or_default())
    }
}

/// The same memory as another type. Every buffer here starts on a word, so that always works.
#[inline(always)]
pub(crate) fn view<From: Pod, To: Pod>(values: &[From]) -> &[To] {
    bytemuck::try_cast_slice(values).unwrap_or_default()
}

/// See [`view`].
#[inline(always)]
pub(crate) fn view_mut<From: Pod, To: Pod>(values: &mut [From]) -> &mut [To] {
    bytemuck::try_cast_slice_mut(values).unwrap_or_default()
}
