//! Two slots for images: one may serve while the other is written.
//!
//! The flash is laid out as slot A, slot B, the learner's region and the journal. The journal comes last so that it
//! keeps its place, and the update counter with it, when the board is flashed with firmware of another size.

use embedded_storage::nor_flash::NorFlash;
use emberling::Image;
use emberling::frame::CRC;

use super::admission::{self, Admission};
use super::journal::{self, Entry};
use crate::flash::{Flash, Region};
use crate::link::{CHUNK_BYTES, Refusal, Slot};
use crate::log::log;

/// The models of a device.
///
/// `serving` may borrow from `flash`. That is sound because it lies in `slot`, only the other slot is ever written,
/// both fields change together in `select`, and the borrow is never handed out for longer than `self`.
pub(crate) struct Slots<'m, F> {
    serving: Image<'m>,
    slot: Slot,
    entry: Entry,
    factory: Image<'m>,
    flash: Flash<F>,
    public_key: Option<[u8; 32]>,
    arena_bytes: usize,
    slot_bytes: usize,
    learner_bytes: usize,
    transfer: Option<Transfer>,
}

#[derive(Clone, Copy)]
struct Transfer {
    bytes: usize,
    received: usize,
}

impl<'m, F: NorFlash> Slots<'m, F> {
    const JOURNAL_BYTES: usize = journal::PAGES * F::ERASE_SIZE;

    /// Finds the model to serve, without writing anything.
    pub fn open(
        flash: Flash<F>,
        factory: Image<'m>,
        public_key: Option<[u8; 32]>,
        arena_bytes: usize,
        learner_bytes: usize,
    ) -> Self {
        let pages = flash.capacity().saturating_sub(Self::JOURNAL_BYTES) / F::ERASE_SIZE;
        let learner_pages = learner_bytes.div_ceil(F::ERASE_SIZE).min(pages);
        let mut slots = Self {
            serving: factory,
            slot: Slot::Factory,
            entry: Entry { slot: Slot::Factory, bytes: 0, counter: factory.counter(), firmware: 0 },
            factory,
            flash,
            public_key,
            arena_bytes,
            slot_bytes: (pages - learner_pages) / 2 * F::ERASE_SIZE,
            learner_bytes: learner_pages * F::ERASE_SIZE,
            transfer: None,
        };
        slots.select();
        slots
    }

