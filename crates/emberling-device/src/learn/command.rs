//! Learning over the link: the bodies of [`Request::Learn`](crate::link::Request::Learn).

use serde::{Deserialize, Serialize};

use super::{LearningConfig, Part, Report};

/// What a host asks of a learner. The reply is a postcard `Result<`[`Status`]`, `[`Error`](super::Error)`>`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    /// Nothing.
    Status,
    /// Empties the replay buffer, gives up any round, and sets the config.
    Begin(LearningConfig),
    /// Rows follow, each a [`Label`](emberling::learn::Label) and then a record.
    Teach(Part),
    /// Goes on with the round, and stops at its end.
    Work {
        /// The most calls of [`Learning::step`](super::Learning::step).
        calls: u16,
        /// Stops short of a training step once the round has taken this many, so that the host can send new rows.
        until_steps: u32,
    },
    /// Until the next `Begin`, weights that pass the gate do not serve, but wait for `Decide`.
    Hold,
    /// Ends that wait.
    Decide {
        /// Whether the weights serve, or are dropped.
        keep: bool,
    },
}

/// Where a learner stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// The RAM that it has.
    pub memory_bytes: u32,
    /// How many learned layers serve.
    pub learned_layers: u8,
    /// The round under way, or else the last.
    pub report: Report,
    /// Whether [`Command::Work`] stopped for want of rows.
    pub wants_rows: bool,
}
