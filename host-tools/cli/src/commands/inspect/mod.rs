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
    /// The height, the width and the channels of its output, if it slides a window.
    shape: Option<[usize; 3]>,
    parameters: usize,
    /// Its products of a value and a weight.
    macs: usize,
    /// Its share of the image.
    flash_bytes: usize,
    /// How far into the arena it works, with the tensors that wait for later layers.
    ram_bytes: usize,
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
    let on_board = args.board.map(|board| bytes.repacked(board.layout())).transpose()?;
    let layers = layers(&on_board.as_ref().map_or(image, |bytes| bytes.image()), checkpoint);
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
        parameters: layers.iter().map(|layer| layer.parameters).sum(),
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
    let mut norms =
        checkpoint.into_iter().flat_map(|checkpoint| checkpoint.network.dense()).map(|dense| dense.norm.is_some());
    let describe = |node: Node| {
        let (geometry, weights) = (emberling_model::geometry(&node), emberling_model::weights(&node));
        let batch_norm = node.is_linear() && norms.next().unwrap_or(node.has(Node::NORM));
        let units = if weights > 0 { geometry.map_or(node.outputs(), |geometry| geometry.filters) } else { 0 };
        Layer {
            operator: node.operator().filter(|_| !node.is_linear()).map_or("dense", Operator::name),
            inputs: node.inputs(),
            outputs: node.outputs(),
            batch_norm,
            relu: node.activation() == Activation::Relu,
            shape: geometry.filter(|_| !node.is_linear()).map(|it| [it.down.output, it.across.output, it.filters]),
            parameters: weights + units * if batch_norm { 3 } else { 1 },
            macs: emberling_model::products(&node),
            flash_bytes: 4 * (Node::HEADER_WORDS + node.constants().len()),
            ram_bytes: 4 * (node.offsets()[2] + node.extent().map_or(0, |extent| extent.scratch)),
        }
    };
    image.nodes().map(describe).collect()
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
