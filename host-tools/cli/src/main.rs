//! The `emberling` command: arguments and printing.

mod arguments;
mod commands;
mod output;
mod training;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

// glibc returns freed tensors to the kernel, and the page faults then double the time of training.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// From a table to a verified neural network on a microcontroller
#[derive(Parser)]
#[command(name = "emberling", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    // Without a desktop, Mesa's layer that picks the display's GPU prints an "error" whenever wgpu starts.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    match Cli::parse().command.run() {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
