//! Reading the parts of an image.

use super::description::{Description, Expected, NamedHead, Sections};
use super::header::{Field, Header, SIGNATURE};
use super::operators::Operators;
use super::version_1::Version1;
use crate::head::Head;
use crate::layout::Layout;
use crate::names::Names;
use crate::node::Node;
use crate::plan::Plan;
use crate::precision::Precision;

/// Gives bytes the alignment that an image needs:
/// `static MODEL: &Aligned<[u8]> = &Aligned(*include_bytes!("churn.emb"));`
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Aligned<Bytes: ?Sized>(pub Bytes);

/// A checked image. It only refers to the bytes, which stay where they are, and to the operators that run them.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub(crate) header: Header<'a>,
    pub(crate) operators: &'static Operators,
}

impl<'a> Image<'a> {
    /// An image that [`Image::open`] has accepted before, for instance when the firmware was built. `bytes` is exactly
    /// the image. Other bytes give errors or wrong scores, but never undefined behaviour.
    #[inline]
    pub const fn trusted(bytes: &'a [u8]) -> Self {
        Self::trusted_with(bytes, Operators::ALL)
    }

    /// Like [`Image::trusted`], for firmware that links only some operators. To score with too few is an error.
    #[inline]
    pub const fn trusted_with(bytes: &'a [u8], operators: &'static Operators) -> Self {
        Self { header: Header(bytes), operators }
    }

    /// Everything about the model but its nodes.
    #[inline(never)]
    pub fn description(&self) -> Description<'a> {
        match self.version_1() {
            Some(version_1) => (version_1.description)(self.header),
            None => Sections::of(self.header).map(Sections::description).unwrap_or_default(),
        }
    }

    #[inline(always)]
    pub(crate) fn version_1(&self) -> Option<&'static Version1> {
        self.operators.version_1.filter(|_| self.header.is_version_1())
    }

    /// How a record becomes the network's inputs.
    pub fn plan(&self) -> Plan<'a> {
        self.description().plan
    }

    /// What the model predicts, in the order of the network's outputs. Most models have one head.
    pub fn heads(&self) -> impl Iterator<Item = NamedHead<'a>> + use<'a> {
        self.description().named_heads(self.outputs())
    }

    /// What the outputs mean. With several [heads](Image::heads) that is [`Head::Raw`], with no labels and no target.
    pub fn head(&self) -> Head {
        self.description().head()
    }

    /// The names of the classes.
    pub fn labels(&self) -> Names<'a> {
        self.description().labels()
    }

    /// The name of the column that the model predicts.
    pub fn target(&self) -> &'a str {
        self.description().only_head().map(|only| only.target()).unwrap_or_default()
    }

    /// The name of the column that identifies a row.
    pub fn id_column(&self) -> Option<&'a str> {
        self.heads().next()?.columns.get(1)
    }

    /// What the validation rows looked like.
    pub fn expected(&self) -> Option<Expected> {
        self.description().only_head()?.expected
    }

    /// The operators that it was opened with. [`Image::operators`] says which of them it needs.
    pub const fn linked(&self) -> &'static Operators {
        self.operators
    }

    /// The version of its format.
    pub const fn version(&self) -> u32 {
        Field::Version.read(self.bytes())
    }

    /// The type of the weights.
    pub const fn precision(&self) -> Precision {
        self.header.precision()
    }

    /// The kind of core that the image was exported for.
    pub const fn layout(&self) -> Layout {
        self.header.layout()
    }

    /// The nodes of its graph, in the order that they run.
    #[inline]
    pub fn nodes(&self) -> Nodes<'a> {
        Nodes { words: self.header.split().unwrap_or_default().1, image: *self, index: 0 }
    }

    /// The width of the network's input.
    pub fn inputs(&self) -> usize {
        self.nodes().next().map_or(0, |node| node.inputs())
    }

    /// The width of the network's output.
    pub fn outputs(&self) -> usize {
        self.nodes().last().map_or(0, |node| node.outputs())
    }

    /// The size of the buffer that a [`Scorer`](crate::Scorer) needs, at any alignment.
    pub const fn ram_bytes(&self) -> usize {
        Field::RamBytes.read(self.bytes()) as usize
    }

    /// The same for all models that read the same records and give the same kind of answer: the same columns, levels and
    /// classes, in the same order.
    pub const fn schema_hash(&self) -> u32 {
        Field::SchemaHash.read(self.bytes())
    }

    /// Tells images apart, whatever their counters, products and signatures. It guards against mistakes, not forgery.
    pub const fn digest(&self) -> u32 {
        Field::Digest.read(self.bytes())
    }

    /// The update counter, which is 0 until the image is dated or signed.
    pub const fn counter(&self) -> u32 {
        Field::Counter.read(self.bytes())
    }

    /// The number of the product that it is for. An image of version 1 names none.
    pub const fn product(&self) -> Option<u32> {
        if self.header.is_version_1() { None } else { Some(Field::Product.read(self.bytes())) }
    }

    /// The signature of [`Image::signed_bytes`], if the image has one.
    pub fn signature(&self) -> Option<&'a [u8; 64]> {
        self.bytes().get(SIGNATURE)?.first_chunk().filter(|signature| signature.iter().any(|&byte| byte != 0))
    }

    /// What the signature covers: the counter and everything after it.
    pub fn signed_bytes(&self) -> &'a [u8] {
        self.bytes().get(SIGNATURE.end..).unwrap_or_default()
    }

    /// The whole image.
    pub const fn bytes(&self) -> &'a [u8] {
        self.header.0
    }
}

impl PartialEq for Image<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.header == other.header
    }
}

impl Eq for Image<'_> {}

impl core::fmt::Debug for Image<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "Image({:08x}, {}, {}, {} bytes)", self.digest(), self.precision(), self.layout(), self.bytes().len())
    }
}

/// The nodes of an image, in order.
#[derive(Clone)]
pub struct Nodes<'a> {
    words: &'a [u32],
    image: Image<'a>,
    /// The next layer of an image of version 1.
    index: usize,
}

impl<'a> Iterator for Nodes<'a> {
    type Item = Node<'a>;

    fn next(&mut self) -> Option<Node<'a>> {
        self.index += 1;
        if let Some(version_1) = self.image.version_1() {
            return (version_1.node)(self.image.header, self.index - 1);
        }
        let (&header, constants) = Node::split_off(&mut self.words)?;
        Some(Node { header, layout: self.image.layout().supported(), constants })
    }
}
