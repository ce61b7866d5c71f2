//! The record of which slot serves. Writing it is the moment of the switch.
//!
//! It is kept twice, a page each. The first copy counts if it is whole, else the second, and only one is ever being
//! changed. No older record is left behind, as it could name a slot that has since taken unchecked bytes.

use emberling::frame::Frame;
use serde::{Deserialize, Serialize};

use crate::flash::Region;
use crate::link::{Refusal, Slot, Writer};

pub(super) const PAGES: usize = 2;

const FRAME: Frame = Frame { magic: *b"EMBJ", version: 1 };
const BYTES: usize = Frame::BYTES + 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub slot: Slot,
    /// The size of the image in that slot.
    pub bytes: u32,
    /// The highest update counter ever accepted.
    pub counter: u32,
    /// Tells the firmware that wrote this from one flashed later, which must not serve the slot.
    pub firmware: u32,
}

pub(super) fn load(journal: &Region) -> Option<Entry> {
    copy(journal, 0).or_else(|| copy(journal, 1))
}

pub(super) fn save(journal: &mut Region, entry: Entry) -> Result<(), Refusal> {
    settle(journal)?;
    (0..PAGES).try_for_each(|page| write(journal, page, entry))
}

/// Finishes a save that was cut short, so that both copies agree.
pub(super) fn settle(journal: &mut Region) -> Result<(), Refusal> {
    let Some(entry) = load(journal) else { return Ok(()) };
    (0..PAGES)
        .try_for_each(|page| if copy(journal, page) == Some(entry) { Ok(()) } else { write(journal, page, entry) })
}

fn copy(journal: &Region, page: usize) -> Option<Entry> {
    let record = FRAME.open(journal.bytes().get(page * journal.page_bytes()..)?.get(..BYTES)?).ok()?;
    postcard::from_bytes(record.get(Frame::BYTES..)?).ok()
}

fn write(journal: &mut Region, page: usize, entry: Entry) -> Result<(), Refusal> {
    let mut record = [0; BYTES];
    Writer::new(record.get_mut(Frame::BYTES..).unwrap_or_default()).put(&entry)?;
    FRAME.seal(&mut record);
    let offset = page * journal.page_bytes();
    journal.erase(offset, BYTES)?;
    journal.write(offset, &record)
}
