//! Full disks, protected folders, closed pipes, too little memory and odd paths, for the commands that need no board.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use emberling_table::datasets::churn_look_alike;
use tempfile::TempDir;

use crate::files::contents;
use crate::harness::{command, emberling, limited, look_alike, run, signal_at, unprivileged};

/// Trains a network whose checkpoint is smaller than its report.
fn train(mut command: Command, data: &Path, out: &Path, seed: &str) -> Command {
    let recipe = data.with_file_name("small.toml");
    fs::write(&recipe, "name = 'small'\n[target]\ncolumn = 'Churn'\n[network]\nhidden = [4]\n").unwrap();
    command.arg("train").arg(recipe).arg("--data").arg(data).arg("--out").arg(out);
    command.args(["--epochs", "2", "--backend", "cpu", "--seed", seed]);
    command
}

fn customers(folder: &Path) -> PathBuf {
    let path = folder.join("customers.csv");
    fs::write(&path, churn_look_alike(300, 0)).unwrap();
    path
}

#[test]
fn a_disk_that_fills_midway_leaves_the_earlier_run_whole() {
    let folder = TempDir::new().unwrap();
    let (data, out) = (customers(folder.path()), folder.path().join("run"));
    run(&mut train(command(), &data, &out, "0")).text();
    let before = contents(&out);
    let room = before[&out.join("model.ckpt")].len() + 1_000;
    assert!(room < before[&out.join("report.html")].len());

    let full = || limited(libc::RLIMIT_FSIZE, room as u64);
    run(&mut train(full(), &data, &out, "1")).refused(&["cannot write", "report.html"]);
    assert!(contents(&out) == before);
    let new = folder.path().join("new");
    run(&mut train(full(), &data, &new, "1")).refused(&["cannot write"]);
    assert!(!new.exists());
}

#[test]
fn an_export_that_cannot_be_written_leaves_the_earlier_file_and_no_scraps() {
    let (folder, model) = (TempDir::new().unwrap(), look_alike().checkpoint);
    for name in ["model.emb", "model.onnx"] {
        let path = folder.path().join(name);
        let export =
            |mut command: Command| run(command.arg("export").arg(&model).args(["--board", "sim", "--out"]).arg(&path));
        export(command()).text();
        let before = contents(folder.path());
        export(limited(libc::RLIMIT_FSIZE, 1_000)).refused(&["cannot write", name]);
        for (protected, mode) in [(&*path, 0o644), (folder.path(), 0o755)] {
            fs::set_permissions(protected, Permissions::from_mode(mode & 0o555)).unwrap();
            export(unprivileged()).refused(&["cannot write", name, "Permission denied"]);
            fs::set_permissions(protected, Permissions::from_mode(mode)).unwrap();
        }
        assert!(contents(folder.path()) == before);
    }
}

#[test]
fn a_read_only_folder_is_refused_before_training() {
    let folder = TempDir::new().unwrap();
    let (data, out) = (customers(folder.path()), folder.path().join("run"));
    fs::create_dir(&out).unwrap();
    fs::set_permissions(&out, Permissions::from_mode(0o555)).unwrap();
    let refused = run(&mut train(unprivileged(), &data, &out, "0"));
    refused.refused(&["cannot write to the folder", "Permission denied"]);
    assert!(!refused.stderr.contains("epoch"), "{}", refused.stderr);
}

#[test]
fn a_full_output_is_an_error_and_a_closed_one_is_not() {
    let trained = look_alike();
    let [model, data] = [&trained.checkpoint, &trained.data].map(|path| path.to_str().unwrap());
    let commands: [&[&str]; 4] = [
        &["score", model, "--data", data],
        &["eval", model, "--data", data],
        &["inspect", model],
        &["completions", "zsh"],
    ];
    for arguments in commands {
        let full = File::options().write(true).open("/dev/full").unwrap();
        run(command().args(arguments).stdout(full)).refused(&["standard output", "No space left"]);
        let (_, closed) = std::io::pipe().unwrap();
        let ended = run(command().args(arguments).stdout(closed));
        assert!(ended.code == Some(0) && !ended.stderr.contains("error"), "{ended:?}");
    }
}

#[test]
fn training_finishes_with_nobody_listening() {
    let folder = TempDir::new().unwrap();
    let (data, out) = (customers(folder.path()), folder.path().join("run"));
    let (_, closed) = std::io::pipe().unwrap();
    run(train(command(), &data, &out, "0").stderr(closed.try_clone().unwrap()).stdout(closed)).text();
    assert_eq!(contents(&out).len(), 4);
}

#[test]
fn too_little_memory_is_an_error() {
    let folder = TempDir::new().unwrap();
    let (data, recipe) = (customers(folder.path()), folder.path().join("wide.toml"));
    fs::write(&recipe, "name = 'wide'\n[target]\ncolumn = 'Churn'\n[network]\nhidden = [8000, 8000]\n").unwrap();
    let mut train = limited(libc::RLIMIT_AS, 600 << 20);
    train.arg("train").arg(recipe).arg("--data").arg(data).arg("--out").arg(folder.path().join("run"));
    run(train.args(["--backend", "cpu"]).env("RAYON_NUM_THREADS", "1")).refused(&["out of memory"]);
}

#[test]
fn spaces_and_accents_in_paths_change_nothing() {
    let results = ["plain", "Mes données \"d'été\" 表, $HOME"].map(|name| {
        let root = TempDir::new().unwrap();
        let folder = root.path().join(name);
        fs::create_dir(&folder).unwrap();
        let (data, out, again) = (customers(&folder), folder.join(name), folder.join("again"));
        run(&mut train(command(), &data, &out, "0")).text();
        emberling!("train", out.join("recipe.toml"), "--backend", "cpu", "--out", again).text();
        let image = folder.join(format!("{name}.emb"));
        emberling!("export", again.join("model.ckpt"), "--board", "sim", "--out", image).text();
        emberling!("score", image, "--data", data).text().to_owned()
    });
    assert_eq!(results[0], results[1]);
}

#[test]
fn training_under_nohup_outlives_a_hang_up() {
    let (trained, folder) = (look_alike(), TempDir::new().unwrap());
    let mut train = Command::new("nohup");
    train.arg(command().get_program()).args(["train", "churn", "--epochs", "200", "--data"]).arg(trained.data);
    train.arg("--out").arg(folder.path());
    assert_eq!(signal_at(train, "epoch 1/", libc::SIGHUP).0, Some(0));
}

#[test]
fn an_interrupted_search_leaves_the_earlier_run_whole() {
    let folder = TempDir::new().unwrap();
    let (data, out) = (customers(folder.path()), folder.path().join("run"));
    run(&mut train(command(), &data, &out, "0")).text();
    let before = contents(&out);
    fs::write(&data, churn_look_alike(20_000, 0)).unwrap();
    let mut fit = command();
    fit.arg("fit").arg(data).args(["--target", "Churn", "--board", "sim", "--flash", "60000", "--out"]).arg(&out);
    let (code, last) = signal_at(fit, "  validation ", libc::SIGTERM);
    assert!(code == Some(1) && last.ends_with("unfinished.ckpt"), "{last}");
    let mut after = contents(&out);
    assert!(after.remove(&out.join("unfinished.ckpt")).is_some() && after == before);
}
