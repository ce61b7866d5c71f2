//! A PyTorch state dict in a safetensors file. It holds named tensors and no graph, so a recipe states the network.

use std::collections::BTreeMap;
use std::path::Path;

use emberling_model::{BatchNorm, Dense, Graph};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::element::{Element, narrow};
use crate::error::{Checked, ensure, quoted};
use crate::{ImportedModel, Result, Scaling, file, limits};

const USE_ONNX: &str = "export the model as ONNX instead";

/// What a state dict does not say: linear layers, each but the last followed by an optional BatchNorm and a ReLU.
#[derive(Clone, Copy, Debug)]
pub struct Architecture<'a> {
    /// The widths of the hidden layers.
    pub hidden: &'a [usize],
    /// BatchNorm's epsilon, if one comes before each ReLU.
    pub batch_norm: Option<f32>,
}

/// Reads a state dict, and checks it against `architecture`.
pub fn read_state_dict(path: &Path, architecture: Architecture) -> Result<ImportedModel> {
    file::load(path, |bytes| parse(bytes, architecture))
}

fn parse(bytes: &[u8], Architecture { hidden, batch_norm }: Architecture) -> Checked<ImportedModel> {
    ensure!(
        bytes.first_chunk().is_some_and(|&length| u64::from_le_bytes(length) <= limits::HEADER_BYTES),
        "it is not a safetensors file, or its header is past the limit of 1 MB"
    );
    let file = SafeTensors::deserialize(bytes)
        .map_err(|cause| format!("it is truncated, damaged or not a safetensors file ({cause}); save it again"))?;
    let numbers: usize = file.iter().map(|(_, tensor)| tensor.shape().iter().product::<usize>()).sum();
    ensure!(numbers <= limits::NUMBERS, "it is too large: {numbers} numbers, and the limit is {}", limits::NUMBERS);

    let mut modules: BTreeMap<&str, Module> = BTreeMap::new();
    for (key, tensor) in file.iter() {
        let (name, part) = key.rsplit_once('.').unwrap_or(("", key));
        ensure!(
            ["weight", "bias", "running_mean", "running_var", "num_batches_tracked"].contains(&part),
            "the tensor {} belongs to neither a Linear nor a BatchNorm1d; {USE_ONNX}",
            quoted(key)
        );
        modules.entry(name).or_insert_with(|| Module { name, parts: BTreeMap::new() }).parts.insert(part, tensor);
    }
    let mut modules: Vec<Module> = modules.into_values().collect();
    modules.sort_by_cached_key(Module::place);
    let (norms, linears): (Vec<_>, Vec<_>) =
        modules.iter().partition(|module| module.parts.contains_key("running_mean"));
    let mut layers = linears.iter().map(|module| module.linear()).collect::<Checked<Vec<_>>>()?;
    check_order(&linears)?;
    check_order(&norms)?;

    let found: Vec<_> = layers.iter().map(Dense::outputs).collect();
    ensure!(
        found.split_last().is_some_and(|(_, found)| found == hidden),
        "the recipe has hidden = {hidden:?} and then the outputs, but the file's linear layers {:?} have the widths {found:?}",
        linears.iter().map(|module| module.name).collect::<Vec<_>>()
    );
    ensure!(
        batch_norm.is_some() != norms.is_empty() && norms.len() <= hidden.len(),
        "the recipe has batch_norm = {} and {} hidden layers, but the file has {} BatchNorm layers",
        batch_norm.is_some(),
        hidden.len(),
        norms.len()
    );
    for (place, module) in norms.iter().enumerate() {
        let norm = module.norm(batch_norm.unwrap_or_default())?;
        // Where only some layers have one, its width has to tell which.
        let fits = |&at: &usize| hidden[at] == norm.mean.len() && (at == place || norms.len() < hidden.len());
        let Some(at) = (0..hidden.len()).find(fits).filter(|&at| (0..hidden.len()).rfind(fits) == Some(at)) else {
            return Err(format!("nothing tells which layer {} follows; {USE_ONNX}", quoted(module.name)));
        };
        ensure!(
            layers[at].norm.is_none() && module.index().zip(linears[at].index()).is_none_or(|(own, of)| own - 1 == of),
            "{} does not come straight after its linear layer; {USE_ONNX}",
            quoted(module.name)
        );
        layers[at].norm = Some(norm);
    }
    let network = Graph::perceptron(layers);
    network.check().map_err(|cause| cause.to_string())?;
    let scaler = vec![Scaling::NONE; network.inputs()];
    Ok(ImportedModel { scaler, fills: None, network, output_activation: None, labels: Vec::new() })
}

