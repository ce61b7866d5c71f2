//! The table of what a step of learning costs on the Cortex-M4F.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use super::RECIPES;
use super::line::grouped;

const HEAD: &str = "| Model | Optimizer | Mean | Slowest row | Code | RAM | AIfES | Gain | AIfES's RAM |\n\
                    | --- | --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |\n";

/// The stated cycles and RAM of AIfES on the recipes, in their order.
const AIFES: [(&str, [[u32; 2]; 3]); 2] = [
    ("sgd", [[8_436_469, 679_976], [17_768_758, 1_682_956], [797_116, 72_576]]),
    ("adam", [[25_842_790, 1_094_076], [54_623_692, 2_558_360], [2_410_993, 111_300]]),
];

/// `trained` has each recipe's checkpoint and data.
pub fn table(shell: &Shell, emberling: &Path, trained: &[(PathBuf, String)]) -> Result<String> {
    let mut table = HEAD.to_owned();
    for (step, stated) in AIFES {
        for (((recipe, _), (model, data)), stated) in RECIPES.into_iter().zip(trained).zip(stated) {
            let bench = cmd!(shell, "{emberling} bench {model} --board mps2-an386 --step {step} --data {data} --json");
            let cost: serde_json::Value = serde_json::from_str(&bench.read()?)?;
            let number = |path| cost.pointer(path).and_then(serde_json::Value::as_f64).context(path);
            let (mean, [cycles, ram]) = (number("/cycles/mean")?, stated.map(f64::from));
            let cells = [mean, number("/cycles/max")?, number("/code_bytes")?, number("/ram_bytes")?, cycles];
            let cells = cells.map(grouped).join(" | ");
            table += &format!("| {recipe} | {step} | {cells} | {:.1}x | {} |\n", cycles / mean, grouped(ram));
        }
    }
    Ok(table)
}
