//! The inner loops of convolutions for cores with only a 32-bit multiplier.

use core::arch::asm;

use super::depthwise::Pixel;

/// Writes `count` codes in a short form.
///
/// A product is built from the sum's upper 16 and lower 8 bits and the multiplier's halves, none of which can overflow.
/// Without a sign, a sum that is not positive gives at most the code for zero, which the node's bounds then raise it to.
///
/// # Safety
/// There are as many sums, and their rescaling. It is a multiple of four, and not zero.
#[inline(always)]
pub(super) unsafe fn codes(is_signed: bool, sums: *const i32, rescales: *const i32, codes: *mut u8, count: usize) {
    macro_rules! blocks {
        ($signed:literal) => {
            asm!(
                "push {{r6, r7}}",
                "mov r12, r3",
                "2:",
                ".irp lane, 0, 1, 2, 3",
                "ldr r3, [r0, #4 * \\lane]",
                ".if {signed} == 0",
                "cmp r3, #0",
                "ble 4f",
                ".endif",
                "ldr r5, [r1, #4 * \\lane]",
                "uxtb r4, r3",
                "asrs r3, r3, #8",
                "uxth r6, r5",
                "lsrs r5, r5, #16",
                "movs r7, r4",
                "muls r7, r6, r7",
                "muls r6, r3, r6",
                "muls r4, r5, r4",
                "muls r5, r3, r5",
                "lsrs r7, r7, #8",
                "adds r7, r7, r6",
                "asrs r7, r7, #8",
                "adds r7, r7, r4",
                "asrs r7, r7, #8",
                "adds r7, r7, r5",
                ".if {signed}",
                "asrs r3, r3, #31",
                "lsls r3, r3, #7",
                "adds r7, r7, r3",
                ".endif",
                "ldr r3, [r1, #4 * \\lane + 16]",
                "ldr r5, [r1, #4 * \\lane + 32]",
                "adds r3, r3, r7",
                "asrs r3, r3, r5",
                "cmp r3, #255",
                "bls 3f",
                // Too large a code becomes all ones, and a negative one zero.
                "asrs r3, r3, #31",
                "mvns r3, r3",
                ".if {signed} == 0",
                "b 3f",
                "4: movs r3, #0",
                ".endif",
                "3: strb r3, [r2, #\\lane]",
                ".endr",
                "adds r0, #16",
                "adds r1, #48",
                "adds r2, #4",
                "cmp r2, r12",
                "beq 5f",
                "b 2b",
                "5: pop {{r6, r7}}",
                signed = const $signed,
                inout("r0") sums => _, inout("r1") rescales => _, inout("r2") codes => _, inout("r3") codes.add(count) => _,
                out("r4") _, out("r5") _, out("r12") _,
            )
        };
    }
    // SAFETY: as the caller promises. The registers that the compiler may reserve are saved and restored.
    unsafe { if is_signed { blocks!(1) } else { blocks!(0) } }
}

/// r0 points at what no register is left for, r1 walks the weights, and r2 the list up to lr. r12 is the window, and r8 to
/// r11 accumulate.
///
/// # Safety
/// The pixel is as it describes itself.
#[inline(always)]
pub(super) unsafe fn depthwise(pixel: &Pixel) {
    let mut numbers = [pixel.list.addr(), pixel.taps, pixel.biases.addr(), pixel.sums.addr(), pixel.blocks];
    // The assembly reads through these addresses.
    let _ = (pixel.list.expose_provenance(), pixel.biases.expose_provenance(), pixel.sums.expose_provenance());
    // SAFETY: as the caller promises. The registers that the compiler may reserve are saved and restored.
    unsafe {
        asm!(
            ".macro tap",
            "ldm r2!, {{r3}}",
            "add r3, r12",
            "ldm r1!, {{r4, r5}}",
            "ldrb r6, [r3]", "sxth r7, r4", "muls r6, r7, r6", "add r8, r6",
            "ldrb r6, [r3, #1]", "asrs r4, r4, #16", "muls r6, r4, r6", "add r9, r6",
            "ldrb r6, [r3, #2]", "sxth r7, r5", "muls r6, r7, r6", "add r10, r6",
            "ldrb r6, [r3, #3]", "asrs r5, r5, #16", "muls r6, r5, r6", "add r11, r6",
            "cmp r2, lr",
            ".endm",
            "push {{r6, r7}}",
            "mov r12, r2",
            "ldm r0!, {{r2, r3}}",
            "subs r0, #8",
            "lsls r3, r3, #2",
            "adds r3, r3, r2",
            "mov lr, r3",
            "2: ldr r2, [r0]",
            "ldr r3, [r0, #8]",
            "ldm r3!, {{r4-r7}}",
            "str r3, [r0, #8]",
            "mov r8, r4", "mov r9, r5", "mov r10, r6", "mov r11, r7",
            "3: tap", "beq 4f", "tap", "beq 4f", "tap", "bne 3b",
            "4: mov r4, r8", "mov r5, r9", "mov r6, r10", "mov r7, r11",
            "ldr r3, [r0, #12]",
            "stm r3!, {{r4-r7}}",
            "str r3, [r0, #12]",
            "movs r3, #4",
            "add r12, r3",
            "ldr r3, [r0, #16]",
            "subs r3, #1",
            "str r3, [r0, #16]",
            "bne 2b",
            "pop {{r6, r7}}",
            ".purgem tap",
            in("r0") numbers.as_mut_ptr(), inout("r1") pixel.weights => _, inout("r2") pixel.window => _,
            out("r3") _, out("r4") _, out("r5") _,
            out("r8") _, out("r9") _, out("r10") _, out("r11") _, out("r12") _, out("lr") _,
        );
    }
}
