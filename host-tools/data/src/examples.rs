//! Rows that are ready for a network, and the types that say what each part of a split may be used for.

use std::ops::Deref;

/// What each row should give.
#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    /// Class 0 or 1, for one logit.
    Binary(Vec<u32>),
    /// One class of `count`, for one logit each.
    Classes {
        /// Each row's class.
        labels: Vec<u32>,
        /// How many classes there are.
        count: usize,
    },
    /// One number, for one output.
    Numbers(Vec<f32>),
    /// Several numbers, for one output each. Each list holds one target's rows.
    Several(Vec<Vec<f32>>),
}

impl Targets {
    /// How many rows there are.
    pub fn rows(&self) -> usize {
        match self {
            Self::Binary(labels) | Self::Classes { labels, .. } => labels.len(),
            Self::Numbers(_) | Self::Several(_) => self.numbers().len(),
        }
    }

    /// How many outputs a network needs for these targets.
    pub fn outputs(&self) -> usize {
        match self {
            Self::Classes { count, .. } => *count,
            Self::Binary(_) | Self::Numbers(_) => 1,
            Self::Several(each) => each.len(),
        }
    }

    /// Each row's class, unless the targets are numbers.
    pub fn labels(&self) -> Option<&[u32]> {
        match self {
            Self::Binary(labels) | Self::Classes { labels, .. } => Some(labels),
            Self::Numbers(_) | Self::Several(_) => None,
        }
    }

    /// The rows of each target that is a number.
    pub fn columns(&self) -> &[Vec<f32>] {
        match self {
            Self::Binary(_) | Self::Classes { .. } => &[],
            Self::Numbers(values) => std::slice::from_ref(values),
            Self::Several(each) => each,
        }
    }

    /// Each row's number, or of several the first. Classes have none.
    pub fn numbers(&self) -> &[f32] {
        self.columns().first().map_or(&[], Vec::as_slice)
    }

    /// Each target alone, with its part of `outputs`.
    pub fn each(&self, outputs: &[f32]) -> Vec<(Self, Vec<f32>)> {
        let Self::Several(each) = self else { return vec![(self.clone(), outputs.to_vec())] };
        let own = |target: usize| outputs.iter().copied().skip(target).step_by(each.len()).collect();
        each.iter().enumerate().map(|(target, values)| (Self::Numbers(values.clone()), own(target))).collect()
    }

    /// The targets of the given rows.
    pub fn select(&self, rows: &[u32]) -> Self {
        fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| values[row as usize]).collect()
        }
        match self {
            Self::Binary(labels) => Self::Binary(pick(labels, rows)),
            Self::Classes { labels, count } => Self::Classes { labels: pick(labels, rows), count: *count },
            Self::Numbers(values) => Self::Numbers(pick(values, rows)),
            Self::Several(each) => Self::Several(each.iter().map(|values| pick(values, rows)).collect()),
        }
    }
}

/// Standardized features with their targets. Numeric targets are standardized too.
#[derive(Clone, Debug, PartialEq)]
pub struct Examples {
    /// Features in a row.
    pub width: usize,
    /// Row after row.
    pub features: Vec<f32>,
    /// One for each row.
    pub targets: Targets,
}

impl Examples {
    /// How many rows there are.
    pub fn rows(&self) -> usize {
        self.targets.rows()
    }
}

macro_rules! readable_part {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name<T>(T);

        impl<T> $name<T> {
            /// Declares that `part` has this role.
            pub fn new(part: T) -> Self {
                Self(part)
            }
        }

        impl<T> Deref for $name<T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.0
            }
        }
    };
}

readable_part! {
    /// The part of a split that things are fitted on.
    Train
}

readable_part! {
    /// The part of a split that chooses: the best epoch, the rate, the calibration.
    Validation
}

/// The part of a split that only measures. Reading it consumes it.
#[derive(Debug)]
pub struct Test<T>(T);

impl<T> Test<T> {
    /// Declares that `part` has this role.
    pub fn new(part: T) -> Self {
        Self(part)
    }

    /// The one reading.
    pub fn read_once(self) -> T {
        self.0
    }
}
