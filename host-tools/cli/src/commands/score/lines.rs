//! Scores as lines of CSV that a spreadsheet opens safely.

use std::fmt::Write;

use emberling::{Head, Image, Score};
use emberling_table::Record;

use super::Args;
use super::flags::FlagNames;

/// The output for a batch of rows.
#[derive(Default)]
pub struct Lines {
    pub text: String,
    /// For each row, what `--top` ranks it by, and where its line ends.
    ends: Vec<(f32, usize)>,
    pub flagged: usize,
    /// The first cells of the rows that wait for their scores, end to end.
    keys: String,
    /// For each of those rows, where its key ends, and its flags so far.
    waiting: Vec<(usize, String)>,
}

impl Lines {
    pub fn rows(&self) -> usize {
        self.ends.len()
    }

    pub fn ranked(&self) -> impl Iterator<Item = (f32, &str)> {
        let starts = std::iter::once(0).chain(self.ends.iter().map(|(_, end)| *end));
        self.ends.iter().zip(starts).map(|(&(rank, end), start)| (rank, &self.text[start..end]))
    }
}

/// What tells the rows of the output apart.
enum Key<'a> {
    /// Their order.
    Order,
    /// Their lines in the input, when they are reordered and have no ID.
    Line,
    Id {
        name: &'a str,
        column: usize,
    },
}

/// The columns of the output.
pub struct Format<'a> {
    key: Key<'a>,
    head: Head,
    /// Each class as a finished cell.
    labels: Vec<String>,
    threshold: Option<f32>,
    logits: usize,
    flags: FlagNames<'a>,
}

impl<'a> Format<'a> {
    /// `id` is where the table has the model's ID column, if it does.
    pub fn new(image: &Image<'a>, id: Option<usize>, args: &Args) -> Self {
        let key = match image.id_column().zip(id) {
            Some((name, column)) => Key::Id { name, column },
            None if args.top.is_some() => Key::Line,
            None => Key::Order,
        };
        let cell = |label| {
            let mut cell = String::new();
            push_text(&mut cell, label);
            cell
        };
        // Outputs with no stated meaning are the whole answer.
        let logits = args.logits || (image.head() == Head::Raw && image.outputs() > 1);
        Self {
            key,
            head: image.head(),
            labels: image.labels().iter().map(cell).collect(),
            threshold: args.threshold,
            logits: if logits { image.outputs() } else { 0 },
            flags: FlagNames::new(&image.plan()),
        }
    }

    pub fn header(&self) -> String {
        let mut line = String::new();
        match self.key {
            Key::Order => {}
            Key::Line => line.push_str("line,"),
            Key::Id { name, .. } => {
                push_text(&mut line, name);
                line.push(',');
            }
        }
        line.push_str("prediction,");
        if matches!(self.head, Head::Binary { .. } | Head::Classes { .. }) {
            line.push_str("probability,");
        }
        line.extend((0..self.logits).map(|index| format!("logit{index},")));
        line + "flags\n"
    }

    /// Keeps what the line of a record needs, until its score comes.
    pub fn hold(&self, lines: &mut Lines, record: &Record) {
        match self.key {
            Key::Order => {}
            Key::Line => _ = write!(lines.keys, "{},", record.line()),
            Key::Id { column, .. } => {
                push_text(&mut lines.keys, &record.text(column));
                lines.keys.push(',');
            }
        }
        lines.waiting.push((lines.keys.len(), self.flags.of_record(record.values)));
    }

    /// Writes the lines of all records that wait, given a score for each.
    pub fn write<'s>(&self, lines: &mut Lines, scores: impl IntoIterator<Item = Score<'s>>) {
        let mut key_start = 0;
        for ((key_end, mut flags), score) in lines.waiting.drain(..).zip(scores) {
            lines.text.push_str(&lines.keys[key_start..key_end]);
            key_start = key_end;
            let rank = self.push_score(&mut lines.text, score);
            self.flags.add_clipped(&mut flags, score.flags());
            if !flags.is_empty() {
                push_text(&mut lines.text, &flags);
                lines.flagged += 1;
            }
            lines.text.push('\n');
            lines.ends.push((rank, lines.text.len()));
        }
        lines.keys.clear();
    }

    /// Adds the cells of a score, and returns what `--top` ranks it by.
    fn push_score(&self, text: &mut String, score: Score) -> f32 {
        let logits = score.logits();
        let rank = match score.class().zip(score.probability()) {
            Some((class, probability)) => {
                let class = self.threshold.map_or(class, |threshold| usize::from(probability >= threshold));
                match self.labels.get(class) {
                    Some(label) => text.push_str(label),
                    None => _ = write!(text, "{class}"),
                }
                text.push(',');
                push_number(text, probability);
                probability
            }
            None => {
                // Of several raw outputs, the prediction is which is largest.
                let largest = Head::Classes { slope: 1.0 }.class(logits).unwrap_or(0);
                let value = score.value().unwrap_or(logits[largest]);
                if logits.len() > 1 {
                    _ = write!(text, "{largest},")
                } else {
                    push_number(text, value)
                }
                value
            }
        };
        logits[..self.logits].iter().for_each(|&logit| push_number(text, logit));
        rank
    }
}

/// Adds the shortest digits that read back as the same f32, and a comma.
fn push_number(line: &mut String, number: f32) {
    line.push_str(zmij::Buffer::new().format(number));
    line.push(',');
}

/// Adds a cell that a spreadsheet shows as it stands. One that would start a formula gets an apostrophe first.
fn push_text(line: &mut String, text: &str) {
    let is_negative_number = || text.starts_with('-') && text.parse().is_ok_and(f64::is_finite);
    let formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !is_negative_number();
    // Some spreadsheets also split at semicolons and tabs, and what follows one could be a formula.
    let quoted = text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t'));
    line.extend(quoted.then_some('"'));
    line.extend(formula.then_some('\''));
    if quoted {
        line.push_str(&text.replace('"', "\"\""));
        line.push('"');
    } else {
        line.push_str(text);
    }
}
