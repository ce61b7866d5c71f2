//! The folder that a run is written to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use emberling_data::Recipe;
use emberling_model::{write_atomically, write_together};
use emberling_study::Run;

use super::summary::Summary;
use crate::output::note;

pub struct RunFolder {
    path: PathBuf,
    is_new: bool,
}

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
        let is_new = !path.exists();
        std::fs::create_dir_all(&path)
            .and_then(|()| tempfile::tempfile_in(&path))
            .with_context(|| format!("cannot write to the folder {}", path.display()))?;
        Ok(Self { path, is_new })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.path.join("model.ckpt")
    }

    pub fn image(&self) -> PathBuf {
        self.path.join("model.emb")
    }

    /// Where an unfinished run keeps its best weights. It is never a file that an earlier run left.
    pub fn unfinished_checkpoint(&self) -> PathBuf {
        if self.checkpoint().exists() { unused(&self.path, "unfinished", ".ckpt") } else { self.checkpoint() }
    }

    /// Writes the checkpoint, the recipe, the metrics, the report and `image`: all of them, or none.
    pub fn write(&self, run: &Run, summary: &Summary, report: String, image: Option<&[u8]>) -> Result<()> {
        let mut metrics = serde_json::to_value(summary)?;
        metrics["history"] = serde_json::to_value(&run.trained.history)?;
        let mut files = vec![
            (self.checkpoint(), run.checkpoint.to_checked_bytes()?),
            (self.path.join("recipe.toml"), run.prepared.recipe(run.source).to_toml(&summary.notes)?.into_bytes()),
            (self.path.join("metrics.json"), serde_json::to_vec_pretty(&metrics)?),
            (self.path.join("report.html"), report.into_bytes()),
        ];
        files.extend(image.map(|image| (self.image(), image.to_vec())));
        self.keep_own_recipe()?;
        Ok(write_together(&files)?)
    }

    /// Copies a recipe that someone wrote or annotated, before the run's own takes its place.
    fn keep_own_recipe(&self) -> Result<()> {
        let Ok(bytes) = std::fs::read(self.path.join("recipe.toml")) else { return Ok(()) };
        let as_a_run_writes_it = || {
            let metrics: serde_json::Value =
                serde_json::from_slice(&std::fs::read(self.path.join("metrics.json")).ok()?).ok()?;
            let notes: Vec<String> = serde_json::from_value(metrics.get("notes")?.clone()).ok()?;
            Recipe::parse("", str::from_utf8(&bytes).ok()?).ok()?.to_toml(&notes).ok()
        };
        if as_a_run_writes_it().is_none_or(|text| text.as_bytes() != bytes) {
            let copy = unused(&self.path, "recipe-earlier", ".toml");
            write_atomically(&copy, &bytes)?;
            note(format_args!("The recipe.toml that was in the folder is now {}.", copy.display()));
        }
        Ok(())
    }
}

impl Drop for RunFolder {
    /// A run that failed before it wrote anything leaves no folder. One with files in it cannot be removed this way.
    fn drop(&mut self) {
        if self.is_new {
            _ = std::fs::remove_dir(&self.path);
        }
    }
}
