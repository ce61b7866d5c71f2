//! Telling how feedback was chosen from what it has to teach.
//!
//! Feedback is seldom a fair sample. Trained on two classes out of ten, a network learns that the other eight never
//! come. So before a round, the serving model scores the rows, and three things follow:
//!
//! 1. *Logit adjustment.* Each class gets an offset that is added to its logit in the loss, and never in service. The
//!    offsets explain the skew, so the weights have no need to. They are fitted to the serving model's outputs, but go no
//!    further than the class's share is from a fair one: a bias that comes of drift is left to be learned.
//! 2. *Scarcity.* A class with few rows or none is rehearsed on synthetic rows, which the serving model labels.
//! 3. *Corrections.* If only the model's mistakes were reported, the rows teach its opposite, and are of no use.

use super::root::square_root;
use super::{Loss, Tail};
use crate::Head;

/// A class is scarce with less than this part of a fair share.
const SCARCE: f32 = 0.25;
/// How much a synthetic row counts against a real one. It lies further from real rows of its class than they do from each
/// other, and so holds the weights less firmly.
const REHEARSAL_WEIGHT: f32 = 4.0;
/// What a class with no rows counts as, which keeps its offset finite.
const LEAST_COUNT: f32 = 0.1;
/// The fit is over once a pass moves no offset by more than this.
const SETTLED: f32 = 0.02;

/// The class balance of some feedback. All of its state lies in a buffer, which starts as zeros.
pub struct Balance<'a> {
    /// The rows of this pass so far, and those that the serving model gets right.
    totals: &'a mut [f32; 2],
    tallies: &'a mut [[f32; Tally::WORDS]],
    offsets: &'a mut [f32],
    scarcities: &'a mut [f32],
}

/// Sums over one pass for one output. The one output of two classes stands for class 1.
struct Tally {
    /// The rows with this label.
    labelled: f32,
    /// Those for which the serving model predicts it.
    predicted: f32,
    /// Its probability with the offsets, and that probability's variance.
    adjusted: f32,
    variance: f32,
    /// With two classes, its probability without them, over the rows of class 0 and of class 1.
    by_label: [f32; 2],
}

impl<'a> Balance<'a> {
    /// How many numbers the buffer holds for a network with so many outputs.
    pub const fn words(outputs: usize) -> usize {
        2 + (Tally::WORDS + 2) * outputs
    }

    /// Goes on with what `buffer` holds, unless it is shorter than [`Balance::words`].
    pub fn resume(mut buffer: &'a mut [f32], outputs: usize) -> Option<Self> {
        Some(Self {
            totals: buffer.split_off_mut(..2)?.first_chunk_mut()?,
            tallies: buffer.split_off_mut(..outputs * Tally::WORDS)?.as_chunks_mut().0,
            offsets: buffer.split_off_mut(..outputs)?,
            scarcities: buffer.split_off_mut(..outputs)?,
        })
    }

    /// Counts a row of `class` with the serving model's `outputs`, which are overwritten.
    pub fn observe(&mut self, tail: &Tail, outputs: &mut [f32], class: usize) {
        let predicted = tail.head().class(outputs).unwrap_or(0);
        let first_class = usize::from(tail.loss() != Loss::CrossEntropy);
        *self.totals = [self.totals[0] + 1.0, self.totals[1] + f32::from(predicted == class)];
        let mut unadjusted = [outputs.first().copied().unwrap_or(0.0)];
        tail.loss().to_probabilities(&mut unadjusted);
        self.adjust(outputs);
        tail.loss().to_probabilities(outputs);
        for ((words, &mut probability), own) in self.tallies.iter_mut().zip(outputs).zip(first_class..) {
            let mut tally = Tally::read(*words);
            tally.labelled += f32::from(own == class);
            tally.predicted += f32::from(own == predicted);
            tally.adjusted += probability;
            tally.variance += probability * (1.0 - probability);
            tally.by_label[class.min(1)] += unadjusted[0];
            *words = tally.words();
        }
    }

