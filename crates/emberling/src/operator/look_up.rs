//! Any function of one code, by a table.
//!
//! The constants are the output's scale and offset, the [words](super::function::Function::to_words) of the function that
//! the table stands for, and the table: an output for each of the 256 codes.

use super::function::Function;
use super::kernel::{Buffers, Extent, Kernel, Reuse, leading_quantization, words, works_on};
use crate::fault::Fault;
use crate::kernel::tensors::Tensors;
use crate::node::{Activation, Node};
use crate::view::view;

pub(crate) struct LookUp;

/// The words before the table.
const HEADER_WORDS: usize = 2 + Function::WORDS;

impl Kernel for LookUp {
    fn extent(node: &Node) -> Option<Extent> {
        let input = words::<u8>(node.inputs())?;
        Some(Extent { input, output: input, scratch: 0, constants: HEADER_WORDS + 64, reuse: Reuse::InPlace(input) })
    }

    fn is_valid(node: &Node) -> bool {
        (works_on::<u8>(node) && node.inputs() == node.outputs() && node.activation() == Activation::None)
            && node.constants.get(2..).and_then(Function::read).is_some()
    }

    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        let table = node.constants.get(HEADER_WORDS..).and_then(|words| view::<_, u8>(words).first_chunk::<256>());
        let (table, codes) =
            table.zip(Tensors::copied(buffers.input, buffers.output, node.inputs())).ok_or(Fault::Malformed)?;
        codes.iter_mut().for_each(|code| *code = table[usize::from(*code)]);
        Ok(())
    }

    fn quantization<'a>(node: &Node<'a>) -> Option<(&'a [f32], &'a [f32])> {
        leading_quantization(node)
    }
}