    pub fn serving(&self) -> &Image<'_> {
        &self.serving
    }

    pub fn factory(&self) -> &Image<'_> {
        &self.factory
    }

    pub fn slot(&self) -> Slot {
        self.slot
    }

    pub fn product(&self) -> Option<u32> {
        self.factory.product()
    }

    pub fn counter(&self) -> u32 {
        self.entry.counter
    }

    pub fn slot_bytes(&self) -> usize {
        self.slot_bytes
    }

    pub fn public_key(&self) -> Option<[u8; 32]> {
        self.public_key
    }

    pub fn serving_and_learner_region(&mut self) -> (&Image<'_>, Region<'_>) {
        (&self.serving, self.flash.region(2 * self.slot_bytes, self.learner_bytes))
    }

    #[cfg(feature = "sim")]
    pub fn into_flash(self) -> Flash<F> {
        self.flash
    }

    #[cfg(feature = "sim")]
    pub fn whole_flash(&mut self) -> Region<'_> {
        self.flash.region(0, self.flash.capacity())
    }

    #[inline(never)]
    pub fn begin(&mut self, bytes: u32) -> Result<(), Refusal> {
        self.transfer = None;
        self.public_key.ok_or(Refusal::NoKey)?;
        if bytes as usize > self.slot_bytes {
            return Err(Refusal::TooLarge { image: bytes, slot: self.slot_bytes as u32 });
        }
        // A restart trusts the journal, so it must name no slot but the serving one while unchecked bytes arrive.
        if self.entry.slot != self.slot {
            self.reset()?;
        }
        journal::settle(&mut self.journal())?;
        self.transfer = Some(Transfer { bytes: bytes as usize, received: 0 });
        Ok(())
    }

    pub fn write(&mut self, offset: u32, piece: &[u8]) -> Result<(), Refusal> {
        let Transfer { bytes, received } = self.transfer.take().ok_or(Refusal::NoUpdate)?;
        let end = received + piece.len();
        if offset as usize != received || end > bytes || (end < bytes && !end.is_multiple_of(CHUNK_BYTES)) {
            return Err(Refusal::NoUpdate);
        }
        let mut spare = self.flash.region(self.start_of(self.spare()), self.slot_bytes);
        spare.erase(received, piece.len())?;
        spare.write(received, piece)?;
        self.transfer = Some(Transfer { bytes, received: end });
        Ok(())
    }

    /// Checks the image as it lies in flash, and switches to it.
    #[inline(never)]
    pub fn commit(&mut self, arena: &mut [u8], busy: &mut dyn FnMut()) -> Result<(), Refusal> {
        let complete = self.transfer.take().filter(|transfer| transfer.received == transfer.bytes);
        let Transfer { bytes, .. } = complete.ok_or(Refusal::NoUpdate)?;
        let (slot, start) = (self.spare(), self.start_of(self.spare()));
        let public_key = self.public_key.as_ref().ok_or(Refusal::NoKey)?;
        let admission = Admission { public_key, counter: self.entry.counter, factory: &self.factory, arena };
        let counter = admission.check(self.flash.region(start, bytes).bytes(), busy)?;
        self.switch(Entry { slot, bytes: bytes as u32, counter, firmware: self.firmware() })
    }

    /// Returns to the factory model, and keeps the update counter.
    #[inline(never)]
    pub fn reset(&mut self) -> Result<(), Refusal> {
        self.transfer = None;
        if self.entry.slot == Slot::Factory {
            return Ok(());
        }
        self.switch(Entry { slot: Slot::Factory, bytes: 0, ..self.entry })
    }

    fn switch(&mut self, entry: Entry) -> Result<(), Refusal> {
        let saved = journal::save(&mut self.journal(), entry);
        // Even after a failure, what serves must be what a restart would find. One whole copy is a switch.
        self.select();
        if self.entry == entry && self.slot == entry.slot { Ok(()) } else { saved.and(Err(Refusal::Flash)) }
    }

    fn select(&mut self) {
        (self.serving, self.slot) = (self.factory, Slot::Factory);
        let Some(entry) = journal::load(&self.journal()) else { return };
        self.entry = Entry { counter: entry.counter.max(self.entry.counter), ..entry };
        if entry.slot == Slot::Factory || entry.firmware != self.firmware() {
            return;
        }
        // SAFETY: see the type's comment. The length is held within the slot.
        let bytes =
            unsafe { self.flash.read_detached(self.start_of(entry.slot), self.slot_bytes.min(entry.bytes as usize)) };
        match Image::open_with(bytes, self.factory.linked())
            .ok()
            .filter(|image| admission::suits(image, &self.factory, self.arena_bytes).is_ok())
        {
            Some(image) => (self.serving, self.slot) = (image, entry.slot),
            None => log!(error, "the installed update is no longer usable, so the factory model serves"),
        }
    }

    fn spare(&self) -> Slot {
        if self.slot == Slot::A { Slot::B } else { Slot::A }
    }

    fn start_of(&self, slot: Slot) -> usize {
        if slot == Slot::B { self.slot_bytes } else { 0 }
    }

    fn journal(&mut self) -> Region<'_> {
        self.flash.region(self.flash.capacity().saturating_sub(Self::JOURNAL_BYTES), Self::JOURNAL_BYTES)
    }

    /// Changes with the factory model, its counter, the key and the layout of the flash.
    fn firmware(&self) -> u32 {
        let mut digest = CRC.digest();
        digest.update(&self.public_key.unwrap_or_default());
        for word in
            [self.factory.digest(), self.factory.counter(), self.slot_bytes as u32, self.flash.capacity() as u32]
        {
            digest.update(&word.to_le_bytes());
        }
        digest.finalize()
    }
}
