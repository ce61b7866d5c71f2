//! An inspection, for people.

use std::fmt;

use emberling_model::{Footprint, Quality, WorstCase};

use super::{Column, Identity, Inspection, Layer, NamedHead, Provenance};

/// The first few of some names.
fn some_of(names: &[&str]) -> String {
    const SHOWN: usize = 10;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{}, and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

impl fmt::Display for Inspection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.image {
            Some(Identity { layout, digest, counter, signed }) => {
                let signed = if *signed { format!("signed as update {counter}") } else { "unsigned".into() };
                writeln!(
                    f,
                    "Image {digest}: {} for the {layout} kernel, {} bytes, {signed}",
                    self.precision, self.footprint.image_bytes
                )?;
            }
            None => writeln!(f, "Checkpoint")?,
        }
        for NamedHead { task, target, labels } in &self.heads {
            match *task {
                "raw" => writeln!(f, "Gives raw numbers")?,
                "regression" => writeln!(f, "Predicts {target}, a number")?,
                _ => writeln!(f, "Predicts {target}: {}", some_of(labels))?,
            }
        }
        writeln!(f, "For the product with the number {}", self.product)?;

        writeln!(f, "\nLayers ({} parameters)", self.parameters)?;
        for Layer { operator, inputs, outputs, batch_norm, relu } in &self.layers {
            let (norm, relu) = (if *batch_norm { ", BatchNorm" } else { "" }, if *relu { ", ReLU" } else { "" });
            let operator = if *operator == "dense" { "Linear" } else { operator };
            writeln!(f, "  {inputs:>5} -> {outputs:<5} {operator}{norm}{relu}")?;
        }

        writeln!(f, "\nColumns, in the order of a record (schema {})", self.schema_hash)?;
        let width = self.columns.iter().map(|column| column.name.chars().count()).max().unwrap_or(0).min(40);
        for Column { name, kind, levels, bytes } in &self.columns {
            match bytes {
                Some(bytes) => writeln!(f, "  {name:<width$}  {bytes} bytes")?,
                None if levels.is_empty() => writeln!(f, "  {name:<width$}  {kind}")?,
                None => writeln!(f, "  {name:<width$}  {kind}: {}", some_of(levels))?,
            }
        }

        if !self.dialect.is_empty() {
            writeln!(f, "  Read with {}", some_of(&self.dialect))?;
        }

        writeln!(f, "\nAs {} (bytes; the estimated worst case of the network, and from a raw record)", self.precision)?;
        writeln!(f, "  {:<12} {:>9} {:>7} {:>10} {:>10}", "board", "image", "RAM", "network", "record")?;
        for (board, Footprint { image_bytes, ram_bytes, worst_case }) in &self.boards {
            write!(f, "  {board:<12} {image_bytes:>9} {ram_bytes:>7}")?;
            match worst_case {
                Some(WorstCase { unit, forward, record }) => writeln!(f, " {forward:>10} {record:>10} {unit}")?,
                None => writeln!(f)?,
            }
        }

        if !self.quality.is_empty() {
            writeln!(f, "\nQuantization, on the validation rows")?;
        }
        for Quality { precision, metric, exact, quantized, problem } in self.quality {
            let verdict = problem.as_ref().map_or(String::new(), |problem| format!("; refused: {problem}"));
            writeln!(f, "  {precision}  {metric} {quantized:.4}, against {exact:.4} in f32{verdict}")?;
        }
        if let Some(Provenance { origin, seed, data_digest, metrics, .. }) = &self.provenance {
            writeln!(f, "\n{origin:?} with seed {seed}, on data {data_digest} (--json has the recipe)")?;
            metrics.iter().try_for_each(|(name, value)| writeln!(f, "  {name:<24} {value:.4}"))?;
        }
        Ok(())
    }
}
