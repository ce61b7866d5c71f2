//! Logs are split by time or in blocks, and tables that are merely sorted are not.

use std::collections::HashSet;

use emberling_data::recipe::SplitBy;
use emberling_data::{Labelled, Recipe, Source, SplitRule};
use emberling_table::Table;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

const ROWS: usize = 1_200;
const SEEDS: std::ops::Range<u64> = 0..10;

#[derive(Debug, PartialEq)]
enum Divided {
    ByTime,
    InBlocks,
    AtRandom,
}
use Divided::{AtRandom, ByTime, InBlocks};

type Column = Vec<String>;

fn spell(values: impl IntoIterator<Item = impl ToString>) -> Column {
    values.into_iter().map(|value| value.to_string()).collect()
}

/// Values of about unit spread, of which each keeps `memory` of the one before.
fn series(rng: &mut ChaCha8Rng, memory: f32) -> Vec<f32> {
    let mut value = 0.0;
    let mut next = || {
        value = memory * value + (1.0 - memory * memory).sqrt() * rng.random_range(-1.7..1.7);
        value
    };
    (0..ROWS).map(|_| next()).collect()
}

fn dates(second: impl Fn(usize) -> usize) -> Column {
    spell((0..ROWS).map(second).map(|second| format!("2024-03-01 10:{:02}:{:02}", second / 60, second % 60)))
}

/// The last column is the target.
fn source(header: &str, columns: &[Column], order: &[usize]) -> Source {
    let line = |&row: &usize| columns.iter().map(|column| &*column[row]).collect::<Vec<_>>().join(",") + "\n";
    let text = format!("{header}\n{}", order.iter().map(line).collect::<String>());
    let table = Table::from_csv("t.csv", text.as_bytes()).unwrap();
    Source::new(Recipe::for_table("t.csv".as_ref(), "y"), table, None).unwrap()
}

fn in_order(header: &str, columns: &[Column]) -> Source {
    source(header, columns, &Vec::from_iter(0..ROWS))
}

fn divided(source: &Source) -> Divided {
    match &source.rule {
        rule if rule.is_by_time() => ByTime,
        rule if rule.is_in_blocks => InBlocks,
        _ => AtRandom,
    }
}

fn rngs() -> impl Iterator<Item = ChaCha8Rng> {
    SEEDS.map(ChaCha8Rng::seed_from_u64)
}

#[test]
fn a_dated_log_is_split_by_time_in_whatever_order_its_rows_stand() {
    for mut rng in rngs() {
        let [a, b, y] = [0.97; 3].map(|memory| spell(series(&mut rng, memory)));
        let mut shuffled = Vec::from_iter(0..ROWS);
        shuffled.shuffle(&mut rng);
        let mut gappy = dates(|row| row);
        gappy[7].clear();
        assert_eq!(divided(&in_order("when,a,y", &[gappy, a.clone(), y.clone()])), ByTime);
        for clock in [dates(|row| row), spell((0..ROWS).map(|row| 1_700_000_000 + row))] {
            let columns = [clock, a.clone(), b.clone(), y.clone()];
            for order in [Vec::from_iter(0..ROWS), Vec::from_iter((0..ROWS).rev()), shuffled.clone()] {
                let source = source("ts,a,b,y", &columns, &order);
                let split = source.split(0).unwrap();
                assert!(split.test.read_once().iter().all(|&row| order[row as usize] >= ROWS * 4 / 5));
                let prepared = source.prepare(split.train, split.validation).unwrap();
                assert_eq!(prepared.plan.names, ["a", "b"]);
            }
        }
    }
}

#[test]
fn a_duration_that_the_table_is_sorted_by_stays_an_input() {
    for mut rng in rngs() {
        let (mut times, a) = (series(&mut rng, 0.0), series(&mut rng, 0.0));
        times.sort_by(f32::total_cmp);
        let y = spell(times.iter().zip(&a).map(|(time, a)| time + 0.1 * a));
        let columns = [spell(&times), spell(&a), y];
        assert_eq!(divided(&in_order("Time (s),a,y", &columns)), ByTime);
        let source = in_order("curing_time,a,y", &columns);
        assert_eq!(divided(&source), InBlocks);
        let split = source.split(0).unwrap();
        assert_eq!(source.prepare(split.train, split.validation).unwrap().plan.names, ["curing_time", "a"]);
    }
}

