//! The inner loops of convolutions for Helium, on four channels at a time.

use super::depthwise::Pixel;
use crate::kernel::helium::helium;

/// Writes `count` codes in a short form.
///
/// # Safety
/// There are as many sums, and the rescaling of their blocks. It is not zero.
#[inline(always)]
pub(super) unsafe fn codes(is_signed: bool, sums: *const i32, rescales: *const i32, codes: *mut u8, count: usize) {
    macro_rules! blocks {
        ($($sign:literal),*) => {
            helium!(
                "dlstp.32 lr, {count}",
                "2: vldrw.32 q3, [{sums}], #16",
                "vshl.i32 q0, q3, #8",
                "vldrw.32 q1, [{rescales}], #48",
                "vmulh.s32 q0, q0, q1",
                "vldrw.32 q1, [{rescales}, #-32]",
                "vadd.i32 q0, q0, q1",
                $($sign,)*
                "vldrw.32 q1, [{rescales}, #-16]",
                "vneg.s32 q1, q1",
                "vshl.s32 q0, q0, q1",
                // Each leaves its saturated result in the lower half of a lane, of which the store takes one byte.
                "vqmovunb.s32 q0, q0",
                "vqmovnb.u16 q0, q0",
                "vstrb.32 q0, [r0], #4",
                "letp lr, 2b";
                count = in(reg) count, sums = inout(reg) sums => _, rescales = inout(reg) rescales => _,
                inout("r0") codes => _, in("r1") 128
            )
        };
    }
    // SAFETY: as the caller promises.
    unsafe { if is_signed { blocks!("vshr.s32 q3, q3, #31", "vmla.i32 q0, q3, r1") } else { blocks!() } }
}

/// # Safety
/// The pixel is as it describes itself.
#[inline(always)]
pub(super) unsafe fn depthwise(pixel: &Pixel) {
    // SAFETY: as the caller promises. A load that widens can only name r0 to r7.
    unsafe {
        helium!(
            ".macro tap",
            "ldr r0, [{next}], #4",
            "add r0, {window}",
            "vldrb.u32 q1, [r0]",
            "vldrh.s32 q2, [r1], #8",
            "vmul.i32 q1, q1, q2",
            "vadd.i32 q0, q0, q1",
            ".endm",
            "2: vldrw.32 q0, [{biases}], #16",
            "mov {next}, {list}",
            "dls lr, {taps}",
            "3: tap",
            "le lr, 3b",
            "vstrw.32 q0, [{sums}], #16",
            "adds {window}, #4",
            "subs {blocks}, #1",
            "bne 2b",
            ".purgem tap";
            window = inout(reg) pixel.window => _, list = in(reg) pixel.list, taps = in(reg) pixel.taps,
            biases = inout(reg) pixel.biases => _, sums = inout(reg) pixel.sums => _,
            blocks = inout(reg) pixel.blocks => _, next = out(reg) _, out("r0") _, inout("r1") pixel.weights => _
        );
    }
}
