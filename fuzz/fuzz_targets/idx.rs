#![no_main]

use emberling_fuzz_checks::IDX;

libfuzzer_sys::fuzz_target!(init: IDX.sow(), |input: &[u8]| {
    (IDX.run)(input);
});
