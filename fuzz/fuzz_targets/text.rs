#![no_main]

use emberling_fuzz_checks::TEXT;

libfuzzer_sys::fuzz_target!(init: TEXT.sow(), |input: &[u8]| {
    (TEXT.run)(input);
});
