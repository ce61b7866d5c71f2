//! Matrix products that read either factor transposed in place, cut into blocks for the threads.

use std::ops::Range;

use super::block::Block;
use super::lanes::vectorized;
use super::rows::written;
use super::{activation, pool};
use crate::model::Activation;

const BLOCK_ROWS: usize = 192;
const BLOCK_COLUMNS: usize = 64;
const MULTIPLY_ADDS_PER_CYCLE: usize = 32;

/// A matrix in a slice. Every place within `rows` and `columns` lies inside `values`.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    values: &'a [f32],
    step: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
    /// Whether columns lie together in memory, rather than rows.
    pub(super) transposed: bool,
}

impl<'a> View<'a> {
    pub(crate) fn new(values: &'a [f32], width: usize) -> Self {
        Self { values, step: width, rows: values.len() / width, columns: width, transposed: false }
    }

    pub(crate) fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, transposed: !self.transposed, ..self }
    }

    /// Floats to the next row, and to the next column.
    #[inline(always)]
    pub(super) fn steps(&self) -> [usize; 2] {
        if self.transposed { [1, self.step] } else { [self.step, 1] }
    }

    #[inline(always)]
    pub(super) fn address(&self, row: usize, column: usize) -> *const f32 {
        let [row_step, column_step] = self.steps();
        self.values.as_ptr().wrapping_add(row * row_step + column * column_step)
    }

    #[inline(always)]
    pub(super) fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        let [row_step, column_step] = self.steps();
        let values = &self.values[rows.start * row_step + columns.start * column_step..];
        Self { values, rows: rows.len(), columns: columns.len(), ..self }
    }
}

/// `activation(left * right + biases)`, with the activation applied while each block is still in the cache.
pub(crate) fn product(left: View, right: View, biases: Option<&[f32]>, activation: Activation) -> Vec<f32> {
    partial_products(left, right, right.rows, biases, activation)
}

/// A product whose shared dimension is the batch. A long one is summed in parts, which keeps rounding errors small and
/// gives the threads enough to share when the result is small.
pub(crate) fn product_over_batch(left: View, right: View) -> Vec<f32> {
    let size = left.rows * right.columns;
    // Parts are long enough that their results take less memory than a quarter of their factors.
    let depth = (4 * size / (left.rows + right.columns)).max(256).max(right.rows / 64);
    let depth = right.rows.div_ceil(right.rows.div_ceil(depth));
    let mut parts = partial_products(left, right, depth, None, Activation::Identity);
    if parts.len() > size {
        const CHUNK: usize = 2048;
        let (total, rest) = parts.split_at_mut(size);
        pool::for_each(pool::threads_for(rest.len() / 4), total.chunks_mut(CHUNK).enumerate(), |(index, total)| {
            vectorized(
                #[inline(always)]
                || {
                    for part in rest.chunks_exact(size) {
                        total.iter_mut().zip(&part[index * CHUNK..]).for_each(|(total, part)| *total += part);
                    }
                },
            );
        });
        parts.truncate(size);
    }
    parts
}

#[derive(Clone, Copy)]
struct Destination(*mut f32);

// SAFETY: each task writes only its own block behind the pointer.
unsafe impl Sync for Destination {}

/// One product for each `depth` of the shared dimension, one after another.
fn partial_products(left: View, right: View, depth: usize, biases: Option<&[f32]>, activation: Activation) -> Vec<f32> {
    assert!(left.columns == right.rows, "{} columns against {} rows", left.columns, right.rows);
    let (height, width, parts) = (left.rows, right.columns, right.rows.div_ceil(depth));
    let threads = pool::threads_for(height * right.rows * width.next_multiple_of(16) / MULTIPLY_ADDS_PER_CYCLE);
    let beside = parts * width.div_ceil(BLOCK_COLUMNS);
    let bands = (height.div_ceil(BLOCK_ROWS) * beside).next_multiple_of(threads).div_ceil(beside);
    let band = height.div_ceil(bands).next_multiple_of(2);
    let runs = |all: usize, size: usize| (0..all).step_by(size).map(move |first| first..all.min(first + size));
    let blocks = runs(right.rows, depth).flat_map(|shared| {
        let blocks = runs(height, band).flat_map(|rows| runs(width, BLOCK_COLUMNS).map(move |run| (rows.clone(), run)));
        blocks.map(move |(rows, columns)| (shared.clone(), rows, columns))
    });

    let fill = |all: &Destination, shared: Range<usize>, rows: Range<usize>, columns: Range<usize>| {
        let corner = (shared.start / depth * height + rows.start) * width + columns.start;
        let block = Block {
            left: left.part(rows.clone(), shared.clone()),
            right: right.part(shared, columns.clone()),
            start: biases.map_or(&[0.0; BLOCK_COLUMNS][..columns.len()], |biases| &biases[columns.clone()]),
            result: all.0.wrapping_add(corner),
            step: width,
        };
        // SAFETY: the block lies inside the result, and no other task has any of it.
        unsafe { block.compute() };
        vectorized(
            #[inline(always)]
            || {
                for first in (0..rows.len()).map(|row| corner + row * width) {
                    // SAFETY: this is one row of the block that was just written.
                    let row = unsafe { std::slice::from_raw_parts_mut(all.0.add(first), columns.len()) };
                    activation::apply(activation, first, row);
                }
            },
        );
    };
    // SAFETY: the blocks cover the result.
    unsafe {
        written(parts * height * width, |result| {
            let all = Destination(result.as_mut_ptr().cast());
            pool::for_each(threads, blocks, |(shared, rows, columns)| fill(&all, shared, rows, columns));
        })
    }
}
