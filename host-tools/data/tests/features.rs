//! Feature plans: what expressions compute, and that only training rows shape them.

use emberling::{Flags, Value};
use emberling_data::features::FeaturePlan;
use emberling_data::{Recipe, Rows, Source, Train};
use emberling_table::{Table, datasets};

/// 40 rows: `n` counts from 0, `kind` cycles through three levels, and `gap` is blank on every fourth row.
fn small_table() -> Table {
    let row = |n: usize| {
        let gap = if n.is_multiple_of(4) { String::new() } else { (n * 10).to_string() };
        format!("{n},{},{gap},2024-01-{:02},7,{}\n", ["red", "green", "blue"][n % 3], n % 28 + 1, n % 2)
    };
    let text = format!("n,kind,gap,day,same,y\n{}", (0..40).map(row).collect::<String>());
    Table::from_csv("small.csv", text.as_bytes()).unwrap()
}

fn fit(features: &[&str]) -> emberling_data::Result<FeaturePlan> {
    let text = format!(
        r#"target.column = "y"
        inputs.features = {features:?}
        inputs.columns = [{{ name = "n", type = "number" }}, {{ name = "kind", type = "category" }},
            {{ name = "gap", type = "number" }}, {{ name = "day", type = "date" }}, {{ name = "same", type = "number" }}]"#
    );
    FeaturePlan::fit(&small_table(), &Recipe::parse("test", &text)?.inputs, &Train::new(Rows::new((0..40).collect())))
}

/// The features of one record before clipping and scaling. Columns that `values` does not name are missing.
fn raw(plan: &FeaturePlan, values: &[(&str, Value)]) -> (Vec<f32>, Flags) {
    let plan = plan.plan().unwrap();
    let value = |name| values.iter().find(|value| value.0 == name).map_or(Value::Missing, |value| value.1);
    let record: Vec<_> = plan.columns().map(|column| value(plan.name(&column))).collect();
    let mut slots = vec![0.0; plan.slots()];
    let flags = plan.evaluate(&record, &mut slots).unwrap();
    (plan.features().map(|feature| slots[usize::from(feature.slot)]).collect(), flags)
}

#[test]
fn expressions_compute_what_they_say() {
    // Day 19,730 is Monday, 8 January 2024.
    let record = [("n", Value::Number(6.0)), ("kind", Value::Name(" Green")), ("day", Value::Number(19_730.5))];
    for (expression, expected) in [
        ("1 + n * 2 - 3", &[10.0][..]),
        ("30 / (n + 4)", &[3.0]),
        ("10 - n", &[4.0]),
        ("(n - 10) % 7", &[3.0]),
        ("abs(2 - n) + floor(n / 4)", &[5.0]),
        ("min(n, 4) + max(9, n)", &[13.0]),
        ("(n >= 6) + 2 * (n <= 5) + 4 * (n != 6) + 8 * (5 < n)", &[9.0]),
        ("kind == 'green' and not n > 20 or n == 39", &[1.0]),
        ("'RED' != kind", &[1.0]),
        ("n - quantile(n, 0.25)", &[-3.75]),
        ("gap", &[200.0]),
        ("otherwise(gap, n) + gap", &[206.0]),
        ("missing(gap)", &[1.0]),
        ("compress(n, 2)", &[2.0]),
        ("weekday(day)", &[1.0]),
        ("one_hot(kind)", &[0.0, 1.0, 0.0]),
        ("one_hot(n, 5, 6)", &[0.0, 1.0]),
        ("pieces(n, 2, 10, 20)", &[2.0, 6.0, 10.0, 20.0]),
        ("bands(n, 2, 6, 20)", &[0.0, 1.0, 0.0, 0.0]),
    ] {
        assert_eq!(raw(&fit(&[expression]).unwrap(), &record).0, expected, "{expression}");
    }
}

#[test]
fn an_unknown_level_matches_none_and_a_missing_one_is_the_commonest() {
    let plan = fit(&["one_hot(kind)"]).unwrap();
    assert_eq!(plan.names, ["kind = blue", "kind = green", "kind = red"]);
    let unknown = raw(&plan, &[("kind", Value::Name("mauve"))]);
    assert_eq!(unknown, (vec![0.0; 3], Flags { unknown: Some(0), ..Flags::default() }));
    assert_eq!(raw(&plan, &[]), (vec![0.0, 0.0, 1.0], Flags { missing: Some(0), ..Flags::default() }));
}

