//! Reading the target column, and deciding what kind of task it sets.

use emberling_table::{Categories, ColumnType, Table, level_matcher, match_level};

use crate::recipe::{Target, Task};
use crate::{Error, Result, Targets, rounding};

const MIN_ROWS: usize = 20;
/// Enough for a row in each part of the split, and some to learn from.
const MIN_CLASS_ROWS: usize = 5;
pub(crate) const MAX_CLASSES: usize = 1_000;
/// Whole numbers with more distinct values than this are amounts, not the codes of classes.
const MAX_NUMBERED_CLASSES: usize = 12;
const MAX_STRAY_WORDS: usize = 3;
/// Of two classes, one with such a name is the negative one.
const NEGATIVE_WORDS: [&str; 9] = ["good", "healthy", "negative", "nominal", "none", "normal", "ok", "pass", "benign"];

/// A table's target column.
#[derive(Clone, Debug)]
pub struct Labelled {
    /// One for each row of the table. Rows that are not in `rows` hold a stand-in.
    pub targets: Targets,
    /// The rows that have a target.
    pub rows: Vec<u32>,
}

impl Target {
    fn refuse<T>(&self, problem: impl Into<String>) -> Result<T> {
        Err(Error::Target { column: self.column.clone(), problem: problem.into() })
    }

    /// Fills in the task and the classes, and checks that the table has enough of each.
    pub(crate) fn decide(&mut self, table: &Table, notes: &mut Vec<String>) -> Result<()> {
        let column = table.find(&self.column)?;
        self.column.clone_from(&table.names()[column]);
        let found = table.column_type(column);
        if matches!(found, ColumnType::Date | ColumnType::Bytes) {
            return self.refuse("it must hold numbers or classes, not dates or bytes");
        }
        let Categories { levels, codes } = table.categories_among(column, self.classes.as_deref().unwrap_or_default());
        let mut counts = vec![0; levels.len()];
        codes.iter().filter(|&&code| code != Categories::MISSING).for_each(|&code| counts[code as usize] += 1);
        let rows: usize = counts.iter().sum();
        if rows < MIN_ROWS {
            return self.refuse(format!(
                "only {rows} rows have a value; training, validation and test need at least {MIN_ROWS}"
            ));
        }
        let is_rounded = found == ColumnType::Number
            && self.classes.is_none()
            && self.task.is_none_or(|task| task == Task::Regression)
            && table.numbers(column).is_ok_and(|values| rounding::is_coarse(&rounding::sorted(values.to_vec())));
        if is_rounded {
            return self.refuse(
                "its values differ only in digits that a 32-bit number does not hold (it has about seven); subtract \
                 a constant from the column or, if they are codes, pass --task classes",
            );
        }
        if let [only] = levels.as_slice() {
            return self
                .refuse(format!("every row is {only:?}; with one class or one value there is nothing to learn"));
        }
        if rows < table.rows() {
            let cause = match table.missing_spellings(column) {
                [] => String::new(),
                spellings => {
                    format!(" A cell that says one of {spellings:?} has no value; if that is a class, rename it.")
                }
            };
            let cause = if found == ColumnType::Number { "" } else { &cause };
            notes.push(format!("Left out {} rows with no {:?}.{cause}", table.rows() - rows, self.column));
        }

        let stated = self.task.is_some();
        let task = *self.task.get_or_insert(match self.classes.as_ref().map(Vec::len) {
            Some(2) => Task::Binary,
            Some(_) => Task::Classes,
            None if levels.len() == 2 => Task::Binary,
            None if found == ColumnType::Number && !are_class_codes(&levels, rows) => Task::Regression,
            None => Task::Classes,
        });
        if let Some(positive) = self.positive.as_ref().filter(|_| task != Task::Binary) {
            return self.refuse(format!("--positive {positive} needs a task of two classes, and this is not one"));
        }
        if task == Task::Regression {
            if !stated {
                let hint = match levels.len() {
                    few @ ..=MAX_NUMBERED_CLASSES => format!(" If its {few} values are codes, pass --task classes."),
                    _ => String::new(),
                };
                notes.push(format!("The task is regression on {:?}.{hint}", self.column));
            }
            return Ok(());
        }

        if levels.len() > MAX_CLASSES {
            return self
                .refuse(format!("it has {} classes, and the limit is {MAX_CLASSES}; is it an ID?", levels.len()));
        }
        let rare: Vec<String> = levels
            .iter()
            .zip(&counts)
            .filter(|(_, count)| **count < MIN_CLASS_ROWS)
            .map(|(level, count)| format!("{level:?} has {count}"))
            .collect();
        let some_rare = rare[..rare.len().min(5)].join(", ");
        if levels.len() - rare.len() < 2 {
            return self.refuse(format!("at least two classes need {MIN_CLASS_ROWS} rows or more, but {some_rare}"));
        }
        if !rare.is_empty() {
            notes.push(format!("Some classes have too few rows to be learned or measured well: {some_rare}."));
        }
        let is_truth = |level: &String| match_level(&["no", "yes"], level).is_some();
        if !stated && self.classes.is_none() && levels.len() > 2 && levels.iter().all(is_truth) {
            return self.refuse(format!(
                "{levels:?} look like several spellings of yes and no; use one of each or, if they are all different \
                 classes, pass --task classes"
            ));
        }
        let words: Vec<String> = levels.iter().filter(|level| level.parse::<f64>().is_err()).cloned().collect();
        let mut classes = self.classes.take().unwrap_or_else(|| ordered(levels, &counts));
        if task == Task::Binary && classes.len() != 2 {
            return self.refuse(format!("the task is binary, but there are {} classes", classes.len()));
        }
        if let Some(positive) = &self.positive {
            let Some(place) = match_level(&classes, positive) else {
                return self.refuse(format!("--positive names {positive:?}, and the classes are {classes:?}"));
            };
            classes.swap(place, 1);
        }
        self.classes = Some(classes.clone());
        if !stated {
            notes.push(match task {
                Task::Binary => format!(
                    "The task is two classes, and {:?} is the positive one.{}",
                    classes[1],
                    if self.positive.is_some() { "" } else { " To change that, pass --positive." }
                ),
                _ if found == ColumnType::Number => {
                    format!(
                        "The task is {} classes. If {:?} is an amount, pass --task regression.",
                        classes.len(),
                        self.column
                    )
                }
                _ if (1..=MAX_STRAY_WORDS).contains(&words.len()) && classes.len() > 2 * words.len() => format!(
                    "The task is {} classes, as the numbers in {:?} are mixed with {words:?}. If it is an amount, \
                     name those with --missing.",
                    classes.len(),
                    self.column
                ),
                _ => format!("The task is {} classes.", classes.len()),
            });
        }
        Ok(())
    }

