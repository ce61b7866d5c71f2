//! Reading a column as a stream, which must give what the table in memory gives.

use std::path::Path;

use emberling::Plan;
use emberling::plan::Kind;
use emberling_data::features::PlanBuilder;
use emberling_table::{Batch, Dialect, Error, Part, Records, Stream, Table};

/// `table` was read from `path`. Both ways refuse `column` as this `kind`, or both give the same records.
pub fn check(path: &Path, dialect: &Dialect, table: &Table, column: usize, kind: Kind) {
    let mut levels = if kind == Kind::Category { table.categories(column).levels } else { Vec::new() };
    levels.truncate(5);
    let size = table.bytes(column).map_or(levels.len(), |(_, width)| width);
    let mut builder = PlanBuilder::default();
    builder.column(&table.names()[column], kind, &levels, size as u16, 0.0);
    let Ok(bytes) = builder.to_bytes(table) else { return };
    let plan = Plan::from_bytes(&bytes).unwrap();

    let whole = Records::bind(table, &plan).map(|records| {
        let mut record = Vec::new();
        let encode = |row| {
            records.get(row, &mut record);
            postcard::to_allocvec(&record).unwrap()
        };
        Vec::from_iter((0..records.rows()).map(encode))
    });
    let streamed = stream(path, dialect, &plan);
    // Of two faults, each may name another.
    assert!(whole.as_ref().ok() == streamed.as_ref().ok(), "column {column} as {kind:?}: {whole:?}, {streamed:?}");
}

fn stream(path: &Path, dialect: &Dialect, plan: &Plan) -> Result<Vec<Vec<u8>>, Error> {
    let encode = |batch: Batch| {
        let mut records = Vec::new();
        batch.records(|record| {
            records.push(postcard::to_allocvec(record.values).unwrap());
            Ok::<_, Error>(())
        })?;
        Ok(records)
    };
    let mut all = Vec::new();
    Stream::open(path, Part::Train, dialect)?.map(plan, 1, encode, |records| {
        all.extend(records);
        Ok::<_, Error>(())
    })?;
    Ok(all)
}
