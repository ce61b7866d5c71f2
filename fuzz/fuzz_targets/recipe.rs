#![no_main]

use emberling_fuzz_checks::RECIPE;

libfuzzer_sys::fuzz_target!(init: RECIPE.sow(), |input: &[u8]| {
    (RECIPE.run)(input);
});
