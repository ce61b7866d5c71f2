//! Turns a finished run into its findings and its report.

/// What looks wrong with `run`.
pub fn findings(run: &crate::Run) -> Vec<crate::findings::Finding> {
    crate::findings::no_better_than_baseline(&run.metrics, &run.baseline, run.test.rows.len()).into_iter().collect()
}

/// The report of `run`.
pub fn report(_: &crate::Run, _: &[crate::findings::Finding]) -> crate::Result<String> {
    Ok(String::new())
}
