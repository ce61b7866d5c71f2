//! Workbooks, Parquet and IDX. `fixtures/make_fixtures.py` wrote the files.

use std::io::Write;
use std::path::Path;

use emberling_table::{ColumnType, Dialect, Part, Result, Table};
use flate2::write::GzEncoder;

use crate::{assert_refused, contents, fixture, table};

const PUMPS: &str = "site,flow,starts,fault,serviced
Zürich,1250.5,3,no,2024-01-02
Oslo,-0.25,0,yes,2024-02-29 12:00
,,12,no,
Oslo,1.234,7,yes,1969-12-31
";

pub const FILES: [&str; 7] = [
    "pumps.xls",
    "pumps.xlsx",
    "pumps.ods",
    "pumps.snappy.parquet",
    "pumps.zstd.parquet",
    "pumps.gzip.parquet",
    "pumps.lz4.parquet",
];

fn open(path: impl AsRef<Path>) -> Result<Table> {
    Table::read(path, Part::Test, &Dialect::default())
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_format_gives_the_same_table_gzipped_or_not() {
    let expected = contents(&table(PUMPS)).unwrap();
    assert_eq!(contents(&table(gzipped(PUMPS.as_bytes()))).unwrap(), expected);
    for name in FILES {
        assert_eq!(contents(&open(fixture(name)).unwrap()).unwrap(), expected, "{name}");
        assert_eq!(contents(&table(gzipped(&std::fs::read(fixture(name)).unwrap()))).unwrap(), expected, "{name}");
    }
}

#[test]
fn a_sheet_s_rows_keep_their_numbers() {
    assert!(open(fixture("pumps.xlsx")).unwrap().place(0).ends_with("pumps.xlsx, row 4"));
}

#[test]
fn two_sheets_with_tables_need_a_choice() {
    let sheet = |name: &str| {
        Table::read(
            fixture("two_sheets.xlsx"),
            Part::Test,
            &Dialect { sheet: Some(name.to_owned()), ..Dialect::default() },
        )
    };
    assert_refused(open(fixture("two_sheets.xlsx")), &["\"2023\", \"2024\"", "--sheet"]);
    assert_eq!(*sheet("2023").unwrap().numbers(1).unwrap(), [2.5, 3.5, 1.5]);
    assert_refused(sheet("2024").unwrap().numbers(1), &["row 4", "#DIV/0!"]);
    assert_refused(sheet("2025"), &["no sheet \"2025\"", "\"2023\""]);
}

#[test]
fn parquet_s_types_keep_their_meaning() {
    let found = open(fixture("types.parquet")).unwrap();
    let at = |name| found.find(name).unwrap();
    assert_eq!(*found.numbers(at("price")).unwrap(), [-12.5, 3.25]);
    assert_eq!(found.categories(at("account")).levels, ["18446744073709551614", "18446744073709551615"]);
    assert_eq!(*found.numbers(at("half")).unwrap(), [0.5, -2.0]);
    assert_eq!(format!("{:?}", found.dates(at("day")).unwrap()), "[10.0, NaN]");
    assert_eq!(format!("{:?}", found.numbers(at("place.north")).unwrap()), "[1.5, NaN]");
    assert_refused(found.numbers(at("tags.list.element")), &["(a list)"]);
    assert_refused(found.numbers(at("nan")), &["row 2", "NaN"]);
}

#[test]
fn times_and_durations_are_days_in_every_format_and_unit() {
    let expected = [[0.4375, 0.005], [(413.0 / 86_400.0_f64) as f32, 1.5]];
    let days = |table: Table| {
        assert!([0, 1].iter().all(|&column| table.column_type(column) == ColumnType::Number), "{}", table.file());
        [0, 1].map(|column| table.numbers(column).unwrap().into_owned())
    };
    for name in ["s.parquet", "ms.parquet", "us.parquet", "ns.parquet", "duckdb.parquet", "xlsx", "ods"] {
        assert_eq!(days(open(fixture(&format!("times.{name}"))).unwrap()), expected, "{name}");
    }
    for text in [
        "clock,wait\n10:30,0:06:53\n00:07:12,36:00:00\n",
        "clock,wait\n10:30 AM,0 days 00:06:53\n12:07:12 am,1 days 12:00:00\n",
        "clock;wait\n10:30:00,000;0:06:53.0\n01:07:12+01:00;1 day, 12:00:00\n",
    ] {
        assert_eq!(days(table(text)), expected, "{text}");
    }
    let negative = table("lag,n\n-6:00,1\n-1 days +18:00:00,2\n3 days,3\n");
    assert_eq!(*negative.numbers(0).unwrap(), [-0.25, -0.25, 3.0]);
}

#[test]
fn what_only_looks_like_a_time_is_none() {
    for cell in ["1:4", "1:100", "08:00-12:00", "10:75", "00:11:22:33", "2 daylight", "a:30", "10:30+€5"] {
        assert_eq!(table(format!("x,n\n{cell},1\n{cell},2\n")).column_type(0), ColumnType::Category, "{cell}");
    }
    // A time's fraction does not settle the other columns' decimal mark.
    assert_refused(table("at;flow\n10:30:00.5;1,234\n").numbers(1), &["ambiguous"]);
}

#[test]
fn parquet_s_rarer_types_keep_their_meaning() {
    let dialect = Dialect { missing: vec!["-999.9".to_owned()], ..Dialect::default() };
    let found = Table::read(fixture("rare_types.parquet"), Part::Test, &dialect).unwrap();
    let at = |name| found.find(name).unwrap();
    assert_eq!(*found.numbers(at("wide")).unwrap(), [2.06, -4.55]);
    assert_eq!(found.categories(at("serial")).levels, [1, 2].map(|last| format!("1{last:040}")));
    assert_eq!(format!("{:?}", found.numbers(at("single")).unwrap()), "[NaN, 1.5]");
    assert_eq!(found.categories(at("uuid")).levels, ["30313233-3435-3637-3839-616263646566"]);
    assert_eq!(format!("{:?}", found.numbers(at("job.took")).unwrap()), "[0.25, NaN]");
    assert_eq!(*found.dates(at("seen")).unwrap(), [1.0, 1.5]);
}

pub fn idx(shape: &[u32], bytes: &[u8]) -> Vec<u8> {
    let sides = shape.iter().flat_map(|side| side.to_be_bytes());
    [0, 0, 8, shape.len() as u8].into_iter().chain(sides).chain(bytes.iter().copied()).collect()
}

#[test]
fn an_idx_folder_gives_pixels_and_labels() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: Vec<u8>| std::fs::write(folder.path().join(name), bytes).unwrap();
    assert_refused(open(folder.path()), &["t10k-images-idx3-ubyte"]);

    let pixels: Vec<u8> = (0..12).collect();
    write("t10k-images-idx3-ubyte.gz", gzipped(&idx(&[3, 2, 2], &pixels)));
    assert_eq!(open(folder.path()).unwrap().names(), ["pixels"]);
    write("t10k-labels-idx1-ubyte", idx(&[3], &[7, 0, 7]));
    let found = open(folder.path()).unwrap();
    assert_eq!((found.bytes(0).unwrap(), &*found.numbers(1).unwrap()), ((&pixels[..], 4), &[7.0, 0.0, 7.0][..]));
    assert_refused(Table::read(folder.path(), Part::Train, &Dialect::default()), &["train-images"]);

    write("t10k-labels-idx1-ubyte", idx(&[2], &[7, 0]));
    assert_refused(open(folder.path()), &["2 labels for 3 images"]);
    write("t10k-labels-idx1-ubyte", idx(&[3], &[7, 0]));
    assert_refused(open(folder.path()), &["cut short"]);
    write("t10k-labels-idx1-ubyte", idx(&[3], &[7, 0, 7, 1]));
    assert_refused(open(folder.path()), &["goes on past"]);
}
