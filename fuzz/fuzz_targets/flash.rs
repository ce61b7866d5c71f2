#![no_main]

use emberling_fuzz_checks::FLASH;

libfuzzer_sys::fuzz_target!(init: FLASH.sow(), |input: &[u8]| {
    (FLASH.run)(input);
});
