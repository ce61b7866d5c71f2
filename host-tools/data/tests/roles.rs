//! What each column is taken for, what overrules that, and what the written recipe keeps of it.

use emberling_data::recipe::{InputKind, SplitBy};
use emberling_data::{Doubt, Prepared, Recipe, Source, SplitRule};
use emberling_table::Table;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// A table whose lines are made from the row's number and three numbers from 0 to 1.
fn table(header: &str, rows: usize, line: impl Fn(usize, [f32; 3]) -> String) -> Table {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let lines: String = (0..rows).map(|row| line(row, [(); 3].map(|()| rng.random())) + "\n").collect();
    Table::from_csv("t.csv", format!("{header}\n{lines}").as_bytes()).unwrap()
}

fn prepare(source: &Source) -> Prepared {
    let split = source.split(0).unwrap();
    source.prepare(split.train, split.validation).unwrap()
}

/// Also checks that the written recipe states its split, and gives the same rows and features.
#[track_caller]
fn run(table: &Table, edit: impl Fn(&mut Recipe)) -> (Source, Prepared) {
    let mut recipe = Recipe::for_table("t.csv".as_ref(), "y");
    edit(&mut recipe);
    let source = Source::new(recipe, table.clone(), None).unwrap();
    let prepared = prepare(&source);
    let written = Recipe::parse("written", &prepared.recipe(&source).to_toml(&[]).unwrap()).unwrap();
    assert_ne!(written.split.by, SplitBy::Auto);
    let again = prepare(&Source::new(written, table.clone(), None).unwrap());
    assert!(again.plan.bytes == prepared.plan.bytes && again.train_rows[..] == prepared.train_rows[..]);
    (source, prepared)
}

fn features(table: &Table, edit: impl Fn(&mut Recipe)) -> Vec<String> {
    run(table, edit).1.plan.names
}

fn doubts(table: &Table) -> Vec<Doubt> {
    let (source, prepared) = run(table, |_| ());
    source.doubts(&prepared.train_rows)
}

/// From 0 to 1, and unrelated to the next key's.
fn effect(key: usize) -> f32 {
    ChaCha8Rng::seed_from_u64(key as u64).random()
}

#[test]
fn a_data_frame_s_index_is_no_input() {
    for (name, step) in [("", 3), ("__index_level_0__", 3), ("Unnamed: 0.1", 3), ("X", 1)] {
        let line = |row: usize, [a, ..]: [f32; 3]| format!("{},{a},{}", row * 7 % 300 * step, row * 7 % 300 / 150);
        assert_eq!(features(&table(&format!("{name},a,y"), 300, line), |_| ()), ["a"], "{name}");
    }
}

#[test]
fn readings_that_look_like_ids_are_inputs() {
    type Spelling = fn(i32) -> String;
    let cells: [(&str, Spelling); 3] =
        [("Id_mA", |n| n.to_string()), ("id", |n| (-n).to_string()), ("adc", |n| format!("{n:#06x}"))];
    for (name, cell) in cells {
        let line = |_, [a, b, _]: [f32; 3]| format!("{},{b},{}", cell((4_000.0 * a) as i32), a + b);
        assert_eq!(features(&table(&format!("{name},b,y"), 300, line), |_| ()), [name, "b"]);
    }
}

#[test]
fn a_count_or_a_clock_is_left_out_with_a_flag_that_brings_it_back() {
    for (name, start) in [("cycle", 1), ("dose", 50), ("time", 50)] {
        let table =
            table(&format!("{name},a,y"), 400, |row, [a, ..]| format!("{},{a},{}", row + start, row as f32 + a));
        let (source, prepared) = run(&table, |_| ());
        assert!(prepared.plan.names == ["a"] && prepared.notes(&source).concat().contains(&format!("--keep {name:?}")));

        let (kept, with) = run(&table, |recipe| recipe.inputs.keep = vec![name.to_owned()]);
        assert!(with.plan.names == [name, "a"] && kept.rule.chosen == SplitBy::Related, "{:?}", kept.notes);
        let added = features(&table, |recipe| {
            *recipe = prepared.recipe(&source);
            recipe.inputs.keep = vec![name.to_owned()];
        });
        assert_eq!(added, ["a", name]);
    }
}

