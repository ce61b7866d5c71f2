//! Workbooks, Parquet and IDX. `fixtures/make_fixtures.py` wrote the files.

use std::io::Write;
use std::path::Path;

use emberling_table::{Dialect, Part, Result, Table};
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
