//! Runs the attached jobs, compares their outputs with the host's, and measures their stack.
//!
//! The host counts instructions from outside, in QEMU's trace, between the entry and the return of a function whose
//! name starts with `emberling_bench_`.

#![cfg_attr(target_os = "none", no_std)]

mod host;
pub mod stack;

use emberling_attachment::{ALIGNMENT, Job, Reader, Report, Voice};
use emberling_startup::Spare;

/// Bytes on each side of an arena that must keep their value.
const FENCE_BYTES: usize = 2 * ALIGNMENT;
/// Fills the fences and the arena, so that nothing can rely on zeroed memory.
const FILL: u8 = 0xA5;

/// The rows of one job.
pub struct Rows<'a> {
    reader: &'a mut Reader<'static>,
    voice: Voice,
    taken: u32,
    total: u32,
    expected: &'static [u8],
}

impl Rows<'_> {
    /// The next row's input.
    pub fn input(&mut self) -> Option<&'static [u8]> {
        if self.taken == self.total {
            return None;
        }
        self.taken += 1;
        let (Some(input), Some(expected)) = (self.reader.blob(), self.reader.blob()) else { host::exit(false) };
        self.expected = expected;
        Some(input)
    }

    /// Prints or checks the outputs for the last input. Only printing takes stack.
    #[inline(always)]
    pub fn answer(&mut self, outputs: &[f32]) {
        // SAFETY: every f32 is four initialized bytes.
        let bytes = unsafe { core::slice::from_raw_parts(outputs.as_ptr().cast::<u8>(), size_of_val(outputs)) };
        if self.voice == Voice::Outputs {
            say(self.voice, &Report::Outputs(outputs.len() as u32));
            host::write(bytes);
        } else if bytes != self.expected {
            fail(self.voice, &Report::Differs(self.taken - 1));
        }
    }
}

/// The RAM of one job.
pub struct Memory<'a> {
    /// Exactly as long, and as misaligned, as the job says.
    pub arena: &'a mut [u8],
    /// The rest.
    pub scratch: &'a mut [u8],
}

/// Calls `work` with each job and its model, then exits.
pub fn run(spare: Spare, mut work: impl FnMut(&Job, &'static [u8], Memory, &mut Rows) -> Report) {
    // SAFETY: the harness never writes flash.
    let mut reader = Reader::new(unsafe { spare.flash.bytes() });
    let Some(voice) = reader.value() else { host::exit(false) };
    while let Some(job) = reader.value::<Option<Job>>().unwrap_or_else(|| host::exit(false)) {
        let Some(model) = reader.blob() else { host::exit(false) };
        let start = FENCE_BYTES + usize::from(job.arena_offset);
        let end = start + job.arena_bytes as usize;
        let Some((fenced, scratch)) = spare.ram.split_at_mut_checked(end + FENCE_BYTES) else {
            fail(voice, &Report::OutOfMemory)
        };
        fenced.fill(FILL);
        let arena = fenced.get_mut(start..end).unwrap_or_default();
        let mut rows = Rows { reader: &mut reader, voice, taken: 0, total: job.rows, expected: &[] };
        let report = work(&job, model, Memory { arena, scratch }, &mut rows);
        while rows.input().is_some() {}
        if fenced.iter().take(start).chain(fenced.iter().skip(end)).any(|&byte| byte != FILL) {
            fail(voice, &Report::Trespassed);
        }
        if voice != Voice::Outputs && !matches!(report, Report::Done { .. }) {
            fail(voice, &report);
        }
        say(voice, &report);
    }
    host::exit(true)
}

#[inline(never)]
fn say(voice: Voice, report: &Report) {
    if voice != Voice::Silent
        && let Ok(bytes) = postcard::to_slice(report, &mut [0; 48])
    {
        host::write(bytes);
    }
}

#[inline(never)]
fn fail(voice: Voice, report: &Report) -> ! {
    say(voice, report);
    host::exit(false)
}
