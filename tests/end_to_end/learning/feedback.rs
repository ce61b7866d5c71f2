//! Feedback that is no fair sample, rows that belong together, and what `--test` has to say.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use emberling::Layout;
use emberling_device::learn::{Learning, LearningConfig, Progress};
use emberling_device::sim::{Setup, Simulator};
use emberling_model::Model;
use emberling_study::learn::LabelledRows;
use emberling_table::{Dialect, Part, Table};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::folder;
use crate::harness::{Run, command, emberling, number, run};

const WIDTH: usize = 8;

fn normal(rng: &mut ChaCha8Rng) -> f32 {
    (0..3).map(|_| rng.random_range(-1.0..1.0)).sum()
}

fn write(path: PathBuf, header: &str, lines: impl Iterator<Item = String>) -> PathBuf {
    fs::write(&path, format!("{header}\n{}\n", Vec::from_iter(lines).join("\n"))).unwrap();
    path
}

fn train(data: &Path, flags: &[&str]) -> PathBuf {
    let out = data.with_extension("run");
    let mut train = command();
    train.arg("train").arg(data).arg("--out").arg(&out);
    run(train.args(["--target", "y", "--backend", "cpu", "--epochs", "40"]).args(flags)).text();
    out.join("model.ckpt")
}

fn learn(model: &Path, data: &Path, flags: &[&str]) -> Run {
    let mut learn = command();
    learn.arg("learn").arg(model).arg("--data").arg(data).arg("--out").arg(data.with_extension("ckpt"));
    run(learn.args(["--board", "sim", "--epochs", "6", "--json"]).args(flags))
}

fn metric(model: &Path, data: &Path, name: &str) -> f64 {
    number(&emberling!("eval", model, "--data", data, "--json").json(), &format!("metrics.{name}"))
}

/// Overlapping clouds of points, one for each class, and a model of them.
struct Clouds {
    centres: Vec<[f32; WIDTH]>,
    folder: PathBuf,
    model: PathBuf,
}

static EIGHT: LazyLock<Clouds> = LazyLock::new(|| Clouds::new(8, 1.1));
static TWO: LazyLock<Clouds> = LazyLock::new(|| Clouds::new(2, 0.6));

impl Clouds {
    fn new(classes: usize, spread: f32) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(classes as u64);
        let centres = (0..classes).map(|_| [(); WIDTH].map(|()| spread * normal(&mut rng))).collect();
        let clouds = Self { centres, folder: folder(&format!("clouds-{classes}")), model: PathBuf::new() };
        Self { model: train(&clouds.table("old", 2_000, 0.0, |_| 1.0), &[]), ..clouds }
    }

    /// Rows whose sensors are off by `drift`. `chance` says how likely a row of each class is to be reported.
    fn table(&self, name: &str, rows: usize, drift: f32, chance: impl Fn(usize) -> f64) -> PathBuf {
        let mut rng = ChaCha8Rng::seed_from_u64(name.bytes().map(u64::from).sum());
        let line = |class: usize| {
            let values = self.centres[class].map(|centre| (centre + drift + normal(&mut rng)).to_string());
            rng.random_bool(chance(class)).then(|| format!("{},c{class}", values.join(",")))
        };
        let lines = (0..self.centres.len()).cycle().filter_map(line).take(rows);
        write(self.folder.join(name).with_extension("csv"), "a,b,c,d,e,f,g,h,y", lines)
    }
}

#[test]
fn classes_that_feedback_lacks_or_slights_are_not_forgotten() {
    for (clouds, common, chance) in [(&EIGHT, 2, 0.0), (&EIGHT, 4, 0.0), (&EIGHT, 2, 0.02), (&TWO, 1, 0.08)] {
        let test = clouds.table("new", 3_000, 0.0, |_| 1.0);
        let data = clouds.table("skewed", 1_000, 0.0, |class| if class < common { 1.0 } else { chance });
        let before = metric(&clouds.model, &test, "accuracy");
        for layers in ["head", "all"] {
            learn(&clouds.model, &data, &["--layers", layers]).json();
            let after = metric(&data.with_extension("ckpt"), &test, "accuracy");
            assert!(after > before - 0.01, "{common} common classes, {chance}, {layers}: {before} to {after}");
        }
    }
}