#[test]
fn numbers_are_a_category_if_their_order_means_nothing_or_if_asked() {
    let of = |rule: fn(usize) -> f32| {
        table("code,a,y", 900, |_, [code, a, _]| {
            let code = (30.0 * code) as usize;
            format!("{},{a},{}", 100 + code, rule(code) + 0.3 * a)
        })
    };
    assert_eq!(features(&of(effect), |_| ()).len(), 31);
    assert_eq!(features(&of(effect), |recipe| recipe.inputs.keep = vec!["code".to_owned()]), ["code", "a"]);
    for smooth in [|_| 0.0, |code| code as f32, |code| (code as f32 / 2.0).sin(), |code| f32::from(code > 11)] {
        assert_eq!(features(&of(smooth), |_| ()), ["code", "a"]);
    }
    let (source, prepared) = run(&of(|_| 0.0), |_| ());
    for start in [Recipe::for_table("t.csv".as_ref(), "y"), prepared.recipe(&source)] {
        let names = features(&source.table, |recipe| {
            *recipe = start.clone();
            recipe.inputs.category = vec!["code".to_owned()];
        });
        assert!(names.len() == 31 && !names.contains(&"code".to_owned()), "{names:?}");
    }
}

#[test]
fn held_out_rows_do_not_make_a_category() {
    let of = |telling: &[u32]| {
        table("code,a,y", 2_000, |row, [code, a, noise]| {
            let code = (20.0 * code) as usize;
            format!("{code},{a},{}", if telling.contains(&(row as u32)) { 50.0 * effect(code) } else { noise })
        })
    };
    let split = run(&of(&[]), |_| ()).0.split(0).unwrap();
    let kind = |rows: &[u32]| run(&of(rows), |_| ()).0.recipe.inputs.columns.unwrap()[0].kind;
    assert_eq!([kind(&split.train), kind(&split.test.read_once())], [InputKind::Category, InputKind::Number]);
}

#[test]
fn spellings_stay_apart_only_if_they_mean_different_things() {
    for spellings in [["mW", "MW", "kW"], ["1.1", "1.10", "2b"]] {
        let of =
            |telling| table("c,a,y", 600, |row, [a, ..]| format!("{},{a},{}", spellings[row % 3], row % 3 == telling));
        let (_, prepared) = run(&of(1), |_| ());
        let place = prepared.plan.names.iter().position(|name| *name == format!("c = {}", spellings[1])).unwrap();
        let rows = prepared.train.features.chunks(4).zip(prepared.train_rows.iter());
        assert!(rows.into_iter().all(|(features, row)| (features[place] > 0.0) == (row % 3 == 1)));
        assert_eq!(features(&of(2), |_| ()), ["c", "a"]);
    }
    let classes = |class: fn([f32; 3]) -> usize| {
        let (source, _) =
            run(&table("a,b,y", 600, |_, x| format!("{},{},{}", x[0], x[1], ["Aa", "AA", "b"][class(x)])), |_| ());
        source.labelled.targets.labels().unwrap().iter().max().unwrap() + 1
    };
    assert_eq!(classes(|[a, ..]| (3.0 * a) as usize), 3);
    assert_eq!(classes(|[a, _, typing]| if a > 0.6 { 2 } else { usize::from(typing > 0.5) }), 2);
}

#[test]
fn na_among_initials_is_a_class() {
    let (source, _) = run(&table("a,y", 90, |row, [a, ..]| format!("{a},{}", ["EU", "NA", "AS"][row % 3])), |_| ());
    assert!(source.labelled.rows.len() == 90 && source.classes() == ["AS", "EU", "NA"]);
}

