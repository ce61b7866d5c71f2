//! The folder that a run is written to. It holds one run at any moment, and loses nothing that cannot be made again.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use emberling_data::Recipe;
use emberling_files::{check_writable, replace_together, write_atomically};
use emberling_model::{Checkpoint, ImageBytes, Origin};
use emberling_study::Run;

use super::summary::Summary;
use crate::arguments::destination::{contains, contents, is_signed};
use crate::output::note;

const CHECKPOINT: &str = "model.ckpt";
const IMAGE: &str = "model.emb";
const RECIPE: &str = "recipe.toml";
const METRICS: &str = "metrics.json";
const REPORT: &str = "report.html";
const FILES: [&str; 5] = [CHECKPOINT, IMAGE, RECIPE, METRICS, REPORT];

pub struct RunFolder {
    path: PathBuf,
    is_new: bool,
    held_a_run: bool,
    /// Keeps other runs out until this one ends, however it ends.
    _lock: File,
}

/// What a file is that has one of a run's names.
#[derive(PartialEq)]
enum Found {
    /// Nothing, or a part of the earlier run.
    Replaceable,
    /// One of the right kind that no run in this folder wrote, such as an edited recipe. A copy is kept.
    WorthKeeping,
    /// Another program's, which may well need it under that name.
    Foreign,
}

/// `stem`, `stem-2`, `stem-3` and so on, in `folder`.
fn numbered(folder: &Path, stem: &str, extension: &str) -> impl Iterator<Item = PathBuf> {
    let number = |number| if number == 1 { String::new() } else { format!("-{number}") };
    (1_u64..).map(move |count| folder.join(format!("{stem}{}{extension}", number(count))))
}

/// Whether it was this call that made the folder.
fn make_folder(path: &Path) -> io::Result<bool> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::create_dir(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        made => made.map(|()| true),
    }
}

impl RunFolder {
    /// `out`, or a new folder under `runs`. Whether it can be written is found out now, and not after training.
    pub fn create(out: Option<PathBuf>, name: &str) -> Result<Self> {
        let stem: String =
            name.chars().take(60).map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' }).collect();
        let (path, made) = match out {
            Some(path) => (path.clone(), make_folder(&path)),
            None => numbered(Path::new("runs"), &stem, "")
                .map(|path| (path.clone(), make_folder(&path)))
                .find(|(_, made)| !matches!(made, Ok(false)))
                .expect("the numbers never end"),
        };
        let unwritable = || format!("cannot write to the folder {}", path.display());
        let is_new = made.with_context(unwritable)?;
        let lock = tempfile::tempfile_in(&path).and_then(|_| File::open(&path)).with_context(unwritable)?;
        // Any other error is that of a file system without locks.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another run is writing to {}; wait for it, or give --out another folder", path.display());
        }
        let held_a_run = FILES.iter().any(|&name| name != RECIPE && path.join(name).exists());
        let folder = Self { path, is_new, held_a_run, _lock: lock };
        for name in FILES {
            let path = folder.path.join(name);
            ensure!(
                folder.found(name)? != Found::Foreign,
                "{} is damaged or not Emberling's, and this run would replace it; move it, or give --out another folder",
                path.display()
            );
            check_writable(path)?;
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.path.join(CHECKPOINT)
    }

    pub fn image(&self) -> PathBuf {
        self.path.join(IMAGE)
    }

    /// Where an unfinished run keeps its best weights. It never takes the place of an earlier run's.
    pub fn unfinished_checkpoint(&self) -> PathBuf {
        if self.held_a_run { self.unused("unfinished", ".ckpt") } else { self.checkpoint() }
    }

