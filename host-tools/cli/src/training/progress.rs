//! The progress of training: a bar on a terminal, and a few lines in a log.

use std::time::Duration;

use emberling_data::Epoch;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::output::note;

const LOGGED_LINES: usize = 10;

const TICK: Duration = Duration::from_millis(120);

/// Does `work`, whose length is not known, and meanwhile shows on a terminal what it is and how long it has taken.
pub fn phase<T>(what: &'static str, work: impl FnOnce() -> T) -> T {
    let style = ProgressStyle::with_template("{spinner} {msg} {elapsed}").unwrap_or(ProgressStyle::default_spinner());
    let bar = ProgressBar::new_spinner().with_style(style).with_message(what).with_finish(ProgressFinish::AndClear);
    show(&bar);
    work()
}

/// A bar for work of so many `steps` that begins behind other work. It counts from now, and appears with [`show`].
pub fn waiting_phase(what: &'static str, steps: usize) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {msg} {wide_bar} {pos}/{len} {elapsed}")?;
    let bar = ProgressBar::with_draw_target(Some(steps as u64), ProgressDrawTarget::hidden());
    Ok(bar.with_style(style).with_message(what).with_finish(ProgressFinish::AndClear))
}

/// Draws `bar` on a terminal, and keeps its clock running.
pub fn show(bar: &ProgressBar) {
    bar.set_draw_target(ProgressDrawTarget::stderr());
    if !bar.is_hidden() {
        bar.enable_steady_tick(TICK);
    }
}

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
