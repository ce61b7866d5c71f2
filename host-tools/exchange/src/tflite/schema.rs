//! The parts of a TFLite file that matter here: its tensors and its operators.

use emberling_model::{Grid, Shape};

use super::names;
use super::table::Table;
use crate::error::{Checked, ensure, quoted};
use crate::limits;

/// The most entries in a tensor's list of scales, which has one for each channel.
const CHANNELS: usize = 1 << 16;

/// The first subgraph of a file, which is the model.
pub(super) struct File<'a> {
    tensors: Vec<Table<'a>>,
    buffers: Vec<Table<'a>>,
    pub inputs: Vec<i32>,
    pub outputs: Vec<i32>,
    pub operations: Vec<Operation<'a>>,
}

pub(super) struct Operation<'a> {
    /// As the schema spells it, or for a custom operator a description.
    pub name: String,
    /// An optional input that is left out is -1.
    pub inputs: Vec<i32>,
    pub output: i32,
    pub options: Table<'a>,
}

pub(super) struct Tensor<'a> {
    pub name: String,
    pub dims: Vec<usize>,
    /// The name of its type.
    pub element: &'static str,
    /// It is empty unless the tensor is constant.
    pub data: &'a [u8],
    pub scales: Vec<f32>,
    pub zeros: Vec<i64>,
}

impl<'a> File<'a> {
    pub fn read(bytes: &'a [u8]) -> Checked<Self> {
        ensure!(super::is_tflite(bytes), "it is not a TFLite file: bytes 4 to 7 are not TFL3");
        let model = Table::root(bytes)?;
        let version: u32 = model.get(0, "the version")?.unwrap_or(0);
        ensure!(version == 3, "it has version {version} of TFLite's schema, and only 3 can be read");
        let graph = *model.tables(2, "the list of subgraphs", limits::NODES)?.first().ok_or("it has no graph")?;
        let codes = model.tables(1, "the list of operator codes", limits::NODES)?;
        let operation = |(number, operation): (usize, Table<'a>)| {
            let index: u32 = operation.get(0, "an operator's code")?.unwrap_or(0);
            let code = codes.get(index as usize).ok_or(format!("it is damaged: operator {number} has no code"))?;
            // Codes outgrew a byte, and a second field then took over.
            let small: i8 = code.get(0, "an operator's code")?.unwrap_or(0);
            let builtin = code.get(3, "an operator's code")?.unwrap_or(0).max(i32::from(small));
            let name = match names::operator(builtin) {
                Some("CUSTOM") => format!("the custom operator {}", quoted(&text(code.get(1, "an operator's name")?))),
                name => name.map_or_else(|| format!("the built-in operator with the code {builtin}"), str::to_owned),
            };
            let inputs = operation.numbers(1, "an operator's list of inputs", limits::OPERANDS)?;
            let output =
                operation.numbers(2, "an operator's list of outputs", limits::OPERANDS)?.first().copied().unwrap_or(-1);
            Ok(Operation { name, inputs, output, options: operation.table(4, "an operator's options")? })
        };
        Ok(Self {
            operations: (0..)
                .zip(graph.tables(3, "the list of operators", limits::NODES)?)
                .map(operation)
                .collect::<Checked<_>>()?,
            tensors: graph.tables(0, "the list of tensors", limits::TENSORS)?,
            buffers: model.tables(4, "the list of buffers", limits::TENSORS)?,
            inputs: graph.numbers(1, "the list of inputs", limits::OPERANDS)?,
            outputs: graph.numbers(2, "the list of outputs", limits::OPERANDS)?,
        })
    }

