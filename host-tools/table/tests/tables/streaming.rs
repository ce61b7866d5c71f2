//! A stream gives the records that a table in memory gives, whichever block a row falls in.

use std::path::Path;

use emberling::plan::{Column, Kind};
use emberling::{Plan, Value};
use emberling_table::{Dialect, Error, Part, Records, Result, Stream, Table};
use proptest::prelude::*;

use crate::{assert_refused, cases, fixture};

type Wanted<'a> = (&'a str, Kind, &'a [&'a str]);

/// Each row's record as text, after checking that both ways to read it agree.
#[track_caller]
fn records(text: &str, wanted: &[Wanted]) -> Result<Vec<String>> {
    let (mut names, mut columns) = (String::new(), Vec::new());
    for &(name, kind, levels) in wanted {
        let text_start = names.len() as u32;
        names.extend([name].iter().chain(levels).map(|name| format!("{name}\0")));
        columns.push(
            Column { kind, size: levels.len() as u16, fill: 0.0, text_start, text_end: names.len() as u32 }.to_bytes(),
        );
    }
    let plan = Plan::new(names.as_bytes(), &columns, &[], &[], &[]).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();

    let whole = Table::read(&file, Part::Test, &Dialect::default()).and_then(|table| {
        let (records, mut record) = (Records::bind(&table, &plan)?, Vec::new());
        let spell = |row| {
            records.get(row, &mut record);
            format!("{record:?}")
        };
        Ok((0..records.rows()).map(spell).collect::<Vec<_>>())
    });
    let streamed = Stream::open(&file, Part::Test, &Dialect::default()).and_then(|stream| {
        let mut all = Vec::new();
        let work = |batch: emberling_table::Batch| {
            let mut own = Vec::new();
            batch.records(|record| {
                own.push(format!("{:?}", record.values));
                Ok::<_, Error>(())
            })?;
            Ok::<_, Error>(own)
        };
        stream.map(&plan, 3, work, |own| {
            all.extend(own);
            Ok(())
        })?;
        Ok(all)
    });
    // Of two faults, each may name another.
    let (left, right) = (whole.as_ref().ok(), streamed.as_ref().ok());
    assert!(left == right, "{:.400} against {:.400}", format!("{whole:?}"), format!("{streamed:?}"));
    streamed
}

fn spelled(record: &[Value]) -> String {
    format!("{record:?}")
}

/// A table of several blocks, in which only the last row differs.
fn long(usual: &str, last: &str) -> String {
    let padding = "x".repeat(200);
    format!("value;note\n{}{last};x\n", format!("{usual};{padding}\n").repeat(4_000))
}

#[test]
fn columns_match_in_any_order_and_case() {
    let wanted = [("flow", Kind::Number, &[][..]), ("Site", Kind::Category, &["Bern", "Oslo"])];
    let found = records("extra,SITE,Flow\nx,oslo,1.5\nx,Rome,\nx,NA,2\n", &wanted).unwrap();
    let expected =
        [[Value::Number(1.5), Value::Level(1)], [Value::Missing, Value::UNKNOWN], [Value::Number(2.0), Value::Missing]];
    assert_eq!(found, expected.map(|record| spelled(&record)));
    assert_refused(
        records("site,flw,n\nOslo,1,2\n", &wanted),
        &["no column \"flow\"", "has 3 columns", "reads 2", "\"flw\""],
    );
}

#[test]
fn the_last_row_settles_how_the_first_is_read() {
    let first = |text: String, kind| records(&text, &[("value", kind, &[])]).map(|mut all| all.swap_remove(0));
    let number = |value| spelled(&[Value::Number(value)]);
    assert_eq!(first(long("1,234", "0,5"), Kind::Number).unwrap(), number(1.234));
    assert_eq!(first(long("1,234", "0.5"), Kind::Number).unwrap(), number(1234.0));
    assert_eq!(first(long("01/02/1970", "13/02/1970"), Kind::Date).unwrap(), number(31.0));
    assert_eq!(first(long("01/02/1970", "02/13/1970"), Kind::Date).unwrap(), number(1.0));
    assert_refused(first(long("7", "1,234"), Kind::Number), &["line 4002", "--decimal"]);
    assert_refused(first(long("1.5", "1,5"), Kind::Number), &["line 4002", "another decimal mark"]);
    assert_refused(first(long("7", "seven"), Kind::Number), &["line 4002", "\"seven\" is not a number"]);
}

