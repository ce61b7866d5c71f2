//! Delimited text: the splitter, the header finder and the cell parsers.
//!
//! An input is a byte that chooses the dialect, one that chooses a column and how to read it, and then the file.

use emberling::plan::Kind;
use emberling_table::{DateOrder, Decimal, Dialect, Part, Table, datasets};

use super::streaming;
use crate::Target;

/// Delimited text tables.
pub const TEXT: Target = Target { seeds, run };

/// Gzip, workbooks and Parquet are decoded by libraries, and IDX has a target of its own.
const OTHER_FORMATS: [&[u8]; 5] = [b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"\0\0"];
/// The dialect byte that repeats the second line until the lines after it lie across the end of the first block.
const LONG: u8 = 0xA5;
const BLOCK_BYTES: usize = 256 << 10;

fn seeds() -> Vec<Vec<u8>> {
    let files = [
        &datasets::churn_look_alike(3, 0)[..],
        "Pump log\n\nFlow;Fault;Day\n1.250,5;no;13.02.2024\n980,25;YES;01.03.2024\nn/a;No;\nTotal;;\n",
        "\u{feff}sep=|\r\nprice|share|when\r\n$1,200.50|12%|2024-02-29T13:05:00+01:00\r\n(3.5)|-1e-3|5 Jan 2024 1:30 pm\r\n",
        "id\tnote\tn\n007\t\"a \"\"b\"\",\nc\"\t1 000\nA-1\tCafé\tNaN\n8\t\t-\n",
        "n x day\n1 2.5 12/31/24\n3 4.5 1/2/24\n",
    ];
    let utf16 = "\u{feff}größe,ok\n1,true\n€2,false\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = files.iter().map(|text| text.as_bytes().to_vec()).chain([utf16, b"caf\xe9;n\r\xa31;2\r".to_vec()]);
    let mut seeds: Vec<_> = files.zip(0..).map(|(file, column)| [&[0, column][..], &file].concat()).collect();
    let long = format!("value;note\n1,234;{}\n2;\"a\nb\"\n0,5;c\n", "x".repeat(200));
    seeds.push([&[LONG, 0], long.as_bytes()].concat());
    seeds
}

fn run(input: &[u8]) -> bool {
    let Some((&[options, choice], text)) = input.split_first_chunk() else { return false };
    if OTHER_FORMATS.iter().any(|magic| text.starts_with(magic)) {
        return false;
    }
    let (text, dialect) =
        if options == LONG { (lengthened(text), Dialect::default()) } else { (text.to_vec(), dialect(options)) };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let table = match Table::read(&file, Part::Train, &dialect) {
        Ok(table) => table,
        Err(error) => {
            assert!(error.to_string().contains(file.path().to_str().unwrap()), "{error}");
            return false;
        }
    };
    let _ = (table.digest(), table.place(table.rows() - 1));
    for (column, name) in table.names().iter().enumerate() {
        assert_eq!(table.find(name).unwrap_or(column), column, "{name:?} among {:?}", table.names());
        assert_eq!(table.categories(column).codes.len(), table.rows());
        for values in [table.numbers(column), table.dates(column)].into_iter().flatten() {
            assert!(values.len() == table.rows() && !values.iter().any(|value| value.is_infinite()), "{values:?}");
        }
    }
    let kind = [Kind::Number, Kind::Date, Kind::Category][usize::from(choice % 3)];
    streaming::check(file.path(), &dialect, &table, usize::from(choice / 3) % table.names().len(), kind);
    true
}

fn dialect(options: u8) -> Dialect {
    let bits = |shift: u8| usize::from(options >> shift & 3);
    Dialect {
        delimiter: [None, Some(','), Some(';'), Some(' ')][bits(0)],
        decimal: [None, None, Some(Decimal::Point), Some(Decimal::Comma)][bits(2)],
        dates: [None, None, Some(DateOrder::DayFirst), Some(DateOrder::MonthFirst)][bits(4)],
        header: [None, Some(0), Some(1), Some(2)][bits(6)],
        missing: if bits(2) == 1 { vec!["-999".to_owned(), "NaN".to_owned()] } else { Vec::new() },
        ..Dialect::default()
    }
}

fn lengthened(text: &[u8]) -> Vec<u8> {
    match text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>()[..] {
        // Short lines would make so many rows that this one input took the time of thousands.
        [names, line, ref rest @ ..] if line.len() > 100 => {
            [names, &line.repeat(BLOCK_BYTES.saturating_sub(names.len()) / line.len()), &rest.concat()].concat()
        }
        _ => text.to_vec(),
    }
}
