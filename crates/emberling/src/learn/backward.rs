//! The backward pass. It touches only the weights between an input that is not zero and an output whose ReLU is open,
//! which are a quarter of them or fewer, and takes four rows at a time so that each delta is loaded once for all four.

/// A unit's index, and the bits of the loss's derivative by its sum.
pub(super) type Delta = [u32; 2];

/// Lists the open units among a layer's `inputs` in `room`, with their deltas. `deltas` are those of its `outputs`.
#[inline(never)]
pub(super) fn propagate<'a>(
    weights: &[f32],
    outputs: usize,
    deltas: &[Delta],
    inputs: &[f32],
    room: &'a mut [Delta],
) -> Option<&'a [Delta]> {
    let mut count = 0;
    for (unit, input) in inputs.iter().enumerate() {
        if input.to_bits() != 0 {
            room.get_mut(count)?[0] = unit as u32;
            count += 1;
        }
    }
    let open = room.get_mut(..count)?;
    let row = |delta: &Delta| weights.get(delta[0] as usize * outputs..)?.get(..outputs);
    let (fours, rest) = open.as_chunks_mut();
    for [a, b, c, d] in fours {
        let rows = (row(a)?, row(b)?, row(c)?, row(d)?);
        let mut sums = (0.0, 0.0, 0.0, 0.0f32);
        for &[unit, delta] in deltas {
            let (unit, delta) = (unit as usize, f32::from_bits(delta));
            let weights = (rows.0.get(unit)?, rows.1.get(unit)?, rows.2.get(unit)?, rows.3.get(unit)?);
            let terms = (weights.0 * delta, weights.1 * delta, weights.2 * delta, weights.3 * delta);
            sums = (sums.0 + terms.0, sums.1 + terms.1, sums.2 + terms.2, sums.3 + terms.3);
        }
        (a[1], b[1], c[1], d[1]) = (sums.0.to_bits(), sums.1.to_bits(), sums.2.to_bits(), sums.3.to_bits());
    }
    for last in rest {
        let (row, mut sum) = (row(last)?, 0.0f32);
        for &[unit, delta] in deltas {
            sum += row.get(unit as usize)? * f32::from_bits(delta);
        }
        last[1] = sum.to_bits();
    }
    Some(open)
}

/// Adds `scale` times a layer's gradient to `layer`, which is laid out like its parameters.
#[inline(never)]
pub(super) fn add_gradient(
    layer: &mut [f32],
    outputs: usize,
    deltas: &[Delta],
    inputs: &[f32],
    scale: f32,
) -> Option<()> {
    let (mut weights, biases) = layer.split_at_mut_checked(inputs.len() * outputs)?;
    add_to_one((biases, scale), deltas)?;
    let mut inputs = inputs.iter();
    let mut next = || loop {
        let (input, row) = (inputs.next()?, weights.split_off_mut(..outputs)?);
        if input.to_bits() << 1 != 0 {
            return Some((row, scale * input));
        }
    };
    loop {
        match (next(), next(), next(), next()) {
            (Some(a), Some(b), Some(c), Some(d)) => add_to_four([a, b, c, d], outputs, deltas)?,
            (a, b, c, _) => return [a, b, c].into_iter().flatten().try_for_each(|row| add_to_one(row, deltas)),
        }
    }
}

/// A row of parameters, and what each delta is multiplied by on its way there.
type Row<'a> = (&'a mut [f32], f32);

/// Not inlined, so that the four rows stay in registers.
#[inline(never)]
fn add_to_four([a, b, c, d]: [Row; 4], outputs: usize, deltas: &[Delta]) -> Option<()> {
    // With one known length, one comparison covers all four rows.
    let rows = (a.0.get_mut(..outputs)?, b.0.get_mut(..outputs)?, c.0.get_mut(..outputs)?, d.0.get_mut(..outputs)?);
    for &[unit, delta] in deltas {
        let (unit, delta) = (unit as usize, f32::from_bits(delta));
        let at = (rows.0.get_mut(unit)?, rows.1.get_mut(unit)?, rows.2.get_mut(unit)?, rows.3.get_mut(unit)?);
        let terms = (a.1 * delta, b.1 * delta, c.1 * delta, d.1 * delta);
        (*at.0, *at.1, *at.2, *at.3) = (*at.0 + terms.0, *at.1 + terms.1, *at.2 + terms.2, *at.3 + terms.3);
    }
    Some(())
}

fn add_to_one((row, factor): Row, deltas: &[Delta]) -> Option<()> {
    for &[unit, delta] in deltas {
        *row.get_mut(unit as usize)? += factor * f32::from_bits(delta);
    }
    Some(())
}
