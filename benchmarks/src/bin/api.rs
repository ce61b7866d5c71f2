//! Times the runtime's Rust API on this machine, on shapes that no kernel was tuned to, and prints Markdown.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use emberling::learn::{Label, Loss, Settings, Shape, Trainer, Training};
use emberling::plan::{Column, Feature, Kind};
use emberling::{BatchScorer, Image, Layout, Plan, Scorer, Value};
use emberling_model::{Checkpoint, Dense, Export, Graph, ImageBytes};

const SHAPES: [&[usize]; 4] = [&[6, 8, 1], &[37, 101, 53, 7], &[370, 333, 100, 7], &[3_700, 333, 100, 7]];
/// Every third column is a category of these levels.
const TEXT: &str = "operating mode\0idle\0warming up\0running\0boost\0";

fn main() -> Result<()> {
    println!(
        "| Microseconds, int8 | `Image::open` | `Scorer::new` | `score` | By name | In a batch | SGD step | Adam step |"
    );
    println!("| --- |{}", " ---: |".repeat(7));
    for widths in SHAPES {
        let times = measure(widths)?.map(|time| format!(" {time:.2} |"));
        let name = Vec::from_iter(widths.iter().map(usize::to_string)).join("-");
        println!("| {name} |{}", times.concat());
    }
    Ok(())
}

fn measure(widths: &[usize]) -> Result<[f64; 7]> {
    let bytes = model(widths)?;
    let (image, mut buffer) = (bytes.image(), vec![0; BatchScorer::ram_bytes(&bytes.image())]);
    let record = |category| {
        let value = |column: usize| if column % 3 == 2 { category } else { Value::Number(noise(column).max(0.0)) };
        Vec::from_iter((0..widths[0]).map(value))
    };
    let (by_level, by_name) = (record(Value::Level(2)), record(Value::Name("running")));
    let open = microseconds(|| Ok(_ = black_box(Image::open(black_box(bytes.bytes()))?)))?;
    let new = microseconds(|| Ok(_ = black_box(Scorer::new(black_box(&image), &mut buffer)?)))?;
    let mut scorer = Scorer::new(&image, &mut buffer)?;
    let mut score = |record: &[Value]| microseconds(|| Ok(_ = black_box(scorer.score(black_box(record))?)));
    let (levels, names) = (score(&by_level)?, score(&by_name)?);
    let mut batch = BatchScorer::new(&image, &mut buffer)?;
    let together = microseconds(|| {
        (0..BatchScorer::ROWS).try_for_each(|_| batch.push(black_box(&by_level)))?;
        Ok(_ = black_box(batch.score()?.last()))
    })?;
    let (sgd, adam) = (step(widths, Settings::sgd(1e-5))?, step(widths, Settings::adam(1e-5))?);
    Ok([open, new, levels, names, together / BatchScorer::ROWS as f64, sgd, adam])
}

fn step(widths: &[usize], settings: Settings) -> Result<f64> {
    let loss = if widths.ends_with(&[1]) { Loss::Binary { positive_weight: 1.0 } } else { Loss::CrossEntropy };
    let training = Training { shape: Shape::new(widths).expect("the shapes are shallow"), loss, settings };
    let (mut buffer, inputs) = (vec![0; training.ram_bytes()], Vec::from_iter((0..2 * widths[0]).map(noise)));
    let mut trainer = Trainer::new(&training, &mut buffer)?;
    trainer.randomize(0);
    let mut rows = inputs.chunks(widths[0]).zip([0, 1].map(Label::Class)).cycle();
    microseconds(|| rows.by_ref().take(1).try_for_each(|(row, label)| Ok(_ = black_box(trainer.step(row, label)?))))
}

fn model(widths: &[usize]) -> Result<ImageBytes> {
    let number = Column { kind: Kind::Number, size: 0, fill: 0.0, text_start: 0, text_end: 15 };
    let category = Column { kind: Kind::Category, size: 4, text_end: TEXT.len() as u32, ..number };
    let columns = Vec::from_iter([number, number, category].iter().cycle().take(widths[0]).map(Column::to_bytes));
    let feature = |slot| Feature { slot, low: 0.0, high: 3.0, mean: 0.0, scale: 1.0, origin: 0.0, gain: 85.0 };
    let features = Vec::from_iter((0..widths[0] as u16).map(|slot| feature(slot).to_bytes()));
    let plan = Plan::new(TEXT.as_bytes(), &columns, &[], &[], &features)?;
    let layer = |&[inputs, outputs]: &[usize; 2]| {
        let weights = (0..inputs * outputs).map(|index| noise(index) / (inputs as f32).sqrt()).collect();
        Dense { inputs, weights, biases: vec![0.0; outputs], norm: None }
    };
    let network = Graph::perceptron(widths.array_windows().map(layer));
    let rows = Vec::from_iter((0..64 * widths[0]).map(|index| 3.0 * noise(index + 7).max(0.0)));
    let checkpoint = Checkpoint::new(network, &plan, &rows);
    Ok(checkpoint.export(&Export { layout: Layout::NATIVE, ..Export::default() })?)
}

/// From -1 to 1, with no pattern that a layer's width keeps step with.
fn noise(index: usize) -> f32 {
    let spread = (index as u32 + 1).wrapping_mul(0x9e37_79b9);
    (spread ^ spread >> 15).wrapping_mul(0x85eb_ca6b) as i32 as f32 / i32::MAX as f32
}

/// The mean time of a call in the fastest of five rounds, each long enough for the clock.
fn microseconds(mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut round = |calls: u32| {
        let start = Instant::now();
        (0..calls).try_for_each(|_| call()).map(|()| start.elapsed())
    };
    let mut calls = 1;
    while round(calls)? < Duration::from_millis(2) {
        calls *= 2;
    }
    let fastest = (0..5).try_fold(Duration::MAX, |fastest, _| round(calls).map(|time| time.min(fastest)))?;
    Ok(fastest.as_secs_f64() * 1e6 / f64::from(calls))
}
