//! The fused operations as nodes of Burn's autodiff graph, each with its own backward pass.

use burn::backend::Autodiff;
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::tensor::FloatTensor;
use emberling::learn::Loss;

use super::fused::Differentiable;
use crate::model::Activation;

/// What a linear layer's backward pass reads.
#[derive(Clone, Debug)]
pub(super) struct Linear<T> {
    pub(super) input: T,
    /// Only if the input wants a gradient. The first layer's does not, which saves a third of its work.
    pub(super) weights: Option<T>,
}

/// What a BatchNorm reads, both forward and backward.
#[derive(Clone, Debug)]
pub(crate) struct Normalizing<T> {
    pub(crate) input: T,
    pub(crate) scale: T,
    pub(crate) mean: T,
    pub(crate) variance: T,
    pub(crate) epsilon: f32,
}

/// The backward passes, which turn the gradient of an operation's output into those of its parents.
pub(super) trait Derivatives: Differentiable {
    /// Those of the input, the weights and the biases.
    fn linear_gradients(
        linear: &Linear<FloatTensor<Self>>,
        output: &FloatTensor<Self>,
        activation: Activation,
        gradient: FloatTensor<Self>,
    ) -> [Option<FloatTensor<Self>>; 3];

    /// Those of the input, the scale and the shift.
    fn norm_gradients(
        norm: &Normalizing<FloatTensor<Self>>,
        output: &FloatTensor<Self>,
        activation: Activation,
        gradient: FloatTensor<Self>,
    ) -> [FloatTensor<Self>; 3];

    /// A loss's gradient comes at no cost with its forward pass.
    fn loss_and_gradient(
        outputs: &FloatTensor<Self>,
        targets: &FloatTensor<Self>,
        loss: Loss,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);
}

/// What a forward pass keeps for its backward pass.
#[derive(Clone, Debug)]
enum Kept<T> {
    Linear { linear: Linear<T>, output: T, activation: Activation },
    Norm { norm: Normalizing<T>, output: T, activation: Activation },
    Loss { own: T },
}

#[derive(Debug)]
struct Node;

impl<B: Derivatives, const N: usize> Backward<B, N> for Node {
    type State = Kept<FloatTensor<B>>;

    fn backward(self, ops: Ops<Self::State, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let gradient = gradients.consume::<B>(&ops.node);
        let found = match ops.state {
            Kept::Linear { linear, output, activation } => B::linear_gradients(&linear, &output, activation, gradient),
            Kept::Norm { norm, output, activation } => {
                B::norm_gradients(&norm, &output, activation, gradient).map(Some)
            }
            // A loss is the root of its graph, so the gradient that reaches it is one.
            Kept::Loss { own } => [Some(own), None, None],
        };
        for (parent, gradient) in ops.parents.into_iter().zip(found) {
            if let Some((parent, gradient)) = parent.zip(gradient) {
                gradients.register::<B>(parent.id, gradient);
            }
        }
    }
}

fn record<B: Derivatives, C: CheckpointStrategy, const N: usize>(
    parents: [&FloatTensor<Autodiff<B, C>>; N],
    kept: Kept<FloatTensor<B>>,
    output: FloatTensor<B>,
) -> FloatTensor<Autodiff<B, C>> {
    match Backward::<B, N>::prepare::<C>(Node, parents.map(|parent| parent.node())).compute_bound().stateful() {
        OpsKind::Tracked(node) => node.finish(kept, output),
        OpsKind::UnTracked(node) => node.finish(output),
    }
}

impl<B: Derivatives, C: CheckpointStrategy> Differentiable for Autodiff<B, C> {
    fn activated_linear(
        input: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        biases: FloatTensor<Self>,
        activation: Activation,
    ) -> FloatTensor<Self> {
        let (parents, wants_gradient) = ([&input, &weights, &biases], input.is_tracked());
        let [input, weights, biases] = parents.map(|parent| parent.primitive().clone());
        let output = B::activated_linear(input.clone(), weights.clone(), biases, activation);
        let linear = Linear { input, weights: wants_gradient.then_some(weights) };
        record::<B, C, _>(parents, Kept::Linear { linear, output: output.clone(), activation }, output)
    }

    fn activated_norm(
        input: FloatTensor<Self>,
        scale: FloatTensor<Self>,
        shift: FloatTensor<Self>,
        mean: FloatTensor<Self>,
        variance: FloatTensor<Self>,
        epsilon: f32,
        activation: Activation,
    ) -> FloatTensor<Self> {
        let parents = [&input, &scale, &shift];
        let [input, scale, shift, mean, variance] =
            [&input, &scale, &shift, &mean, &variance].map(|tensor| tensor.primitive().clone());
        let output =
            B::activated_norm(input.clone(), scale.clone(), shift, mean.clone(), variance.clone(), epsilon, activation);
        let norm = Normalizing { input, scale, mean, variance, epsilon };
        record::<B, C, _>(parents, Kept::Norm { norm, output: output.clone(), activation }, output)
    }

    fn mean_loss(outputs: FloatTensor<Self>, targets: FloatTensor<Self>, loss: Loss) -> FloatTensor<Self> {
        let (mean, own) = B::loss_and_gradient(outputs.primitive(), targets.primitive(), loss);
        record::<B, C, _>([&outputs], Kept::Loss { own }, mean)
    }
}
