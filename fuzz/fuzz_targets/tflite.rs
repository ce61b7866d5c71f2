#![no_main]

use emberling_fuzz_checks::TFLITE;

libfuzzer_sys::fuzz_target!(init: TFLITE.sow(), |input: &[u8]| {
    (TFLITE.run)(input);
});
