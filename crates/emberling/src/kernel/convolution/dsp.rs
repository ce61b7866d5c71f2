//! The inner loops of convolutions for cores with the DSP extension. Loads stand together, since each one after the first
//! then takes a single cycle.

use core::arch::asm;

use super::depthwise::Pixel;

/// Writes `count` codes in a short form.
///
/// # Safety
/// There are as many sums, and their rescaling. It is a multiple of four, and not zero.
#[inline(always)]
pub(super) unsafe fn codes(is_signed: bool, sums: *const i32, rescales: *const i32, codes: *mut u8, count: usize) {
    macro_rules! blocks {
        ($signed:literal) => {
            asm!(
                ".cpu cortex-m4",
                ".macro code sum, lane",
                "ldr r10, [r1, #4 * \\lane]",
                "ldr r11, [r1, #4 * \\lane + 16]",
                "ldr r12, [r1, #4 * \\lane + 32]",
                ".if {signed}",
                "asr lr, \\sum, #31",
                "add r11, r11, lr, lsl #7",
                ".endif",
                "lsl \\sum, \\sum, #8",
                "smmla \\sum, \\sum, r10, r11",
                "asr \\sum, \\sum, r12",
                "usat \\sum, #8, \\sum",
                ".endm",
                "2: ldr r4, [r0], #4", "ldr r5, [r0], #4", "ldr r8, [r0], #4", "ldr r9, [r0], #4",
                "code r4, 0", "code r5, 1", "code r8, 2", "code r9, 3",
                "adds r1, #48",
                "subs r3, #4",
                "strb r4, [r2], #4", "strb r5, [r2, #-3]", "strb r8, [r2, #-2]", "strb r9, [r2, #-1]",
                "bne 2b",
                ".purgem code",
                signed = const $signed,
                inout("r0") sums => _, inout("r1") rescales => _, inout("r2") codes => _, inout("r3") count => _,
                out("r4") _, out("r5") _, out("r8") _, out("r9") _, out("r10") _, out("r11") _, out("r12") _, out("lr") _,
                options(nostack),
            )
        };
    }
    // SAFETY: as the caller promises.
    unsafe { if is_signed { blocks!(1) } else { blocks!(0) } }
}

/// The taps in the unrolled loop. Any other number of them enters it part of the way.
const TAPS: usize = 9;
/// The code for one tap.
const TAP_BYTES: usize = 40;

/// # Safety
/// The pixel is as it describes itself.
#[inline(always)]
pub(super) unsafe fn depthwise(pixel: &Pixel) {
    // SAFETY: as the caller promises. The registers that the compiler may reserve are saved and restored.
    unsafe {
        asm!(
            ".cpu cortex-m4",
            "push {{r6, r7}}",
            "adr r6, 3f",
            "add r9, r6",
            "push {{r2, r4, r5, r8, r9}}",
            // r0 is the window, r1 the weights, r2 the list and r3 its end, r4 to r7 the sums and r8 the next offset.
            "2: ldr lr, [sp, #4]",
            "ldr r2, [sp]",
            "ldr r9, [sp, #16]",
            "ldr r4, [lr], #4", "ldr r5, [lr], #4", "ldr r6, [lr], #4", "ldr r7, [lr], #4",
            "ldr r8, [r2], #4",
            "str lr, [sp, #4]",
            "mov pc, r9",
            ".p2align 2",
            "3:",
            ".rept {taps}",
            "ldr.w r9, [r0, r8]",
            "ldr r8, [r2], #4",
            "ldr r10, [r1], #4",
            "ldr r11, [r1], #4",
            "uxtb16 r12, r9",
            "uxtb16 r9, r9, ror #8",
            "smlabb r4, r12, r10, r4",
            "smlabt r5, r9, r10, r5",
            "smlatb r6, r12, r11, r6",
            "smlatt r7, r9, r11, r7",
            ".endr",
            // This fails to assemble if the code above is longer than the entry expects.
            ".org 3b + {taps} * {tap_bytes}",
            "cmp r2, r3",
            "bne 3b",
            "adds r0, #4",
            "ldr lr, [sp, #8]",
            "ldr r8, [sp, #12]",
            "str r4, [lr], #4", "str r5, [lr], #4", "str r6, [lr], #4", "str r7, [lr], #4",
            "str lr, [sp, #8]",
            "cmp lr, r8",
            "bne 2b",
            "add sp, #20",
            "pop {{r6, r7}}",
            taps = const TAPS,
            tap_bytes = const TAP_BYTES,
            inout("r0") pixel.window => _,
            inout("r1") pixel.weights => _,
            inout("r2") pixel.list => _,
            in("r3") pixel.list.add(pixel.taps + 1),
            inout("r4") pixel.biases => _,
            inout("r5") pixel.sums => _,
            inout("r8") pixel.sums.add(4 * pixel.blocks) => _,
            inout("r9") (TAPS - 1 - (pixel.taps - 1) % TAPS) * TAP_BYTES => _,
            out("r10") _, out("r11") _, out("r12") _, out("lr") _,
        );
    }
}
