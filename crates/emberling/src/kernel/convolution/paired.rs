//! Plain convolution on cores with the DSP extension: two pixels by four filters at a time, in 15 cycles for 16 products.
//!
//! Both patches are first widened to halfwords, side by side. As in the [dense kernel](crate::kernel::dsp), a halfword of
//! weights is `256 * upper + lower + 128`. One `SMLAD` multiplies it whole and one its lower byte, and their difference is
//! 256 times the upper filter's sum. That leaves a sum 24 bits, which the short forms promise. Nothing is skipped: two
//! pixels seldom have their zeros in the same places.

use core::arch::asm;

use crate::kernel::bytes::{self, Rows};
use crate::kernel::filters::Filters;
use crate::kernel::patch;
use crate::kernel::tensors::Tensors;
use crate::rescale::Form;
use crate::view::view_mut;

/// The pairs of inputs in the unrolled loop. Any other number of them enters it part of the way.
const PAIRS: usize = 24;
/// The code for one pair.
const PAIR_BYTES: usize = 56;

/// What the assembly reads, in this order.
#[repr(C)]
struct Job {
    halves: *mut u32,
    halves_end: *mut u32,
    /// How far into the unrolled loop to enter.
    entry: usize,
    biases: *const i32,
    rescales: *const i32,
    is_signed: usize,
    /// The filters, in whole blocks.
    padded: usize,
    weights: *const u32,
}

/// See [`super::run`].
#[inline(never)]
pub(super) fn run(filters: &Filters, tensors: &mut Tensors, mut work: &mut [u32]) -> Option<()> {
    let (geometry, inputs, padded) = (&filters.geometry, filters.order.inputs, filters.order.padded);
    let spare: &mut [u8] = view_mut(work.split_off_mut(..padded)?);
    let rooms: &mut [u8] = view_mut(work.split_off_mut(..inputs / 2)?);
    let halves = work.get_mut(..inputs)?.as_mut_ptr_range();
    let job = Job {
        halves: halves.start,
        halves_end: halves.end,
        entry: (PAIRS - 1 - (inputs / 2).wrapping_sub(1) % PAIRS) * PAIR_BYTES,
        biases: filters.biases.as_ptr(),
        rescales: filters.rescales.as_ptr(),
        is_signed: usize::from(filters.form == Form::Signed),
        padded,
        weights: filters.weights.as_ptr(),
    };
    let (rows, count) = (patch::rows(geometry, 1), geometry.filters);
    (geometry.is_valid() && tensors.input().len() == geometry.inputs()).then_some(())?;
    // Rows of whole words are widened from where they lie.
    let is_direct = geometry.across.dilation == 1 && rows.bytes % 4 == 0;
    let (mut corners, mut written) = (geometry.corners(), 0);
    while let Some(first) = corners.next() {
        let (second, input) = (corners.next(), tensors.input());
        let (pixels, second) = (if second.is_some() { 2 } else { 1 }, second.unwrap_or(first));
        let (starts, rows) = match (is_direct, geometry.interior(first), geometry.interior(second)) {
            (true, Some(first), Some(second)) => {
                ([input.as_ptr().wrapping_add(first), input.as_ptr().wrapping_add(second)], rows)
            }
            _ => (gather(filters, [first, second], input, rooms)?, Rows { count: 1, bytes: inputs, pitch: 0 }),
        };
        // SAFETY: the rows are those of two windows inside the input, or of the two rooms. They hold `inputs` codes in
        // whole words, for each of which the halves have a word.
        let totals = unsafe { widen(starts, rows, job.halves) };
        let output = tensors.output(written, pixels * count)?;
        written += pixels * count;
        let is_whole = pixels == 2 && count == padded;
        // SAFETY: the job describes the filters, and the target has room for the padded codes of two pixels.
        unsafe { multiply(&job, totals, if is_whole { output.as_mut_ptr() } else { spare.as_mut_ptr() }) };
        if !is_whole {
            bytes::copy_rows(output, count, spare, Rows { count: pixels, bytes: count, pitch: padded })?;
        }
    }
    Some(())
}

