//! The runtime's int8 forward pass against ONNX Runtime's, on one thread, with the same network and real rows.

use std::fmt::Write;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use emberling::{BatchScorer, Layout, Precision, Scorer};
use emberling_model::{Checkpoint, Export, ImageBytes};
use emberling_table::datasets::{Dataset, locate};
use emberling_table::{Dialect, Part, Records, Table};
use serde_json::{Value, json};

use crate::programs::{Programs, measure, number};

const ROWS: usize = 1024;
const TIME: Duration = Duration::from_millis(400);

pub fn compare(programs: &Programs) -> Result<String> {
    let mut table = String::from(
        "| Microseconds a row | Batch | Emberling int8 | ONNX Runtime f32 | ONNX Runtime int8 | Gain over f32 | Target |\n\
         | --- | --- | --- | --- | --- | --- | --- |\n",
    );
    let mut theirs = Value::Null;
    for (dataset, targets) in [(Dataset::Churn, [2.0, 2.0]), (Dataset::Fashion, [2.0, 1.3])] {
        let ours = time_ours(programs, dataset)?;
        theirs = time_theirs(programs, dataset)?;
        for ((batch, ours), target) in [1, ROWS].into_iter().zip(ours).zip(targets) {
            let times = &theirs[format!("batch_{batch}")];
            let (exact, integer, name) = (number(times, "/f32")?, number(times, "/int8")?, dataset.name());
            let gain = exact / ours;
            writeln!(table, "| {name} | {batch} | {ours:.2} | {exact:.2} | {integer:.2} | {gain:.1}x | {target}x |")?;
        }
    }
    let (version, empty) = (theirs["version"].as_str().unwrap_or("?"), number(&theirs, "/empty_call")?);
    Ok(format!(
        "The forward pass on one thread: the fastest pass over {ROWS} real rows, from input vector to outputs. \
         ONNX Runtime {version} runs the same folded network, called from Python with inputs and outputs bound; \
         such a call on an empty graph takes {empty:.2} microseconds, which its figures at batch 1 include.\n\n{table}"
    ))
}

/// The recipe's network as an ONNX file.
pub fn onnx_model(programs: &Programs, dataset: Dataset) -> Result<PathBuf> {
    let path = programs.trained(dataset)?.with_file_name("f32.onnx");
    if !path.exists() {
        time_ours(programs, dataset)?;
        time_theirs(programs, dataset)?;
    }
    Ok(path)
}

fn time_theirs(programs: &Programs, dataset: Dataset) -> Result<Value> {
    measure(programs.script("onnx_forward.py").arg(programs.folder(dataset.name())))?.json()
}

/// The times at both batch sizes. It also leaves the network and the rows beside the checkpoint for the other side.
fn time_ours(programs: &Programs, dataset: Dataset) -> Result<[f64; 2]> {
    let checkpoint = Checkpoint::load(programs.trained(dataset)?)?;
    let (features, codes) = inputs(&checkpoint, &Table::read(locate(dataset)?, Part::Test, &Dialect::default())?)?;
    share(&checkpoint, &features, &programs.folder(dataset.name()))?;

    let image = export(&checkpoint, Precision::Int8)?;
    let mut buffer = vec![0; image.image().ram_bytes()];
    let mut scorer = Scorer::new(&image.image(), &mut buffer)?;
    let row_by_row = microseconds_per_row(|| {
        for row in &codes {
            black_box(scorer.forward_codes(black_box(row))?);
        }
        Ok(())
    })?;

    let mut buffer = vec![0; BatchScorer::ram_bytes(&image.image())];
    let mut scorer = BatchScorer::new(&image.image(), &mut buffer)?;
    let batched = microseconds_per_row(|| {
        for rows in codes.chunks(BatchScorer::ROWS) {
            rows.iter().try_for_each(|row| scorer.push_codes(black_box(row)))?;
            for score in scorer.score()? {
                black_box(score.logits());
            }
        }
        Ok(())
    })?;
    Ok([row_by_row, batched])
}

fn export(checkpoint: &Checkpoint, precision: Precision) -> Result<ImageBytes> {
    Ok(checkpoint.export(&Export { precision, layout: Layout::NATIVE, ..Export::default() })?)
}

/// Our f32 outputs go along, so that the other side can check that it runs the same network.
fn share(checkpoint: &Checkpoint, features: &[Vec<f32>], folder: &Path) -> Result<()> {
    let image = export(checkpoint, Precision::F32)?;
    let mut buffer = vec![0; image.image().ram_bytes()];
    let mut scorer = Scorer::new(&image.image(), &mut buffer)?;
    let outputs: Result<Vec<_>> = features.iter().map(|row| Ok(scorer.forward_features(row)?.to_vec())).collect();
    let network = checkpoint.network.folded();
    for (name, value) in [("network", json!(network)), ("features", json!(features)), ("outputs", json!(outputs?))] {
        std::fs::write(folder.join(name).with_extension("json"), value.to_string())?;
    }
    Ok(())
}

type Rows<T> = Vec<Vec<T>>;

/// The first rows as standardized features, and as codes.
fn inputs(checkpoint: &Checkpoint, table: &Table) -> Result<(Rows<f32>, Rows<u8>)> {
    let plan = checkpoint.plan()?;
    let records = Records::bind(table, &plan)?;
    ensure!(records.rows() >= ROWS, "{} has fewer than {ROWS} rows", table.file());
    let (mut features, mut codes) = (vec![vec![0.0; plan.width()]; ROWS], vec![vec![0; plan.width()]; ROWS]);
    let (mut record, mut slots) = (Vec::new(), vec![0.0; plan.slots()]);
    for (row, (features, codes)) in features.iter_mut().zip(&mut codes).enumerate() {
        records.get(row, &mut record);
        plan.standardize(&record, &mut slots, features)?;
        plan.encode(&record, &mut slots, codes)?;
    }
    Ok((features, codes))
}

/// The fastest of as many passes as there is time for.
fn microseconds_per_row(mut pass: impl FnMut() -> Result<()>) -> Result<f64> {
    let (began, mut fastest) = (Instant::now(), Duration::MAX);
    while began.elapsed() < TIME {
        let start = Instant::now();
        pass()?;
        fastest = fastest.min(start.elapsed());
    }
    Ok(fastest.as_secs_f64() * 1e6 / ROWS as f64)
}
