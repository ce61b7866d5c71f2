//! `emberling score` against pandas with ONNX Runtime, whole process against whole process.

use anyhow::{Result, ensure};
use emberling_table::datasets::Dataset;

use crate::forward::onnx_model;
use crate::programs::{Programs, REPEATS, fastest};

const ROWS: usize = 700_000;

pub fn compare(programs: &Programs) -> Result<String> {
    let (data, model) = (programs.churn_rows(ROWS)?, programs.trained(Dataset::Churn)?);
    let ours = fastest(programs.emberling("score").arg(model).arg("--data").arg(&data))?;
    let theirs = fastest(programs.script("pandas_score.py").arg(onnx_model(programs, Dataset::Churn)?).arg(&data))?;
    for side in [&ours, &theirs] {
        ensure!(side.text()?.lines().count() == ROWS + 1, "a side did not score every row");
    }
    Ok(format!(
        "Scoring a churn file of {ROWS} rows to CSV on all cores, from start to exit, as the fastest of {REPEATS} runs. \
         The other side reads and writes with pyarrow.\n\n\
         | `emberling score` | pandas with ONNX Runtime | Gain | Target |\n| --- | --- | --- | --- |\n\
         | {:.2} s | {:.2} s | {:.1}x | 3x |\n",
        ours.seconds,
        theirs.seconds,
        theirs.seconds / ours.seconds
    ))
}