/// Modules of one shape would fit in either order, so their names have to tell.
fn check_order(modules: &[&Module]) -> Checked<()> {
    for pair in modules.windows(2) {
        let likeness = |module: &Module| (module.place().0, module.parts.get("weight").map(|w| w.shape().to_vec()));
        let stem = |module: &Module| module.name.replace(|letter: char| letter.is_ascii_digit(), "");
        ensure!(
            likeness(pair[0]) != likeness(pair[1]) || stem(pair[0]) == stem(pair[1]),
            "nothing tells whether {} or {} comes first; number them, as in fc1 and fc2",
            quoted(pair[0].name),
            quoted(pair[1].name)
        );
    }
    Ok(())
}

/// The tensors whose names agree up to the last dot.
struct Module<'a> {
    name: &'a str,
    parts: BTreeMap<&'a str, TensorView<'a>>,
}

impl Module<'_> {
    /// A key that sorts by role, and then by name with numbers by value. The file does not keep the dict's order.
    fn place(&self) -> (u8, Vec<(usize, Vec<u8>)>) {
        let name = self.name.to_lowercase();
        let says =
            |words: &[&str]| name.split(|letter: char| !letter.is_alphabetic()).any(|word| words.contains(&word));
        let is_last = says(&["out", "output", "head", "classifier", "final", "last"]);
        let role = if is_last { 2 } else { u8::from(!says(&["in", "input", "first"])) };
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        (role, runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect())
    }

    /// Its place in a `Sequential`.
    fn index(&self) -> Option<i64> {
        self.name.rsplit('.').next()?.parse::<u32>().ok().map(i64::from)
    }

    fn numbers(&self, part: &str) -> Checked<Option<Vec<f32>>> {
        let Some(tensor) = self.parts.get(part) else { return Ok(None) };
        let element = match tensor.dtype() {
            Dtype::F16 => Element::F16,
            Dtype::BF16 => Element::Bf16,
            Dtype::F32 => Element::F32,
            Dtype::F64 => Element::F64,
            other => return Err(format!("the {part} of {} is {other:?}; save it as floats", quoted(self.name))),
        };
        Ok(Some(narrow(&element.decode(tensor.data()))))
    }

    fn linear(&self) -> Checked<Dense> {
        let Some(&[outputs @ 1..=usize::MAX, inputs @ 1..=usize::MAX]) =
            self.parts.get("weight").map(TensorView::shape)
        else {
            return Err(format!("the module {} is neither a Linear nor a BatchNorm1d", quoted(self.name)));
        };
        let biases = self.numbers("bias")?.unwrap_or_else(|| vec![0.0; outputs]);
        Ok(Dense { inputs, weights: self.numbers("weight")?.unwrap_or_default(), biases, norm: None })
    }

    fn norm(&self, epsilon: f32) -> Checked<BatchNorm> {
        let mean = self.numbers("running_mean")?.unwrap_or_default();
        let width = mean.len();
        Ok(BatchNorm {
            scale: self.numbers("weight")?.unwrap_or_else(|| vec![1.0; width]),
            shift: self.numbers("bias")?.unwrap_or_else(|| vec![0.0; width]),
            mean,
            variance: self.numbers("running_var")?.unwrap_or_default(),
            epsilon,
        })
    }
}
