//! Keeps the user's Cargo settings out of our firmware.
//!
//! Cargo's configuration files and environment outrank a manifest. They are meant for the user's own projects, and here
//! they would strip symbols that the host reads, bring panics back or change cycle counts. Only the command line ranks
//! higher, so the manifest's profile is stated again there. Mirrors, proxies and compiler caches still apply.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use toml::{Table, Value};

use crate::{Board, sources};

/// Makes `cargo`, which runs in `folder`, compile the same code for `board` on every machine.
pub fn pin(cargo: &mut Command, folder: &Path, board: Board) {
    for (name, value) in env::vars_os() {
        let is = |prefix: &str| name.to_string_lossy().starts_with(prefix);
        // libm's build script panics on any variable that is not UTF-8, such as PWD in a folder with a Latin-1 name.
        if is("CARGO_PROFILE_") || is("RUSTC_BOOTSTRAP") || value.to_str().is_none() {
            cargo.env_remove(name);
        }
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", board.rustflags().join("\x1f"));
    cargo.env("CARGO_INCREMENTAL", "0").env("DEFMT_LOG", "info");

    let configurations = configurations(folder);
    let mut settings = profile(&configurations);
    settings.extend(board.target().map(|triple| format!("target.{triple}.linker={:?}", board.linker())));
    if configurations.iter().any(|file| lookup(file, &["env", "DEFMT_LOG", "force"]).is_some()) {
        settings.push("env.DEFMT_LOG.force=false".into());
    }
    cargo.args(settings.iter().flat_map(|setting| ["--config", setting]));
}

/// The manifest's release profile, as `KEY=VALUE`. Packages that the user singles out get it too.
fn profile(configurations: &[Table]) -> Vec<String> {
    let manifest = sources::FILES.iter().find(|(path, _)| *path == "boards/Cargo.toml");
    let manifest: Table = manifest.and_then(|(_, bytes)| toml::from_slice(bytes).ok()).unwrap_or_default();
    let table = |file: &Table, path: &[&str]| lookup(file, path).and_then(Value::as_table).cloned().unwrap_or_default();
    let release = table(&manifest, &["profile", "release"]);
    let general = release.iter().filter(|(key, _)| *key != "package");
    let mut settings: Vec<_> = general.map(|(key, value)| format!("profile.release.{key}={value}")).collect();

    let files = configurations.iter().chain([&manifest]);
    for (package, keys) in files.flat_map(|file| table(file, &["profile", "release", "package"])) {
        let own = table(&release, &["package", &package]);
        for key in keys.as_table().into_iter().flat_map(Table::keys) {
            let value = own.get(key).or(release.get(key));
            settings.extend(value.map(|value| format!("profile.release.package.{package:?}.{key}={value}")));
        }
    }
    settings
}

/// The configuration files that Cargo reads in `folder`. One that does not parse is left for Cargo to report.
fn configurations(folder: &Path) -> Vec<Table> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
    let folders = folder.ancestors().map(|ancestor| ancestor.join(".cargo")).chain(home);
    let files = folders.flat_map(|folder| [folder.join("config"), folder.join("config.toml")]);
    files.filter_map(|path| toml::from_slice(&fs::read(path).ok()?).ok()).collect()
}

fn lookup<'a>(table: &'a Table, path: &[&str]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    rest.iter().try_fold(table.get(*first)?, |value, key| value.get(key))
}
