#![no_main]

use emberling_fuzz_checks::IMAGE;

libfuzzer_sys::fuzz_target!(init: IMAGE.sow(), |input: &[u8]| {
    (IMAGE.run)(input);
});
