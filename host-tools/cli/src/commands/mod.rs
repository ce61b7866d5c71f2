//! One file for each command.

mod bench;
mod completions;
mod cv;
mod data;
mod demo;
mod doctor;
mod drift;
mod eval;
mod export;
mod fit;
mod flash;
mod import;
mod inspect;
mod learn;
mod logs;
mod new;
mod pull;
mod push;
mod score;
mod train;
mod verify;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the whole path on churn: train, export, verify and time it on an emulated Cortex-M4
    Demo(demo::Args),
    /// Show what is installed and what is missing
    Doctor(doctor::Args),
    /// Download a built-in data set
    Data(data::Args),
    /// Train a network on a table
    Train(train::Args),
    /// Compare the network with simpler models over folds
    Cv(cv::Args),
    /// Find the best model within a board's budget
    Fit(fit::Args),
    /// Turn a model from another framework into a checkpoint
    Import(import::Args),
    /// Show a model's layers, inputs, sizes and provenance
    Inspect(inspect::Args),
    /// Measure a model on labelled rows
    Eval(eval::Args),
    /// Write a prediction for each row, as CSV
    Score(score::Args),
    /// Write a device image, or ONNX
    Export(export::Args),
    /// Check that a board scores rows exactly as the host does
    Verify(verify::Args),
    /// Count what a model costs on a board
    Bench(bench::Args),
    /// Create a firmware project around a model
    New(new::Args),
    /// Program a board
    Flash(flash::Args),
    /// Replace the model on a board, over its link
    Push(push::Args),
    /// Read the model back from a board
    Pull(pull::Args),
    /// Compare the inputs that a board has seen with the training rows
    Drift(drift::Args),
    /// Show a board's log
    Logs(logs::Args),
    /// Let a board learn from labelled rows, and pull the result
    Learn(learn::Args),
    /// Print a script that completes commands in a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Demo(args) => demo::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Data(args) => data::run(args),
            Self::Train(args) => train::run(args),
            Self::Cv(args) => cv::run(args),
            Self::Fit(args) => fit::run(args),
            Self::Import(args) => import::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Eval(args) => eval::run(args),
            Self::Score(args) => score::run(args),
            Self::Export(args) => export::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Bench(args) => bench::run(args),
            Self::New(args) => new::run(args),
            Self::Flash(args) => flash::run(args),
            Self::Push(args) => push::run(args),
            Self::Pull(args) => pull::run(args),
            Self::Drift(args) => drift::run(args),
            Self::Logs(args) => logs::run(args),
            Self::Learn(args) => learn::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}
