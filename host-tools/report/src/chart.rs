//! The geometry of a chart, which `figures.html` draws.

use serde::Serialize;

use crate::axis::Axis;

/// The plotting area, in the SVG's units.
const WIDTH: f64 = 380.0;
const HEIGHT: f64 = 220.0;

/// Points that are closer than this add bytes and nothing to see.
const FINEST_LINE: f64 = 0.7;
const MOST_DOTS: usize = 2_000;

/// The role of a series, which the style sheet turns into a colour.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ink {
    Main,
    Second,
    Guide,
}

/// Two axes and what is drawn between them.
pub struct Plot {
    x: Axis,
    y: Axis,
    series: Vec<Series>,
    mark: Option<Mark>,
}

#[derive(Serialize)]
pub struct Chart {
    title: &'static str,
    caption: String,
    width: f64,
    height: f64,
    x_title: String,
    y_title: String,
    x_ticks: Vec<(f64, String)>,
    y_ticks: Vec<(f64, String)>,
    series: Vec<Series>,
    mark: Option<Mark>,
}

#[derive(Serialize)]
struct Series {
    name: &'static str,
    ink: Ink,
    shape: &'static str,
    path: String,
}

#[derive(Serialize)]
struct Mark {
    x: f64,
    y: f64,
    label: String,
}

impl Plot {
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, series: Vec::new(), mark: None }
    }

    /// Joins the points. An empty `name` stays out of the legend.
    pub fn line(mut self, name: &'static str, ink: Ink, points: &[(f64, f64)]) -> Self {
        let mut places: Vec<(f64, f64)> = points.iter().filter_map(|&point| self.place(point)).collect();
        let last = places.last().copied();
        places.dedup_by(|next, kept| (next.0 - kept.0).hypot(next.1 - kept.1) < FINEST_LINE);
        places.extend(last);
        let path =
            places.iter().enumerate().map(|(index, (x, y))| format!("{}{x} {y}", if index == 0 { 'M' } else { 'L' }));
        self.series.push(Series { name, ink, shape: "line", path: path.collect() });
        self
    }

    /// A dot for each point, or for an even sample of very many.
    pub fn dots(mut self, points: &[(f64, f64)]) -> Self {
        let sample = points.iter().step_by(points.len().div_ceil(MOST_DOTS).max(1));
        let path = sample.filter_map(|&point| self.place(point)).map(|(x, y)| format!("M{x} {y}h0")).collect();
        self.series.push(Series {
            name: "",
            ink: Ink::Main,
            shape: if points.len() > 40 { "cloud" } else { "dots" },
            path,
        });
        self
    }

    /// The line on which both values are equal.
    pub fn diagonal(self, name: &'static str) -> Self {
        let ends = [self.x.low, self.x.high].map(|value| (value, value));
        self.line(name, Ink::Guide, &ends)
    }

    /// A horizontal line.
    pub fn level(self, name: &'static str, y: f64) -> Self {
        let ends = [(self.x.low, y), (self.x.high, y)];
        self.line(name, Ink::Guide, &ends)
    }

    /// Rings one point.
    pub fn mark(mut self, label: impl Into<String>, point: (f64, f64)) -> Self {
        self.mark = self.place(point).map(|(x, y)| Mark { x, y, label: label.into() });
        self
    }

    pub fn titled(self, title: &'static str, caption: impl Into<String>) -> Chart {
        let Self { x, y, series, mark } = self;
        Chart {
            title,
            caption: caption.into(),
            width: WIDTH,
            height: HEIGHT,
            x_ticks: x.ticks.iter().map(|(value, text)| (across(&x, *value), text.clone())).collect(),
            y_ticks: y.ticks.iter().map(|(value, text)| (down(&y, *value), text.clone())).collect(),
            x_title: x.title,
            y_title: y.title,
            series,
            mark,
        }
    }

    fn place(&self, (x, y): (f64, f64)) -> Option<(f64, f64)> {
        Some((across(&self.x, x), down(&self.y, y))).filter(|(x, y)| x.is_finite() && y.is_finite())
    }
}

fn across(axis: &Axis, value: f64) -> f64 {
    (axis.position(value) * WIDTH * 10.0).round() / 10.0
}

fn down(axis: &Axis, value: f64) -> f64 {
    ((1.0 - axis.position(value)) * HEIGHT * 10.0).round() / 10.0
}
