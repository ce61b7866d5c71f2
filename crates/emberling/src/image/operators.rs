//! The table through which a scorer finds its operators. What no table names, the linker leaves out of the firmware.

use serde::{Deserialize, Serialize};

use super::version_1::{VERSION_1, Version1};
use crate::executor::Kernels;
use crate::operator::Operator;
use crate::plan::stages::Stages;

/// A set of [`Operator`]s, with a bit for each by its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct OperatorSet(pub u32);

impl OperatorSet {
    /// Every operator that this runtime knows.
    pub const ALL: Self = Self(u32::MAX >> (32 - Operator::ALL.len()));

    /// Whether it has `operator`.
    pub const fn contains(self, operator: Operator) -> bool {
        self.0 >> operator as u32 & 1 != 0
    }

    /// The set with `operator`, if `is_needed`.
    pub const fn with(self, operator: Operator, is_needed: bool) -> Self {
        Self(self.0 | (is_needed as u32) << operator as u32)
    }

    /// Those of its operators that `other` lacks.
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Its operators, by their numbers.
    pub fn iter(self) -> impl Iterator<Item = Operator> {
        Operator::ALL.iter().copied().filter(move |&operator| self.contains(operator))
    }
}

/// The code for a set of operators. `include_model!` makes the one that its model needs.
///
/// It is one pointer, or null, for each operator in the order of their numbers. So C can write one too.
#[repr(C)]
pub struct Operators {
    pub(crate) stages: Stages,
    pub(crate) version_1: Option<&'static Version1>,
    pub(crate) kernels: Kernels,
}

const _: () = assert!(size_of::<Operators>() == Operator::ALL.len() * size_of::<usize>());

impl Operators {
    /// All that this runtime has.
    pub const ALL: &'static Self = &Self::of(OperatorSet::ALL);

    /// The table for `set`. Call it in a constant, so that the other operators are never linked.
    pub const fn of(set: OperatorSet) -> Self {
        const fn keep<T: Copy>(set: OperatorSet, operator: Operator, code: Option<T>) -> Option<T> {
            if set.contains(operator) { code } else { None }
        }
        let (mut kernels, mut index): (Kernels, _) = ([None; _], 0);
        while index < kernels.len() {
            kernels[index] = keep(set, Operator::ALL[Operator::FIRST_NODE + index], Some(Operator::KERNELS[index]));
            index += 1;
        }
        let stages = Stages {
            names: keep(set, Operator::Names, Stages::ALL.names),
            sentinels: keep(set, Operator::Sentinels, Stages::ALL.sentinels),
            steps: keep(set, Operator::Steps, Stages::ALL.steps),
            vectors: keep(set, Operator::Vectors, Stages::ALL.vectors),
            encode: keep(set, Operator::Encode, Stages::ALL.encode),
            standardize: keep(set, Operator::Standardize, Stages::ALL.standardize),
            pieces: keep(set, Operator::Pieces, Stages::ALL.pieces),
        };
        Self { stages, version_1: keep(set, Operator::Version1, Some(&VERSION_1)), kernels }
    }

    /// The operators that it has.
    pub fn set(&self) -> OperatorSet {
        // SAFETY: it is that many optional pointers, and `None` is null.
        let entries = unsafe { &*core::ptr::from_ref(self).cast::<[*const (); Operator::ALL.len()]>() };
        OperatorSet(entries.iter().rfold(0, |set, entry| set << 1 | u32::from(!entry.is_null())))
    }
}
