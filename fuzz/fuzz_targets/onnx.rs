#![no_main]

use emberling_fuzz_checks::ONNX;

libfuzzer_sys::fuzz_target!(init: ONNX.sow(), |input: &[u8]| {
    (ONNX.run)(input);
});
