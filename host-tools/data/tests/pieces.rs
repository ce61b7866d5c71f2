//! The piecewise encoding: where the knots lie, what a device computes from them, and the form that training uses.

use std::fmt::Write;

use emberling::Value;
use emberling_data::features::{Ramps, Variables, standardize};
use emberling_data::{Recipe, Rows, Source, Train};
use emberling_table::Table;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const ROWS: u32 = 1_000;

/// A smooth number, a count that is mostly 0, a reading with rare spikes and one typing error, a flag and a category.
fn source(seed: u64) -> Source {
    let (mut text, mut random) = ("smooth,count,reading,flag,kind,y\n".to_owned(), ChaCha8Rng::seed_from_u64(seed));
    for row in 0..ROWS {
        let count = if random.random_bool(0.9) { 0 } else { random.random_range(1..500) };
        let usual = random.random_range(1.0..2.0);
        let reading = if row % 200 == 0 {
            100.0 * usual
        } else if row == 7 {
            -9e6
        } else {
            usual
        };
        let (smooth, flag, y) = (random.random_range(-3.0..3.0), random.random_range(0..2), random.random::<f32>());
        _ = writeln!(text, "{smooth},{count},{reading},{flag},{},{y}", ["a", "b", "c"][random.random_range(0..3)]);
    }
    Source::new(Recipe::for_table("t.csv".as_ref(), "y"), Table::from_csv("t.csv", text.as_bytes()).unwrap(), None)
        .unwrap()
}

fn variables(source: &Source) -> Variables {
    Variables::fit(&source.table, &source.recipe.inputs, &Train::new(Rows::new((0..ROWS).collect()))).unwrap()
}

#[test]
fn extremes_that_come_back_get_pieces_and_one_wild_value_does_not() {
    let knots = variables(&source(0)).quantiles(4);
    let reading = &knots[2].values;
    assert!(reading[0] > 0.0 && reading[reading.len() - 1] > 100.0, "{reading:?}");
    assert_eq!(reading.iter().filter(|&&knot| knot < 2.5).count(), 5, "the usual readings keep their quartiles");
    // The zeros take one knot, and the few other counts share the rest.
    assert!(knots[1].values.len() >= 4 && knots[1].values[knots[1].origin] == 0.0, "{:?}", knots[1]);
    assert_eq!((&knots[3].values[..], &knots[4].values[..]), (&[0.0, 1.0][..], &[-1.0, 0.0, 1.0, 2.0][..]));
}

/// Each knot's share, by the definition.
fn shares(knots: &[f64], value: f64) -> Vec<f64> {
    let value = value.clamp(knots[0], knots[knots.len() - 1]);
    let mut shares = vec![0.0; knots.len()];
    let piece = knots.windows(2).position(|ends| value <= ends[1]).unwrap();
    shares[piece + 1] = (value - knots[piece]) / (knots[piece + 1] - knots[piece]);
    shares[piece] = 1.0 - shares[piece + 1];
    shares
}

#[test]
fn a_device_gives_each_knot_its_share_and_flags_what_it_clips() {
    let (source, mut random) = (source(1), ChaCha8Rng::seed_from_u64(1));
    let variables = variables(&source);
    let knots = variables.quantiles(7);
    let plan = variables.plan(&source.table, &knots).unwrap();
    let plan = plan.plan().unwrap();
    let (mut slots, mut floats, mut codes) = (vec![0.0; plan.slots()], vec![9.0; plan.width()], vec![9; plan.width()]);
    for _ in 0..2_000 {
        let mut draw = |variable: usize| {
            let values = &knots[variable].values;
            let knot = values[random.random_range(0..values.len())];
            if random.random_bool(0.3) { knot } else { knot + random.random_range(-0.5..0.5) }
        };
        let mut values = Vec::from_iter((0..4).map(&mut draw));
        let mut record = Vec::from_iter(values.iter().copied().map(Value::Number));
        let level = random.random_range(0..4);
        record.push(Value::Level(level));
        values.push(if level < 3 { level.into() } else { -1.0 });

        let (mut expected, mut clipped) = (Vec::new(), None);
        for (index, (knots, &value)) in knots.iter().zip(&values).enumerate() {
            let mut own = shares(&Vec::from_iter(knots.values.iter().copied().map(f64::from)), value.into());
            own.remove(knots.origin);
            expected.extend(own);
            let is_within = (knots.values[0]..=knots.values[knots.values.len() - 1]).contains(&value);
            clipped = clipped.or((!is_within).then_some(index as u16));
        }
        assert_eq!(plan.standardize(&record, &mut slots, &mut floats).unwrap().clipped, clipped, "{record:?}");
        assert_eq!(plan.encode(&record, &mut slots, &mut codes).unwrap().clipped, clipped);
        for ((expected, &float), &code) in expected.iter().zip(&floats).zip(&codes) {
            assert!((expected - f64::from(float)).abs() < 1e-5 && (255.0 * expected - f64::from(code)).abs() < 0.501);
        }
    }
}

#[test]
fn a_unit_gives_the_same_sums_from_shares_as_from_what_it_was_trained_on() {
    for seed in 0..4 {
        let (source, mut random) = (source(seed), ChaCha8Rng::seed_from_u64(seed));
        let (variables, rows) = (variables(&source), Vec::from_iter(0..ROWS));
        // Some variables are left out, as `fit` does.
        let knots = &variables.quantiles(1 + 5 * seed as usize)[seed as usize / 2..];
        let values = variables.values(&source.table, rows.len(), |row, cells| cells.fill(row as u32)).unwrap();
        let plan = variables.plan(&source.table, knots).unwrap();
        let shares = standardize(&plan.plan().unwrap(), &source.table, &rows).unwrap().values;
        for ramps in [Ramps::cumulative(&variables, knots), Ramps::shares(knots)] {
            let trained = Vec::from_iter((0..ramps.width()).map(|_| random.random_range(-1.0..1.0_f32)));
            let (mut weights, mut bias, mut inputs) = (trained.clone(), 0.5, vec![0.0; ramps.width()]);
            ramps.to_shares(&mut weights, &mut bias);
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            for (values, shares) in values.chunks(variables.count()).zip(shares.chunks(ramps.width())) {
                ramps.expand(values, &mut inputs);
                assert!((0.5 + dot(&trained, &inputs) - bias - dot(&weights, shares)).abs() < 1e-4, "{values:?}");
            }
        }
    }
}