    /// Writes the checkpoint, the recipe, the metrics, the report and `image`: all of them, or none.
    pub fn write(&self, run: &Run, summary: &Summary, report: String, image: Option<&[u8]>) -> Result<()> {
        let mut metrics = serde_json::to_value(summary)?;
        metrics["history"] = serde_json::to_value(&run.trained.history)?;
        self.replace(vec![
            (CHECKPOINT, Some(run.shipped().to_checked_bytes()?)),
            (IMAGE, image.map(<[u8]>::to_vec)),
            (RECIPE, Some(run.prepared.recipe(run.source).to_toml(&summary.notes)?.into_bytes())),
            (METRICS, Some(serde_json::to_vec_pretty(&metrics)?)),
            (REPORT, Some(report.into_bytes())),
        ])
    }

    /// Writes an imported checkpoint, and removes the rest of the earlier run. The import's own `recipe` stays.
    pub fn write_imported(&self, checkpoint: &Checkpoint, recipe: Option<&Path>) -> Result<()> {
        let recipe = recipe.and_then(|path| path.canonicalize().ok());
        let is_used = |name: &str| recipe.is_some() && recipe == self.path.join(name).canonicalize().ok();
        let mut files = Vec::from_iter(FILES.into_iter().filter(|name| !is_used(name)).map(|name| (name, None)));
        files[0] = (CHECKPOINT, Some(checkpoint.to_checked_bytes()?));
        self.replace(files)
    }

    fn replace(&self, files: Vec<(&str, Option<Vec<u8>>)>) -> Result<()> {
        for &(name, ref bytes) in &files {
            let is_this_runs = name == CHECKPOINT && !self.held_a_run;
            if !is_this_runs && self.found(name)? != Found::Replaceable {
                let (stem, extension) = name.split_at(name.find('.').unwrap_or_default());
                let copy = self.unused(&format!("{stem}-earlier"), extension);
                write_atomically(&copy, &fs::read(self.path.join(name))?)?;
                note(format_args!("The {name} that was in the folder is now {}.", copy.display()));
            } else if name == IMAGE && bytes.is_none() && self.image().exists() {
                note(format_args!("The earlier run's {IMAGE} goes with it; export again for a new one."));
            }
        }
        Ok(replace_together(&Vec::from_iter(files.into_iter().map(|(name, bytes)| (self.path.join(name), bytes))))?)
    }

    fn found(&self, name: &str) -> Result<Found> {
        let file = contents(&self.path.join(name))?;
        if file.is_empty() {
            return Ok(Found::Replaceable);
        }
        // Only a run's metrics.json has these.
        let notes = || {
            let metrics: serde_json::Value = serde_json::from_slice(&fs::read(self.path.join(METRICS)).ok()?).ok()?;
            metrics.get("train_seconds")?;
            serde_json::from_value::<Vec<String>>(metrics.get("notes")?.clone()).ok()
        };
        let is_the_runs = match name {
            CHECKPOINT => Checkpoint::from_bytes(&file).ok().map(|checkpoint| match checkpoint.provenance.origin {
                Origin::Trained => notes().is_some(),
                Origin::Imported => true,
                Origin::Derived => false,
            }),
            IMAGE => ImageBytes::from_bytes(&file).ok().map(|_| self.checkpoint().exists() && !is_signed(&file)),
            RECIPE => {
                let rewritten = || Recipe::parse("", str::from_utf8(&file).ok()?).ok()?.to_toml(&notes()?).ok();
                Some(rewritten().is_some_and(|text| text.as_bytes() == file))
            }
            METRICS => notes().map(|_| true),
            _ => contains(&file, "· Emberling report</title>".as_bytes()).then_some(true),
        };
        Ok(match is_the_runs {
            Some(true) => Found::Replaceable,
            Some(false) => Found::WorthKeeping,
            None => Found::Foreign,
        })
    }

    /// The first such name that no file has.
    pub fn unused(&self, stem: &str, extension: &str) -> PathBuf {
        numbered(&self.path, stem, extension).find(|path| !path.exists()).expect("the numbers never end")
    }
}

impl Drop for RunFolder {
    /// A run that failed before it wrote anything leaves no folder. One with files in it cannot be removed this way.
    fn drop(&mut self) {
        if self.is_new {
            _ = fs::remove_dir(&self.path);
        }
    }
}
