//! The progress of training: a bar on a terminal, and a few lines in a log.

use emberling_data::Epoch;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::note;

const LOGGED_LINES: usize = 10;

pub struct EpochBar {
    bar: ProgressBar,
    epochs: usize,
}

impl EpochBar {
    pub fn new(epochs: usize) -> anyhow::Result<Self> {
        let style = ProgressStyle::with_template("epoch {pos}/{len} {wide_bar} {msg}")?;
        Ok(Self { bar: ProgressBar::new(epochs as u64).with_style(style).with_finish(ProgressFinish::Abandon), epochs })
    }

    pub fn show(&self, epoch: &Epoch) {
        let Epoch { number, train_loss, validation_loss, rate, .. } = epoch;
        let accuracy =
            epoch.validation_accuracy.map(|accuracy| format!(", accuracy {accuracy:.3}")).unwrap_or_default();
        let figures = format!("loss {train_loss:.4}, validation {validation_loss:.4}{accuracy}, rate {rate:.1e}");
        if self.bar.is_hidden() && (*number == 1 || number.is_multiple_of(self.epochs.div_ceil(LOGGED_LINES))) {
            note(format_args!("epoch {number}/{}: {figures}", self.epochs));
        }
        self.bar.set_message(figures);
        self.bar.set_position(*number as u64);
    }
}
