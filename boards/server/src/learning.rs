//! Turns the server into one that a host can teach.

use emberling::Image;
use emberling_device::learn::Learning;
use emberling_device::{Config, NoLearner, Parts, memory_bytes};

/// With more RAM than this to spare, the server keeps a sixteenth for batches of rows and for updates with wider layers.
const PLENTY_BYTES: usize = 64 << 10;

type LearningParts<'m, S, P, F> = Parts<'m, S, P, F, Learning<&'m mut [u8]>>;

/// Gives a learner the RAM that the server does not need.
pub fn add<'m, S, P, F>(
    parts: Parts<'m, S, P, F, NoLearner>,
    config: Config<'m>,
) -> Option<(LearningParts<'m, S, P, F>, Config<'m>)> {
    let Parts { serial, alert, flash, memory, .. } = parts;
    let needed = memory_bytes(&Image::open(config.factory).ok()?);
    let spare = memory.len().checked_sub(needed)?;
    let (memory, rest) = memory.split_at_mut_checked(needed + if spare > PLENTY_BYTES { spare / 16 } else { 0 })?;
    // The micro:bit learns in the RAM that would otherwise be the stack for checking a signature.
    let public_key = config.public_key.filter(|_| cfg!(not(feature = "microbit")));
    Some((Parts { serial, alert, flash, memory, learner: Learning::over_link(rest) }, Config { public_key, ..config }))
}
