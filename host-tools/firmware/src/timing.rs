//! Cycles for each instruction, after Arm's Technical Reference Manuals, for memory without wait states.
//!
//! Not modelled: unaligned accesses, fetch stalls, the write buffer, and what a skipped instruction of an IT block saves.

use crate::thumb::{Float, Instruction, Kind};

/// The extra cycles of a taken branch, on both cores.
pub const REFILL: u64 = 2;

/// A core whose timings are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Core {
    M0,
    M4,
}

impl Core {
    /// The cycles of `code`, without any refill. After a taken branch there is no `previous`.
    pub fn cycles(self, mut previous: Option<Instruction>, code: &[Instruction]) -> u64 {
        let cycles = |&this: &Instruction| match self {
            Self::M0 => m0_cycles(this),
            Self::M4 => m4_cycles(previous.replace(this), this),
        };
        code.iter().map(cycles).map(u64::from).sum()
    }
}

fn m0_cycles(this: Instruction) -> u32 {
    match this.kind {
        Kind::Call | Kind::Transfer { .. } => 2,
        Kind::TransferList { words, loads_pc } => 1 + words + u32::from(loads_pc),
        // The other long instructions are barriers and moves of special registers.
        _ if this.is_long => 4,
        _ => 1,
    }
}

fn m4_cycles(previous: Option<Instruction>, this: Instruction) -> u32 {
    match (previous.map(|previous| previous.kind), this.kind) {
        // Neighbouring transfers overlap, unless the second takes its address from what the first loads.
        (Some(Kind::Transfer { loads, .. }), Kind::Transfer { address, .. }) if loads & address == 0 => 1,
        (_, Kind::Transfer { .. } | Kind::TableBranch) => 2,
        (_, Kind::TransferPair) => 3,
        (_, Kind::TransferList { words, .. }) => 1 + words,
        // Between 2 and 12, by the operands.
        (_, Kind::Divide) => 7,
        // Folded into a short instruction before it.
        (_, Kind::IfThen) if previous.is_some_and(|previous| !previous.is_long) => 0,
        // The result of float arithmetic comes one cycle too late for the next instruction.
        (Some(Kind::Float { result, .. }), Kind::Float { operation, operands, .. }) if result & operands != 0 => {
            1 + float_cycles(operation)
        }
        (_, Kind::Float { operation, .. }) => float_cycles(operation),
        (_, Kind::IfThen | Kind::Call | Kind::Other) => 1,
    }
}

fn float_cycles(operation: Float) -> u32 {
    match operation {
        Float::Transfer { words } => 1 + words,
        Float::Divide => 14,
        Float::MultiplyAdd => 3,
        Float::MovePair => 2,
        Float::Other => 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::thumb::decode;

    /// Takes straight code: each instruction as the GNU assembler encodes it, with its cycles.
    #[track_caller]
    fn assert_cycles(core: Core, code: &[(&str, u64)]) {
        let mut previous = None;
        for &(encoding, cycles) in code {
            let halfwords = encoding.split(' ').map(|digits| u16::from_str_radix(digits, 16).unwrap());
            let this = decode(&halfwords.flat_map(u16::to_le_bytes).collect::<Vec<_>>());
            assert_eq!(core.cycles(previous.replace(this[0]), &this), cycles, "{encoding}");
        }
    }

    #[test]
    fn neighbouring_loads_overlap_unless_one_gives_the_next_its_address() {
        assert_cycles(
            Core::M4,
            &[
                ("6801", 2),      // ldr r1, [r0]
                ("6842", 1),      // ldr r2, [r0, #4]
                ("7813", 2),      // ldrb r3, [r2]
                ("600b", 1),      // str r3, [r1]
                ("681c", 1),      // ldr r4, [r3]
                ("f930 a004", 2), // ldrsh.w r10, [r0, r4]
                ("f85a 2b04", 2), // ldr.w r2, [r10], #4
                ("f8d0 5002", 1), // ldr.w r5, [r0, #2]
                ("f890 f000", 1), // pld [r0]
                ("e9d4 0100", 3), // ldrd r0, r1, [r4]
            ],
        );
    }

    #[test]
    fn lists_cost_one_cycle_a_word() {
        assert_cycles(
            Core::M4,
            &[
                ("b530", 4),      // push {r4, r5, lr}
                ("ed2d 8b04", 5), // vpush {d8, d9}
                ("ecb0 0a03", 4), // vldmia r0!, {s0, s1, s2}
                ("e890 0102", 3), // ldm.w r0, {r1, r8}
            ],
        );
        assert_cycles(
            Core::M0,
            &[
                ("c806", 3),      // ldm r0!, {r1, r2}
                ("bd10", 4),      // pop {r4, pc}
                ("f7ff fffe", 2), // bl .
                ("4348", 1),      // muls r0, r1, r0
                ("f3bf 8f5f", 4), // dmb sy
            ],
        );
    }

    #[test]
    fn a_fresh_float_result_stalls_its_reader() {
        assert_cycles(
            Core::M4,
            &[
                ("ee20 0a81", 1),  // vmul.f32 s0, s1, s2
                ("ee70 1a20", 2),  // vadd.f32 s3, s0, s1
                ("eee0 1a81", 4),  // vfma.f32 s3, s1, s2
                ("ee60 1a81", 1),  // vmul.f32 s3, s1, s2
                ("ee80 2a81", 14), // vdiv.f32 s4, s1, s2
                ("ed80 2a00", 3),  // vstr s4, [r0]
                ("eefd fac1", 1),  // vcvt.s32.f32 s31, s2
                ("ee1f 0a90", 2),  // vmov r0, s31
                ("eef1 2a41", 1),  // vneg.f32 s5, s2
                ("eeb1 3ae2", 14), // vsqrt.f32 s6, s5
                ("eeb5 3a40", 2),  // vcmp.f32 s6, #0
                ("ed90 1b00", 3),  // vldr d1, [r0]
                ("ec51 0b11", 2),  // vmov r0, r1, d1
            ],
        );
    }

    #[test]
    fn it_folds_only_into_a_short_instruction() {
        assert_cycles(
            Core::M4,
            &[
                ("2800", 1),      // cmp r0, #0
                ("bf18", 0),      // it ne
                ("f5b0 7f80", 1), // cmpne.w r0, #256
                ("bf08", 1),      // it eq
                ("fbb1 f0f2", 7), // udiveq r0, r1, r2
                ("e8df f000", 2), // tbb [pc, r0]
                ("bf00", 1),      // nop
            ],
        );
    }
}
