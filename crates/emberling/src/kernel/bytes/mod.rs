//! Loops over short runs of bytes. On a microcontroller, a call of the library's `memcpy` would cost more than the bytes.

cfg_select! {
    kernel = "helium" => {
        mod helium;
        use helium as native;
    }
    any(kernel = "dsp", kernel = "armv6m") => {
        mod thumb;
        use thumb as native;
    }
    _ => {
        mod portable;
        use portable as native;
    }
}

/// Runs of bytes at even distances.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub count: usize,
    /// The length of each.
    pub bytes: usize,
    /// From the start of one to the start of the next.
    pub pitch: usize,
}

impl Rows {
    /// Whether there are some, and they lie within `length` bytes.
    #[inline(always)]
    pub fn fit(self, length: usize) -> bool {
        let last = self.count.wrapping_sub(1);
        // Small factors spare most cores a long multiplication.
        let start = if (last | self.pitch) >> 15 == 0 { last * self.pitch } else { last.saturating_mul(self.pitch) };
        self.count > 0 && self.bytes.wrapping_sub(1) < length && start <= length - self.bytes
    }
}

/// Copies `rows` of `source` to `target`, where they lie `pitch` apart.
#[inline(always)]
pub(crate) fn copy_rows(target: &mut [u8], pitch: usize, source: &[u8], rows: Rows) -> Option<()> {
    (rows.fit(source.len()) && Rows { pitch, ..rows }.fit(target.len())).then_some(())?;
    // SAFETY: there are rows, and they lie within both.
    unsafe { native::copy_rows(target.as_mut_ptr(), pitch, source.as_ptr(), rows) };
    Some(())
}

/// Fills `target`, which is not empty, from the start of `source`.
#[inline(always)]
pub(crate) fn copy(target: &mut [u8], source: &[u8]) -> Option<()> {
    copy_rows(target, 0, source, Rows { count: 1, bytes: target.len(), pitch: 0 })
}

/// Sets each byte of `target`.
#[inline(always)]
pub(crate) fn fill(target: &mut [u8], byte: u8) {
    native::fill(target, byte);
}

/// Moves the start of `words` to their end, which is `distance` words up.
#[inline(always)]
pub(crate) fn move_up(words: &mut [u32], distance: usize) {
    if (1..words.len()).contains(&distance) {
        // SAFETY: the distance is less than the length.
        unsafe { native::move_up(words, distance) };
    }
}

/// Raises each of `largest` to the code at its place in `codes`.
#[inline(always)]
pub(crate) fn raise(largest: &mut [u8], codes: &[u8]) -> Option<()> {
    let codes = codes.get(..largest.len())?;
    // SAFETY: there are as many of each.
    let done = unsafe { native::raise(largest, codes) };
    largest.iter_mut().zip(codes).skip(done).for_each(|(largest, &code)| *largest = code.max(*largest));
    Some(())
}

/// Adds to each of `sums` the code at its place in `codes`.
#[inline(always)]
pub(crate) fn add(sums: &mut [u32], codes: &[u8]) -> Option<()> {
    let codes = codes.get(..sums.len())?;
    // SAFETY: there are as many of each.
    let done = unsafe { native::add(sums, codes) };
    sums.iter_mut().zip(codes).skip(done).for_each(|(sum, &code)| *sum = sum.wrapping_add(code.into()));
    Some(())
}

/// Holds each code within `bounds`.
#[inline(never)]
pub(crate) fn bound(codes: &mut [u8], bounds @ [low, high]: [u8; 2]) {
    if bounds != [0, 255] {
        codes.iter_mut().for_each(|code| *code = (*code).max(low).min(high));
    }
}