#[test]
fn a_log_with_nothing_but_its_clock_to_go_by_says_so() {
    let y = spell(series(&mut ChaCha8Rng::seed_from_u64(0), 0.97));
    let source = in_order("when,site,y", &[dates(|row| row), spell([7; ROWS]), y]);
    let split = source.split(0).unwrap();
    let refusal = source.prepare(split.train, split.validation).map(drop).unwrap_err().to_string();
    assert!(refusal.contains(r#"but "when", which only tells the time"#), "{refusal}");
}

fn features(source: &Source) -> Vec<String> {
    let split = source.split(0).unwrap();
    source.prepare(split.train, split.validation).unwrap().plan.names
}

fn drift(rng: &mut ChaCha8Rng) -> Column {
    spell(series(rng, 0.0).iter().enumerate().map(|(row, noise)| row as f32 / 300.0 + 0.3 * noise))
}

#[test]
fn a_clock_is_known_by_its_values() {
    for mut rng in rngs() {
        let (noise, y) = (spell(series(&mut rng, 0.0)), drift(&mut rng));
        let mut running = |start: u64, steps: std::ops::Range<u64>| -> Vec<u64> {
            let mut now = start;
            Vec::from_iter((0..ROWS).map(|_| {
                now += rng.random_range(steps.clone());
                now
            }))
        };
        let (events, jittery) = (running(1_700_000_000, 1..5_000), running(0, 70..130));
        let unix = [1, 1_000, 1_000_000, 1_000_000_000].map(|unit| spell(events.iter().map(|second| second * unit)));
        let even = [
            spell(jittery),
            spell((0..ROWS).map(|row| format!("{:.2}", row as f32 / 60.0))),
            spell((0..ROWS).map(|row| 5_000 - row / 8)),
            spell((0..ROWS).map(|row| 10 + row + row / 100 * 500)),
        ];
        for clock in unix.iter().chain(&even) {
            let source = in_order("k,a,y", &[clock.clone(), noise.clone(), y.clone()]);
            assert_eq!((divided(&source), features(&source)), (ByTime, spell(["a"])), "{}", clock[9]);
            assert!(source.notes.concat().contains("pass --split random"), "{:?}", source.notes);
        }
        assert_eq!(features(&in_order("run_time,a,y", &[even[0].clone(), noise.clone(), y.clone()])), ["a"]);
        let columns = [even[1].clone(), unix[0].clone(), dates(|row| row), noise, y];
        assert_eq!(features(&in_order("hours,created,when,a,y", &columns)), ["a"]);

        let [a, y] = [0.97; 2].map(|memory| spell(series(&mut rng, memory)));
        let mut shuffled = Vec::from_iter(0..ROWS);
        shuffled.shuffle(&mut rng);
        let source = source("epoch_ms,hours,a,y", &[unix[1].clone(), even[1].clone(), a, y], &shuffled);
        assert_eq!((divided(&source), features(&source)), (ByTime, spell(["a"])));
    }
}

#[test]
fn a_sweep_keeps_its_input() {
    for mut rng in rngs() {
        let (noise, y) = (spell(series(&mut rng, 0.0)), drift(&mut rng));
        let volts = spell((0..ROWS).map(|row| row as f32 / 400.0));
        let alone = in_order("volts,y", &[volts.clone(), y.clone()]);
        assert!(divided(&alone) == AtRandom && alone.notes.concat().contains("--time"), "{:?}", alone.notes);

        let Source { mut recipe, table, .. } = in_order("volts,a,y", &[volts, noise.clone(), y.clone()]);
        recipe.split.by = SplitBy::Random;
        let stated = Source::new(recipe, table, None).unwrap();
        assert!(stated.rule.log.is_none() && features(&stated) == ["volts", "a"]);

        // Measurements that the table is sorted by, from many ties to none.
        for values in [50, 100, 300, 1_000, 3_000, 1_000_000] {
            let mut x = Vec::from_iter((0..ROWS).map(|_| rng.random_range(0..values)));
            x.sort_unstable();
            assert_eq!(divided(&in_order("x,a,y", &[spell(x), noise.clone(), y.clone()])), AtRandom, "{values}");
        }
    }
}

#[test]
fn a_clock_is_no_reason_without_a_slow_target() {
    for mut rng in rngs() {
        let [a, y] = [0.97, 0.0].map(|memory| spell(series(&mut rng, memory)));
        assert_eq!(divided(&in_order("when,a,y", &[dates(|row| row), a, y])), AtRandom);
    }
}

#[test]
fn machines_that_take_turns_are_told_apart() {
    for mut rng in rngs() {
        let mut take_turns = |machines: usize| {
            let values = series(&mut rng, 0.95);
            spell((0..ROWS).map(|row| values[row % machines * (ROWS / machines) + row / machines]))
        };
        let columns = [dates(|row| row / 3), spell((0..ROWS).map(|row| row % 3)), take_turns(3), take_turns(3)];
        assert_eq!(divided(&in_order("when,unit,a,y", &columns)), ByTime);
        assert_eq!(divided(&in_order("unit,a,y", &columns[1..])), InBlocks);
        // Whole machines are held out, which parts no neighbours.
        let columns = [dates(|row| row / 20), spell((0..ROWS).map(|row| row % 20)), take_turns(20), take_turns(20)];
        let source = in_order("when,pump_id,a,y", &columns);
        assert_eq!((divided(&source), source.rule.groups.count), (AtRandom, 20));
    }
}

#[test]
fn classes_that_were_recorded_one_after_another_are_split_in_blocks() {
    for mut rng in rngs() {
        let [a, b] = [0.9; 2].map(|memory| spell(series(&mut rng, memory)));
        let columns = [dates(|row| row), a, b, spell((0..ROWS).map(|row| row / 300))];
        for source in [in_order("when,a,b,y", &columns), in_order("a,b,y", &columns[1..])] {
            assert_eq!(divided(&source), InBlocks);
            let split = source.split(rng.random()).unwrap();
            for part in [split.train.to_vec(), split.validation.to_vec(), split.test.read_once().to_vec()] {
                assert_eq!(part.iter().map(|row| row / 300).collect::<HashSet<_>>().len(), 4);
                assert_eq!(part.iter().map(|row| row / 30).collect::<HashSet<_>>().len() * 30, part.len());
            }
        }
    }
}

#[test]
fn a_log_without_a_clock_is_split_in_blocks() {
    for (mut rng, memory) in rngs().zip([0.8, 0.99, 0.999].into_iter().cycle()) {
        let [a, b, y] = [memory; 3].map(|memory| series(&mut rng, memory));
        let source = in_order("a,b,y", &[&a, &b, &y].map(spell));
        assert_eq!((divided(&source), source.rule.groups.count), (InBlocks, 10), "{memory}");

        // What a device holds back, from the rows that it is given.
        let rows = Vec::from_iter(200..ROWS as u32);
        let labelled = Labelled { rows: rows.clone(), ..source.labelled };
        let rule = SplitRule::for_feedback(source.recipe, &source.table, &labelled, &[0, 1], &[], &mut Vec::new());
        let groups = rule.unwrap().groups;
        assert!(rows.iter().all(|&row| groups.of_row[row as usize] == row / 100 - 2), "{memory}");
    }
}

#[test]
fn a_sorted_table_is_no_log() {
    for (mut rng, noise) in rngs().zip([0.01, 0.2, 1.0].into_iter().cycle()) {
        let x = series(&mut rng, 0.0);
        let mut follow =
            |x: &[f32]| -> Vec<f32> { series(&mut rng, 0.0).iter().zip(x).map(|(e, x)| x + noise * e).collect() };
        let (z, y) = (follow(&x), follow(&x));
        let by = |key: &[f32]| {
            let mut order = Vec::from_iter(0..ROWS);
            order.sort_by(|&a, &b| key[a].total_cmp(&key[b]));
            order
        };
        for key in [&x, &y] {
            assert_eq!(divided(&source("x,z,y", &[&x, &z, &y].map(spell), &by(key))), AtRandom, "{noise}");
        }

        // Thirty kinds, each with a level of its own.
        let kind = |row: usize| row / 40;
        let levels: Vec<f32> = (0..ROWS).map(|row| x[kind(row)]).collect();
        let (kinds, z, y) = (spell((0..ROWS).map(|row| format!("k{}", kind(row)))), follow(&levels), follow(&levels));
        assert_eq!(divided(&in_order("kind,z,y", &[kinds.clone(), spell(&z), spell(&y)])), AtRandom, "{noise}");
        assert_eq!(divided(&in_order("a,z,y", &[spell(&y), spell(&z), kinds.clone()])), AtRandom, "{noise}");
        assert_eq!(divided(&in_order("when,z,y", &[dates(|row| row % 40), spell(&z), kinds])), AtRandom, "{noise}");
    }

    let factor = |period: usize, levels: usize| spell((0..ROWS).map(|row| row / period % levels));
    let y = spell((0..ROWS).map(|row| (row / 6 % 10 * (row / 60)) as f32 + (row % 6) as f32 / 7.0));
    assert_eq!(
        divided(&in_order("a,b,c,d,y", &[factor(1, 3), factor(3, 2), factor(6, 10), factor(60, 20), y])),
        AtRandom
    );
}
