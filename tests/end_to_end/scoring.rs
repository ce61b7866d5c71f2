//! `score`.

use emberling::Head;
use emberling_model::{Checkpoint, NamedHead};
use emberling_table::datasets::Dataset;

use crate::customers::{Rows, column, customers, numbers, parse, run_on, run_on_bytes, score, set, without};
use crate::generated::Generated;
use crate::harness::{self, emberling, look_alike, number, trained};

#[test]
fn scores_come_in_input_order_on_any_number_of_threads() {
    let rows = customers(6_000);
    let scores = score(&rows, &["--threads", "5"]);
    assert_eq!(scores[0], ["customerID", "prediction", "probability", "flags"]);
    assert_eq!(column(&scores, "customerID"), column(&rows, "customerID"));
    assert_eq!(scores, score(&rows, &["--threads", "1"]));
}

#[test]
fn over_the_churn_table_the_mean_probability_is_the_churn_rate() {
    let Some(model) = trained(Dataset::Churn) else { return };
    let scores = parse(emberling!("score", model.checkpoint, "--data", model.data).text());
    let table = parse(&std::fs::read_to_string(&model.data).unwrap());
    let rate = column(&table, "Churn").iter().filter(|&&label| label == "Yes").count() as f64 / 7_043.0;
    let mean = numbers(&scores, "probability").iter().sum::<f64>() / 7_043.0;
    assert_eq!(scores.len(), 7_044);
    assert!((mean - rate).abs() <= 0.03, "mean {mean}, rate {rate}");
}

#[test]
fn the_prediction_keeps_the_recipe_s_threshold_unless_one_is_given() {
    let rows = customers(300);
    let says_yes = |scores: &Rows| column(scores, "prediction").iter().map(|&label| label == "Yes").collect::<Vec<_>>();
    let usual = score(&rows, &["--logits"]);
    assert_eq!(says_yes(&usual), numbers(&usual, "logit0").iter().map(|&logit| logit > 0.0).collect::<Vec<_>>());

    let eager = score(&rows, &["--threshold", "0.15"]);
    assert_eq!(
        says_yes(&eager),
        numbers(&usual, "probability").iter().map(|&chance| chance >= 0.15).collect::<Vec<_>>()
    );
    assert_ne!(says_yes(&eager), says_yes(&usual));
    assert_eq!(run_on("score", &rows, &["--threshold", "15"]).code, Some(2));
}

#[test]
fn what_was_missing_in_training_is_missing_in_every_later_table() {
    let folder = tempfile::tempdir().unwrap();
    let [marked, blank, model, image] =
        ["marked.csv", "blank.csv", "model.ckpt", "model.emb"].map(|name| folder.path().join(name));
    for (path, gap) in [(&marked, "-999"), (&blank, "")] {
        let heat = |row: usize| if row.is_multiple_of(5) { gap.to_owned() } else { (row * 7 % 53).to_string() };
        let lines = (0..300).map(|row| format!("{},{},{}\n", heat(row), row * 3 % 41, row * 7 % 53 + row * 3 % 41));
        std::fs::write(path, format!("heat,load,wear\n{}", lines.collect::<String>())).unwrap();
    }
    let flags = ["--target", "wear", "--missing", "-999", "--epochs", "3", "--backend", "cpu", "--out"];
    harness::run(harness::command().arg("train").arg(&marked).args(flags).arg(folder.path())).text();

    for command in [&["score"][..], &["score", "--missing", "none"], &["eval"], &["drift", "--board", "sim"]] {
        let [marked, blank] = [&marked, &blank]
            .map(|data| harness::run(harness::command().args(command).arg(&model).arg("--data").arg(data)).stdout);
        assert!(!marked.is_empty() && marked == blank, "{command:?}: {marked} against {blank}");
    }
    assert!(emberling!("score", model, "--data", marked).text().contains("missing: heat"));
    let respelled = folder.path().join("respelled.csv");
    std::fs::write(&respelled, "heat,load\n(999),20\n,20\n").unwrap();
    assert_eq!(emberling!("score", model, "--data", respelled).text().matches("missing: heat").count(), 2);
    emberling!("export", model, "--board", "sim", "--force", "--out", image).text();
    assert_eq!(emberling!("score", image, "--data", marked).text(), emberling!("score", model, "--data", blank).text());
}

