//! A round of learning on a device, from a labelled table to a checkpoint.
//!
//! [`Feedback::read`] checks the rows and finds which belong together. [`Feedback::teach`] splits them, runs the round,
//! judges the candidate on any test rows before it serves, and derives a checkpoint from what serves in the end.

mod error;
mod options;
mod rows;

use emberling::Image;
use emberling::learn::{Gate, Tail};
use emberling_data::metrics::Metrics;
use emberling_data::{Recipe, SplitRule};
use emberling_deploy::Device;
use emberling_deploy::learn::{Served, Split};
use emberling_device::Refusal;
use emberling_device::learn::Report;
use emberling_model::{Checkpoint, Export, ImageBytes, Model};
use emberling_table::Table;

pub use error::Error;
pub use options::Options;
pub use rows::{LabelledRows, read_labels};

use crate::Pulled;

/// The rows on which the device must give the same bits as the host's copy of what it learned.
const COMPARED_ROWS: usize = 50;
/// ROC-AUC cannot see a boundary that has moved to the right place, so it may lose this much while accuracy gains.
const AUC_SLACK: f64 = 0.002;

/// Labelled rows for a model to learn from.
pub struct Feedback<'a> {
    model: &'a Model,
    rows: LabelledRows<'a>,
    test: Option<LabelledRows<'a>>,
    rule: SplitRule,
    /// Whether the device starts with an image that has none of the model's weights.
    is_blank: bool,
    /// What was decided about the split, in words.
    pub notes: Vec<String>,
}

/// What came of a round.
pub struct Outcome {
    /// What the device serves now.
    pub checkpoint: Checkpoint,
    /// The device's account.
    pub report: Report,
    /// The rows that trained and those that were held back.
    pub split: Split,
    /// How many layers learned.
    pub layers: usize,
    /// The RAM that this took, with the replay buffer.
    pub ram_bytes: usize,
    /// How many rows the metrics are of: the test rows, or else the held-back ones.
    pub measured_rows: usize,
    /// The serving model before the round.
    pub before: Metrics,
    /// And after it.
    pub after: Metrics,
    /// A candidate that passed the gate, but did worse on the test rows and so never served.
    pub rejected: Option<Metrics>,
}

