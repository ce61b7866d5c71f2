//! One block of a matrix product, tile by tile in registers.
//!
//! Each result is one chain of multiply-adds in the order of the shared dimension, however the work is cut.

use std::mem::MaybeUninit;

use super::lanes::{Instructions, Lanes};
use super::product::View;

/// Floats of the right factor that are packed at a time: 32 KB, to stay in the first-level cache.
const PANEL: usize = 8192;

#[repr(align(64))]
struct Panel([MaybeUninit<f32>; PANEL]);

/// `left` times `right` plus `start` in every row, to be written to rows that lie `step` floats apart.
pub(super) struct Block<'a> {
    pub(super) left: View<'a>,
    pub(super) right: View<'a>,
    pub(super) start: &'a [f32],
    pub(super) result: *mut f32,
    pub(super) step: usize,
}

impl Block<'_> {
    /// # Safety
    ///
    /// `result` must be valid for writing `left.rows` rows of `right.columns` floats.
    pub(super) unsafe fn compute(&self) {
        assert!(self.left.columns == self.right.rows && self.right.rows > 0 && self.start.len() == self.right.columns);
        // SAFETY: `best` found the instructions, the shapes agree, and the caller vouches for the result.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            use {super::lanes::x86, std::arch::x86_64::*};
            match Instructions::best() {
                #[cfg(target_arch = "x86_64")]
                Instructions::Avx512 => x86::with_avx512(
                    #[inline(always)]
                    || self.strips::<__m512>(),
                ),
                #[cfg(target_arch = "x86_64")]
                Instructions::Avx2 => x86::with_avx2(
                    #[inline(always)]
                    || self.strips::<__m256>(),
                ),
                Instructions::Portable => self.strips::<[f32; 4]>(),
            }
        }
    }

    #[inline(always)]
    unsafe fn strips<V: Lanes>(&self) {
        let mut panel = Panel([MaybeUninit::uninit(); PANEL]);
        let panel = panel.0.as_mut_ptr().cast();
        for column in (0..self.right.columns).step_by(V::ACROSS * V::COUNT) {
            let width = (self.right.columns - column).min(V::ACROSS * V::COUNT);
            // SAFETY: the columns exist, and fill all vectors but the last.
            unsafe {
                match width.div_ceil(V::COUNT) {
                    1 => self.strip::<V, 1>(column, width, panel),
                    2 => self.strip::<V, 2>(column, width, panel),
                    3 => self.strip::<V, 3>(column, width, panel),
                    _ => self.strip::<V, 4>(column, width, panel),
                }
            }
        }
    }

    /// All rows of `width` columns, which take `N` vectors.
    #[inline(always)]
    unsafe fn strip<V: Lanes, const N: usize>(&self, column: usize, width: usize, panel: *mut f32) {
        let (rows, all) = (self.left.rows, self.right.rows);
        let most = PANEL / (V::ACROSS * V::COUNT);
        let depth = all.div_ceil(all.div_ceil(most)).next_multiple_of(V::COUNT);
        for first in (0..all).step_by(depth) {
            let depth = depth.min(all - first);
            // SAFETY: `depth` rounded up to whole vectors is at most `most`, so the panel has room. Every tile lies
            // inside the left factor and the result, and only reads sums that the pass before has written.
            unsafe {
                pack::<V, N>(self.right.part(first..first + depth, column..column + width), panel);
                let mut row = 0;
                while row < rows {
                    let result = self.result.add(row * self.step + column);
                    let tile = Tile {
                        left: self.left.address(row, first),
                        left_steps: self.left.steps(),
                        panel,
                        depth,
                        last: width - (N - 1) * V::COUNT,
                        start: if first == 0 { (self.start.as_ptr().add(column), 0) } else { (result, self.step) },
                        result: (result, self.step),
                    };
                    // Two rows alone have too few sums to hide a multiply-add's latency, so eight go as four and four.
                    row += match rows - row {
                        1 => tile.compute::<V, 1, N>(),
                        2 | 3 => tile.compute::<V, 2, N>(),
                        4 | 5 | 8 => tile.compute::<V, 4, N>(),
                        _ => tile.compute::<V, 6, N>(),
                    };
                }
            }
        }
    }
}

/// Copies `part` into rows of `N` whole vectors. A transposed one is turned in registers, a square at a time, and then
/// the rows are rounded up to whole squares.
#[inline(always)]
unsafe fn pack<V: Lanes, const N: usize>(part: View, panel: *mut f32) {
    // SAFETY: loads are cut at the edge of `part`, and the caller vouches for the panel.
    unsafe {
        let place = |row: usize, vector: usize| panel.add((row * N + vector) * V::COUNT);
        if !part.transposed {
            for row in 0..part.rows {
                for vector in 0..N {
                    let count = if vector + 1 < N { V::COUNT } else { part.columns - vector * V::COUNT };
                    V::load(part.address(row, vector * V::COUNT), count).store(place(row, vector), V::COUNT);
                }
            }
            return;
        }
        for vector in 0..N {
            for row in (0..part.rows).step_by(V::COUNT) {
                let mut square = [V::splat(0.0); 16];
                for (lane, line) in square[..V::COUNT].iter_mut().enumerate() {
                    // Lanes past the last column repeat it; their sums are never stored.
                    let column = (vector * V::COUNT + lane).min(part.columns - 1);
                    *line = V::load(part.address(row, column), part.rows - row);
                }
                for _ in 0..V::COUNT.ilog2() {
                    let before = square;
                    for pair in 0..V::COUNT / 2 {
                        [square[2 * pair], square[2 * pair + 1]] = before[pair].interleave(before[pair + V::COUNT / 2]);
                    }
                }
                for (offset, line) in square[..V::COUNT].iter().enumerate() {
                    line.store(place(row + offset, vector), V::COUNT);
                }
            }
        }
    }
}

/// Pointers come with the floats from one row to the next.
struct Tile {
    left: *const f32,
    left_steps: [usize; 2],
    panel: *const f32,
    depth: usize,
    /// Columns in the last vector.
    last: usize,
    start: (*const f32, usize),
    result: (*mut f32, usize),
}

impl Tile {
    /// Computes `M` rows of `N` vectors, and returns `M`.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant ranges are what keeps the sums in registers")]
    unsafe fn compute<V: Lanes, const M: usize, const N: usize>(&self) -> usize {
        let count = |vector: usize| if vector + 1 < N { V::COUNT } else { self.last };
        let [row_step, depth_step] = self.left_steps;
        // SAFETY: the caller vouches for `M` rows behind each pointer, and for `depth` rows of the panel.
        unsafe {
            let mut sums = [[V::splat(0.0); N]; M];
            for row in 0..M {
                for vector in 0..N {
                    sums[row][vector] =
                        V::load(self.start.0.add(row * self.start.1 + vector * V::COUNT), count(vector));
                }
            }
            for at in 0..self.depth {
                let mut right = [V::splat(0.0); N];
                for vector in 0..N {
                    right[vector] = V::load(self.panel.add((at * N + vector) * V::COUNT), V::COUNT);
                }
                for row in 0..M {
                    let left = V::splat(*self.left.add(row * row_step + at * depth_step));
                    for vector in 0..N {
                        sums[row][vector] = left.mul_add(right[vector], sums[row][vector]);
                    }
                }
            }
            for row in 0..M {
                for vector in 0..N {
                    sums[row][vector].store(self.result.0.add(row * self.result.1 + vector * V::COUNT), count(vector));
                }
            }
        }
        M
    }
}
