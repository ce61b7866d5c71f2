//! Removes the channels that cannot change any output. No bit of a result changes.
//!
//! 1. Going forward, the range of each input channel bounds each filter's sum, and so its code. A filter with only one
//!    possible code loses its weights.
//! 2. Going backward, a plain convolution drops each input channel that is constant, which goes into its biases, or that all
//!    its weights ignore. The convolution that makes the channel drops it too, and so do depthwise ones between the two.

use emberling::image::Rescale;

use crate::image::{Body, FilterTensors, Program};

/// Kernels are quickest with a multiple of this many channels, so some dead ones may stay.
const BLOCK: usize = 4;

/// The lowest and the highest code of each channel.
type Ranges = Vec<[u8; 2]>;

pub(super) fn remove(mut program: Program) -> Program {
    // For each tensor, and for what each step reads with its padding. They are empty where nothing is known.
    let (mut tensors, mut read): (Vec<Ranges>, Vec<Ranges>) = (vec![Vec::new()], Vec::new());
    for step in &mut program.steps {
        let (inputs, outputs) = match &mut step.body {
            Body::Filters(filters) => {
                let inputs = input_ranges(filters, &tensors[step.source]);
                let outputs = silence(filters, &inputs);
                (inputs, outputs)
            }
            _ => Default::default(),
        };
        read.push(inputs);
        tensors.push(outputs);
    }
    for (last, ranges) in read.iter().enumerate().rev() {
        let Some(chain) = chain(&program, last) else { continue };
        let Body::Filters(reader) = &mut program.steps[last].body else { continue };
        let kept = drop_inputs(reader, ranges);
        for index in chain {
            if let Body::Filters(maker) = &mut program.steps[index].body {
                keep_filters(maker, &kept);
            }
        }
    }
    program
}

fn input_ranges(filters: &FilterTensors, known: &Ranges) -> Ranges {
    let is_padded = [filters.geometry.down, filters.geometry.across]
        .iter()
        .any(|axis| axis.before > 0 || axis.start(axis.output - 1) + axis.reach() as isize > axis.input as isize);
    let known = if known.len() == filters.geometry.channels {
        known.clone()
    } else {
        vec![[0, 255]; filters.geometry.channels]
    };
    let padded = |[low, high]: [u8; 2]| {
        if is_padded { [low.min(filters.padding), high.max(filters.padding)] } else { [low, high] }
    };
    known.into_iter().map(padded).collect()
}

/// Gives the range of each filter's code, and takes the weights from those that have only one.
fn silence(filters: &mut FilterTensors, inputs: &Ranges) -> Ranges {
    let (width, count, zero, [low, high]) = (filters.width(), filters.biases.len(), filters.grid.zero, filters.bounds);
    let range = |filter: usize| {
        let (rescale, sums) = (filters.rescales[filter], filters.sum_range(filter, inputs));
        let shifted = sums.map(|sum| i32::try_from(sum << rescale.exponent.max(0)));
        let [Ok(_), Ok(_)] = shifted else { return [low, high] };
        let range = sums.map(|sum| rescale.code(sum as i32, zero).clamp(low, high));
        if range[0] == range[1] {
            filters.weights[filter * width..][..width].fill(0);
            filters.biases[filter] = 4 * (i32::from(range[0]) - i32::from(zero));
            filters.rescales[filter] = Rescale { multiplier: 1 << 30, exponent: -1 };
        }
        range
    };
    (0..count).map(range).collect()
}

/// The steps that make the channels which step `last` reads, if it is a plain convolution and nothing else needs them. A
/// fully connected layer keeps its inputs, as it may learn to use them.
fn chain(program: &Program, last: usize) -> Option<Vec<usize>> {
    let filters =
        |index: usize| if let Body::Filters(filters) = &program.steps[index].body { Some(filters) } else { None };
    let channels = filters(last)
        .filter(|reader| !reader.is_depthwise && reader.geometry.inputs() > reader.geometry.channels)?
        .geometry
        .channels;
    let (mut chain, mut tensor) = (Vec::new(), program.steps[last].source);
    loop {
        let index = tensor.checked_sub(1).filter(|_| program.readers(tensor).count() == 1)?;
        let maker = filters(index).filter(|maker| maker.geometry.filters == channels)?;
        chain.push(index);
        if !maker.is_depthwise {
            return Some(chain);
        }
        tensor = (maker.geometry.channels == channels).then_some(program.steps[index].source)?;
    }
}

/// Says for each input channel whether it stays.
fn drop_inputs(reader: &mut FilterTensors, ranges: &Ranges) -> Vec<bool> {
    let (channels, width) = (reader.geometry.channels, reader.width());
    let is_read = |channel: usize| reader.weights.iter().skip(channel).step_by(channels).any(|&weight| weight != 0);
    let mut kept =
        Vec::from_iter((0..channels).map(|channel| ranges[channel][0] < ranges[channel][1] && is_read(channel)));
    let alive = kept.iter().filter(|&&is_kept| is_kept).count();
    kept.iter_mut()
        .filter(|is_kept| !**is_kept)
        .take(alive.max(1).next_multiple_of(BLOCK) - alive)
        .for_each(|it| *it = true);
    for (row, bias) in reader.weights.chunks(width).zip(&mut reader.biases) {
        let dropped = row.iter().zip(kept.iter().zip(ranges).cycle()).filter(|(_, (is_kept, _))| !**is_kept);
        *bias =
            dropped.fold(*bias, |sum, (&weight, (_, range))| sum.wrapping_add(i32::from(weight) * i32::from(range[0])));
    }
    retain(&mut reader.weights, &kept, 1);
    reader.geometry.channels = kept.iter().filter(|&&is_kept| is_kept).count();
    kept
}

fn keep_filters(maker: &mut FilterTensors, kept: &[bool]) {
    let width = maker.width();
    retain(&mut maker.weights, kept, width);
    retain(&mut maker.biases, kept, 1);
    retain(&mut maker.rescales, kept, 1);
    maker.geometry.filters = maker.biases.len();
    if maker.is_depthwise {
        maker.geometry.channels = maker.biases.len();
    }
}

/// Keeps or drops runs of `length` values, going round `kept`.
fn retain<T: Copy>(values: &mut Vec<T>, kept: &[bool], length: usize) {
    *values =
        values.chunks(length).zip(kept.iter().cycle()).filter(|run| *run.1).flat_map(|run| run.0).copied().collect();
}
