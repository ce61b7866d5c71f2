//! Several numeric targets for one network. The first of them stands for all when the rows are divided.

use emberling_table::{ColumnType, Table};

use crate::recipe::{Target, Task};
use crate::{Error, Labelled, Result, Targets};

const MAX_TARGETS: usize = 64;

impl Target {
    /// The name of each target.
    pub fn names(&self) -> Vec<String> {
        [std::slice::from_ref(&self.column), &self.others].concat()
    }

    /// Reads `A,B` as two targets, unless a column has that very name.
    pub(crate) fn part_names(&mut self, table: &Table) {
        if let Some((first, rest)) = self.column.clone().split_once(',').filter(|_| table.find(&self.column).is_err())
            && table.find(first).is_ok()
        {
            self.others.splice(..0, rest.split(',').map(|name| name.trim().to_owned()));
            self.column = first.to_owned();
        }
    }

    /// Checks that each of several targets would do as a regression's, and gives it the table's spelling.
    pub(crate) fn decide_several(&mut self, table: &Table, notes: &mut Vec<String>) -> Result<()> {
        let mut names = self.names();
        let refuse =
            |column: &str, problem: &str| Err(Error::Target { column: column.into(), problem: problem.into() });
        if names.len() > MAX_TARGETS {
            return refuse(&self.column, &format!("there are {} targets, and the limit is {MAX_TARGETS}", names.len()));
        }
        for at in 0..names.len() {
            let is_number = table.column_type(table.find(&names[at])?) == ColumnType::Number;
            if !is_number || self.classes.is_some() || self.task.is_some_and(|task| task != Task::Regression) {
                return refuse(&names[at], "several targets must all be numbers; train a model of its own for classes");
            }
            let mut alone = Self { others: Vec::new(), task: Some(Task::Regression), ..self.clone() };
            alone.column.clone_from(&names[at]);
            alone.decide(table, notes)?;
            if names[..at].contains(&alone.column) {
                return refuse(&alone.column, "it is named twice");
            }
            names[at] = alone.column;
        }
        (self.column, self.others, self.task) = (names.remove(0), names, Some(Task::Regression));
        Ok(())
    }

    /// Reads all targets. A row counts only if it has each of them.
    pub fn read_all(&self, table: &Table) -> Result<Labelled> {
        let mut first = self.read(table)?;
        if !self.others.is_empty() {
            let read = |name: &String| Ok(table.numbers(table.find(name)?)?.into_owned());
            let each = self.names().iter().map(read).collect::<Result<Vec<Vec<f32>>>>()?;
            first.rows.retain(|&row| each.iter().all(|values| !values[row as usize].is_nan()));
            first.targets = Targets::Several(each);
        }
        Ok(first)
    }
}
