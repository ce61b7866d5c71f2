//! Small random tables whose target follows a known rule.

use std::path::PathBuf;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::emberling;

#[path = "../../host-tools/study/examples/four_failures/mixes.rs"]
pub mod mixes;

/// A table in a folder of its own.
pub struct Generated(TempDir);

impl Generated {
    /// Inputs `x0`, `x1`, ... from -1 to 1, and `y` as `rule` makes it from them and from one more such number.
    pub fn new(rows: usize, inputs: usize, rule: impl Fn(&[f64], f64) -> String) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut csv = (0..inputs).map(|input| format!("x{input},")).collect::<String>() + "y\n";
        for _ in 0..rows {
            let x: Vec<f64> = (0..inputs).map(|_| random.random_range(-1.0..1.0)).collect();
            csv.extend(x.iter().map(|value| format!("{value:.4},")));
            csv += &(rule(&x, random.random_range(-1.0..1.0)) + "\n");
        }
        Self::of(&csv)
    }

    /// Any CSV.
    pub fn of(csv: &str) -> Self {
        let table = Self(tempfile::tempdir().unwrap());
        std::fs::write(table.path(), csv).unwrap();
        table
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("table.csv")
    }

    /// The folder that `train` fills.
    pub fn out(&self) -> PathBuf {
        self.0.path().join("out")
    }

    /// Trains a recipe that names `target` and goes on with `settings`.
    pub fn train(&self, target: &str, settings: &str) -> Value {
        let recipe = self.0.path().join("recipe.toml");
        std::fs::write(&recipe, format!("data.path = 'table.csv'\ntarget.column = '{target}'\n{settings}")).unwrap();
        emberling!("train", recipe, "--out", self.out(), "--backend", "cpu", "--json").json()
    }
}
