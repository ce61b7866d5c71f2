//! Deciding which columns of a table are inputs.

use std::collections::BTreeSet;

use emberling_table::{ColumnType, NameHint, Table};

use super::{InputColumn, InputKind, Recipe, SplitBy};
use crate::features::{MAX_FITTED_LEVELS, without_columns};
use crate::{Error, Result};

/// With fewer rows for each value, too many levels would be rare.
const ROWS_PER_LEVEL: usize = 10;

/// What each column of a table is for.
pub(crate) struct Roles {
    pub inputs: Vec<InputColumn>,
    /// The recipe's features, less those that read an ignored column.
    pub features: Option<Vec<String>>,
    /// The columns that identify something: a row, or the person or thing that several rows are about.
    pub ids: Vec<usize>,
    /// The columns that the user has made inputs.
    pub kept: Vec<usize>,
    pub notes: Vec<String>,
}

pub(crate) fn roles(table: &Table, recipe: &Recipe) -> Result<Roles> {
    let find_all =
        |names: &[String]| names.iter().map(|name| table.find(name)).collect::<std::result::Result<Vec<_>, _>>();
    let targets = find_all(&recipe.target.names())?;
    let ignored = BTreeSet::from_iter(find_all(&recipe.inputs.ignore)?);
    let is_ignored =
        |name: &str| table.look_up(name).is_ok_and(|column| column.is_some_and(|it| ignored.contains(&it)));
    let stated_id = recipe.data.id.as_deref().and_then(|name| table.find(name).ok());
    let group = match &recipe.split.by {
        SplitBy::Group(names) => find_all(names)?,
        _ => Vec::new(),
    };

    let categories = find_all(&recipe.inputs.category)?;
    let kept = BTreeSet::from_iter([find_all(&recipe.inputs.keep)?, categories.clone()].concat());
    if let Some(&target) = targets.iter().find(|target| categories.contains(target)) {
        return Err(Error::Inputs(format!(
            "{:?} is the target; for classes, pass --task classes",
            table.names()[target]
        )));
    }
    if let Some(&column) = kept.intersection(&ignored).next() {
        return Err(Error::Inputs(format!("{:?} cannot be both kept and ignored", table.names()[column])));
    }
    let input = |column: usize| {
        let kind = match table.column_type(column) {
            ColumnType::Bytes => InputKind::Bytes,
            _ if categories.contains(&column) => InputKind::Category,
            ColumnType::Number => InputKind::Number,
            ColumnType::Date => InputKind::Date,
            ColumnType::Id if is_amount(table, column) => InputKind::Number,
            _ => InputKind::Category,
        };
        InputColumn { name: table.names()[column].clone(), kind, levels: None }
    };

    let mut roles = Roles {
        inputs: Vec::new(),
        features: None,
        ids: Vec::new(),
        kept: Vec::from_iter(kept.clone()),
        notes: Vec::new(),
    };
    for (column, name) in table.names().iter().enumerate().filter(|(column, _)| !targets.contains(column)) {
        let found = table.column_type(column);
        let is_id = (stated_id == Some(column) || found == ColumnType::Id) && !kept.contains(&column);
        if is_id {
            roles.ids.push(column);
        }
        let reason = match found {
            _ if ignored.contains(&column) => continue,
            _ if kept.contains(&column) => None,
            _ if is_id => Some(format!("it is an ID. If it is an input, pass --keep {name:?}")),
            // No held-out row has a level that training saw, so the network could learn nothing of use from it.
            ColumnType::Category if group == [column] => Some("the rows are grouped by it".to_owned()),
            ColumnType::Text => Some(format!("it is free text. If it is a category, pass --category {name:?}")),
            ColumnType::Empty => Some("it is empty".to_owned()),
            _ => None,
        };
        match reason {
            None => roles.inputs.push(input(column)),
            Some(reason) => roles.notes.push(format!("Left out {name:?}: {reason}.")),
        }
    }

    let mut retyped = Vec::new();
    if let Some(stated) = &recipe.inputs.columns {
        let mut seen = vec![false; table.names().len()];
        for input in stated {
            let column = table.find(&input.name)?;
            if targets.contains(&column) {
                return Err(Error::Inputs(format!("{:?} is the target, so it cannot be an input too", input.name)));
            }
            if std::mem::replace(&mut seen[column], true) {
                return Err(Error::Inputs(format!("the recipe lists the column {:?} twice", input.name)));
            }
        }
        roles.inputs = stated.iter().filter(|input| !is_ignored(&input.name)).cloned().collect();
        // Keeping the target says only that none of its numbers is a sentinel.
        for &column in kept.iter().filter(|column| !targets.contains(column)) {
            let new = input(column);
            match roles.inputs.iter_mut().find(|old| table.find(&old.name).is_ok_and(|own| own == column)) {
                Some(old) if categories.contains(&column) && old.kind != new.kind => {
                    retyped.push(column);
                    *old = new;
                }
                Some(_) => {}
                None => roles.inputs.push(new),
            }
        }
        roles.notes.clear();
    }
    roles.notes.extend(ignored.iter().map(|&column| format!("Left out {:?}, as asked.", table.names()[column])));
    let is_outdated = |name: &str| is_ignored(name) || table.find(name).is_ok_and(|column| retyped.contains(&column));
    roles.features = recipe.inputs.features.as_deref().map(|features| without_columns(features, is_outdated));
    if let Some(name) = recipe.data.id.as_ref().filter(|_| stated_id.is_none()) {
        roles.notes.push(format!("The recipe's ID column {name:?} is not in the table, so no rows are grouped by it."));
    }
    if roles.inputs.is_empty() {
        return Err(Error::Inputs(format!("no column is left to learn from. {}", roles.notes.join(" "))));
    }
    if recipe.split.by == SplitBy::Auto {
        roles.notes.extend(roles.inputs.iter().filter_map(|input| caution(table, &input.name)));
    }
    Ok(roles)
}

/// Whether an ID that is kept as an input holds numbers with too many values to be the levels of a category.
fn is_amount(table: &Table, column: usize) -> bool {
    let values = table.categories(column).levels.len();
    table.numbers(column).is_ok() && (values > MAX_FITTED_LEVELS || values * ROWS_PER_LEVEL > table.rows())
}

/// A warning about an input whose values in new rows may all be new.
fn caution(table: &Table, name: &str) -> Option<String> {
    NameHint::of(name).filter(|hint| !matches!(hint, NameHint::Clock | NameHint::Time))?;
    let values = table.categories(table.find(name).ok()?).levels.len();
    (values > 2).then(|| {
        format!(
            "{name:?} is an input, and its {values} values are on both sides of the split. The scores hold for those \
             only; to measure on a new one, name the column with --group."
        )
    })
}
