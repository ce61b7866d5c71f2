//! Other people's machines: their Cargo settings, and users who are not root.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use emberling_firmware::{Board, Emulator, Options};
use emberling_model::Model;

use crate::device::port::Cable;
use crate::harness::{command, look_alike, run};

const PERSONAL_SETTINGS: &str = r#"
[profile.release]
strip = true
opt-level = "z"
lto = false
codegen-units = 16
overflow-checks = true
package."*" = { opt-level = 0, debug-assertions = true }
package.emberling-attachment.opt-level = 0

[build]
incremental = true
target = "riscv32imac-unknown-none-elf"

[target.'cfg(target_os = "none")']
linker = "a-linker-for-other-projects"
rustflags = ["-Clink-arg=-Tother.x"]

[env]
DEFMT_LOG = { value = "off", force = true }
"#;

#[test]
fn the_users_cargo_configuration_does_not_change_the_firmware() {
    // Always the same, so that a second run of the tests finds the firmware's dependencies compiled.
    let (home, model) = (Path::new(env!("CARGO_TARGET_TMPDIR")).join("home"), look_alike());
    fs::create_dir_all(home.join(".cargo")).unwrap();
    fs::write(home.join(".cargo/config.toml"), PERSONAL_SETTINGS).unwrap();
    let compiled = home.join(".cache/emberling/firmware").read_dir().into_iter().flatten().flatten();
    compiled.for_each(|entry| _ = fs::remove_file(entry.path()));

    let on_board = |verb| {
        let mut command = command();
        command.arg(verb).arg(&model.checkpoint).arg("--board=mps2-an386");
        command
    };
    let at_home = |command: &mut Command| run(command.env("XDG_CACHE_HOME", home.join(".cache")));
    let mut bench = on_board("bench");
    let plain = run(bench.args(["--rows=1", "--json", "--data"]).arg(&model.data)).json();
    let personal = at_home(&mut bench).json();
    for key in ["/cycles", "/from_record/cycles", "/ram_bytes"] {
        assert_eq!(personal.pointer(key).unwrap(), plain.pointer(key).unwrap(), "{key}");
    }
    assert!(at_home(&mut on_board("logs")).text().contains("serving"));
}

/// Makes commands for a copy of the binary in `folder`. Where the tests run as root, they run as `nobody`.
fn ordinary_user(folder: &Path) -> impl Fn() -> Command + use<> {
    const NOBODY: u32 = 65_534;
    let (binary, copy) = (env!("CARGO_BIN_EXE_emberling"), folder.join("emberling"));
    fs::set_permissions(folder, Permissions::from_mode(0o755)).unwrap();
    // By another process: a file that this one had open for writing could be busy in a child of another test.
    run(Command::new("install").arg(binary).arg(&copy)).text();
    move || {
        let mut command = Command::new(&copy);
        // SAFETY: it takes no arguments, and cannot fail.
        if unsafe { libc::geteuid() } == 0 {
            command.uid(NOBODY).gid(NOBODY).current_dir("/");
        }
        command
    }
}

#[test]
fn a_port_serves_one_command_at_a_time_and_is_free_after_any_signal() {
    let (folder, board) = (tempfile::tempdir().unwrap(), Board::Mps2An386);
    let image = Model::load(&look_alike().checkpoint).unwrap().image_for(None, board.layout()).unwrap();
    let (user, elf) = (ordinary_user(folder.path()), folder.path().join("firmware.elf"));
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let emulator = Emulator::start(board, &image.image(), &Options::default()).unwrap();
        fs::copy(emulator.elf(), &elf).unwrap();
        let cable = Cable::to(emulator);
        for path in [&elf, Path::new(&cable.name)] {
            fs::set_permissions(path, Permissions::from_mode(0o666)).unwrap();
        }
        let logs = || {
            let mut logs = user();
            logs.args(["logs", "--port", &cable.name, "--elf"]).arg(&elf);
            // Tests that a script runs in the background inherit an ignored SIGINT.
            // SAFETY: the closure makes one system call, and installs no handler.
            unsafe { logs.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
            logs
        };
        let mut follower = logs().arg("--follow").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
        assert!(lines.next().unwrap().unwrap().contains("serving"));
        let second = run(&mut logs());

        // SAFETY: it takes no pointer, and the child has not been waited for.
        unsafe { libc::kill(follower.id().cast_signed(), signal) };
        follower.wait().unwrap();
        second.refused(&["cannot open the port"]);
        run(&mut logs()).text();
        cable.unplug();
    }
}
