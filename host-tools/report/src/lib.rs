//! The report of a training run: one HTML file with no scripts, which loads nothing.
//!
//! ```
//! use emberling::Head;
//! use emberling_data::Targets;
//! use emberling_report::Report;
//!
//! let head = Head::Binary { threshold: 0.0, slope: 1.0, offset: 0.0 };
//! let mut report = Report::new("fault", head, vec![2.0, -1.0, 0.5], Targets::Binary(vec![1, 0, 0]));
//! report.classes = vec!["healthy".into(), "<faulty>".into()];
//! let page = report.render()?;
//! assert!(page.contains("ROC-AUC") && page.contains("&lt;faulty&gt;"));
//! # Ok::<(), emberling_report::Error>(())
//! ```
//!
//! Rust works out numbers and coordinates. All markup, the SVG too, is in the templates, which escape every value.

mod axis;
mod chart;
mod content;
mod sections;

use minijinja::value::{Serde, Value};
use minijinja::{Environment, UndefinedBehavior};

pub use content::{Baseline, Finding, Importance, ImportanceMap, Quantization, Report, Search, Trial};

/// Why a report could not be made.
#[derive(Debug, thiserror::Error)]
#[error("cannot fill in the report: {0}")]
pub struct Error(#[from] minijinja::Error);

impl Report {
    /// The whole page.
    pub fn render(&self) -> Result<String, Error> {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.add_template("page.html", include_str!("../templates/page.html"))?;
        templates.add_template("figures.html", include_str!("../templates/figures.html"))?;
        templates.add_template("style.css", include_str!("../templates/style.css"))?;
        Ok(templates.get_template("page.html")?.render(Value::from(Serde(&sections::Page::new(self))))?)
    }
}