#[test]
fn a_constant_column_never_reaches_the_network() {
    let plan = fit(&["n", "same", "n > 99"]).unwrap();
    assert_eq!((plan.plan().unwrap().columns().count(), &plan.names[..]), (1, &["n".to_owned()][..]));
    let notes = plan.notes.join("\n");
    assert!(
        notes.contains("\"same\": it is constant") && notes.contains("feature \"n > 99\": it is constant"),
        "{notes}"
    );
}

#[test]
fn a_wrong_expression_names_its_fault() {
    for (expression, fault) in [
        ("nn + 1", "\"nn\" is no input column"),
        ("y", "\"y\" is no input column"),
        ("kind == 'gren'", "'gren' is not one of the levels"),
        ("n == 'red'", "can only be compared"),
        ("sin(n)", "no function sin"),
        ("one_hot(kind) + 1", "must stand alone"),
        ("bands(n, 5, 2)", "rising upper edges"),
        ("gap = n", "is taken"),
    ] {
        let error = fit(&[expression]).unwrap_err().to_string();
        assert!(error.contains(fault) && error.contains(expression), "{error}");
    }
}

#[test]
fn churn_has_the_forty_features_of_its_definition() {
    let table = Table::from_csv("customers.csv", datasets::churn_look_alike(600, 0).as_bytes()).unwrap();
    let source = Source::new(Recipe::built_in("churn").unwrap().unwrap(), table, None).unwrap();
    let split = source.split(0).unwrap();
    let plan = source.prepare(split.train, split.validation).unwrap().plan;
    let names = [
        ("gender", "Male"),
        ("Partner", "Yes"),
        ("Dependents", "No"),
        ("PhoneService", "Yes"),
        ("MultipleLines", "No"),
        ("InternetService", "Fiber optic"),
        ("OnlineSecurity", "Yes"),
        ("OnlineBackup", "No"),
        ("DeviceProtection", "No internet service"),
        ("TechSupport", "Yes"),
        ("StreamingTV", "No"),
        ("StreamingMovies", "No"),
        ("Contract", "One year"),
        ("PaperlessBilling", "Yes"),
        ("PaymentMethod", "Mailed check"),
    ];
    let numbers = [("SeniorCitizen", 1.0), ("tenure", 24.0), ("MonthlyCharges", 199.0)];
    let record: Vec<_> = (names.iter().map(|&(column, name)| (column, Value::Name(name))))
        .chain(numbers.iter().map(|&(column, number)| (column, Value::Number(number))))
        .collect();
    let expected = [
        &[1.0, 1.0, 1.0, 0.0, 24.0, 1.0][..],
        &[0.0, 2.0, 0.0, 1.0, 2.0, 0.0, 0.0],
        &[1.0, 199.0, 199.0, 199.0 / 25.0, 3.0],
        &[0.0, 1.0, 1.0, 0.0, 1.0, 24.0 / 200.0, 199.0 / 4.0, 2.0],
        &[0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0],
        &[0.0, 1.0, 0.0, 0.0],
    ];
    assert_eq!(raw(&plan, &record).0, expected.concat());
}

#[test]
fn only_training_rows_shape_the_plan() {
    let original = datasets::churn_look_alike(800, 0);
    let other = datasets::churn_look_alike(800, 1);
    for recipe in [Recipe::built_in("churn").unwrap().unwrap(), Recipe::for_table("customers.csv".as_ref(), "Churn")] {
        let open = |text: &str| {
            Source::new(recipe.clone(), Table::from_csv("customers.csv", text.as_bytes()).unwrap(), None).unwrap()
        };
        let train = open(&original).split(0).unwrap().train;
        let plan_with = |replace: &dyn Fn(u32) -> bool| {
            let wild = |line: &str| line.replace("Mailed check", "Barter").replacen(",0,", ",9999,", 1);
            let rows = original.lines().zip(other.lines()).skip(1).zip(0..);
            let rows =
                rows.map(|((original, other), row)| if replace(row) { wild(other) } else { original.to_owned() });
            let source = open(&original.lines().take(1).map(str::to_owned).chain(rows).collect::<Vec<_>>().join("\n"));
            FeaturePlan::fit(&source.table, &source.recipe.inputs, &train).unwrap()
        };
        assert_eq!(plan_with(&|row| !train.contains(&row)), plan_with(&|_| false));
        assert_ne!(plan_with(&|row| row == train[0]), plan_with(&|_| false));
    }
}
