//! Depthwise convolution with a window of 3 x 3 and a stride of 1, on cores with the DSP extension. It is the commonest one,
//! and takes 17 cycles an output this way.
//!
//! Four channels at a time are copied into a *plane* with a word for each pixel, padding included. One channel then walks
//! along the whole plane as if it were a single row, with its weights in registers. Each step loads a column of three codes,
//! which ends one sum, adds to the next and starts a third. The finished code replaces its window's first, which nothing reads
//! again. Since a channel is copied before it is written, the output can lie just where the input does.

use core::arch::asm;

use crate::kernel::bytes;
use crate::kernel::filters::Filters;
use crate::kernel::tensors::Tensors;
use crate::rescale::Form;
use crate::view::{view, view_mut};

/// The words before the plane, where the first two steps write.
const BEFORE: usize = 2;

/// See [`super::depthwise::run`].
#[inline(never)]
pub(super) fn run(filters: &Filters, tensors: &mut Tensors, work: &mut [u32]) -> Option<()> {
    let (geometry, (pitch, words)) = (&filters.geometry, filters.order.plane?);
    let (down, across, channels, plane) = (geometry.down, geometry.across, geometry.channels, work.get_mut(..words)?);
    (geometry.is_valid() && tensors.input().len() == geometry.inputs()).then_some(())?;
    let weights = view::<_, i16>(filters.weights).as_chunks::<4>().0.as_chunks::<9>().0;
    let rescales = filters.rescales.as_chunks::<4>().0.as_chunks::<3>().0;
    let blocks = weights.iter().zip(rescales).zip(filters.biases.as_chunks::<4>().0);
    for (first, ((weights, [multipliers, addends, shifts]), biases)) in (0..channels).step_by(4).zip(blocks) {
        bytes::fill(view_mut(plane), filters.padding);
        let start = plane.as_mut_ptr().wrapping_add(BEFORE);
        // SAFETY: the input has these pixels, each with four channels from `first` on, and the plane has them with its padding.
        unsafe {
            let (from, to) = (tensors.input().as_ptr().add(first), start.add(down.before * pitch + across.before));
            copy_words((to.cast(), 4, 4 * (pitch - across.input)), (from, channels, 0), [down.input, across.input]);
        }
        for lane in 0..4 {
            // Weights are taken times 256, as the short forms want their sums.
            let half = |tap: usize| u32::from(weights[tap][lane] as u8) << 8;
            let pair = |lower: usize, upper: usize| half(lower) | half(upper) << 16;
            let (last, bias) = (half(8) << 16 | u32::from(shifts[lane] as u8), (biases[lane] << 8) as u32);
            let numbers = [
                pair(0, 3),
                pair(1, 4),
                pair(2, 5),
                pair(6, 7),
                last,
                bias,
                multipliers[lane] as u32,
                addends[lane] as u32,
            ];
            let steps = (down.output - 1) * pitch + across.output + BEFORE;
            // SAFETY: the plane has two rows below those steps, and room for a last turn of the loop.
            unsafe { walk(filters.form == Form::Signed, &numbers, start.cast::<u8>().add(lane), 4 * pitch, steps) };
        }
        let to = tensors.output(0, geometry.outputs())?.as_mut_ptr();
        // SAFETY: as for the input.
        unsafe {
            let from = (start.cast_const().cast(), 4, 4 * (pitch - across.output));
            copy_words((to.add(first), channels, 0), from, [down.output, across.output]);
        }
    }
    Some(())
}

/// Copies a word for each of so many rows and columns. Each side has its start, the bytes from one word to the next, and the
/// further bytes that follow a row.
///
/// # Safety
/// There are rows and columns, and both sides have those words.
#[inline(always)]
unsafe fn copy_words(to: (*mut u8, usize, usize), from: (*const u8, usize, usize), [rows, columns]: [usize; 2]) {
    // SAFETY: as the caller promises.
    unsafe {
        asm!(
            "2: adds r12, {columns}, #1",
            "lsrs r12, r12, #1",
            // Two words to a turn of the loop. An odd number enters it halfway.
            "bcc 4f",
            "3: ldr lr, [{from}]",
            "str lr, [{to}]",
            "add {from}, {from_step}",
            "add {to}, {to_step}",
            "4: ldr lr, [{from}]",
            "str lr, [{to}]",
            "add {from}, {from_step}",
            "add {to}, {to_step}",
            "subs r12, #1",
            "bne 3b",
            "add {from}, {from_gap}",
            "add {to}, {to_gap}",
            "subs {rows}, #1",
            "bne 2b",
            to = inout(reg) to.0 => _, to_step = in(reg) to.1, to_gap = in(reg) to.2,
            from = inout(reg) from.0 => _, from_step = in(reg) from.1, from_gap = in(reg) from.2,
            rows = inout(reg) rows => _, columns = in(reg) columns, out("r12") _, out("lr") _,
            options(nostack),
        );
    }
}

/// Takes one channel through at least `steps` columns, and at most five more.
///
/// r0 walks the plane and r1 is its pitch. r2 to r4 are in turn the upper two codes of a column, a sum, and a finished code, and
/// r5 is the column's third code. r6 to r8 hold the weights of the upper two rows by column, and r9 and r10 those of the
/// third, with the shift. r11 is the bias, r12 the multiplier and lr the addend.
///
/// # Safety
/// Those columns lie in the plane, and so do two words before `start`.
#[inline(always)]
unsafe fn walk(is_signed: bool, numbers: &[u32; 8], start: *mut u8, pitch: usize, steps: usize) {
    macro_rules! steps {
        ($signed:literal) => {
            asm!(
                ".cpu cortex-m4",
                ".macro step new, middle, old",
                "ldrb \\new, [r0, #4]!",
                "ldrb r5, [r0, r1]",
                "orr \\new, \\new, r5, lsl #16",
                "ldrb r5, [r0, r1, lsl #1]",
                "smlad \\old, \\new, r8, \\old", "smlabt \\old, r5, r10, \\old",
                "smlad \\middle, \\new, r7, \\middle", "smlabt \\middle, r5, r9, \\middle",
                "smlad \\new, \\new, r6, r11", "smlabb \\new, r5, r9, \\new",
                ".if {signed}",
                "asr r5, \\old, #31",
                "add r5, lr, r5, lsl #7",
                "smmla \\old, \\old, r12, r5",
                ".else",
                "smmla \\old, \\old, r12, lr",
                ".endif",
                "asr \\old, \\old, r10",
                "usat \\old, #8, \\old",
                "strb \\old, [r0, #-8]",
                ".endm",
                "push {{r3, r6, r7}}",
                "ldm r2, {{r6-r12, lr}}",
                "2:",
                ".rept 2",
                "step r2, r3, r4", "step r4, r2, r3", "step r3, r4, r2",
                ".endr",
                "ldr r5, [sp]",
                "cmp r0, r5",
                "blo 2b",
                "pop {{r3, r6, r7}}",
                ".purgem step",
                signed = const $signed,
                inout("r0") start.sub(4) => _, in("r1") pitch, inout("r2") numbers.as_ptr() => _,
                inout("r3") start.add(4 * (steps - 1)) => _, out("r4") _, out("r5") _,
                out("r8") _, out("r9") _, out("r10") _, out("r11") _, out("r12") _, out("lr") _,
            )
        };
    }
    // SAFETY: as the caller promises. The registers that the compiler may reserve are saved and restored.
    unsafe { if is_signed { steps!(1) } else { steps!(0) } }
}
