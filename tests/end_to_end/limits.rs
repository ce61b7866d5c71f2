//! Input past each limit of a table or a recipe is refused with a message, within 2 GB of address space.

use std::fs::File;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use emberling_table::limits::{self, Limit};
use flate2::Compression;
use flate2::write::GzEncoder;
use parquet::data_type::ByteArrayType;
use parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter, RowGroupMetaDataBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use tempfile::NamedTempFile;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::generated::Generated;
use crate::harness::{Run, limited, look_alike, run};

const MEGABYTE: usize = 1 << 20;

fn capped() -> Command {
    limited(libc::RLIMIT_AS, 2 << 30)
}

fn train(source: &Path, flags: &[&str]) -> Run {
    let out = tempfile::tempdir().unwrap();
    run(capped()
        .arg("train")
        .arg(source)
        .args(["--backend", "cpu", "--threads", "2", "--out"])
        .arg(out.path())
        .args(flags))
}

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

/// For a limit that holds only where the table is held in memory.
#[track_caller]
fn train_refuses(table: &NamedTempFile, words: &str) {
    train(table.path(), &["--target", "y"]).refused(&[words]);
}

#[track_caller]
fn both_refuse(table: &NamedTempFile, words: &str) {
    train_refuses(table, words);
    run(capped().arg("score").arg(look_alike().checkpoint).arg("--data").arg(table.path())).refused(&[words]);
}

fn over(limit: Limit) -> String {
    format!("over the limit of {limit}")
}

/// `head`, and then `megabytes` of `pattern`. Members of gzip can be joined, so only one is ever compressed.
fn gzip(head: &[u8], pattern: &str, megabytes: u64) -> NamedTempFile {
    let member = |bytes: &[u8]| {
        let mut packer = GzEncoder::new(Vec::new(), Compression::best());
        packer.write_all(bytes).unwrap();
        packer.finish().unwrap()
    };
    let megabyte = member(pattern.repeat(MEGABYTE.div_ceil(pattern.len())).as_bytes());
    file([member(head), megabyte.repeat(megabytes as usize)].concat())
}

/// A file that starts with `magic`, is a byte longer than `limit`, and takes no room on the disk.
fn sparse(magic: &[u8], limit: Limit) -> NamedTempFile {
    let file = file(magic);
    file.as_file().set_len(limit.most + 1).unwrap();
    file
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../table/tests/fixtures").join(name)
}

#[test]
fn text_of_a_monstrous_shape() {
    both_refuse(&file("a,".repeat(limits::COLUMNS.most as usize) + "y\n"), &over(limits::COLUMNS));
    both_refuse(&file(format!("a,y\n1,{}\n", "x".repeat(MEGABYTE + 1))), &over(limits::CELL_BYTES));
    both_refuse(&gzip(b"a,y\n", "x", 4_000), &over(limits::ROW_BYTES));
    both_refuse(&gzip(b"a,y\n\"", "1,2\n", 4_000), "is a quote left open?");
    both_refuse(&gzip(b"", "\n", 4_000), &over(limits::BLANK_LINES));
}

#[test]
fn text_that_is_too_long_to_hold() {
    train_refuses(&sparse(b"a,y\n", limits::FILE_BYTES), &over(limits::FILE_BYTES));
    train_refuses(&gzip(b"a,y\n", "1,2\n", 4_000), &over(limits::ROWS));
    let wide = |last: &str| "a,".repeat(999) + last;
    train_refuses(&gzip(wide("y\n").as_bytes(), &(",".repeat(999) + "1\n"), 4_000), &over(limits::CELLS));
    train_refuses(&gzip(b"a,y\n", &("x".repeat(60_000) + ",1\n"), 17_000), &over(limits::FILE_BYTES));
}

/// The name of a file in an archive, and what writes it.
type Part<'a> = (&'a str, &'a dyn Fn(&mut dyn Write));

