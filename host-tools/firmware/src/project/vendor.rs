//! The part of Emberling's sources that a project takes with it.

use toml::{Table, Value};

use super::Platform;
use crate::sources::FILES;

/// Where they lie in the project.
const FOLDER: &str = "emberling";

/// The runtime's crates and the platform's support, without their tests. They keep their places, as their manifests
/// inherit from the two workspaces.
pub fn files(platform: &Platform) -> impl Iterator<Item = (String, Vec<u8>)> {
    let support: Vec<&str> =
        ["startup", "drivers"].into_iter().chain(platform.board.map(|board| board.name())).collect();
    FILES.iter().filter_map(move |&(path, bytes)| {
        let contents = match path.split('/').collect::<Vec<_>>()[..] {
            ["Cargo.toml"] => workspace(bytes, &["crates/*"])?,
            ["boards", "Cargo.toml"] => workspace(bytes, &support)?,
            // The versions that the boards were tested with. Cargo drops those that the project does not use.
            ["boards", "Cargo.lock"] => return Some(("Cargo.lock".into(), bytes.into())),
            ["crates", "emberling-c", ..] | ["crates", _, "tests" | "Cargo.lock", ..] => return None,
            ["crates", ..] => bytes.into(),
            ["boards", folder, ..] if support.contains(&folder) => bytes.into(),
            _ => return None,
        };
        Some((format!("{FOLDER}/{path}"), contents))
    })
}

/// A workspace's manifest, cut down to what `members` can inherit.
fn workspace(manifest: &[u8], members: &[&str]) -> Option<Vec<u8>> {
    let mut manifest: Table = toml::from_slice(manifest).ok()?;
    manifest.retain(|key, _| key == "workspace");
    let workspace = manifest.get_mut("workspace")?.as_table_mut()?;
    workspace.insert("members".into(), members.to_vec().into());
    let is_here = |path: &str| path.contains("crates/") || members.contains(&path);
    let dependencies = workspace.get_mut("dependencies")?.as_table_mut()?;
    dependencies.retain(|_, dependency| dependency.get("path").and_then(Value::as_str).is_none_or(is_here));
    Some(manifest.to_string().into())
}
