//! The arithmetic of a dense layer. The portable kernel defines the result, and every tuned one gives the same bits.

mod float;
pub(crate) mod layer;
mod list;
#[cfg(any(test, kernel = "armv6m"))]
mod logit;
#[cfg(any(kernel = "armv6m", kernel = "dsp", kernel = "helium"))]
mod narrow;
pub(crate) mod portable;
pub(crate) mod scratch;
#[cfg(all(target_arch = "arm", target_abi = "eabihf"))]
mod vfp;

// The tuned kernel of `Layout::NATIVE`.
cfg_select! {
    kernel = "armv6m" => {
        mod armv6m;
        use armv6m as native;
    }
    kernel = "dsp" => {
        mod dsp;
        use dsp as native;
    }
    kernel = "helium" => {
        mod helium;
        use helium as native;
    }
    kernel = "riscv" => {
        mod riscv;
        mod unroll;
        use riscv as native;
    }
    any(kernel = "neon", kernel = "avx2") => {
        mod unroll;
        mod vector;
        use vector as native;
    }
    _ => {
        use portable as native;
    }
}

use core::ops::Range;

use self::layer::IntegerLayer;

/// Runs an integer layer in the native layout on `codes`, which may have any alignment.
///
/// `outputs` gets a byte or an f32 for each output, and has room for the padded ones too. `work` has a word for each padded
/// output and [`scratch::integer_words`] more. If a buffer is smaller the result is `None`.
#[inline(always)]
pub(crate) fn integer(
    is_narrow: bool,
    layer: &IntegerLayer,
    codes: &[u8],
    outputs: &mut [u32],
    work: &mut [u32],
) -> Option<()> {
    match is_narrow {
        false => native::run(layer, codes, outputs, work),
        #[cfg(any(kernel = "armv6m", kernel = "dsp", kernel = "helium"))]
        true => narrow::run(layer, codes, outputs, work),
        // No other layout has narrow layers.
        #[cfg(not(any(kernel = "armv6m", kernel = "dsp", kernel = "helium")))]
        true => None,
    }
}

/// Runs a layer in the native layout on as many of the first `rows` as gain from going together, and returns how many.
/// They lie `stride` words apart, and each has its input and its output at the same `places`.
#[cfg_attr(not(kernel = "avx2"), expect(unused_variables))]
pub(crate) fn integer_rows(
    layer: &IntegerLayer,
    rows: &mut [u32],
    stride: usize,
    places: [Range<usize>; 2],
) -> Option<usize> {
    cfg_select! {
        kernel = "avx2" => { vector::run_together(layer, rows, stride, places) }
        _ => { Some(0) }
    }
}
