//! The inputs that a network is trained on, when its features are cut into pieces.
//!
//! A device gives each knot its share of a value, which leaves all but two inputs zero. Training does better on the
//! *cumulative* form, in which each piece is a ramp from 0 to 1: a weight is then the rise over one piece, so small weights
//! mean a smooth function. Both forms span the same functions, and [`Ramps::to_shares`] rewrites a layer from one to the other.

use std::ops::Range;

use emberling_statistics::mean_and_variance;

use super::{Knots, Variables};

/// Standardizing a rare flag would turn each of its few rows into a spike that the network memorizes.
const MOST_GAIN: f64 = 4.0;

/// Turns the values of [`Variables`] into network inputs, a batch at a time, so that no table is ever held that wide.
///
/// Each input rises from 0 to 1 over one stretch of its variable, and may fall again over a later one.
#[derive(Clone, Debug, Default)]
pub struct Ramps {
    /// Each variable's knots, and the inputs that it gives.
    groups: Vec<(Knots, Range<usize>)>,
    /// For each input, where it starts to rise and how steeply.
    starts: Vec<f32>,
    rises: Vec<f32>,
    /// Where it has fallen to 0 again, and how steeply.
    ends: Vec<f32>,
    falls: Vec<f32>,
    /// It is then multiplied by its gain, and its shift is subtracted.
    gains: Vec<f32>,
    shifts: Vec<f32>,
}

impl Ramps {
    /// The cumulative form, centred and scaled on the training rows. A category stays one-hot.
    pub fn cumulative(variables: &Variables, knots: &[Knots]) -> Self {
        let mut ramps = Self::default();
        for knots in knots {
            let (distribution, values) = (&variables.distributions[knots.variable], &knots.values);
            let inputs = match distribution.levels {
                Some(_) => ramps.push_shares(knots),
                None => ramps.push(knots, values.windows(2).map(|piece| (Some([piece[0], piece[1]]), None))),
            };
            let sample = distribution.sample();
            let spread = |input| mean_and_variance(&Vec::from_iter(sample.iter().map(|&it| ramps.height(input, it))));
            let spreads = Vec::from_iter(inputs.clone().map(spread));
            let deviation = spreads.iter().map(|(_, variance)| variance).sum::<f64>().sqrt();
            let is_flag = distribution.levels.is_some() || sample.iter().all(|value| values.contains(value));
            let gain = deviation.recip().clamp(1.0, if is_flag { MOST_GAIN } else { MOST_GAIN * MOST_GAIN });
            for ((input, (mean, _)), &knot) in inputs.zip(spreads).zip(&values[1..]) {
                // A level without rows would keep the weights that chance gave it.
                let gain = if distribution.levels.is_some() && !distribution.has(knot) { 0.0 } else { gain };
                (ramps.gains[input], ramps.shifts[input]) = (gain as f32, (mean * gain) as f32);
            }
        }
        ramps
    }

    /// The very inputs that a device computes, for training on weights that are rounded as the device's are.
    pub fn shares(knots: &[Knots]) -> Self {
        let mut ramps = Self::default();
        knots.iter().for_each(|knots| _ = ramps.push_shares(knots));
        ramps
    }

    fn push_shares(&mut self, knots: &Knots) -> Range<usize> {
        let piece = |first: usize| Some([*knots.values.get(first)?, *knots.values.get(first + 1)?]);
        let own = (0..knots.values.len()).filter(|&knot| knot != knots.origin);
        self.push(knots, own.map(|knot| (knot.checked_sub(1).and_then(piece), piece(knot))))
    }

    /// Adds a variable's inputs, each with the stretches over which it rises and falls.
    fn push(
        &mut self,
        knots: &Knots,
        inputs: impl Iterator<Item = (Option<[f32; 2]>, Option<[f32; 2]>)>,
    ) -> Range<usize> {
        let first = self.width();
        for (rise, fall) in inputs {
            let slope = |stretch: Option<[f32; 2]>| stretch.map_or(1.0, |[from, to]| (to - from).recip());
            self.starts.push(rise.map_or(f32::NEG_INFINITY, |[from, _]| from));
            self.rises.push(slope(rise));
            self.ends.push(fall.map_or(f32::INFINITY, |[_, to]| to));
            self.falls.push(slope(fall));
            self.gains.push(1.0);
            self.shifts.push(0.0);
        }
        self.groups.push((knots.clone(), first..self.width()));
        first..self.width()
    }

    /// How many inputs it gives.
    pub fn width(&self) -> usize {
        self.starts.len()
    }

    fn height(&self, input: usize, value: f32) -> f32 {
        height(value, [self.starts[input], self.rises[input], self.ends[input], self.falls[input]])
    }

    /// Writes the `inputs` for one row of the variables' `values`.
    #[inline(always)]
    pub fn expand(&self, values: &[f32], inputs: &mut [f32]) {
        for (knots, own) in &self.groups {
            inputs[own.clone()].fill(values[knots.variable]);
        }
        // With all lengths known to be equal, the loop runs on vectors.
        let [starts, rises, ends, falls, gains, shifts] =
            [&self.starts, &self.rises, &self.ends, &self.falls, &self.gains, &self.shifts];
        let width = inputs.len();
        let (starts, rises, ends, falls) = (&starts[..width], &rises[..width], &ends[..width], &falls[..width]);
        let (gains, shifts) = (&gains[..width], &shifts[..width]);
        for (at, input) in inputs.iter_mut().enumerate() {
            *input = height(*input, [starts[at], rises[at], ends[at], falls[at]]) * gains[at] - shifts[at];
        }
    }

    /// Rewrites one unit's `weights` and `bias`, so that it gives the same sums from the shares of the knots.
    pub fn to_shares(&self, weights: &mut [f32], bias: &mut f32) {
        let mut total = f64::from(*bias);
        for (knots, own) in &self.groups {
            let term = |input: usize, value: f32| {
                f64::from(weights[input]) * f64::from(self.height(input, value) * self.gains[input])
            };
            let sum_at = |&knot: &f32| own.clone().map(|input| term(input, knot)).sum::<f64>();
            let mut sums = Vec::from_iter(knots.values.iter().map(sum_at));
            let origin = sums.remove(knots.origin);
            let shifts = own.clone().map(|input| f64::from(weights[input]) * f64::from(self.shifts[input]));
            total += origin - shifts.sum::<f64>();
            weights[own.clone()].iter_mut().zip(sums).for_each(|(weight, sum)| *weight = (sum - origin) as f32);
        }
        *bias = total as f32;
    }
}

#[inline(always)]
fn height(value: f32, [start, rise, end, fall]: [f32; 4]) -> f32 {
    let lesser = |a: f32, b: f32| if a < b { a } else { b };
    let height = lesser(lesser((value - start) * rise, (end - value) * fall), 1.0);
    if height > 0.0 { height } else { 0.0 }
}
