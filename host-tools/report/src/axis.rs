//! A chart's scale and its ticks.

/// Maps values to 0 at one end and 1 at the other.
pub struct Axis {
    pub title: String,
    pub low: f64,
    pub high: f64,
    pub ticks: Vec<(f64, String)>,
    logarithmic: bool,
}

impl Axis {
    /// From the round number below the finite `values` to the one above them.
    pub fn covering(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(values);
        let step = round_step(high - low);
        Self::linear(title, (low / step + 1e-9).floor() * step, (high / step - 1e-9).ceil() * step, step)
    }

    /// From `first` to `last`, with ticks on whole numbers.
    pub fn counting(title: &str, first: usize, last: usize) -> Self {
        let (low, high) = (first as f64, last.max(first + 1) as f64);
        Self::linear(title, low, high, round_step(high - low).max(1.0))
    }

    /// From 0% to 100%.
    pub fn shares(title: &str) -> Self {
        Self::covering(title, [0.0, 1.0]).in_percent()
    }

    /// Logarithmic where positive values span more than a factor of 30, as a linear axis would hide the small ones.
    pub fn magnitudes(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(values);
        if low <= 0.0 || high < 30.0 * low {
            return Self::covering(title, [low, high]);
        }
        let (first, last) = (low.log10().floor() as i32, high.log10().ceil() as i32);
        let powers = (first..=last).step_by((last - first) as usize / 6 + 1);
        let ticks = powers.map(|power| 10_f64.powi(power)).map(|value| (value, label(value, value))).collect();
        let title = format!("{title} (log scale)");
        Self { title, low: 10_f64.powi(first), high: 10_f64.powi(last), ticks, logarithmic: true }
    }

    /// Labels shares as percentages.
    pub fn in_percent(mut self) -> Self {
        let step = round_step(self.high - self.low);
        self.ticks.iter_mut().for_each(|(value, text)| *text = label(*value * 100.0, step * 100.0) + "%");
        self
    }

    pub fn position(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.logarithmic { value.ln() } else { value };
        (scaled(value) - scaled(self.low)) / (scaled(self.high) - scaled(self.low))
    }

    fn linear(title: &str, low: f64, high: f64, step: f64) -> Self {
        let multiples = (low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64;
        let ticks = multiples.map(|multiple| multiple as f64 * step).map(|value| (value, label(value, step))).collect();
        Self { title: title.to_owned(), low, high, ticks, logarithmic: false }
    }
}

/// The least and the greatest finite value, moved apart if they are about equal.
fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.is_finite());
    let (low, high) = finite.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    if low > high || (low == 0.0 && high == 0.0) {
        (0.0, 1.0)
    } else if high - low <= 1e-9 * high.abs() {
        (low - 0.1 * low.abs(), high + 0.1 * high.abs())
    } else {
        (low, high)
    }
}

/// The least of 1, 2 and 5 times a power of ten that covers `span` in five and a half steps.
fn round_step(span: f64) -> f64 {
    let least = span / 5.5;
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power).find(|&step| step >= least).unwrap_or(10.0 * power)
}

/// `value` with just the digits that tell it from its neighbours, `step` away.
fn label(value: f64, step: f64) -> String {
    let power = |value: f64| (value.abs().log10() + 1e-9).floor();
    match step {
        _ if value == 0.0 => "0".to_owned(),
        ..0.99e-4 | 1e9.. => format!("{value:.*e}", (power(value) - power(step)).max(0.0) as usize).replace(".0e", "e"),
        1e6.. => format!("{:.0}M", value / 1e6),
        1e3.. => format!("{:.0}k", value / 1e3),
        _ => format!("{value:.*}", (-power(step)).max(0.0) as usize),
    }
}

#[cfg(test)]
mod tests {
    use super::Axis;

    fn labels(axis: Axis) -> String {
        axis.ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round_and_distinct() {
        assert_eq!(labels(Axis::covering("", [0.58, 0.81, f64::NAN])), "0.55 0.60 0.65 0.70 0.75 0.80 0.85");
        assert_eq!(labels(Axis::covering("", [-12e3, 61e3])), "-20k 0 20k 40k 60k 80k");
        assert_eq!(labels(Axis::covering("", [0.0, 1e-4])), "0 2e-5 4e-5 6e-5 8e-5 1e-4");
        assert_eq!(labels(Axis::counting("", 1, 3)), "1 2 3");
        assert_eq!(labels(Axis::shares("")), "0% 20% 40% 60% 80% 100%");
        assert_eq!(labels(Axis::magnitudes("", [0.02, 5.0])), "0.01 0.1 1 10");
    }

    #[test]
    fn every_finite_value_lies_on_its_axis() {
        let awkward = [0.0, -1.0, 1.0, 1.000_000_1, 1e-30, 3e38, -3e38, 16_777_216.0];
        for (a, b) in awkward.into_iter().flat_map(|a| awkward.map(|b| (a, b))) {
            for axis in [Axis::covering("", [a, b]), Axis::magnitudes("", [a, b])] {
                assert!((2..=9).contains(&axis.ticks.len()), "{a} {b}");
                assert!([a, b].iter().all(|&value| (-1e-6..1.000_001).contains(&axis.position(value))), "{a} {b}");
            }
        }
    }
}
