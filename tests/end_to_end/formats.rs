//! Files that releases stored, in `tests/formats`. Each must open whole and give what was recorded then.
//!
//! A record that is not there yet is written, and the first test then fails until `SHA256SUMS` lists it.

mod models;
mod recipes;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

fn stored(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/formats").join(path)
}

/// Every file below `folder`, in order.
fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files = Vec::from_iter(entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }));
    files.sort();
    files
}

/// The stored files of every version of one format.
fn with_extension(extension: &str) -> Vec<PathBuf> {
    let flash = stored("flash");
    let is_wanted = |path: &PathBuf| !path.starts_with(&flash) && path.extension().is_some_and(|own| own == extension);
    files(&stored("")).into_iter().filter(is_wanted).collect()
}

/// What was recorded under `name`.
fn recorded(name: &str, found: &str) -> String {
    let path = stored("recorded").join(name);
    if !path.exists() {
        emberling_files::write_atomically(&path, found.as_bytes()).unwrap();
    }
    fs::read_to_string(path).unwrap()
}

/// Asserts that `found` has all that was recorded under `name`. A later release may know more.
#[track_caller]
fn has_recorded(name: &str, found: &Value) {
    fn has(found: &Value, recorded: &Value, place: &str) {
        match (found, recorded) {
            (_, Value::Object(fields)) => {
                fields.iter().for_each(|(key, field)| has(&found[key], field, &format!("{place}.{key}")));
            }
            (Value::Array(found), Value::Array(items)) if found.len() == items.len() => {
                found.iter().zip(items).for_each(|(found, item)| has(found, item, place));
            }
            _ => assert_eq!(found, recorded, "{place}"),
        }
    }
    // Both sides go through text, where an f32 is spelled the same way.
    let (found, parse) = (format!("{found}\n"), |text: &str| serde_json::from_str(text).unwrap());
    has(&parse(&found), &parse(&recorded(name, &found)), name);
}

#[test]
fn no_stored_file_has_changed_and_every_one_is_listed() {
    // The flash dumps have their own test, beside the firmware's.
    let (root, list, flash) = (stored(""), stored("SHA256SUMS"), stored("flash"));
    let line = |path: PathBuf| {
        let digest: String =
            Sha256::digest(fs::read(&path).unwrap()).iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{digest}  {}", path.strip_prefix(&root).unwrap().display())
    };
    let (listed, files) = (fs::read_to_string(&list).unwrap(), files(&root).into_iter());
    let found = Vec::from_iter(files.filter(|path| *path != list && !path.starts_with(&flash)).map(line));
    for line in listed.lines() {
        assert!(found.iter().any(|found| found == line), "a stored file was changed or removed: {line}");
    }
    for found in found {
        assert!(listed.lines().any(|line| line == found), "add this line to SHA256SUMS: {found}");
    }
}
