//! Follows QEMU's log of translated and executed blocks, and adds up each call of one function.
//!
//! QEMU lists a block's instructions once, when it translates them, and prints a `Trace` line each time it runs them.
//! Only a block's last instruction can branch. Of a listing we take just the machine code, because some distributions
//! build QEMU without its disassembler.

use std::collections::HashMap;

use crate::Board;
use crate::thumb::{self, Instruction};
use crate::timing::{Core, REFILL};

/// QEMU's options for such a log, which goes to its stderr.
pub const OPTIONS: [&str; 2] = ["-d", "in_asm,exec,nochain"];

/// The cost of one call, callees included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Call {
    pub instructions: u64,
    pub cycles: u64,
}

pub struct Block {
    pub start: u64,
    end: u64,
    /// Empty on a core whose timings are unknown.
    code: Vec<Instruction>,
    /// The cost of one run, after a taken branch.
    once: Call,
    /// The block that last fell through into this one, and this one's cycles then.
    after: Option<(usize, u64)>,
    /// Whether it ran within a call.
    pub was_counted: bool,
}

/// A block that is being listed.
#[derive(Default)]
struct Listing {
    start: u64,
    code: Vec<u8>,
}

/// An instruction set, as far as it decides how long an instruction is.
#[derive(Clone, Copy)]
enum Encoding {
    Thumb,
    RiscV,
    Arm64,
}

pub struct Tracer {
    core: Option<Core>,
    encoding: Encoding,
    entry: u64,
    listing: Listing,
    /// By the address of QEMU's translation, since one guest address can have several.
    known: HashMap<Vec<u8>, usize>,
    pub blocks: Vec<Block>,
    /// Announced, and counted once it is clear that it ran.
    pending: Option<usize>,
    previous: Option<usize>,
    /// The call in progress, and where it will return to.
    open: Option<(Call, u64)>,
    pub calls: Vec<Call>,
}

impl Tracer {
    /// Counts the function at `entry`. Its caller must not reach it by a tail call.
    pub fn new(board: Board, entry: u64) -> Self {
        Self {
            core: board.facts().timing,
            encoding: match board.target() {
                Some(target) if target.starts_with("thumb") => Encoding::Thumb,
                Some(target) if target.starts_with("riscv") => Encoding::RiscV,
                _ => Encoding::Arm64,
            },
            entry,
            listing: Listing::default(),
            known: HashMap::new(),
            blocks: Vec::new(),
            pending: None,
            previous: None,
            open: None,
            calls: Vec::new(),
        }
    }

    /// Takes one line of the log. `None` means that it could not be understood.
    pub fn feed(&mut self, line: &[u8]) -> Option<()> {
        if let Some(rest) = line.strip_prefix(b"Trace ") {
            self.settle();
            let translation = rest.split(|&byte| byte == b' ').nth(1)?;
            if !self.listing.code.is_empty() {
                self.known.insert(translation.to_vec(), self.blocks.len());
                let block = std::mem::take(&mut self.listing).into_block(self.core, self.encoding);
                self.blocks.push(block);
            }
            self.pending = Some(*self.known.get(translation)?);
        } else if line.starts_with(b"Stopped execution") {
            self.pending = None;
        } else if line.starts_with(b"0x") {
            self.listing.add(str::from_utf8(line).ok()?)?;
        } else if let Some(digits) = line.strip_prefix(b"OBJD-T: ") {
            self.listing.add_dump(digits.trim_ascii())?;
        }
        Some(())
    }

    /// Counts the block that was announced last.
    pub fn settle(&mut self) {
        let Some(index) = self.pending.take() else { return };
        let Some(previous) = self.previous.replace(index) else { return };
        let (start, previous_end) = (self.blocks[index].start, self.blocks[previous].end);
        let Some((mut call, return_address)) =
            self.open.or_else(|| (start == self.entry).then_some((Call::default(), previous_end)))
        else {
            return;
        };
        let is_first = self.open.is_none();
        let falls_through = start == previous_end && !is_first;
        if !falls_through && !is_first {
            call.cycles += REFILL;
        }
        if start == return_address && !is_first {
            self.calls.push(call);
            self.open = None;
            return;
        }
        let cycles = if falls_through { self.cycles_after(previous, index) } else { self.blocks[index].once.cycles };
        call.instructions += self.blocks[index].once.instructions;
        call.cycles += cycles;
        self.blocks[index].was_counted = true;
        self.open = Some((call, return_address));
    }

    fn cycles_after(&mut self, previous: usize, index: usize) -> u64 {
        let (block, Some(core)) = (&self.blocks[index], self.core) else { return 0 };
        let cycles = match block.after {
            Some((known, cycles)) if known == previous => cycles,
            _ => core.cycles(self.blocks[previous].code.last().copied(), &block.code),
        };
        self.blocks[index].after = Some((previous, cycles));
        cycles
    }
}

