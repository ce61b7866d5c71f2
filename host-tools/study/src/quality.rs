//! What quantization costs a model, measured with the runtime itself.

use emberling::{Image, Layout, Precision, Scorer};
use emberling_data::Targets;
use emberling_data::metrics::{Metrics, figure, title};
use emberling_model::{Checkpoint, Export, Quality};
use emberling_table::{Records, Table};

use crate::Result;
use crate::findings::collapsed;

/// The runtime's outputs for `rows` of `table`, row after row.
pub fn image_outputs(image: &Image, table: &Table, rows: &[u32]) -> Result<Vec<f32>> {
    let records = Records::bind(table, &image.plan())?;
    let mut buffer = vec![0; image.ram_bytes()];
    let mut scorer = Scorer::new(image, &mut buffer)?;
    let (mut record, mut outputs) = (Vec::new(), Vec::with_capacity(rows.len() * image.outputs()));
    for &row in rows {
        records.get(row as usize, &mut record);
        outputs.extend(scorer.score(&record)?.logits());
    }
    Ok(outputs)
}

/// Compares each integer precision with f32 on `rows` of `table`, whose targets are `truth`.
pub fn measure_quality(checkpoint: &Checkpoint, table: &Table, rows: &[u32], truth: &Targets) -> Result<Vec<Quality>> {
    let measure = |precision| -> Result<_> {
        let image = checkpoint.export(&Export { precision, layout: Layout::NATIVE, ..Export::default() })?;
        let outputs = image_outputs(&image.image(), table, rows)?;
        let is_collapsed = collapsed(checkpoint.head, &outputs, truth, &checkpoint.labels).is_some();
        Ok((Metrics::measure(checkpoint.head, &outputs, truth), is_collapsed))
    };
    let (exact, was_collapsed) = measure(Precision::F32)?;
    let judge = |precision| {
        let (quantized, is_collapsed) = measure(precision)?;
        let problem = degradation(&exact, &quantized, rows.len()).or_else(|| {
            (is_collapsed && !was_collapsed).then(|| "every validation row gets the same answer".to_owned())
        });
        let (metric, exact) = exact.main();
        Ok(Quality { precision, metric: metric.to_owned(), exact, quantized: quantized.main().1, problem })
    };
    [Precision::Int8, Precision::Int4].into_iter().map(judge).collect()
}

/// The first metric that is clearly worse. Two rows that change sides are never clear.
fn degradation(exact: &Metrics, quantized: &Metrics, rows: usize) -> Option<String> {
    ["roc_auc", "accuracy", "rmse"].into_iter().find_map(|name| {
        let (before, after) = (exact.get(name)?, quantized.get(name)?);
        let is_clear = match name {
            "roc_auc" => before - after > f64::max(0.01, 1.0 / rows as f64),
            "accuracy" => before - after > f64::max(0.02, 2.5 / rows as f64),
            // A nearly perfect fit may double its error and still explain all that it did.
            _ => after > 1.1 * before && exact.get("r2")? - quantized.get("r2")? > 0.002,
        };
        is_clear.then(|| {
            format!("{} on the validation rows goes from {} to {}", title(name), figure(before), figure(after))
        })
    })
}
