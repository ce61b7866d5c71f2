//! Lists the stretches of pairs that are not both zero.
//!
//! A stretch is a header, and then a word for each pair. The header's upper 20 bits are the bytes of weights to skip. Its
//! lower 12 are a signed jump into the unrolled loop of [`super::accumulate`], to where that many pairs are left to run.
//! The last header skips to the end of the block, and its jump of 0 leaves the loop.

use core::arch::asm;

use super::accumulate::{INT4, INT8, Unrolled};

/// No stretch starts once the codes add up to more than this. The top output of a run has 24 bits (20 for int4), which
/// hold the lowest weight times a total of 2¹⁶.
const FULL_TOTAL: u32 = 0xdf00;

/// The most that follows the last check for room: a whole stretch, one for an odd last input, and the last header.
const LAST_WORDS: usize = 1 + INT8.pairs + 2 + 1;

const _: () = assert!(INT4.pairs <= INT8.pairs && FULL_TOTAL as usize + (2 * INT8.pairs + 1) * 255 <= 1 << 16);
const _: () = assert!(crate::kernel::scratch::stretch_words(0) >= LAST_WORDS);

/// Lists `codes` from `listed` on, as far as one pass can take them, and moves `listed` there. Returns their total.
#[inline(always)]
pub(super) fn gather(codes: &[u8], listed: &mut usize, nibbles: bool, list: &mut [u32]) -> Option<u32> {
    let (pairs, odd) = codes.as_chunks::<2>();
    let (from, full) = (pairs.get(*listed / 2..)?.as_ptr_range(), list.len().checked_sub(LAST_WORDS)?);
    let (first, start) = (codes.as_ptr().addr(), list.as_mut_ptr());
    // `walked` is where in the codes the weights have got to, after the stretches so far.
    let (mut next, mut walked, mut end, mut total) = (from.start, first, start, 0);
    macro_rules! stretches {
        ($unrolled:expr) => {
            asm!(
                ".cpu cortex-m4",
                "2: cmp {next}, {stop}",
                "beq 6f",
                "3: ldrh r0, [{next}], #2",
                "cbnz r0, 4f",
                "cmp {next}, {stop}",
                "beq 6f",
                "ldrh r0, [{next}], #2",
                "cbnz r0, 4f",
                "cmp {next}, {stop}",
                "bne 3b",
                "b 6f",
                "7: sub {next}, #2",
                "b 6f",
                // A stretch starts: r1 gets the place of its header, r2 the header, and r3 its limit.
                "4: cmp {total}, #{full_total}",
                "it ls",
                "cmpls {end}, {full}",
                "bhi 7b",
                "sub r2, {next}, {walked}",
                "lsls r2, #{gap_shift}",
                "mov r1, {end}",
                "add {end}, #4",
                "add r3, {next}, #2 * {most} - 2",
                "cmp r3, {stop}",
                "it hi",
                "movhi r3, {stop}",
                "5:",
                ".irp turn, 0, 1",
                "usada8 {total}, r0, {zero}, {total}",
                "orr r0, r0, r0, lsl #8",
                "uxtb16 r0, r0",
                "cmp {next}, r3",
                "beq 9f",
                "str r0, [{end}], #4",
                "ldrh r0, [{next}], #2",
                ".if \\turn == 0",
                "cbz r0, 8f",
                ".endif",
                ".endr",
                "cmp r0, #0",
                "bne 5b",
                "8: sub {walked}, {next}, #2",
                "b 12f",
                "9: str r0, [{end}], #4",
                "mov {walked}, {next}",
                // It ends. Its gap was measured to the end of its first pair, and its length takes in the header.
                "12: sub r3, {end}, r1",
                "movs r0, #{pair_bytes} / 4",
                "mls r2, r3, r0, r2",
                "sub r2, #2 << {gap_shift}",
                "addw r2, r2, #4095",
                "add r2, #1 + {pair_bytes} - {tail_bytes}",
                "str r2, [r1]",
                "b 2b",
                "6:",
                next = inout(reg) next,
                stop = in(reg) from.end,
                walked = inout(reg) walked,
                end = inout(reg) end,
                full = in(reg) start.wrapping_add(full),
                total = inout(reg) total,
                zero = in(reg) 0,
                full_total = const FULL_TOTAL,
                gap_shift = const 12 + $unrolled.input_bytes.ilog2(),
                most = const $unrolled.pairs,
                pair_bytes = const $unrolled.pair_bytes,
                tail_bytes = const Unrolled::TAIL_BYTES,
                out("r0") _, out("r1") _, out("r2") _, out("r3") _,
                options(nostack),
            )
        };
    }
    // SAFETY: it reads only the pairs, unaligned as these cores allow, and starts a stretch only with room to end it.
    unsafe { if nibbles { stretches!(INT4) } else { stretches!(INT8) } };

    let unrolled = if nibbles { INT4 } else { INT8 };
    let skip = |from: usize, to: usize| (((to - from) * unrolled.input_bytes) << 12) as u32;
    let (mut walked, mut last) = (walked - first, list.get_mut((end.addr() - start.addr()) / 4..)?);
    *listed = if next == from.end { codes.len() } else { next.addr() - first };
    if let &[code @ 1..=255] = odd
        && next == from.end
    {
        let stretch;
        (stretch, last) = last.split_first_chunk_mut()?;
        let jump = (unrolled.pair_bytes + Unrolled::TAIL_BYTES).wrapping_neg() as u32 & 0xfff;
        *stretch = [skip(walked, codes.len() - 1) | jump, u32::from(code)];
        (walked, total) = (codes.len() + 1, total + u32::from(code));
    }
    *last.first_mut()? = skip(walked, codes.len() + odd.len());
    Some(total)
}
