//! From a trained network to a checkpoint that can be exported without the data.

use emberling::{Expected, Flags, Head};
use emberling_data::metrics::calibrate;
use emberling_data::{Prepared, Source, Targets};
use emberling_model::{Checkpoint, Graph, NamedHead, Origin, Provenance, product_number};
use emberling_statistics::moments;

use crate::quality::{check_rare_classes, record_quality};
use crate::{Result, sample, threshold};

/// Rows beyond this many say nothing new about quantization.
pub(crate) const QUALITY_ROWS: usize = 10_000;

/// Calibrates `network`: activation ranges on the training rows, and probabilities and precisions on the validation rows.
pub(crate) fn make_checkpoint(source: &Source, prepared: &Prepared, network: Graph) -> Result<Checkpoint> {
    let mut checkpoint = calibrated(source, prepared, network, None)?;
    measure_precisions(&mut checkpoint, source, prepared)?;
    Ok(checkpoint)
}

pub(crate) fn measure_precisions(checkpoint: &mut Checkpoint, source: &Source, prepared: &Prepared) -> Result<()> {
    let [validation, train] =
        [&*prepared.validation_rows, &*prepared.train_rows].map(|rows| sample::rows(rows, QUALITY_ROWS));
    record_quality(checkpoint, &source.table, &validation, Some(&source.truth(&validation)))?;
    check_rare_classes(checkpoint, &source.table, &train, &source.truth(&train))
}

/// A checkpoint whose precisions are not measured yet. A `head` that is given is calibrated already.
pub(crate) fn calibrated(
    source: &Source,
    prepared: &Prepared,
    network: Graph,
    head: Option<Head>,
) -> Result<Checkpoint> {
    let outputs = network.evaluate(&prepared.validation.features);
    let truth = &prepared.validation.targets;
    let head = head.unwrap_or_else(|| {
        let head = calibrate(prepared.head, &outputs, truth);
        threshold::settle(head, source.recipe.target.threshold, prepared.training.balance, &outputs, truth)
    });
    let recipe = &source.recipe;
    let heads = if prepared.heads.len() > 1 { prepared.heads.clone() } else { vec![head] };
    let named = |((target, head), (truth, outputs)): ((String, Head), (Targets, Vec<f32>))| NamedHead {
        target,
        head,
        outputs: truth.outputs(),
        labels: source.classes().to_vec(),
        expected: Some(expected(head, &outputs, &prepared.validation_flags)),
    };
    Ok(Checkpoint {
        feature_names: prepared.plan.names.clone(),
        heads: recipe.target.names().into_iter().zip(heads).zip(truth.each(&outputs)).map(named).collect(),
        id_column: recipe.data.id.clone(),
        product: product_number(&recipe.name),
        provenance: Provenance {
            origin: Origin::Trained,
            recipe: stored_recipe(source, prepared)?,
            seed: recipe.seed,
            data_digest: source.table.digest(),
            metrics: Default::default(),
        },
        ..Checkpoint::new(network, &prepared.plan.plan()?, &prepared.train.features)
    })
}

/// The recipe as a checkpoint holds it, without a path.
pub(crate) fn stored_recipe(source: &Source, prepared: &Prepared) -> Result<String> {
    let mut recipe = prepared.recipe(source);
    recipe.data.path = None;
    Ok(recipe.to_toml(&[])?)
}

/// What a device's drift counters are compared with, from some rows' outputs and flags.
pub fn expected(head: Head, outputs: &[f32], flags: &[Flags]) -> Expected {
    let share = |flag: fn(&Flags) -> Option<u16>| flags.iter().filter_map(flag).count() as f32 / flags.len() as f32;
    let answer = |logits: &[f32]| head.probability(logits).or(head.value(logits)).unwrap_or(logits[0]);
    let (answer_mean, answer_deviation) =
        moments(&outputs.chunks(outputs.len() / flags.len()).map(answer).collect::<Vec<_>>());
    Expected {
        missing: share(|flags| flags.missing),
        unknown: share(|flags| flags.unknown),
        clipped: share(|flags| flags.clipped),
        answer_mean,
        answer_deviation,
    }
}
