//! Training from recipes and bare tables.

use std::fs;
use std::path::{Path, PathBuf};

use emberling_data::{Recipe, Source};
use emberling_model::Checkpoint;
use emberling_table::datasets::{self, Dataset};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Run, command, emberling, look_alike, number, real_data, trained};

fn write(folder: &TempDir, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    fs::write(&path, text).unwrap();
    path
}

/// Trains on a table with the columns `x`, `extra` and `y`.
fn train_table(rows: usize, mut cells: impl FnMut(usize, f32) -> String) -> Run {
    let (folder, mut rng) = (TempDir::new().unwrap(), ChaCha8Rng::seed_from_u64(0));
    let mut line = |row| {
        let x = rng.random();
        format!("{x},{}\n", cells(row, x))
    };
    let table = write(&folder, "table.csv", format!("x,extra,y\n{}", (0..rows).map(&mut line).collect::<String>()));
    emberling!("train", table, "--target", "y", "--backend", "cpu", "--out", folder.path(), "--json")
}

fn checkpoint(folder: impl AsRef<Path>) -> Checkpoint {
    Checkpoint::load(folder.as_ref().join("model.ckpt")).unwrap()
}

#[track_caller]
fn assert_shape(summary: &Value, parameters: u32, [train, validation, test]: [u32; 3]) {
    assert_eq!(summary["parameters"], parameters);
    assert_eq!(summary["rows"], json!({ "train": train, "validation": validation, "test": test }));
    assert_eq!(summary["findings"], json!([]));
}

#[test]
fn churn_reaches_its_reference_over_five_seeds() {
    let Some(first) = trained(Dataset::Churn) else { return };
    let folder = TempDir::new().unwrap();
    let train = |seed: &str| {
        emberling!(
            "train",
            "churn",
            "--data",
            first.data,
            "--backend",
            "cpu",
            "--seed",
            seed,
            "--out",
            folder.path(),
            "--json"
        )
        .json()
    };
    let runs: Vec<_> = std::iter::once(first.summary.clone()).chain(["1", "2", "3", "4"].map(train)).collect();
    runs.iter().for_each(|summary| assert_shape(summary, 52_609, [4_508, 1_126, 1_409]));
    let mean = |key| runs.iter().map(|summary| number(summary, key)).sum::<f64>() / 5.0;
    assert!(mean("test.roc_auc") >= 0.83, "{}", mean("test.roc_auc"));
    assert!((0.75..=0.79).contains(&mean("test.accuracy")), "{}", mean("test.accuracy"));
}

#[test]
fn fashion_reaches_its_reference() {
    let Some(fashion) = trained(Dataset::Fashion) else { return };
    assert_shape(&fashion.summary, 109_386, [54_000, 6_000, 10_000]);
    assert!(number(&fashion.summary, "test.accuracy") >= 0.872);
}

#[test]
fn concrete_is_reported_in_megapascals_and_its_mixes_are_found_unaided() {
    let Some(concrete) = trained(Dataset::Concrete) else { return };
    assert_shape(&concrete.summary, 4_801, [660, 164, 206]);
    assert!((4.0..8.0).contains(&number(&concrete.summary, "test.rmse")));

    let (folder, target) = (TempDir::new().unwrap(), checkpoint(&concrete.folder).target().to_owned());
    let bare =
        emberling!("train", concrete.data, "--target", target, "--backend", "cpu", "--out", folder.path(), "--json");
    assert_eq!(bare.json()["grouped_by"], concrete.summary["grouped_by"]);
    assert!(bare.stderr.contains("428 groups: rows that differ only in \"Age (day)\""), "{}", bare.stderr);
}

#[test]
fn one_wild_age_does_not_spoil_int8() {
    let Some(data) = real_data(Dataset::Concrete) else { return };
    let mut recipe = Recipe::built_in("concrete").unwrap().unwrap();
    recipe.data.path = Some(data);
    let source = Source::open(recipe).unwrap();
    let (table, split) = (&source.table, source.split(0).unwrap());
    let mut columns: Vec<_> = (0..9).map(|column| table.numbers(column).unwrap().into_owned()).collect();
    let (folder, test_rows) = (TempDir::new().unwrap(), split.test.read_once());
    for wild in [false, true] {
        if wild {
            columns[7][split.train[0] as usize] = 9_999.0;
        }
        let csv = |name, rows: &[u32]| {
            let line = |&row: &u32| {
                columns.iter().map(|values| values[row as usize].to_string()).collect::<Vec<_>>().join("\t") + "\n"
            };
            write(&folder, name, table.names().join("\t") + "\n" + &rows.iter().map(line).collect::<String>())
        };
        let (all, test) = (csv("all.tsv", &source.labelled.rows), csv("test.tsv", &test_rows));
        emberling!("train", "concrete", "--data", all, "--backend", "cpu", "--out", folder.path()).text();
        let model = folder.path().join("model.ckpt");
        let rmse = |precision| {
            number(
                &emberling!("eval", model, "--data", test, "--precision", precision, "--json").json(),
                "metrics.rmse",
            )
        };
        assert!(rmse("int8") <= 1.02 * rmse("f32") && rmse("f32") < 8.0, "{} and {}", rmse("int8"), rmse("f32"));
    }
}

