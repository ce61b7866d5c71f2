//! Results go to stdout, as text or as JSON. Everything else goes to stderr.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

/// The `--json` flag.
#[derive(clap::Args, Clone, Copy, Default)]
pub struct Output {
    /// Print one JSON object in place of the text
    #[arg(long)]
    json: bool,
}

impl Output {
    /// Prints a command's result.
    pub fn print(self, json: &impl Serialize, text: impl Display) -> anyhow::Result<()> {
        let text = if self.json { serde_json::to_string_pretty(json)? } else { text.to_string() };
        Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
    }

    /// Prints a part of the text ahead of the rest. JSON waits for the whole result.
    pub fn section(self, text: impl Display) -> io::Result<()> {
        if self.json { Ok(()) } else { writeln!(io::stdout(), "{}\n", text.to_string().trim_end()) }
    }
}

/// Tells the user what is going on. Unlike `eprintln!`, it does not panic when stderr is closed.
pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}
