//! Scores as lines of CSV that a spreadsheet opens safely.

use std::fmt::Write;

use emberling::{Head, Image};
use emberling_device::link::Answer;
use emberling_table::Record;

use super::Args;
use super::answers::AnswerColumns;
use super::flags::FlagNames;
use super::rank::Rank;

/// The output for a batch of rows.
#[derive(Default)]
pub struct Lines {
    pub text: String,
    /// With `--top`, each row's rank and where its line ends.
    ends: Vec<(Rank, usize)>,
    pub rows: usize,
    pub flagged: usize,
    /// The empty records after the last row. They get their lines only if a later batch has a row.
    pub empty_after: usize,
    /// What precedes the scores of the rows that wait, end to end: a key, or the lines of empty records.
    keys: String,
    /// For each of those rows, where its key ends, and its flags so far.
    waiting: Vec<(usize, String)>,
}

impl Lines {
    pub fn ranked(&self) -> impl Iterator<Item = (Rank, &str)> {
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
    answers: Vec<AnswerColumns>,
    logits: usize,
    ranks: bool,
    flags: FlagNames<'a>,
}

impl<'a> Format<'a> {
    /// `head` is the image's, unless a board has learned. `id` is where the table has the model's ID column, if it does.
    pub fn new(image: &Image<'a>, head: Head, id: Option<usize>, args: &Args) -> Self {
        let key = match image.id_column().zip(id) {
            Some((name, column)) => Key::Id { name, column },
            None if args.top.is_some() => Key::Line,
            None => Key::Order,
        };
        // Outputs with no stated meaning are the whole answer.
        let logits = args.logits || image.heads().any(|named| named.head == Head::Raw && named.outputs.len() > 1);
        Self {
            key,
            head,
            answers: AnswerColumns::of(image, head, args),
            logits: if logits { image.outputs() } else { 0 },
            ranks: args.top.is_some(),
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
        for name in self.answer_names() {
            push_text(&mut line, name);
            line.push(',');
        }
        line.extend((0..self.logits).map(|index| format!("logit{index},")));
        line + "flags\n"
    }

    fn answer_names(&self) -> impl Iterator<Item = &String> {
        self.answers.iter().flat_map(|columns| &columns.names)
    }

    /// The line of a record without any value. It is needed only where a line is matched to its row by order.
    pub fn empty_line(&self) -> String {
        match self.key {
            Key::Order => ",".repeat(self.answer_names().count() + self.logits) + "empty\n",
            Key::Line | Key::Id { .. } => String::new(),
        }
    }

    /// Keeps what the line of a record needs, until its score comes.
    pub fn hold(&self, lines: &mut Lines, record: &Record) {
        match self.key {
            Key::Order if record.empty_before == 0 => {}
            Key::Order => lines.keys.push_str(&self.empty_line().repeat(record.empty_before)),
            Key::Line => _ = write!(lines.keys, "{},", record.line()),
            Key::Id { column, .. } => {
                push_text(&mut lines.keys, &record.text(column));
                lines.keys.push(',');
            }
        }
        lines.waiting.push((lines.keys.len(), self.flags.of_record(record.values)));
    }

    /// Writes the lines of all records that wait, given an answer and the outputs for each.
    pub fn write<'s>(&self, lines: &mut Lines, scores: impl IntoIterator<Item = (Answer, &'s [f32])>) {
        let mut key_start = 0;
        for ((key_end, mut flags), (answer, logits)) in lines.waiting.drain(..).zip(scores) {
            lines.text.push_str(&lines.keys[key_start..key_end]);
            key_start = key_end;
            let shown = self.push_score(&mut lines.text, &answer, logits);
            self.flags.add_clipped(&mut flags, answer.flags);
            if !flags.is_empty() {
                push_text(&mut lines.text, &flags);
                lines.flagged += 1;
            }
            lines.text.push('\n');
            lines.rows += 1;
            if self.ranks {
                lines.ends.push((Rank::new(shown, self.head, logits), lines.text.len()));
            }
        }
        lines.keys.clear();
    }

    /// Adds the cells of a score, and returns the number that `--top` goes by.
    fn push_score(&self, text: &mut String, answer: &Answer, logits: &[f32]) -> f32 {
        let shown = match &self.answers[..] {
            [only] => only.push(text, answer, logits),
            several => {
                let shown = several.iter().map(|columns| columns.push(text, &columns.answer(answer, logits), logits));
                shown.reduce(|first, _| first).unwrap_or(f32::NAN)
            }
        };
        logits[..self.logits].iter().for_each(|&logit| push_number(text, logit));
        shown
    }
}

/// Adds the shortest digits that read back as the same f32, and a comma.
pub fn push_number(line: &mut String, number: f32) {
    line.push_str(zmij::Buffer::new().format(number));
    line.push(',');
}

/// Adds a cell that a spreadsheet shows as it stands. One that would start a formula gets an apostrophe first.
pub fn push_text(line: &mut String, text: &str) {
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