#[test]
fn the_written_recipe_gives_the_same_checkpoint_on_any_thread_count() {
    let folder = TempDir::new().unwrap();
    let (first, second) = (folder.path().join("first"), folder.path().join("second"));
    let data = look_alike().data;
    emberling!("train", data, "--target", "churn", "--seed", "5", "--epochs", "9", "--backend", "cpu", "--out", first)
        .text();
    for run in [first, look_alike().folder] {
        emberling!("train", run.join("recipe.toml"), "--threads", "1", "--backend", "cpu", "--out", second).text();
        assert!(fs::read(run.join("model.ckpt")).unwrap() == fs::read(second.join("model.ckpt")).unwrap());
    }
}

#[test]
fn test_rows_change_nothing_in_the_model() {
    let (original, folder) = (look_alike(), TempDir::new().unwrap());
    let source = Source::open(Recipe::load(&original.folder.join("recipe.toml")).unwrap()).unwrap();
    let test_rows = source.split(0).unwrap().test.read_once();
    let (text, other) = (fs::read_to_string(&original.data).unwrap(), datasets::churn_look_alike(1_000, 9));
    let (mut lines, other): (Vec<_>, Vec<_>) = (text.lines().map(str::to_owned).collect(), other.lines().collect());
    // The labels stay, because the split is stratified by them.
    for line in test_rows.iter().map(|&row| row as usize + 1) {
        lines[line] =
            format!("{},{}", other[line].rsplit_once(',').unwrap().0, lines[line].rsplit_once(',').unwrap().1);
    }
    let data = write(&folder, "changed.csv", lines.join("\n"));
    emberling!(
        "train",
        original.folder.join("recipe.toml"),
        "--data",
        data,
        "--backend",
        "cpu",
        "--out",
        folder.path()
    )
    .text();

    let (before, after) = (checkpoint(&original.folder), checkpoint(&folder));
    assert_ne!(before.provenance.metrics, after.provenance.metrics);
    assert!(Checkpoint { provenance: before.provenance.clone(), ..after } == before);
}

#[cfg(unix)]
#[test]
fn an_interruption_keeps_the_best_weights_and_harms_no_earlier_model() {
    let (earlier, folder) = (look_alike(), TempDir::new().unwrap());
    let recipe = fs::read_to_string(earlier.folder.join("recipe.toml")).unwrap();
    let endless =
        write(&folder, "endless.toml", recipe.replace("epochs = 60", "epochs = 1000000").replace("patience = 25", ""));
    let out = folder.path().join("out");
    let interrupt = || {
        let mut train = command();
        train.arg("train").arg(&endless).args(["--backend", "cpu", "--out"]).arg(&out);
        let (code, last) = crate::harness::signal_at(train, "epoch 1/", libc::SIGINT);
        assert_eq!(code, Some(1), "{last}");
        last
    };
    assert!(interrupt().ends_with("model.ckpt"));
    let first = checkpoint(&out);
    assert!(interrupt().ends_with("unfinished.ckpt"));
    assert!(checkpoint(&out) == first);
    emberling!("eval", out.join("unfinished.ckpt"), "--data", earlier.data).text();
}

#[test]
fn training_into_a_folder_again_loses_nothing_that_a_user_wrote() {
    let folder = TempDir::new().unwrap();
    fs::copy(look_alike().data, folder.path().join("table.csv")).unwrap();
    let own = "# Mine.\ndata.path = 'table.csv'\ntarget.column = 'Churn'\n";
    let recipe = write(&folder, "recipe.toml", own);
    let train = || emberling!("train", recipe, "--epochs", "1", "--backend", "cpu", "--out", folder.path());
    let kept = |name: &str| fs::read_to_string(folder.path().join(name)).ok();
    train().text();
    train().text();
    assert_eq!((kept("recipe-earlier.toml").as_deref(), kept("recipe-earlier-2.toml")), (Some(own), None));

    let annotated = format!("# Why.\n{}", kept("recipe.toml").unwrap());
    write(&folder, "recipe.toml", &annotated);
    train().text();
    assert_eq!(kept("recipe-earlier-2.toml"), Some(annotated));
}

