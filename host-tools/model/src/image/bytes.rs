//! An image that owns its bytes.

use std::path::Path;

use emberling::frame::{CRC, Frame};
use emberling::image::{FRAME, Field, SIGNATURE};
use emberling::{Image, Layout};

use super::pack::{Body, Packer};
use crate::graph;
use crate::{NamedHead, Result, file, limits};

/// The number by which an image names the product that it is for.
pub fn product_number(name: &str) -> u32 {
    CRC.checksum(name.as_bytes())
}

/// The product that `image` is for. One of version 1 names none, and counts as made for one named after its target.
pub fn product_of(image: &Image) -> u32 {
    image.product().unwrap_or_else(|| product_number(image.target()))
}

/// A checked image, aligned in memory.
#[derive(Clone, PartialEq, Eq)]
pub struct ImageBytes {
    words: Vec<u32>,
}

impl ImageBytes {
    /// Checks and copies the bytes of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut words = vec![0; bytes.len().div_ceil(4)];
        let copy = &mut bytemuck::cast_slice_mut(&mut words)[..bytes.len()];
        copy.copy_from_slice(bytes);
        // An image that opens is a whole number of words.
        check(copy)?;
        Ok(Self { words })
    }

    /// Checks an image that is aligned already.
    pub(crate) fn from_words(words: Vec<u32>) -> Result<Self> {
        check(bytemuck::cast_slice(&words))?;
        Ok(Self { words })
    }

    /// The image, to run or to read.
    pub fn image(&self) -> Image<'_> {
        Image::trusted(self.bytes())
    }

    /// The bytes of its file.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    /// Writes a file atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(emberling_files::write_atomically(path, self.bytes())?)
    }

    /// Sets the update counter, stores what `sign` makes of [`Image::signed_bytes`], and renews the checksum.
    pub fn sign(&mut self, counter: u32, sign: impl FnOnce(&[u8]) -> [u8; 64]) {
        let (version, bytes) = (self.image().version(), bytemuck::cast_slice_mut(&mut self.words));
        Field::Counter.write(bytes, counter);
        let signature = sign(Image::trusted(bytes).signed_bytes());
        bytes[SIGNATURE].copy_from_slice(&signature);
        Frame { version, ..FRAME }.seal(bytes);
    }

    /// The same model with the same digest, for `product`. It has the current format, and no date or signature.
    pub fn for_product(&self, product: u32) -> Result<Self> {
        let image = self.image();
        let mut copy = if image.version() < FRAME.version { self.packed_anew(image.layout())? } else { self.clone() };
        let bytes = bytemuck::cast_slice_mut(&mut copy.words);
        Field::Digest.write(bytes, image.digest());
        Field::Product.write(bytes, product);
        copy.sign(0, |_| [0; 64]);
        Ok(copy)
    }

    /// The same model for another kind of core. It gives the same bits, and is unsigned if anything had to change.
    pub fn repacked(&self, layout: Layout) -> Result<Self> {
        if self.image().layout() == layout { Ok(self.clone()) } else { self.packed_anew(layout) }
    }

    fn packed_anew(&self, layout: Layout) -> Result<Self> {
        let image = self.image();
        let mut packer = Packer::new(&image.description(), image.precision(), layout);
        for (index, node) in image.nodes().enumerate() {
            let source = image.source(index).ok_or(emberling::Error::MalformedImage)?;
            packer.push(source, node.activation(), Body::read(&node))?;
        }
        // No image of version 1 was adapted to another schema.
        packer.finish_in_schema(product_of(&image), (image.version() > 1).then(|| image.schema_hash()))
    }
}

/// What a device checks, that the heads and the nodes fit each other, and then the limits that keep the host's tools quick.
fn check(bytes: &[u8]) -> Result<()> {
    let image = Image::open(bytes)?;
    file::check_end(bytes, image.bytes())?;
    limits::check_weights(
        image.nodes().filter(|node| node.is_dense()).map(|node| node.inputs() * node.outputs()).sum(),
    )?;
    let loops = image.nodes().filter(|node| !node.is_dense()).filter_map(|node| graph::loops(&node, image.layout()));
    limits::check_work(loops.flatten().map(|(_, turns)| turns).sum())?;
    limits::check_plan(&image.plan())?;
    let taken: usize = image.heads().map(|named| named.outputs.len()).sum();
    if taken != image.outputs() || (0..image.nodes().count()).any(|index| image.source(index).is_none()) {
        return Err(emberling::Error::MalformedImage.into());
    }
    image.heads().try_for_each(|named| NamedHead::from(named).check())
}

impl AsRef<[u8]> for ImageBytes {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

impl std::fmt::Debug for ImageBytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.image().fmt(f)
    }
}
