//! A project's own files, filled in from templates.

use emberling::plan::Kind;
use emberling::{Layout, Plan};

use super::{Platform, Project};
use crate::{Board, Error, qemu};

impl Project<'_> {
    /// Each file's path and text, for the package `name`.
    pub(super) fn texts(&self, name: &str) -> Result<Vec<(&'static str, String)>, Error> {
        let (platform, plan, board) = (self.platform, self.image.plan(), self.platform.board);
        let by_board = |with: &str, without: &str| if board.is_some() { with } else { without }.to_owned();
        let is_hardware = board.map_or(platform.is_bare(), |board| board.chip().is_some());
        let [flash, ram] = if platform.triple.starts_with("riscv") {
            ["0x80000000", "0x90000000"]
        } else {
            ["0x00000000", "0x20000000"]
        };
        let values = [
            ("name", name.to_owned()),
            ("place", platform.to_string()),
            ("steps", self.steps(name)),
            ("dependencies", board.map(dependencies).unwrap_or_default()),
            ("kernel", kernel_feature(platform).into()),
            ("small", by_board(SMALL_WITH_SIGNATURES, SMALL)),
            ("link", by_board(LINK_DEFMT, LINK_MEMORY)),
            ("public_key", public_key(self.options.public_key)),
            ("allow_pull", self.options.allow_pull.to_string()),
            ("console", if is_hardware { "cfg!(debug_assertions)" } else { "true" }.into()),
            ("finish", by_board("", include_str!("templates/finish.rs.in"))),
            ("flash", flash.into()),
            ("ram", ram.into()),
            ("flash_kib", ((self.image.bytes().len() >> 10) + 64).next_power_of_two().to_string()),
            ("ram_kib", (((self.image.ram_bytes() >> 10) + 12).next_power_of_two() - 4).to_string()),
            // Last, so that nothing in a column's name is taken for a placeholder.
            ("values", example_values(&plan)),
        ];
        let fill = |template: &str| {
            let filled = values
                .iter()
                .fold(template.to_owned(), |text, (key, value)| text.replace(&format!("{{{{{key}}}}}"), value));
            format!("{}\n", filled.trim_end())
        };
        let main = by_board(include_str!("templates/server.rs.in"), include_str!("templates/scorer.rs.in"));
        let mut texts = vec![
            ("Cargo.toml", fill(include_str!("templates/Cargo.toml.in"))),
            ("README.md", fill(include_str!("templates/README.md.in"))),
            ("build.rs", fill(include_str!("templates/build.rs.in"))),
            ("src/main.rs", fill(&main)),
            ("src/example.rs", fill(include_str!("templates/example.rs.in"))),
            ("simulation/Cargo.toml", fill(include_str!("templates/simulation.toml.in"))),
            ("simulation/tests.rs", fill(include_str!("templates/simulation.rs.in"))),
            (".cargo/config.toml", self.cargo_configuration()?),
            (".gitignore", "/target\n*.key\n*.slots\n".into()),
        ];
        if board.is_none() && platform.is_bare() {
            texts.push(("memory.x", fill(include_str!("templates/memory.x.in"))));
        }
        Ok(texts)
    }

    fn cargo_configuration(&self) -> Result<String, Error> {
        let triple = &self.platform.triple;
        let mut text = format!("[build]\ntarget = {triple:?}\n");
        if let Some(board) = self.platform.board {
            let mut runner = match board.chip() {
                Some(chip) if !board.is_emulated() => vec!["probe-rs", "run", "--chip", chip],
                _ => qemu::command_line(board)?,
            };
            if runner.contains(&"-kernel") {
                runner.splice(1..1, ["-semihosting", "-serial", "pty"]);
            }
            if board == Board::LinuxArm64 {
                // Under the user's own RUSTFLAGS the program is not static, and needs the C library at run time.
                runner.extend(["-L", "/usr/aarch64-linux-gnu"]);
            }
            // Cargo splits a triple at its dot, as in `thumbv8m.main`, and would not find it under a quoted key.
            text += &format!(
                "\n[target.{triple}]\nrunner = {:?}\nlinker = {:?}\nrustflags = {:?}\n",
                runner.join(" "),
                board.linker(),
                board.rustflags()
            );
            text += "\n[env]\nDEFMT_LOG = \"info\"\n";
        }
        Ok(text)
    }

    /// How to run it, in Markdown.
    fn steps(&self, name: &str) -> String {
        let triple = &self.platform.triple;
        let Some(board) = self.platform.board else {
            let memory =
                if self.platform.is_bare() { "Put your chip's memory map in `memory.x`, then:\n\n" } else { "" };
            return format!("{memory}```sh\nrustup target add {triple}\ncargo build --release\n```\n");
        };
        let what = match board {
            Board::LinuxArm64 => {
                "`cargo run` scores an example record under qemu-aarch64, then serves on stdin and stdout."
            }
            _ if board.is_emulated() => {
                "`cargo run` starts QEMU, which names the serial port. The firmware scores an example record, then \
                 serves\nuntil Ctrl-C."
            }
            _ => "`cargo run` programs the board through a debug probe. It scores an example record, then serves.",
        };
        let mut steps = format!(
            "```sh\nemberling doctor --board {board} --install\ncargo run\n```\n\n{what} From another terminal:\n\n\
             ```sh\nemberling verify model.emb --board {board} --port PORT --data TABLE\n\
             emberling push NEWER.ckpt --board {board} --port PORT\n```\n"
        );
        if let Some(chip) = board.chip() {
            steps += &format!(
                "\nA development build prints through the debugger, and faults without one. To run on its own:\n\n\
                 ```sh\ncargo build --release\nprobe-rs download --chip {chip} target/{triple}/release/{name}\n```\n"
            );
        }
        steps
    }
}

