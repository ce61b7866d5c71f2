//! The Cortex-M kernel for a layer with very few outputs, such as the last of a classifier or a regression. Listing its
//! inputs would cost more than it saves, and a block would be mostly padding, so its weights are plain rows of bytes.

use super::portable;
use crate::kernel::layer::IntegerLayer;
use crate::view::view_mut;

/// See [`super::integer`].
#[inline(always)]
pub(super) fn run(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
    let sums: &mut [i32] = view_mut(work).get_mut(..layer.outputs)?;
    let ((fours, tail), mut rows) = (codes.get(..layer.inputs)?.as_chunks(), layer.weights);
    for (sum, &bias) in sums.iter_mut().zip(layer.biases) {
        let row;
        (row, rows) = rows.split_at_checked(layer.inputs.div_ceil(4))?;
        *sum = dot(bias, fours, row)?;
        let mut weights = *row.last()?;
        for &code in tail {
            *sum = sum.wrapping_add(i32::from(weights as i8) * i32::from(code));
            weights >>= 8;
        }
    }
    portable::finish(layer, sums, outputs, portable::requantize)
}

/// `sum` plus each code times its weight.
#[inline(always)]
fn dot(mut sum: i32, codes: &[[u8; 4]], weights: &[u32]) -> Option<i32> {
    let (codes, weights) = (codes.as_ptr_range(), weights.get(..codes.len())?.as_ptr());
    if codes.is_empty() {
        return Some(sum);
    }
    // SAFETY: it reads a word of weights for every four codes, of which there are some.
    unsafe {
        // The loads widen both factors to 16 bits, where a code is a signed number too. Tail predication ends the row.
        #[cfg(kernel = "helium")]
        core::arch::asm!(
            ".cpu cortex-m55",
            "subs r3, r3, r0",
            "dlstp.16 lr, r3",
            "2: vldrb.u16 q0, [r0], #8",
            "vldrb.s16 q1, [r1], #8",
            "vmlava.s16 r2, q0, q1",
            "letp lr, 2b",
            inout("r0") codes.start => _, inout("r1") weights => _, inout("r2") sum, inout("r3") codes.end => _,
            out("lr") _, out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            options(nostack, readonly),
        );
        #[cfg(kernel = "dsp")]
        core::arch::asm!(
            ".cpu cortex-m4",
            "2: ldr r3, [r0], #4",
            "ldr r4, [r1], #4",
            "uxtb16 r5, r3",
            "sxtb16 r12, r4",
            "smlad r2, r5, r12, r2",
            "uxtb16 r5, r3, ror #8",
            "sxtb16 r12, r4, ror #8",
            "smlad r2, r5, r12, r2",
            "cmp r0, lr",
            "bne 2b",
            inout("r0") codes.start => _, inout("r1") weights => _, inout("r2") sum, in("lr") codes.end,
            out("r3") _, out("r4") _, out("r5") _, out("r12") _,
            options(nostack, readonly),
        );
        #[cfg(kernel = "armv6m")]
        core::arch::asm!(
            "mov r12, r3",
            "2: ldm r1!, {{r3}}",
            ".irp byte, 0, 1, 2, 3",
            ".if \\byte",
            "lsrs r3, r3, #8",
            ".endif",
            "sxtb r4, r3",
            "ldrb r5, [r0, #\\byte]",
            "muls r4, r5, r4",
            "adds r2, r2, r4",
            ".endr",
            "adds r0, #4",
            "cmp r0, r12",
            "bne 2b",
            inout("r0") codes.start => _, inout("r1") weights => _, inout("r2") sum, inout("r3") codes.end => _,
            out("r4") _, out("r5") _, out("r12") _,
            options(nostack, readonly),
        );
    }
    Some(sum)
}
