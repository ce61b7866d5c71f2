//! The default model for a table: a student of trees and networks, trained again on all rows.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use emberling_data::{Recipe, Source};
use emberling_model::Checkpoint;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::generated::Generated;
use crate::harness::{command, emberling, number, run};

/// A table with this `header`, whose rows `row` makes from their index and a source of numbers from 0 to 1.
fn table(header: &str, rows: usize, row: impl Fn(usize, &mut dyn FnMut() -> f64) -> String) -> Generated {
    let (mut text, mut random) = (format!("{header}\n"), ChaCha8Rng::seed_from_u64(0));
    (0..rows).for_each(|index| _ = writeln!(text, "{}", row(index, &mut || random.random())));
    Generated::of(&text)
}

fn train(table: &Generated, flags: &str) -> Value {
    let mut train = command();
    run(train.arg("train").arg(table.path()).args(flags.split(' ')).arg("--json").arg("--out").arg(table.out())).json()
}

/// The lines that `score` gives for `rows` in int8, without the header.
fn score(table: &Generated, rows: &str) -> Vec<Vec<String>> {
    let data = table.out().join("new.csv");
    fs::write(&data, rows).unwrap();
    let scored = emberling!("score", table.out().join("model.ckpt"), "--precision", "int8", "--data", data);
    scored.text().lines().skip(1).map(|line| line.split(',').map(str::to_owned).collect()).collect()
}

fn checkpoint(folder: &Path) -> Checkpoint {
    Checkpoint::load(folder.join("model.ckpt")).unwrap()
}

fn mixed(rows: usize) -> Generated {
    table("a,b,kind,y", rows, |_, random| {
        let (a, b, kind) = (random(), random(), (random() * 4.0) as usize);
        let y = f64::from(a > 0.3) + b * b + [0.0, 0.5, -0.4, 0.1][kind] + 0.1 * random();
        format!("{a:.4},{b:.4},{},{y:.4}", ["oak", "ash", "elm", "yew"][kind])
    })
}

#[test]
fn the_written_recipe_repeats_the_run_on_any_number_of_threads() {
    let table = mixed(500);
    let found = train(&table, "--target y");
    assert!(found["refit"] == true && number(&found, "test.r2") > 0.95, "{found}");
    let again = table.out().join("again");
    emberling!("train", table.out().join("recipe.toml"), "--threads", "1", "--out", again).text();
    assert!(checkpoint(&again) == checkpoint(&table.out()));
}

#[test]
fn the_figures_are_those_of_the_measured_model_which_test_rows_do_not_touch() {
    let table = mixed(500);
    let refitted = train(&table, "--target y");
    let shipped = checkpoint(&table.out());
    let measured = train(&table, "--target y --no-refit");
    assert!(measured["refit"] == false && measured["test"] == refitted["test"]);
    let before = checkpoint(&table.out());
    assert_ne!(before.network, shipped.network);

    let source = Source::open(Recipe::for_table(&table.path(), "y")).unwrap();
    let mut lines = Vec::from_iter(fs::read_to_string(table.path()).unwrap().lines().map(str::to_owned));
    for &row in source.split(0).unwrap().test.read_once().iter() {
        lines[row as usize + 1] = format!("{},0.{row},elm,{}.5", 2 + row, row % 7);
    }
    fs::write(table.path(), lines.join("\n")).unwrap();
    assert_ne!(train(&table, "--target y --no-refit")["test"], measured["test"]);
    let after = checkpoint(&table.out());
    assert_eq!(after.provenance.recipe, before.provenance.recipe);
    assert!(Checkpoint { provenance: before.provenance.clone(), ..after } == before);
}

#[test]
fn the_shipped_model_knows_what_only_the_newest_rows_of_a_log_show() {
    let table = table("time,load,heater,watts", 900, |index, random| {
        let (load, heater) = (random(), u8::from(index > 740 && random() < 0.5));
        let time = format!("2024-03-01 {:02}:{:02}", index / 60, index % 60);
        format!("{time},{load:.3},{heater},{:.2}", 100.0 * load + 500.0 * f64::from(heater) + random())
    });
    let found = train(&table, "--target watts --time time");
    assert!(found["findings"].as_array().unwrap().iter().any(|finding| finding["kind"] == "drift"), "{found}");
    let answers = score(&table, "time,load,heater\n2024-03-02 00:00,0.5,0\n2024-03-02 00:01,0.5,1\n");
    for (answer, expected) in answers.iter().zip([50.0, 550.0]) {
        assert!((answer[0].parse::<f64>().unwrap() - expected).abs() < 25.0, "{answers:?}");
    }
}

#[test]
fn a_refit_does_not_inherit_the_calibration_for_a_change_that_it_has_seen() {
    let table = table("time,wear,mode,fault", 600, |index, random| {
        let (wear, mode) = (random(), u8::from(index >= 384));
        let is_faulty = wear + 0.2 * random() > 0.9 - 0.5 * f64::from(mode);
        format!("2024-03-01 {:02}:{:02},{wear:.3},{mode},{}", index / 60, index % 60, u8::from(is_faulty))
    });
    assert_eq!(train(&table, "--target fault --time time")["refit"], true);
    let answers = score(&table, "wear,mode\n0.6,0\n0.95,0\n0.1,1\n0.55,1\n");
    assert_eq!(Vec::from_iter(answers.iter().map(|line| &line[0])), ["0", "1", "0", "1"]);
}

