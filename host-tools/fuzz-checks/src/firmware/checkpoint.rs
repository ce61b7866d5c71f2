//! Checkpoints: whatever loads is written again, and exported at each precision.

use emberling::{Layout, Precision};
use emberling_model::{Checkpoint, Export};

use super::{examples, image};
use crate::Target;

/// Checkpoints.
pub const CHECKPOINT: Target = Target { seeds, run };

fn seeds() -> Vec<Vec<u8>> {
    examples::checkpoints().iter().map(Checkpoint::to_bytes).collect()
}

fn run(input: &[u8]) -> bool {
    let _ = Checkpoint::from_bytes(input);
    let mut bytes = input.to_vec();
    Checkpoint::FRAME.seal(&mut bytes);
    let Ok(checkpoint) = Checkpoint::from_bytes(&bytes) else { return false };
    let written = checkpoint.to_bytes();
    assert_eq!(Checkpoint::from_bytes(&written).unwrap().to_bytes(), written);

    // The old checksum is free to choose.
    let (layout, unfolded) = (Layout::ALL[usize::from(input[12]) % Layout::ALL.len()], input[13] % 2 == 1);
    for precision in Precision::ALL {
        let _ = checkpoint.check_quality(precision);
        let export = Export { precision, layout, unfolded: unfolded && precision == Precision::F32 };
        if let Ok(exported) = checkpoint.export(&export) {
            image::check(&exported, Layout::NATIVE);
        }
    }
    true
}