impl Listing {
    /// Takes a line such as `0x000004a2:  f851 2b04  ldr      r2, [r1], #4`. Without a disassembler, there is one such
    /// line for the block, and it ends after the address.
    fn add(&mut self, line: &str) -> Option<()> {
        let (address, rest) = line.strip_prefix("0x")?.split_once(':')?;
        if self.code.is_empty() {
            self.start = u64::from_str_radix(address, 16).ok()?;
        }
        for unit in rest.trim_start().split("  ").next()?.split_whitespace() {
            self.code.extend(u32::from_str_radix(unit, 16).ok()?.to_le_bytes().get(..unit.len() / 2)?);
        }
        Some(())
    }

    /// Takes what QEMU prints in place of a disassembly: bytes in the order of memory, such as `51f8042b`.
    fn add_dump(&mut self, digits: &[u8]) -> Option<()> {
        for byte in digits.chunks(2) {
            self.code.push(u8::from_str_radix(str::from_utf8(byte).ok()?, 16).ok()?);
        }
        Some(())
    }

    fn into_block(self, core: Option<Core>, encoding: Encoding) -> Block {
        let (mut instructions, mut length) = (0, 0);
        while let Some(&[low, high, ..]) = self.code.get(length..) {
            let is_long = match encoding {
                Encoding::Thumb => thumb::is_long(u16::from_le_bytes([low, high]).into()),
                Encoding::RiscV => low & 3 == 3,
                Encoding::Arm64 => true,
            };
            (instructions, length) = (instructions + 1, length + if is_long { 4 } else { 2 });
        }
        let code = if core.is_some() { thumb::decode(&self.code) } else { Vec::new() };
        let once = Call { instructions, cycles: core.map_or(0, |core| core.cycles(None, &code)) };
        Block { start: self.start, end: self.start + length as u64, code, once, after: None, was_counted: false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(board: Board, log: &str) -> Vec<Call> {
        let mut tracer = Tracer::new(board, 0x200);
        log.lines().for_each(|line| tracer.feed(line.trim().as_bytes()).unwrap());
        tracer.settle();
        tracer.calls
    }

    #[test]
    fn a_loop_is_counted_by_hand() {
        let log = "
            0x00000100:  f000 f87e  bl       #0x200
            Trace 0: 0xa [0/100/0/0] caller
            0x00000200:  6801       ldr      r1, [r0]
            0x00000202:  3a01       subs     r2, #1
            0x00000204:  d1fc       bne      #0x200
            Trace 0: 0xb [0/200/0/0] measured
            Trace 0: 0xb [0/200/0/0] measured
            Stopped execution of TB chain before 0xb [200] measured
            Trace 0: 0xb [0/200/0/0] measured
            0x00000206:  4770       bx       lr
            Trace 0: 0xc [0/206/0/0] measured
            0x00000104:  beab       bkpt     #0xab
            Trace 0: 0xd [0/104/0/0] caller";
        // Two rounds of 2 + 1 + 1, one taken branch between them, and a return of 1 + 2.
        assert_eq!(calls(Board::Mps2An386, log), [Call { instructions: 7, cycles: 13 }]);
    }

    #[test]
    fn a_dump_of_bytes_serves_in_place_of_a_disassembly() {
        let log = "
            0x00000100:
            OBJD-T: 00f07ef8
            Trace 0: 0xa [0/100/0/0] caller
            0x00000200:
            OBJD-T: 0168013a
            OBJD-T: fcd1
            Trace 0: 0xb [0/200/0/0] measured
            Trace 0: 0xb [0/200/0/0] measured
            0x00000206:
            OBJD-T: 7047
            Trace 0: 0xc [0/206/0/0] measured
            0x00000104:
            OBJD-T: abbe
            Trace 0: 0xd [0/104/0/0] caller";
        assert_eq!(calls(Board::Mps2An386, log), [Call { instructions: 7, cycles: 13 }]);
    }

    #[test]
    fn helium_is_counted_although_the_disassembler_loses_its_place() {
        let log = "
            0x00000100:  f000 f87e  bl       #0x200
            Trace 0: 0xa [0/100/0/0] caller
            0x00000200:  ecb0       .byte    0xb0, 0xec
            0x00000202:  1e04       subs     r4, r0, #0
            0x00000204:  eef0       .byte    0xf0, 0xee
            0x00000206:  ef22 4770  .byte    0x22, 0xef, 0x70, 0x47
            Trace 0: 0xb [0/200/0/0] measured
            0x00000104:  beab       bkpt     #0xab
            Trace 0: 0xc [0/104/0/0] caller";
        assert_eq!(calls(Board::Mps3An547, log)[0].instructions, 3);
    }
}