#[test]
fn top_is_the_start_of_the_sorted_list() {
    let rows = customers(3_000);
    let mut sorted = score(&rows, &["--logits"]);
    sorted[1..].sort_by(|a, b| b[3].parse::<f64>().unwrap().total_cmp(&a[3].parse().unwrap()));
    assert_eq!(score(&rows, &["--logits", "--top", "25"]), sorted[..26]);
    assert_eq!(score(&rows, &["--logits", "--top", "5000"]), sorted);

    let unnamed = score(&without(&rows, "customerID"), &["--top", "1"]);
    assert_eq!(rows[numbers(&unnamed, "line")[0] as usize - 1][0], sorted[1][0]);
}

#[test]
fn top_tells_apart_answers_that_round_to_one_number() {
    let binary = |x: &[f64], _| (x[0] > x[1]).to_string();
    let classes = |x: &[f64], _| ["low", "middle", "high"][(1.5 * (x[0] + 1.0)) as usize].to_owned();
    for (table, head) in [
        (Generated::new(300, 2, binary), Head::Binary { threshold: 0.0, slope: 1e4, offset: 0.0 }),
        (Generated::new(300, 2, binary), Head::Regression { mean: 1e12, deviation: 1.0 }),
        (Generated::new(300, 2, classes), Head::Classes { slope: 1e4 }),
    ] {
        table.train("y", "training = { epochs = 5, rate = 1e-2 }");
        let (path, data) = (table.out().join("model.ckpt"), table.path());
        let trained = Checkpoint::load(&path).unwrap();
        Checkpoint { heads: vec![NamedHead { head, labels: Vec::new(), ..trained.heads[0].clone() }], ..trained }
            .save(&path)
            .unwrap();

        // The one output, or the lead of the largest over the next.
        let leads = |scores: Rows| {
            let first = scores[0].iter().position(|name| name == "logit0").unwrap();
            let lead = |row: &Vec<String>| {
                let mut logits: Vec<f64> = row[first..row.len() - 1].iter().map(|it| it.parse().unwrap()).collect();
                logits.sort_by(|a, b| b.total_cmp(a));
                logits[0] - logits.get(1).unwrap_or(&0.0)
            };
            scores[1..].iter().map(lead).collect::<Vec<_>>()
        };
        let mut all = leads(parse(emberling!("score", path, "--data", data, "--logits").text()));
        all.sort_by(|a, b| b.total_cmp(a));
        let top = parse(emberling!("score", path, "--data", data, "--logits", "--top", "3").text());
        assert_eq!(leads(top), all[..3], "{head:?}");
    }
}

#[test]
fn an_empty_record_keeps_its_line_where_order_is_the_only_key() {
    let (named, flags) = (customers(3), ["--logits"]);
    // The longer run of empty records fills whole blocks of the file.
    for (run, board) in [(1, &["--board", "sim"][..]), (40_000, &[])] {
        let with_gaps = |rows: &Rows| {
            let empty = vec![vec![String::new(); rows[0].len()]; run];
            [&rows[..2], &empty, &rows[2..], &empty].concat()
        };
        let (rows, flags) = (without(&named, "customerID"), [&flags, board].concat());
        let (plain, empty) = (score(&rows, &flags), ["", "", "", "empty"].map(str::to_owned).to_vec());
        assert!(score(&with_gaps(&rows), &flags) == [&plain[..2], &vec![empty; run], &plain[2..]].concat());
        assert_eq!(score(&with_gaps(&named), &flags), score(&named, &flags));
        assert_eq!(score(&with_gaps(&rows), &["--top", "9"]).len(), 4);
    }
}

#[test]
fn a_board_gives_the_host_s_output() {
    let mut rows = customers(100);
    set(&mut rows, 1, "Contract", "Weekly");
    assert_eq!(score(&rows, &["--logits", "--board", "sim"]), score(&rows, &["--logits"]));
}

