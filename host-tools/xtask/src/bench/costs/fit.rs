//! The least rates that account for every measurement.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use emberling_model::Term;

/// Smaller numbers in the tableau are rounding errors.
const TOLERANCE: f64 = 1e-9;

/// Some work, and the cost that its rates must add up to at least.
pub struct Measurement {
    pub turns: BTreeMap<Term, usize>,
    pub cost: f64,
}

/// Rates, none negative, that state no measurement too low. Among those, they make the mean ratio of the stated to the
/// measured cost least. Each ratio counts by the root of its cost, as a few percent matter more in a long run than in a
/// short one. The rates are rounded up to thousandths.
///
/// That is a linear program. The simplex method solves its dual, for which zero is a feasible start: the tableau has a
/// row for each term, and a column for each measurement, for each term's slack, and for the right side.
pub fn rates(measurements: &[Measurement]) -> Result<BTreeMap<Term, f64>> {
    let mut shares = BTreeMap::<Term, Vec<f64>>::new();
    for (column, Measurement { turns, cost }) in measurements.iter().enumerate() {
        for (&term, &turns) in turns {
            shares.entry(term).or_insert_with(|| vec![0.0; measurements.len()])[column] = turns as f64 / cost;
        }
    }
    let (slacks, side) = (measurements.len(), measurements.len() + shares.len());
    let row = |(index, shares): (usize, &Vec<f64>)| {
        let slack = (slacks..side).map(|column| f64::from(column == slacks + index));
        let weighted = shares.iter().zip(measurements).map(|(share, measurement)| share * measurement.cost.sqrt());
        Vec::from_iter(shares.iter().copied().chain(slack).chain([weighted.sum()]))
    };
    let mut rows = Vec::from_iter(shares.values().enumerate().map(row));
    let mut objective = Vec::from_iter((0..=side).map(|column| -f64::from(column < slacks)));
    while let Some(column) = objective[..side].iter().position(|&gain| gain < -TOLERANCE) {
        let limit = |row: usize| rows[row][side] / rows[row][column];
        let limiting = (0..rows.len()).filter(|&row| rows[row][column] > TOLERANCE);
        let leaving = limiting.min_by(|&a, &b| limit(a).total_cmp(&limit(b))).context("a measurement has no terms")?;
        let pivot = Vec::from_iter(rows[leaving].iter().map(|entry| entry / rows[leaving][column]));
        for row in rows.iter_mut().chain([&mut objective]) {
            let factor = row[column];
            row.iter_mut().zip(&pivot).for_each(|(entry, pivot)| *entry -= factor * pivot);
        }
        rows[leaving] = pivot;
    }
    // The rates are the dual's prices of its slacks.
    let rounded =
        objective[slacks..].iter().map(|&rate| if rate > TOLERANCE { (rate * 1e3).ceil() / 1e3 } else { 0.0 });
    Ok(shares.into_keys().zip(rounded).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_rests_on_the_highest_points() {
        let (call, input) = (("", "call"), ("", "input"));
        // Two lie on 10 + 2x, and the others below it.
        let points = [(1, 12.0), (4, 15.0), (6, 21.0), (20, 50.0)];
        let rates =
            rates(&points.map(|(x, cost)| Measurement { turns: [(call, 1), (input, x)].into(), cost })).unwrap();
        assert!((rates[&call] - 10.0).abs() < 0.002 && (rates[&input] - 2.0).abs() < 0.002, "{rates:?}");
    }
}
