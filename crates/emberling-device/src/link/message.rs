//! Requests, and what their replies hold.

use emberling::{Flags, OperatorSet, Score};
use serde::{Deserialize, Serialize};

/// The version of the protocol. Frames, [`Request::Hello`] and [`Refusal::Version`](super::Refusal::Version) keep their
/// encoding in every version, so that a mismatch can always be told.
pub const VERSION: u16 = 2;

/// Every piece of a pushed image but the last is a multiple of this, which suits the write size of any flash.
pub const CHUNK_BYTES: usize = 256;

/// The start of a host's message. Some requests have a *body*, which is the rest of the message.
///
/// The reply is a postcard `Result<T, Refusal>`, with the `T` that each request names. Empty messages may come before
/// it, and say that the device is still at work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Request {
    /// Gives [`Info`], whatever the frame's sequence number, and changes nothing.
    Hello {
        /// The host's [`VERSION`].
        version: u16,
    },
    /// The body is records, each a sequence of values. Gives an [`Answer`] and then the outputs as f32, for each.
    Score,
    /// The body is one record. Gives the `u32` digest of one layer's outputs.
    LayerDigest {
        /// Zero stands for the features.
        layer: u16,
    },
    /// The body is one record. Gives the `u32` clock ticks that scoring it took.
    Time,
    /// Gives [`Drift`](crate::Drift).
    Drift {
        /// Whether the counters then start again.
        clear: bool,
    },
    /// Gives the oldest bytes of the log, which the device then forgets.
    Logs,
    /// Starts an update, and abandons any other.
    Begin {
        /// The size of the new image.
        bytes: u32,
    },
    /// The body is the next piece of the new image.
    Write {
        /// Where the piece stands in the image.
        offset: u32,
    },
    /// Checks the new image and switches to it.
    Commit,
    /// Gives as many bytes of the serving image as a reply holds.
    Pull {
        /// The first of them.
        offset: u32,
    },
    /// Returns to the factory model. Only firmware that learns accepts this over the link.
    Reset,
    /// The body is a [`Command`](crate::learn::Command), which says what the reply holds.
    Learn,
    /// Like [`Request::Pull`], for the overlay of learned weights. It is empty if none serves.
    PullLearned {
        /// The first byte.
        offset: u32,
    },
    /// The same, for the parameters of a candidate that [waits](crate::learn::Command::Hold). They are empty if none does.
    PullCandidate {
        /// The first byte.
        offset: u32,
    },
    /// Gives as many bytes as a reply holds of one section of the factory model, to which an update can be adapted.
    Schema {
        /// 0 for its heads, 1 for its columns, 2 for its sentinels, and 3 for the columns' names and levels.
        section: u8,
        /// The first byte.
        offset: u32,
    },
}

/// Where a model lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Slot {
    /// In the firmware itself.
    Factory,
    /// In the first update slot.
    A,
    /// In the second update slot.
    B,
}

/// How a device's log is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LogFormat {
    /// The firmware keeps no log.
    None,
    /// defmt frames, which only the firmware's ELF file can explain.
    Defmt,
    /// Lines of UTF-8.
    Text,
}

/// What a device holds and what it can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Info {
    /// The digest of the serving image.
    pub digest: u32,
    /// The hash of its inputs and outputs, which an update must share.
    pub schema_hash: u32,
    /// The product that an update must be for. A factory image of version 1 names none.
    pub product: Option<u32>,
    /// The operators that an update may use.
    pub operators: OperatorSet,
    /// The size of the serving image.
    pub image_bytes: u32,
    /// The width of its last layer.
    pub outputs: u32,
    /// Where it lies.
    pub slot: Slot,
    /// The highest update counter that the device has accepted. An update needs a higher one.
    pub counter: u32,
    /// The size of each update slot.
    pub slot_bytes: u32,
    /// The RAM that a model may use.
    pub arena_bytes: u32,
    /// The longest message that the device can receive.
    pub request_bytes: u32,
    /// The longest message that it can send.
    pub reply_bytes: u32,
    /// The key whose images it accepts.
    pub public_key: Option<[u8; 32]>,
    /// Whether the model may be read back.
    pub allows_pull: bool,
    /// Whether it learns.
    pub learns: bool,
    /// Whether layers that it has learned serve in place of the image's last ones.
    pub has_learned: bool,
    /// The rate of its clock, if it has one.
    pub clock_hertz: Option<u32>,
    /// How its log is encoded.
    pub log_format: LogFormat,
    /// The number of the last request that it carried out, if any since it started. The next must be higher.
    pub sequence: Option<u32>,
}

/// A score as the device computed it, without the outputs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// What was unusual about the record.
    pub flags: Flags,
    /// The predicted class.
    pub class: Option<u32>,
    /// Its calibrated probability; among two classes, that of class 1.
    pub probability: Option<f32>,
    /// A regression's answer.
    pub value: Option<f32>,
}

impl Answer {
    /// The most that an answer takes in a reply, followed by `outputs` numbers.
    pub const fn max_bytes(outputs: usize) -> usize {
        3 * 4 + 6 + 2 * 5 + 4 * outputs
    }
}

impl From<&Score<'_>> for Answer {
    fn from(score: &Score<'_>) -> Self {
        Self {
            flags: score.flags(),
            class: score.class().map(|class| class as u32),
            probability: score.probability(),
            value: score.value(),
        }
    }
}