const SMALL: &str = "emberling.opt-level = \"s\"";
const SMALL_WITH_SIGNATURES: &str =
    "curve25519-dalek.opt-level = \"s\"\nemberling.opt-level = \"s\"\nsha2.opt-level = \"s\"";
const LINK_DEFMT: &str = "        println!(\"cargo::rustc-link-arg=-Tdefmt.x\");\n";
const LINK_MEMORY: &str = "        println!(\"cargo::rerun-if-changed=memory.x\");\n";

/// On ARMv8-M the target alone does not settle the kernel, and a `RUSTFLAGS` variable would replace the flag that does.
fn kernel_feature(platform: &Platform) -> &'static str {
    match platform.layout() {
        Layout::Helium => r#", features = ["kernel-helium"]"#,
        Layout::Dsp if platform.triple.starts_with("thumbv8m") => r#", features = ["kernel-dsp"]"#,
        _ => "",
    }
}

fn dependencies(board: Board) -> String {
    format!(
        "board = {{ package = \"board-{board}\", path = \"emberling/boards/{board}\" }}\n\
         emberling-device = {{ path = \"emberling/crates/emberling-device\" }}\n"
    )
}

fn public_key(key: Option<[u8; 32]>) -> String {
    let line = |bytes: &[u8]| format!("   {}\n", bytes.iter().map(|byte| format!(" {byte:#04x},")).collect::<String>());
    key.map_or("None".into(), |key| format!("Some([\n{}])", key.chunks(16).map(line).collect::<String>()))
}

/// A line for each column. Names are escaped, as a comment ends at a line break and may not change direction.
fn example_values(plan: &Plan) -> String {
    let line = |column: emberling::plan::Column| {
        let value = match (column.kind, plan.levels(&column).get(0)) {
            (Kind::Bytes, _) => format!("Bytes(&[0; {}])", column.size),
            (Kind::Category, Some(level)) => format!("Name({level:?})"),
            (Kind::Category, None) => "Missing".into(),
            (Kind::Number | Kind::Date, _) if column.fill.is_finite() => format!("Number({:?})", column.fill),
            (Kind::Number | Kind::Date, _) => "Number(0.0)".into(),
        };
        format!("    Value::{value}, // {}\n", plan.name(&column).escape_debug())
    };
    plan.columns().map(line).collect()
}
