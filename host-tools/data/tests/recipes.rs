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
}
