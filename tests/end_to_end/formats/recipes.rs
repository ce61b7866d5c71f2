//! Stored recipes, which must still mean the same rows, features and settings.

use std::fs;

use emberling_data::Source;
use emberling_data::features::standardize;
use emberling_data::recipe::Recipe;
use serde_json::json;

use super::{has_recorded, with_extension};

#[test]
fn every_recipe_gives_its_recorded_split_features_and_settings() {
    for path in with_extension("toml") {
        let source = Source::open(Recipe::load(&path).unwrap()).unwrap();
        let split = source.split(source.recipe.seed).unwrap();
        let prepared = source.prepare(split.train, split.validation).unwrap();
        let (test, mut recipe) = (source.read_test(split.test), source.recipe.clone());
        recipe.data.path = None;
        let features = standardize(&prepared.plan.plan().unwrap(), source.table_of(&test.rows).0, &test.rows).unwrap();
        let first_rows = Vec::from_iter(features.values.chunks(prepared.train.width).take(4));
        let found = json!({
            "recipe": recipe,
            "head": prepared.head,
            "rows": { "train": prepared.train_rows[..], "validation": prepared.validation_rows[..], "test": test.rows[..] },
            "features": prepared.plan.names,
            "first_test_rows": first_rows,
        });
        has_recorded(&format!("{}.json", path.file_name().unwrap().display()), &found);
    }
}

#[test]
fn every_key_is_in_a_stored_recipe() {
    let stored = with_extension("toml").into_iter().map(|path| fs::read_to_string(path).unwrap());
    let stored: Vec<toml::Value> = stored.map(|text| toml::from_str(&text).unwrap()).collect();
    for section in ["", "data.", "data.dialect.", "target.", "split.", "inputs.", "network.", "training.", "retention."]
    {
        // The refusal of an unknown key lists the known ones.
        let refusal = toml::from_str::<Recipe>(&format!("{section}unknown = 0")).unwrap_err();
        let (_, known) = refusal.message().split_once("expected").unwrap();
        for key in known.split('`').skip(1).step_by(2).map(|key| format!("{section}{key}")) {
            let has = |recipe| key.split('.').try_fold(recipe, toml::Value::get).is_some();
            assert!(stored.iter().any(has), "no stored recipe has {key}");
        }
    }
}
