//! The drift scenarios on real data, with the figures that `docs/learning.md` gives.
//!
//! They run on `sim`, which gives the same bits as every board. `EMBERLING_LEARN_BOARD` names another.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use emberling::learn::Shuffle;
use emberling_data::recipe::SplitBy;
use emberling_data::{Groups, Recipe, Source};
use emberling_table::datasets::Dataset;
use emberling_table::{Dialect, Part, Table};

use super::folder;
use crate::harness::{command, emberling, number, real_data, run, trained};

const SEEDS: u32 = 5;
const FLY_ASH: usize = 2;
const SIDE: usize = 28;

/// One model, the rows that it learns from, and those that it is then scored on.
struct Scenario {
    model: PathBuf,
    learn: PathBuf,
    test: PathBuf,
    seed: u32,
}

impl Scenario {
    fn in_folder(folder: &Path, seed: u32) -> Self {
        let [model, learn, test] = ["model.ckpt", "learn.csv", "test.csv"].map(|name| folder.join(name));
        Self { model, learn, test, seed }
    }

    fn train(&self, recipe: impl AsRef<OsStr>, data: &Path, flags: &[&str]) {
        let mut train = command();
        train.arg("train").arg(recipe).arg("--data").arg(data).arg("--out").arg(self.model.parent().unwrap());
        run(train.args(["--backend", "cpu", "--seed", &self.seed.to_string()]).args(flags)).text();
    }

    /// `metric` before and after, on the device. The pulled checkpoint must do as well in int8.
    fn learn(&self, board: &str, metric: &str, flags: &[&str]) -> [f64; 2] {
        let out = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let mut learn = command();
        learn.arg("learn").arg(&self.model).arg("--data").arg(&self.learn).arg("--test").arg(&self.test);
        learn.arg("--out").arg(&out).args(["--board", board, "--seed", &self.seed.to_string(), "--json"]);
        let summary = run(learn.args(flags)).json();
        let [before, after] = ["before", "after"].map(|when| number(&summary, &format!("{when}.{metric}")));
        let pulled =
            number(&emberling!("eval", out, "--data", self.test, "--json").json(), &format!("metrics.{metric}"));
        assert!((pulled / after - 1.0).abs() < 0.05, "{after} on the device, but {pulled} once pulled");
        let [kept, epochs, saves, pages] = ["kept", "epochs_run", "saves", "erased_pages"].map(|key| &summary[key]);
        println!(
            "{board} {flags:?} seed {}: {metric} {before:.4} to {after:.4}, pulled {pulled:.4}; kept {kept}, \
             {epochs} epochs, {saves} saves, {pages} pages",
            self.seed
        );
        [before, after]
    }
}

fn board() -> String {
    std::env::var("EMBERLING_LEARN_BOARD").unwrap_or_else(|_| "sim".to_owned())
}

/// The mean of `metric` after learning.
fn mean_after(scenarios: &[Scenario], metric: &str, flags: &[&str]) -> f64 {
    let results: Vec<_> = scenarios.iter().map(|scenario| scenario.learn(&board(), metric, flags)).collect();
    let [before, after] =
        [0, 1].map(|when| results.iter().map(|result| result[when]).sum::<f64>() / results.len() as f64);
    println!("{flags:?}, mean: {metric} {before:.4} to {after:.4}");
    after
}

fn shifted_fashion(name: &str) -> Option<Scenario> {
    let (model, folder) = (trained(Dataset::Fashion)?, folder(name));
    for (part, prefix, rows) in [(Part::Train, "train", 2_000), (Part::Test, "t10k", 10_000)] {
        let table = Table::read(&model.data, part, &Dialect::default()).unwrap();
        let header = |sides: &[u32]| {
            [0x800 + sides.len() as u32].iter().chain(sides).flat_map(|word| word.to_be_bytes()).collect()
        };
        let (mut images, mut labels): (Vec<u8>, Vec<u8>) = (header(&[rows, 28, 28]), header(&[rows]));
        for line in table.bytes(table.find("pixels").unwrap()).unwrap().0.chunks(SIDE).take(rows as usize * SIDE) {
            images.extend([0, 0].iter().chain(&line[..SIDE - 2]));
        }
        labels.extend(
            table.numbers(table.find("label").unwrap()).unwrap()[..rows as usize].iter().map(|&label| label as u8),
        );
        fs::write(folder.join(format!("{prefix}-images-idx3-ubyte")), images).unwrap();
        fs::write(folder.join(format!("{prefix}-labels-idx1-ubyte")), labels).unwrap();
    }
    Some(Scenario { model: model.checkpoint, learn: folder.clone(), test: folder, seed: 0 })
}

#[test]
fn fashion_recovers_from_a_shift_of_two_pixels() {
    let Some(scenario) = shifted_fashion("fashion") else { return };
    for (layers, least) in [("head", 0.69), ("all", 0.74)] {
        let [before, after] = scenario.learn(&board(), "accuracy", &["--layers", layers]);
        assert!(before < 0.62 && after >= least, "{layers}: {before} to {after}");
    }
}

#[test]
fn the_microbit_learns_the_head_of_fashion() {
    let Some(scenario) = shifted_fashion("fashion-microbit") else { return };
    assert!(scenario.learn("microbit", "accuracy", &[])[1] >= 0.69);
}

