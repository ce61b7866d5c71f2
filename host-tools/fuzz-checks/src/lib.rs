//! What the fuzzers run on each input, and the valid inputs that they start from.
//!
//! Every target repairs the checksums, digests and signatures in its input, so that changed bytes reach the code behind
//! them. It panics if that code does, or if an answer is wrong. `docs/fuzzing.md` says how to run them.
//!
//! ```
//! use emberling_fuzz_checks::IDX;
//!
//! let seed = &(IDX.seeds)()[0];
//! assert!((IDX.run)(seed));
//! assert!(!(IDX.run)(&seed[..seed.len() - 1]), "a file that is cut short is refused");
//! ```

#[cfg(feature = "files")]
mod files;
#[cfg(feature = "firmware")]
mod firmware;

use std::path::{Path, PathBuf};

#[cfg(feature = "files")]
pub use files::{IDX, ONNX, RECIPE, TEXT};
#[cfg(feature = "firmware")]
pub use firmware::{CHECKPOINT, FLASH, IMAGE, LINK};

/// One parser, and all that is done with what it accepts.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Valid inputs.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Runs one input, and says whether the parser accepted it.
    pub run: fn(&[u8]) -> bool,
}

impl Target {
    /// Writes the seeds into libFuzzer's corpus, which is the first folder on its command line.
    pub fn sow(&self) {
        let Some(corpus) = std::env::args_os().map(PathBuf::from).find(|path| Path::is_dir(path)) else { return };
        for (number, seed) in (self.seeds)().iter().enumerate() {
            std::fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
        }
    }
}
