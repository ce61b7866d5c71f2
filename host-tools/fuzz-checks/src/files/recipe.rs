//! Recipes and their expressions, applied to a small table.
//!
//! An input is a recipe. After [`FEATURES`] it is an expression on each line, which spares the fuzzer TOML's quoting.

use std::sync::LazyLock;

use emberling_data::features::standardize;
use emberling_data::{Prepared, Recipe, Result, Source};
use emberling_table::Table;

use crate::Target;

/// Recipes and expressions.
pub const RECIPE: Target = Target { seeds, run };

const FEATURES: &str = "=";

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let row = |row: usize| {
        let x = if row % 9 == 4 { String::new() } else { (row * row % 17).to_string() };
        let (site, ok) = (["north", "south", "it's", ""][row * 7 % 13 % 4], ["no", "yes"][row * 5 % 7 % 2]);
        let (big, day, kind) = ((row as f32 - 9.0) * 1e30, row % 28 + 1, ["a", "b", "c"][row % 3]);
        format!("p{},{x},{big:e},7,2024-02-{day:02},{site},{ok},{kind},{}.5\n", row / 2, row * 3 % 23)
    };
    let text = String::from_iter((0..48).map(row));
    Table::from_csv("t", format!("id,x,big,same,day,my site,ok,kind,y\n{text}").as_bytes()).unwrap()
});

fn seeds() -> Vec<Vec<u8>> {
    let short = [
        "[target]\ncolumn = 'ok'\nthreshold = 0.3\n[retention]\noffer_cost = 1\nsuccess_rate = 0.5\ncustomer_value = 9",
        "seed = 3\n[target]\ncolumn = 'kind'\n[split]\nby = { time = 'day' }\n[inputs]\nignore = ['big']\nscale = false",
        "[data.dialect]\nheader = 1\n[target]\ncolumn = 'y'\n[split]\nby = { group = ['x', 'ok'] }\ntolerance = 0.6",
    ];
    let written_out = short.map(|text| {
        let (source, prepared) = prepare(Recipe::parse("seed", text).unwrap()).unwrap();
        prepared.recipe(&source).to_toml(&[]).unwrap()
    });
    let features = include_str!("features.txt").split("\n\n").map(|lines| format!("{FEATURES}{lines}"));
    short.map(str::to_owned).into_iter().chain(written_out).chain(features).map(String::into_bytes).collect()
}

fn run(input: &[u8]) -> bool {
    let Some(recipe) = str::from_utf8(input).ok().and_then(parse) else { return false };
    let Ok((source, prepared)) = prepare(recipe) else { return false };
    assert!(prepared.train.features.iter().chain(&prepared.validation.features).all(|feature| feature.is_finite()));

    // The recipe that a run writes gives that run again.
    let text = prepared.recipe(&source).to_toml(&prepared.notes(&source)).unwrap();
    let (_, again) =
        Recipe::parse("written", &text).and_then(prepare).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(again.plan.bytes, prepared.plan.bytes, "{text}");
    assert_eq!((&again.train.features, again.head), (&prepared.train.features, prepared.head), "{text}");
    true
}

fn parse(text: &str) -> Option<Recipe> {
    let Some(features) = text.strip_prefix(FEATURES) else { return Recipe::parse("input", text).ok() };
    let mut recipe = Recipe::for_table("t".as_ref(), "y");
    recipe.inputs.features = Some(features.lines().map(str::to_owned).collect());
    Some(recipe)
}

fn prepare(recipe: Recipe) -> Result<(Source, Prepared)> {
    let seed = recipe.seed;
    let source = Source::new(recipe, TABLE.clone(), None)?;
    let split = source.split(seed)?;
    let prepared = source.prepare(split.train, split.validation)?;
    standardize(&prepared.plan.plan()?, &source.table, &source.read_test(split.test).rows)?;
    Ok((source, prepared))
}
