//! The harness around Emberling's trainer.
//!
//! The model is the postcard of a `Training`, then the parameters. A row is its inputs, then the postcard of its label,
//! whether it ends its batch, and whether it is the last. The answer is the loss, or after the last row the parameters.

#![cfg_attr(target_os = "none", no_std, no_main)]

use emberling::learn::{Error, Label, Trainer, Training};
use emberling_attachment::Report;
use emberling_harness::Rows;
use emberling_harness::stack::Painted;
use emberling_startup::Spare;

emberling_startup::main!(run);

fn run(spare: Spare) {
    let malformed = || Report::Refused(emberling::Error::MalformedImage);
    emberling_harness::run(spare, |_, model, memory, rows| work(model, memory.arena, rows).unwrap_or_else(malformed));
}

#[inline(never)]
fn work(model: &[u8], arena: &mut [u8], rows: &mut Rows) -> Option<Report> {
    let (training, parameters) = postcard::take_from_bytes::<Training>(model).ok()?;
    let mut trainer = Trainer::new(&training, arena).ok()?;
    let parameters = parameters.as_chunks().0.iter().copied().map(f32::from_le_bytes);
    trainer.parameters_mut().iter_mut().zip(parameters).for_each(|(place, parameter)| *place = parameter);
    let stack = Painted::below_here();
    while let Some(row) = rows.input() {
        let (inputs, rest) = row.split_at_checked(size_of::<f32>() * training.shape.inputs())?;
        let (label, ends_batch, is_last) = postcard::from_bytes::<(Label, bool, bool)>(rest).ok()?;
        // SAFETY: any bits are an f32.
        let loss = emberling_bench_step(&mut trainer, unsafe { inputs.align_to() }.1, label).ok();
        if ends_batch {
            trainer.finish_batch();
        }
        rows.answer(if is_last { trainer.parameters() } else { loss.as_slice() });
    }
    Some(Report::Done { stack_bytes: stack.deepest(), state_bytes: size_of_val(&trainer) as u32 })
}

#[unsafe(no_mangle)]
#[inline(never)]
fn emberling_bench_step(trainer: &mut Trainer, inputs: &[f32], label: Label) -> Result<f32, Error> {
    trainer.step(inputs, label)
}
