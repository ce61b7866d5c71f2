//! Statistics that preparing data, quantizing and judging a run all need.
//!
//! ```
//! use emberling_statistics::Bulk;
//!
//! let ages = [31.0_f32, 9_999.0, 58.0, 19.0, 44.0, 23.0];
//! let bulk = Bulk::of(&mut ages.clone(), 1).unwrap();
//! assert_eq!((bulk.low, bulk.high), (23.0, 58.0));
//! assert_eq!(ages.map(|age| bulk.fences(3.0).contains(&age)), [true, false, true, true, true, true]);
//! ```

mod outliers;
pub mod sample;

pub use outliers::Bulk;

/// The mean and the population variance.
pub fn mean_and_variance(values: &[f32]) -> (f64, f64) {
    let average =
        |of: &dyn Fn(f64) -> f64| values.iter().map(|&value| of(f64::from(value))).sum::<f64>() / values.len() as f64;
    let mean = average(&|value| value);
    (mean, average(&|value| (value - mean).powi(2)))
}

/// The mean and the population standard deviation.
pub fn moments(values: &[f32]) -> (f32, f32) {
    let (mean, variance) = mean_and_variance(values);
    (mean as f32, variance.sqrt() as f32)
}
