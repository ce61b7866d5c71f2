//! What quantization needs to know about the data: the range and the spread of every tensor.

use emberling::image::Activation;
use emberling::operator::dense::MAX_OUTPUTS;
use emberling::{Image, Plan};
use emberling_statistics::{Bulk, mean_and_variance, sample};
use serde::{Deserialize, Deserializer, Serialize};

use crate::error::ensure;
use crate::graph::activate;
use crate::pairing::pair_up;
use crate::{Graph, Result, limits, transpose};

/// More rows than this tell the statistics nothing new.
pub(crate) const SAMPLE_ROWS: usize = 4096;

/// Statistics of a network on its training rows. The default has none, and allows only f32 exports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// For each tensor but the last, how each of its values is spread.
    #[serde(deserialize_with = "limits::at_most::<{ Image::MAX_LAYERS }, _, _>")]
    pub spreads: Vec<Vec<Spread>>,
    /// For each node but the last, its outputs in an order in which neighbours tend to be zero together. An empty one leaves
    /// them as they are.
    #[serde(deserialize_with = "orders")]
    pub orders: Vec<Vec<u16>>,
}

fn orders<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Vec<u16>>, D::Error> {
    #[derive(Deserialize)]
    struct Order(#[serde(deserialize_with = "limits::at_most::<MAX_OUTPUTS, _, _>")] Vec<u16>);
    let orders = limits::at_most::<{ Image::MAX_LAYERS }, Vec<Order>, _>(deserializer)?;
    Ok(orders.into_iter().map(|order| order.0).collect())
}

/// How one standardized feature, or one hidden unit's activation, is spread.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// Its mean.
    pub mean: f32,
    /// Its variance.
    pub variance: f32,
    /// The share of rows in which it has the value of code 0.
    pub zero_share: f32,
    /// The largest activation that a hidden unit's codes have to reach. It is 0 for a feature, which the plan bounds.
    pub ceiling: f32,
}

impl Calibration {
    /// Measures `network` on rows of standardized features, or on a sample of them if they are many.
    pub fn measure(network: &Graph, plan: &Plan, features: &[f32]) -> Self {
        let width = plan.width();
        if network.check().is_err() || network.inputs() != width || features.len() < width {
            return Self::default();
        }
        let features = sample::rows(features, width, SAMPLE_ROWS);
        let (rows, columns) = (features.len() / width, transpose(&features, width));
        let spreads =
            columns.chunks(rows).zip(plan.quantizations()).map(|(column, code)| Spread::of(column, code.offset));
        let mut calibration = Self { spreads: vec![spreads.collect()], orders: Vec::new() };

        // Pieces clip what is wild, and the extremes that they let through are real.
        let is_fenced = plan.pieces().next().is_none();
        network.folded().observe(&features, |index, sums| {
            let [node, _, ..] = &network.nodes[index..] else { return };
            let mut columns = transpose(sums, sums.len() / rows);
            let spread = |column: &mut [f32]| {
                let ceiling = if node.activation == Activation::Relu { ceiling(column, is_fenced) } else { f32::MAX };
                activate(node.activation, column);
                column.iter_mut().for_each(|value| *value = value.min(ceiling));
                Spread { ceiling: if ceiling < f32::MAX { ceiling } else { 0.0 }, ..Spread::of(column, 0.0) }
            };
            calibration.spreads.push(columns.chunks_mut(rows).map(spread).collect());
            calibration.orders.push(if can_reorder(network, index + 1) { pair_up(&columns, rows) } else { Vec::new() });
        });
        calibration
    }

    /// The order in which an integer image stores the values of `tensor`, which is neither the first nor the last.
    pub(crate) fn order(&self, network: &Graph, tensor: usize) -> Vec<usize> {
        match &self.orders[tensor - 1][..] {
            order @ [_, ..] if can_reorder(network, tensor) => order.iter().map(|&unit| unit.into()).collect(),
            _ => (0..self.spreads[tensor].len()).collect(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.spreads.is_empty() && self.orders.is_empty()
    }

    pub(crate) fn check(&self, network: &Graph) -> Result<()> {
        let widths = &network.widths()[..network.nodes.len()];
        let is_permutation = |(order, &width): (&Vec<u16>, &usize)| {
            let mut sorted = order.clone();
            sorted.sort_unstable();
            sorted.is_empty() || sorted.into_iter().map(usize::from).eq(0..width)
        };
        let fits = self.spreads.iter().map(Vec::len).eq(widths.iter().copied())
            && self.orders.len() + 1 == widths.len()
            && self.orders.iter().zip(&widths[1..]).all(is_permutation);
        ensure!(self.is_empty() || fits, "the calibration was measured on a network of other widths");
        Ok(())
    }
}

/// Only dense layers can write a tensor in any order, and read it so.
fn can_reorder(network: &Graph, tensor: usize) -> bool {
    network.readers(tensor).chain([&network.nodes[tensor - 1]]).all(|node| node.dense().is_some())
}

impl Spread {
    fn of(values: &[f32], zero: f32) -> Self {
        let (mean, variance) = mean_and_variance(values);
        Self {
            mean: mean as f32,
            variance: variance as f32,
            zero_share: values.iter().filter(|&&value| value == zero).count() as f32 / values.len() as f32,
            ceiling: 0.0,
        }
    }
}

/// The top of a unit's range, from its sums before the ReLU.
///
/// It leaves room above the largest sum for rows yet unseen, and for a unit that has not fired so far. If it `is_fenced`, a few
/// wild rows cannot stretch it beyond three times the span of the others.
fn ceiling(sums: &[f32], is_fenced: bool) -> f32 {
    let (rows, largest) = (sums.len(), sums.iter().copied().fold(f32::MIN, f32::max));
    let tail = if rows < 50 { 0 } else { (rows / 200).max(2) };
    let bulk = Bulk::of(&mut sums.to_vec(), tail).unwrap_or_default();
    let span = bulk.span();
    // The fence counts from 0 if the bulk lies below it, since the ReLU cuts off the rest.
    let fence = bulk.fences(3.0).end() - bulk.high.min(0.0);
    // A unit that only rare rows move, such as those of a rare category, has no span to go by.
    let top = if is_fenced && span > 0.0 { largest.min(fence) } else { largest };
    (1.25 * top).max(0.25 * span).max(0.0)
}
