//! The loops of the f32 kernel for a 32-bit ARM with an FPU.

use core::arch::asm;

/// Lists the inputs that are not zero, less their origins if there are any. `largest` keeps the largest of those
/// differences' bits, shifted left past the sign.
#[inline(always)]
pub(super) fn gather(
    first: usize,
    stride: usize,
    (inputs, origins): (&[f32], &[f32]),
    largest: &mut u32,
    room: &mut [[u32; 2]],
) -> usize {
    if inputs.is_empty() || room.len() < inputs.len() {
        return 0;
    }
    let (from, start) = (inputs.as_ptr_range(), room.as_mut_ptr());
    let mut end = start;
    macro_rules! list {
        ([$($load:literal),+], [$($note:literal),*]) => {
            asm!(
                "2:",
                $($load,)+
                "cmp r1, #0",
                "beq 3f",
                "stm {end}!, {{r0, r1}}",
                $($note,)*
                "3: add r0, {stride}",
                "cmp {from}, {stop}",
                "bne 2b",
                from = inout(reg) from.start => _,
                stop = in(reg) from.end,
                end = inout(reg) end,
                stride = in(reg) stride,
                inout("r0") first * stride => _,
                out("r1") _,
                inout("r2") origins.as_ptr() => _,
                inout("r3") *largest,
                out("s0") _, out("s1") _,
                options(nostack),
            )
        };
    }
    // SAFETY: it reads each input, and an origin for each only if there are enough, and has room for an entry for each.
    unsafe {
        if origins.len() < inputs.len() {
            list!(["ldr r1, [{from}], #4"], []);
        } else {
            list!(
                ["vldm {from}!, {{s0}}", "vldm r2!, {{s1}}", "vsub.f32 s0, s0, s1", "vmov r1, s0"],
                ["lsls r1, #1", "cmp r3, r1", "it lo", "movlo r3, r1"]
            );
        }
    }
    (end.addr() - start.addr()) / 8
}

/// Adds each entry's value times its row of `weights` to `sums`. A block of sums stays in registers, and their weights
/// load at a cycle a word.
///
/// # Safety
/// At each entry's offset lie as many weights as there are sums.
#[inline(never)]
pub(super) unsafe fn accumulate(entries: &[[u32; 2]], weights: &[f32], mut sums: &mut [f32]) -> Option<()> {
    entries.first()?;
    let (entries, mut weights) = (entries.as_ptr_range(), weights.as_ptr());
    // Takes blocks of `$width` sums for as long as there are any. Each part names its sums and their weights' registers.
    macro_rules! blocks {
        ($width:literal, $all:literal, $($loaded:literal: [$($sum:literal $weight:literal),+]),+) => {
            let blocks;
            (blocks, sums) = sums.as_chunks_mut::<$width>();
            for block in blocks {
                // SAFETY: there is an entry, and the block's weights lie within each entry's row.
                unsafe {
                    asm!(
                        concat!("vldm {sums}, {{", $all, "}}"),
                        "2: ldr {row}, [{entry}], #4",
                        "vldm {entry}!, {{s24}}",
                        "add {row}, {weights}",
                        $(
                            concat!("vldm {row}!, {{", $loaded, "}}"),
                            $(concat!("vmul.f32 s", $weight, ", s24, s", $weight),)+
                            $(concat!("vadd.f32 s", $sum, ", s", $sum, ", s", $weight),)+
                        )+
                        "cmp {entry}, {end}",
                        "bne 2b",
                        concat!("vstm {sums}, {{", $all, "}}"),
                        sums = in(reg) block.as_mut_ptr(),
                        weights = in(reg) weights,
                        entry = inout(reg) entries.start => _,
                        end = in(reg) entries.end,
                        row = out(reg) _,
                        out("s0") _, out("s1") _, out("s2") _, out("s3") _, out("s4") _, out("s5") _, out("s6") _,
                        out("s7") _, out("s8") _, out("s9") _, out("s10") _, out("s11") _, out("s12") _, out("s13") _,
                        out("s14") _, out("s15") _, out("s16") _, out("s17") _, out("s18") _, out("s19") _,
                        out("s20") _, out("s21") _, out("s22") _, out("s23") _, out("s24") _,
                        options(nostack),
                    );
                }
                weights = weights.wrapping_add($width);
            }
        };
    }
    blocks! {
        16, "s0-s15",
        "s16-s23": [0 16, 1 17, 2 18, 3 19, 4 20, 5 21, 6 22, 7 23],
        "s16-s23": [8 16, 9 17, 10 18, 11 19, 12 20, 13 21, 14 22, 15 23]
    }
    blocks! { 8, "s0-s7", "s16-s23": [0 16, 1 17, 2 18, 3 19, 4 20, 5 21, 6 22, 7 23] }
    blocks! { 4, "s0-s3", "s16-s19": [0 16, 1 17, 2 18, 3 19] }
    blocks! { 2, "s0-s1", "s16-s17": [0 16, 1 17] }
    blocks! { 1, "s0", "s16": [0 16] }
    sums.is_empty().then_some(())
}

/// Copies as many numbers as both slices have. `memcpy` would take a quarter of the kernel's flash.
#[inline(always)]
pub(super) fn copy(target: &mut [f32], source: &[f32]) {
    // SAFETY: it reads and writes that many numbers: fours, and then the rest one by one.
    unsafe {
        asm!(
            "b 3f",
            "2: vldmia {source}!, {{s0-s3}}",
            "vstmia {target}!, {{s0-s3}}",
            "3: subs {count}, #4",
            "bhs 2b",
            "adds {count}, #4",
            "beq 5f",
            "4: vldmia {source}!, {{s0}}",
            "vstmia {target}!, {{s0}}",
            "subs {count}, #1",
            "bne 4b",
            "5:",
            count = inout(reg) target.len().min(source.len()) => _,
            source = inout(reg) source.as_ptr() => _,
            target = inout(reg) target.as_mut_ptr() => _,
            out("s0") _, out("s1") _, out("s2") _, out("s3") _,
            options(nostack),
        );
    }
}
