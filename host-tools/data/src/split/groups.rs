//! Which rows belong together, and so must stay on one side of a split.

use std::collections::HashMap;

use emberling_table::{Categories, ColumnType, Table};
use petgraph::unionfind::UnionFind;

use super::keys::Keys;
use super::siblings::Hashed;
use crate::{Error, Result};

/// More equal rows than this share are a common state, such as "idle", and not copies of one record.
const MAX_COPY_SHARE: f64 = 0.05;
/// A group with more of the rows than this leaves too few for the other parts.
const MAX_GROUP_SHARE: f64 = 0.6;
const MAX_GROUPS_WITH_TOLERANCE: usize = 50_000;

/// A division of rows into groups.
#[derive(Clone, Debug, PartialEq)]
pub struct Groups {
    /// The group of each row of the table, counted in order of first appearance. Rows without a target have `u32::MAX`.
    pub of_row: Vec<u32>,
    /// How many groups there are.
    pub count: usize,
    /// The columns that a group's rows agree on. Duplicates alone name none.
    pub columns: Vec<String>,
    /// Why rows are together, in words. It is empty when each row is alone.
    pub reasons: Vec<String>,
}

/// Groups under construction, over places in `rows`.
#[derive(Clone)]
struct Links<'a> {
    table: &'a Table,
    rows: &'a [u32],
    sets: UnionFind<u32>,
    columns: Vec<String>,
    reasons: Vec<String>,
}

impl Groups {
    /// Every row alone.
    pub(super) fn none(table: &Table, rows: &[u32]) -> Self {
        Links::new(table, rows).finish()
    }

    /// Rows that agree on all of `columns`, with numbers within `tolerance`.
    pub fn by_columns(table: &Table, rows: &[u32], columns: &[String], tolerance: f64) -> Result<Self> {
        let columns = columns.iter().map(|name| table.find(name)).collect::<std::result::Result<Vec<_>, _>>()?;
        let mut links = Links::new(table, rows);
        let mut hashes = vec![0; rows.len()];
        columns.iter().for_each(|&column| Keys::exact(table, column, rows).add_to(&mut hashes));
        links.join_equal(hashes.into_iter().map(Some), usize::MAX);
        if tolerance > 0.0 {
            links.join_near(&columns, tolerance as f32)?;
        }
        links.columns = columns.iter().map(|&column| table.names()[column].clone()).collect();
        links.reasons.push(match links.columns.as_slice() {
            [one] => format!("rows with the same {one:?}"),
            many => format!("rows that agree on {} columns", many.len()),
        });
        Ok(links.finish())
    }

    /// Rows that share a repeated ID, siblings, and duplicates.
    pub(super) fn find(table: &Table, rows: &[u32], ids: &[usize], inputs: &[usize]) -> Result<Self> {
        let mut links = Links::new(table, rows);
        let name = |column: usize| table.names()[column].clone();
        for &id in ids {
            let keys = Keys::exact(table, id, rows)
                .keys
                .into_iter()
                .map(|key| (key != Categories::MISSING).then_some(u64::from(key)));
            links.try_join(keys, usize::MAX, vec![name(id)], |_| format!("rows with the same {:?}", name(id)));
        }

        let hashed = Hashed::new(table, rows, inputs.to_vec())?;
        if let Some((varying, siblings)) = hashed.siblings()? {
            let agreeing = inputs.iter().copied().filter(|&column| column != varying).map(name).collect();
            let reason = |_| format!("rows that differ only in {:?}", name(varying));
            links.try_join(siblings.hashes.into_iter().map(Some), usize::MAX, agreeing, reason);
        }

        // Where the inputs have few possible combinations, each is bound to come up often, and new rows will repeat it too.
        let distinct = rows.len() - hashed.repeats();
        if distinct * 10 > rows.len() || rows.len() - hashed.chance_repeats()? > 2 * distinct {
            let most = ((MAX_COPY_SHARE * rows.len() as f64) as usize).max(10);
            links.try_join(hashed.hashes.into_iter().map(Some), most, Vec::new(), |joined| {
                format!("duplicate rows ({joined})")
            });
        }
        Ok(links.finish())
    }

    /// Numbers the sets that the table's rows are in.
    pub(super) fn numbered(
        sets: impl Iterator<Item = Option<u32>>,
        columns: Vec<String>,
        reasons: Vec<String>,
    ) -> Self {
        let (mut numbers, mut count) = (Vec::new(), 0);
        let mut number = |set: u32| {
            numbers.resize(numbers.len().max(set as usize + 1), u32::MAX);
            if numbers[set as usize] == u32::MAX {
                (numbers[set as usize], count) = (count as u32, count + 1);
            }
            numbers[set as usize]
        };
        let of_row = sets.map(|set| set.map_or(u32::MAX, &mut number)).collect();
        Self { of_row, count, columns, reasons }
    }

