//! Ridge, logistic and multinomial regression.
//!
//! Parameters are one row for each output: a weight for each feature, then the bias, which is not penalized.

use emberling_data::metrics::constant_outputs;
use emberling_data::metrics::loss::{self, Loss};
use emberling_data::{Examples, Train, Validation};
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::lbfgs;

/// L2 penalties on the summed loss, as scikit-learn's `alpha` and `1 / C`. Each fit starts from the one before.
const PENALTIES: [f64; 6] = [1e3, 1e2, 1e1, 1.0, 1e-1, 1e-2];
/// A weaker penalty takes longer to converge, so it has to cut the validation loss by this share to go on.
const WORTHWHILE_GAIN: f64 = 1e-4;
/// Fewer validation rows of classes often separate by luck, and would then reward any weakening below the usual 1.
const FEW_ROWS: usize = 200;
/// Sums are f32 within a block and f64 across blocks. The size is fixed, so that threads change no rounding.
const BLOCK_ROWS: usize = 1024;

pub fn outputs(train: &Train<Examples>, validation: &Validation<Examples>, features: &[f32]) -> Vec<f32> {
    let width = train.width;
    let constant = constant_outputs(&train.targets);
    let mut best: Vec<f64> = constant.iter().flat_map(|&bias| [vec![0.0; width], vec![bias.into()]].concat()).collect();
    let mut least = f64::INFINITY;
    let weakest = if validation.targets.labels().is_some() && validation.rows() < FEW_ROWS { 1.0 } else { 0.0 };
    for penalty in PENALTIES.into_iter().filter(|&penalty| penalty >= weakest) {
        let fitted = lbfgs::minimize(best.clone(), |parameters| loss(train, parameters, penalty));
        let validation_loss = loss(validation, &fitted, 0.0).0;
        let worthwhile = validation_loss < least * (1.0 - WORTHWHILE_GAIN);
        if validation_loss < least {
            (best, least) = (fitted, validation_loss);
        }
        if !worthwhile {
            break;
        }
    }
    apply(&as_matrix(&best, width), rows(features, width)).iter().copied().collect()
}

/// The penalized loss for each row, and its gradient.
fn loss(examples: &Examples, parameters: &[f64], penalty: f64) -> (f64, Vec<f64>) {
    let (width, targets, kind) = (examples.width, &examples.targets, loss::suiting(&examples.targets, 1.0));
    // scikit-learn's `alpha` goes with half the squared error.
    let factor = if kind == Loss::Squared { 0.5 } else { 1.0 };
    let matrix = as_matrix(parameters, width);
    let block_loss = |(block, features): (usize, &[f32])| {
        let features = rows(features, width);
        let (mut slopes, mut loss) = (apply(&matrix, features), 0.0);
        let [mut outputs, mut wanted] = [(); 2].map(|()| vec![0.0; targets.outputs()]);
        // Each row's outputs give way to the loss's derivatives.
        for (row, slopes) in (block * BLOCK_ROWS..).zip(slopes.rows_mut()) {
            let slopes = slopes.into_slice().expect("`apply` gives contiguous rows");
            outputs.copy_from_slice(slopes);
            loss::write_target(targets, row, &mut wanted);
            loss += f64::from(loss::of_row(kind, &outputs, &wanted, slopes));
        }
        let mut gradient = Array2::zeros(matrix.dim());
        gradient.slice_mut(s![.., ..width]).assign(&slopes.t().dot(&features));
        gradient.column_mut(width).assign(&slopes.sum_axis(Axis(0)));
        (loss, gradient)
    };
    let blocks: Vec<_> = examples.features.par_chunks(BLOCK_ROWS * width).enumerate().map(block_loss).collect();

    let weights = parameters.iter().enumerate().map(|(at, &value)| if at % (width + 1) < width { value } else { 0.0 });
    let mut total: f64 = weights.clone().map(|weight| penalty * weight * weight / 2.0).sum();
    let mut gradient: Vec<f64> = weights.map(|weight| penalty * weight).collect();
    for (loss, slopes) in blocks {
        total += factor * loss;
        gradient.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += factor * f64::from(slope));
    }
    let count = examples.rows() as f64;
    (total / count, gradient.into_iter().map(|sum| sum / count).collect())
}

fn apply(parameters: &Array2<f32>, features: ArrayView2<f32>) -> Array2<f32> {
    let width = features.ncols();
    let mut outputs = Array2::from_shape_fn((features.nrows(), parameters.nrows()), |at| parameters[(at.1, width)]);
    outputs += &features.dot(&parameters.slice(s![.., ..width]).t());
    outputs
}

fn as_matrix(parameters: &[f64], width: usize) -> Array2<f32> {
    let shape = (parameters.len() / (width + 1), width + 1);
    Array2::from_shape_fn(shape, |(output, input)| parameters[output * (width + 1) + input] as f32)
}

fn rows(features: &[f32], width: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((features.len() / width, width), features).expect("the shape follows from the length")
}
