//! `emberling doctor`.

use std::fmt;

use anyhow::Result;
use emberling_firmware::Board;
use emberling_setup::Need;
use emberling_table::datasets::{self, Dataset};
use emberling_train::{Backend, BackendChoice};
use serde::Serialize;

use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// Look only at this board, and fail if it lacks something
    #[arg(long, value_parser = crate::arguments::board::parser())]
    board: Option<Board>,
    /// Install the missing targets, emulators and linkers first. It asks before it installs a system package
    #[arg(long)]
    install: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Report {
    boards: Vec<Check>,
    probes: Vec<Check>,
    training: Vec<Check>,
    data: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    name: String,
    ready: bool,
    /// What was found, or what to do.
    detail: String,
}

pub fn run(args: Args) -> Result<()> {
    let boards = args.board.map_or(Board::ALL.to_vec(), |board| vec![board]);
    let needs: Vec<Need> = boards.iter().flat_map(|board| board.needs()).collect();
    if args.install {
        emberling_setup::install(&needs)?;
    }
    let gpu = Backend::select(BackendChoice::Gpu).map_err(|error| error.to_string());
    let locate = |dataset: Dataset| {
        let found = datasets::locate(dataset).map(|path| path.display().to_string());
        check(dataset.name(), found.map_err(|_| format!("run `emberling data get {}`", dataset.name())))
    };
    let report = Report {
        boards: boards.into_iter().map(board).collect(),
        probes: vec![check("probe-rs", probes())],
        training: vec![check("cpu", Backend::select(BackendChoice::Cpu)), check("gpu", gpu)],
        data: Dataset::ALL.map(locate).into(),
    };
    args.output.print(&report, &report)?;
    if args.board.is_some() {
        emberling_setup::require(&needs)?;
    }
    Ok(())
}

fn check(name: &str, found: Result<impl ToString, impl ToString>) -> Check {
    let ready = found.is_ok();
    Check { name: name.into(), ready, detail: found.map_or_else(|why| why.to_string(), |what| what.to_string()) }
}

fn board(board: Board) -> Check {
    let needs = board.needs();
    let missing: Vec<String> = needs
        .iter()
        .filter(|need| !need.is_met())
        .map(|&need| emberling_setup::Error::Missing(need).to_string())
        .collect();
    let runs = match (board.target(), board.needs_to_emulate()) {
        (Some(target), Some(qemu)) => format!("{}, {target}, emulated by {qemu}", board.core()),
        (Some(target), None) => format!("{}, {target}, real boards only", board.core()),
        (None, _) => "built in".into(),
    };
    check(board.name(), if missing.is_empty() { Ok(runs) } else { Err(missing.join("; ")) })
}

fn probes() -> Result<String, emberling_firmware::Error> {
    let probes = emberling_firmware::probes()?;
    Ok(if probes.is_empty() { "no debug probe is plugged in".into() } else { probes.join("; ") })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { boards, probes, training, data } = self;
        for (heading, checks) in [("Boards", boards), ("Flashing", probes), ("Training", training), ("Data", data)] {
            writeln!(f, "{heading}")?;
            for Check { name, ready, detail } in checks {
                writeln!(f, "  {:<8} {name:<12} {detail}", if *ready { "ok" } else { "missing" })?;
            }
        }
        Ok(())
    }
}
