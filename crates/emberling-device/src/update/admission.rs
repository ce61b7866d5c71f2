//! The checks that an image must pass before it serves.

use emberling::{Image, Scorer};

use super::signature;
use crate::link::Refusal;

/// What a new image is held against.
pub(super) struct Admission<'a> {
    pub public_key: &'a [u8; 32],
    pub counter: u32,
    pub factory: &'a Image<'a>,
    pub arena: &'a mut [u8],
}

impl Admission<'_> {
    /// Gives the image's update counter. Nothing in the image is run before its signature has passed.
    pub(super) fn check(self, bytes: &[u8], busy: &mut dyn FnMut()) -> Result<u32, Refusal> {
        let image = Image::open_with(bytes, self.factory.linked()).map_err(Refusal::Image)?;
        let signature = image.signature().ok_or(Refusal::Unsigned)?;
        signature::verify(self.public_key, image.signed_bytes(), signature, busy).ok_or(Refusal::BadSignature)?;
        if image.counter() <= self.counter {
            return Err(Refusal::Replayed { image: image.counter(), device: self.counter });
        }
        suits(&image, self.factory, self.arena.len())?;
        Scorer::new(&image, self.arena).and_then(|mut scorer| scorer.self_test()).map_err(|_| Refusal::SelfTest)?;
        busy();
        Ok(image.counter())
    }
}

/// Whether firmware that was built around `factory` can serve `image`.
pub(super) fn suits(image: &Image, factory: &Image, arena_bytes: usize) -> Result<(), Refusal> {
    if image.product().zip(factory.product()).is_some_and(|(image, device)| image != device) {
        return Err(Refusal::Product);
    }
    if image.schema_hash() != factory.schema_hash() || outputs(image) != outputs(factory) {
        return Err(Refusal::Schema);
    }
    if image.ram_bytes() > arena_bytes {
        return Err(Refusal::Ram { needed: image.ram_bytes() as u32, available: arena_bytes as u32 });
    }
    Ok(())
}

/// Out of line, as each copy of the walk through the nodes costs flash.
#[inline(never)]
fn outputs(image: &Image) -> usize {
    image.outputs()
}
