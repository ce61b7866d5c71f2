//! Recipe files, and what is decided when there is none.

use emberling_data::recipe::Task;
use emberling_data::{Recipe, Source};
use emberling_table::Table;

fn decide(targets: impl IntoIterator<Item = impl std::fmt::Display>) -> emberling_data::Result<Source> {
    let rows: String = targets.into_iter().enumerate().map(|(row, y)| format!("{}.5,{y}\n", row * 7 % 101)).collect();
    Source::new(
        Recipe::for_table("t.csv".as_ref(), "Y"),
        Table::from_csv("t.csv", format!("x,y\n{rows}").as_bytes())?,
        None,
    )
}

fn cycle<'a>(values: &'a [&str]) -> impl Iterator<Item = &'a str> {
    values.iter().copied().cycle().take(60)
}

#[test]
fn built_in_recipes_survive_being_written() {
    for name in ["churn", "fashion", "concrete"] {
        let recipe = Recipe::built_in(name).unwrap().unwrap();
        let text = recipe.to_toml(&["a column named\nseed = 7".to_owned()]).unwrap();
        assert_eq!(Recipe::parse(name, &text).unwrap(), recipe);
    }
}

#[test]
fn a_wrong_recipe_names_the_key() {
    for (line, fault) in [
        ("training = { rat = 1, epochs = 1 }", "unknown field `rat`"),
        ("training = { rate = nan, epochs = 1 }", "training.rate"),
        ("training = { rate = 1, epochs = 0 }", "training.epochs"),
        ("network.hidden = [4, 0]", "network.hidden"),
        ("network = { hidden = [], dropout = 1 }", "network.dropout"),
        ("split.test = 0.9", "split.test"),
        ("seed = ", "line 2"),
    ] {
        let error = Recipe::parse("mine.toml", &format!("target.column = 'y'\n{line}")).unwrap_err().to_string();
        assert!(error.contains("mine.toml") && error.contains(fault), "{error}");
    }
}

#[test]
fn the_task_and_the_positive_class_follow_from_the_target() {
    for (values, task, classes) in [
        (&["yes", "yes", "no"][..], Task::Binary, &["no", "yes"][..]),
        (&["1", "1", "0"], Task::Binary, &["0", "1"]),
        (&["ok", "ok", "broken"], Task::Binary, &["ok", "broken"]),
        (&["10", "2", "1"], Task::Classes, &["1", "2", "10"]),
        (&["b", "c", "A"], Task::Classes, &["A", "b", "c"]),
        (&["1.5", "2", "3"], Task::Regression, &[]),
        (&["100", "250", "900"], Task::Regression, &[]),
    ] {
        let source = decide(cycle(values)).unwrap();
        assert_eq!(source.recipe.target.task, Some(task), "{values:?}");
        assert_eq!(source.classes(), classes);
    }
}

#[test]
fn rows_without_a_target_are_left_out() {
    let source = decide(cycle(&["a", "b", "NA"])).unwrap();
    assert_eq!(source.labelled.rows.len(), 40);
    assert!(source.notes[0].contains("Left out 20 rows"), "{:?}", source.notes);
    assert!(source.notes[0].contains("[\"NA\"] has no value"), "{:?}", source.notes);
}

#[test]
fn a_column_that_is_constant_but_for_letter_case_says_so() {
    let notes = prepare("", |row| ["mW", "mW", "MW"][row as usize % 3].to_owned()).0;
    assert!(notes.contains("training rows. \"mW\" and \"MW\" are one level"), "{notes}");
    assert!(!prepare("", |_| "mW".to_owned()).0.contains("one level"));
}

type Cell = fn(u32) -> String;

/// The notes and the feature names of a recipe with `settings`, on a table whose column `c` is `cell`.
fn prepare(settings: &str, cell: Cell) -> (String, Vec<String>) {
    let rows: String =
        (0..200).map(|row| format!("{row}.5,{}.5,{},{}.25\n", row * 7 % 101, cell(row), row * 97 % 199)).collect();
    let recipe = Recipe::parse("mine", &format!("target.column = 'y'\n{settings}")).unwrap();
    let table = Table::from_csv("t.csv", format!("a,b,c,y\n{rows}").as_bytes()).unwrap();
    let source = Source::new(recipe, table, None).unwrap();
    let split = source.split(0).unwrap();
    let prepared = source.prepare(split.train, split.validation).unwrap();
    (prepared.notes(&source).join("\n"), prepared.plan.names)
}

