//! When to stop training and when to lower the rate. The host and the device follow the same rules.

/// What a held-back loss means for training.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Verdict {
    /// The lowest so far: keep these weights.
    Best,
    /// Not the lowest, but there is patience left.
    Wait,
    /// Patience has run out: go back to the best weights.
    Stop,
}

/// Stops after `patience` losses in a row that are not strictly the lowest. NaN and infinity are never the lowest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EarlyStopping {
    patience: Option<usize>,
    best: f32,
    waited: usize,
}

impl EarlyStopping {
    /// Without a patience it only tracks the best loss.
    pub const fn new(patience: Option<usize>) -> Self {
        Self { patience, best: f32::INFINITY, waited: 0 }
    }

    /// Takes the next held-back loss.
    pub fn observe(&mut self, loss: f32) -> Verdict {
        if loss.is_finite() && loss < self.best {
            (self.best, self.waited) = (loss, 0);
            return Verdict::Best;
        }
        self.waited = self.waited.saturating_add(1);
        if self.patience.is_some_and(|patience| self.waited >= patience) { Verdict::Stop } else { Verdict::Wait }
    }

    /// The lowest loss so far, or infinity.
    pub const fn best(&self) -> f32 {
        self.best
    }
}

/// Halves the rate after more than `patience` losses in a row without a real gain, as PyTorch's `ReduceLROnPlateau`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plateau {
    first_rate: f32,
    factor: f32,
    patience: usize,
    best: f32,
    waited: usize,
}

impl Plateau {
    /// A gain counts when it is more than this share of the best loss.
    const THRESHOLD: f32 = 1e-4;
    /// A halving that would change the rate by this or less is left out.
    const SMALLEST_CHANGE: f32 = 1e-8;

    /// Starts at `rate`.
    pub const fn new(rate: f32, patience: usize) -> Self {
        Self { first_rate: rate, factor: 1.0, patience, best: f32::INFINITY, waited: 0 }
    }

    /// Takes the next held-back loss.
    pub fn observe(&mut self, loss: f32) {
        if loss < self.best * (1.0 - Self::THRESHOLD) {
            (self.best, self.waited) = (loss, 0);
        } else if self.waited < self.patience {
            self.waited += 1;
        } else {
            self.waited = 0;
            if self.rate() * 0.5 > Self::SMALLEST_CHANGE {
                self.factor *= 0.5;
            }
        }
    }

    /// The rate to use from now on.
    pub fn rate(&self) -> f32 {
        self.first_rate * self.factor
    }

    /// The rate as a share of the first one: an exact power of two.
    pub const fn factor(&self) -> f32 {
        self.factor
    }
}
