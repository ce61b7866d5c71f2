//! The cells that say what a model makes of a row.

use std::fmt::Write;
use std::ops::Range;

use emberling::{Head, Image, Score};
use emberling_device::link::Answer;

use super::Args;
use super::lines::{push_number, push_text};

/// The columns for one of a model's heads.
pub struct AnswerColumns {
    head: Head,
    outputs: Range<usize>,
    /// Each class as a finished cell.
    labels: Vec<String>,
    threshold: Option<f32>,
    /// How many classes have a column for their probability.
    probabilities: usize,
    /// The headers.
    pub names: Vec<String>,
}

impl AnswerColumns {
    /// One for each head of `image`. `only` is the meaning of a sole head, which a board's learning changes.
    pub fn of(image: &Image, only: Head, args: &Args) -> Vec<Self> {
        let is_sole = image.heads().count() == 1;
        let columns = |named: emberling::image::NamedHead| {
            let (head, own) =
                if is_sole { (only, String::new()) } else { (named.head, format!("_{}", named.target())) };
            let classes = match head {
                Head::Binary { .. } => 2,
                Head::Classes { .. } => named.outputs.len(),
                Head::Raw | Head::Regression { .. } => 0,
            };
            let mut labels = Vec::from_iter(named.labels.iter().map(str::to_owned));
            labels.extend((labels.len()..classes).map(|class| class.to_string()));
            let probabilities = if args.probabilities { classes } else { 0 };
            let mut names = vec![format!("prediction{own}")];
            names.extend((classes > 0).then(|| format!("probability{own}")));
            names.extend(labels[..probabilities].iter().map(|label| format!("probability{own}_{label}")));
            let cell = |label: &String| {
                let mut cell = String::new();
                push_text(&mut cell, label);
                cell
            };
            let labels = labels.iter().map(cell).collect();
            Self { head, outputs: named.outputs, labels, threshold: args.threshold, probabilities, names }
        };
        image.heads().map(columns).collect()
    }

    /// Its own answer, for a model whose heads have none in common.
    pub fn answer(&self, all: &Answer, outputs: &[f32]) -> Answer {
        Answer::from(&Score::new(self.head, &outputs[self.outputs.clone()], all.flags))
    }

    /// Adds its cells, given all of the network's `outputs`. Returns the number that `--top` goes by.
    pub fn push(&self, text: &mut String, answer: &Answer, outputs: &[f32]) -> f32 {
        let logits = &outputs[self.outputs.clone()];
        let Some((class, probability)) = answer.class.zip(answer.probability) else {
            // Of several raw outputs, the prediction is which is largest.
            let largest = Head::Classes { slope: 1.0 }.class(logits).unwrap_or(0);
            let value = answer.value.unwrap_or(logits[largest]);
            if logits.len() > 1 {
                _ = write!(text, "{largest},");
            } else {
                push_number(text, value);
            }
            return value;
        };
        let class = self.threshold.map_or(class as usize, |threshold| usize::from(probability >= threshold));
        match self.labels.get(class) {
            Some(label) => text.push_str(label),
            None => _ = write!(text, "{class}"),
        }
        text.push(',');
        push_number(text, probability);
        for class in 0..self.probabilities {
            push_number(text, self.head.probability_of(logits, class).unwrap_or(f32::NAN));
        }
        probability
    }
}
