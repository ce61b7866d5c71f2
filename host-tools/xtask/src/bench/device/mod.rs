//! The table of costs on emulated cores. Its counts do not depend on the machine that it is made on.

mod line;
mod peers;
mod steps;
mod synthetic;

use std::path::Path;

use anyhow::{Context, Result};
use emberling::Layout;
use emberling::Precision::{self, F32, Int4, Int8};
use emberling_firmware::{Board, Harness, firmware_bytes};
use emberling_model::Export;
use line::{Baseline, Line, Measured};
use peers::Peer;
use xshell::cmd;

use crate::checkout::Checkout;

/// How many test rows of each recipe are measured.
const ROWS: &str = "200";

const RECIPES: [(&str, &[usize]); 3] =
    [("churn", &[40, 256, 128, 64, 1]), ("fashion", &[784, 128, 64, 10]), ("concrete", &[8, 64, 64, 1])];

/// Shapes that no kernel was tuned on: odd widths, a deep narrow net, and an autoencoder with wide outputs.
const OTHER_SHAPES: [&[usize]; 3] = [&[37, 101, 53, 7], &[20, 24, 24, 24, 24, 24, 24, 3], &[200, 48, 12, 48, 200]];

/// The stated costs of a C library on the recipes, in their order.
type Stated = (&'static str, [u32; 3]);

/// Without a stated baseline, the plain loop serves as one.
const PATHS: [(Board, Precision, Option<Stated>); 7] = [
    (Board::Mps2An386, Int8, Some(("CMSIS-NN", [144_170, 264_239, 18_527]))),
    (Board::Mps2An386, Int4, Some(("CMSIS-NN", [259_061, 515_357, 28_502]))),
    (Board::Mps2An386, F32, Some(("CMSIS-DSP", [283_441, 580_042, 28_959]))),
    (Board::Microbit, Int8, Some(("CMSIS-NN", [465_202, 876_494, 57_200]))),
    (Board::Mps3An547, Int8, Some(("CMSIS-NN", [13_777, 19_797, 2_721]))),
    (Board::Riscv32, Int8, None),
    (Board::LinuxArm64, Int8, None),
];

/// The table of scoring, and that of learning.
pub fn run(checkout: &Checkout, models: Option<&Path>) -> Result<[String; 2]> {
    let (shell, emberling) = (&checkout.shell, checkout.build("emberling")?);
    let (test_rows, scratch) = (checkout.build("test-rows")?, shell.create_dir(checkout.target.join("bench"))?);
    let mut trained = Vec::new();
    for (recipe, _) in RECIPES {
        let (folder, table) = (models.unwrap_or(&scratch).join(recipe), scratch.join(format!("{recipe}.csv")));
        if models.is_none() {
            cmd!(shell, "{emberling} train {recipe} --backend cpu --seed 0 --out {folder}").ignore_stdout().run()?;
        }
        trained
            .push((folder.join("model.ckpt"), cmd!(shell, "{test_rows} {folder}/recipe.toml {ROWS} {table}").read()?));
    }

    let mut lines = Vec::new();
    for (board, precision, stated) in PATHS {
        let harness = Harness::build(board)?;
        for (index, ((recipe, widths), (model, data))) in RECIPES.into_iter().zip(&trained).enumerate() {
            let (name, weights) = (board.name(), precision.name());
            let json = cmd!(shell, "{emberling} bench {model} --board {name} --precision {weights} --json");
            let json = json.args(["--data", data, "--rows", ROWS]);
            lines.push(Line {
                board,
                kernel: weights,
                model: recipe.into(),
                measured: Measured::from_json(&json.read()?)?,
                no_zeros: synthetic::no_zeros(&harness, widths, precision)?,
                baseline: match stated {
                    Some((name, costs)) => Some(Baseline { name, cost: costs[index].into() }),
                    None => plain_loop(board, widths)?,
                },
            });
        }
    }
    for (recipe, widths) in RECIPES {
        let (board, peer) = (Board::Mps2An386, Peer::EmbeddedNn);
        let measured = peer.measure(board, widths)?;
        lines.push(Line {
            board,
            kernel: peer.name(),
            model: recipe.into(),
            no_zeros: measured.slowest,
            measured,
            baseline: None,
        });
    }
    for board in Board::EMULATED {
        let harness = Harness::build(board)?;
        for widths in OTHER_SHAPES {
            lines.push(Line {
                board,
                kernel: Int8.name(),
                model: widths.iter().map(usize::to_string).collect::<Vec<_>>().join("-"),
                measured: synthetic::half_zeros(&harness, widths)?,
                no_zeros: synthetic::no_zeros(&harness, widths, Int8)?,
                baseline: plain_loop(board, widths)?,
            });
        }
    }
    lines.sort_by_key(|line| Board::EMULATED.iter().position(|&board| board == line.board));
    Ok([
        [line::table(&lines), runtime_sizes()?, least_program()?].join("\n"),
        steps::table(shell, &emberling, &trained)?,
    ])
}

fn runtime_sizes() -> Result<String> {
    let mut sizes = Vec::new();
    for board in Board::EMULATED {
        let bytes = Harness::build(board)?.program().runtime_bytes();
        sizes.extend(bytes.map(|bytes| format!("{} on the {}", line::grouped(bytes as f64), board.core())));
    }
    Ok(format!(
        "The whole inference runtime, with its checks, the feature plan and all three precisions, takes\n{}.\n",
        sizes.join(", ")
    ))
}

fn least_program() -> Result<String> {
    let (board, model) = (Board::Mps2An386, emberling_fixtures::number_model(&[6, 24, 1])?);
    let bytes = |layout| {
        let image = model.export(&Export { precision: Int8, layout, ..Export::default() })?;
        anyhow::Ok(line::grouped(firmware_bytes(board, &image.image())?.context("it has no least program")? as f64))
    };
    let (core, tuned, portable) = (board.core(), bytes(board.layout())?, bytes(Layout::Portable)?);
    Ok(format!(
        "Least program: scoring a record of six numbers with a 6-24-1 int8 model takes {tuned} bytes of flash on the {core},\n\
         image included, or {portable} with the portable kernel."
    ))
}

fn plain_loop(board: Board, widths: &[usize]) -> Result<Option<Baseline>> {
    Ok(Some(Baseline { name: Peer::Plain.name(), cost: Peer::Plain.measure(board, widths)?.mean }))
}