impl<'a> Feedback<'a> {
    /// The `first` rows of `table`, and any `test` rows, for `model`, of which `image` is an export. The labels are in the
    /// column `target`, or else in the one that the model was trained on.
    pub fn read(
        model: &'a Model,
        image: &Image,
        (table, first): (&'a Table, usize),
        test: Option<&'a Table>,
        target: Option<&str>,
    ) -> Result<Self, Error> {
        let rows = LabelledRows::read(image, table, first, target)?;
        let test = test.map(|test| LabelledRows::read(image, test, test.rows(), target)).transpose()?;

        // An image has no recipe, and neither has every checkpoint.
        let target = target.unwrap_or(image.target());
        let mut recipe = match model.checkpoint().map(|checkpoint| checkpoint.provenance.recipe.as_str()) {
            None | Some("") => Recipe::for_table("".as_ref(), target),
            Some(text) => Recipe::parse("the checkpoint's recipe", text)?,
        };
        recipe.target.column = target.to_owned();
        let (plan, mut notes) = (image.plan(), Vec::new());
        let ids = Vec::from_iter(image.id_column().and_then(|name| table.find(name).ok()));
        let inputs = plan.columns().map(|column| table.find(plan.name(&column))).collect::<Result<Vec<_>, _>>()?;
        let rule = SplitRule::for_feedback(recipe, table, &rows.labelled, &inputs, &ids, &mut notes)?;
        Ok(Self { model, rows, test, rule, is_blank: false, notes })
    }

    /// An image like `image` that gives every record the same answer, for a board that is to start from scratch.
    pub fn forget_weights(&mut self, image: &Image) -> Result<ImageBytes, Error> {
        self.is_blank = true;
        let mut blank = pulled(image, &Served::new(image, &[])?)?;
        if let Some(last) = blank.network.dense_mut().last() {
            last.weights.iter_mut().chain(&mut last.biases).for_each(|parameter| *parameter = 0.0);
        }
        let export = Export { precision: image.precision(), layout: image.layout(), ..Export::default() };
        let checkpoint = blank.derive(self.rows.table, &self.rows.labelled.rows, None)?;
        Ok(checkpoint.export(&export).map_err(crate::Error::from)?)
    }

    /// Runs one round on `device`, which holds `image` or the one that the model was learned on. With `reset`, it first
    /// returns to its factory model. `progress` hears of the round as it goes.
    pub fn teach(
        &self,
        device: &mut Device,
        image: &ImageBytes,
        options: &Options,
        reset: bool,
        progress: impl FnMut(&Report),
    ) -> Result<Outcome, Error> {
        let (bytes, own_overlay) = self.prepare(device, image, reset)?;
        let (image, status) = (bytes.image(), device.learning()?);
        let (config, memory_bytes) =
            (options.config(self.rows.examples.len(), status.learned_layers)?, status.memory_bytes as usize);
        let layers = Tail::new(&image, config.layers)?.shape().layers().count();
        let sizes = Gate::LEAST_ROWS as usize..=Split::most_held_back(config, &image, memory_bytes)?;
        let parts = self.rule.hold_back(&self.rows.labelled, sizes, config.seed.into())?;
        let places =
            parts.map(|rows| Vec::from_iter(rows.iter().flat_map(|row| self.rows.labelled.rows.binary_search(row))));
        let split = Split::new(config, &image, places, memory_bytes)?;

        let held_back = self.rows.select(&split.held_back);
        let measured = self.test.as_ref().unwrap_or(&held_back);
        let before = measured.measure(&Served::new(&image, &device.pull_overlay()?)?)?;
        let (mut report, mut after, mut rejected) =
            (device.propose(&split, &self.rows.examples, progress)?, before.clone(), None);
        if report.best.passes() {
            let candidate = measured.measure(&device.pull_candidate(&image, config.layers)?)?;
            let keep = self.test.is_none() || !is_worse(&candidate, &before);
            report = device.decide(keep)?;
            if keep {
                after = candidate;
            } else {
                rejected = Some(candidate);
            }
        }

        let overlay = device.pull_overlay()?;
        let served = Served::new(&image, &overlay)?;
        let compared = || held_back.examples.iter().take(COMPARED_ROWS).map(|example| &example.record);
        if device.score_all(compared())? != served.score_all(compared())? {
            return Err(Error::Mismatch);
        }
        let checkpoint = match self.model {
            Model::Checkpoint(unchanged) if overlay == own_overlay && !self.is_blank => unchanged.clone(),
            _ => {
                // Labels that taught nothing are not trusted to calibrate either, and nor are skewed ones.
                let judged = (report.kept == Some(true) && !held_back.is_skewed(&served)?).then_some(&held_back);
                self.derive(&image, &served, judged, &after, config.seed)?
            }
        };
        let ram_bytes = split.config.ram_bytes(&image).map_err(emberling_deploy::Error::from)?;
        let measured_rows = measured.examples.len();
        Ok(Outcome { checkpoint, report, split, layers, ram_bytes, measured_rows, before, after, rejected })
    }

    /// The image that `device` learns on, and the overlay under which that is the model itself.
    fn prepare(&self, device: &mut Device, image: &ImageBytes, reset: bool) -> Result<(ImageBytes, Vec<u8>), Error> {
        if !device.info().learns {
            return Err(Error::LearningOff);
        }
        if !device.info().allows_pull {
            return Err(emberling_deploy::Error::Refused(Refusal::PullOff).into());
        }
        let learned = match self.model.checkpoint() {
            Some(checkpoint) if !device.holds(&image.image()) => device.read_back(checkpoint)?,
            _ => None,
        };
        if reset {
            device.reset()?;
        }
        let (image, overlay) = learned.map_or_else(|| (image.clone(), Vec::new()), |it| (it.image, it.overlay));
        if !device.holds(&image.image()) {
            return Err(emberling_deploy::Error::OtherModel.into());
        }
        Ok((image, overlay))
    }

    fn derive(
        &self,
        image: &Image,
        served: &Served,
        judged: Option<&LabelledRows>,
        metrics: &Metrics,
        seed: u32,
    ) -> Result<Checkpoint, Error> {
        let truth = judged.map(LabelledRows::truth);
        let judged = judged.map(|rows| rows.labelled.rows.as_slice()).zip(truth.as_ref());
        let mut derived = pulled(image, served)?.derive(self.rows.table, &self.rows.labelled.rows, judged)?;
        derived.provenance.seed = seed.into();
        derived.provenance.metrics.extend(metrics.named().into_iter().map(|(name, value)| (name.to_owned(), value)));
        if let Model::Checkpoint(parent) = self.model {
            derived.feature_names.clone_from(&parent.feature_names);
            derived.provenance.recipe.clone_from(&parent.provenance.recipe);
        }
        Ok(derived)
    }
}

/// The checkpoint of what a device serves, calibrated on `table`. Without labels there, its probabilities stay the device's.
pub fn derive(image: &Image, served: &Served, table: &Table) -> Result<Checkpoint, Error> {
    let labelled =
        table.find(image.target()).is_ok().then(|| LabelledRows::read(image, table, table.rows(), None)).transpose()?;
    let truth = labelled.as_ref().map(LabelledRows::truth);
    let judged = labelled.as_ref().map(|rows| rows.labelled.rows.as_slice()).zip(truth.as_ref());
    Ok(pulled(image, served)?.derive(table, &Vec::from_iter(0..table.rows() as u32), judged)?)
}

fn pulled<'a>(image: &Image<'a>, served: &Served) -> Result<Pulled<'a>, Error> {
    Ok(Pulled { image: *image, network: served.network()?, head: served.head() })
}

/// Whether `candidate` loses on the main metric or, with two classes, on both accuracy and log loss.
fn is_worse(candidate: &Metrics, serving: &Metrics) -> bool {
    let change = |name| candidate.get(name).zip(serving.get(name)).map_or(0.0, |(new, old)| new - old);
    let slack = if candidate.get("roc_auc").is_some() && change("accuracy") > 0.0 { AUC_SLACK } else { 0.0 };
    candidate.merit() < serving.merit() - slack || (change("accuracy") < 0.0 && change("log_loss") > 0.0)
}
