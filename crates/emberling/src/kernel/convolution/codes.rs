//! Turns the sums of one pixel into its codes.

use crate::kernel::filters::Filters;
use crate::rescale::{Form, Rescale};

/// Writes a code for each filter. `LANES` are those of the native layout.
#[inline(always)]
pub(super) fn write<const LANES: usize>(filters: &Filters, sums: &[i32], codes: &mut [u8]) -> Option<()> {
    let sums = sums.get(..filters.order.padded)?;
    let mut done = 0;
    if filters.form != Form::Long && (cfg!(target_os = "none") || filters.order.lanes == LANES) {
        done = short::<LANES>(filters.form == Form::Signed, sums, filters.rescales, codes)?;
    }
    if done < codes.len() {
        one_by_one(filters, sums, codes, done);
    }
    Some(())
}

#[inline(never)]
fn one_by_one(filters: &Filters, sums: &[i32], codes: &mut [u8], first: usize) {
    for (filter, (code, &sum)) in codes.iter_mut().zip(sums).enumerate().skip(first) {
        let words = filters.rescale_words(filter);
        *code = match filters.form {
            Form::Long => Rescale::from_words(words).code(sum, filters.zero),
            form => Form::short(form == Form::Signed, sum, words),
        };
    }
}

/// Writes the first codes in a short form, and says how many.
#[cfg(any(kernel = "armv6m", kernel = "dsp", kernel = "helium"))]
#[inline(always)]
fn short<const LANES: usize>(is_signed: bool, sums: &[i32], rescales: &[i32], codes: &mut [u8]) -> Option<usize> {
    let (sums, rescales, count) =
        (sums.as_ptr(), rescales.get(..3 * sums.len())?.as_ptr(), sums.len().min(codes.len()));
    let count = if cfg!(kernel = "helium") { count } else { count & !3 };
    if count > 0 {
        // SAFETY: there are that many sums and codes, and the rescaling of their blocks.
        unsafe {
            cfg_select! {
                kernel = "armv6m" => { super::armv6m::codes(is_signed, sums, rescales, codes.as_mut_ptr(), count) }
                kernel = "dsp" => { super::dsp::codes(is_signed, sums, rescales, codes.as_mut_ptr(), count) }
                _ => { super::helium::codes(is_signed, sums, rescales, codes.as_mut_ptr(), count) }
            }
        }
    }
    Some(count)
}

/// The same, in a form that compilers vectorize.
#[cfg(not(any(kernel = "armv6m", kernel = "dsp", kernel = "helium")))]
#[inline(always)]
fn short<const LANES: usize>(is_signed: bool, sums: &[i32], rescales: &[i32], codes: &mut [u8]) -> Option<usize> {
    let (count, blocks) = (codes.len(), rescales.as_chunks::<LANES>().0.as_chunks::<3>().0);
    let mut rest = codes;
    for (sums, [multipliers, addends, shifts]) in sums.as_chunks::<LANES>().0.iter().zip(blocks) {
        let Some(codes) = rest.split_off_mut(..LANES.min(rest.len())).filter(|codes| !codes.is_empty()) else { break };
        let mut block = [0; LANES];
        crate::kernel::unroll::unroll::<LANES>(
            #[inline(always)]
            |lane| block[lane] = Form::short(is_signed, sums[lane], [multipliers[lane], addends[lane], shifts[lane]]),
        );
        match codes.first_chunk_mut() {
            Some(whole) => *whole = block,
            None => crate::kernel::bytes::copy(codes, &block)?,
        }
    }
    Some(count)
}
