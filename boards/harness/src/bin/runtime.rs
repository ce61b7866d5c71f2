//! The harness around Emberling's runtime. Each measured function is one call of the public API.

#![cfg_attr(target_os = "none", no_std, no_main)]

use core::hint::black_box;

use emberling::{Error, Image, Score, Scorer, Value};
use emberling_attachment::{Job, Report, Task};
use emberling_harness::stack::Painted;
use emberling_harness::{Memory, Rows};
use emberling_startup::Spare;

emberling_startup::main!(run);

fn run(spare: Spare) {
    emberling_harness::run(spare, |job, model, memory, rows| {
        work(job, model, memory, rows).unwrap_or_else(Report::Refused)
    });
}

#[inline(never)]
fn work(job: &Job, model: &'static [u8], memory: Memory, rows: &mut Rows) -> Result<Report, Error> {
    let stack = Painted::below_here();
    let image = emberling_bench_open(model)?;
    let mut scorer = emberling_bench_prepare(&image, memory.arena)?;
    while let Some(input) = rows.input() {
        match job.task {
            Task::Codes => rows.answer(emberling_bench_forward(&mut scorer, Input::Codes(input))?),
            Task::Features => {
                // SAFETY: any bits are an f32.
                let (_, features, _) = unsafe { input.align_to() };
                rows.answer(emberling_bench_forward(&mut scorer, Input::Features(features))?);
            }
            Task::Step => return Err(Error::WrongMagic),
            Task::Record => {
                let Some(record) = decode(input, memory.scratch) else { return Ok(Report::OutOfMemory) };
                rows.answer(emberling_bench_score(&mut scorer, record)?.logits());
            }
        }
    }
    let state_bytes = (size_of_val(&image) + size_of_val(&scorer)) as u32;
    Ok(Report::Done { stack_bytes: stack.deepest(), state_bytes })
}

/// The values of a record, laid out in `scratch` as a user's firmware would hold them.
#[inline(never)]
fn decode<'a>(mut input: &'static [u8], scratch: &'a mut [u8]) -> Option<&'a [Value<'static>]> {
    // SAFETY: any bits are a `MaybeUninit`.
    let (_, slots, _) = unsafe { scratch.align_to_mut::<core::mem::MaybeUninit<Value>>() };
    let mut count = 0;
    while !input.is_empty() {
        let (value, rest) = postcard::take_from_bytes(input).ok()?;
        slots.get_mut(count)?.write(value);
        (input, count) = (rest, count + 1);
    }
    // SAFETY: the first `count` slots were just written.
    Some(unsafe { slots.get(..count)?.assume_init_ref() })
}

enum Input<'a> {
    Codes(&'a [u8]),
    Features(&'a [f32]),
}

#[unsafe(no_mangle)]
#[inline(never)]
fn emberling_bench_open(model: &[u8]) -> Result<Image<'_>, Error> {
    Image::open(model)
}

#[unsafe(no_mangle)]
#[inline(never)]
fn emberling_bench_prepare<'a>(image: &'a Image<'a>, arena: &'a mut [u8]) -> Result<Scorer<'a>, Error> {
    Scorer::new(image, arena)
}

#[unsafe(no_mangle)]
#[inline(never)]
fn emberling_bench_forward<'a>(scorer: &'a mut Scorer, input: Input) -> Result<&'a [f32], Error> {
    match input {
        Input::Codes(codes) => scorer.forward_codes(codes),
        Input::Features(features) => scorer.forward_features(features),
    }
}

#[unsafe(no_mangle)]
#[inline(never)]
fn emberling_bench_score<'a>(scorer: &'a mut Scorer, record: &[Value]) -> Result<Score<'a>, Error> {
    // Keeps the flags from being optimized away, which a user would read.
    black_box(scorer.score(record))
}
