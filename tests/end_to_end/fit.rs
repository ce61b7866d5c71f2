//! The search for a model within a budget.

use std::fs;
use std::path::Path;

use emberling_table::datasets::Dataset;
use tempfile::TempDir;

use crate::harness::{Run, command, emberling, look_alike, number, real_data, run};

fn fit_churn(data: &Path, out: &Path, flags: &str) -> Run {
    let mut fit = command();
    fit.args(["fit", "churn", "--board", "microbit", "--backend", "cpu", "--json"]).args(flags.split(' '));
    run(fit.env("SOURCE_DATE_EPOCH", "1700000000").arg("--data").arg(data).arg("--out").arg(out))
}

#[test]
fn the_image_keeps_every_limit_on_the_board_and_any_thread_count_finds_it() {
    let (data, folder) = (look_alike().data, TempDir::new().unwrap());
    let (limits, image) = ("--flash 3500 --ram 450 --cycles 61000 --epochs 40", folder.path().join("model.emb"));
    let found = fit_churn(&data, folder.path(), limits).json();
    let bytes = fs::read(&image).unwrap();
    assert!(bytes.len() <= 3_500 && bytes.len() as f64 == number(&found, "image_bytes"));
    assert!(number(&found, "test.roc_auc") > 0.7 && found["cut_short"] == false, "{found}");
    let measured = emberling!("bench", image, "--board", "microbit", "--data", data, "--rows", "20", "--json").json();
    assert!(
        number(&measured, "from_record.cycles.max") <= 61_000.0 && number(&measured, "arena_bytes") <= 450.0,
        "{measured}"
    );
    assert_eq!(emberling!("inspect", image, "--json").json()["image"]["counter"], 1_700_000_000);
    assert!(number(&found, "worst_case.record") <= 61_000.0, "{found}");
    let exported = emberling!("inspect", folder.path().join("model.ckpt"), "--json").json();
    assert_eq!(exported["precision"], found["precision"]);
    let report = fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(report.contains("Against size") && report.contains("Against time"));

    fit_churn(&data, folder.path(), &format!("{limits} --threads 1")).text();
    assert!(fs::read(&image).unwrap() == bytes);
}

#[test]
fn an_impossible_budget_states_the_smallest_possible_one() {
    let (data, folder) = (look_alike().data, TempDir::new().unwrap());
    let refusal = fit_churn(&data, folder.path(), "--flash 100");
    refusal.refused(&["the smallest possible budget is --flash "]);
    let least: u32 = refusal.stderr.split("--flash ").nth(1).unwrap().split('.').next().unwrap().parse().unwrap();
    fit_churn(&data, folder.path(), &format!("--flash {}", least - 1)).refused(&[&least.to_string()]);
    let found = fit_churn(&data, folder.path(), &format!("--flash {least} --epochs 8")).json();
    assert_eq!(number(&found, "image_bytes"), f64::from(least));
    fit_churn(&data, folder.path(), "--flash 9000 --ram 1 --cycles 1").refused(&["--ram ", "--cycles "]);
}

#[test]
fn cycles_count_from_the_raw_record() {
    let (data, folder) = (look_alike().data, TempDir::new().unwrap());
    let refusal = fit_churn(&data, folder.path(), "--flash 9000 --cycles 1");
    let least: f64 = refusal.stderr.split("--cycles ").nth(1).unwrap().split('.').next().unwrap().parse().unwrap();
    let found = fit_churn(&data, folder.path(), &format!("--flash 9000 --cycles {least} --epochs 8")).json();
    assert_eq!(number(&found, "worst_case.record"), least);
}

#[test]
fn a_search_that_runs_out_of_time_gives_its_best_so_far() {
    let folder = TempDir::new().unwrap();
    let found = fit_churn(&look_alike().data, folder.path(), "--flash 4096 --epochs 1000000 --seconds 1").json();
    assert!(found["cut_short"] == true && number(&found, "image_bytes") <= 4_096.0, "{found}");
}

#[test]
fn churn_in_four_kilobytes_is_level_with_logistic_regression() {
    /// The mean of the reports' logistic regression on the splits of seeds 0 to 4.
    const LOGISTIC_AUC: f64 = 0.8380;
    let Some(data) = real_data(Dataset::Churn) else { return };
    let folder = TempDir::new().unwrap();
    let auc =
        |seed| number(&fit_churn(&data, folder.path(), &format!("--flash 4096 --seed {seed}")).json(), "test.roc_auc");
    let mean = (0..5).map(auc).sum::<f64>() / 5.0;
    assert!(mean >= LOGISTIC_AUC - 0.004, "{mean}");
}