#[test]
fn drift_is_learned_from_some_classes_while_the_others_stay() {
    let data = EIGHT.table("drifted-half", 1_000, 1.5, |class| f64::from(class < 4));
    let tests = [true, false]
        .map(|seen| EIGHT.table(&format!("seen-{seen}"), 2_000, 1.5, |class| f64::from((class < 4) == seen)));
    let recipe = EIGHT.folder.join("untaught.toml");
    fs::write(&recipe, "data.path = 'old.csv'\ntarget.column = 'y'\ntraining.epochs = 40").unwrap();
    emberling!("train", recipe, "--backend", "cpu", "--out", recipe.with_extension("run")).text();
    for layers in ["head", "all"] {
        let gains = |model: &Path| {
            assert_eq!(learn(model, &data, &["--layers", layers]).json()["kept"], true);
            let learned = data.with_extension("ckpt");
            tests.each_ref().map(|test| metric(&learned, test, "accuracy") - metric(model, test, "accuracy"))
        };
        let [seen, others] = gains(&recipe.with_extension("run").join("model.ckpt"));
        assert!(seen > 0.02 && others > -0.01, "{layers}: {seen} and {others}");
        // A student follows the drift further, which takes some rows from classes that drifted unseen.
        let [seen, others] = gains(&EIGHT.model);
        assert!(seen + others > 0.02, "{layers}, for a student: {seen} and {others}");
    }
}

#[test]
fn firmware_that_teaches_itself_does_not_forget_either() {
    let bytes = Model::load(&EIGHT.model).unwrap().image_for(None, Layout::NATIVE).unwrap();
    let tables =
        [EIGHT.table("taught", 1_000, 0.0, |class| f64::from(class < 2)), EIGHT.table("all", 2_000, 0.0, |_| 1.0)]
            .map(|path| Table::read(&path, Part::Train, &Dialect::default()).unwrap());
    let [taught, test] =
        tables.each_ref().map(|table| LabelledRows::read(&bytes.image(), table, table.rows(), None).unwrap().examples);
    let config = LearningConfig { most_checks: 2, ..LearningConfig::DEFAULT };
    let learning = Learning::new(vec![0; config.ram_bytes(&bytes.image()).unwrap()], config);
    let mut board = Simulator::with_learner(bytes.bytes(), Setup::default(), learning).unwrap();
    let mut rounds = 0;
    let [before, after] = [&[][..], &taught].map(|rows| {
        for row in rows {
            board.learner(|learning, context| learning.teach(context, &row.record, row.label)).unwrap();
            while let progress @ (Progress::Working | Progress::Finished(_)) =
                board.learner(|learning, context| learning.step(context)).unwrap()
            {
                rounds += usize::from(progress != Progress::Working);
            }
        }
        let class = |record| emberling::learn::Label::Class(board.score(record).unwrap().class().unwrap() as u16);
        let answers = test.iter().map(|row| &row.record[..]).map(class);
        answers.zip(&test).filter(|(answer, row)| *answer == row.label).count() as f64 / test.len() as f64
    });
    assert!(rounds > 10 && after > before - 0.01, "{before} to {after} in {rounds} rounds");
}

#[test]
fn corrections_alone_leave_the_model_in_place() {
    // Corrections of an earlier model are not all mistakes of this one, so every few rows are let in as they are.
    for (clouds, every) in [(&TWO, usize::MAX), (&TWO, 14), (&EIGHT, usize::MAX)] {
        let all = clouds.table("field", 5_000, 0.0, |_| 1.0);
        let (text, scores) =
            (fs::read_to_string(&all).unwrap(), emberling!("score", clouds.model, "--data", all).text().to_owned());
        let is_wrong = |(line, score): &(&str, &str)| {
            !score.split(',').any(|cell| line.ends_with(&format!(",{cell}")) && cell.starts_with('c'))
        };
        let wrong = text.lines().zip(scores.lines()).enumerate().skip(1);
        let wrong = wrong.filter(|(at, row)| at % every == 0 || is_wrong(row)).map(|(_, (line, _))| line.to_owned());
        let data = write(clouds.folder.join("corrections.csv"), text.lines().next().unwrap(), wrong);
        let summary = learn(&clouds.model, &data, &[]).json();
        assert!(summary["kept"] == false && summary["reason"] == "corrections", "{summary}");
        assert!(fs::read(data.with_extension("ckpt")).unwrap() == fs::read(&clouds.model).unwrap());
    }
}

