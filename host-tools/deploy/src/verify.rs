//! Comparing a device with the host, bit for bit.

use std::fmt;

use emberling::{Image, Scorer, Value};

use crate::learn::Served;
use crate::{Device, Error, Scored, Transport};

/// What a comparison found.
#[derive(Clone, Debug)]
pub struct Verification {
    /// The device's score for each row.
    pub scores: Vec<Scored>,
    /// The rows in which any bit differs from the host's.
    pub mismatches: usize,
    /// The first of them.
    pub first: Option<Difference>,
}

/// A row that the device scores otherwise than the host.
#[derive(Clone, Debug)]
pub struct Difference {
    /// Its index.
    pub row: usize,
    /// Where the two part.
    pub stage: Stage,
    /// The host's score.
    pub host: Scored,
    /// The device's.
    pub device: Scored,
}

/// A step on the way from a record to its score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The outputs of a layer, counted from 1. Layer 0 is the features.
    Layer(u16),
    /// What follows the last layer: the flags, the class and its probability, or the learned weights of a device.
    Answer,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Layer(0) => f.write_str("layer 0 (the features)"),
            Self::Layer(layer) => write!(f, "layer {layer}"),
            Self::Answer => f.write_str("the answer, after the last layer"),
        }
    }
}

impl<T: Transport> Device<T> {
    /// Scores `rows` records on the device, and on the host with `reference` under the learned layers of `overlay`,
    /// which may be empty. `record` gives each record by its index.
    pub fn verify<'v>(
        &mut self,
        reference: &Image,
        overlay: &[u8],
        rows: usize,
        mut record: impl FnMut(usize) -> Vec<Value<'v>>,
    ) -> Result<Verification, Error> {
        if self.info().schema_hash != reference.schema_hash() {
            return Err(Error::OtherSchema);
        }
        let served = Served::new(reference, overlay)?;
        let (mut expected, mut refused) = (Vec::with_capacity(rows), Ok(()));
        let scores = self.score_all((0..rows).map(&mut record).map_while(|record| {
            expected.extend(served.score_all([&record]).map_err(|error| refused = Err(error)).ok()?);
            Some(record)
        }))?;
        refused?;

        let differing: Vec<usize> = (0..rows).filter(|&row| scores[row] != expected[row]).collect();
        let mut first = None;
        if let Some(&row) = differing.first() {
            let (record, mut stage, mut arena) = (record(row), Stage::Answer, vec![0; reference.ram_bytes()]);
            let mut scorer = Scorer::new(reference, &mut arena)?;
            for layer in 0..=reference.nodes().count() as u16 {
                let host = scorer.layer_digest(&record, layer.into())?;
                // A device with fewer layers refuses, and that is a difference too.
                match self.layer_digest(&record, layer) {
                    Ok(device) if device == host => continue,
                    Ok(_) | Err(Error::Refused(_)) => stage = Stage::Layer(layer),
                    Err(error) => return Err(error),
                }
                break;
            }
            first = Some(Difference { row, stage, host: expected[row].clone(), device: scores[row].clone() });
        }
        Ok(Verification { scores, mismatches: differing.len(), first })
    }
}
