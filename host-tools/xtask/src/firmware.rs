//! Which programs exist for which boards.

use anyhow::Result;
use emberling_firmware::{Board, Program};
use emberling_setup::Need;

/// What compiling and emulating every board takes.
pub fn needs() -> Vec<Need> {
    Board::ALL.into_iter().flat_map(Board::needs).collect()
}

/// Each of `programs` with each of `boards` that it runs on.
pub fn pairs(boards: &[Board], programs: &[Program]) -> Vec<(Board, Program)> {
    let pairs = boards.iter().flat_map(|&board| programs.iter().map(move |&program| (board, program)));
    pairs.filter(|&(board, program)| program.runs_on(board)).collect()
}

/// Compiles into the cache, where `emberling` will find the firmware.
pub fn build(boards: &[Board], programs: &[Program]) -> Result<()> {
    for (board, program) in pairs(boards, programs) {
        program.build(board)?;
    }
    Ok(())
}
