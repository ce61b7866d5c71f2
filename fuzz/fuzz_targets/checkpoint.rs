#![no_main]

use emberling_fuzz_checks::CHECKPOINT;

libfuzzer_sys::fuzz_target!(init: CHECKPOINT.sow(), |input: &[u8]| {
    (CHECKPOINT.run)(input);
});
