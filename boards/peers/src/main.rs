//! The harness around two other int8 kernels: a plain dense loop, and embedded-nn's fully connected layer.
//!
//! A model is an attachment of its own: whether it is for embedded-nn, and then for each layer its weights (a row for
//! each output), biases, multipliers and shifts. Every layer ends in a ReLU.

#![cfg_attr(target_os = "none", no_std, no_main)]

use core::mem::swap;

use bytemuck::{cast_slice as view, cast_slice_mut as view_mut};
use embedded_nn::{Activation, Dims, FcParams, PerChannelQuantParams, fully_connected_per_channel_s8};
use emberling_attachment::{Reader, Report};
use emberling_harness::stack::Painted;
use emberling_harness::{Memory, Rows};
use emberling_startup::Spare;

const MOST_LAYERS: usize = 16;

#[derive(Clone, Copy, Default)]
struct Layer<'a> {
    weights: &'a [i8],
    biases: &'a [i32],
    multipliers: &'a [i32],
    shifts: &'a [i32],
}

type Kernel = fn(&Layer, &[u8], &mut [u8]);

emberling_startup::main!(run);

fn run(spare: Spare) {
    emberling_harness::run(spare, |_, model, memory, rows| work(model, memory, rows).unwrap_or(Report::OutOfMemory));
}

#[inline(never)]
fn work(model: &[u8], memory: Memory, rows: &mut Rows) -> Option<Report> {
    let mut model = Reader::new(model);
    let kernel: Kernel = if model.value()? { embedded_nn } else { plain };
    let (mut layers, mut depth) = ([Layer::default(); MOST_LAYERS], 0);
    while let Some(weights) = model.blob() {
        let mut words = || model.blob().map(view);
        *layers.get_mut(depth)? =
            Layer { weights: view(weights), biases: words()?, multipliers: words()?, shifts: words()? };
        depth += 1;
    }

    let stack = Painted::below_here();
    while let Some(input) = rows.input() {
        let codes = emberling_bench_forward(kernel, &layers[..depth], input, memory.arena);
        let outputs = bytemuck::pod_align_to_mut::<u8, f32>(memory.scratch).1.get_mut(..codes.len())?;
        outputs.iter_mut().zip(codes).for_each(|(output, &code)| *output = code.into());
        rows.answer(outputs);
    }
    Some(Report::Done { stack_bytes: stack.deepest(), state_bytes: 0 })
}

#[unsafe(no_mangle)]
#[inline(never)]
fn emberling_bench_forward<'a>(kernel: Kernel, layers: &[Layer], input: &[u8], arena: &'a mut [u8]) -> &'a [u8] {
    let (mut written, mut spare) = arena.split_at_mut(arena.len() / 2);
    let mut width = None;
    for layer in layers {
        swap(&mut written, &mut spare);
        kernel(layer, width.map_or(input, |width| &spare[..width]), &mut written[..layer.biases.len()]);
        width = Some(layer.biases.len());
    }
    &written[..width.unwrap_or(0)]
}

/// What one would write first, with Emberling's arithmetic. The compiler vectorizes it where it can.
fn plain(layer: &Layer, input: &[u8], output: &mut [u8]) {
    let rows = layer.weights.chunks_exact(input.len()).zip(layer.biases).zip(layer.multipliers);
    for (output, ((row, bias), &multiplier)) in output.iter_mut().zip(rows) {
        let sum: i32 = row.iter().zip(input).map(|(&weight, &code)| i32::from(weight) * i32::from(code)).sum();
        *output = (((i64::from(sum + bias) * i64::from(multiplier)) >> 32) as i32).clamp(0, 255) as u8;
    }
}

fn embedded_nn(layer: &Layer, input: &[u8], output: &mut [u8]) {
    let (inputs, outputs) = (input.len() as i32, output.len() as i32);
    let _ = fully_connected_per_channel_s8(
        &FcParams { input_offset: 0, filter_offset: 0, output_offset: 0, activation: Activation::new(0, 127) },
        &PerChannelQuantParams::new(layer.multipliers, layer.shifts),
        &Dims::new(1, 1, 1, inputs),
        view(input),
        &Dims::new(inputs, 1, 1, outputs),
        layer.weights,
        Some(layer.biases),
        &Dims::new(1, 1, 1, outputs),
        view_mut(output),
    );
}
