//! Dividing the one buffer that a board gives, so that no size is fixed when the firmware is compiled.

use core::mem::MaybeUninit;

use emberling::plan::Kind;
use emberling::{Error, Image, Value};

use crate::link::{Answer, CHUNK_BYTES, Refusal, frame};

/// Room in every message for what stands before a record or a chunk, and for a label after it.
const HEADROOM: usize = 32;
/// What each link buffer gains when memory is plentiful. Several rows then share one round trip.
const BATCH_BYTES: usize = 1024;

/// The least memory with which a [`Server`](crate::Server) can serve `image`. Computed on a 64-bit host, it is also
/// enough for a 32-bit board.
pub fn memory_bytes(image: &Image) -> usize {
    Sizes::of(image).total
}

/// The buffers' sizes follow from the schema alone, so they hold for every update too.
struct Sizes {
    columns: usize,
    request: usize,
    reply: usize,
    record: usize,
    outputs: usize,
    /// With the model's own RAM.
    total: usize,
}

impl Sizes {
    fn of(image: &Image) -> Self {
        // A tag, and then an f32, a level, or a length and that many bytes.
        let value_bytes = |kind, size| if kind == Kind::Bytes { 4 + usize::from(size) } else { 5 };
        let (columns, longest) = (image.plan().columns())
            .fold((0, 0), |(count, bytes), column| (count + 1, bytes + value_bytes(column.kind, column.size)));
        let buffer = |contents: usize| contents.max(CHUNK_BYTES) + HEADROOM + frame::OVERHEAD;
        let width = image.outputs();
        let (request, reply) = (buffer(longest), buffer(Answer::max_bytes(width)));
        let record = size_of::<Value>() * columns + align_of::<Value>();
        let outputs = size_of::<f32>() * width + align_of::<f32>();
        Self { columns, request, reply, record, outputs, total: request + reply + record + outputs + image.ram_bytes() }
    }
}

pub(crate) struct Memory<'m> {
    pub request: &'m mut [u8],
    pub reply: &'m mut [u8],
    pub record: RecordBuffer<'m>,
    pub outputs: &'m mut [f32],
    pub arena: &'m mut [u8],
}

impl<'m> Memory<'m> {
    pub fn divide(mut memory: &'m mut [u8], image: &Image) -> Result<Self, Error> {
        let sizes = Sizes::of(image);
        let needed = sizes.total;
        let too_small = Error::BufferTooSmall { needed: needed as u32, given: memory.len() as u32 };
        let spare = memory.len().checked_sub(needed).ok_or(too_small)?;
        // At least half of what is spare stays in the arena, for updates with wider layers.
        let batch = if spare >= 4 * BATCH_BYTES { BATCH_BYTES } else { 0 };
        let mut take = |bytes: usize| memory.split_off_mut(..bytes).ok_or(too_small);
        let (request, reply) = (take(sizes.request + batch)?, take(sizes.reply + batch)?);
        let record = RecordBuffer { memory: take(sizes.record)?, columns: sizes.columns };
        // SAFETY: any four bytes are an f32, and the other way round.
        let outputs = unsafe { take(sizes.outputs)?.align_to_mut::<f32>() }.1;
        Ok(Self {
            request,
            reply,
            record,
            outputs: outputs.get_mut(..image.outputs()).ok_or(too_small)?,
            arena: memory,
        })
    }
}

/// Room for the values of one record.
#[derive(Debug)]
pub struct RecordBuffer<'m> {
    memory: &'m mut [u8],
    columns: usize,
}

impl RecordBuffer<'_> {
    pub(crate) fn reborrow(&mut self) -> RecordBuffer<'_> {
        RecordBuffer { memory: self.memory, columns: self.columns }
    }

    /// Takes one record off the front of `message`, and lends it to `apply`.
    pub fn read<T>(&mut self, message: &mut &[u8], apply: impl FnOnce(&[Value]) -> T) -> Result<T, Refusal> {
        let memory = ZeroOnDrop(self.memory);
        // SAFETY: any bytes are a `MaybeUninit`. Values leave padding in them, which is uninitialized, and `memory`
        // overwrites that before the bytes can be read again.
        let places = unsafe { memory.0.align_to_mut::<MaybeUninit<Value>>() }.1;
        decode(places.get_mut(..self.columns).unwrap_or_default(), message).map(apply)
    }
}

/// Zeroes its bytes on every way out of a function, also when a closure of the firmware's panics and unwinds.
struct ZeroOnDrop<'m>(&'m mut [u8]);

impl Drop for ZeroOnDrop<'_> {
    fn drop(&mut self) {
        self.0.fill(0);
    }
}

fn decode<'p, 'v>(
    places: &'p mut [MaybeUninit<Value<'v>>],
    message: &mut &'v [u8],
) -> Result<&'p [Value<'v>], Refusal> {
    let (found, mut rest) = postcard::take_from_bytes::<u32>(message).map_err(|_| Refusal::Malformed)?;
    if found as usize != places.len() {
        return Err(Refusal::Record(Error::ColumnCount { expected: places.len() as u32, found }));
    }
    for place in &mut *places {
        let value;
        (value, rest) = postcard::take_from_bytes(rest).map_err(|_| Refusal::Malformed)?;
        place.write(value);
    }
    *message = rest;
    // SAFETY: every place has just been written.
    Ok(unsafe { places.assume_init_ref() })
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    #[test]
    fn a_closure_that_unwinds_leaves_no_padding_behind() {
        let (record, mut bytes) = ([Value::Number(1.5), Value::Missing, Value::Level(7)], [0; 32]);
        let mut message = &*postcard::to_slice(&record[..], &mut bytes).unwrap();
        let mut memory = [0xaa; 4 * size_of::<Value>()];
        let mut buffer = RecordBuffer { memory: &mut memory, columns: record.len() };
        let apply = |values: &[Value]| assert_ne!(values, record);
        assert!(catch_unwind(AssertUnwindSafe(|| buffer.read(&mut message, apply))).is_err());
        assert_eq!(memory, [0; 4 * size_of::<Value>()]);
    }
}
