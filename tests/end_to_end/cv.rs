//! Cross-validation.

use std::path::Path;

use emberling_table::datasets::Dataset;
use serde_json::json;

use crate::findings::finding_kinds;
use crate::generated::{Generated, mixes};
use crate::harness::{self, Run, emberling, number, real_data};

fn cv(table: &Path, target: &str, flags: &[&str]) -> Run {
    let mut command = harness::command();
    harness::run(command.arg("cv").arg(table).args(["--target", target, "--backend", "cpu"]).args(flags))
}

#[test]
fn concrete_is_scored_on_new_mixes_and_a_random_split_flatters() {
    let Some(data) = real_data(Dataset::Concrete) else { return };
    let grouped = emberling!("cv", "concrete", "--data", data, "--backend", "cpu", "--json").json();
    assert_eq!((&grouped["metric"], &grouped["groups"]), (&json!("rmse"), &json!(428)));
    assert_eq!(grouped["grouped_by"].as_array().unwrap().len(), 7);
    // scikit-learn's figures on five grouped folds.
    for (model, reference, tolerance) in
        [("baseline", 16.69, 0.05), ("linear", 10.52, 0.15), ("boosted_trees", 5.73, 0.3)]
    {
        assert!((number(&grouped, &format!("models.{model}.mean")) - reference).abs() < tolerance, "{grouped}");
    }
    assert!(number(&grouped, "models.mlp.mean") <= 6.2, "{grouped}");
    assert_eq!(grouped["models"]["linear"]["verdict"], "mlp_better");
    assert_eq!(grouped["models"]["boosted_trees"]["verdict"], "tie");
    assert_eq!(grouped["findings"], json!([]));

    let random = emberling!("cv", "concrete", "--data", data, "--split", "random", "--backend", "cpu", "--json").json();
    assert!(number(&random, "models.mlp.mean") < number(&grouped, "models.mlp.mean"), "{random}");
    assert_eq!((finding_kinds(&random), &random["grouped_by"]), (vec!["leaky-split"], &json!([])));
}

#[test]
fn the_bare_workbook_is_grouped_unaided() {
    let Some(data) = real_data(Dataset::Concrete) else { return };
    let target = "Concrete compressive strength(MPa, megapascals)";
    assert_eq!(cv(&data, target, &["--folds", "2", "--seeds", "1", "--epochs", "1", "--json"]).json()["groups"], 428);
}

#[test]
fn siblings_stay_together_unless_the_split_is_random() {
    let table = Generated::of(&mixes::table(80));
    let [auto, random] = ["auto", "random"]
        .map(|split| cv(&table.path(), "strength", &["--split", split, "--seeds", "1", "--json"]).json());
    assert_eq!((&auto["groups"], &random["groups"]), (&json!(80), &json!(400)));
    assert!(number(&random, "models.boosted_trees.mean") < number(&auto, "models.boosted_trees.mean"));
    assert!(finding_kinds(&random).contains(&"leaky-split") && !finding_kinds(&auto).contains(&"leaky-split"));
}

#[test]
fn the_seed_changes_the_result_and_threads_do_not() {
    let table = Generated::new(300, 4, |x, noise| ((x[0] + noise > 0.0) as u8 + (x[1] > 0.5) as u8).to_string());
    let [one, three, reseeded] = [["--threads", "1"], ["--threads", "3"], ["--seed", "7"]].map(|[flag, value]| {
        cv(&table.path(), "y", &[flag, value, "--folds", "3", "--seeds", "2", "--epochs", "20", "--json"]).json()
    });
    assert_eq!(one, three);
    assert_ne!(one["models"]["mlp"], reseeded["models"]["mlp"]);
    assert_eq!((&one["metric"], one["models"]["mlp"]["scores"].as_array().unwrap().len()), (&json!("accuracy"), 6));
}

#[test]
fn on_noise_every_model_ties() {
    let table = Generated::new(400, 4, |_, noise| (noise > 0.0).to_string());
    let run = cv(&table.path(), "y", &["--epochs", "20"]);
    for words in ["ties with the majority class, logistic regression and boosted trees", "no-better-than-baseline"] {
        assert!(run.text().contains(words), "{}", run.stdout);
    }
}

#[test]
fn folds_of_one_class_are_left_out_and_too_many_folds_are_refused() {
    let table = Generated::new(60, 3, |x, _| (x[0] > 0.7).to_string());
    let result = cv(&table.path(), "y", &["--folds", "20", "--seeds", "1", "--epochs", "5", "--json"]).json();
    let scored = result["models"]["mlp"]["scores"].as_array().unwrap().len() as f64;
    assert!(scored < 20.0 && scored + number(&result, "skipped_folds") == 20.0);
    assert!(number(&result, "models.linear.mean") > 0.9, "{result}");

    cv(&table.path(), "y", &["--folds", "61"]).refused(&["folds", "60"]);
    assert_eq!(cv(&table.path(), "y", &["--folds", "1"]).code, Some(2));
}