/// A fixture in which `parts` are replaced or added.
fn workbook(name: &str, parts: &[Part]) -> Vec<u8> {
    let mut old = ZipArchive::new(File::open(fixture(name)).unwrap()).unwrap();
    let mut new = ZipWriter::new(Cursor::new(Vec::new()));
    let replaced: Vec<_> = parts.iter().map(|part| old.index_for_name(part.0)).collect();
    for index in (0..old.len()).filter(|&index| !replaced.contains(&Some(index))) {
        new.raw_copy_file(old.by_index(index).unwrap()).unwrap();
    }
    for (name, write) in parts {
        new.start_file(*name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        write(&mut new);
    }
    new.finish().unwrap().into_inner()
}

/// An xlsx file with these rows, and one shared text of so many bytes.
fn xlsx(rows: &str, shared: usize) -> NamedTempFile {
    let sheet = format!("<worksheet><sheetData>{rows}</sheetData></worksheet>");
    let texts = format!("<sst><si><t>{}</t></si></sst>", "x".repeat(shared));
    file(workbook(
        "pumps.xlsx",
        &[
            ("xl/worksheets/sheet1.xml", &|out| out.write_all(sheet.as_bytes()).unwrap()),
            ("xl/worksheets/sheet2.xml", &|out| out.write_all(b"<worksheet><sheetData/></worksheet>").unwrap()),
            ("xl/sharedStrings.xml", &|out| out.write_all(texts.as_bytes()).unwrap()),
        ],
    ))
}

#[test]
fn an_xlsx_file_that_names_one_long_text_again_and_again() {
    let row = |cells: usize| format!("<row>{}</row>", "<c t='s'><v>0</v></c>".repeat(cells));
    both_refuse(&xlsx(&row(1), MEGABYTE + 1), &over(limits::CELL_BYTES));
    both_refuse(&xlsx(&row(16_000), MEGABYTE), &over(limits::ROW_BYTES));
    both_refuse(&xlsx(&row(limits::COLUMNS.most as usize + 1), 1), "column");
    train_refuses(&xlsx(&row(1).repeat(20_000), MEGABYTE), &over(limits::FILE_BYTES));
}

#[test]
fn a_workbook_that_unpacks_to_too_much() {
    let too_much = over(limits::WORKBOOK_BYTES);
    let spaces = |out: &mut dyn Write| (0..1_025).for_each(|_| out.write_all(&vec![b' '; MEGABYTE]).unwrap());
    let mut bomb = workbook("pumps.xlsx", &[("xl/sharedStrings.xml", &spaces)]);
    both_refuse(&file(&bomb), &too_much);
    // The unpacked size stands 24 bytes into a part's entry in the central directory.
    let entry = bomb.windows(4).rposition(|start| start == b"PK\x01\x02").unwrap();
    bomb[entry + 24..][..4].copy_from_slice(&9_u32.to_le_bytes());
    both_refuse(&file(&bomb), "workbook");
    both_refuse(&gzip(b"PK\x03\x04", " ", 1_025), &too_much);
    both_refuse(&sparse(b"\xd0\xcf\x11\xe0", limits::WORKBOOK_BYTES), &too_much);
}

#[test]
fn an_ods_file_that_repeats_one_cell() {
    let ods = |rows: usize, columns: usize| {
        let content = format!(
            "<table:table table:name='a'><table:table-row table:number-rows-repeated='{rows}'>\
             <table:table-cell table:number-columns-repeated='{columns}' office:value='1'></table:table-cell>\
             </table:table-row></table:table>"
        );
        file(workbook("pumps.ods", &[("content.xml", &|out| out.write_all(content.as_bytes()).unwrap())]))
    };
    both_refuse(&ods(1_000_000, 101), "100000000");
    both_refuse(&ods(2_000_000, 1), &over(limits::ODS_ROWS));
}

/// A Parquet file of one row, with `text` in each of so many columns.
fn parquet(columns: usize, text: &str) -> Vec<u8> {
    let fields: String = (0..columns).map(|column| format!("required binary c{column} (UTF8);")).collect();
    let schema = Arc::new(parse_message_type(&format!("message table {{ {fields} }}")).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        column.typed::<ByteArrayType>().write_batch(&[text.into()], None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn a_parquet_file_that_is_or_claims_to_be_too_large() {
    both_refuse(&file(parquet(limits::COLUMNS.most as usize + 1, "x")), &over(limits::COLUMNS));
    both_refuse(&file(parquet(1, &"x".repeat(MEGABYTE + 1))), &over(limits::CELL_BYTES));
    both_refuse(&file(parquet(5, &"x".repeat(MEGABYTE))), &over(limits::ROW_BYTES));

    let claiming = |claim: fn(RowGroupMetaDataBuilder) -> RowGroupMetaDataBuilder| {
        let mut table = file(parquet(1, "x"));
        let mut footer =
            ParquetMetaDataReader::new().parse_and_finish(&table.reopen().unwrap()).unwrap().into_builder();
        let group = claim(footer.take_row_groups().remove(0).into_builder()).build().unwrap();
        ParquetMetaDataWriter::new(&mut table, &footer.add_row_group(group).build()).finish().unwrap();
        table
    };
    both_refuse(&claiming(|group| group.set_total_byte_size(5 << 30)), &over(limits::ROW_GROUP_BYTES));
    let long = claiming(|group| group.set_num_rows(1 << 40));
    train_refuses(&long, &over(limits::ROWS));
    both_refuse(&long, "rows");

    // The header of a dictionary page, in Thrift: its unpacked size, a packed size of 1, and its number of values.
    let page = |bytes: &[u8], values: &[u8]| {
        let (mut table, header) =
            (parquet(1, "some text"), [b"\x15\x04\x15", bytes, b"\x15\x02\x4c\x15", values].concat());
        table[4..][..header.len()].copy_from_slice(&header);
        file(table)
    };
    let (one, most) = (b"\x02", b"\xfe\xff\xff\xff\x0f");
    both_refuse(&page(most, one), &over(limits::PAGE_BYTES));
    both_refuse(&page(one, most), "announces 2147483647 values");
}

#[test]
fn an_idx_file_that_announces_too_much() {
    let idx = |sides: [u32; 3]| {
        file([[0, 0, 8, 3]].into_iter().chain(sides.map(u32::to_be_bytes)).flatten().collect::<Vec<_>>())
    };
    both_refuse(&idx([1, u32::MAX, u32::MAX]), &over(limits::IMAGE_BYTES));
    train_refuses(&idx([u32::MAX, 28, 28]), &over(limits::ROWS));
    train_refuses(&idx([90_000_000, 28, 28]), &over(limits::FILE_BYTES));
    both_refuse(&idx([10_000_000, 28, 28]), "cut short of the 10000000 items");
}

fn recipe(table: &Generated, settings: &str) -> PathBuf {
    let path = table.path().with_extension("toml");
    std::fs::write(&path, format!("data.path = 'table.csv'\ntarget.column = 'y'\n{settings}")).unwrap();
    path
}

#[test]
fn a_recipe_that_asks_for_too_much() {
    let table = Generated::new(100, 2, |x, _| (x[0] > 0.0).to_string());
    let list = |count: usize, entry: &dyn Fn(usize) -> String| format!("{:?}", Vec::from_iter((0..count).map(entry)));
    let features = |count, feature: &dyn Fn(usize) -> String| format!("inputs.features = {}", list(count, feature));
    let names = |count| list(count, &|name| name.to_string());
    for (settings, words) in [
        ("#".repeat(8 * MEGABYTE), "limit of 8 MB"),
        (format!("name = {}", "[".repeat(100_000)), "recurs"),
        (features(1, &|_| "x0+".repeat(700) + "1"), "limit of 2000 bytes"),
        (features(1, &|_| "(".repeat(33) + "x0" + &")".repeat(33)), "limit of 32"),
        (features(1, &|_| "-".repeat(301) + "x0"), "limit of 300 operators"),
        (features(16_385, &|n| format!("x0 + {n}")), "the limit is 16384"),
        (features(16_000, &|n| format!("(x0 + {n}) * 2 * 3 * 5")), "limit of 60000"),
        (format!("target.classes = {}", names(1_001)), "the limit is 1000"),
        (
            format!("inputs.columns = [{{ name = 'x0', type = 'category', levels = {} }}]", names(4_097)),
            "limit is 4096",
        ),
        (format!("network.hidden = {:?}", [1; 33]), "limit of 32 layers"),
        ("network.hidden = [16385]".to_owned(), "from 1 to 16384"),
        ("training = { rate = 1, epochs = 1000001 }".to_owned(), "from 1 to 1000000"),
    ] {
        train(&recipe(&table, &settings), &[]).refused(&[words]);
    }
    for flags in [["--folds", "101"], ["--seeds", "101"]] {
        let refusal = run(capped().arg("cv").arg(recipe(&table, "")).args(flags));
        assert!(refusal.code == Some(2) && refusal.stderr.contains("100"), "{refusal:?}");
    }
}

#[test]
fn the_deepest_expressions_fit_the_stack_of_any_thread() {
    let table = Generated::new(100, 2, |x, _| (x[0] > 0.0).to_string());
    let features = ["-".repeat(300) + "x0", "not ".repeat(300) + "x0", "x1".to_owned() + &"+1".repeat(300)];
    let recipe = recipe(&table, &format!("inputs.features = {features:?}"));
    run(capped().arg("cv").arg(recipe).args(["--backend", "cpu", "--threads", "2", "--epochs", "1", "--seeds", "1"]))
        .text();
}

#[test]
fn a_table_with_too_many_classes_or_groups() {
    let table = Generated::new(51_000, 2, |x, _| format!("class {:.0}", x[0] * 600.0));
    train(&recipe(&table, ""), &[]).refused(&["the limit is 1000"]);
    let table = Generated::new(51_000, 2, |x, _| x[0].to_string());
    train(&recipe(&table, "split = { by.group = ['x0', 'x1'], tolerance = 0.1 }"), &[]).refused(&["50000 groups"]);
}

#[test]
fn a_table_within_the_limits_that_outgrows_the_memory() {
    let line = |row: usize| format!("{}{}\n", format!("k{},", row % 100).repeat(100), row % 2);
    let header: String = (0..100).map(|column| format!("c{column},")).collect();
    train_refuses(&gzip((header + "y\n").as_bytes(), &(0..100).map(line).collect::<String>(), 40), "out of memory");
}
