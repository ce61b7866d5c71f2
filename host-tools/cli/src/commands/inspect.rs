//! `emberling inspect`.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use emberling::plan::Kind;
use emberling::{Head, Image, Layout, Precision};
use emberling_firmware::Board;
use emberling_model::{Checkpoint, Origin, Quality, WorstCase};
use serde::Serialize;

use crate::arguments::model::ModelArgs;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// Give sizes and costs for this board alone
    #[arg(long)]
    board: Option<Board>,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Inspection<'a> {
    kind: &'static str,
    task: &'static str,
    target: &'a str,
    labels: Vec<&'a str>,
    id_column: Option<&'a str>,
    parameters: usize,
    layers: Vec<Layer>,
    columns: Vec<Column<'a>>,
    features: &'a [String],
    precision: Precision,
    /// On the chosen board, or else as the file or a portable export has it.
    #[serde(flatten)]
    footprint: Footprint,
    boards: BTreeMap<&'static str, Footprint>,
    schema_hash: String,
    image: Option<Identity>,
    provenance: Option<Provenance<'a>>,
    quality: &'a [Quality],
}

#[derive(Serialize)]
struct Layer {
    inputs: usize,
    outputs: usize,
    batch_norm: bool,
    relu: bool,
}

#[derive(Serialize)]
struct Column<'a> {
    name: &'a str,
    kind: &'static str,
    levels: Vec<&'a str>,
    bytes: Option<u16>,
}

#[derive(Serialize)]
struct Footprint {
    image_bytes: usize,
    ram_bytes: usize,
    worst_case: Option<WorstCase>,
}

#[derive(Serialize)]
struct Identity {
    layout: Layout,
    digest: String,
    counter: u32,
    signed: bool,
}

#[derive(Serialize)]
struct Provenance<'a> {
    origin: Origin,
    seed: u64,
    data_digest: &'a str,
    metrics: &'a BTreeMap<String, f64>,
    recipe: &'a str,
}

pub fn run(args: Args) -> Result<()> {
    let model = args.model.load()?;
    let checkpoint = model.checkpoint();
    let own_layout = match &model {
        emberling_model::Model::Image(bytes) => bytes.image().layout(),
        emberling_model::Model::Checkpoint(_) => Layout::Portable,
    };
    let bytes = model.image_for(args.model.precision.precision, own_layout)?;
    let image = bytes.image();
    let footprint = |layout| -> Result<Footprint> {
        let bytes = bytes.repacked(layout)?;
        let image = bytes.image();
        Ok(Footprint {
            image_bytes: image.bytes().len(),
            ram_bytes: image.ram_bytes(),
            worst_case: WorstCase::of(&image),
        })
    };
    let boards =
        Board::ALL.into_iter().filter(|&board| args.board.map_or(board != Board::Sim, |chosen| chosen == board));
    let layers = layers(&image, checkpoint);
    let inspection = Inspection {
        kind: if checkpoint.is_some() { "checkpoint" } else { "image" },
        task: match image.head() {
            Head::Raw => "raw",
            Head::Binary { .. } => "binary",
            Head::Classes { .. } => "classes",
            Head::Regression { .. } => "regression",
        },
        target: image.target(),
        labels: image.labels().iter().collect(),
        id_column: image.id_column(),
        parameters: layers
            .iter()
            .map(|layer| (layer.inputs + if layer.batch_norm { 3 } else { 1 }) * layer.outputs)
            .sum(),
        layers,
        columns: columns(&image),
        features: checkpoint.map_or(&[], |checkpoint| &checkpoint.feature_names),
        precision: image.precision(),
        footprint: footprint(args.board.map_or(own_layout, Board::layout))?,
        boards: boards.map(|board| Ok((board.name(), footprint(board.layout())?))).collect::<Result<_>>()?,
        schema_hash: format!("{:08x}", image.schema_hash()),
        image: checkpoint.is_none().then(|| Identity {
            layout: own_layout,
            digest: format!("{:08x}", image.digest()),
            counter: image.counter(),
            signed: image.signature().is_some(),
        }),
        provenance: checkpoint.map(|Checkpoint { provenance, .. }| Provenance {
            origin: provenance.origin,
            seed: provenance.seed,
            data_digest: &provenance.data_digest,
            metrics: &provenance.metrics,
            recipe: &provenance.recipe,
        }),
        quality: checkpoint.map_or(&[], |checkpoint| &checkpoint.quality),
    };
    // Names come from the file, and must not steer the terminal.
    let text = inspection.to_string().replace(|c: char| c.is_control() && c != '\n', "\u{fffd}");
    args.output.print(&inspection, text)
}

fn layers(image: &Image, checkpoint: Option<&Checkpoint>) -> Vec<Layer> {
    let describe = |(index, layer): (usize, emberling::image::Layer)| Layer {
        inputs: layer.inputs(),
        outputs: layer.outputs(),
        batch_norm: checkpoint.map_or(layer.has_norm(), |checkpoint| checkpoint.network.layers[index].norm.is_some()),
        relu: layer.is_hidden(),
    };
    image.layers().enumerate().map(describe).collect()
}

fn columns<'a>(image: &Image<'a>) -> Vec<Column<'a>> {
    let plan = image.plan();
    let describe = |column: emberling::plan::Column| Column {
        name: plan.name(&column),
        kind: match column.kind {
            Kind::Number => "number",
            Kind::Date => "date",
            Kind::Category => "category",
            Kind::Bytes => "bytes",
        },
        levels: plan.levels(&column).iter().collect(),
        bytes: (column.kind == Kind::Bytes).then_some(column.size),
    };
    plan.columns().map(describe).collect()
}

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
        match self.task {
            "raw" => writeln!(f, "Gives raw numbers")?,
            "regression" => writeln!(f, "Predicts {}, a number", self.target)?,
            _ => writeln!(f, "Predicts {}: {}", self.target, some_of(&self.labels))?,
        }

        writeln!(f, "\nLayers ({} parameters)", self.parameters)?;
        for Layer { inputs, outputs, batch_norm, relu } in &self.layers {
            let (norm, relu) = (if *batch_norm { ", BatchNorm" } else { "" }, if *relu { ", ReLU" } else { "" });
            writeln!(f, "  {inputs:>5} -> {outputs:<5} Linear{norm}{relu}")?;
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
