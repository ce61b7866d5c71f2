//! One table spelled in many ways gives one result, and an ambiguous one says how to settle it.

use emberling_table::{DateOrder, Decimal, Dialect, match_level};
use proptest::prelude::*;

use crate::{assert_refused, cases, read, table};

const CLEAN: &str = "site,flow,fault,serviced\nZürich,1250.5,no,2024-01-02\nOslo,-0.25,yes,2024-02-29\nOslo,,no,\n";

fn plain(text: impl AsRef<[u8]>) -> emberling_table::Result<Vec<String>> {
    read(text, &Dialect::default())
}

fn column(cells: &[&str]) -> String {
    cells.iter().fold("name\tvalue\n".to_owned(), |text, cell| text + "a\t" + cell + "\n")
}

#[test]
fn the_clean_table_has_its_values() {
    let expected = [
        r#"site (category) ["zürich", "oslo", "oslo"]"#,
        "flow (number) [1250.5, -0.25, nan]",
        "fault (yes/no) [0.0, 1.0, 0.0]",
        "serviced (date) [19724.0, 19782.0, nan]",
    ];
    assert_eq!(plain(CLEAN).unwrap(), expected);
}

#[test]
fn layouts_and_spellings_give_the_clean_result() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let variants = [
        ("semicolons and decimal commas", european.clone()),
        ("thousands points", european.replace("1250", "1.250")),
        ("thousands spaces", european.replace("1250", "1\u{202f}250")),
        ("thousands commas", CLEAN.replace("1250.5", "\"1,250.5\"")),
        ("quoted decimal commas", CLEAN.replace("1250.5", "\"1250,5\"").replace("-0.25", "\"-0,25\"")),
        ("tabs", CLEAN.replace(',', "\t")),
        ("bars", CLEAN.replace(',', "|")),
        ("Excel's hint", format!("sep=;\n{european}")),
        ("byte-order mark", format!("\u{feff}{CLEAN}")),
        ("CRLF", CLEAN.replace('\n', "\r\n")),
        ("CR", CLEAN.replace('\n', "\r")),
        ("no last line end", CLEAN.trim_end().to_owned()),
        ("title", format!("Pumps, spring 2024\nExported,2024-03-01\n\n{CLEAN}")),
        ("padded title", format!("Pumps,,,\n,,,\n{CLEAN}")),
        ("group names above", format!(",readings,,dates\n{CLEAN}")),
        ("blank rows", CLEAN.replace('\n', "\n\n  \n,,,\n")),
        ("total and note", format!("{CLEAN}Total,1250.25,,\n\nFlow is in litres\n")),
        ("header again", CLEAN.replace("Oslo,,", "site,flow,fault,serviced\nOslo,,")),
        ("margins", CLEAN.lines().map(|line| format!(",{line},\n")).collect()),
        ("padding", CLEAN.replace(',', " ,\u{a0}")),
        ("padded quotes", CLEAN.replace(",no", ", \"no\" ")),
        ("letter case", CLEAN.replacen("Oslo", "OSLO", 1).replace("flow", "Flow").replacen("no", "No", 1)),
        ("true and false", CLEAN.replace(",no", ",FALSE").replace("yes", "TRUE")),
        ("NA", CLEAN.replace(",,no,", ",NA,no,null")),
        ("dashes", CLEAN.replace(",,no,", ",-,no,?")),
        ("day first", CLEAN.replace("2024-01-02", "02/01/2024").replace("2024-02-29", "29/02/2024")),
        ("month first", CLEAN.replace("2024-01-02", "1/2/24").replace("2024-02-29", "2/29/24")),
    ];
    for (name, text) in variants {
        assert_eq!(plain(&text).unwrap_or_else(|error| panic!("{name}: {error}")), plain(CLEAN).unwrap(), "{name}");
    }
}

