//! The checks that an image passes before it runs. The host planned its memory, so the device checks only that the plan is
//! safe: every node works within the arena, in parts that do not overlap.

use super::access::Image;
use super::description::Description;
use super::header::{FRAME, Field, HEADER_BYTES, Header};
use super::operators::{OperatorSet, Operators};
use crate::error::Error;
use crate::head::Head;
use crate::layout::Layout;
use crate::node::{Activation, Node};
use crate::operator::Operator;
use crate::plan::Plan;
use crate::precision::Precision;

impl<'a> Image<'a> {
    /// The most nodes that a model can have.
    pub const MAX_LAYERS: usize = 64;
    /// The most RAM that an image can ask for.
    pub const MAX_RAM_BYTES: usize = 1 << 20;

    /// Checks the image at the start of `bytes`: its magic number, version, checksum, alignment and structure, and that
    /// this build has its kernel. Whatever follows it, such as the rest of a flash slot, is ignored.
    ///
    /// # Errors
    ///
    /// Those of [`Frame::open`](crate::frame::Frame::open) for a damaged file, [`Error::Misaligned`] for its address,
    /// [`Error::UnknownKernel`] or [`Error::WrongLayout`] for another core's, and [`Error::MalformedPlan`] or
    /// [`Error::MalformedImage`] for one that contradicts itself.
    #[inline]
    pub fn open(bytes: &'a [u8]) -> Result<Self, Error> {
        Self::open_with(bytes, Operators::ALL)
    }

    /// Like [`Image::open`], for firmware that links only some operators.
    ///
    /// # Errors
    ///
    /// Those of [`Image::open`], and [`Error::MissingOperators`] if the image needs others.
    pub fn open_with(bytes: &'a [u8], operators: &'static Operators) -> Result<Self, Error> {
        let image = Self::trusted_with(FRAME.open(bytes)?, operators);
        image.check_support()?;
        if Field::Kernel.read(bytes) != Field::kernel(image.precision(), image.version(), image.layout()) {
            return Err(Error::UnknownKernel);
        }
        if image.header.is_version_1() && operators.version_1.is_none() {
            return Err(Error::MissingOperators { set: 1 << Operator::Version1 as u32 });
        }
        let description = image.description();
        description.plan.check()?;
        let missing = image.needs(&description.plan).without(operators.set());
        if missing != OperatorSet::default() {
            return Err(Error::MissingOperators { set: missing.0 });
        }
        image.check_graph(&description).ok_or(Error::MalformedImage)?;
        Ok(image)
    }

    #[inline(always)]
    pub(crate) fn check_support(&self) -> Result<(), Error> {
        let Header(bytes) = self.header;
        if !bytes.as_ptr().addr().is_multiple_of(4) {
            return Err(Error::Misaligned);
        }
        if bytes.len() < HEADER_BYTES {
            return Err(Error::MalformedImage);
        }
        let [precision, version, layout, _] = Field::Kernel.read(bytes).to_le_bytes();
        if precision > Precision::Int4 as u8 || version > FRAME.version as u8 || layout >= Layout::ALL.len() as u8 {
            return Err(Error::UnknownKernel);
        }
        if cfg!(target_os = "none") && precision != Precision::F32 as u8 && layout != Layout::NATIVE as u8 {
            return Err(Error::WrongLayout { found: self.layout(), supported: Layout::NATIVE });
        }
        Ok(())
    }

    /// The operators that scoring it can need. One that this runtime does not know has the highest bit.
    pub fn operators(&self) -> OperatorSet {
        self.needs(&self.plan())
    }

    fn needs(&self, plan: &Plan) -> OperatorSet {
        let features = if self.precision() == Precision::F32 { Operator::Standardize } else { Operator::Encode };
        let nodes = self.nodes().take(Self::MAX_LAYERS).fold(0, |set, node| set | 1 << node.spec().operator.min(31));
        OperatorSet(nodes)
            .with(Operator::Names, plan.has_category())
            .with(Operator::Sentinels, !plan.sentinels.is_empty())
            .with(Operator::Steps, !plan.steps.is_empty())
            .with(Operator::Vectors, !plan.vectors.is_empty())
            .with(features, !plan.features.is_empty())
            .with(Operator::Pieces, !plan.pieces.is_empty())
            .with(Operator::Version1, self.header.is_version_1())
    }

    fn check_graph(&self, description: &Description) -> Option<()> {
        let (words, width) = (self.header.arena_words(), description.plan.width());
        let (mut count, mut stored, mut outputs) = (0, 0, None);
        let header_words = if self.header.is_version_1() { 3 } else { Node::HEADER_WORDS };
        for node in self.nodes() {
            let extent = node.extent()?;
            let [input, output, scratch] = node.offsets();
            let (input_end, output_end) = (input + extent.input, output + extent.output);
            let is_valid = count < Self::MAX_LAYERS
                && (input_end <= output || output_end <= input)
                && (input_end.max(output_end) <= scratch && scratch + extent.scratch <= words)
                && extent.constants == node.constants().len()
                && node.spec().activation <= Activation::Relu as u8
                && node.spec().flags < 2 * Node::NORM
                && node.suits_its_operator()
                // The feature plan writes the input at the start of the arena, and has its slots after that.
                && if node.has(Node::READS_INPUT) {
                    node.inputs() == width && input == 0 && extent.input + description.plan.slots() <= words
                } else {
                    count > 0
                };
            is_valid.then_some(())?;
            (count, stored) = (count + 1, stored + header_words + extent.constants);
            outputs = node.has(Node::FLOAT_OUTPUT).then_some(node.outputs());
        }
        let head_fits = outputs? == 1 || matches!(description.head(), Head::Raw | Head::Classes { .. });
        let is_whole = !description.heads.is_empty() && stored == self.header.split()?.1.len();
        (head_fits && is_whole && (3..=Self::MAX_RAM_BYTES).contains(&self.ram_bytes())).then_some(())
    }

    /// The tensor that node `index` reads: 0 for the network's input, and `n + 1` for the output of node `n`. It is `None`
    /// if the arena does not hold such a tensor there when the node runs.
    pub fn source(&self, index: usize) -> Option<usize> {
        let reader = self.nodes().nth(index)?;
        let (float, [start, ..]) = (reader.has(Node::FLOAT_INPUT), reader.offsets());
        let end = start + reader.extent()?.input;
        let mut source = (start == 0 && float == (self.precision() == Precision::F32)).then_some(0);
        for (tensor, node) in (1..=index).zip(self.nodes()) {
            let ([_, output, scratch], extent) = (node.offsets(), node.extent()?);
            let meets = |from, words| from < end && start < from + words;
            if meets(output, extent.output) || meets(scratch, extent.scratch) {
                let is_same = node.outputs() == reader.inputs() && node.has(Node::FLOAT_OUTPUT) == float;
                source = (is_same && output == start).then_some(tensor);
            }
        }
        source.filter(|&tensor| (tensor == 0) == reader.has(Node::READS_INPUT))
    }
}
