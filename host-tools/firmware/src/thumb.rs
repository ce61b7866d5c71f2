//! Decodes Thumb instructions, as far as their timing depends on it.
//!
//! The encodings are those of chapters A5 and A6 of the ARMv7-M Architecture Reference Manual. A set of registers is a
//! bit mask: of r0 to r15 for addresses, and of s0 to s31 for float operands.

const SP: u32 = 1 << 13;

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Whether it takes four bytes, and not two.
    pub is_long: bool,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `ldr` or `str` of any width. A store loads no register.
    Transfer {
        loads: u32,
        address: u32,
    },
    /// `ldrd` or `strd`.
    TransferPair,
    /// `ldm`, `stm`, `push`, `pop`, and their float forms.
    TransferList {
        words: u32,
        loads_pc: bool,
    },
    /// `sdiv` or `udiv`.
    Divide,
    /// `tbb` or `tbh`.
    TableBranch,
    /// `it` and its longer forms.
    IfThen,
    /// `bl`.
    Call,
    /// Any other instruction of the FPU. Only arithmetic has a `result`.
    Float {
        operation: Float,
        operands: u32,
        result: u32,
    },
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    /// `vldr` or `vstr`.
    Transfer {
        words: u32,
    },
    /// `vmov` to or from two core registers.
    MovePair,
    MultiplyAdd,
    /// `vdiv` or `vsqrt`.
    Divide,
    Other,
}

/// Whether the instruction that starts with this halfword has a second one.
pub fn is_long(first: u32) -> bool {
    first >= 0xE800
}

/// Splits `code` into instructions. Should the last one lack its second half, that counts as zero.
pub fn decode(code: &[u8]) -> Vec<Instruction> {
    let mut halfwords = code.as_chunks().0.iter().map(|&bytes| u32::from(u16::from_le_bytes(bytes)));
    let next = || {
        let first = halfwords.next()?;
        let is_long = is_long(first);
        let kind = if is_long { long(first, halfwords.next().unwrap_or(0)) } else { short(first) };
        Some(Instruction { is_long, kind })
    };
    std::iter::from_fn(next).collect()
}

fn bit(halfword: u32, place: u32) -> bool {
    (halfword >> place) & 1 == 1
}

fn transfer(is_load: bool, register: u32, address: u32) -> Kind {
    Kind::Transfer { loads: if is_load { register } else { 0 }, address }
}

fn short(code: u32) -> Kind {
    let register = |place: u32| 1 << ((code >> place) & 7);
    let list = |mask: u32, loads_pc| Kind::TransferList { words: (code & mask).count_ones(), loads_pc };
    match code {
        // Relative to pc, to two registers, to one register, and to sp.
        0x4800..0x5000 => transfer(true, register(8), 0),
        0x5000..0x6000 => transfer(code >= 0x5600, register(0), register(3) | register(6)),
        0x6000..0x9000 => transfer(bit(code, 11), register(0), register(3)),
        0x9000..0xA000 => transfer(bit(code, 11), register(8), SP),
        // push, pop, and then stm and ldm.
        0xB400..0xB600 => list(0x1FF, false),
        0xBC00..0xBE00 => list(0x1FF, bit(code, 8)),
        0xC000..0xD000 => list(0xFF, false),
        // With an empty mask, it is a hint such as `nop`.
        0xBF00..0xC000 if code & 0xF != 0 => Kind::IfThen,
        _ => Kind::Other,
    }
}

fn long(first: u32, second: u32) -> Kind {
    let (is_load, base, register) = (bit(first, 4), 1 << (first & 0xF), 1 << (second >> 12));
    match first {
        0xE800..0xEA00 if !bit(first, 6) => {
            Kind::TransferList { words: second.count_ones(), loads_pc: is_load && bit(second, 15) }
        }
        0xE800..0xEA00 if bit(first, 8) || bit(first, 5) => Kind::TransferPair,
        0xE8D0..0xE8E0 if second & 0xFFE0 == 0xF000 => Kind::TableBranch,
        // ldrex and strex.
        0xE800..0xEA00 => transfer(is_load, register, base),
        0xEC00..0xEF00 if second & 0x0E00 == 0x0A00 => float(first, second),
        0xF000..0xF800 if second & 0xD000 == 0xD000 => Kind::Call,
        // What would load less than a word into pc is a preload hint.
        0xF800..0xFA00 if is_load && second >> 12 == 15 && !bit(first, 6) => Kind::Other,
        0xF800..0xFA00 => {
            let is_indexed = !bit(first, 7) && first & 0xF != 15 && second & 0x0FC0 == 0;
            transfer(is_load, register, if is_indexed { base | (1 << (second & 0xF)) } else { base })
        }
        0xFB90..0xFBA0 | 0xFBB0..0xFBC0 => Kind::Divide,
        _ => Kind::Other,
    }
}

fn float(first: u32, second: u32) -> Kind {
    // The Cortex-M4F only moves double registers, so they are left out of every set.
    let is_double = bit(second, 8);
    let single = |high: u32, low: bool| if is_double { 0 } else { 1 << (2 * (high & 0xF) + u32::from(low)) };
    let (d, n, m) =
        (single(second >> 12, bit(first, 6)), single(first, bit(second, 7)), single(second, bit(second, 5)));
    let only_if = |operands: u32, when: bool| if when { operands } else { 0 };
    let (operation, operands, result) = match first {
        0xEC40..0xEC60 => (Float::MovePair, only_if(m | (m << 1), bit(first, 4)), 0),
        0xED00..0xEE00 if !bit(first, 5) => {
            (Float::Transfer { words: 1 + u32::from(is_double) }, only_if(d, !bit(first, 4)), 0)
        }
        0xEC00..0xEE00 => return Kind::TransferList { words: second & 0xFF, loads_pc: false },
        // vmov to or from one core register, vmrs and vmsr.
        _ if bit(second, 4) => (Float::Other, only_if(n, first & 0xF0 == 0x10), 0),
        _ => match (first & 0xB0, first & 0xF) {
            (0x00 | 0x10 | 0x90 | 0xA0, _) => (Float::MultiplyAdd, d | n | m, d),
            // vmul, vnmul, vadd and vsub.
            (0x20 | 0x30, _) => (Float::Other, n | m, d),
            (0x80, _) => (Float::Divide, n | m, d),
            // vmov of a constant.
            _ if !bit(second, 6) => (Float::Other, 0, 0),
            // vsqrt, and then vmov, vabs and vneg.
            (_, 1) if bit(second, 7) => (Float::Divide, m, d),
            (_, 0 | 1) => (Float::Other, m, 0),
            // vcmp with a register, and with zero.
            (_, 4) => (Float::Other, d | m, 0),
            (_, 5) => (Float::Other, d, 0),
            // vcvt, which works in place on a fixed-point number.
            (_, 10 | 11 | 14 | 15) => (Float::Other, d, d),
            _ => (Float::Other, m, d),
        },
    };
    Kind::Float { operation, operands, result }
}