    /// Whether the serving model is right on clearly fewer rows than chance would give it: a fifth fewer and by two
    /// standard errors, or else half as many. Drift brings a model down to chance, but hardly further.
    pub fn is_corrections(&self) -> bool {
        let [rows, right] = *self.totals;
        let tallies = self.tallies.iter().copied().map(Tally::read);
        let class_zero = |one: &Tally| (rows - one.labelled) * (rows - one.predicted);
        let is_binary = f32::from(self.tallies.len() == 1);
        let pairs = tallies.map(|tally| tally.labelled * tally.predicted + is_binary * class_zero(&tally));
        let by_chance = pairs.sum::<f32>() / rows;
        let error = square_root(by_chance * (1.0 - by_chance / rows));
        by_chance - right > (2.0 * error).max(0.2 * by_chance).min(0.5 * by_chance)
    }

    /// Forgets the rows of this pass.
    pub fn restart_pass(&mut self) {
        *self.totals = [0.0; 2];
        self.tallies.as_flattened_mut().fill(0.0);
    }

    /// Ends a pass over the rows with a damped Newton step on the offsets. Says whether they have settled.
    pub fn end_pass(&mut self, tail: &Tail) -> bool {
        let (rows, classes, mut settled) = (self.totals[0], self.tallies.len() as f32, true);
        let outputs = self.tallies.iter().zip(&mut *self.offsets).zip(&mut *self.scarcities);
        for ((tally, offset), scarcity) in outputs {
            let tally = Tally::read(*tally);
            let bound = if let Head::Binary { .. } = tail.head() {
                let fair = rows * tally.fair_share_of_two(rows, tail.usual_answer().unwrap_or(0.5));
                libm::logf(share_of_fair(tally.labelled, fair) / share_of_fair(rows - tally.labelled, rows - fair))
            } else {
                let share = share_of_fair(tally.labelled, rows / classes);
                *scarcity = (1.0 - share / SCARCE).max(0.0);
                libm::logf(share)
            };
            let step = (0.5 * (tally.labelled - tally.adjusted) / (tally.variance + 1.0)).clamp(-1.0, 1.0);
            let next =
                if tally.labelled == 0.0 { bound } else { (*offset + step).max(bound.min(0.0)).min(bound.max(0.0)) };
            settled &= (next - *offset).abs() <= SETTLED;
            *offset = next;
        }
        self.restart_pass();
        settled
    }

    /// What the loss adds to each output.
    pub fn offsets(&self) -> &[f32] {
        self.offsets
    }

    /// Adds the offsets to `outputs`.
    pub fn adjust(&self, outputs: &mut [f32]) {
        outputs.iter_mut().zip(&*self.offsets).for_each(|(output, offset)| *output += offset);
    }

    /// Whether any class needs rehearsing.
    pub fn has_scarce_class(&self) -> bool {
        self.scarcities.iter().any(|&scarcity| scarcity > 0.0)
    }

    /// How much a synthetic row with these `probabilities` counts: most if its class has no rows, and nothing if enough.
    pub fn rehearsal_weight(&self, probabilities: &[f32]) -> f32 {
        let shares = self.scarcities.iter().zip(probabilities).map(|(scarcity, probability)| scarcity * probability);
        REHEARSAL_WEIGHT * shares.sum::<f32>()
    }
}

impl Tally {
    const WORDS: usize = 6;

    fn read([labelled, predicted, adjusted, variance, of_zeros, of_ones]: [f32; Self::WORDS]) -> Self {
        Self { labelled, predicted, adjusted, variance, by_label: [of_zeros, of_ones] }
    }

    fn words(&self) -> [f32; Self::WORDS] {
        [self.labelled, self.predicted, self.adjusted, self.variance, self.by_label[0], self.by_label[1]]
    }

    /// The share of class 1 before rows were chosen by their label. It is the one at which the serving model's mean
    /// answer would be the `usual` one again, so a boundary that has moved among the same inputs counts as no skew.
    fn fair_share_of_two(&self, rows: f32, usual: f32) -> f32 {
        let [of_zeros, of_ones] = [self.by_label[0] / (rows - self.labelled), self.by_label[1] / self.labelled];
        if of_zeros < usual && usual < of_ones {
            return (usual - of_zeros) / (of_ones - of_zeros);
        }
        // The inputs have moved too. Then any share from the usual one to a half is taken as it is.
        (self.labelled / rows).max(usual.min(0.5)).min(usual.max(0.5))
    }
}

/// A count over the `fair` one, after two standard errors of doubt in favour of 1.
fn share_of_fair(count: f32, fair: f32) -> f32 {
    let (doubt, fair) = (2.0 * square_root(count), fair.max(LEAST_COUNT));
    fair.max(count - doubt).min(count + doubt).max(LEAST_COUNT) / fair
}
