//! Running an image: from a raw record, through the graph, to a score.

mod batch;
mod score;
mod single;

pub use batch::BatchScorer;
pub use score::Score;
pub use single::Scorer;