/// Gathers two patches, each into its half of `rooms`. What follows a patch in its last word meets weights of zero.
#[inline(never)]
fn gather(filters: &Filters, corners: [[isize; 2]; 2], input: &[u8], rooms: &mut [u8]) -> Option<[*const u8; 2]> {
    let (first, second) = rooms.split_at_mut_checked(filters.order.inputs)?;
    patch::gather(&filters.geometry, 1, corners[0], (input, filters.padding), first)?;
    patch::gather(&filters.geometry, 1, corners[1], (input, filters.padding), second)?;
    Some([first.as_ptr(), second.as_ptr()])
}

/// For each word of codes in both windows, writes their even codes as halfwords and then their odd ones. Gives the total
/// of each window.
///
/// # Safety
/// There are rows, of whole words, after each of `starts`. `halves` has a word for each of their bytes.
#[inline(always)]
unsafe fn widen(starts: [*const u8; 2], rows: Rows, halves: *mut u32) -> [u32; 2] {
    let (first, second);
    // SAFETY: as the caller promises. The registers that the compiler may reserve are saved and restored.
    unsafe {
        asm!(
            ".cpu cortex-m4",
            "push {{r6, r7}}",
            "movs r7, #0",
            "2: adds r6, r4, #4",
            "lsrs r6, r6, #3",
            // Two words to a turn of the loop. An odd number enters it halfway.
            "bcc 4f",
            "3:",
            ".irp half, 0, 1",
            ".if \\half",
            "4:",
            ".endif",
            "ldr r12, [r0], #4",
            "ldr lr, [r1], #4",
            "usada8 r8, r12, r7, r8",
            "usada8 r9, lr, r7, r9",
            "uxtb16 r10, r12",
            "uxtb16 r11, lr",
            "uxtb16 r12, r12, ror #8",
            "uxtb16 lr, lr, ror #8",
            "str r10, [r2], #4", "str r11, [r2], #4", "str r12, [r2], #4", "str lr, [r2], #4",
            ".endr",
            "subs r6, #1",
            "bne 3b",
            "add r0, r5",
            "add r1, r5",
            "subs r3, #1",
            "bne 2b",
            "pop {{r6, r7}}",
            inout("r0") starts[0] => _, inout("r1") starts[1] => _, inout("r2") halves => _,
            inout("r3") rows.count => _, in("r4") rows.bytes, in("r5") rows.pitch.wrapping_sub(rows.bytes),
            inout("r8") 0 => first, inout("r9") 0 => second,
            out("r10") _, out("r11") _, out("r12") _, out("lr") _,
        );
    }
    [first, second]
}

