//! The lines of the table, and their Markdown.

use anyhow::{Context, Result};
use emberling_firmware::{Board, Cost};
use serde_json::Value;

const HEAD: &str = "\
| Core | Kernel | Model | Mean | Slowest row | No zeros | From the record | Code | Image | RAM | Baseline | Gain | Gain, no zeros |
| --- | --- | --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: | --- | ---: | ---: |
";

/// In cycles where the core has a model of them, and otherwise in instructions.
pub struct Measured {
    pub mean: f64,
    pub slowest: f64,
    pub from_record: Option<f64>,
    /// Code, image and RAM.
    pub bytes: [f64; 3],
}

impl Measured {
    /// Reads what `emberling bench --json` prints.
    pub fn from_json(json: &str) -> Result<Self> {
        let json: Value = serde_json::from_str(json)?;
        let unit = if json["cycles"].is_null() { "instructions" } else { "cycles" };
        let number = |value: &Value| value.as_f64().with_context(|| format!("a number is missing in {json}"));
        Ok(Self {
            mean: number(&json[unit]["mean"])?,
            slowest: number(&json[unit]["max"])?,
            from_record: Some(number(&json["from_record"][unit]["mean"])?),
            bytes: [number(&json["code_bytes"])?, number(&json["image_bytes"])?, number(&json["ram_bytes"])?],
        })
    }

    pub fn from_cost(cost: &Cost, model_bytes: usize, arena_bytes: usize) -> Self {
        let count = cost.cycles.unwrap_or(cost.instructions);
        let bytes = [cost.code_bytes, model_bytes, arena_bytes + cost.state_bytes + cost.stack_bytes];
        Self { mean: count.mean, slowest: count.max as f64, from_record: None, bytes: bytes.map(|bytes| bytes as f64) }
    }
}

pub struct Baseline {
    pub name: &'static str,
    pub cost: f64,
}

pub struct Line {
    pub board: Board,
    pub kernel: &'static str,
    pub model: String,
    pub measured: Measured,
    pub no_zeros: f64,
    pub baseline: Option<Baseline>,
}

pub fn table(lines: &[Line]) -> String {
    let row = |Line { board, kernel, model, measured, no_zeros, baseline }: &Line| {
        let mut cells = vec![board.core().to_owned(), (*kernel).to_owned(), model.clone()];
        cells.extend([measured.mean, measured.slowest, *no_zeros].map(grouped));
        cells.push(measured.from_record.map(grouped).unwrap_or_default());
        cells.extend(measured.bytes.map(grouped));
        cells.extend(baseline.as_ref().map_or_else(Default::default, |Baseline { name, cost }| {
            [
                format!("{name} {}", grouped(*cost)),
                format!("{:.2}x", cost / measured.mean),
                format!("{:.2}x", cost / no_zeros),
            ]
        }));
        format!("| {} |\n", cells.join(" | "))
    };
    HEAD.to_owned() + &lines.iter().map(row).collect::<String>()
}

/// Rounded, with commas between the thousands.
pub fn grouped(number: f64) -> String {
    match number.round() as u64 {
        small @ ..1000 => small.to_string(),
        large => format!("{},{:03}", grouped((large / 1000) as f64), large % 1000),
    }
}
