#![no_main]

use emberling_fuzz_checks::LINK;

libfuzzer_sys::fuzz_target!(init: LINK.sow(), |input: &[u8]| {
    (LINK.run)(input);
});