/// Writes the padded codes of both pixels, one after the other.
///
/// r0 walks the halves and r1 the weights, r2 and r3 hold a pair of codes of each pixel, and r4 and r5 weights. r6 to r9
/// accumulate for the first pixel, and r10 to r12 and lr for the second. All else lies on the stack.
///
/// # Safety
/// The job describes filters with inputs, its halves have these `totals`, and `codes` has room.
#[inline(always)]
unsafe fn multiply(job: &Job, totals: [u32; 2], codes: *mut u8) {
    // SAFETY: as the caller promises. The registers that the compiler may reserve are saved and restored.
    unsafe {
        asm!(
            ".cpu cortex-m4",
            ".set .Lfirst_excess, 0", ".set .Lsecond_excess, 4", ".set .Lcodes, 8", ".set .Lhalves, 12",
            ".set .Lhalves_end, 16", ".set .Lentry, 20", ".set .Lbiases, 24", ".set .Lrescales, 28",
            ".set .Lsigned, 32", ".set .Lpadded, 36", ".set .Lcodes_end, 40",
            ".macro code sum, signed",
            ".if \\signed",
            "asr r5, \\sum, #31",
            "add r5, r3, r5, lsl #7",
            "smmla \\sum, \\sum, r2, r5",
            ".else",
            "smmla \\sum, \\sum, r2, r3",
            ".endif",
            "asr \\sum, \\sum, r4",
            "usat \\sum, #8, \\sum",
            ".endm",
            ".macro filter first, second, signed",
            "ldr r3, [r0, #16]", "ldr r4, [r0, #32]", "ldr r2, [r0], #4",
            "code \\first, \\signed", "code \\second, \\signed",
            ".endm",
            ".macro finish signed",
            "filter r6, r10, \\signed", "filter r7, r11, \\signed", "filter r8, r12, \\signed", "filter r9, lr, \\signed",
            "adds r0, #32",
            "ldr r2, [sp, #.Lcodes]", "ldr r3, [sp, #.Lpadded]", "ldr r4, [sp, #.Lcodes_end]",
            "str r0, [sp, #.Lrescales]",
            "strb r10, [r2, r3]", "strb r6, [r2], #1", "strb r11, [r2, r3]", "strb r7, [r2], #1",
            "strb r12, [r2, r3]", "strb r8, [r2], #1", "strb lr, [r2, r3]", "strb r9, [r2], #1",
            "str r2, [sp, #.Lcodes]",
            "next",
            ".endm",
            // Starts a block, unless r2 has reached r4. These loads follow the stores of the last block.
            ".macro next",
            "ldr r5, [sp, #.Lbiases]", "ldr r0, [sp, #.Lhalves]", "ldr r3, [sp, #.Lentry]",
            "cmp r2, r4",
            "beq 9f",
            "ldr r6, [r5], #4", "ldr r7, [r5], #4", "ldr r8, [r5], #4", "ldr r9, [r5], #4",
            "str r5, [sp, #.Lbiases]",
            "add r7, r6, r7, lsl #8", "add r9, r8, r9, lsl #8",
            "mov r10, r6", "mov r11, r7", "mov r12, r8", "mov lr, r9",
            "mov pc, r3",
            ".endm",
            "push {{r6, r7}}",
            "ldm r3, {{r3-r10}}",
            "adr r11, 2f",
            "add r5, r11",
            "mov r11, r10",
            "add r10, r2, r9",
            "push {{r0-r10}}",
            "mov r1, r11",
            "mov r4, r10",
            "next",
            ".p2align 2",
            "2:",
            ".rept {pairs}",
            "ldr r4, [r1], #4", "ldr r2, [r0], #4", "ldr r5, [r1], #4", "ldr r3, [r0], #4",
            "smlad r7, r4, r2, r7", "smlad r11, r4, r3, r11", "uxtb16 r4, r4",
            "smlad r6, r4, r2, r6", "smlad r10, r4, r3, r10",
            "smlad r9, r5, r2, r9", "smlad lr, r5, r3, lr", "uxtb16 r5, r5",
            "smlad r8, r5, r2, r8", "smlad r12, r5, r3, r12",
            ".endr",
            // This fails to assemble if the code above is longer than the entry expects.
            ".org 2b + {pairs} * {pair_bytes}",
            "ldr r2, [sp, #.Lhalves_end]",
            "cmp r0, r2",
            "bne 2b",
            "ldr r2, [sp, #.Lfirst_excess]", "ldr r3, [sp, #.Lsecond_excess]",
            "ldr r0, [sp, #.Lrescales]", "ldr r4, [sp, #.Lsigned]",
            // Each sum, times 256.
            "sub r7, r6", "sub r9, r8", "sub r11, r10", "sub lr, r12",
            "rsb r6, r2, r6, lsl #8", "rsb r8, r2, r8, lsl #8", "rsb r10, r3, r10, lsl #8", "rsb r12, r3, r12, lsl #8",
            "cmp r4, #0",
            "bne 3f",
            "finish 0",
            "3: finish 1",
            "9: add sp, #44",
            "pop {{r6, r7}}",
            ".purgem code", ".purgem filter", ".purgem finish", ".purgem next",
            pairs = const PAIRS,
            pair_bytes = const PAIR_BYTES,
            inout("r0") totals[0] << 15 => _, inout("r1") totals[1] << 15 => _, inout("r2") codes => _,
            inout("r3") job => _,
            out("r4") _, out("r5") _, out("r8") _, out("r9") _, out("r10") _, out("r11") _, out("r12") _, out("lr") _,
        );
    }
}
