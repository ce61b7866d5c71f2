#![no_main]

use emberling_fuzz_checks::ARRAYS;

libfuzzer_sys::fuzz_target!(init: ARRAYS.sow(), |input: &[u8]| {
    (ARRAYS.run)(input);
});