    /// Reads the column as the task and the classes say.
    pub fn read(&self, table: &Table) -> Result<Labelled> {
        let column = table.find(&self.column)?;
        let present = |has: &dyn Fn(usize) -> bool| (0..table.rows() as u32).filter(|&row| has(row as usize)).collect();
        let Some(classes) = self.classes.as_ref().filter(|_| self.task != Some(Task::Regression)) else {
            let values = table.numbers(column)?.into_owned();
            return Ok(Labelled { rows: present(&|row| !values[row].is_nan()), targets: Targets::Numbers(values) });
        };
        let Categories { levels, codes } = table.categories_among(column, classes);
        let class_of: Vec<_> = levels.iter().map(String::as_str).map(level_matcher(classes)).collect();
        let mut labels = vec![0; codes.len()];
        for (row, &code) in codes.iter().enumerate().filter(|&(_, &code)| code != Categories::MISSING) {
            let Some(class) = class_of[code as usize] else {
                let level = &levels[code as usize];
                return self.refuse(format!("{}: {level:?} is not one of the classes {classes:?}", table.place(row)));
            };
            labels[row] = class as u32;
        }
        let targets = match self.task {
            Some(Task::Binary) => Targets::Binary(labels),
            _ => Targets::Classes { labels, count: classes.len() },
        };
        Ok(Labelled { rows: present(&|row| codes[row] != Categories::MISSING), targets })
    }
}

/// Whether numbers look like the codes of classes: a few whole numbers close together, each on many rows.
fn are_class_codes(levels: &[String], rows: usize) -> bool {
    if levels.len() > MAX_NUMBERED_CLASSES || rows < 5 * levels.len() {
        return false;
    }
    let small_and_whole = |value: f64| value.fract() == 0.0 && value.abs() <= 2.0 * MAX_NUMBERED_CLASSES as f64;
    levels.iter().all(|level| level.parse().is_ok_and(small_and_whole))
}

/// Classes by number or by name. Of two, the positive one comes second: the yes or the higher number; else the one
/// that is not called normal; else one that is far rarer. Between classes of like size a few rows must not decide, or
/// the next training would turn the answer over.
fn ordered(levels: Vec<String>, counts: &[usize]) -> Vec<String> {
    let is_pair = levels.len() == 2;
    let is_lopsided = matches!(*counts, [a, b] if a.max(b) > 2 * a.min(b));
    let mut classes: Vec<_> = levels.into_iter().zip(counts).collect();
    let number = |name: &str| match_level(&["no", "yes"], name).map(|yes| yes as f64).or_else(|| name.parse().ok());
    if classes.iter().all(|(name, _)| number(name).is_some()) {
        classes.sort_by(|a, b| number(&a.0).unwrap_or_default().total_cmp(&number(&b.0).unwrap_or_default()));
    } else {
        classes.sort_by_cached_key(|(name, count)| {
            let name = name.to_lowercase();
            let is_negative = is_pair && NEGATIVE_WORDS.contains(&name.as_str());
            (!is_negative, std::cmp::Reverse(if is_lopsided { **count } else { 0 }), name)
        });
    }
    classes.into_iter().map(|(name, _)| name).collect()
}
