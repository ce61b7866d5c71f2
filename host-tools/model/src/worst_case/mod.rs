//! The most that scoring can cost on a core, worked out from a model's shape alone.
//!
//! Each operator says how often its loops turn at worst, and `rates.csv` says what one turn costs on each core.
//! `cargo xtask bench costs` writes that file from measurements on the emulated cores.

mod plan;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use emberling::image::Node;
use emberling::operator::Operator;
use emberling::{Image, Layout};
use serde::Serialize;

use crate::graph;

/// What a core's cost is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Estimated cycles, for memory without wait states.
    Cycles,
    /// Instructions, where there is no model of the core's timing.
    Instructions,
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cycles => "cycles",
            Self::Instructions => "instructions",
        })
    }
}

/// Upper bounds on the cost of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct WorstCase {
    /// What is counted.
    pub unit: Unit,
    /// From the dense input to the outputs.
    pub forward: u64,
    /// From a raw record, with its categories given as levels, to the outputs.
    pub record: u64,
}

impl WorstCase {
    /// For an image on the core that it was exported for, if that core has a cost model.
    pub fn of(image: &Image) -> Option<Self> {
        Self::on(image, &Vec::from_iter(image.nodes()), image.layout())
    }

    /// For the same model, exported for another core.
    pub(crate) fn on(image: &Image, nodes: &[Node], layout: Layout) -> Option<Self> {
        let Turns { network, plan } = Turns::on(image, nodes, layout)?;
        let (forward, plan) = (price(&network, layout)?, price(&plan, layout)?);
        let unit = if matches!(layout, Layout::ArmV6m | Layout::Dsp) { Unit::Cycles } else { Unit::Instructions };
        Some(Self { unit, forward, record: forward + plan })
    }
}

/// A piece of work that has a rate: the name of an operator, and that of one of its loops.
pub type Term = (&'static str, &'static str);

/// The loops of one operator, each with its name and how often it turns at worst.
pub(crate) type Loops = Vec<(&'static str, usize)>;

/// How often each piece of work is done for the slowest row. What is never done is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Turns {
    /// From the dense input to the outputs.
    pub network: BTreeMap<Term, usize>,
    /// What starting from a raw record adds.
    pub plan: BTreeMap<Term, usize>,
}

impl Turns {
    /// Those of an image, unless it has an unknown operator.
    pub fn of(image: &Image) -> Option<Self> {
        Self::on(image, &Vec::from_iter(image.nodes()), image.layout())
    }

    fn on(image: &Image, nodes: &[Node], layout: Layout) -> Option<Self> {
        let mut network = vec![("scorer", vec![("call", 1)])];
        for node in nodes {
            network.push((node.operator()?.name(), graph::loops(node, layout)?));
        }
        let mut plan = plan::loops(&image.plan(), image.precision());
        // An export for another core has the current version.
        if image.version() == 1 && layout == image.layout() {
            // The reader walks over all layers to find each one, and once more to find that none is left.
            let (name, walks) = (Operator::Version1.name(), nodes.len() + 1);
            network.push((name, vec![("walk", walks), ("layer", walks * nodes.len())]));
            plan.push((name, vec![("description", 1)]));
        }
        Some(Self { network: add_up(network), plan: add_up(plan) })
    }
}

fn add_up(operators: Vec<(&'static str, Loops)>) -> BTreeMap<Term, usize> {
    let mut sums = BTreeMap::new();
    for (operator, loops) in operators {
        for (name, turns) in loops.into_iter().filter(|&(_, turns)| turns > 0) {
            *sums.entry((operator, name)).or_default() += turns;
        }
    }
    sums
}

/// By the name of a layout, and a term. The file has a row for each term, and a column for each layout.
static RATES: LazyLock<BTreeMap<(&str, Term), f64>> = LazyLock::new(|| {
    let lines = include_str!("rates.csv").lines().filter(|line| !line.starts_with('#'));
    let rows = Vec::from_iter(lines.map(|line| Vec::from_iter(line.split(','))));
    let rate = |row: &[&'static str], at: usize| Some(((rows[0][at], (row[0], row[1])), row[at].parse().ok()?));
    rows.iter().flat_map(|row| (2..row.len()).filter_map(|at| rate(row, at))).collect()
});

/// What `turns` cost, unless one of them was not measured for `layout`.
fn price(turns: &BTreeMap<Term, usize>, layout: Layout) -> Option<u64> {
    let costs = turns.iter().map(|(&term, &turns)| Some(RATES.get(&(layout.name(), term))? * turns as f64));
    Some(costs.sum::<Option<f64>>()?.ceil() as u64)
}