    pub fn tensor(&self, index: i32) -> Checked<Tensor<'a>> {
        let tensor = usize::try_from(index).ok().and_then(|index| self.tensors.get(index));
        let tensor = tensor.ok_or_else(|| format!("it is damaged: there is no tensor {index}"))?;
        let name = quoted(&text(tensor.get(3, "a tensor's name")?));
        let sizes: Vec<i32> = tensor.numbers(0, "a tensor's shape", limits::RANK)?;
        let count = sizes.iter().try_fold(1, |count: usize, &size| count.checked_mul(size.try_into().ok()?));
        ensure!(
            count.is_some_and(|count| (1..=limits::NUMBERS).contains(&count)),
            "the tensor {name} has the shape {sizes:?}; it must have from 1 to {} values",
            limits::NUMBERS
        );
        ensure!(
            tensor.get::<Table>(6, "a tensor's sparsity")?.is_none(),
            "the tensor {name} is sparse; convert the model without that"
        );
        let buffer = self.buffers.get(tensor.get(2, "a tensor's buffer")?.unwrap_or(0_u32) as usize);
        let buffer = buffer.ok_or_else(|| format!("it is damaged: the tensor {name} has no buffer"))?;
        let quantization = tensor.table(4, "a tensor's quantization")?;
        Ok(Tensor {
            dims: sizes.into_iter().map(|size| size as usize).collect(),
            element: names::element(tensor.get(1, "a tensor's type")?.unwrap_or(0)),
            data: buffer.get(0, "a tensor's data")?.unwrap_or_default(),
            scales: quantization.numbers(2, "a tensor's list of scales", CHANNELS)?,
            zeros: quantization.numbers(3, "a tensor's list of zero points", CHANNELS)?,
            name,
        })
    }
}

fn text(bytes: Option<&[u8]>) -> String {
    String::from_utf8_lossy(&Vec::from_iter(bytes.into_iter().flatten().copied().take(320))).into_owned()
}

impl Tensor<'_> {
    pub fn size(&self) -> usize {
        self.dims.iter().product()
    }

    /// Its shape without the batch. Axes before the last two join in the height.
    pub fn shape(&self) -> Shape {
        let mut sizes = self.dims.iter().rev().copied();
        let (channels, width) = (sizes.next().unwrap_or(1), sizes.next().unwrap_or(1));
        Shape { height: sizes.product(), width, channels }
    }

    /// What its codes stand for, or `None` if it is f32.
    pub fn grid(&self) -> Checked<Option<Grid>> {
        let Self { name, element, .. } = self;
        let shift = match *element {
            "float32" => return Ok(None),
            "int8" => 128,
            "uint8" => 0,
            _ => return Err(format!("the tensor {name} is {element}, and only int8 and float32 can be imported")),
        };
        let zero = self.zeros.first().map_or(Some(0), |zero| u8::try_from(zero.saturating_add(shift)).ok());
        let grid = zero.zip(self.scales.first()).map(|(zero, &scale)| Grid { scale, zero });
        ensure!(
            self.scales.len() == 1 && grid.is_some_and(Grid::is_valid),
            "the tensor {name} lacks one positive scale, or a zero point within {element}"
        );
        Ok(grid)
    }

    /// The numbers of a constant, as they are stored.
    pub fn stored(&self) -> Checked<Vec<f64>> {
        fn read<const N: usize>(tensor: &Tensor, number: impl Fn([u8; N]) -> f64) -> Checked<Vec<f64>> {
            let Tensor { name, data, .. } = tensor;
            ensure!(!data.is_empty(), "the tensor {name} must be a constant");
            ensure!(
                data.len() == N * tensor.size(),
                "it is damaged: the tensor {name} has {} bytes for {} values",
                data.len(),
                tensor.size()
            );
            Ok(data.as_chunks().0.iter().map(|&bytes| number(bytes)).collect())
        }
        match self.element {
            "float32" => read(self, |bytes| f32::from_le_bytes(bytes).into()),
            "float16" => read(self, |bytes| half::f16::from_le_bytes(bytes).to_f64()),
            "int8" => read(self, |bytes| i8::from_le_bytes(bytes).into()),
            "int32" => read(self, |bytes| i32::from_le_bytes(bytes).into()),
            "int64" => read(self, |bytes| i64::from_le_bytes(bytes) as f64),
            other => Err(format!("the constant {} is {other}; convert the model to int8 or float32", self.name)),
        }
    }
}
