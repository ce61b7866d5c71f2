//! Adam's loop for a 32-bit ARM with an FPU.

/// Updates the parameters in blocks of four, with the same operations as the portable loop, and returns how many it
/// updated. Block loads and stores take a cycle a word, and four independent values keep the FPU from stalling.
pub(super) fn adam_in_fours(
    parameters: &mut [f32],
    gradients: &mut [f32],
    moments: &mut [[f32; 2]],
    factors: &[f32; 4],
    betas_and_zeros: &[[f32; 2]; 3],
) -> usize {
    let blocks = parameters.len().min(gradients.len()).min(moments.len()) / 4;
    // One instruction for each of the four: its result, and its operands.
    macro_rules! each {
        ($operation:literal, $([$result:literal $($operand:literal)+])+) => {
            concat!($($operation, ".f32 s", $result, $(", s", $operand,)+ "\n",)+)
        };
    }
    if blocks > 0 {
        // SAFETY: each pointer has `blocks` blocks after it. s0-3 are parameters, s4-7 gradients, s8-15 moments and s16-19
        // scratch; s20-23 are share, decay, rate and epsilon, s24-25 the betas, and s26-29 zeros.
        unsafe {
            core::arch::asm!(
                "vldm {factors}, {{s20-s23}}",
                "vldm {constants}, {{s24-s29}}",
                "2: vldm {parameter}, {{s0-s3}}",
                "vldm {gradient}, {{s4-s7}}",
                "vldm {moment}, {{s8-s15}}",
                each!("vmul", [4 4 20] [5 5 20] [6 6 20] [7 7 20] [16 21 0] [17 21 1] [18 21 2] [19 21 3]),
                each!("vadd", [4 4 16] [5 5 17] [6 6 18] [7 7 19]),
                each!("vmul", [8 24 8] [10 24 10] [12 24 12] [14 24 14] [9 25 9] [11 25 11] [13 25 13] [15 25 15]),
                each!("vmul", [16 4 4] [17 5 5] [18 6 6] [19 7 7]),
                each!("vadd", [8 8 4] [10 10 5] [12 12 6] [14 14 7] [9 9 16] [11 11 17] [13 13 18] [15 15 19]),
                each!("vsqrt", [16 9] [17 11] [18 13] [19 15]),
                each!("vadd", [16 16 23] [17 17 23] [18 18 23] [19 19 23]),
                each!("vmul", [4 22 8] [5 22 10] [6 22 12] [7 22 14]),
                each!("vdiv", [4 4 16] [5 5 17] [6 6 18] [7 7 19]),
                each!("vsub", [0 0 4] [1 1 5] [2 2 6] [3 3 7]),
                "vstm {gradient}!, {{s26-s29}}",
                "vstm {moment}!, {{s8-s15}}",
                "vstm {parameter}!, {{s0-s3}}",
                "subs {blocks}, #1",
                "bne 2b",
                factors = in(reg) factors,
                constants = in(reg) betas_and_zeros,
                parameter = inout(reg) parameters.as_mut_ptr() => _,
                gradient = inout(reg) gradients.as_mut_ptr() => _,
                moment = inout(reg) moments.as_mut_ptr() => _,
                blocks = inout(reg) blocks => _,
                out("s0") _, out("s1") _, out("s2") _, out("s3") _, out("s4") _, out("s5") _, out("s6") _, out("s7") _,
                out("s8") _, out("s9") _, out("s10") _, out("s11") _, out("s12") _, out("s13") _, out("s14") _,
                out("s15") _, out("s16") _, out("s17") _, out("s18") _, out("s19") _, out("s20") _, out("s21") _,
                out("s22") _, out("s23") _, out("s24") _, out("s25") _, out("s26") _, out("s27") _, out("s28") _,
                out("s29") _,
                options(nostack),
            );
        }
    }
    4 * blocks
}
