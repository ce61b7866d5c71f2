//! The finding that rounding to integers harms a model.

use emberling::Precision;
use emberling_model::Checkpoint;

use super::{Finding, Kind};

/// Raised when the precision that is `shipped` harms the model, or when it is f32 because int8 does.
pub fn quantization(checkpoint: &Checkpoint, shipped: Precision) -> Option<Finding> {
    let rounded = if shipped == Precision::F32 { Precision::Int8 } else { shipped };
    let problem = checkpoint.quality.iter().find(|quality| quality.precision == rounded)?.problem.as_ref()?;
    let (outcome, remedy) = if shipped == Precision::F32 {
        (
            "So it is measured, scored and exported in f32.",
            "Nothing, if the board has room and time for f32: see `emberling inspect`. An integer model tells 256 values of \
             each input apart. If the answer rests on finer differences, state those as features in the recipe.",
        )
    } else {
        ("The test figures include that harm.", "Raise the budget until a wider precision fits.")
    };
    let message = format!("{rounded} harms this model: {problem}. {outcome}");
    Some(Finding { kind: Kind::Quantization, message, remedy })
}
