//! Cycles for each instruction, after Arm's Technical Reference Manuals, for memory without wait states.
//!
//! Not modelled: unaligned accesses, fetch stalls, the write buffer, and what a skipped instruction of an IT block saves.

use crate::Board;

/// The extra cycles of a taken branch, on both cores.
pub const REFILL: u64 = 2;

const MULTIPLY_ADDS: [&str; 8] = ["vfma", "vfms", "vfnma", "vfnms", "vmla", "vmls", "vnmla", "vnmls"];
const OTHER_ARITHMETIC: [&str; 7] = ["vadd", "vsub", "vmul", "vnmul", "vdiv", "vsqrt", "vcvt"];

/// A core whose timings are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Core {
    M0,
    M4,
}

/// An instruction as QEMU disassembles it.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub bytes: u64,
    pub mnemonic: String,
    pub operands: String,
}

impl Core {
    pub fn of(board: Board) -> Option<Self> {
        match board {
            Board::Microbit => Some(Self::M0),
            Board::Mps2An386 => Some(Self::M4),
            _ => None,
        }
    }

    /// The cycles of `this`, without any refill. After a taken branch there is no `previous`.
    pub fn cycles(self, previous: Option<&Instruction>, this: &Instruction) -> u64 {
        match self {
            Self::M0 => m0_cycles(this),
            Self::M4 if this.is(&["v"]) && !this.moves_several() => float_stall(previous, this) + float_cycles(this),
            Self::M4 => m4_cycles(previous, this),
        }
    }
}

fn m0_cycles(this: &Instruction) -> u64 {
    match this.bytes {
        4 if this.mnemonic == "bl" => 2,
        // The other long instructions are barriers and moves of special registers.
        4 => 4,
        _ if this.moves_several() => 1 + this.listed_words() + u64::from(this.operands.contains("pc")),
        _ => 1 + u64::from(this.moves_one()),
    }
}

fn m4_cycles(previous: Option<&Instruction>, this: &Instruction) -> u64 {
    if this.moves_one() {
        // Neighbouring transfers overlap, unless the second takes its address from what the first loads.
        let address = this.operands.split_once('[').map_or("", |(_, address)| address);
        let overlaps =
            |previous: &Instruction| previous.moves_one() && !(previous.is(&["ldr"]) && previous.feeds(address));
        return 2 - u64::from(previous.is_some_and(overlaps));
    }
    match this {
        _ if this.moves_several() => 1 + this.listed_words(),
        _ if this.is(&["ldrd", "strd"]) => 3,
        // Between 2 and 12, by the operands.
        _ if this.is(&["sdiv", "udiv"]) => 7,
        _ if this.is(&["tbb", "tbh"]) => 2,
        // Folded into a short instruction before it.
        _ if this.is(&["it"]) && previous.is_some_and(|previous| previous.bytes == 2) => 0,
        _ => 1,
    }
}

fn float_cycles(this: &Instruction) -> u64 {
    match this {
        _ if this.is(&["vldr", "vstr"]) => 2 + u64::from(this.operands.starts_with('d')),
        _ if this.is(&["vdiv", "vsqrt"]) => 14,
        _ if this.is(&MULTIPLY_ADDS) => 3,
        _ if this.is(&["vmov"]) && this.operands.split(',').count() > 2 => 2,
        _ => 1,
    }
}

/// The result of float arithmetic comes one cycle too late for the next instruction.
fn float_stall(previous: Option<&Instruction>, this: &Instruction) -> u64 {
    let reads_all = this.is(&MULTIPLY_ADDS) || this.is(&["vstr", "vcmp"]);
    let sources = if reads_all { &this.operands } else { this.operands.split_once(',').map_or("", |(_, rest)| rest) };
    let is_late = |previous: &Instruction| previous.is(&MULTIPLY_ADDS) || previous.is(&OTHER_ARITHMETIC);
    previous.is_some_and(|previous| is_late(previous) && previous.feeds(sources)).into()
}

impl Instruction {
    /// Whether the mnemonic starts with one of `stems`. Conditions and widths follow the stem.
    fn is(&self, stems: &[&str]) -> bool {
        stems.iter().any(|stem| self.mnemonic.starts_with(stem))
    }

    fn moves_one(&self) -> bool {
        self.is(&["ldr", "str"]) && !self.is(&["ldrd", "strd"])
    }

    fn moves_several(&self) -> bool {
        self.is(&["ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop"])
    }

    fn listed_words(&self) -> u64 {
        let list = self.operands.split_once('{').map_or("", |(_, list)| list);
        list.split(',').map(|register| 1 + u64::from(register.trim_start().starts_with('d'))).sum()
    }

    /// Whether `operands` name the register that this instruction writes.
    fn feeds(&self, operands: &str) -> bool {
        let written = self.operands.split(',').next().unwrap_or_default();
        operands.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|name| name == written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cycles of each line of straight code, in which a mnemonic with a dot is a long one.
    fn cycles(core: Core, code: &str) -> Vec<u64> {
        let parse = |line: &str| {
            let (mnemonic, operands) = line.split_once(' ').unwrap();
            let bytes = if mnemonic.contains('.') || mnemonic == "bl" { 4 } else { 2 };
            Instruction { bytes, mnemonic: mnemonic.into(), operands: operands.into() }
        };
        let code: Vec<_> = code.split("; ").map(parse).collect();
        (0..code.len()).map(|index| core.cycles(code[..index].last(), &code[index])).collect()
    }

    #[test]
    fn neighbouring_loads_overlap_unless_one_gives_the_next_its_address() {
        let code = "ldr r1, [r0]; ldr r2, [r0, #4]; ldrb r3, [r2]; str r3, [r1]; ldr r4, [r3]; ldrd r0, r1, [r4]";
        assert_eq!(cycles(Core::M4, code), [2, 1, 2, 1, 1, 3]);
        assert_eq!(cycles(Core::M4, "ldr r1, [r0]; ldr.w r2, [r10]"), [2, 1]);
    }

    #[test]
    fn lists_cost_one_cycle_a_word() {
        assert_eq!(cycles(Core::M4, "push {r4, r5, lr}; vpush {d8, d9}; vldmia r0!, {s0, s1, s2}"), [4, 5, 4]);
        assert_eq!(cycles(Core::M0, "ldm r0!, {r1, r2}; pop {r4, pc}; bl #0x40; muls r0, r1, r0"), [3, 4, 2, 1]);
    }

    #[test]
    fn a_fresh_float_result_stalls_its_reader() {
        let code =
            "vmul.f32 s0, s1, s2; vadd.f32 s3, s0, s1; vfma.f32 s3, s1, s2; vmul.f32 s3, s1, s2; vdiv.f32 s4, s1, s2";
        assert_eq!(cycles(Core::M4, code), [1, 2, 4, 1, 14]);
    }

    #[test]
    fn it_folds_only_into_a_short_instruction() {
        assert_eq!(cycles(Core::M4, "cmp r0, #0; it ne; cmp.w r0, #256; ite eq"), [1, 0, 1, 1]);
    }
}
