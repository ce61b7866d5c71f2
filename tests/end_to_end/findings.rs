//! Each finding, provoked by training, and sound runs that raise none.

use emberling_table::datasets::Dataset;
use serde_json::{Value, json};

use crate::generated::{Generated, mixes};
use crate::harness::{emberling, number, real_data, trained};

pub fn finding_kinds(result: &Value) -> Vec<&str> {
    result["findings"].as_array().unwrap().iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

/// Trains, and gives the message of the finding of this kind.
#[track_caller]
fn provoke(kind: &str, table: &Generated, target: &str, settings: &str) -> String {
    let summary = table.train(target, settings);
    let place = finding_kinds(&summary).iter().position(|found| *found == kind);
    let finding = &summary["findings"][place.unwrap_or_else(|| panic!("no {kind} in {summary}"))];
    assert!(!finding["remedy"].as_str().unwrap().is_empty());
    assert!(std::fs::read_to_string(table.out().join("report.html")).unwrap().contains(&format!("<h3>{kind}</h3>")));
    finding["message"].as_str().unwrap().to_owned()
}

#[test]
fn a_target_of_noise_is_no_better_than_the_baseline() {
    let table = Generated::new(500, 4, |_, noise| format!("{noise:.3}"));
    provoke("no-better-than-baseline", &table, "y", "");
}

#[test]
fn crushed_weights_collapse() {
    let table = Generated::new(500, 4, |x, _| format!("{:.3}", x[0] + x[1]));
    provoke("collapsed", &table, "y", "training = { rate = 0.01, weight_decay = 10, batch = 32, epochs = 30 }");
}

#[test]
fn siblings_split_at_random_leak() {
    let message = provoke("leaky-split", &Generated::of(&mixes::table(80)), "strength", "split.by = 'random'");
    assert!(message.contains("\"age\""), "{message}");
}

#[test]
fn a_log_leaks_only_if_it_is_split_at_random() {
    // The inputs say where in the log a row lies, and nothing about the target.
    let line = |row: u32| {
        let [a, b, c, y] = [31.0, 47.0, 73.0, 19.0].map(|period| (f64::from(row) / period).sin());
        format!("{},{a:.4},{b:.4},{c:.4},{y:.4}\n", 1_700_000_000 + row)
    };
    let dated = "timestamp,a,b,c,y\n".to_owned() + &(0..600).map(line).collect::<String>();
    let undated: String = dated.split_inclusive('\n').map(|line| line.split_once(',').unwrap().1).collect();
    for (log, seen, safe) in [(dated, "close in \"timestamp\"", "by time"), (undated, "like a log", "in blocks")] {
        let table = Generated::of(&log);
        assert!(provoke("leaky-split", &table, "y", "split.by = 'random'").contains(seen));
        let (leaky, default) = (table.train("y", "split.by = 'random'"), table.train("y", ""));
        assert!(default["notes"].to_string().contains(safe) && !finding_kinds(&default).contains(&"leaky-split"));
        assert!(number(&default, "test.rmse") > 3.0 * number(&leaky, "test.rmse"), "{default} {leaky}");

        let cv = emberling!("cv", table.path(), "--target", "y", "--seeds", "1", "--epochs", "2", "--json");
        assert!(cv.stderr.contains(safe) && !finding_kinds(&cv.json()).contains(&"leaky-split"), "{}", cv.stderr);
        assert_eq!(cv.stderr.contains("Left out \"timestamp\": it tells the time"), safe == "by time");
    }
}

#[test]
fn engines_that_are_learned_by_heart_are_memorized_groups() {
    let line = |row: u32| {
        let engine = row * 7 % 30;
        format!("{engine},{:.3},{}\n", f64::from(row).sin(), engine * engine % 7 < 2)
    };
    let table = Generated::of(&("engine,a,y\n".to_owned() + &(0..600).map(line).collect::<String>()));
    let train = |flag| {
        emberling!(
            "train",
            table.path(),
            "--target",
            "y",
            flag,
            "engine",
            "--epochs",
            "5",
            "--out",
            table.out(),
            "--json"
        )
        .json()
    };
    let known = train("--category");
    assert!(finding_kinds(&known).contains(&"memorized-groups"), "{known}");
    assert!(known["findings"].to_string().contains("ROC-AUC is 1.000 on known ones"), "{known}");
    for flag in ["--group", "--keep"] {
        assert!(!finding_kinds(&train(flag)).contains(&"memorized-groups"), "{flag}");
    }
}

#[test]
fn a_code_for_no_value_is_a_wild_target() {
    let table = Generated::new(400, 3, |x, noise| format!("{:.3}", if noise > 0.97 { -999.0 } else { x[0] + x[1] }));
    assert!(provoke("wild-target", &table, "y", "").contains("table.csv, line"));
    assert_eq!(table.train("y", "data.dialect.missing = ['-999']")["findings"], json!([]));
}

#[test]
fn a_column_that_is_filled_in_afterwards_leaks_the_target() {
    let line = |row: u32| {
        let reason = ["price", "moved", "", "", "", "", ""][(row * row / 7 % 7) as usize];
        format!("{:.3},{reason},{}\n", f64::from(row).sin(), !reason.is_empty())
    };
    let table = Generated::of(&("usage,reason,left\n".to_owned() + &(0..400).map(line).collect::<String>()));
    let message = provoke("target-leak", &table, "left", "training = { rate = 0.01, epochs = 30 }");
    assert!(message.starts_with("The column \"reason\""), "{message}");
}

#[test]
fn inputs_in_their_own_units_are_unscaled() {
    let message = provoke("unscaled-inputs", &Generated::of(&mixes::table(80)), "strength", "inputs.scale = false");
    assert!(message.contains("\"gravel\"") && message.contains("\"plasticizer\""), "{message}");
}

#[test]
fn too_high_a_rate_is_unstable() {
    let table = Generated::new(500, 4, |x, _| format!("{:.3}", x[0] + x[1]));
    provoke("unstable", &table, "y", "training = { optimizer = 'sgd', rate = 3, epochs = 60 }");
}

#[test]
fn many_inputs_on_few_rows_overfit() {
    let table = Generated::new(300, 100, |x, noise| (x[..4].iter().sum::<f64>() + noise > 0.0).to_string());
    provoke("overfit", &table, "y", "");
}

#[test]
fn the_three_recipes_raise_none() {
    for model in [Dataset::Churn, Dataset::Fashion, Dataset::Concrete].into_iter().filter_map(trained) {
        assert_eq!(model.summary["findings"], json!([]), "{}", model.folder.display());
    }
}

#[test]
fn concrete_raises_none_at_other_seeds() {
    let Some(data) = real_data(Dataset::Concrete) else { return };
    for seed in ["1", "2", "3", "4"] {
        let out = tempfile::tempdir().unwrap();
        let run = emberling!("train", "concrete", "--data", data, "--seed", seed, "--out", out.path(), "--json");
        assert_eq!(run.json()["findings"], json!([]), "seed {seed}");
    }
}

#[test]
fn a_log_that_moves_on_has_drifted_and_is_not_overfit() {
    // From the day and a reading, the value of `valve` and the target.
    type Rule = fn(f64, f64) -> (f64, f64);
    let logs: [(Rule, Option<&str>); 4] = [
        (|day, a| if day > 400.0 && a > 0.0 { (1.0, a + 4.0) } else { (0.0, a) }, Some("\"valve\" is not 0")),
        (|day, a| (day / 100.0 + (day * 2.3).sin() / 2.0, a + day / 100.0), Some("outside its training range")),
        (|day, a| ((day * 2.3).sin(), if day > 480.0 { -a } else { a }), Some("no longer go with")),
        (|day, a| ((day * 2.3).sin(), a + (day * 2.3).sin()), None),
    ];
    for (rule, cause) in logs {
        let line = |day: u32| {
            let (a, noise) = (f64::from(day * day).sin(), f64::from(day * day + 7 * day).cos() / 10.0);
            let (valve, y) = rule(day.into(), a);
            format!("{},{a:.3},{valve:.3},{:.3}\n", 1_700_000_000 + day * 86_400, y + noise)
        };
        let table = Generated::of(&("time,a,valve,y\n".to_owned() + &(0..600).map(line).collect::<String>()));
        let summary = table.train("y", "split.by = { time = 'time' }\ntraining.epochs = 20");
        let kinds = finding_kinds(&summary);
        assert_eq!((kinds.contains(&"drift"), kinds.contains(&"overfit")), (cause.is_some(), false), "{summary}");
        let findings = summary["findings"].as_array().unwrap();
        let drift = findings.iter().find(|finding| finding["kind"] == "drift");
        assert!(
            drift.zip(cause).is_none_or(|(it, cause)| it["message"].as_str().unwrap().contains(cause)),
            "{summary}"
        );
    }
}

#[test]
fn a_good_sensor_is_not_called_a_copy() {
    let train = |rule: fn(&[f64], f64) -> String| Generated::new(1_500, 2, rule).train("y", "training.epochs = 5");
    let kinds = |summary: Value| finding_kinds(&summary).join(" ");
    assert_eq!(kinds(train(|x, noise| (x[0] + 0.02 * noise > 0.3).to_string())), "dominant-input");
    assert_eq!(kinds(train(|x, noise| format!("{:.4}", x[0] + 0.05 * noise))), "dominant-input");
    assert_eq!(kinds(train(|x, _| format!("{:.2}", 32.0 + 18.0 * x[0]))), "target-leak");
}