#[test]
fn a_boundary_that_has_moved_is_no_skew() {
    let (folder, mut rng) = (folder("boundary"), ChaCha8Rng::seed_from_u64(0));
    let [old, new, test] = [("old.csv", 0.0), ("new.csv", 1.0), ("test.csv", 1.0)].map(|(name, limit)| {
        let line = |_| {
            let [a, b, noise] = [(); 3].map(|()| normal(&mut rng));
            format!("{a},{b},{}", if a + 0.3 * noise > limit { "yes" } else { "no" })
        };
        write(folder.join(name), "a,b,y", (0..1_500).map(line))
    });
    let summary = learn(&train(&old, &[]), &new, &["--test", test.to_str().unwrap()]).json();
    assert!(number(&summary, "before.accuracy") < 0.75 && number(&summary, "after.accuracy") > 0.92, "{summary}");
}

#[test]
fn a_candidate_that_does_worse_on_the_test_rows_is_not_kept() {
    let (data, test) = (EIGHT.table("drifted", 1_000, 1.0, |_| 1.0), EIGHT.table("undrifted", 1_000, 0.0, |_| 1.0));
    assert_eq!(learn(&EIGHT.model, &data, &[]).json()["kept"], true);
    let summary = learn(&EIGHT.model, &data, &["--test", test.to_str().unwrap()]).json();
    assert!(summary["kept"] == false && summary["reason"] == "test" && summary["after"] == summary["before"]);
    assert!(number(&summary, "rejected.accuracy") < number(&summary, "before.accuracy"));
    assert!(fs::read(data.with_extension("ckpt")).unwrap() == fs::read(&EIGHT.model).unwrap());
}

/// Each machine has inputs and a target of its own, and the one says nothing of the other.
#[test]
fn the_recipe_s_groups_stay_on_one_side() {
    let (folder, mut rng) = (folder("groups"), ChaCha8Rng::seed_from_u64(0));
    let [old, new] = ["old.csv", "new.csv"].map(|name| {
        let machines = [(); 12].map(|()| [(); 4].map(|()| normal(&mut rng)));
        let line = |_| {
            let machine = rng.random_range(0..machines.len());
            let values = machines[machine].map(|value| (value + 0.05 * normal(&mut rng)).to_string());
            format!("m{machine},{}", values.join(","))
        };
        write(folder.join(name), "machine,a,b,c,y", (0..600).map(line))
    });
    let learned = learn(&train(&old, &["--group", "machine"]), &new, &["--layers", "all"]);
    assert!(learned.stderr.contains("12 groups: rows with the same \"machine\""), "{}", learned.stderr);
    assert!(number(&learned.json(), "after.r2") < 0.5, "the held-back machines were learned by heart");
}

/// The labels of the newest rows are far off, so the error before learning tells whether just those were held back.
#[test]
fn the_newest_rows_by_the_recipe_s_clock_are_held_back_and_a_wild_label_is_named() {
    let (folder, mut rng) = (folder("clock"), ChaCha8Rng::seed_from_u64(0));
    let mut table = |name: &str, late: f32| {
        let line = |row: usize| {
            let (shift, a) = (row * 37 % 500, normal(&mut rng));
            format!("{shift},{a},{}", a + if shift >= 400 { late } else { 0.0 })
        };
        write(folder.join(name), "shift,a,y", (0..500).map(line))
    };
    let model = train(&table("old.csv", 0.0), &["--time", "shift"]);
    let summary = learn(&model, &table("new.csv", 10.0), &[]).json();
    assert!((number(&summary, "before.mae") - 10.0).abs() < 0.3, "{summary}");
    for wild in [1e30, -99_999.0] {
        learn(&model, &table("wild.csv", wild), &[]).refused(&["wild.csv, line 13", "column \"y\""]);
    }
}
