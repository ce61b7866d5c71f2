//! `emberling inspect`.

mod text;

use std::collections::BTreeMap;

use anyhow::Result;
use emberling::image::{Activation, Node};
use emberling::operator::Operator;
use emberling::plan::Kind;
use emberling::{Expected, Head, Image, Layout, Precision};
use emberling_firmware::Board;
use emberling_model::{Checkpoint, Footprint, Model, Origin, Quality, product_of};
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
    heads: Vec<NamedHead<'a>>,
    id_column: Option<&'a str>,
    parameters: usize,
    layers: Vec<Layer>,
    columns: Vec<Column<'a>>,
    /// What was stated about the spelling of the training table.
    dialect: Vec<&'a str>,
    features: &'a [String],
    precision: Precision,
    /// On the chosen board, or else as the file or a portable export has it.
    #[serde(flatten)]
    footprint: Footprint,
    boards: BTreeMap<&'static str, Footprint>,
    schema_hash: String,
    product: String,
    /// What firmware has to link for it.
    operators: Vec<&'static str>,
    /// What the validation rows looked like.
    expected: Option<Expected>,
    image: Option<Identity>,
    provenance: Option<Provenance<'a>>,
    quality: &'a [Quality],
}

#[derive(Serialize)]
struct NamedHead<'a> {
    task: &'static str,
    target: &'a str,
    labels: Vec<&'a str>,
}

#[derive(Serialize)]
struct Layer {
    operator: &'static str,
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
        Model::Image(bytes) => bytes.image().layout(),
        Model::Checkpoint(_) => Layout::Portable,
    };
    let bytes = model.image_for(args.model.precision.precision, own_layout)?;
    let image = bytes.image();
    let boards =
        Board::ALL.into_iter().filter(|&board| args.board.map_or(board != Board::Sim, |chosen| chosen == board));
    let layers = layers(&image, checkpoint);
    let inspection = Inspection {
        kind: if checkpoint.is_some() { "checkpoint" } else { "image" },
        task: task(image.head()),
        target: image.target(),
        labels: image.labels().iter().collect(),
        heads: Vec::from_iter(image.heads().map(|named| NamedHead {
            task: task(named.head),
            target: named.target(),
            labels: named.labels.iter().collect(),
        })),
        id_column: image.id_column(),
        parameters: layers
            .iter()
            .filter(|layer| layer.operator == "dense")
            .map(|layer| (layer.inputs + if layer.batch_norm { 3 } else { 1 }) * layer.outputs)
            .sum(),
        layers,
        columns: columns(&image),
        dialect: image.plan().dialect().iter().collect(),
        features: checkpoint.map_or(&[], |checkpoint| &checkpoint.feature_names),
        precision: image.precision(),
        footprint: Footprint::of(&image, args.board.map_or(own_layout, Board::layout)),
        boards: boards.map(|board| (board.name(), Footprint::of(&image, board.layout()))).collect(),
        schema_hash: format!("{:08x}", image.schema_hash()),
        product: format!("{:08x}", product_of(&image)),
        operators: image.operators().iter().map(Operator::name).collect(),
        expected: image.expected(),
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
    let describe = |(index, node): (usize, Node)| Layer {
        operator: node.operator().filter(|_| !node.is_dense()).map_or("dense", Operator::name),
        inputs: node.inputs(),
        outputs: node.outputs(),
        batch_norm: checkpoint.map_or(node.has(Node::NORM), |checkpoint| {
            checkpoint.network.nodes[index].dense().is_some_and(|dense| dense.norm.is_some())
        }),
        relu: node.activation() == Activation::Relu,
    };
    image.nodes().enumerate().map(describe).collect()
}

const fn task(head: Head) -> &'static str {
    match head {
        Head::Raw => "raw",
        Head::Binary { .. } => "binary",
        Head::Classes { .. } => "classes",
        Head::Regression { .. } => "regression",
    }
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
