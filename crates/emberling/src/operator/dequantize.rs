//! From codes to the network's outputs, each `(code - zero) as f32 * scale`. The constants are `scale` and `zero`.

use super::kernel::{Buffers, Extent, Kernel, Reuse, words};
use crate::fault::Fault;
use crate::kernel::portable;
use crate::node::{Activation, Node};

pub(crate) struct Dequantize;

impl Kernel for Dequantize {
    fn extent(node: &Node) -> Option<Extent> {
        let (input, output) = (words::<u8>(node.inputs())?, words::<f32>(node.outputs())?);
        Some(Extent { input, output, scratch: 0, constants: 2, reuse: Reuse::Never })
    }

    fn is_valid(node: &Node) -> bool {
        (node.spec().flags & !Node::READS_INPUT, node.activation()) == (Node::FLOAT_OUTPUT, Activation::None)
            && node.inputs() == node.outputs()
    }

    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        let codes = node.constants.first_chunk().zip(buffers.input.get(..node.inputs()));
        let (&[scale, zero], codes) = codes.ok_or(Fault::Malformed)?;
        for (output, &code) in buffers.output.iter_mut().zip(codes) {
            *output = portable::scaled(&(i32::from(code) - i32::from(zero as u8)), scale as i32);
        }
        Ok(())
    }
}
