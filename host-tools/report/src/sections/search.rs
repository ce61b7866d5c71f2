//! What a search for a model within a budget tried.

use emberling_data::metrics::title;

use crate::axis::Axis;
use crate::chart::{Chart, Plot};
use crate::{Search, Trial};

pub fn charts(search: &Search) -> Vec<Chart> {
    let Search { trials, chosen } = search;
    let against = |axis: &str, cost: &dyn Fn(&Trial) -> Option<u64>| {
        let point = |trial: &Trial| Some((cost(trial)? as f64, trial.metric.1));
        let points: Vec<_> = trials.iter().filter_map(point).collect();
        let x = Axis::magnitudes(axis, points.iter().map(|point| point.0));
        let y = Axis::covering(title(chosen.metric.0), points.iter().map(|point| point.1));
        Some(Plot::new(x, y).dots(&points).mark("chosen", point(chosen)?))
    };
    let size = against("bytes of image", &|trial| Some(trial.image_bytes));
    let size = size.map(|plot| plot.titled("Against size", format!("Chosen: {}.", chosen.name)));
    let time =
        chosen.worst_case.as_ref().and_then(|(_, unit)| against(unit, &|trial| Some(trial.worst_case.as_ref()?.0)));
    let time =
        time.map(|plot| plot.titled("Against time", "The worst case from a raw record on this board, as estimated."));
    size.into_iter().chain(time).collect()
}