#[test]
fn rows_keep_their_order_across_threads() {
    let text = (0..60_000)
        .fold("value,note\n".to_owned(), |text, row| text + &format!("{row},\"a \"\"b\"\",\r\nc and so on\"\r\n"));
    let found = records(&text, &[("value", Kind::Number, &[])]).unwrap();
    assert!(found.into_iter().eq((0..60_000).map(|row| spelled(&[Value::Number(row as f32)]))));
}

#[test]
fn a_lone_row_finds_its_level() {
    let level = |cell: &str, levels| {
        records(&format!("value;n\n{cell};0,5\n"), &[("value", Kind::Category, levels)]).unwrap().remove(0)
    };
    assert_eq!(level("None", &["Attached", "None"]), spelled(&[Value::Level(1)]));
    assert_eq!(level("1.000", &["1", "1000"]), spelled(&[Value::Level(1)]));
    assert_eq!(level("20%", &["10%", "20%", "free"]), spelled(&[Value::Level(1)]));
    assert_eq!(level("TRUE", &["0", "1"]), spelled(&[Value::Level(1)]));
    assert_eq!(level("-0", &["0", "1"]), spelled(&[Value::Level(0)]));
    assert_eq!(level("-0,0", &["A", "0"]), spelled(&[Value::Level(1)]));
    let in_doubt = records("value;n\n€5;7\n1,000;7\n", &[("value", Kind::Category, &["free", "$5"])]).unwrap();
    assert_eq!(in_doubt[0], spelled(&[Value::Level(1)]));
    assert_eq!(level("7", &["007", "A"]), spelled(&[Value::Level(0)]));
    assert_eq!(level("-", &["No", "Yes"]), spelled(&[Value::Missing]));
}

/// For each row of a file, how many empty records precede it.
fn empty_records(path: &Path) -> Vec<usize> {
    let (plan, mut all) = (Plan::new(&[], &[], &[], &[], &[]).unwrap(), Vec::new());
    let work = |batch: emberling_table::Batch| {
        let mut own = Vec::new();
        batch.records(|record| {
            own.push(record.empty_before);
            Ok::<_, Error>(())
        })?;
        Ok::<_, Error>(own)
    };
    let take = |own| {
        all.extend(own);
        Ok(())
    };
    Stream::open(path, Part::Test, &Dialect::default()).unwrap().map(&plan, 1, work, take).unwrap();
    all
}

#[test]
fn empty_records_are_counted_and_empty_lines_are_not() {
    for name in ["times.us.parquet", "times.xlsx", "times.ods"] {
        assert_eq!(empty_records(&fixture(name)), [0, 1], "{name}");
    }
    assert_eq!(empty_records(&fixture("pumps.xlsx")), [0; 4]);
    let file = tempfile::NamedTempFile::new().unwrap();
    for text in [",\na,b\n,\n1,2\n\n \n3,4\n, \r\n\"\",\n5,6\n,\n", "a\n\"\"\n1\n\n2\n\"\"\n\"\"\n3\n"] {
        std::fs::write(&file, text).unwrap();
        assert_eq!(empty_records(file.path()), [1, 0, 2], "{text:?}");
    }
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn any_small_column_streams_as_it_loads(
        cells in prop::collection::vec("|NA|-|0|1|1\\.0|2|1,5|1\\.5|1,000|1\\.000|yes|No|a|nan|01/02/2024|13/02/2024", 1..4),
        wanted in 0..5usize,
    ) {
        let (kind, levels): (_, &[&str]) = [
            (Kind::Number, &[][..]),
            (Kind::Date, &[]),
            (Kind::Category, &["No", "Yes"]),
            (Kind::Category, &["a", "b", "2"]),
            (Kind::Category, &["1", "1.5", "1000"]),
        ][wanted];
        let text = cells.iter().fold("value;n\n".to_owned(), |text, cell| text + cell + ";7\n");
        if let Ok(found) = records(&text, &[("value", kind, levels)]) {
            prop_assert_eq!(found.len(), cells.len());
        }
    }
}