#[test]
fn an_ignored_column_is_no_input_whatever_else_the_recipe_states() {
    let columns = "inputs.columns = [{ name = 'a', type = 'number' }, { name = 'b', type = 'number' }]\n";
    let features = "inputs.features = ['a', 'sum = b + abs(A)', 'sum * 2', 'b']\n";
    for settings in [columns.to_owned(), features.to_owned(), [columns, features].concat()] {
        let (notes, names) = prepare(&(settings + "inputs.ignore = ['A', 'c']"), |row| row.to_string());
        assert!(names == ["b"] && notes.contains("Left out \"a\", as asked"), "{names:?} {notes}");
    }
}

#[test]
fn a_key_that_does_nothing_is_named() {
    for (settings, key) in [
        ("target.threshold = 0.3", "target.threshold"),
        ("training = { rate = 1, epochs = 1, balance = true }", "training.balance"),
        ("training = { rate = 1, epochs = 1, momentum = 0.9 }", "training.momentum"),
        ("retention = { offer_cost = 1, success_rate = 1, customer_value = 1 }", "retention"),
        ("split.tolerance = 1", "split.tolerance"),
        ("data.id = 'patient'", "ID column \"patient\""),
    ] {
        assert!(prepare(settings, |row| row.to_string()).0.contains(&format!("The recipe's {key}")), "{settings}");
    }
    assert!(!prepare("", |row| row.to_string()).0.contains("The recipe's"));
}

#[test]
fn digits_that_f32_drops_are_noted_in_an_input_and_refused_in_the_target() {
    let cells: [(Cell, bool); 7] = [
        (|row| (1_700_000_000 + row * 3).to_string(), true),
        (|row| format!("1700000000.{row:03}1"), true),
        (|row| format!("48.137{:05}", row * 20), true),
        (|row| (1_700_000_000 + row * 3_600).to_string(), false),
        (|row| (1_000_000 + row % 30).to_string(), false),
        (|row| (9_000_000 + row).to_string(), false),
        (|row| format!("{row}e-12"), false),
    ];
    for (cell, is_lost) in cells {
        assert_eq!(prepare("", cell).0.contains("\"c\" loses its finer differences"), is_lost, "{}", cell(1));
        let error = decide((0..200).map(cell)).err().map(|error| error.to_string());
        assert_eq!(error.map(|error| error.contains("subtract a constant")), is_lost.then_some(true), "{}", cell(1));
    }
}

#[test]
fn a_target_that_may_be_misread_says_so() {
    for (values, hint) in [
        (&["17", "18", "19", "err"][..], "mixed with [\"err\"]"),
        (&["200", "404", "500"], "are codes, pass --task classes"),
        (&["1", "2", "3"], "pass --task regression"),
    ] {
        assert!(decide(cycle(values)).unwrap().notes.concat().contains(hint), "{values:?}");
    }
    assert!(decide(cycle(&["yes", "no", "1", "0"])).unwrap_err().to_string().contains("spellings of yes and no"));
}

#[test]
fn inputs_that_differ_only_in_letter_case_are_refused() {
    let rows: String = (0..60).map(|row| format!("{row}.5,{}.5,{}\n", row * 7 % 61, row % 2)).collect();
    for header in ["t,T,y", "Öl,öl,y"] {
        let table = Table::from_csv("t.csv", format!("{header}\n{rows}").as_bytes()).unwrap();
        let source = Source::new(Recipe::for_table("t.csv".as_ref(), "y"), table, None).unwrap();
        let split = source.split(0).unwrap();
        assert!(source.prepare(split.train, split.validation).unwrap_err().to_string().contains("rename one"));
    }
}

#[test]
fn a_partly_stated_training_takes_the_defaults_for_the_rest() {
    let read = |settings: &str| Recipe::parse("test", &format!("target.column = 'y'\n{settings}"));
    let training = |settings: &str| read(settings).unwrap().training_for(5_000);
    let (mut expected, whole) = (training(""), training("training = { rate = 0.1, epochs = 7 }"));
    (expected.epochs, expected.balance) = (7, true);
    assert_eq!(training("[training]\nepochs = 7\nbalance = true"), expected);
    assert_eq!((whole.batch, whole.patience, whole.weight_decay), (None, None, 0.0));
    assert_eq!(training("training.optimizer = 'sgd'").weight_decay, 0.0);
    for (settings, key) in
        [("training.epoch = 7", "epoch"), ("training.rate = -1", "rate"), ("training.batch = 'a'", "batch")]
    {
        assert!(read(settings).unwrap_err().to_string().contains(key), "{settings}");
    }
}
