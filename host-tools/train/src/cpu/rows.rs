//! Passes over the rows of a matrix, in bands that the threads share.

use std::mem::MaybeUninit;

use emberling_data::features::Ramps;

use super::lanes::vectorized;
use super::pool;

/// About how many values a pass over memory handles in a cycle.
const VALUES_PER_CYCLE: usize = 4;

/// How a matrix is cut. It follows from the shape alone, so that sums do too.
#[derive(Clone, Copy)]
pub(super) struct Bands {
    width: usize,
    /// Values in each band but the last.
    pub(super) size: usize,
    count: usize,
    threads: usize,
}

impl Bands {
    pub(super) fn new(values: usize, width: usize) -> Self {
        let size = (16_384 / width).clamp(32, 256) * width;
        let count = values.div_ceil(size);
        Self { width, size, count, threads: pool::threads_for(values / VALUES_PER_CYCLE).min(count) }
    }

    /// Runs `work` on each band, with the index of its first value. It must be `#[inline(always)]`.
    pub(super) fn each<T: Send>(self, bands: impl Iterator<Item = T>, work: impl Fn(usize, T) + Sync) {
        pool::for_each(self.threads, bands.enumerate(), |(index, band)| {
            vectorized(
                #[inline(always)]
                || work(index * self.size, band),
            );
        });
    }

    /// As `each`, with two rows of sums for `work` to add to. Returns their totals over the bands.
    pub(super) fn sum<T: Send>(
        self,
        bands: impl Iterator<Item = T>,
        work: impl Fn(usize, T, &mut [f32], &mut [f32]) + Sync,
    ) -> [Vec<f64>; 2] {
        let mut sums = vec![0.0; self.count * 2 * self.width];
        self.each(
            bands.zip(sums.chunks_exact_mut(2 * self.width)),
            #[inline(always)]
            |first, (band, sums)| {
                let (one, other) = sums.split_at_mut(self.width);
                work(first, band, one, other);
            },
        );
        let mut totals = [vec![0.0; self.width], vec![0.0; self.width]];
        for (index, sums) in sums.chunks_exact(self.width).enumerate() {
            totals[index % 2].iter_mut().zip(sums).for_each(|(total, &sum)| *total += f64::from(sum));
        }
        totals
    }
}

/// A vector that is not zeroed first, which would be one more pass over memory.
///
/// # Safety
///
/// `fill` must write every place.
pub(super) unsafe fn written(length: usize, fill: impl FnOnce(&mut [MaybeUninit<f32>])) -> Vec<f32> {
    let mut values = Vec::with_capacity(length);
    fill(&mut values.spare_capacity_mut()[..length]);
    // SAFETY: the caller has written that many.
    unsafe { values.set_len(length) };
    values
}

/// The chosen rows of a matrix, in the order given.
pub(crate) fn gather(values: &[f32], width: usize, rows: &[u32]) -> Vec<f32> {
    // Shuffled rows come from main memory, at about a value a cycle.
    let threads = pool::threads_for(rows.len() * width);
    let band = rows.len().div_ceil(threads);
    // SAFETY: there is one chosen row for each row of the result.
    unsafe {
        written(rows.len() * width, |result| {
            pool::for_each(threads, result.chunks_mut(band * width).zip(rows.chunks(band)), |(result, rows)| {
                for (result, &row) in result.chunks_exact_mut(width).zip(rows) {
                    result.write_copy_of_slice(&values[row as usize * width..][..width]);
                }
            });
        })
    }
}

/// The network's inputs for some `rows` of a matrix of `values`, which has `width` columns.
pub(crate) fn expand(ramps: &Ramps, values: &[f32], width: usize, rows: &[u32]) -> Vec<f32> {
    let mut inputs = vec![0.0; rows.len() * ramps.width()];
    let bands = Bands::new(inputs.len(), ramps.width());
    bands.each(
        inputs.chunks_mut(bands.size),
        #[inline(always)]
        |first, band| {
            for (inputs, &row) in band.chunks_exact_mut(ramps.width()).zip(&rows[first / ramps.width()..]) {
                ramps.expand(&values[row as usize * width..][..width], inputs);
            }
        },
    );
    inputs
}
