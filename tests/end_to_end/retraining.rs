//! Pushing a retrained model to firmware that was built for an earlier one.

use std::path::{Path, PathBuf};

use emberling_deploy::SigningKey;
use emberling_model::{Checkpoint, Model};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::customers::{Rows, column, numbers, parse};
use crate::generated::Generated;
use crate::harness::{Run, emberling};

const GEARS: &[&str] = &["high", "low", "mid"];
const DOORS: &[&str] = &["open", "shut"];
const STATES: &str = "target.classes = ['fine', 'hot']";

/// Rows of a machine, with the columns that `header` names.
fn machine(header: &str, gears: &[&str], doors: &[&str]) -> Generated {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut line = |row: usize| {
        let (load, speed) = (random.random_range(0.0..10.0), random.random_range(-1.0..1.0));
        let (gear, door) = (random.random_range(0..gears.len()), random.random_range(0..doors.len()));
        let heat: f64 = load / 5.0 + speed + (gear % 3 + door) as f64 / 2.0;
        let cell = |name: &str| match &*name.to_lowercase() {
            "load" => format!("{load:.3}"),
            "speed" => format!("{speed:.3}"),
            "gear" => gears[gear].to_owned(),
            "door" if row.is_multiple_of(10) => String::new(),
            "door" => doors[door].to_owned(),
            "grade" => ["a", "b", "c"][(heat as usize).min(2)].to_owned(),
            _ => if heat > 1.7 { "hot" } else { "fine" }.to_owned(),
        };
        header.split(',').map(cell).collect::<Vec<_>>().join(",") + "\n"
    };
    Generated::of(&format!("{header}\n{}", (0..100 * gears.len().min(20)).map(&mut line).collect::<String>()))
}

/// Trains `table` briefly on its last column, and gives the checkpoint.
fn trained(table: &Generated, settings: &str) -> PathBuf {
    let text = std::fs::read_to_string(table.path()).unwrap();
    let target = text.lines().next().unwrap().rsplit(',').next().unwrap();
    table.train(target, &format!("{settings}\nnetwork.hidden = [8]\ntraining = {{ rate = 0.03, epochs = 30 }}"));
    table.out().join("model.ckpt")
}

/// Pushes `new` to a board that was built around `old`, and gives the file that keeps what was sent.
fn push(old: &Path, new: &Path, precision: &str) -> (Run, PathBuf) {
    let [key, sent] = ["signing.key", "sent.emb"].map(|name| new.with_file_name(name));
    SigningKey::load_or_create(&key).unwrap();
    let flags = ["--board", "sim", "--precision", precision];
    let mut command = crate::harness::command();
    command.arg("push").arg(new).args(flags).arg("--factory").arg(old).arg("--key").arg(key).arg("--save").arg(&sent);
    (crate::harness::run(&mut command), sent)
}

fn scores(model: &Path, table: &Generated, precision: &str) -> Rows {
    parse(emberling!("score", model, "--data", table.path(), "--probabilities", "--precision", precision).text())
}

/// The name and the levels of each column, and then the classes.
fn schema(model: &Path) -> Vec<Vec<String>> {
    let bytes = Model::load(model).unwrap().image_for(None, emberling::Layout::Portable).unwrap();
    let plan = bytes.image().plan();
    let names = |it| [plan.name(&it)].into_iter().chain(plan.levels(&it).iter()).map(str::to_owned).collect();
    plan.columns().map(names).chain([bytes.image().labels().iter().map(str::to_owned).collect()]).collect()
}

/// Checks that the board takes `new` in the schema of `old`, and that it then answers `rows` as `new` does.
#[track_caller]
fn is_taken(old: &Path, new: &Path, rows: &Generated) {
    let checkpoint = Checkpoint::load(new).unwrap();
    for precision in [checkpoint.default_precision().name(), "f32"] {
        let (run, sent) = push(old, new, precision);
        run.text();
        let (before, after) = (schema(old), schema(&sent));
        assert!(before.len() == after.len() && after.iter().zip(&before).all(|(new, old)| new.starts_with(old)));
        let (host, board) = (scores(new, rows, precision), scores(&sent, rows, precision));
        assert_eq!(column(&host, "prediction"), column(&board, "prediction"));
        for name in checkpoint.labels().iter().map(|class| format!("probability_{class}")) {
            let differences = numbers(&host, &name).into_iter().zip(numbers(&board, &name)).map(|(a, b)| (a - b).abs());
            assert!(differences.fold(0.0, f64::max) < 3e-7, "{name} in {precision}");
        }
    }
}

#[test]
fn a_retrained_model_is_taken_and_scores_as_on_the_host() {
    let header = "load,speed,gear,door,state";
    let first = machine(header, GEARS, DOORS);
    let old = trained(&first, STATES);
    // These have every level of either model, and one that neither knows.
    let rows = machine(header, &["high", "low", "mid", "boost", "tow"], &["open", "shut", "ajar", "gone"]);
    let as_amounts = "inputs.features = ['load', 'gear', 'door * speed', 'missing(door)']";
    for (table, settings) in [
        (machine("Door,gear,SPEED,load,state", &["High", "LOW", "Mid"], DOORS), STATES),
        (machine("gear,load,state", GEARS, DOORS), STATES),
        (machine(header, &["boost", "low", "mid"], &["ajar", "open"]), STATES),
        (machine(header, &["boost", "low", "mid"], &["ajar", "open"]), as_amounts),
        (machine(header, GEARS, DOORS), "target.classes = ['hot', 'fine']"),
        (machine(header, GEARS, DOORS), "data.dialect.missing = ['-999']"),
    ] {
        is_taken(&old, &trained(&table, settings), &rows);
    }
}

