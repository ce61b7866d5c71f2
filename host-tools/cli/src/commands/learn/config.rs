//! The flags that say what a device learns, and how.

use std::num::NonZeroU16;

use emberling::learn::{self, Layers, Settings};
use emberling_device::learn::LearningConfig;
use emberling_study::learn::Options;

const MOMENTUM: f32 = 0.9;

#[derive(clap::Args)]
#[command(next_help_heading = "How to learn")]
pub struct ConfigArgs {
    /// The layers that learn: the last, all, or the last so many [default: head, or those that the board has learned before; all from scratch]
    #[arg(long, value_name = "head|all|N", value_parser = layers)]
    layers: Option<Layers>,
    /// Start from random weights. MODEL then gives only the columns, their scaling and the widths
    #[arg(long)]
    from_scratch: bool,
    /// Plain SGD needs the least RAM
    #[arg(long, value_enum, default_value_t)]
    optimizer: Optimizer,
    /// The first learning rate [default: 0.003 for sgd, 0.0003 for momentum, 0.001 for adam]
    #[arg(long, value_parser = rate)]
    rate: Option<f32>,
    /// The rows whose gradients are averaged for one update
    #[arg(long, value_name = "ROWS", default_value = "1")]
    batch: NonZeroU16,
    /// The L2 penalty, from 0 to 1 [default: 5 / the number of rows, or 0 from scratch]
    #[arg(long, value_name = "X")]
    weight_decay: Option<f32>,
    /// The most passes over the rows. A pass is at least 2,000 steps
    #[arg(long, value_name = "N", default_value = "100")]
    epochs: NonZeroU16,
    /// Stop after this many epochs without a new best held-back loss [default: 4, or 12 from scratch]
    #[arg(long, value_name = "N")]
    patience: Option<NonZeroU16>,
    /// Decides the held-back rows, the order of the others, and any random weights
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
}

impl ConfigArgs {
    pub fn options(&self) -> Options {
        let plain = self.optimizer.settings();
        Options {
            layers: self.layers,
            from_scratch: self.from_scratch,
            settings: Settings { rate: self.rate.unwrap_or(plain.rate), batch: self.batch.get(), ..plain },
            weight_decay: self.weight_decay,
            epochs: self.epochs.get(),
            patience: self.patience.map(NonZeroU16::get),
            seed: self.seed,
        }
    }
}

#[derive(clap::ValueEnum, Clone, Copy, Default, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimizer {
    #[default]
    Sgd,
    Momentum,
    Adam,
}

impl Optimizer {
    /// At its default rate, on one row at a time.
    pub fn settings(self) -> Settings {
        let sgd = LearningConfig::DEFAULT.settings;
        match self {
            Self::Sgd => sgd,
            Self::Momentum => {
                Settings { optimizer: learn::Optimizer::Momentum(MOMENTUM), rate: sgd.rate / 10.0, ..sgd }
            }
            Self::Adam => Settings::adam(0.001),
        }
    }
}

fn layers(text: &str) -> Result<Layers, &'static str> {
    match text {
        "head" => Ok(Layers::HEAD),
        "all" => Ok(Layers::All),
        _ => text
            .parse()
            .ok()
            .filter(|&count| count > 0)
            .map(Layers::Last)
            .ok_or("expected head, all or a number of layers"),
    }
}

fn rate(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|rate: &f32| rate.is_finite() && *rate > 0.0).ok_or("expected a finite number above 0")
}
