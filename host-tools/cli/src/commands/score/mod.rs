//! `emberling score`: a prediction for each row, as CSV.

mod answers;
mod flags;
mod lines;
mod rank;
mod top;

use std::io::{self, Write};
use std::iter::repeat_n;
use std::mem::take;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use emberling::learn::{Layers, Tail};
use emberling::{BatchScorer, Head, Image, Layout, Score};
use emberling_deploy::{Device, Encoded};
use emberling_device::link::Answer;
use emberling_table::{Batch, Part, Stream};

use crate::arguments::board::BoardArgs;
use crate::arguments::model::ModelArgs;
use crate::arguments::rows::DataArgs;
use crate::output::note;
use lines::{Format, Lines};
use top::Top;

#[derive(clap::Args)]
#[command(mut_arg("board", |board| board.required(false)))]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    board: Option<BoardArgs>,
    /// Write only the N rows of highest probability (for a regression, of highest prediction; of several targets, the first's), highest first
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// Predict the second class when its calibrated probability is at least P [default: the one that `train` printed]
    #[arg(long, value_name = "P", value_parser = probability)]
    threshold: Option<f32>,
    /// Add the calibrated probability of each class, as probability_<class>
    #[arg(long)]
    probabilities: bool,
    /// Add the network's raw outputs
    #[arg(long)]
    logits: bool,
    /// Threads to use [default: one for each core, up to 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

/// Past this, reading the file is the limit, and more threads only take more memory.
const MOST_THREADS: usize = 16;

fn probability(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1.0).contains(number)).ok_or("expected a probability from 0 to 1")
}

/// With huge pages, each thread's few small buffers would take 6 MB.
fn use_small_pages() {
    #[cfg(target_os = "linux")]
    // SAFETY: this sets a flag of the process, and passes no pointer.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1usize, 0usize, 0usize, 0usize);
    }
}

pub fn run(args: Args) -> Result<()> {
    use_small_pages();
    let (model, layout) = (args.model.load()?, args.board.as_ref().map_or(Layout::NATIVE, |on| on.board.layout()));
    let (mut bytes, dialect) = (args.model.precision.image(&model, layout)?, args.data.dialect_for(&model)?);
    let two_classes = matches!(bytes.image().head(), Head::Binary { .. });
    ensure!(two_classes || args.threshold.is_none(), "--threshold needs a model with two classes, and this is not one");
    let has_classes =
        bytes.image().heads().any(|named| matches!(named.head, Head::Binary { .. } | Head::Classes { .. }));
    ensure!(
        has_classes || !args.probabilities,
        "--probabilities needs a model with classes, and this predicts numbers"
    );

    let stream = Stream::open(&args.data.data, Part::Test, &dialect)?;
    let device = args.board.as_ref().map(|board| board.connect_to(&model, &mut bytes)).transpose()?;
    drop(model);
    let image = bytes.image();
    let id = image.id_column().map(|name| stream.look_up(name)).transpose()?.flatten();
    let mut head = image.head();
    if device.as_ref().is_some_and(|device| device.info().has_learned) {
        note("The board has learned, so these are the answers of its own weights.");
        head = Tail::new(&image, Layers::HEAD).map_err(|error| emberling_deploy::Error::Learning(error.into()))?.head();
    }
    let (format, device) = (Format::new(&image, head, id, &args), device.map(Mutex::new));
    let score = |batch: Batch| match &device {
        Some(device) => on_device(&mut device.lock().unwrap_or_else(PoisonError::into_inner), &format, batch),
        None => on_host(&image, &format, batch),
    };

    // The header waits for the first rows, so that a table that is refused at once leaves no output.
    let (mut out, mut header) = (crate::output::Stdout, format.header());
    let (mut top, mut rows, mut flagged) = (args.top.map(Top::new), 0, 0);
    let (empty_line, mut empty_waiting) = (format.empty_line(), 0);
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let threads = if device.is_some() { 1 } else { args.threads.map_or(cores.min(MOST_THREADS), usize::from) };
    stream.map(&image.plan(), threads, score, |lines| {
        (rows, flagged) = (rows + lines.rows, flagged + lines.flagged);
        match &mut top {
            Some(top) => lines.ranked().for_each(|(rank, line)| top.offer(rank, line)),
            None if lines.rows == 0 => {}
            None => {
                out.write_all(take(&mut header).as_bytes())?;
                repeat_n(&empty_line, take(&mut empty_waiting)).try_for_each(|line| out.write_all(line.as_bytes()))?;
                out.write_all(lines.text.as_bytes())?;
            }
        }
        empty_waiting += lines.empty_after;
        Ok(())
    })?;
    let mut out = io::BufWriter::new(out);
    std::iter::once(header)
        .chain(top.into_iter().flat_map(Top::into_lines))
        .try_for_each(|line| out.write_all(line.as_bytes()))?;
    out.flush()?;
    if flagged > 0 {
        note(format_args!("{flagged} of {rows} rows had a missing, unknown or clipped value; see the flags column"));
    }
    Ok(())
}

fn on_host(image: &Image, format: &Format, batch: Batch) -> Result<Lines> {
    let (mut lines, mut memory) = (Lines::default(), vec![0; BatchScorer::ram_bytes(image)]);
    let mut scorer = BatchScorer::new(image, &mut memory)?;
    lines.empty_after = batch.records(|record| {
        scorer.push(record.values)?;
        format.hold(&mut lines, &record);
        if scorer.is_full() {
            format.write(&mut lines, scorer.score()?.map(answered));
        }
        anyhow::Ok(())
    })?;
    format.write(&mut lines, scorer.score()?.map(answered));
    Ok(lines)
}

fn answered(score: Score<'_>) -> (Answer, &[f32]) {
    (Answer::from(&score), score.logits())
}

/// The class, the probability and the value are those that the device states.
fn on_device(device: &mut Device, format: &Format, batch: Batch) -> Result<Lines> {
    let (mut lines, mut records) = (Lines::default(), Vec::new());
    lines.empty_after = batch.records(|record| {
        records.push(Encoded::new(record.values));
        format.hold(&mut lines, &record);
        anyhow::Ok(())
    })?;
    let scores = device.score_encoded(records)?;
    format.write(&mut lines, scores.iter().map(|scored| (scored.answer, &scored.logits[..])));
    Ok(lines)
}