#[test]
fn many_levels_are_kept_if_they_matter_and_named_if_not() {
    let of = |weight: f32| {
        table("site,a,y", 6_000, |row, [a, ..]| format!("s{},{a},{}", row % 250, a + weight * effect(row % 250)))
    };
    let sites = |names: Vec<String>| names.iter().filter(|name| name.starts_with("site")).count();
    assert_eq!(sites(features(&of(1.0), |_| ())), 250);
    let (source, prepared) = run(&of(0.0), |_| ());
    assert!(sites(prepared.plan.names.clone()) == 100 && prepared.notes(&source).concat().contains("150 of \"site\""));
    assert_eq!(sites(features(&of(0.0), |recipe| recipe.inputs.keep = vec!["site".to_owned()])), 250);
}

#[test]
fn groups_that_are_learned_by_heart_are_doubted() {
    let of = |is_by_heart: bool| {
        table("unit,a,b,y", 1_000, |row, [a, b, _]| {
            let (unit, b) = (row * 7 % 40, effect(row * 7 % 40) + 0.01 * b);
            format!("u{unit},{a},{b},{}", if is_by_heart { effect(unit + 99) } else { b } > 0.5)
        })
    };
    let [Doubt::Groups { column, known, new }] = &doubts(&of(true))[..] else { panic!() };
    assert!(column == "unit" && known.value > 0.95 && new.value < 0.7, "{known:?} {new:?}");
    assert_eq!(doubts(&of(false)), []);
}

#[test]
fn an_id_or_a_target_that_may_be_a_category_is_doubted() {
    let sensors = |weight: f32| {
        table("probe_id,a,y", 600, |row, [a, ..]| format!("{},{a},{}", row % 6, a + weight * effect(row % 6)))
    };
    assert!(
        matches!(&doubts(&sensors(5.0))[..], [Doubt::Id { with, without, .. }] if with.value > 0.9 && without.value < 0.5)
    );
    assert_eq!(doubts(&sensors(0.0)), []);
    assert_eq!(features(&sensors(5.0), |recipe| recipe.inputs.keep = vec!["probe_id".to_owned()]).len(), 7);

    let codes = table("a,b,y", 1_000, |_, [a, b, noise]| {
        let cell = (4.0 * a + 0.2 * noise) as usize % 4 * 4 + (4.0 * b) as usize;
        format!("{a},{b},{}", cell * 7 % 16)
    });
    assert_eq!(doubts(&codes), [Doubt::Classes(16)]);
    assert_eq!(
        doubts(&table("a,b,y", 1_000, |_, [a, b, noise]| format!("{a},{b},{}", (8.0 * (a + b) + noise).round()))),
        []
    );
}

#[test]
fn a_table_that_is_sorted_by_its_target_in_stretches_is_no_log() {
    let price = |row: usize| (row % 150) as f32 / 150.0 + [0.0, 2.0, 1.0, 3.0, 0.5, 2.5, 1.5, 3.5][row / 150];
    let sorted = table("a,b,y", 1_200, |row, [a, b, _]| {
        format!("{},{},{}", price(row) + 0.3 * a, price(row) - 0.3 * b, price(row))
    });
    assert_eq!(run(&sorted, |_| ()).0.rule.chosen, SplitBy::Related);
    // Here the inputs say where a row lies, and nothing more.
    let wave = |row: usize, period: f32| (row as f32 / period).sin();
    let log = table("a,b,c,y", 1_200, |row, _| {
        format!("{},{},{},{}", wave(row, 31.0), wave(row, 47.0), wave(row, 73.0), price(row))
    });
    assert_eq!(run(&log, |_| ()).0.rule.chosen, SplitBy::Blocks);
}

#[test]
fn a_recorded_clock_may_have_gaps_and_its_feedback_one_moment() {
    let of = |step: usize| {
        table("ts,a,y", 400, |row, [a, ..]| {
            let time = if row == 9 { String::new() } else { (1_700_000_000 + row * step).to_string() };
            format!("{time},{a},{}", (row as f32 / 30.0).sin())
        })
    };
    let (source, prepared) = run(&of(3_600), |_| ());
    let recipe = prepared.recipe(&source);
    assert_eq!(recipe.split.by, SplitBy::Time("ts".to_owned()));
    assert!(
        SplitRule::for_feedback(recipe, &of(0), &source.labelled, &[1], &[], &mut Vec::new()).unwrap().is_in_blocks
    );
}