#[test]
fn many_classes_and_a_schema_of_several_replies_keep_their_order() {
    let sites = Vec::from_iter((0..60).map(|site| format!("{site}-{}", "x".repeat(30))));
    let sites = Vec::from_iter(sites.iter().map(String::as_str));
    let [first, second] = [&sites[10..], &sites[..50]].map(|sites| machine("load,gear,grade", sites, DOORS));
    let old = trained(&first, "target.classes = ['b', 'c', 'a']");
    assert!(schema(&old).concat().concat().len() > 1_500);
    is_taken(&old, &trained(&second, ""), &first);
}

#[test]
fn the_firmware_s_code_for_no_value_outlives_a_table_without_it() {
    let [first, second] = [(); 2].map(|()| machine("load,speed,state", GEARS, DOORS));
    let (run, sent) = push(&trained(&first, "data.dialect.missing = ['-999', '5']"), &trained(&second, ""), "f32");
    run.text();
    let found = scores(&sent, &Generated::of("load,speed\n,0.1\n-999,0.1\n5,0.1\n"), "f32");
    assert_eq!(found[1], found[2]);
    assert_eq!(column(&found, "flags"), ["missing: load", "missing: load", ""]);
}

#[test]
fn a_refusal_names_all_that_differs() {
    let [first, second] = ["load,gear,state", "load,gear,speed,grade"].map(|header| machine(header, GEARS, DOORS));
    let (old, new) = (trained(&first, ""), trained(&second, ""));
    let words =
        ["reads \"speed\", and the firmware sends only \"load\", \"gear\"", "classes \"a\", \"b\", \"c\"", "\"hot\""];
    let (run, sent) = push(&old, &new, "f32");
    run.refused(&words);
    assert!(!sent.exists());

    // The board itself refuses an image that was signed for another schema.
    push(&new, &new, "f32").0.text();
    let image = Model::load(&sent).unwrap().image_for(None, emberling::Layout::NATIVE).unwrap();
    let old = Checkpoint { product: image.image().product().unwrap(), ..Checkpoint::load(&old).unwrap() };
    old.save(first.out().join("model.ckpt")).unwrap();
    push(&first.out().join("model.ckpt"), &sent, "f32").0.refused(&words);

    let numbered = machine("load,gear,state", &["1.5", "2.25", "7", "9.5"], DOORS);
    let new = trained(&numbered, "inputs.columns = [{ name = 'gear', type = 'number' }]");
    push(&first.out().join("model.ckpt"), &new, "f32").0.refused(&["\"gear\" as a number", "sends a category"]);
}

#[cfg(unix)]
#[test]
fn after_a_push_the_checkpoint_still_stands_for_the_board_s_model() {
    use emberling_firmware::{Board, Emulator, Options};

    let first = machine("load,speed,gear,door,state", GEARS, DOORS);
    let second = machine("door,gear,speed,load,state", &["boost", "low", "mid"], &["ajar", "open"]);
    let (old, new) = (trained(&first, STATES), trained(&second, "target.classes = ['hot', 'fine']"));
    let (key, data) = (new.with_file_name("signing.key"), second.path());
    let public_key = Some(SigningKey::load_or_create(&key).unwrap().public());
    let options = Options { public_key, learn: true, allow_pull: true };
    let factory = Model::load(&old).unwrap().image_for(None, Board::Mps2An386.layout()).unwrap();
    let cable = crate::device::port::Cable::to(Emulator::start(Board::Mps2An386, &factory.image(), &options).unwrap());
    macro_rules! on_port {
        ($($argument:expr),*) => { emberling!($($argument,)* "--board", "mps2-an386", "--port", cable.name) };
    }
    on_port!("push", new, "--key", key).text();
    on_port!("verify", new, "--data", data, "--rows", "50").text();
    let [board, host] = [on_port!("score", new, "--data", data), emberling!("score", new, "--data", data)];
    assert_eq!(column(&parse(board.text()), "prediction"), column(&parse(host.text()), "prediction"));
    on_port!("bench", new, "--data", data, "--rows", "3").text();
    assert!(on_port!("drift", new).stdout.contains("has scored 350 rows"));
    on_port!("learn", new, "--data", data, "--out", new.with_file_name("learned.ckpt"), "--epochs", "1").text();
    cable.unplug();
}

#[test]
fn the_positive_class_stands_until_a_flag_names_another() {
    let classes = |names: [&'static str; 2], cut: f64, flags: &[&str]| {
        let table = Generated::new(300, 2, |x, _| names[usize::from(x[0] > cut)].to_owned());
        let mut command = crate::harness::command();
        command.arg("train").arg(table.path()).args(["--target", "y", "--epochs", "1", "--json", "--out"]);
        crate::harness::run(command.arg(table.out()).args(flags))
    };
    for (names, cut, flags, positive) in [
        (["stays", "leaves"], 0.15, &[][..], "stays"),
        (["stays", "leaves"], -0.15, &[], "stays"),
        (["stays", "leaves"], 0.7, &[], "leaves"),
        (["OK", "jam"], -0.7, &[], "jam"),
        (["no", "yes"], 0.0, &["--positive", "No"], "no"),
    ] {
        assert_eq!(classes(names, cut, flags).json()["classes"][1], positive, "{names:?} at {cut}");
    }
    classes(["no", "yes"], 0.0, &["--positive", "maybe"]).refused(&["\"maybe\"", "\"yes\""]);
}