#[test]
fn a_file_as_a_european_spreadsheet_saves_it_gives_the_same_scores() {
    let rows = customers(50);
    let respell = |cell: &String| {
        if cell.contains('-') { cell.clone() } else { format!(" {}", cell.to_uppercase().replace('.', ",")) }
    };
    let lines = rows.iter().map(|row| row.iter().rev().map(respell).collect::<Vec<_>>().join(";") + "\r\n");
    let text = format!("\u{feff}Kunden\r\n\r\n{}", lines.collect::<String>());
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(parse(run_on_bytes("score", &utf16, &[]).text()), score(&rows, &[]));
}

#[test]
fn standard_input_is_a_table_too() {
    let model = look_alike();
    let input = std::fs::File::open(&model.data).unwrap();
    let piped = harness::run(harness::command().arg("score").arg(&model.checkpoint).args(["--data", "-"]).stdin(input));
    assert_eq!(piped.text(), emberling!("score", model.checkpoint, "--data", model.data).text());
}

#[test]
fn unusual_values_are_scored_and_flagged() {
    let mut rows = customers(1);
    rows.extend(vec![rows[1].clone(); 4]);
    set(&mut rows, 2, "tenure", "");
    set(&mut rows, 2, "gender", "N/A");
    set(&mut rows, 3, "Contract", "Weekly");
    set(&mut rows, 4, "tenure", "1e9");
    set(&mut rows, 5, "tenure", "1e12");
    let scores = score(&rows, &[]);
    assert_eq!(column(&scores, "flags")[..4], ["", "missing: gender, tenure", "unknown: Contract", "clipped: tenure"]);
    assert_eq!(scores[4], scores[5]);
}

#[test]
fn a_bad_table_is_refused_with_its_cause_and_no_output() {
    let rows = customers(20);
    let changed = |row, name, value| {
        let mut rows = rows.clone();
        set(&mut rows, row, name, value);
        rows
    };
    let cases: [(Rows, &[&str]); 5] = [
        (changed(0, "tenure", "tenur"), &["no column \"tenure\"", "\"tenur\""]),
        (rows.iter().map(|row| row[..8].to_vec()).collect(), &["has 8 columns", "reads 19"]),
        (changed(11, "tenure", "n/a months"), &["line 12", "column \"tenure\"", "\"n/a months\" is not a number"]),
        (changed(3, "MonthlyCharges", "NaN"), &["line 4", "\"MonthlyCharges\"", "\"NaN\""]),
        (changed(3, "MonthlyCharges", "inf"), &["line 4", "\"inf\""]),
    ];
    for (rows, words) in cases {
        for command in ["score", "eval"] {
            let run = run_on(command, &rows, &[]);
            run.refused(words);
            assert_eq!(run.stdout, "");
        }
    }
    emberling!("score", look_alike().checkpoint, "--data", "absent.csv").refused(&["cannot read absent.csv"]);
}

#[test]
fn an_ambiguous_file_is_scored_once_the_flag_settles_it() {
    let mut rows = customers(1);
    set(&mut rows, 1, "MonthlyCharges", "70");
    set(&mut rows, 1, "TotalCharges", "1234");
    let clean = score(&rows, &[]);
    set(&mut rows, 1, "TotalCharges", "1,234");
    run_on("score", &rows, &[]).refused(&["line 2", "\"1,234\"", "--decimal point"]);
    assert_eq!(score(&rows, &["--decimal", "point"]), clean);
}

#[test]
fn an_id_that_looks_like_a_formula_stays_text() {
    let ids = ["=1+1", "+49 30", "-2+3", "@SUM(A1)", "=HYPERLINK(\"x\",\"y\")", "-17", "a;=1", "plain"];
    let mut rows = customers(ids.len());
    ids.iter().enumerate().for_each(|(row, id)| set(&mut rows, row + 1, "customerID", id));
    let run = run_on("score", &rows, &["--logits"]);
    let scores = parse(run.text());
    let expected = ["'=1+1", "'+49 30", "'-2+3", "'@SUM(A1)", "'=HYPERLINK(\"x\",\"y\")", "-17", "a;=1", "plain"];
    assert_eq!(column(&scores, "customerID"), expected);
    assert!(run.stdout.contains("\"a;=1\""));
    assert!(numbers(&scores, "logit0").iter().any(|&logit| logit < 0.0));
}