#[test]
fn row_names_aligned_columns_and_units_give_the_clean_result() {
    let clean = plain("heat,flow,site\n21.5,337.25,a b\n9.5,145,c\n20.5,7,c\n").unwrap();
    for text in [
        "heat  flow site\n21.5 337.25 \"a b\"\n 9.5    145 c\n20.5      7 c \n",
        "heat,flow,site\n-,l/min,\n21.5,337.25,a b\n9.5,145,c\n20.5,7,c\n",
        "heat,flow,site\ndegC,l/min,\n21.5,337.25,a b\n9.5,145,c\n20.5,7,c\n",
    ] {
        assert_eq!(plain(text).unwrap(), clean, "{text}");
    }
    let from_r = "\"heat\",\"flow\",\"site\"\n\"1\",21.5,337.25,\"a b\"\n\"2\",9.5,145,\"c\"\n\"5\",20.5,7,\"c\"\n";
    for text in [from_r.to_owned(), from_r.replace(',', " ")] {
        assert_eq!(plain(&text).unwrap()[1..], clean, "{text}");
    }
    // Unquoted decimal commas, a row of faults, and one column with spaces are none of these.
    assert_refused(plain("heat,site\n21,5,a\n9,5,b\n20,5,c\n"), &["line 2", "3 values"]);
    assert_refused(plain("heat,flow\nNaN,NaN\n1,2\n3,4\n"), &["line 2", "NaN"]);
    for text in ["first name\nAda Byron\nAlan Turing\n", "start time\n2024-01-02 10:00\n2024-01-03 11:00\n"] {
        assert_eq!(table(text).names().len(), 1, "{text}");
    }
}

#[test]
fn encodings_give_the_clean_result() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(bytes).collect();
    let windows: Vec<u8> = CLEAN.chars().map(|letter| letter as u8).collect();
    for bytes in [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), windows] {
        assert_eq!(plain(bytes).unwrap(), plain(CLEAN).unwrap());
    }
    let unmarked: Vec<u8> = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_refused(plain(unmarked), &["save it as UTF-8"]);
}

#[test]
fn a_late_letter_of_windows_1252_is_read() {
    let bytes = [b"site,n\n", &b"Oslo,1\n".repeat(100_000)[..], b"Z\xfcrich,2\n"].concat();
    assert_eq!(table(bytes).categories(0).levels, ["Oslo", "Zürich"]);
}

#[test]
fn a_line_in_windows_1252_does_not_respell_its_neighbours() {
    let half = "Zürich,1\n".repeat(40_000);
    let bytes = [b"site,n\n", half.as_bytes(), b"Z\xfcrich,2\n", half.as_bytes()].concat();
    assert_eq!(table(bytes).categories(0).levels, ["Zürich"]);
}

#[test]
fn a_stated_missing_number_may_be_written_with_an_exponent() {
    let dialect = Dialect { missing: ["-999", "1e30", "none"].map(str::to_owned).to_vec(), ..Dialect::default() };
    let cells = ["-9.990000000000000000e+02", "1E+30", "None", "-9.98e2"];
    assert_eq!(read(column(&cells), &dialect).unwrap()[1], "value (number) [nan, nan, nan, -998.0]");
}

#[test]
fn numbers_are_read_as_spreadsheets_show_them() {
    let spellings = [
        ("1.5e3", 1500.0),
        ("+.5", 0.5),
        ("\u{2212}2.5", -2.5),
        ("(1,234.50)", -1234.5),
        ("2.5-", -2.5),
        ("-$1,234.50", -1234.5),
        ("12.5 €", 12.5),
        ("12.5%", 0.125),
        ("1'234.5", 1234.5),
        ("12,34,567.5", 1_234_567.5),
        ("1,234", 1234.0),
    ];
    for (text, value) in spellings {
        assert_eq!(*table(column(&["0.5", text])).numbers(1).unwrap(), [0.5, value], "{text}");
    }
    for text in ["1,23.5", "1.2.3", "--1", "1e", "0x10", "12 34", "(-1)"] {
        assert_refused(plain(column(&["0.5", "1.5", text])), &["line 4", text]);
    }
}

