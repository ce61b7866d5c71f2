//! For Helium, whose loops predicate their last turn. Each function has the conditions of its namesake in [`super`], which
//! checks them. `raise` and `add` say how many values they have done.

use super::Rows;
use crate::kernel::helium::helium;

#[inline(always)]
pub(super) unsafe fn copy_rows(target: *mut u8, pitch: usize, source: *const u8, rows: Rows) {
    // SAFETY: each row lies within both.
    unsafe {
        helium!(
            "2: mov {from}, {source}",
            "mov {to}, {target}",
            "dlstp.8 lr, {bytes}",
            "3: vldrb.u8 q0, [{from}], #16",
            "vstrb.8 q0, [{to}], #16",
            "letp lr, 3b",
            "add {source}, {source_pitch}",
            "add {target}, {pitch}",
            "subs {count}, #1",
            "bne 2b";
            source = inout(reg) source => _, target = inout(reg) target => _, count = inout(reg) rows.count => _,
            bytes = in(reg) rows.bytes, source_pitch = in(reg) rows.pitch, pitch = in(reg) pitch,
            from = out(reg) _, to = out(reg) _
        );
    }
}

#[inline(always)]
pub(super) fn fill(target: &mut [u8], byte: u8) {
    // SAFETY: it writes the target's bytes.
    unsafe {
        helium!(
            "vdup.8 q0, {byte}",
            "wlstp.8 lr, {count}, 3f",
            "2: vstrb.8 q0, [{target}], #16",
            "letp lr, 2b",
            "3:";
            byte = in(reg) u32::from(byte), count = in(reg) target.len(), target = inout(reg) target.as_mut_ptr() => _
        );
    }
}

#[inline(always)]
pub(super) unsafe fn move_up(words: &mut [u32], distance: usize) {
    let (count, start) = (words.len() - distance, words.as_mut_ptr());
    // SAFETY: both stretches lie within the words. The upper ones go first, four at a time, and then any others.
    unsafe {
        helium!(
            "wls lr, {fours}, 3f",
            "2: vldrw.32 q0, [{from}, #-16]!",
            "vstrw.32 q0, [{to}, #-16]!",
            "le lr, 2b",
            "3:";
            fours = in(reg) count / 4, from = inout(reg) start.add(count) => _,
            to = inout(reg) start.add(count + distance) => _
        );
        (0..count % 4).rev().for_each(|index| start.add(index + distance).write_volatile(start.add(index).read()));
    }
}

#[inline(always)]
pub(super) unsafe fn raise(largest: &mut [u8], codes: &[u8]) -> usize {
    // SAFETY: both have that many bytes.
    unsafe {
        helium!(
            "wlstp.8 lr, {count}, 3f",
            "2: vldrb.u8 q0, [{codes}], #16",
            "vldrb.u8 q1, [{largest}]",
            "vmax.u8 q0, q0, q1",
            "vstrb.8 q0, [{largest}], #16",
            "letp lr, 2b",
            "3:";
            count = in(reg) codes.len(), codes = inout(reg) codes.as_ptr() => _,
            largest = inout(reg) largest.as_mut_ptr() => _
        );
    }
    codes.len()
}

#[inline(always)]
pub(super) unsafe fn add(sums: &mut [u32], codes: &[u8]) -> usize {
    // SAFETY: there is a sum for each code.
    unsafe {
        helium!(
            "wlstp.32 lr, {count}, 3f",
            // A load that widens can only name r0 to r7.
            "2: vldrb.u32 q0, [r0], #4",
            "vldrw.32 q1, [{sums}]",
            "vadd.i32 q0, q0, q1",
            "vstrw.32 q0, [{sums}], #16",
            "letp lr, 2b",
            "3:";
            count = in(reg) codes.len(), sums = inout(reg) sums.as_mut_ptr() => _, inout("r0") codes.as_ptr() => _
        );
    }
    codes.len()
}
