//! Lays nodes out as an image.

use emberling::frame::CRC;
use emberling::image::{Activation, Description, FRAME, Field, HEADER_BYTES, IntegerLayer, Node, NodeSpec};
use emberling::operator::{Extent, Operator};
use emberling::plan::Kind;
use emberling::{Image, Layout, Precision, Scorer};

use super::bytes::ImageBytes;
use super::memory::Arena;
use crate::checkpoint::encode;
use crate::error::ensure;
use crate::{Result, limits};

/// A node in no particular layout, and with no place in memory yet.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// An integer dense layer, whose weights each layout orders in its own way.
    Integer(IntegerTensors),
    /// Any other: its spec, and constants that are the same in every layout.
    Plain(NodeSpec, Vec<u32>),
}

impl Body {
    /// A node with these `flags` that reads and writes this many values.
    pub(crate) fn plain(operator: Operator, flags: u8, sizes: [usize; 2], constants: Vec<u32>) -> Self {
        let [inputs, outputs] = sizes.map(|size| size as u32);
        Self::Plain(NodeSpec { operator: operator as u8, activation: 0, flags, inputs, outputs }, constants)
    }

    /// One that reads and writes f32.
    pub(crate) fn float(operator: Operator, flags: u8, sizes: [usize; 2], constants: Vec<u32>) -> Self {
        Self::plain(operator, flags | Node::FLOAT_INPUT | Node::FLOAT_OUTPUT, sizes, constants)
    }

    pub(crate) fn read(node: &Node) -> Self {
        let plain = || Self::Plain(node.spec(), node.constants().to_vec());
        node.integer_layer().map_or_else(plain, |layer| Self::Integer(IntegerTensors::read(&layer)))
    }
}

/// An integer layer in no particular layout. [`IntegerLayer`] says what the numbers mean.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IntegerTensors {
    /// The width of the input.
    pub inputs: usize,
    /// One row of `inputs` weights for each output.
    pub weights: Vec<i8>,
    /// One for each output.
    pub biases: Vec<i32>,
    /// One for each output.
    pub multipliers: Vec<i32>,
    /// Empty if the layer gives f32.
    pub scales: Vec<f32>,
}

impl IntegerTensors {
    fn read(layer: &IntegerLayer) -> Self {
        let row = |output| (0..layer.inputs).map(move |input| layer.weight(output, input));
        Self {
            inputs: layer.inputs,
            weights: (0..layer.outputs).flat_map(row).collect(),
            biases: layer.biases[..layer.outputs].to_vec(),
            multipliers: layer.multipliers[..layer.outputs].to_vec(),
            scales: layer.scales.to_vec(),
        }
    }

    /// The proof that no sum overflows: it holds with 255 at every weight of one sign and 0 at the others.
    fn sums_fit(&self) -> bool {
        self.weights.chunks(self.inputs).zip(&self.biases).all(|(row, &bias)| {
            let extreme =
                |side: fn(i8, i8) -> i8| row.iter().map(|&weight| 255 * i64::from(side(weight, 0))).sum::<i64>();
            [extreme(i8::min), extreme(i8::max)].iter().all(|sum| i32::try_from(sum + i64::from(bias)).is_ok())
        })
    }
}

/// An image under construction.
pub struct Packer {
    words: Vec<u32>,
    precision: Precision,
    layout: Layout,
    slots: usize,
    /// For each node, where its header starts in `words`, and what it does.
    headers: Vec<(usize, NodeSpec)>,
    /// For each node, the tensor that it reads and the words that it takes.
    extents: Vec<(usize, Extent)>,
}

impl Packer {
    /// Starts an image with no nodes.
    pub fn new(description: &Description, precision: Precision, layout: Layout) -> Self {
        let mut bytes = start_of_image(description);
        let nodes_start = bytes.len();
        Field::Version.write(&mut bytes, FRAME.version);
        Field::NodesStart.write(&mut bytes, nodes_start as u32);
        Field::Kernel.write(&mut bytes, Field::kernel(precision, FRAME.version, layout));
        let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        Self { words, precision, layout, slots: description.plan.slots(), headers: Vec::new(), extents: Vec::new() }
    }

    /// Appends a node that reads tensor `source`.
    pub fn push(&mut self, source: usize, activation: Activation, body: Body) -> Result<()> {
        let (mut spec, constants) = match body {
            Body::Integer(layer) => self.lay_out(&layer)?,
            Body::Plain(spec, constants) => (spec, constants),
        };
        spec.activation = activation as u8;
        spec.flags |= if source == 0 { Node::READS_INPUT } else { 0 };
        let extent = Node::new(spec, [0; 3], self.layout, &constants).extent();
        self.extents.push((source, extent.ok_or(emberling::Error::MalformedImage)?));
        self.headers.push((self.words.len(), spec));
        self.words.extend([0; Node::HEADER_WORDS]);
        self.words.extend(constants);
        Ok(())
    }

