//! Flash contents: the board starts with them, scores, and then learns or takes an update.
//!
//! An input is [pieces]: what to do after the start, and then what each of the [`parts`] of the flash begins with.
//! Each piece's first byte says whether it is repaired.

use std::ops::Range;

use emberling::frame::Frame;
use emberling::learn::{Layers, Overlay, Tail};
use emberling::{Image, Precision};

use super::board::{self, Connected};
use super::{image, pieces};
use crate::Target;

/// The contents of a board's flash.
pub const FLASH: Target = Target { seeds, run };

const PAGE_BYTES: usize = 1024;
const ERASED: u8 = 0xff;
const REPAIR: u8 = 1;

const LEARN: u8 = b'l';
const PUSH: u8 = b'p';
const RESET: u8 = b'r';

/// The two slots, the journal's two pages and the two places for overlays.
fn parts(device: &mut Connected) -> [Range<usize>; 6] {
    let (slot, journal) = (device.info().slot_bytes as usize, device.transport().board.flash().len() - 2 * PAGE_BYTES);
    let place = (journal - 2 * slot) / 2;
    let (overlays, page) = (2 * slot, PAGE_BYTES);
    [(0, slot), (slot, slot), (journal, page), (journal + page, page), (overlays, place), (overlays + place, place)]
        .map(|(start, bytes)| start..start + bytes)
}

fn seeds() -> Vec<Vec<u8>> {
    let (mut device, mut seeds) = (board::connect(board::start()), Vec::new());
    for (counter, precision, then) in
        [(1, Precision::Int8, LEARN), (2, Precision::F32, PUSH), (3, Precision::Int4, RESET)]
    {
        device.push(board::signed(board::model(precision, &[4, 1]), counter).bytes(), |_| {}).unwrap();
        assert_eq!(board::teach(&mut device).unwrap().kept, Some(true));
        let (parts, flash) = (parts(&mut device), device.transport().board.flash());
        let mut written = parts.map(|part| {
            let end = flash[part.clone()].iter().rposition(|byte| ![0, ERASED].contains(byte));
            [&[REPAIR], &flash[part][..end.map_or(0, |end| (end + 1).next_multiple_of(32))]].concat()
        });
        seeds.push(pieces::join(&[&[vec![then]][..], &written].concat()));
        written[5] = written[4].clone();
        seeds.push(pieces::join(&[&[Vec::new()][..], &written].concat()));
    }
    seeds
}

/// Whether an update served, under an overlay.
fn run(input: &[u8]) -> bool {
    let (pieces, mut device) = (pieces::split(input), board::connect(board::start()));
    let mut flash = vec![ERASED; device.transport().board.flash().len()];
    for (number, (part, piece)) in parts(&mut device).into_iter().zip(&pieces[1..]).enumerate() {
        let Some((&mode, bytes)) = piece.split_first() else { continue };
        if number >= 4 {
            // An overlay is bound to the image that serves.
            device.transport().board.restart_with(&flash).unwrap();
        }
        let part = &mut flash[part];
        let bytes = &bytes[..bytes.len().min(part.len())];
        part[..bytes.len()].copy_from_slice(bytes);
        match (mode % 2 == REPAIR, number, stated_bytes(part)) {
            (true, 0 | 1, Some(length)) => {
                let words = image::repaired(&part[..length]);
                part[..4 * words.len()].copy_from_slice(bytemuck::cast_slice(&words));
            }
            (true, 2 | 3, Some(length)) => seal(&mut part[..length]),
            (true, 4 | 5, Some(length)) => {
                seal(&mut part[..length]);
                bind(part, device.transport().board.image());
            }
            _ => {}
        }
    }
    device.transport().board.restart_with(&flash).unwrap();
    let served = board::check(&mut device);
    let is_whole = served.as_ref() != Some(&board::FACTORY) && device.learning().unwrap().learned_layers > 0;

    match (pieces[0], device.info().counter.checked_add(1)) {
        ([LEARN], _) => _ = board::teach(&mut device),
        ([PUSH], Some(counter)) => {
            let update = board::signed(board::FACTORY.clone(), counter);
            device.push(update.bytes(), |_| {}).unwrap();
            assert!(device.pull().unwrap() == update && device.pull_overlay().unwrap().is_empty());
        }
        ([RESET], _) => {
            device.reset().unwrap();
            assert!(device.pull().unwrap() == *board::FACTORY && device.pull_overlay().unwrap().is_empty());
        }
        _ => return is_whole,
    }
    board::check(&mut device);
    is_whole
}

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}

/// The length in the frame at the start of `part`, if it lies within it.
fn stated_bytes(part: &[u8]) -> Option<usize> {
    Some(word(part, 2) as usize).filter(|length| (Frame::BYTES..=part.len()).contains(length))
}

fn seal(record: &mut [u8]) {
    Frame { magic: word(record, 0).to_le_bytes(), version: word(record, 1) }.seal(record);
}

/// Renews the digest of the image and the checksum of the parameters in an overlay's header.
fn bind(place: &mut [u8], image: &Image) {
    let [counter, sequence, layers] = [5, 6, 7].map(|index| word(place, index));
    let Ok(layers) = u8::try_from(layers) else { return };
    let Ok(tail) = Tail::new(image, Layers::Last(layers)) else { return };
    let Some(parameters) = place.get(Overlay::PARAMETERS_START..Overlay::bytes_for(&tail)) else { return };
    let parameters = Vec::from_iter(parameters.as_chunks().0.iter().copied().map(f32::from_le_bytes));
    let header = Overlay { counter, sequence, layers, parameters: &parameters }.header(image);
    place[..header.len()].copy_from_slice(&header);
}