#[test]
fn dates_are_read_in_their_common_spellings() {
    let midnight = [
        "2024/1/31",
        "31.01.2024",
        "31-Jan-24",
        "January 31, 2024",
        "Wed, 31 Jan 2024",
        "31st of January 2024",
        "20240131",
    ];
    let noon = [
        "2024-01-31T12:00:00Z",
        "2024-01-31 12:00",
        "31/1/2024 12:00 PM",
        "2024-01-31T14:00:00.000+02:00",
        "2024-02-01T00:00+12",
    ];
    for (texts, days) in [(&midnight[..], 19_753.0), (&noon, 19_753.5)] {
        for text in texts {
            assert_eq!(*table(column(&["1970-01-02", text])).dates(1).unwrap(), [1.0, days], "{text}");
        }
    }
    assert_refused(plain(column(&["2023-02-27", "2023-02-28", "2023-02-29"])), &["line 4", "2023-02-29", "not a date"]);
}

#[test]
fn an_ambiguous_mark_is_refused_until_it_is_stated() {
    let text = column(&["7", "1,234", "12,500"]);
    assert_refused(plain(&text), &["line 3", "\"value\"", "\"1,234\"", "--decimal"]);
    assert_refused(plain(text.replace(',', ".").replace('\t', ";")), &["line 3", "\"1.234\"", "--decimal"]);
    let with = |decimal| read(&text, &Dialect { decimal: Some(decimal), ..Dialect::default() }).unwrap().remove(1);
    assert_eq!(with(Decimal::Point), "value (number) [7.0, 1234.0, 12500.0]");
    assert_eq!(with(Decimal::Comma), "value (number) [7.0, 1.234, 12.5]");
}

#[test]
fn the_rest_of_the_file_settles_a_mark() {
    assert_eq!(*table("a;b\n1.234;0,5\n").numbers(0).unwrap(), [1234.0]);
    assert_eq!(*table("a;b\n1.234;0.5\n").numbers(0).unwrap(), [1.234]);
    assert_eq!(*table("a,b\n1.234,5\n").numbers(0).unwrap(), [1.234]);
    assert_refused(plain("a;b;c\n1.234;0,5;0.5\n"), &["ambiguous"]);
}

#[test]
fn an_ambiguous_date_is_refused_until_its_order_is_stated() {
    let text = column(&["01/01/1970", "01/02/1970"]);
    assert_refused(plain(&text), &["line 3", "01/02/1970", "--dates day-first"]);
    let with = |order| read(&text, &Dialect { dates: Some(order), ..Dialect::default() }).unwrap().remove(1);
    assert_eq!(with(DateOrder::DayFirst), "value (date) [0.0, 31.0]");
    assert_eq!(with(DateOrder::MonthFirst), "value (date) [0.0, 1.0]");
}

#[test]
fn two_conventions_in_one_column_are_refused() {
    assert_refused(plain(column(&["1.5", "2.5", "3,5"])), &["line 4", "another decimal mark"]);
    assert_refused(plain(column(&["13/01/2024", "14/01/2024", "01/15/2024"])), &["line 4", "another order"]);
}

#[test]
fn a_word_or_nan_among_numbers_is_refused_unless_it_is_called_missing() {
    for stray in ["twelve", "NaN", "inf", "-Infinity", "#DIV/0!", "1e99"] {
        let text = column(&["1", stray, "3"]);
        assert_refused(plain(&text), &["t.csv, line 3", "column \"value\"", stray]);
        let dialect = Dialect { missing: vec![stray.to_owned()], ..Dialect::default() };
        assert_eq!(read(&text, &dialect).unwrap()[1], "value (number) [1.0, nan, 3.0]");
    }
    let dialect = Dialect { missing: vec!["-999".to_owned()], ..Dialect::default() };
    assert_eq!(read(column(&["1", "-999.0"]), &dialect).unwrap()[1], "value (number) [1.0, nan]");
}

