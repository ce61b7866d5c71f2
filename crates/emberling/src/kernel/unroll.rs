//! A loop with no loop left in it.

/// Calls `step` with 0 to `N - 1`. An array that is indexed this way stays in registers even in firmware that is
/// optimized for size, where the compiler unrolls nothing.
#[inline(always)]
pub(super) fn unroll<const N: usize>(mut step: impl FnMut(usize)) {
    const { assert!(N <= 16) };
    macro_rules! steps {
        ($($index:literal)+) => { $(if $index < N { step($index) })+ };
    }
    steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
}
