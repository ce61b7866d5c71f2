//! The replay buffer: the newest labelled rows, as the frozen body gave them.

use emberling::learn::{Label, Loss, Tail};

/// Where the rows of one part lie in its memory. A new row takes the place of the oldest.
///
/// An entry is the label, the body's row and, if it is held back, the serving model's loss on it, which each round
/// notes before it trains.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ring {
    capacity: u32,
    rows: u32,
    next: u32,
    row_bytes: usize,
    entry_bytes: usize,
    numbers: bool,
}

/// One labelled row.
pub(super) struct Entry<'a> {
    pub label: Label,
    pub row: &'a [u8],
    /// Empty in a training row.
    loss: &'a mut [u8],
}

impl Ring {
    pub fn training(capacity: u32, tail: &Tail) -> Self {
        Self::new(capacity, tail, 4)
    }

    pub fn held_back(capacity: u32, tail: &Tail) -> Self {
        Self::new(capacity, tail, 8)
    }

    fn new(capacity: u32, tail: &Tail, extra: usize) -> Self {
        let (row_bytes, numbers) = (tail.row_bytes(), tail.loss() == Loss::Squared);
        Self { capacity, rows: 0, next: 0, row_bytes, entry_bytes: row_bytes + extra, numbers }
    }

    pub fn bytes(&self) -> usize {
        self.entry_bytes.saturating_mul(self.capacity as usize)
    }

    pub fn rows(&self) -> u32 {
        self.rows
    }

    pub fn push(&mut self, memory: &mut [u8], label: Label, row: &[u8]) {
        let word = match label {
            Label::Class(class) => class.into(),
            Label::Number(number) => number.to_bits(),
        };
        let bytes = word.to_le_bytes().into_iter().chain(row.iter().copied());
        self.place(memory, self.next).iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
        self.rows = self.rows.max(self.next + 1);
        self.next = if self.next + 1 < self.capacity { self.next + 1 } else { 0 };
    }

    pub fn get<'a>(&self, memory: &'a mut [u8], index: u32) -> Option<Entry<'a>> {
        (index < self.rows).then_some(())?;
        let (word, rest) = self.place(memory, index).split_first_chunk_mut()?;
        let (word, (row, loss)) = (u32::from_le_bytes(*word), rest.split_at_mut_checked(self.row_bytes)?);
        let label = if self.numbers { Label::Number(f32::from_bits(word)) } else { Label::Class(word as u16) };
        Some(Entry { label, row, loss })
    }

    fn place<'a>(&self, memory: &'a mut [u8], index: u32) -> &'a mut [u8] {
        let start = index as usize * self.entry_bytes;
        memory.get_mut(start..start + self.entry_bytes).unwrap_or_default()
    }
}

impl Entry<'_> {
    pub fn serving_loss(&self) -> f32 {
        self.loss.first_chunk().map_or(f32::NAN, |bytes| f32::from_le_bytes(*bytes))
    }

    pub fn set_serving_loss(&mut self, loss: f32) {
        self.loss.iter_mut().zip(loss.to_le_bytes()).for_each(|(place, byte)| *place = byte);
    }
}
