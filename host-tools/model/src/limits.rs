//! The most that a model may hold, beside the widths and the depth that the runtime limits. `docs/formats.md` lists them.

use std::fmt;
use std::marker::PhantomData;

use emberling::Plan;
use emberling::plan::Kind;
use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

use crate::Result;
use crate::error::ensure;

/// The most weights in all layers of a model. They take 256 MB in f32.
pub const MAX_WEIGHTS: usize = 1 << 26;
/// Room for those, and for all else.
const FILE_BYTES: u64 = 320 << 20;
/// The names and levels of all columns, or the labels.
const TEXT_BYTES: usize = 16 << 20;
const LEVELS: usize = 1 << 20;
/// The entries of a dialect, and the sentinels of one column.
const SPELLINGS: usize = 256;
/// The metrics of a checkpoint, and its measured precisions.
pub(crate) const FIGURES: usize = 1 << 17;

pub(crate) fn check_file(bytes: u64) -> Result<()> {
    ensure!(bytes <= FILE_BYTES, "the model is larger than the limit of {} MB", FILE_BYTES >> 20);
    Ok(())
}

pub(crate) fn check_weights(weights: usize) -> Result<()> {
    ensure!(weights <= MAX_WEIGHTS, "the network has {weights} weights, and the limit is {MAX_WEIGHTS}");
    Ok(())
}

/// For operators without weights, whose size in a file says nothing of their cost.
pub(crate) fn check_work(steps: usize) -> Result<()> {
    ensure!(steps <= 1 << 30, "the network's pooling takes {steps} steps for each row, and the limit is 2^30");
    Ok(())
}

pub(crate) fn check_text(bytes: usize) -> Result<()> {
    ensure!(bytes <= TEXT_BYTES, "the model's names take {bytes} bytes, and the limit is {} MB", TEXT_BYTES >> 20);
    Ok(())
}

/// Columns may share their text, so it counts once for each of them, as it does for whoever lists them.
pub(crate) fn check_plan(plan: &Plan) -> Result<()> {
    check_text(plan.columns().map(|column| (column.text_end - column.text_start) as usize).sum())?;
    let mut levels = 0;
    for column in plan.columns() {
        let (named, size) = (plan.levels(&column).iter().count(), usize::from(column.size));
        let stated = if column.kind == Kind::Category { size } else { 0 };
        ensure!(named == stated, "the column {:?} has names for {named} of {stated} levels", plan.name(&column));
        levels += named;
    }
    ensure!(levels <= LEVELS, "the columns have {levels} levels, and the limit is {LEVELS}");
    let mut sentinels = vec![0; plan.columns().count()];
    plan.sentinels().for_each(|sentinel| sentinels[usize::from(sentinel.column)] += 1);
    ensure!(
        sentinels.iter().all(|&count| count <= SPELLINGS) && plan.dialect().iter().nth(SPELLINGS).is_none(),
        "the model has more than the limit of {SPELLINGS} spellings of a missing value"
    );
    Ok(())
}

/// Reads a list, and gives up after `MOST` items. An empty item is one byte in a file and dozens in memory.
pub(crate) fn at_most<'de, const MOST: usize, List, D>(deserializer: D) -> Result<List, D::Error>
where
    List: IntoIterator<Item: Deserialize<'de>> + FromIterator<List::Item>,
    D: Deserializer<'de>,
{
    struct Items<T>(usize, PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "at most {} items", self.0)
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<T>, A::Error> {
            let items = std::iter::from_fn(|| list.next_element().transpose()).take(self.0 + 1);
            let items = items.collect::<Result<Vec<T>, _>>()?;
            if items.len() > self.0 { Err(Error::invalid_length(items.len(), &self)) } else { Ok(items) }
        }
    }

    // postcard writes a map as a list of pairs.
    deserializer.deserialize_seq(Items(MOST, PhantomData)).map(List::from_iter)
}