#[test]
fn rows_that_do_not_fit_are_refused_by_line() {
    assert_refused(plain("a,b,c\n\"x\ny\",2,3\n\nx,2\nx,2,3\n"), &["line 5", "2 values", "3 columns"]);
    assert_refused(plain("a,b\nx,2\nx,2\nx,1,250\n"), &["line 4", "3 values", "2 columns"]);
    assert_refused(plain("a,b\nx,1\n\"x,2\nx,3\n"), &["line 3", "never closed"]);
    assert_refused(plain("a,b\n\"5 inch,1\nx,2\n\"6 inch,3\n"), &["line 2", "swallows"]);
    assert_refused(plain("a,b\n"), &["no rows"]);
    assert_refused(plain(" \n\n"), &["empty"]);
}

#[test]
fn a_first_row_of_data_is_not_taken_for_names() {
    let text = "5.1,3.5,setosa\n4.9,3.0,setosa\n";
    assert_refused(plain(text), &["line 1", "--header 0"]);
    let with = |line| read(text, &Dialect { header: Some(line), ..Dialect::default() }).unwrap().remove(0);
    assert_eq!(with(0), "column1 (number) [5.1, 4.9]");
    assert_eq!(with(1), "5.1 (number) [4.9]");
    assert_eq!(table("0,1,2,label\n5,3,1,a\n").names(), ["0", "1", "2", "label"]);
    assert_eq!(table(",a,b\nx,y,z\nx,y,z\n").names(), ["column1", "a", "b"]);
}

#[test]
fn total_is_data_where_it_is_a_level() {
    assert_eq!(table("sex,n\nF,1\nM,2\nTotal,3\nF,4\nM,5\nTotal,9\n").rows(), 6);
    assert_eq!(table("sex,n\nF,1\nF,2\nTotal,3\nTotal,9\n").rows(), 4);
}

#[test]
fn columns_are_found_by_loose_names_but_never_by_a_guess() {
    let found = table("Monthly Charges,tenure,Tenure,x,x\n1,2,3,4,5\n");
    assert_eq!(["monthly_charges", "tenure", "Tenure"].map(|name| found.find(name).unwrap()), [0, 1, 2]);
    assert_refused(found.find("TENURE"), &["two columns"]);
    assert_refused(found.find("x"), &["two columns", "4 and 5"]);
    assert_refused(found.find("monthly"), &["no column \"monthly\"", "are \"Monthly Charges\""]);
}

#[test]
fn levels_match_across_spellings() {
    let levels = ["No", "Yes", "1", "2.5", "Fiber optic", "Zürich", "12345678901234567"];
    let texts = [" FALSE", "true", "1.0", "2,50", "fiber  OPTIC ", "zu\u{308}rich", "12345678901234567.0"];
    assert_eq!(texts.map(|text| match_level(&levels, text).unwrap()), [0, 1, 2, 3, 4, 5, 6]);
    assert_eq!(["10", "1,000", "y", "12345678901234568"].map(|text| match_level(&levels, text)), [None; 4]);
    assert_eq!(["1", "0", "Y", "2"].map(|text| match_level(&["No", "Yes"], text)), [Some(1), Some(0), Some(1), None]);
    assert_eq!(match_level(&["F", "M"], "no"), None);
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn any_amount_reads_back_in_any_locale(cents in prop::collection::vec(-999_999_999..999_999_999i64, 1..8), locale in 0..5usize) {
        let (thousands, mark) = [("", "."), ("", ","), (",", "."), (".", ","), ("\u{a0}", ",")][locale];
        let spell = |cents: &i64| {
            let digits = (cents.abs() / 100).to_string();
            let groups: Vec<&str> = digits.as_bytes().rchunks(3).rev().map(|group| str::from_utf8(group).unwrap()).collect();
            format!("{}{}{mark}{:02}", if *cents < 0 { "-" } else { "" }, groups.join(thousands), cents.abs() % 100)
        };
        let cells: Vec<String> = cents.iter().map(spell).collect();
        let found = table(column(&cells.iter().map(String::as_str).collect::<Vec<_>>()));
        prop_assert_eq!(found.numbers(1).unwrap(), cents.iter().map(|&cents| (cents as f64 / 100.0) as f32).collect::<Vec<_>>());
    }
}
