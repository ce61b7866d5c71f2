//! The fused operations as nodes of Burn's autodiff graph, each with its own backward pass.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Flex};

use super::flex::{floats, floats_mut, loss_and_gradient, matrix, normalize, view, width};
use super::fused::Differentiable;
use crate::cpu::activation;
use crate::cpu::norm::Normalization;
use crate::cpu::product::{product, product_over_batch};
use crate::loss::Loss;
use crate::model::Activation;

/// What a forward pass keeps for its backward pass.
#[derive(Clone, Debug)]
enum Kept {
    Linear { input: FlexTensor, weights: FlexTensor, output: FlexTensor, activation: Activation },
    Norm { input: FlexTensor, output: FlexTensor, normalization: Normalization },
    Loss { gradient: FlexTensor },
}

impl Kept {
    /// The gradient of each parent, in order. The first layer's input wants none, which saves a third of its work.
    fn backward(self, mut gradient: FlexTensor, input_wants_one: bool) -> Vec<Option<FlexTensor>> {
        match self {
            Self::Linear { input, weights, output, activation } => {
                let outputs = width(&output);
                let of_biases = activation::backward(activation, floats_mut(&mut gradient), floats(&output), outputs);
                let of_weights = product_over_batch(view(&input).transposed(), view(&gradient));
                let of_input = input_wants_one.then(|| {
                    let values = product(view(&gradient), view(&weights).transposed(), None, Activation::Identity);
                    matrix(values, width(&input))
                });
                vec![of_input, Some(matrix(of_weights, outputs)), Some(matrix(of_biases, outputs))]
            }
            Self::Norm { input, output, normalization } => {
                let rows = normalization.backward(floats_mut(&mut gradient), floats(&input), floats(&output));
                let [of_scale, of_shift] = rows.map(|row| Some(matrix(row, width(&input))));
                vec![Some(gradient), of_scale, of_shift]
            }
            Self::Loss { gradient: mut own } => {
                let factor = floats(&gradient)[0];
                floats_mut(&mut own).iter_mut().for_each(|value| *value *= factor);
                vec![Some(own)]
            }
        }
    }
}

#[derive(Debug)]
struct Node;

impl<const N: usize> Backward<Flex, N> for Node {
    type State = Kept;

    fn backward(self, ops: Ops<Kept, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let found = ops.state.backward(gradients.consume::<Flex>(&ops.node), ops.parents[0].is_some());
        for (parent, gradient) in ops.parents.into_iter().zip(found) {
            if let Some((parent, gradient)) = parent.zip(gradient) {
                gradients.register::<Flex>(parent.id, gradient);
            }
        }
    }
}

type Tracked<C> = FloatTensor<Autodiff<Flex, C>>;

fn record<C: CheckpointStrategy, const N: usize>(
    parents: [&Tracked<C>; N],
    kept: Kept,
    output: FlexTensor,
) -> Tracked<C> {
    match Node.prepare::<C>(parents.map(|parent| parent.node())).compute_bound().stateful() {
        OpsKind::Tracked(node) => node.finish(kept, output),
        OpsKind::UnTracked(node) => node.finish(output),
    }
}

impl<C: CheckpointStrategy> Differentiable for Autodiff<Flex, C> {
    fn activated_linear(
        input: Tracked<C>,
        weights: Tracked<C>,
        biases: Tracked<C>,
        activation: Activation,
    ) -> Tracked<C> {
        let parents = [&input, &weights, &biases];
        let [input, weights, biases] = parents.map(|parent| parent.primitive().clone());
        let output = Flex::activated_linear(input.clone(), weights.clone(), biases, activation);
        record::<C, _>(parents, Kept::Linear { input, weights, output: output.clone(), activation }, output)
    }

    fn activated_norm(
        input: Tracked<C>,
        scale: Tracked<C>,
        shift: Tracked<C>,
        mean: Tracked<C>,
        variance: Tracked<C>,
        epsilon: f32,
        activation: Activation,
    ) -> Tracked<C> {
        let tensors = [&input, &scale, &shift, &mean, &variance].map(|tensor| tensor.primitive());
        let (output, normalization) = normalize(tensors, epsilon, activation);
        let kept = Kept::Norm { input: input.primitive().clone(), output: output.clone(), normalization };
        record::<C, _>([&input, &scale, &shift], kept, output)
    }

    fn mean_loss(outputs: Tracked<C>, targets: Tracked<C>, loss: Loss) -> Tracked<C> {
        let (mean, gradient) = loss_and_gradient(outputs.primitive(), targets.primitive(), loss);
        record::<C, _>([&outputs], Kept::Loss { gradient }, mean)
    }
}
