//! Telling whether a checkpoint is what a device has learned.

use emberling_model::{Checkpoint, ImageBytes, Origin};

use crate::learn::Served;
use crate::session::encode;
use crate::{Device, Error, Transport};

/// A copy of all that a device scores with.
#[derive(Clone, Debug)]
pub struct ReadBack {
    /// Its image.
    pub image: ImageBytes,
    /// Its learned layers, for [`Served::new`]. It is empty if there are none.
    pub overlay: Vec<u8>,
}

impl<T: Transport> Device<T> {
    /// Reads the device's model back, if it is the one that `checkpoint` was derived from.
    ///
    /// No digest can tell that, as exporting a derived checkpoint rounds its weights anew. A device that does not allow
    /// pulling cannot have given one.
    pub fn read_back(&mut self, checkpoint: &Checkpoint) -> Result<Option<ReadBack>, Error> {
        if checkpoint.provenance.origin != Origin::Derived || !self.info().allows_pull {
            return Ok(None);
        }
        let (image, overlay) = (self.pull()?, self.pull_overlay()?);
        let is_same = encode(&image.image().plan()) == checkpoint.plan
            && image.image().labels().iter().eq(checkpoint.labels())
            && Served::new(&image.image(), &overlay)?.network()? == checkpoint.network;
        Ok(is_same.then_some(ReadBack { image, overlay }))
    }
}
