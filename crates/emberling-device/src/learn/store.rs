//! Two places in flash for overlays: one may serve, and the other takes a round's best weights.
//!
//! Weights without a header are no overlay. Writing the header is the switch, and needs no erase: a header that is cut
//! short fails its checksum, and the other place still serves.

use emberling::learn::{Layers, Overlay, Tail};

use super::Error;
use crate::Context;
use crate::flash::Region;

/// What serves. It always says what a restart would find.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Store {
    /// Zero while the image alone serves.
    layers: u8,
    sequence: u32,
    spare: usize,
}

impl Store {
    /// Finds the newest whole overlay of this image and this update counter.
    pub fn open(context: &Context) -> Self {
        let mut store = Self::default();
        for place in 0..2 {
            if let Ok(Overlay { counter, sequence, layers, .. }) =
                Overlay::open(contents(&context.flash, place), context.image)
                && counter == context.counter
                && sequence > store.sequence
            {
                store = Self { layers, sequence, spare: 1 - place };
            }
        }
        store
    }

    /// How many learned layers serve.
    pub fn layers(&self) -> u8 {
        self.layers
    }

    /// The serving layers, if any were learned.
    pub fn tail<'a>(&self, context: &Context<'a>) -> Option<Tail<'a>> {
        (self.layers > 0).then(|| Tail::new(context.image, Layers::Last(self.layers)).ok())?
    }

    /// The record of the serving overlay, whose layers are `tail`.
    pub fn record<'a>(&self, flash: &'a Region, tail: &Tail) -> &'a [u8] {
        record_in(1 - self.spare, flash, tail)
    }

    /// Its parameters.
    pub fn parameters<'a>(&self, flash: &'a Region, tail: &Tail) -> &'a [f32] {
        parameters(self.record(flash, tail))
    }

    /// The record of the weights that were last saved in the spare place.
    pub fn spare_record<'a>(&self, flash: &'a Region, tail: &Tail) -> &'a [u8] {
        record_in(self.spare, flash, tail)
    }

    /// Saves one page of the spare place, and says whether that was the last. Page 0 clears the place's header.
    pub fn save_page(&self, context: &mut Context, page: usize, parameters: &[f32]) -> Result<bool, Error> {
        let (page_bytes, start) = (context.flash.page_bytes(), self.spare * place_bytes(&context.flash));
        let bytes: &[u8] = bytemuck::try_cast_slice(parameters).unwrap_or_default();
        let [from, to] = [page, page + 1].map(|page| (page * page_bytes).saturating_sub(Overlay::PARAMETERS_START));
        let piece = bytes.get(from..to.min(bytes.len())).ok_or(Error::FlashFailed)?;
        let erased = context.flash.erase(start + page * page_bytes, 1);
        let written = erased.and_then(|()| context.flash.write(start + Overlay::PARAMETERS_START + from, piece));
        written.map(|()| to >= bytes.len()).map_err(|_| Error::FlashFailed)
    }

    /// Makes the saved parameters of `tail` serve.
    pub fn promote(&mut self, context: &mut Context, tail: &Tail) -> Result<(), Error> {
        let saved = self.spare_record(&context.flash, tail);
        let (layers, sequence) = (tail.shape().layers().count() as u8, self.sequence.saturating_add(1));
        let header =
            Overlay { counter: context.counter, sequence, layers, parameters: parameters(saved) }.header(context.image);
        // What the flash now holds decides, whatever the write reports.
        let _ = context.flash.write(self.spare * place_bytes(&context.flash), &header);
        *self = Self::open(context);
        if self.sequence == sequence { Ok(()) } else { Err(Error::FlashFailed) }
    }

    /// Erases both headers, the serving one last: were it first, a power cut could bring back an older overlay.
    pub fn discard(&mut self, context: &mut Context) -> Result<(), crate::Refusal> {
        if self.layers == 0 {
            return Ok(());
        }
        let starts = [self.spare, 1 - self.spare].map(|place| place * place_bytes(&context.flash));
        let erased = starts.into_iter().try_for_each(|start| context.flash.erase(start, 1));
        *self = Self::open(context);
        erased
    }
}

/// The parameters in an overlay's record.
fn parameters(record: &[u8]) -> &[f32] {
    record.get(Overlay::PARAMETERS_START..).and_then(|bytes| bytemuck::try_cast_slice(bytes).ok()).unwrap_or_default()
}

/// The size of each place.
pub(super) fn place_bytes(flash: &Region) -> usize {
    flash.bytes().len().checked_div(flash.page_bytes()).unwrap_or(0) / 2 * flash.page_bytes()
}

fn contents<'a>(flash: &'a Region, place: usize) -> &'a [u8] {
    let bytes = place_bytes(flash);
    flash.bytes().get(place * bytes..(place + 1) * bytes).unwrap_or_default()
}

fn record_in<'a>(place: usize, flash: &'a Region, tail: &Tail) -> &'a [u8] {
    contents(flash, place).get(..Overlay::bytes_for(tail)).unwrap_or_default()
}
