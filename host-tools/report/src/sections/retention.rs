//! What acting on the highest-ranked rows would bring.

use emberling_data::metrics::{Ranking, figure};
use serde::Serialize;

use super::{percent, whole};
use crate::Report;
use crate::axis::Axis;
use crate::chart::{Chart, Ink, Plot};

#[derive(Serialize)]
pub struct Retention {
    positive: String,
    charts: Vec<Chart>,
    advice: Option<Advice>,
}

#[derive(Serialize)]
struct Advice {
    offer: String,
    success: String,
    loss: String,
    /// The probability above which an offer pays, unless none does.
    break_even: Option<String>,
    targeted: String,
    share: String,
    profit: String,
    profit_from_all: String,
}

impl Retention {
    pub fn new(report: &Report, ranking: &Ranking) -> Self {
        let (positives, negatives) = ranking.totals();
        let rows = positives + negatives;
        let by_rows = |value: &dyn Fn(usize, usize) -> f64| -> Vec<(f64, f64)> {
            ranking.steps().iter().map(|&(hits, misses)| ((hits + misses) as f64, value(hits, hits + misses))).collect()
        };
        let targeted = || Axis::counting("test rows targeted, the likeliest first", 0, rows);
        let gains = Plot::new(targeted(), Axis::shares("share of positive rows reached"))
            .line("in random order", Ink::Guide, &[(0.0, 0.0), (rows as f64, 1.0)])
            .line("network", Ink::Main, &by_rows(&|hits, _| hits as f64 / positives as f64))
            .titled("Reach", "How many of the positive rows a list of a given length holds.");
        let mut retention = Self { positive: report.class_name(1), charts: vec![gains], advice: None };
        let Some(costs) = report.costs else { return retention };
        let (offer, success, loss) = (costs.offer_cost, costs.success_rate, costs.customer_value);

        let profit = |hits: usize, offers: usize| hits as f64 * success * loss - offers as f64 * offer;
        // The cut follows from the costs alone. The curve's peak would be a choice made on test rows, and flatter.
        let break_even = offer / (success * loss);
        let pays =
            |logit: &&f32| report.head.probability(&[**logit]).is_some_and(|chance| f64::from(chance) > break_even);
        let offers = report.outputs.iter().filter(pays).count();
        let curve = by_rows(&profit);
        let chosen = curve.iter().copied().find(|point| point.0 >= offers as f64).unwrap_or_default();
        let chart = Plot::new(targeted(), Axis::covering("profit", curve.iter().map(|point| point.1)))
            .line("in random order", Ink::Guide, &[(0.0, 0.0), (rows as f64, profit(positives, rows))])
            .line("network", Ink::Main, &curve)
            .mark("last offer that should pay", chosen)
            .titled("Profit", "Losses prevented, less the cost of all offers made.");
        retention.charts.insert(0, chart);
        retention.advice = Some(Advice {
            offer: amount(offer),
            success: format!("{:.0}%", 100.0 * success),
            loss: amount(loss),
            break_even: (break_even < 1.0).then(|| format!("{break_even:.3}")),
            targeted: whole(chosen.0),
            share: percent(chosen.0 / rows as f64),
            profit: amount(chosen.1),
            profit_from_all: amount(profit(positives, rows)),
        });
        retention
    }
}

fn amount(value: f64) -> String {
    if value.abs() >= 100.0 || value.fract() == 0.0 { whole(value) } else { figure(value) }
}
