//! `emberling score` against pandas with ONNX Runtime, whole process against whole process.

use anyhow::{Result, ensure};
use emberling_table::datasets::Dataset;

use crate::forward::onnx_model;
use crate::programs::{Programs, REPEATS, fastest};

const ROWS: usize = 700_000;

pub fn compare(programs: &Programs) -> Result<String> {
    let (data, model) = (programs.churn_rows(ROWS)?, programs.trained(Dataset::Churn)?);
    let ours = fastest(programs.emberling("score").arg(model).arg("--data").arg(&data))?;
    let mut script = programs.script("pandas_score.py");
    script.arg(onnx_model(programs, Dataset::Churn)?).arg(&data);
    let (pandas, arrow) = (fastest(&mut script)?, fastest(script.arg("--arrow"))?);
    for side in [&ours, &pandas, &arrow] {
        ensure!(side.text()?.lines().count() == ROWS + 1, "a side did not score every row");
    }
    let [ours, pandas, arrow] = [ours, pandas, arrow].map(|side| side.seconds);
    Ok(format!(
        "Scoring a churn file of {ROWS} rows to CSV on all cores, from start to exit, as the fastest of {REPEATS} runs. \
         The target is 3x over pandas.\n\n\
         | | Seconds | Our gain |\n| --- | --- | --- |\n\
         | `emberling score` | {ours:.2} | |\n\
         | pandas with ONNX Runtime | {pandas:.2} | {:.1}x |\n\
         | The same, with pyarrow for the CSV | {arrow:.2} | {:.1}x |\n",
        pandas / ours,
        arrow / ours
    ))
}