    fn lay_out(&self, layer: &IntegerTensors) -> Result<(NodeSpec, Vec<u32>)> {
        ensure!(layer.sums_fit(), "a layer's sums could overflow 32 bits; export the model as f32");
        // A narrow layer has a byte for each int4 weight, so an image from elsewhere may hold more.
        ensure!(
            self.precision != Precision::Int4 || layer.weights.iter().all(|weight| (-8..8).contains(weight)),
            "a weight of this int4 image does not fit four bits; export its checkpoint again"
        );
        let (inputs, outputs) = (layer.inputs, layer.biases.len());
        let tiling = self.layout.layer_tiling(self.precision, outputs);
        let padded = tiling.padded_outputs(outputs);
        let padding = vec![0; padded - outputs];
        let [biases, multipliers] = [&layer.biases, &layer.multipliers].map(|words| bytemuck::cast_slice(words));
        let mut constants = [biases, &padding, multipliers, &padding, bytemuck::cast_slice(&layer.scales)].concat();
        let weights_start = constants.len();
        constants.resize(weights_start + tiling.words(inputs, outputs), 0);
        let bytes = bytemuck::cast_slice_mut(&mut constants[weights_start..]);
        for output in 0..padded {
            let row = layer.weights.get(output * inputs..(output + 1) * inputs).unwrap_or_default();
            for input in 0..tiling.padded_inputs(inputs) {
                tiling.write(bytes, inputs, output, input, row.get(input).copied().unwrap_or(0));
            }
        }
        let operator = Operator::dense(self.precision, self.layout, outputs) as u8;
        let flags = if layer.scales.is_empty() { Node::FLOAT_OUTPUT } else { 0 };
        Ok((NodeSpec { operator, activation: 0, flags, inputs: inputs as u32, outputs: outputs as u32 }, constants))
    }

    /// Plans the memory, fills in the fields that depend on the nodes, and checks the result as a device would.
    pub fn finish(self, product: u32) -> Result<ImageBytes> {
        self.finish_in_schema(product, None)
    }

    /// The same, for an image that may have been adapted to another `schema` and then states that one's hash.
    pub(crate) fn finish_in_schema(mut self, product: u32, schema: Option<u32>) -> Result<ImageBytes> {
        limits::check_file(4 * self.words.len() as u64)?;
        let arena = Arena::plan(&self.extents, self.slots);
        let (ram_bytes, most) = (arena.bytes(), Image::MAX_RAM_BYTES);
        ensure!(ram_bytes <= most, "the model needs {ram_bytes} bytes of RAM, and the limit is {} MB", most >> 20);
        for ((&(start, spec), (_, extent)), offsets) in self.headers.iter().zip(&self.extents).zip(arena.offsets) {
            let (header, constants) = self.words[start..].split_at_mut(Node::HEADER_WORDS);
            header.copy_from_slice(&Node::new(spec, offsets, self.layout, &constants[..extent.constants]).header());
        }

        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.words);
        Field::RamBytes.write(bytes, ram_bytes as u32);
        let image = Image::trusted(bytes);
        let (schema_hash, self_test) = (
            schema.unwrap_or_else(|| schema_hash(&image)),
            Scorer::new(&image, &mut vec![0; ram_bytes])?.self_test_digest()?,
        );
        Field::SchemaHash.write(bytes, schema_hash);
        Field::SelfTest.write(bytes, self_test);
        Field::Digest.write(bytes, CRC.checksum(&bytes[Field::Digest as usize + 4..]));
        Field::Product.write(bytes, product);
        FRAME.seal(bytes);
        ImageBytes::from_words(self.words)
    }
}

/// An empty header, the lengths of the description's sections, and those sections, in whole words.
pub(super) fn start_of_image(description: &Description) -> Vec<u8> {
    let sections = description.sections();
    let lengths = sections[..Description::LENGTHS].iter().flat_map(|section| (section.len() as u32).to_le_bytes());
    let mut bytes = [vec![0; HEADER_BYTES], lengths.collect(), sections.concat()].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

/// Covers what firmware relies on when it builds a record and reads a score. Fill values, scaling, derived features and
/// thresholds are free to change.
fn schema_hash(image: &Image) -> u32 {
    let plan = image.plan();
    let mut digest = CRC.digest();
    for column in plan.columns() {
        let size = if matches!(column.kind, Kind::Category | Kind::Bytes) { column.size } else { 0 };
        digest.update(&[column.kind as u8]);
        digest.update(&size.to_le_bytes());
        for name in [plan.name(&column)].into_iter().chain(plan.levels(&column).iter()) {
            digest.update(name.as_bytes());
            digest.update(&[0]);
        }
    }
    plan.sentinels().for_each(|sentinel| digest.update(&sentinel.to_bytes()));
    for named in image.heads() {
        digest.update(&encode(&named.head, Vec::new())[..1]);
        digest.update(&encode(&(named.labels, named.outputs.len()), Vec::new()));
    }
    digest.finalize()
}
