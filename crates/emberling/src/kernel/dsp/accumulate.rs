//! Walks a list of stretches for every block of outputs.
//!
//! r0 walks the list and r1 the weights, r2 holds a pair of codes, r3 and r4 weights and r5 the next header, and r6 to r12
//! and lr accumulate. Nothing is left to count with, so the loop is unrolled and each header jumps into it. Loads stand
//! together, since each one after the first then takes a single cycle.

use core::arch::asm;

/// What a list has to know about an unrolled loop.
#[derive(Clone, Copy)]
pub(super) struct Unrolled {
    /// The pairs in the longest stretch.
    pub pairs: usize,
    /// The code for one pair.
    pub pair_bytes: usize,
    /// The weights from one input to a block.
    pub input_bytes: usize,
}

impl Unrolled {
    /// The code that the last pair has beyond the others, up to where a jump of 0 leads.
    pub const TAIL_BYTES: usize = 16;
}

pub(super) const INT8: Unrolled = Unrolled { pairs: 12, pair_bytes: 64, input_bytes: 8 };
pub(super) const INT4: Unrolled = Unrolled { pairs: 8, pair_bytes: 68, input_bytes: 4 };

/// `target = source + list * weights`, for `outputs` sums.
pub(super) struct Pass {
    pub list: *const u32,
    /// The total of the listed codes, which says how much the weights' excess adds to a sum.
    pub total: u32,
    pub weights: *const u32,
    pub source: *const i32,
    pub target: *mut i32,
    pub outputs: usize,
}

/// The loops of a [`Pass`]. `start` turns minus the total, in r3, into the accumulators' first values, `pair` follows
/// the loads of a pair and two words of weights, and `add` separates the outputs and adds the sums at r0 to them.
macro_rules! accumulate {
    ($pass:expr, $unrolled:expr, start: [$($start:literal),+], pair: [$($pair:literal),+], add: [$($add:literal),+]) => {
        asm!(
            ".cpu cortex-m4",
            "push {{r4-r8}}",
            $($start,)+
            "ldr r5, [r0], #4",
            "push {{r0, r5-r12, lr}}",
            "b 4f",
            ".p2align 2",
            "2:",
            ".set .Lpairs_left, {pairs}",
            ".rept {pairs}",
            ".set .Lpairs_left, .Lpairs_left - 1",
            "ldr r3, [r1], #4",
            "ldr r2, [r0], #4",
            "ldr r4, [r1], #4",
            ".if .Lpairs_left == 0",
            "ldr r5, [r0], #4",
            ".endif",
            $($pair,)+
            ".endr",
            "4: add.w r1, r1, r5, lsr #12",
            "sbfx r5, r5, #0, #12",
            "add pc, r5",
            "nop",
            // This fails to assemble if the code above is longer than the list expects.
            ".org 2b + {pairs} * {pair_bytes} + {tail_bytes}",
            "ldr r0, [sp, #40]",
            $($add,)+
            "str r0, [sp, #40]",
            "ldr r2, [sp, #44]",
            "ldr r3, [sp, #56]",
            "add r2, r0",
            "stmdb r2, {{r6-r12, lr}}",
            "cmp r0, r3",
            "ldm sp, {{r0, r5-r12, lr}}",
            "bne 4b",
            "ldrd r6, r7, [sp, #48]",
            "add sp, #60",
            pairs = const $unrolled.pairs,
            pair_bytes = const $unrolled.pair_bytes,
            tail_bytes = const Unrolled::TAIL_BYTES,
            inout("r0") $pass.list => _,
            inout("r1") $pass.weights => _,
            out("r2") _,
            inout("r3") $pass.total.wrapping_neg() => _,
            inout("r4") $pass.source => _,
            inout("r5") $pass.target.expose_provenance().wrapping_sub($pass.source.addr()) => _,
            inout("r8") $pass.source.wrapping_add($pass.outputs) => _,
            out("r9") _, out("r10") _, out("r11") _, out("r12") _, out("lr") _,
        )
    };
}

/// # Safety
/// The list was made for [`INT8`] and leads over one block of weights. There is a block for every eight sums.
#[inline(always)]
pub(super) unsafe fn int8(pass: &Pass) {
    // SAFETY: as the caller promises.
    unsafe {
        accumulate!(
            pass, INT8,
            start: ["lsls r6, r3, #7", ".irp sum, r7, r8, r9, r10, r11, r12, lr", "mov \\sum, r6", ".endr"],
            pair: [
                "smlad r7, r3, r2, r7", "uxtb16 r3, r3", "smlad r6, r3, r2, r6",
                "smlad r9, r4, r2, r9", "uxtb16 r4, r4", "smlad r8, r4, r2, r8",
                "ldm.w r1!, {{r3, r4}}",
                "smlad r11, r3, r2, r11", "uxtb16 r3, r3", "smlad r10, r3, r2, r10",
                "smlad lr, r4, r2, lr", "uxtb16 r4, r4", "smlad r12, r4, r2, r12"
            ],
            add: [
                "sub r7, r6", "sub r9, r8", "sub r11, r10", "sub lr, r12",
                "ldm r0!, {{r2-r5}}",
                "add r6, r2", "add r7, r3, r7, asr #8", "add r8, r4", "add r9, r5, r9, asr #8",
                "ldm r0!, {{r2-r5}}",
                "add r10, r2", "add r11, r3, r11, asr #8", "add r12, r4", "add lr, r5, lr, asr #8"
            ]
        );
    }
}

/// # Safety
/// As for [`int8`], with a list that was made for [`INT4`].
#[inline(always)]
pub(super) unsafe fn int4(pass: &Pass) {
    // SAFETY: as the caller promises.
    unsafe {
        accumulate!(
            pass, INT4,
            start: [
                "lsls r6, r3, #3", "add r7, r6, r6, lsl #4", "add r8, r7, r6, lsl #8", "mov r9, r8",
                "mov r10, r6", "mov r11, r7", "mov r12, r8", "mov lr, r8"
            ],
            pair: [
                "smlad r9, r3, r2, r9", "bic r3, r3, #0xf000f000", "smlad r8, r3, r2, r8", "uxtb16 r3, r3",
                "smlad r7, r3, r2, r7", "and r3, r3, #0x000f000f", "smlad r6, r3, r2, r6",
                "smlad lr, r4, r2, lr", "bic r4, r4, #0xf000f000", "smlad r12, r4, r2, r12", "uxtb16 r4, r4",
                "smlad r11, r4, r2, r11", "and r4, r4, #0x000f000f", "smlad r10, r4, r2, r10"
            ],
            add: [
                "sub r9, r8", "sub r8, r7", "sub r7, r6", "sub lr, r12", "sub r12, r11", "sub r11, r10",
                "ldm r0!, {{r2-r5}}",
                "add r6, r2", "add r7, r3, r7, asr #4", "add r8, r4, r8, asr #8", "add r9, r5, r9, asr #12",
                "ldm r0!, {{r2-r5}}",
                "add r10, r2", "add r11, r3, r11, asr #4", "add r12, r4, r12, asr #8", "add lr, r5, lr, asr #12"
            ]
        );
    }
}
