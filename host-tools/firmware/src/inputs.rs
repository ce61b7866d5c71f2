//! Rows for the harness, and the host's outputs for them.

use emberling::{Image, Precision, Scorer, Value};
use emberling_attachment::Task;

use crate::Error;

/// Rows to run a model on. Dense rows lie one after the other.
#[derive(Clone, Copy, Debug)]
pub enum Inputs<'a> {
    /// The dense inputs of an integer network.
    Codes(&'a [u8]),
    /// The dense inputs of an f32 network.
    Features(&'a [f32]),
    /// Raw records.
    Records(&'a [Vec<Value<'a>>]),
}

/// The dense inputs that a model's plan makes of some records.
#[derive(Clone, Debug)]
pub enum NetworkInputs {
    /// For an integer network.
    Codes(Vec<u8>),
    /// For an f32 network.
    Features(Vec<f32>),
}

impl NetworkInputs {
    /// Runs the plan of `image` on the host.
    pub fn of(image: &Image, records: &[Vec<Value>]) -> Result<Self, Error> {
        let (plan, width) = (image.plan(), image.inputs());
        let slots = &mut vec![0.0; plan.slots()];
        if image.precision() == Precision::F32 {
            let mut features = vec![0.0; records.len() * width];
            for (record, row) in records.iter().zip(features.chunks_mut(width)) {
                plan.standardize(record, slots, row)?;
            }
            return Ok(Self::Features(features));
        }
        let mut codes = vec![0; records.len() * width];
        for (record, row) in records.iter().zip(codes.chunks_mut(width)) {
            plan.encode(record, slots, row)?;
        }
        Ok(Self::Codes(codes))
    }

    /// As rows for the harness.
    pub fn inputs(&self) -> Inputs<'_> {
        match self {
            Self::Codes(codes) => Inputs::Codes(codes),
            Self::Features(features) => Inputs::Features(features),
        }
    }
}

impl Inputs<'_> {
    pub(crate) fn task(self) -> Task {
        match self {
            Self::Codes(_) => Task::Codes,
            Self::Features(_) => Task::Features,
            Self::Records(_) => Task::Record,
        }
    }

    /// Each row as the harness reads it.
    pub(crate) fn encoded(self, width: usize) -> Vec<Vec<u8>> {
        let encode = |value| postcard::to_allocvec(value).unwrap_or_default();
        match self {
            Self::Codes(codes) => codes.chunks(width).map(<[u8]>::to_vec).collect(),
            Self::Features(features) => features.chunks(width).map(float_bytes).collect(),
            Self::Records(records) => records.iter().map(|record| record.iter().flat_map(encode).collect()).collect(),
        }
    }

    /// The bytes of each row's outputs on the host.
    pub(crate) fn expected(self, image: &Image) -> Result<Vec<Vec<u8>>, emberling::Error> {
        let (mut arena, width) = (vec![0; image.ram_bytes()], image.inputs());
        let mut scorer = Scorer::new(image, &mut arena)?;
        match self {
            Self::Codes(codes) => codes.chunks(width).map(|row| scorer.forward_codes(row).map(float_bytes)).collect(),
            Self::Features(rows) => {
                rows.chunks(width).map(|row| scorer.forward_features(row).map(float_bytes)).collect()
            }
            Self::Records(records) => records.iter().map(|row| Ok(float_bytes(scorer.score(row)?.logits()))).collect(),
        }
    }
}

pub(crate) fn float_bytes(numbers: &[f32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}
