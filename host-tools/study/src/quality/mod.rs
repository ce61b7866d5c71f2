//! What quantization costs a model, measured with the runtime itself.

mod harm;

use emberling::{BatchScorer, Head, Image, Layout, Precision};
use emberling_data::Targets;
use emberling_data::metrics::{Metrics, in_units};
use emberling_model::{Checkpoint, Export, Quality};
use emberling_table::{Records, Table};
use rayon::prelude::*;

use crate::Result;
use harm::Outputs;

/// The runtime's outputs for `rows` of `table`, row after row. Those of several targets are in their units.
pub fn image_outputs(image: &Image, table: &Table, rows: &[u32]) -> Result<Vec<f32>> {
    let records = Records::bind(table, &image.plan())?;
    let mut outputs = vec![0.0; rows.len() * image.outputs()];
    let batches = outputs.par_chunks_mut(BatchScorer::ROWS * image.outputs()).zip(rows.par_chunks(BatchScorer::ROWS));
    batches.try_for_each_init(
        || (vec![0; BatchScorer::ram_bytes(image)], Vec::new()),
        |(memory, record), (outputs, rows)| -> Result<()> {
            let mut scorer = BatchScorer::new(image, memory)?;
            for &row in rows {
                records.get(row as usize, record);
                scorer.push(record)?;
            }
            outputs.iter_mut().zip(scorer.score()?.flat_map(|score| score.logits())).for_each(|(to, from)| *to = *from);
            Ok(())
        },
    )?;
    Ok(in_units(&Vec::from_iter(image.heads().map(|named| named.head)), outputs))
}

/// The same for `checkpoint`, as it is exported at `precision`.
pub fn exported_outputs(
    checkpoint: &Checkpoint,
    precision: Precision,
    table: &Table,
    rows: &[u32],
) -> Result<Vec<f32>> {
    let bytes = checkpoint.export(&Export { precision, layout: Layout::NATIVE, ..Export::default() })?;
    image_outputs(&bytes.image(), table, rows)
}

/// Compares each integer precision with f32 on `rows` of `table`, whose targets are `truth` if they are known.
///
/// It fills in the checkpoint's `quality`, and adds each precision's `output_error_rms` and `output_error_max` to its
/// provenance, in the units of the logits.
pub fn record_quality(checkpoint: &mut Checkpoint, table: &Table, rows: &[u32], truth: Option<&Targets>) -> Result<()> {
    let exact = exported_outputs(checkpoint, Precision::F32, table, rows)?;
    let heads = Vec::from_iter(checkpoint.heads.iter().map(|named| named.head));
    let unit = |head: &Head| match head {
        Head::Regression { deviation, .. } if heads.len() > 1 => f64::from(*deviation),
        _ => 1.0,
    };
    let units = Vec::from_iter(heads.iter().map(unit));
    checkpoint.quality.clear();
    for precision in [Precision::Int8, Precision::Int4] {
        let rounded = exported_outputs(checkpoint, precision, table, rows)?;
        let each = exact.iter().zip(&rounded).zip(units.iter().cycle());
        let errors = each.map(|((&exact, &rounded), unit)| ((f64::from(exact) - f64::from(rounded)) / unit).abs());
        let rms = (errors.clone().map(|error| error * error).sum::<f64>() / exact.len() as f64).sqrt();
        if rms.is_finite() {
            let named = |(name, value)| (format!("{precision}_output_error_{name}"), value);
            checkpoint.provenance.metrics.extend([("rms", rms), ("max", errors.fold(0.0, f64::max))].map(named));
        }

        let outputs = Outputs {
            head: checkpoint.head(),
            classes: checkpoint.labels(),
            rows: rows.len(),
            exact: &exact,
            rounded: &rounded,
        };
        let (metric, before, after, problem) = match truth {
            Some(truth) => {
                let [before, after] = outputs.metrics(truth);
                let problem = outputs.harm(truth).map(|harm| format!("on the validation rows, {harm}"));
                (before.main().0, before.main().1, after.main().1, problem)
            }
            None => {
                let (agreement, problem) = outputs.agreement();
                ("agreement", 1.0, agreement, problem)
            }
        };
        checkpoint.quality.push(Quality { precision, metric: metric.into(), exact: before, quantized: after, problem });
    }
    Ok(())
}

/// Tries the precisions that passed [`record_quality`] on training `rows` too. The validation rows often hold too few of
/// a rare class to show that some of them are lost.
pub fn check_rare_classes(checkpoint: &mut Checkpoint, table: &Table, rows: &[u32], truth: &Targets) -> Result<()> {
    if matches!(checkpoint.head(), Head::Raw | Head::Regression { .. }) {
        return Ok(());
    }
    let exact = exported_outputs(checkpoint, Precision::F32, table, rows)?;
    let mut quality = std::mem::take(&mut checkpoint.quality);
    for passed in quality.iter_mut().filter(|quality| quality.problem.is_none()) {
        let rounded = exported_outputs(checkpoint, passed.precision, table, rows)?;
        let outputs = Outputs {
            head: checkpoint.head(),
            classes: checkpoint.labels(),
            rows: rows.len(),
            exact: &exact,
            rounded: &rounded,
        };
        passed.problem = outputs.harm_to_a_class(truth).map(|harm| format!("on the training rows, {harm}"));
    }
    checkpoint.quality = quality;
    Ok(())
}

/// Adds `metrics` to the checkpoint's provenance, under the name of the `rows` that they were measured on.
pub fn record_metrics(checkpoint: &mut Checkpoint, rows: &str, metrics: &Metrics) {
    let figures = metrics.named().into_iter().filter(|(_, value)| value.is_finite());
    checkpoint.provenance.metrics.extend(figures.map(|(name, value)| (format!("{rows}.{name}"), value)));
}
