//! For Cortex-M cores without Helium. Each function has the conditions of its namesake in [`super`], which checks them.
//! `raise` and `add` say how many values they have done.

use core::arch::asm;

use super::Rows;

/// Whether the core can load a word from any address.
const UNALIGNED: bool = cfg!(kernel = "dsp");

#[inline(always)]
pub(super) unsafe fn copy_rows(target: *mut u8, pitch: usize, source: *const u8, rows: Rows) {
    // SAFETY: each row is copied from its end to its start, and lies within both.
    unsafe {
        asm!(
            "push {{r6, r7}}",
            "mov r12, r3",
            "2: mov r3, r12",
            ".if {unaligned}",
            "subs r3, #4",
            "blo 5f",
            "beq 4f",
            // The last word to be copied starts the row, and may overlap the one before.
            "3: ldr r6, [r1, r3]",
            "str r6, [r0, r3]",
            "subs r3, #4",
            "bhi 3b",
            "4: ldr r6, [r1]",
            "str r6, [r0]",
            ".else",
            "movs r6, r0",
            "orrs r6, r1",
            "orrs r6, r3",
            "lsls r7, r6, #30",
            "bne 5f",
            "3: subs r3, #4",
            "ldr r6, [r1, r3]",
            "str r6, [r0, r3]",
            "bne 3b",
            ".endif",
            "7: adds r0, r0, r4",
            "adds r1, r1, r5",
            "subs r2, #1",
            "bne 2b",
            "b 8f",
            "5:",
            ".if {unaligned}",
            "adds r3, #4",
            ".else",
            "lsls r7, r6, #31",
            "bne 6f",
            "9:",
            ".rept 3",
            "subs r3, #2",
            "ldrh r6, [r1, r3]",
            "strh r6, [r0, r3]",
            "beq 7b",
            ".endr",
            "b 9b",
            ".endif",
            "6:",
            ".rept 3",
            "subs r3, #1",
            "ldrb r6, [r1, r3]",
            "strb r6, [r0, r3]",
            "beq 7b",
            ".endr",
            "b 6b",
            "8: pop {{r6, r7}}",
            unaligned = const UNALIGNED as u8,
            inout("r0") target => _, inout("r1") source => _, inout("r2") rows.count => _, inout("r3") rows.bytes => _,
            in("r4") pitch, in("r5") rows.pitch, out("r12") _,
        );
    }
}

#[inline(always)]
pub(super) fn fill(target: &mut [u8], byte: u8) {
    let (head, words, tail) = bytemuck::pod_align_to_mut::<_, u32>(target);
    let ((fours, words), word) = (words.as_chunks_mut::<4>(), u32::from(byte) * 0x0101_0101);
    // SAFETY: a reference is valid for writes. Being volatile keeps these loops from becoming calls of `memset`.
    unsafe {
        for [a, b, c, d] in fours {
            core::ptr::write_volatile(a, word);
            core::ptr::write_volatile(b, word);
            core::ptr::write_volatile(c, word);
            core::ptr::write_volatile(d, word);
        }
        words.iter_mut().for_each(|place| core::ptr::write_volatile(place, word));
        head.iter_mut().for_each(|place| core::ptr::write_volatile(place, byte));
        tail.iter_mut().for_each(|place| core::ptr::write_volatile(place, byte));
    }
}

#[inline(always)]
pub(super) unsafe fn move_up(words: &mut [u32], distance: usize) {
    let (count, start) = (words.len() - distance, words.as_mut_ptr());
    // SAFETY: both stretches lie within the words. The upper ones go first, four at a time, and then any others.
    unsafe {
        if count >= 4 {
            let from = start.add(count - 4);
            asm!(
                "mov r12, r2",
                "2: ldm r0!, {{r2-r5}}",
                "stm r1!, {{r2-r5}}",
                "subs r0, #32",
                "subs r1, #32",
                "cmp r0, r12",
                "bne 2b",
                inout("r2") start.add(count % 4).wrapping_sub(4) => _,
                inout("r0") from => _, inout("r1") from.add(distance) => _,
                out("r3") _, out("r4") _, out("r5") _, out("r12") _,
                options(nostack),
            );
        }
        (0..count % 4).rev().for_each(|index| start.add(index + distance).write_volatile(start.add(index).read()));
    }
}

#[inline(always)]
pub(super) unsafe fn raise(largest: &mut [u8], codes: &[u8]) -> usize {
    let done = if UNALIGNED { largest.len() & !3 } else { 0 };
    #[cfg(kernel = "dsp")]
    if done > 0 {
        // SAFETY: both have that many bytes.
        unsafe {
            asm!(
                ".cpu cortex-m4",
                "2: ldr {a}, [{codes}], #4",
                "ldr {b}, [{largest}]",
                "uqsub8 {a}, {a}, {b}",
                "add {a}, {b}",
                "str {a}, [{largest}], #4",
                "subs {left}, #4",
                "bne 2b",
                largest = inout(reg) largest.as_mut_ptr() => _, codes = inout(reg) codes.as_ptr() => _,
                left = inout(reg) done => _, a = out(reg) _, b = out(reg) _,
                options(nostack),
            );
        }
    }
    done.min(codes.len())
}

#[inline(always)]
pub(super) unsafe fn add(sums: &mut [u32], codes: &[u8]) -> usize {
    for ([a, b, c, d], [e, f, g, h]) in sums.as_chunks_mut().0.iter_mut().zip(codes.as_chunks().0) {
        let add = |sum: u32, code: &u8| sum.wrapping_add((*code).into());
        (*a, *b, *c, *d) = (add(*a, e), add(*b, f), add(*c, g), add(*d, h));
    }
    sums.len() & !3
}
