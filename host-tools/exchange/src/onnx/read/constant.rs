//! Tensors whose values are known without any data: weights, shapes and the names of classes.

use std::path::Path;
use std::rc::Rc;

use super::{external, shape};
use crate::element::Element;
use crate::error::{Checked, ensure};
use crate::limits;
use crate::onnx::proto::{EXTERNAL, Node, Tensor, data_type};

/// A clone shares its values.
#[derive(Clone, Debug, Default)]
pub(super) struct Constant {
    pub dims: Vec<usize>,
    pub numbers: Rc<[f64]>,
    /// In place of the numbers, in a tensor of strings.
    pub strings: Rc<[String]>,
    /// Integers divide without a fraction.
    pub is_integer: bool,
    /// Whether it was computed from a number of rows that the file leaves open. Only a shape may depend on that.
    pub counts_rows: bool,
}

/// Counts the numbers that a file has asked for so far.
#[derive(Default)]
pub(super) struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, numbers: usize) -> Checked<()> {
        self.0 = self.0.saturating_add(numbers);
        ensure!(self.0 <= limits::NUMBERS, "the model is too large: the limit is {} numbers", limits::NUMBERS);
        Ok(())
    }
}

pub(super) fn element(code: i32) -> Checked<Element> {
    match code {
        data_type::FLOAT => Ok(Element::F32),
        data_type::DOUBLE => Ok(Element::F64),
        data_type::FLOAT16 => Ok(Element::F16),
        data_type::BFLOAT16 => Ok(Element::Bf16),
        data_type::BOOL => Ok(Element::Bool),
        data_type::INT32 => Ok(Element::I32),
        data_type::INT64 => Ok(Element::I64),
        _ => Err(format!("ONNX data type {code} is not supported; export the model in floats, not quantized")),
    }
}

impl Constant {
    pub fn new(dims: Vec<usize>, numbers: impl IntoIterator<Item = f64>) -> Self {
        Self { dims, numbers: numbers.into_iter().collect(), ..Self::default() }
    }

    pub fn list(numbers: impl IntoIterator<Item = f64>) -> Self {
        let list = Self::new(Vec::new(), numbers);
        Self { dims: vec![list.numbers.len()], ..list }
    }

    pub fn of_integers(integers: &[i64]) -> Self {
        Self { is_integer: true, ..Self::list(integers.iter().map(|&integer| integer as f64)) }
    }

    pub fn read(tensor: &Tensor, folder: &Path, budget: &mut Budget) -> Checked<Self> {
        ensure!(tensor.dims.len() <= limits::RANK, "it has more than the limit of {} dimensions", limits::RANK);
        let dims: Vec<usize> = (tensor.dims.iter().map(|&size| usize::try_from(size)).collect::<Result<_, _>>())
            .map_err(|_| format!("its shape {:?} is negative", tensor.dims))?;
        let count = shape::count(&dims);
        budget.spend(count).map_err(|problem| format!("with its shape {dims:?} {problem}"))?;
        let constant = if tensor.data_type == data_type::STRING {
            Self { dims, strings: tensor.string_data.as_slice().into(), ..Self::default() }
        } else {
            let element = element(tensor.data_type)?;
            Self { is_integer: !element.is_float(), ..Self::new(dims, numbers(tensor, element, count, folder)?) }
        };
        let found = constant.numbers.len() + constant.strings.len();
        ensure!(found == count, "its shape {:?} takes {count} values, but it has {found}", constant.dims);
        Ok(constant)
    }

    /// The value of a `Constant` node.
    pub fn of_node(node: &Node, folder: &Path, budget: &mut Budget) -> Checked<Self> {
        let attribute = node.attribute.first().ok_or("it has no value")?;
        budget.spend(attribute.floats.len())?;
        match (attribute.name.as_str(), &attribute.t) {
            ("value", Some(tensor)) => Self::read(tensor, folder, budget),
            ("value_float", _) => Ok(Self::new(Vec::new(), [attribute.f().into()])),
            ("value_int", _) => Ok(Self { dims: Vec::new(), ..Self::of_integers(&[attribute.i()]) }),
            ("value_floats", _) => Ok(Self::list(attribute.floats.iter().map(|&number| number.into()))),
            ("value_ints", _) => Ok(Self::of_integers(&attribute.ints)),
            ("value_strings", _) => Ok(Self {
                dims: vec![attribute.strings.len()],
                strings: attribute.strings[..].into(),
                ..Self::default()
            }),
            _ => Err("only a dense tensor, numbers or a list of strings are supported as its value".to_owned()),
        }
    }

