//! The folder that a run is written to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use emberling_model::write_atomically;
use emberling_study::{Run, review};

use super::summary::Summary;

pub struct RunFolder(PathBuf);

/// The first of `stem`, `stem-2`, `stem-3` and so on that is not in `folder`.
fn unused(folder: &Path, stem: &str, extension: &str) -> PathBuf {
    let mut path = folder.join(format!("{stem}{extension}"));
    for number in 2_u64.. {
        if !path.exists() {
            break;
        }
        path = folder.join(format!("{stem}-{number}{extension}"));
    }
    path
}

impl RunFolder {
    /// `out`, or a new folder under `runs`. Whether it can be written is found out now, and not after training.
    pub fn create(out: Option<PathBuf>, name: &str) -> Result<Self> {
        let stem: String =
            name.chars().take(60).map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' }).collect();
        let path = out.unwrap_or_else(|| unused(Path::new("runs"), &stem, ""));
        std::fs::create_dir_all(&path)
            .and_then(|()| tempfile::tempfile_in(&path))
            .with_context(|| format!("cannot write to the folder {}", path.display()))?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.0.join("model.ckpt")
    }

    /// Where an unfinished run keeps its best weights. It is never a file that an earlier run left.
    pub fn unfinished_checkpoint(&self) -> PathBuf {
        if self.checkpoint().exists() { unused(&self.0, "unfinished", ".ckpt") } else { self.checkpoint() }
    }

    /// Writes the checkpoint, the recipe, the metrics and the report.
    pub fn write(&self, run: &Run, summary: &Summary) -> Result<()> {
        run.checkpoint.save(self.checkpoint())?;
        let recipe = run.prepared.recipe(run.source).to_toml(&summary.notes)?;
        write_atomically(self.0.join("recipe.toml"), recipe.as_bytes())?;
        let mut metrics = serde_json::to_value(summary)?;
        metrics["history"] = serde_json::to_value(&run.trained.history)?;
        write_atomically(self.0.join("metrics.json"), &serde_json::to_vec_pretty(&metrics)?)?;
        Ok(write_atomically(self.0.join("report.html"), review::report(run, &summary.findings)?.as_bytes())?)
    }
}