#[test]
fn trees_tell_apart_levels_that_have_few_rows() {
    let table =
        table("kind,y", 240, |index, random| format!("k{},{:.2}", index % 8, (10 * (index % 8)) as f64 + random()));
    let trees = "trees = { share = 1, rate = 0.2, sizes = [{ count = 80, depth = 4 }] }";
    let teacher = format!("split.by = 'random'\n[distillation]\npieces = 1\nknots = 0\nmade_up_rows = 8000\n{trees}\n");
    assert!(number(&table.train("y", &teacher), "test.rmse") < 1.0);
    let recipe = table.path().with_file_name("recipe.toml");
    fs::write(&recipe, fs::read_to_string(&recipe).unwrap() + "features = ['knid']").unwrap();
    emberling!("train", recipe, "--out", table.out()).refused(&["\"knid\"", "\"kind\""]);
}

#[test]
fn rare_extremes_and_rare_gaps_stay_apart_in_int8() {
    let table = table("level,noise,state", 3_000, |index, random| {
        let (level, state) = match index % 150 {
            0 => (format!("{:.1}", 4_000.0 + 2_000.0 * random()), "surge"),
            50 => (format!("{:.2}", 40.0 + 20.0 * random()), "knock"),
            100 => (String::new(), "unplugged"),
            _ => (format!("{:.3}", 1.0 + random()), "calm"),
        };
        format!("{level},{:.3},{state}", random())
    });
    assert_eq!(train(&table, "--target state --split random --epochs 10")["precision"], "int8");
    let answers = score(&table, "level,noise\n1.5,0.5\n1.98,0.1\n50,0.5\n5000,0.5\n,0.5\n");
    assert_eq!(Vec::from_iter(answers.iter().map(|line| &line[0])), ["calm", "calm", "knock", "surge", "unplugged"]);
}

#[test]
fn several_numbers_are_predicted_and_measured_each_in_its_own_units() {
    let table = table("a,b,volts,ohms", 500, |index, random| {
        let (a, b) = (random(), random());
        let ohms = if index % 50 == 0 { String::new() } else { format!("{:.1}", 9_000.0 + 1_000.0 * a * b) };
        format!("{a:.4},{b:.4},{:.5},{ohms}", 0.01 * (a - b))
    });
    let found = train(&table, "--target volts,OHMS");
    assert_eq!((&found["targets"], &found["rows"]["test"]), (&serde_json::json!(["volts", "ohms"]), &98.into()));
    let rmse = |metrics: &Value, target: usize| number(&metrics["each"][target], "rmse");
    assert!(rmse(&found["test"], 0) < 4e-4 && (0.5..25.0).contains(&rmse(&found["test"], 1)), "{found}");
    let answer = &score(&table, "a,b\n0.75,0.4\n")[0];
    let [volts, ohms] = [0, 1].map(|at| answer[at].parse::<f64>().unwrap());
    assert!((volts - 0.0035).abs() < 4e-4 && (ohms - 9_300.0).abs() < 25.0, "{answer:?}");

    let model = table.out().join("model.ckpt");
    let measured = emberling!("eval", model, "--data", table.path(), "--json").json();
    assert!(measured["rows"] == 490 && rmse(&measured["metrics"], 1) < 25.0, "{measured}");
    emberling!("verify", model, "--board", "sim", "--data", table.path()).text();
    let counted = emberling!("drift", model, "--board", "sim", "--data", table.path(), "--json").json();
    assert!(counted["drifted"] == false && counted.to_string().contains("\"expected\":0"), "{counted}");
    let compared =
        emberling!("cv", table.path(), "--target", "volts,ohms", "--folds", "2", "--seeds", "1", "--json").json();
    assert!(number(&compared, "models.mlp.mean") > number(&compared, "models.linear.mean"), "{compared}");
    emberling!("train", table.path(), "--target", "volts,volts").refused(&["named twice"]);
    emberling!("train", mixed(100).path(), "--target", "y,kind").refused(&["\"kind\"", "must all be numbers"]);
}

#[test]
fn fit_drops_the_columns_that_say_least_and_its_recipe_repeats_the_run() {
    let table = Generated::new(500, 40, |x, noise| format!("{:.4}", x[7] * x[7] + x[31] + 0.05 * noise));
    let mut fit = command();
    fit.arg("fit").arg(table.path()).args("--target y --board mps2-an386 --flash 1500 --json --out".split(' '));
    let found = run(fit.arg(table.out())).json();
    assert!(number(&found, "image_bytes") <= 1_500.0 && number(&found, "test.r2") > 0.9, "{found}");
    let fitted = checkpoint(&table.out());
    assert!(["x7", "x31"].iter().all(|name| fitted.feature_names.contains(&(*name).to_owned())));
    let again = table.out().join("again");
    emberling!("train", table.out().join("recipe.toml"), "--out", again).text();
    assert!(checkpoint(&again).network == fitted.network);
}

#[test]
fn a_recipe_with_rounded_weights_ships_them_as_they_were_trained() {
    let table = mixed(400);
    let settings = "[training]\nweight_bits = 4\nepochs = 30\n";
    let found = table.train("y", settings);
    assert!(found["precision"] == "int4" && found["refit"] == false && number(&found, "test.r2") > 0.8, "{found}");
    assert_eq!(emberling!("inspect", table.out().join("model.ckpt"), "--json").json()["precision"], "int4");
}

#[test]
fn every_core_gives_the_hosts_bits_for_pieces() {
    let table = mixed(300);
    train(&table, "--target y --no-refit --epochs 2");
    for board in ["microbit", "mps2-an386", "riscv32"] {
        for precision in ["int8", "f32"] {
            let model = table.out().join("model.ckpt");
            let verified = emberling!(
                "verify",
                model,
                "--board",
                board,
                "--precision",
                precision,
                "--data",
                table.path(),
                "--json"
            );
            assert_eq!(verified.json()["mismatches"], 0, "{board} {precision}");
        }
    }
}