    /// The sizes, axes or indices that it lists.
    pub fn integers(&self) -> Checked<Vec<i64>> {
        ensure!(self.numbers.len() <= limits::RANK, "it lists more than the limit of {} dimensions", limits::RANK);
        Ok(self.numbers.iter().map(|&number| number as i64).collect())
    }

    /// Its values as the names of classes.
    pub fn names(&self) -> Checked<Vec<String>> {
        let most = emberling::operator::dense::MAX_OUTPUTS;
        ensure!(matches!(self.dims[..], [classes] if classes <= most), "its classes are no list of up to {most} names");
        Ok(self.strings.iter().cloned().chain(self.numbers.iter().map(f64::to_string)).collect())
    }

    pub fn transposed(&self) -> Checked<Self> {
        let ([rows, columns], false) = (self.matrix()?, self.numbers.is_empty()) else {
            return Err("the matrix is empty".to_owned());
        };
        let column = |column| self.numbers.iter().skip(column).step_by(columns).copied();
        Ok(Self::new(vec![columns, rows], (0..columns).flat_map(column)))
    }

    pub fn matrix(&self) -> Checked<[usize; 2]> {
        self.dims[..]
            .try_into()
            .map_err(|_| format!("the weights have the shape {:?}, not that of a matrix", self.dims))
    }

    /// The values that broadcasting to `dims` puts in the first `width` places, which must hold for each later `width`.
    pub fn spread(&self, dims: &[usize], width: usize) -> Checked<Vec<f64>> {
        let own = &self.dims[self.dims.iter().take_while(|&&size| size == 1).count()..];
        let met = &dims[dims.len().saturating_sub(own.len())..];
        ensure!(
            !self.numbers.is_empty()
                && own.len() == met.len()
                && own.iter().zip(met).all(|(&own, &met)| own == 1 || own == met)
                && width.is_multiple_of(shape::count(met)),
            "a constant of the shape {:?} does not fit rows of {width} values",
            self.dims
        );
        let value = |mut place: usize| {
            let (mut index, mut stride) = (0, 1);
            for (&own, &met) in own.iter().zip(met).rev() {
                index += place % met % own * stride;
                (place, stride) = (place / met, stride * own);
            }
            self.numbers[index]
        };
        Ok((0..width).map(value).collect())
    }
}

fn numbers(tensor: &Tensor, element: Element, count: usize, folder: &Path) -> Checked<Vec<f64>> {
    let length = count * element.bytes();
    if tensor.data_location == EXTERNAL {
        return Ok(element.decode(&external::read(folder, &tensor.external_data, length)?));
    }
    if !tensor.raw_data.is_empty() {
        let found = tensor.raw_data.len();
        ensure!(found == length, "its shape {:?} takes {length} bytes, but it has {found}", tensor.dims);
        return Ok(element.decode(&tensor.raw_data));
    }
    // One more than fit shows a tensor to be too long, without converting all of it.
    let (words, most) = (tensor.int32_data.iter().take(count + 1), count + 1);
    Ok(match element {
        Element::F32 => tensor.float_data.iter().take(most).map(|&number| number.into()).collect(),
        Element::F64 => tensor.double_data.iter().take(most).copied().collect(),
        Element::I64 => tensor.int64_data.iter().take(most).map(|&number| number as f64).collect(),
        Element::I32 | Element::Bool => words.map(|&number| number.into()).collect(),
        Element::F16 | Element::Bf16 => {
            element.decode(&words.flat_map(|&bits| (bits as u16).to_le_bytes()).collect::<Vec<_>>())
        }
    })
}
