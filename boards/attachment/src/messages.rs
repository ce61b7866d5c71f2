//! What the host tells a firmware, and what the harness answers.

use serde::{Deserialize, Serialize};

/// What a server permits.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    /// The key that updates must be signed with. Without one, all are refused.
    pub public_key: Option<[u8; 32]>,
    /// Whether the model may be read back.
    pub allow_pull: bool,
}

/// What the harness prints. In every case it exits with success only if no output differs from the expected.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Voice {
    /// Nothing.
    Silent,
    /// Every [`Report`] but the outputs.
    Summary,
    /// Every [`Report`]. The rows hold no expected outputs.
    Outputs,
}

/// What a job does with each row.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Task {
    /// The forward pass, on one byte an input.
    Codes,
    /// The forward pass, on one f32 an input.
    Features,
    /// Scoring, on a raw record: the postcard of each value, one after the other.
    Record,
    /// A step of training, which only the trainer takes.
    Step,
}

/// One model and its rows.
#[derive(Serialize, Deserialize)]
pub struct Job {
    /// What to do with each row.
    pub task: Task,
    /// How many rows follow the model.
    pub rows: u32,
    /// The exact length of the arena.
    pub arena_bytes: u32,
    /// How far past a multiple of 16 the arena starts.
    pub arena_offset: u8,
}

/// What the harness writes to the host's stdout, one postcard after the other.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// One row's outputs follow: this many little-endian f32.
    Outputs(u32),
    /// The job is over, and used this much memory beside its arena.
    Done {
        /// The deepest stack below the runtime's caller.
        stack_bytes: u32,
        /// The runtime's own structures, which its caller holds.
        state_bytes: u32,
    },
    /// The job is over, because the runtime returned an error.
    Refused(emberling::Error),
    /// The outputs of this row are not the expected ones. The harness stops.
    Differs(u32),
    /// The job's arena does not fit the board's RAM. The harness stops.
    OutOfMemory,
    /// The runtime wrote outside its arena. The harness stops.
    Trespassed,
}
