//! How long a network may train. It goes by the sizes alone and never by the clock, so that a run can be repeated.

/// About four seconds of one core, in multiply-adds of the forward pass.
const UNIT: f64 = 2.5e10;
/// What a step costs beyond its arithmetic, and a row beyond its own.
const STEP: usize = 400_000;
const ROW: usize = 2_000;
/// However large the table is, a network sees it so often.
const FEWEST_EPOCHS: usize = 3;

/// The epochs over so many `rows` that take about so many `units`, for a network of these `widths`.
pub(super) fn epochs(units: f64, rows: usize, batch: usize, widths: &[usize]) -> usize {
    let weights: usize = widths.array_windows().map(|[inputs, outputs]| inputs * outputs).sum();
    let epoch = rows * (weights + ROW) + rows.div_ceil(batch) * STEP;
    ((units * UNIT / epoch as f64) as usize).max(FEWEST_EPOCHS)
}
