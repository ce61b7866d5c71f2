//! The portable kernels against plain loops over wide numbers, on every hazard.

use emberling::{Image, Layout, Precision, Scorer, Value};
use emberling_fixtures::hazards;

/// The specification of the integer forward pass, reading the portable layout's rows straight from their bytes.
fn integer_reference(image: &Image, codes: &[u8]) -> Vec<f32> {
    let mut values: Vec<i64> = codes.iter().map(|&code| code.into()).collect();
    for node in image.nodes() {
        let layer = node.integer_layer().unwrap();
        let bytes = layer.weights.iter().flat_map(|word| word.to_le_bytes());
        let weights: Vec<i64> = match image.precision() {
            Precision::Int4 => {
                bytes.flat_map(|byte| [byte % 16, byte / 16]).map(|n| (i64::from(n) + 8) % 16 - 8).collect()
            }
            _ => bytes.map(|byte| (i64::from(byte) + 128) % 256 - 128).collect(),
        };
        let sums = layer.biases.iter().zip(weights.chunks(layer.inputs)).map(|(&bias, row)| {
            let sum = i64::from(bias) + row.iter().zip(&values).map(|(weight, value)| weight * value).sum::<i64>();
            assert!(i32::try_from(sum).is_ok(), "the exporter let a sum overflow");
            sum
        });
        let sums = sums.zip(layer.multipliers);
        if !layer.gives_codes {
            return sums.map(|(sum, &scale)| sum as f32 * f32::from_bits(scale as u32)).collect();
        }
        values =
            sums.map(|(sum, &multiplier)| (sum * i64::from(multiplier)).div_euclid(1 << 32).clamp(0, 255)).collect();
    }
    unreachable!("an image ends with a node that gives f32")
}

/// The f32 forward pass with no skipping. Each operation is exact in f64 or rounds there harmlessly, and is then rounded.
fn float_reference(image: &Image, codes: &[u8]) -> Vec<f32> {
    let mut values = vec![0.0; codes.len()];
    image.plan().standardize(&[Value::Bytes(codes)], &mut [0.0], &mut values).unwrap();
    for node in image.nodes() {
        let layer = node.float_layer().unwrap();
        values.iter_mut().zip(layer.origins).for_each(|(value, origin)| *value -= origin);
        let output = |output: usize| {
            let weights = layer.weights[output..].iter().step_by(layer.outputs);
            let products = values.iter().zip(weights).map(|(&x, &w)| (f64::from(x) * f64::from(w)) as f32);
            let sum = products.fold(layer.biases[output], |sum, product| (f64::from(sum) + f64::from(product)) as f32);
            let sum = layer.norms.get(output).map_or(sum, |[mean, factor, shift]| (sum - mean) * factor + shift);
            if layer.relu { sum.max(0.0) } else { sum }
        };
        values = (0..layer.outputs).map(output).collect();
    }
    values
}

#[test]
fn every_layout_equals_the_reference_on_every_hazard() {
    for precision in Precision::ALL {
        for hazard in hazards(precision, 0).unwrap() {
            let reference = if precision == Precision::F32 { float_reference } else { integer_reference };
            let expected: Vec<_> = hazard.inputs.iter().map(|codes| reference(&hazard.image.image(), codes)).collect();
            assert_eq!(hazard.expected().unwrap(), expected, "{}", hazard.name);
            for layout in Layout::ALL {
                let bytes = hazard.image.repacked(layout).unwrap();
                let mut buffer = vec![0xff; bytes.image().ram_bytes()];
                let mut scorer = Scorer::new(&bytes.image(), &mut buffer).unwrap();
                scorer.self_test().unwrap();
                for (codes, expected) in hazard.inputs.iter().zip(&expected) {
                    assert_eq!(
                        scorer.score(&[Value::Bytes(codes)]).unwrap().logits(),
                        expected,
                        "{}, {layout}",
                        hazard.name
                    );
                }
            }
        }
    }
}

#[test]
fn the_hazards_reach_both_ends_of_the_codes_and_what_lies_between() {
    let mut seen = [false; 256];
    for hazard in hazards(Precision::Int8, 0).unwrap() {
        let mut buffer = vec![0; hazard.image.image().ram_bytes()];
        let mut scorer = Scorer::new(&hazard.image.image(), &mut buffer).unwrap();
        for codes in &hazard.inputs {
            let Ok((hidden, _)) = scorer.hidden_codes(&[Value::Bytes(codes)], 1) else { continue };
            assert!(!hazard.name.starts_with("DeadLayer") || hidden.iter().all(|&code| code == 0));
            hidden.iter().for_each(|&code| seen[usize::from(code)] = true);
        }
    }
    assert_eq!(seen, [true; 256]);
}