fn concrete() -> Option<Source> {
    let mut recipe = Recipe::built_in("concrete").unwrap().unwrap();
    recipe.data.path = Some(real_data(Dataset::Concrete)?);
    Some(Source::open(recipe).unwrap())
}

fn write_rows(path: &Path, table: &Table, columns: &[usize], rows: &[u32]) {
    let numbers: Vec<_> = columns.iter().map(|&column| table.numbers(column).unwrap()).collect();
    let mut file = csv::Writer::from_path(path).unwrap();
    file.write_record(columns.iter().map(|&column| &table.names()[column])).unwrap();
    for &row in rows {
        file.write_record(numbers.iter().map(|column| column[row as usize].to_string())).unwrap();
    }
}

#[test]
fn concrete_adapts_to_mixes_with_fly_ash() {
    let Some(Source { table, mut recipe, labelled, .. }) = concrete() else { return };
    let ash = table.numbers(FLY_ASH).unwrap();
    let (with, without): (Vec<u32>, Vec<u32>) = labelled.rows.iter().partition(|&&row| ash[row as usize] > 0.0);
    assert_eq!((without.len(), with.len()), (566, 464));
    let mixes = Groups::by_columns(&table, &with, &table.names()[..7], 1.0).unwrap();
    let columns: Vec<usize> = (0..table.names().len()).filter(|&column| column != FLY_ASH).collect();
    (recipe.inputs, recipe.split.by) = (Default::default(), SplitBy::Auto);
    let scenario = |seed| {
        let folder = folder(&format!("concrete-{seed}"));
        let (scenario, old, recipe_file) =
            (Scenario::in_folder(&folder, seed), folder.join("old.csv"), folder.join("old.toml"));
        let learned: Vec<u32> = Shuffle::new(mixes.count as u32, seed).take(mixes.count / 2).collect();
        let (learn, test): (Vec<u32>, Vec<u32>) =
            with.iter().partition(|&&row| learned.contains(&mixes.of_row[row as usize]));
        for (path, rows) in [(&old, &without), (&scenario.learn, &learn), (&scenario.test, &test)] {
            write_rows(path, &table, &columns, rows);
        }
        fs::write(&recipe_file, recipe.to_toml(&[]).unwrap()).unwrap();
        scenario.train(recipe_file, &old, &[]);
        scenario
    };
    let scenarios: Vec<_> = (0..SEEDS).map(scenario).collect();
    let [head, all] = ["head", "all"].map(|layers| mean_after(&scenarios, "rmse", &["--layers", layers]));
    assert!(head <= 7.8 + 0.7 && all <= 7.3 + 0.7, "{head} and {all}");
}

#[test]
fn concrete_is_learned_from_scratch() {
    let Some(source) = concrete() else { return };
    let fold = source.folds(5, 0).unwrap().swap_remove(0);
    let (known, test) = ([&fold.train[..], &fold.validation[..]].concat(), fold.test.read_once());
    assert_eq!((known.len(), test.len()), (824, 206));
    let scenario = Scenario::in_folder(&folder("scratch"), 0);
    let columns = Vec::from_iter(0..source.table.names().len());
    write_rows(&scenario.learn, &source.table, &columns, &known);
    write_rows(&scenario.test, &source.table, &columns, &test);
    // Only for the scaling of the columns. No weight of it reaches the device's learned model.
    scenario.train("concrete", &scenario.learn, &["--epochs", "1"]);
    let [before, after] = scenario.learn(&board(), "rmse", &["--from-scratch"]);
    assert!(before > 18.0 && after <= 7.2, "{before} to {after}");
}

#[test]
fn churn_adapts_to_monthly_contracts() {
    const SMALL: &str = "[network]\nhidden = [32, 16]\nbatch_norm = true\ndropout = 0.2\ninitializer = 'xavier'\n\
                         [training]\noptimizer = 'adam'\nrate = 1e-2\nweight_decay = 1e-5\nepochs = 500\npatience = 25\n";
    let Some(data) = real_data(Dataset::Churn) else { return };
    let text = fs::read_to_string(data).unwrap();
    let (header, rows) = text.split_once('\n').unwrap();
    let (monthly, long): (Vec<&str>, Vec<&str>) = rows.lines().partition(|row| row.contains("Month-to-month"));
    let (features, _) = include_str!("../../../host-tools/data/recipes/churn.toml").split_once("[network]").unwrap();
    let scenario = |seed| {
        let folder = folder(&format!("churn-{seed}"));
        let (scenario, old, recipe) =
            (Scenario::in_folder(&folder, seed), folder.join("old.csv"), folder.join("old.toml"));
        let shuffled: Vec<&str> = Shuffle::new(monthly.len() as u32, seed).map(|row| monthly[row as usize]).collect();
        for (path, rows) in
            [(&old, &long[..]), (&scenario.learn, &shuffled[..2_000]), (&scenario.test, &shuffled[2_000..])]
        {
            fs::write(path, format!("{}\n{}\n", header.trim_end(), rows.join("\n"))).unwrap();
        }
        fs::write(&recipe, [features, SMALL].concat()).unwrap();
        scenario.train(recipe, &old, &[]);
        scenario
    };
    let scenarios: Vec<_> = (0..SEEDS).map(scenario).collect();
    let [head, all] = ["head", "all"].map(|layers| mean_after(&scenarios, "roc_auc", &["--layers", layers]));
    assert!(head >= 0.694 - 0.02 && all >= 0.734 - 0.02, "{head} and {all}");
}
