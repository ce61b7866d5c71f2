//! A recipe together with its table, with everything decided that needs no split.

use emberling_table::datasets::{self, Dataset};
use emberling_table::{Part, Table};

use crate::recipe::{LevelSearch, Recipe, Roles, roles};
use crate::sentinels::Sentinel;
use crate::{Error, Labelled, Result, Rows, SplitRule};

/// A recipe together with its table.
#[derive(Debug)]
pub struct Source {
    /// The recipe, with its task, classes, ID and input columns filled in.
    pub recipe: Recipe,
    /// The rows.
    pub table: Table,
    /// Their targets.
    pub labelled: Labelled,
    /// Test rows that the data set brings in files of their own.
    pub test_table: Option<(Table, Labelled)>,
    /// How the rows are divided.
    pub rule: SplitRule,
    /// What was decided, in words.
    pub notes: Vec<String>,
}

impl Source {
    /// Reads the table that `recipe` names.
    pub fn open(mut recipe: Recipe) -> Result<Self> {
        let refuse = |problem: String| Error::Recipe { name: recipe.name.clone(), problem };
        let dataset = recipe.data.dataset.as_deref().map(str::parse::<Dataset>).transpose();
        let path = match (&recipe.data.path, dataset.map_err(|error| refuse(error.to_string()))?) {
            (Some(path), dataset) => dataset.and_then(|dataset| dataset.within(path)).unwrap_or_else(|| path.clone()),
            (None, Some(dataset)) => datasets::locate(dataset)?,
            (None, None) => return Err(refuse("it names no data; set data.path, or pass --data".to_owned())),
        };
        let mut sentinels = Vec::new();
        let table = Table::read_with_missing(&path, Part::Train, &recipe.data.dialect, |table| {
            let mut recipe = recipe.clone();
            recipe.target.part_names(table);
            sentinels = Sentinel::find(table, &recipe)?;
            let added = sentinels.iter().filter(|sentinel| sentinel.is_missing);
            added.map(|sentinel| sentinel.spelling(table)).collect()
        })?;
        recipe.data.dialect = table.dialect().clone();
        let notes: Vec<String> = sentinels.iter().map(|sentinel| sentinel.describe(&table)).collect();
        sentinels.iter().for_each(|sentinel| sentinel.record(&table, &mut recipe));
        let test_table = path.is_dir().then(|| Table::read(&path, Part::Test, &recipe.data.dialect)).transpose()?;
        // Standard input is no place that the written recipe could come back to.
        recipe.data.path = (path.as_os_str() != "-").then(|| std::path::absolute(&path).unwrap_or(path));
        let mut source = Self::new(recipe, table, test_table)?;
        source.notes.splice(..0, notes);
        Ok(source)
    }

    /// Applies `recipe` to a table that is already read.
    pub fn new(mut recipe: Recipe, table: Table, test_table: Option<Table>) -> Result<Self> {
        recipe.check().map_err(|problem| Error::Recipe { name: recipe.name.clone(), problem })?;
        let mut notes = Vec::new();
        recipe.target.part_names(&table);
        if recipe.target.others.is_empty() {
            recipe.target.part_spellings(&table, &mut notes)?;
            recipe.target.decide(&table, &mut notes)?;
        } else {
            recipe.target.decide_several(&table, &mut notes)?;
        }
        let labelled = recipe.target.read_all(&table)?;
        let test_table =
            test_table.map(|table| recipe.target.read_all(&table).map(|labelled| (table, labelled))).transpose()?;

        notes.extend(recipe.idle_keys());
        let is_open = recipe.inputs.columns.is_none() && recipe.inputs.features.is_none();
        let Roles { inputs, features, ids, kept, notes: left_out } = roles(&table, &recipe)?;
        recipe.inputs.keep = kept.iter().map(|&column| table.names()[column].clone()).collect();
        recipe.inputs.category.clear();
        notes.extend(left_out);
        let columns = inputs.iter().map(|input| table.find(&input.name)).collect::<std::result::Result<Vec<_>, _>>()?;
        (recipe.inputs.columns, recipe.inputs.features) = (Some(inputs), features);
        recipe.data.id = recipe.data.id.or_else(|| ids.first().map(|&id| table.names()[id].clone()));

        let rule = SplitRule::decide(&recipe, &table, &labelled, &columns, &ids, &mut notes)?;
        let is_clock =
            |&input: &usize| rule.clocks.contains(&table.names()[columns[input]]) && !kept.contains(&columns[input]);
        let clocks: Vec<usize> = (0..columns.len()).filter(is_clock).collect();
        recipe.inputs.clocks = if clocks.len() < columns.len() { clocks } else { Vec::new() };
        let mut source = Self { recipe, table, labelled, test_table, rule, notes };
        // What is found here does not change the split, so the test rows need have no say. A split that fails does so
        // again for the caller.
        if is_open && let Ok(split) = source.split(source.recipe.seed) {
            let search = LevelSearch::new(&source.table, &source.labelled.targets, &split.train);
            let inputs = &mut source.recipe.inputs;
            for (at, input) in
                inputs.columns.iter_mut().flatten().enumerate().filter(|(at, _)| !inputs.clocks.contains(at))
            {
                search.refine(input, kept.contains(&columns[at]), &mut source.notes)?;
            }
        }
        Ok(source)
    }

    /// The names of the classes. A regression has none.
    pub fn classes(&self) -> &[String] {
        self.recipe.target.classes.as_deref().filter(|_| self.labelled.targets.labels().is_some()).unwrap_or_default()
    }

    /// What the figures are about: the classes, or else the targets.
    pub fn output_names(&self) -> Vec<String> {
        if self.classes().is_empty() { self.recipe.target.names() } else { self.classes().to_vec() }
    }

    /// The table that `rows` are in, and its targets.
    pub fn table_of(&self, rows: &Rows) -> (&Table, &Labelled) {
        match &self.test_table {
            Some((table, labelled)) if rows.in_own_table() => (table, labelled),
            _ => (&self.table, &self.labelled),
        }
    }
}