#[test]
fn a_failed_run_leaves_no_folder() {
    let folder = TempDir::new().unwrap();
    let out = folder.path().join("out");
    emberling!("train", look_alike().data, "--target", "Churn", "--group", "gender", "--out", out).refused(&["split"]);
    assert!(!out.exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_table_that_a_recipe_cannot_name_trains_and_the_recipe_asks_for_it() {
    use std::os::unix::ffi::OsStrExt;
    let folder = TempDir::new().unwrap();
    let latin = folder.path().join(std::ffi::OsStr::from_bytes(b"caf\xe9.csv"));
    fs::copy(look_alike().data, &latin).unwrap();
    for table in [latin.as_path(), "-".as_ref()] {
        let mut train = command();
        train.arg("train").arg(table).args(["--target", "Churn", "--epochs", "1", "--backend", "cpu", "--out"]);
        crate::harness::run(train.arg(folder.path()).stdin(fs::File::open(&latin).unwrap())).text();
        emberling!("train", folder.path().join("recipe.toml")).refused(&["--data"]);
    }
}

#[test]
fn tables_with_nothing_to_learn_are_refused() {
    train_table(100, |_, _| "1,ok".to_owned()).refused(&["\"y\"", "one class"]);
    train_table(3, |row, _| format!("1,{}", row % 2)).refused(&["only 3 rows"]);
    train_table(100, |row, _| format!("1,{}", if row == 0 { "bad" } else { "ok" })).refused(&["\"bad\" has 1"]);
    train_table(100, |_, _| "1,".to_owned()).refused(&["only 0 rows"]);
    train_table(3_000, |row, _| format!("1,case {row}")).refused(&["3000 classes"]);
    emberling!("train", "chrun").refused(&["chrun", "churn"]);
    emberling!("train", look_alike().data).refused(&["--target"]);
    emberling!("train", look_alike().data, "--target", "Chrun").refused(&["Chrun", "Churn"]);
}

#[test]
fn awkward_columns_give_a_sound_model() {
    let side = |x: f32| if x > 0.5 { "high" } else { "low" };
    for (run, note) in [
        (train_table(200, |_, x| format!(",{}", side(x))), "Left out \"extra\": it is empty"),
        (train_table(200, |_, x| format!("7,{}", side(x))), "Left out \"extra\": it is constant"),
        (train_table(200, |row, x| format!("{x},{}", if row == 0 { "odd" } else { side(x) })), "\"odd\" has 1"),
        (train_table(200_000, |row, x| format!("kind {},{}", row / 2, side(x))), "Left out \"extra\""),
    ] {
        assert!(number(&run.json(), "test.accuracy") > 0.9, "{}", run.stdout);
        assert!(run.stderr.contains(note), "{}", run.stderr);
    }
}

#[test]
fn levels_that_differ_only_in_case_and_the_level_na_are_scored_apart() {
    let folder = TempDir::new().unwrap();
    let line = |row: usize| {
        format!(
            "{},{},{}\n",
            ["mW", "MW"][row % 2],
            ["EU", "NA", "AS", "", "EU"][row % 5],
            row % 2 == 1 && row % 5 == 1
        )
    };
    let table = write(&folder, "units.csv", format!("unit,region,y\n{}", (0..300).map(line).collect::<String>()));
    emberling!("train", table, "--target", "y", "--split", "random", "--out", folder.path()).text();
    let rows = write(&folder, "new.csv", "unit,region\nMW,NA\nmW,NA\nMW,\nMW,eu\n");
    let scores = emberling!("score", folder.path().join("model.ckpt"), "--data", rows).text().to_owned();
    assert_eq!(
        Vec::from_iter(scores.lines().skip(1).map(|line| line.starts_with("true"))),
        [true, false, false, false]
    );
}

#[test]
fn levels_of_one_value_stay_apart() {
    let folder = TempDir::new().unwrap();
    let line = |row: usize| format!("{},{},{}\n", ["$5", "£5", "free"][row % 3], row * 37 % 101, row % 3 == 1);
    let table = write(&folder, "fees.csv", format!("fee,x,y\n{}", (0..300).map(line).collect::<String>()));
    let run =
        emberling!("train", table, "--target", "y", "--split", "random", "--out", folder.path().join("run"), "--json");
    assert_eq!(number(&run.json(), "test.roc_auc"), 1.0);
}

#[test]
fn the_demo_runs_without_the_real_table_and_says_so() {
    let folder = TempDir::new().unwrap();
    let mut demo = command();
    demo.args(["demo", "--json", "--out"]).arg(folder.path()).env_remove("EMBERLING_DATA");
    let demo = crate::harness::run(&mut demo);
    let result = demo.json();
    // A user who has downloaded the table has it in the cache.
    let is_cached = datasets::cache().is_some_and(|cache| cache.join("Telco-Customer-Churn.csv").exists());
    assert_eq!((result["data"] == "generated", demo.stderr.contains("look-alike")), (!is_cached, !is_cached));
    assert_eq!((number(&result, "verify.rows"), number(&result, "verify.mismatches")), (7_043.0, 0.0));
    assert!(number(&result, "train.test.roc_auc") > 0.7 && folder.path().join("model.emb").exists());
}
