//! Re-expressing a model in the schema of a device, so that firmware which was built for an earlier model can run it.
//!
//! Training keeps the columns and levels that its rows happen to need, in the order that it finds them. Firmware sends
//! the same record for ever. So an update takes the firmware's columns, level numbers and order of classes, and computes
//! from them what it computed before. It states the firmware's schema hash, although it may know more levels and
//! sentinels, and its signature vouches for that.

mod inputs;
mod outputs;

use emberling::Plan;
use emberling::image::Description;
use emberling::plan::{Kind, Sentinel};

use crate::error::ensure;
use crate::image::{Body, Packer};
use crate::{ImageBytes, NamedHead, Result, limits, product_of};

/// What firmware sends to a model, and reads from it.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    /// In the order of a record.
    columns: Vec<Column>,
    /// The numbers that it may send for a missing value.
    sentinels: Vec<Sentinel>,
    /// One for each head.
    outputs: Vec<NamedHead>,
    /// What the device expects an update to state as its schema hash.
    hash: u32,
}

/// One value of a record.
#[derive(Clone, Debug, PartialEq)]
struct Column {
    /// Its name in a table.
    name: String,
    /// What it holds.
    kind: Kind,
    /// The number of levels or of bytes.
    size: u16,
    /// A category's levels, by their numbers.
    levels: Vec<String>,
}

/// Finds which of some names is meant by another spelling.
pub type Matcher = fn(&[String], &str) -> Option<usize>;

impl Schema {
    /// That of a factory model with this many `outputs` and this schema `hash`. Its plan needs only columns and sentinels.
    pub fn new(factory: &Description, outputs: usize, hash: u32) -> Result<Self> {
        let plan = factory.plan;
        limits::check_plan(&plan)?;
        let column = |it: emberling::plan::Column| {
            let levels = plan.levels(&it).iter().take(it.size.into()).map(str::to_owned).collect();
            Column { name: plan.name(&it).to_owned(), kind: it.kind, size: it.size, levels }
        };
        let (columns, sentinels) = (plan.columns().map(column).collect(), plan.sentinels().collect());
        Ok(Self { columns, sentinels, outputs: factory.named_heads(outputs).map(NamedHead::from).collect(), hash })
    }

    /// `model` for firmware with this schema. Its network gets the same inputs and gives the same outputs, to the bit,
    /// but for the order of the classes. It is unsigned, unless nothing had to change.
    ///
    /// `match_level` says which spellings of a level or class are the same. A refusal names all that differs.
    pub fn express(&self, model: &ImageBytes, match_level: Matcher) -> Result<ImageBytes> {
        let (image, mut differences) = (model.image(), Vec::new());
        let columns = inputs::pair_columns(self, &image.plan(), &mut differences);
        let outputs = outputs::Rearranged::new(self, &image, match_level, &mut differences);
        ensure!(differences.is_empty(), "{}", differences.join("; "));

        let plan = inputs::rewrite(self, &image.plan(), &columns, match_level)?;
        let heads = crate::export::head_records(&outputs.heads, image.id_column())?;
        let description = Description { heads: &heads, plan: Plan::from_bytes(&plan)? };
        let is_same = inputs::is_same(&description.plan, &image.plan()) && heads == image.description().heads;
        if is_same && image.schema_hash() == self.hash {
            return Ok(model.clone());
        }
        let (mut packer, count) = (Packer::new(&description, image.precision(), image.layout()), image.nodes().count());
        for (index, node) in image.nodes().enumerate() {
            let body = if index + 1 == count { outputs.last_layer(&node)? } else { Body::read(&node) };
            packer.push(image.source(index).ok_or(emberling::Error::MalformedImage)?, node.activation(), body)?;
        }
        packer.finish_in_schema(product_of(&image), Some(self.hash))
    }
}

/// For each of `names`, which of `known` it is. No two get the same, and an exact spelling has the first claim.
fn pair(known: &[String], names: &[String], matcher: Matcher) -> Vec<Option<usize>> {
    let mut exact: std::collections::HashMap<_, _> =
        known.iter().enumerate().map(|(place, name)| (name, place)).rev().collect();
    let mut places: Vec<Option<usize>> = names.iter().map(|name| exact.remove(name)).collect();
    let mut is_taken = vec![false; known.len()];
    places.iter().flatten().for_each(|&place| is_taken[place] = true);
    for (place, name) in places.iter_mut().zip(names).filter(|(place, _)| place.is_none()) {
        *place = matcher(known, name).filter(|&found| !std::mem::replace(&mut is_taken[found], true));
    }
    places
}

/// In the name of a column, letter case, spaces and punctuation do not count.
fn match_column(known: &[String], name: &str) -> Option<usize> {
    let key = |name: &str| String::from_iter(name.chars().filter(|it| it.is_alphanumeric())).to_lowercase();
    let wanted = Some(key(name)).filter(|wanted| !wanted.is_empty())?;
    known.iter().position(|known| key(known) == wanted)
}

/// The start of a list, for a message.
fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 12;
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    names.iter().take(SHOWN).map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ") + &more
}