    /// A sentence that says what stays together, if anything does.
    pub fn describe(&self) -> Option<String> {
        (!self.reasons.is_empty())
            .then(|| format!("Kept together in {} groups: {}.", self.count, self.reasons.join("; ")))
    }

    /// A warning, if rows with the same value in the `id` column are in different groups.
    pub(crate) fn describe_parted(&self, table: &Table, rows: &[u32], id: usize) -> Option<String> {
        let mut group_of = HashMap::new();
        let keyed =
            Keys::exact(table, id, rows).keys.into_iter().zip(rows.iter().map(|&row| self.of_row[row as usize]));
        let mut present = keyed.filter(|&(key, _)| key != Categories::MISSING);
        present.any(|(key, group)| *group_of.entry(key).or_insert(group) != group).then(|| {
            format!(
                "Rows with the same {:?} may be on both sides of the split, since keeping them together would leave \
                 too few groups. The scores hold for values that training has seen; --group measures on new ones.",
                table.names()[id]
            )
        })
    }
}

impl<'a> Links<'a> {
    fn new(table: &'a Table, rows: &'a [u32]) -> Self {
        Self { table, rows, sets: UnionFind::new(rows.len()), columns: Vec::new(), reasons: Vec::new() }
    }

    /// Joins rows with equal keys, unless more than `most` have that key. Gives the number of groups that went.
    fn join_equal(&mut self, keys: impl Iterator<Item = Option<u64>>, most: usize) -> usize {
        let mut keyed: Vec<(u64, u32)> = keys.zip(0..).filter_map(|(key, place)| Some((key?, place))).collect();
        keyed.sort_unstable();
        let pairs =
            keyed.chunk_by(|a, b| a.0 == b.0).filter(|equal| equal.len() <= most).flat_map(|equal| equal.windows(2));
        pairs.filter(|pair| self.sets.union(pair[0].1, pair[1].1)).count()
    }

    /// Like `join_equal`, but changes nothing if that would chain most rows into one group.
    fn try_join(
        &mut self,
        keys: impl Iterator<Item = Option<u64>>,
        most: usize,
        columns: Vec<String>,
        reason: impl Fn(usize) -> String,
    ) {
        let mut joined = self.clone();
        let count = joined.join_equal(keys, most);
        let mut sizes = vec![0_usize; self.rows.len()];
        joined.sets.clone().into_labeling().into_iter().for_each(|set| sizes[set as usize] += 1);
        let splittable = sizes.iter().filter(|&&size| size > 0).count() >= 5
            && sizes.iter().all(|&size| size as f64 <= MAX_GROUP_SHARE * self.rows.len() as f64);
        if count > 0 && splittable {
            joined.columns.extend(columns);
            joined.reasons.push(reason(count));
            *self = joined;
        }
    }

    fn join_near(&mut self, columns: &[usize], tolerance: f32) -> Result<()> {
        let places: Vec<u32> =
            (0..self.rows.len() as u32).filter(|&place| self.sets.find_mut(place) == place).collect();
        if places.len() > MAX_GROUPS_WITH_TOLERANCE {
            return Err(Error::Split(format!(
                "a tolerance works for up to {MAX_GROUPS_WITH_TOLERANCE} groups, and there are {}",
                places.len()
            )));
        }
        let rows: Vec<u32> = places.iter().map(|&place| self.rows[place as usize]).collect();
        let mut points = places.iter().map(|&place| (0, Vec::new(), place)).collect::<Vec<_>>();
        for &column in columns {
            if self.table.column_type(column) == ColumnType::Number {
                let values = self.table.numbers(column)?;
                points.iter_mut().zip(&rows).for_each(|(point, &row)| point.1.push(values[row as usize]));
            } else {
                let keys = Keys::exact(self.table, column, &rows);
                points
                    .iter_mut()
                    .zip(&keys.keys)
                    .for_each(|(point, &key)| point.0 = keys.hash(key).wrapping_add(point.0));
            }
        }
        // Sorted by their first number, the points that can be near one follow it directly.
        let first = |numbers: &[f32]| numbers.first().copied().unwrap_or(0.0);
        points.sort_by(|a, b| a.0.cmp(&b.0).then(first(&a.1).total_cmp(&first(&b.1))));
        for (at, (exact, numbers, place)) in points.iter().enumerate() {
            let ahead =
                points[at + 1..].iter().take_while(|it| it.0 == *exact && first(&it.1) - first(numbers) <= tolerance);
            for other in ahead.filter(|it| numbers.iter().zip(&it.1).all(|(a, b)| (a - b).abs() <= tolerance)) {
                self.sets.union(*place, other.2);
            }
        }
        Ok(())
    }

    fn finish(self) -> Groups {
        let mut sets = vec![None; self.table.rows()];
        self.rows.iter().zip(self.sets.into_labeling()).for_each(|(&row, set)| sets[row as usize] = Some(set));
        Groups::numbered(sets.into_iter(), self.columns, self.reasons)
    }
}
