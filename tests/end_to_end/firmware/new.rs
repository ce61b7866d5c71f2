//! `emberling new`: the projects build and run with nothing but Cargo.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::harness::{Run, emberling, look_alike, number, run};

/// Always at the same path, so that a second run finds its dependencies compiled.
fn vacant(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("projets d'été, à vérifier").join(name);
    let _ = fs::remove_dir_all(&folder);
    folder
}

fn cargo(project: &Path, arguments: &[&str]) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.current_dir(project).args(arguments).arg("--quiet").env("CARGO_TARGET_DIR", project.with_file_name("target"));
    cargo.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    cargo
}

#[track_caller]
fn assert_silent(built: &Run) {
    assert_eq!((built.code, built.stderr.as_str()), (Some(0), ""));
}

/// `cargo run` becomes its runner, so this is QEMU.
struct Started(Child);

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_project_for_a_board_runs_and_serves_over_its_serial_port() {
    let (model, project, keys) = (look_alike(), vacant("Churn Alarm"), tempfile::tempdir().unwrap());
    let key = keys.path().join("signing.key");
    let created =
        emberling!("new", project, "--board", "mps2-an386", "--model", model.checkpoint, "--key", key, "--json");
    assert_eq!(created.json()["package"], "churn-alarm");
    assert_silent(&run(&mut cargo(&project, &["build", "--release"])));

    let (printed, writer) = std::io::pipe().unwrap();
    let mut start = cargo(&project, &["run", "--release"]);
    let _qemu = Started(start.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap());
    drop(start);
    let (mut port, mut scored) = (None, false);
    let mut lines = BufReader::new(printed).lines();
    while port.is_none() || !scored {
        let line = lines.next().expect("QEMU keeps running").unwrap();
        assert!(!line.contains("refused"), "{line}");
        port = port.or(line.split(' ').find(|word| word.starts_with("/dev/")).map(str::to_owned));
        scored |= line.starts_with("The example record scores [");
    }

    let (port, image) = (port.unwrap(), project.join("model.emb"));
    let on_port = |verb| {
        emberling!(verb, image, "--board=mps2-an386", "--port", port, "--data", model.data, "--rows=5", "--json")
    };
    assert_eq!(number(&on_port("verify").json(), "mismatches"), 0.0);
    let timed = on_port("bench").json();
    assert!(number(&timed, "ticks.min") > 0.0 && number(&timed, "clock_hertz") == 25e6, "{timed}");
    emberling!("push", model.checkpoint, "--precision=int4", "--board=mps2-an386", "--port", port, "--key", key).text();
    on_port("bench").refused(&["model"]);
}

#[test]
fn a_project_for_a_target_builds_and_its_proof_fails_on_a_reachable_panic() {
    let (project, model) = (vacant("probe"), look_alike().checkpoint);
    emberling!("new", project, "--target", "thumbv6m-none-eabi", "--model", model).text();
    let prove = || run(&mut cargo(&project, &["build", "--release", "--features", "no-panic"]));
    assert_silent(&prove());

    let main = project.join("src/main.rs");
    let indexed = "core::hint::black_box(model::IMAGE.bytes()[spare.ram.len()]);\n    let mut scorer =";
    fs::write(&main, fs::read_to_string(&main).unwrap().replace("let mut scorer =", indexed)).unwrap();
    assert!(prove().stderr.contains("undefined symbol: a_panic_is_reachable"));
}

/// Cargo takes the variable in place of the project's own flags, and CI services often set it.
#[test]
fn a_project_builds_and_scores_alike_under_the_users_rustflags() {
    let model = look_alike().checkpoint;
    let mut scores = Vec::new();
    for board in ["pico2", "mps3-an547", "linux-arm64"] {
        let (project, keys) = (vacant(board), tempfile::tempdir().unwrap());
        emberling!("new", project, "--board", board, "--model", model, "--key", keys.path().join("key")).text();
        assert_silent(&run(cargo(&project, &["build"]).env("RUSTFLAGS", "-Dwarnings")));
        if board != "pico2" {
            let (printed, writer) = std::io::pipe().unwrap();
            let mut start = cargo(&project, &["run"]);
            start.env("RUSTFLAGS", "-Dwarnings").stdin(Stdio::null()).stdout(Stdio::null()).stderr(writer);
            let _qemu = Started(start.spawn().unwrap());
            drop(start);
            let mut lines = BufReader::new(printed).lines().map(Result::unwrap);
            scores.push(lines.find(|line| line.starts_with("The example record")).expect(board));
        }
    }
    assert!(scores[0].contains("scores [") && scores[0] == scores[1], "{scores:?}");
}

#[test]
fn the_github_workflow_runs_in_a_new_project() {
    let (model, project, keys) = (look_alike(), vacant("workflow"), tempfile::tempdir().unwrap());
    emberling!("new", project, "--board=mps2-an386", "--model", model.checkpoint, "--key", keys.path().join("key"))
        .text();
    // In the submodule's place stands a program that needs std as well, and is quicker to compile.
    let (tool, rows) = (project.join("tools/emberling/host-tools/cli"), fs::read_to_string(&model.data).unwrap());
    let files = [
        (tool.join("Cargo.toml"), "[package]\nname = 'stand-in'\nedition = '2024'\n[workspace]\n".to_owned()),
        (tool.join("Cargo.lock"), "version = 4\n[[package]]\nname = 'stand-in'\nversion = '0.0.0'\n".to_owned()),
        (tool.join("src/main.rs"), "fn main() {}".to_owned()),
        (project.join("tests/rows.csv"), rows.split_inclusive('\n').take(6).collect()),
    ];
    for (path, text) in files {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    let workflow = include_str!("../../../docs/tutorial/github-actions.yml");
    let steps = workflow.lines().filter_map(|line| line.split_once("run: ")).map(|(_, step)| step);
    let steps: Vec<_> = steps.filter(|step| !step.contains("GITHUB_OUTPUT")).collect();
    let script = format!("emberling() {{ \"$EMBERLING\" \"$@\"; }}\n{}", steps.join("\n"));
    let mut shell = Command::new("sh");
    shell.args(["-exc", &script]).current_dir(&project).env("EMBERLING", env!("CARGO_BIN_EXE_emberling"));
    shell.env("BOARD", workflow.lines().find_map(|line| line.trim().strip_prefix("BOARD: ")).unwrap());
    shell.env("CARGO_INSTALL_ROOT", keys.path()).env("CARGO_TARGET_DIR", project.with_file_name("target"));
    let session = run(&mut shell);
    assert!(session.text().contains("1 passed") && session.stdout.contains(" 0 mismatches"), "{session:?}");
}

#[test]
fn nothing_is_overwritten_and_a_refusal_leaves_nothing() {
    let (folder, model) = (tempfile::tempdir().unwrap(), look_alike().checkpoint);
    let (notes, fresh) = (folder.path().join("notes.txt"), folder.path().join("fresh"));
    fs::write(&notes, "mine").unwrap();
    emberling!("new", folder.path(), "--target", "thumbv6m-none-eabi", "--model", model)
        .refused(&["not an empty folder"]);
    emberling!("new", fresh, "--target", "thumbv9", "--model", model).refused(&["thumbv9", "target-list"]);
    emberling!("new", fresh, "--board", "sim", "--model", model).refused(&["no firmware"]);
    assert_eq!(emberling!("new", fresh, "--model", model).code, Some(2));
    assert_eq!((folder.path().read_dir().unwrap().count(), fs::read_to_string(notes).unwrap()), (1, "mine".into()));
}
