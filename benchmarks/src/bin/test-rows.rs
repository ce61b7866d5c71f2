//! `test-rows RECIPE.toml ROWS OUT.csv` prints a `--data` whose first ROWS rows are test rows of a finished run.
//!
//! Where the test rows have files of their own, that is the recipe's data. Otherwise they are written to OUT.csv, taken
//! at even steps.

use std::path::Path;

use anyhow::{Context, Result, bail};
use emberling_data::{Recipe, Source};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [recipe, count, out] = &arguments[..] else { bail!("usage: test-rows RECIPE.toml ROWS OUT.csv") };
    let source = Source::open(Recipe::load(Path::new(recipe))?)?;
    if source.test_table.is_some() {
        println!("{}", source.recipe.data.path.context("the recipe names no data")?.display());
        return Ok(());
    }
    let (table, test) = (&source.table, source.split(source.recipe.seed)?.test.read_once());
    let columns: Vec<_> = (0..table.names().len()).map(|column| table.categories(column)).collect();
    let (rows, mut csv) = (&test[..], csv::Writer::from_path(out)?);
    let count = count.parse::<usize>()?.min(rows.len());
    csv.write_record(table.names())?;
    for row in (0..count).map(|step| rows[step * rows.len() / count] as usize) {
        csv.write_record(
            columns.iter().map(|column| column.levels.get(column.codes[row] as usize).map_or("", String::as_str)),
        )?;
    }
    csv.flush()?;
    println!("{out}");
    Ok(())
}
