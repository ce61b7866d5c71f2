//! Numbers such as -999 that stand for no value, where nobody has said so.

use emberling_data::{Recipe, Result, Source};

const ROWS: usize = 600;

/// About 1013, with `odd` in every `period`th row.
fn pressure(odd: &str, period: usize) -> impl Fn(usize) -> String {
    move |row| if row % period == 7 { odd.to_owned() } else { format!("{}.5", 1_005 + row * 7 % 17) }
}

fn plain(row: usize) -> String {
    format!("{}.25", row * 97 % 199)
}

/// The source of a table with the columns `a`, `b` and `y`, under the default recipe and then under the written one.
fn open(columns: [&dyn Fn(usize) -> String; 3], edit: fn(&mut Recipe)) -> Result<[Source; 2]> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    let rows: String = (0..ROWS).map(|row| columns.map(|cell| cell(row)).join(",") + "\n").collect();
    std::fs::write(&path, format!("a,b,y\n{rows}")).unwrap();
    let first = Source::open(Recipe::for_table(&path, "y"))?;
    let mut written = Recipe::parse("written", &first.recipe.to_toml(&first.notes)?)?;
    edit(&mut written);
    Ok([first, Source::open(written)?])
}

fn gaps(source: &Source, column: usize) -> usize {
    source.table.numbers(column).unwrap().iter().filter(|value| value.is_nan()).count()
}

#[test]
fn a_far_repeated_sentinel_is_missing_and_the_written_recipe_agrees() {
    for odd in ["-999", "-9999.0", "9999", "65535", "-1", "-999.9", "4294967295"] {
        for period in [10, 30, 200] {
            let [first, again] = open([&pressure(odd, period), &plain, &plain], |_| ()).unwrap();
            assert_eq!(gaps(&first, 0), ROWS / period, "{odd}");
            assert!(first.notes[0].contains("read as missing"), "{:?}", first.notes);
            assert_eq!(first.recipe.data.dialect.missing, [odd.trim_end_matches(".0")]);
            assert_eq!((first.table.digest(), first.table.dialect()), (again.table.digest(), again.table.dialect()));
        }
    }
}

#[test]
fn sentinels_in_the_target_and_several_at_once() {
    let both = |row| pressure(["-999", "65535"][row / 10 % 2], 10)(row);
    let [source, _] = open([&both, &plain, &pressure("-999", 12)], |_| ()).unwrap();
    assert_eq!((gaps(&source, 0), source.labelled.rows.len()), (ROWS / 10, ROWS - ROWS / 12));
}

#[test]
fn the_written_recipe_can_say_that_it_is_real() {
    let [_, source] =
        open([&pressure("9999", 10), &plain, &plain], |recipe| recipe.data.dialect.missing.clear()).unwrap();
    assert!(gaps(&source, 0) == 0 && source.notes[0].contains("--missing"), "{:?}", source.notes);
}

#[test]
fn any_far_number_that_repeats_is_missing_and_is_flagged() {
    let reading = |odd: &'static str| {
        move |row: usize| if row % 70 == 7 { odd.to_owned() } else { (500 + row * 37 % 900).to_string() }
    };
    for odd in ["-200", "8888", "6553.5"] {
        let [source, _] = open([&reading(odd), &plain, &plain], |_| ()).unwrap();
        assert_eq!(source.recipe.data.dialect.missing, [odd]);
        let split = source.split(0).unwrap();
        assert_eq!(source.prepare(split.train, split.validation).unwrap().plan.names, ["a", "missing(a)", "b"]);
    }
    // A target's rows would be lost, and a far one may be what matters most.
    assert_eq!(open([&plain, &plain, &reading("8888")], |_| ()).unwrap()[0].labelled.rows.len(), ROWS);
}

#[test]
fn a_written_recipe_finds_a_sentinel_that_its_first_rows_lacked_unless_the_column_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    let write = |odd| {
        let rows = (0..ROWS).map(|row| format!("{},{}\n", pressure(odd, 30)(row), plain(row)));
        std::fs::write(&path, "a,y\n".to_owned() + &rows.collect::<String>()).unwrap();
    };
    write("1010");
    let written = Source::open(Recipe::for_table(&path, "y")).unwrap().recipe.to_toml(&[]).unwrap();
    let mut recipe = Recipe::parse("written", &written).unwrap();
    write("-9999");
    assert_eq!(gaps(&Source::open(recipe.clone()).unwrap(), 0), ROWS / 30);
    recipe.inputs.keep.push("a".to_owned());
    assert_eq!(gaps(&Source::open(recipe).unwrap(), 0), 0);
}

#[test]
fn real_values_stay() {
    let columns: [&dyn Fn(usize) -> String; 7] = [
        &pressure("0", 8),
        &pressure("999", 10),
        &pressure("9999", ROWS),
        &|row| if row % 9 == 0 { (1_000 + row).to_string() } else { "0".to_owned() },
        &|row| ["0", "65535"][row % 2].to_owned(),
        &|row| (row as i32 * 7 % 40 - 1).to_string(),
        &|row| ["-1", "-0.1", "0", "0.1"][row % 4].to_owned(),
    ];
    for column in columns {
        let [source, _] = open([column, &plain, &plain], |_| ()).unwrap();
        assert!(source.recipe.data.dialect.missing.is_empty(), "{:?}", source.notes);
    }
}

#[test]
fn a_sentinel_that_is_real_in_another_column_is_refused() {
    let signed = |row: usize| (row as i32 % 11 - 5).to_string();
    let codes = |row: usize| ["-1", "2", "high", "low"][row % 4].to_owned();
    for other in [&signed as &dyn Fn(usize) -> String, &codes] {
        let error = open([&pressure("-1", 10), other, &plain], |_| ()).unwrap_err().to_string();
        assert!(error.contains("in \"b\" it looks real") && error.contains("--missing -1"), "{error}");
    }
}