#[test]
fn a_regression_is_scored_in_the_target_s_units() {
    let Some(model) = trained(Dataset::Concrete) else { return };
    let scores = parse(emberling!("score", model.checkpoint, "--data", model.data).text());
    assert_eq!(scores[0], ["prediction", "flags"]);
    let mean = numbers(&scores, "prediction").iter().sum::<f64>() / 1_030.0;
    assert!((mean - 35.8).abs() < 2.0, "the mean strength is 35.8 MPa, not {mean}");
    let result = emberling!("eval", model.checkpoint, "--data", model.data, "--json").json();
    assert!(number(&result, "metrics.rmse") < 6.2);
    emberling!("score", model.checkpoint, "--data", model.data, "--threshold", "0.5").refused(&["two classes"]);
}

#[test]
fn one_printed_threshold_on_the_probability_decides_and_finds_a_rare_class() {
    let table = Generated::new(1_500, 3, |x, noise| (x[0] + 2.0 * noise > 1.9).to_string());
    for (settings, stated) in [("", None), ("training.balance = true", None), ("target.threshold = 0.225", Some(0.225))]
    {
        let summary = table.train("y", &format!("{settings}\ntraining.epochs = 15"));
        let threshold = number(&summary, "threshold");
        assert!(stated.map_or(threshold < 0.5, |stated| stated == threshold), "{threshold}");
        assert!(number(&summary, "test.recall") > 0.3, "{summary}");
        let scores = parse(emberling!("score", table.out().join("model.ckpt"), "--data", table.path()).text());
        for (prediction, probability) in column(&scores, "prediction").iter().zip(numbers(&scores, "probability")) {
            assert_eq!(*prediction == "true", probability >= threshold, "{probability} against {threshold}");
        }
    }
}

#[test]
fn each_class_and_each_head_can_have_a_column() {
    let table = Generated::new(300, 2, |x, _| ["low", "mid", "top"][(1.5 * (x[0] + 1.0)) as usize].to_owned());
    assert!(table.train("y", "training.epochs = 5")["threshold"].is_null());
    let (path, data) = (table.out().join("model.ckpt"), table.path());
    let scores = parse(emberling!("score", path, "--data", data, "--probabilities", "--logits").text());
    assert_eq!(scores[0][..5], ["prediction", "probability", "probability_low", "probability_mid", "probability_top"]);
    for row in &scores[1..] {
        assert!((row[2..5].iter().map(|cell| cell.parse::<f64>().unwrap()).sum::<f64>() - 1.0).abs() < 1e-5);
        assert_eq!(row[scores[0].iter().position(|name| *name == format!("probability_{}", row[0])).unwrap()], row[1]);
    }

    let named = |target: &str, head| NamedHead { target: target.into(), head, ..NamedHead::raw(1) };
    let heads = vec![
        named("heat", Head::Regression { mean: 50.0, deviation: 2.0 }),
        named("jam", Head::Binary { threshold: 0.0, slope: 1.0, offset: 0.0 }),
        named("wear", Head::Regression { mean: 0.0, deviation: -1.0 }),
    ];
    Checkpoint { heads, ..Checkpoint::load(&path).unwrap() }.save(&path).unwrap();
    let several = emberling!("score", path, "--data", data);
    assert_eq!(several.text(), emberling!("score", path, "--data", data, "--board", "sim").text());
    let several = parse(several.text());
    assert_eq!(several[0], ["prediction_heat", "prediction_jam", "probability_jam", "prediction_wear", "flags"]);
    for (row, whole) in several.iter().zip(&scores).skip(1) {
        let logit = |output: usize| whole[5 + output].parse::<f32>().unwrap();
        let found = [0, 1, 3].map(|cell| row[cell].parse::<f32>().unwrap());
        assert_eq!(found, [logit(0) * 2.0 + 50.0, f32::from(logit(1) > 0.0), -logit(2)]);
    }
}
