//! Images against the f64 reference.

use emberling::image::Node;
use emberling::plan::Feature;
use emberling::{Layout, Precision, Scorer};
use emberling_model::{Export, Graph, round_weights};

use crate::examples::{Example, record, relative_error};

const SHAPES: [&[usize]; 5] = [&[5, 3], &[8, 64, 64, 2], &[37, 21, 9, 5], &[300, 17, 270, 4], &[9, 12, 12, 12, 12, 9]];

fn examples() -> impl Iterator<Item = Example> {
    (0..).zip(SHAPES).flat_map(|(seed, widths)| [false, true].map(|norm| Example::random(seed, widths, norm)))
}

#[test]
fn each_precision_stays_near_the_reference_and_every_layout_gives_the_same_bits() {
    for example in examples() {
        let exact = example.reference(&example.checkpoint.network);
        for (precision, tolerance) in Precision::ALL.into_iter().zip([2e-6, 0.02, 0.25]) {
            let portable = example.checkpoint.export(&Export { precision, ..Export::default() }).unwrap();
            let scores = example.scores(&portable.image());
            let error = relative_error(&scores, &exact);
            assert!(error < tolerance, "{precision}, {:?}: {error}", example.checkpoint.network.widths());
            for layout in Layout::ALL {
                let image = example.checkpoint.export(&Export { precision, layout, ..Export::default() }).unwrap();
                assert_eq!(example.scores(&image.image()), scores, "{precision}, {layout}");
                assert_eq!(image.repacked(Layout::Portable).unwrap(), portable);
            }
        }
    }
}

#[test]
fn unfolded_batch_norm_matches_the_reference() {
    let example = Example::random(1, &[7, 33, 10, 2], true);
    let export = Export { precision: Precision::F32, unfolded: true, ..Export::default() };
    let image = example.checkpoint.export(&export).unwrap();
    assert_eq!(image.image().nodes().map(|node| node.has(Node::NORM)).collect::<Vec<_>>(), [true, true, false]);
    let exact = example.reference(&example.checkpoint.network);
    assert!(relative_error(&example.scores(&image.image()), &exact) < 2e-6);
    assert!(relative_error(&example.reference(&Graph::from_image(&image.image()).unwrap()), &exact) < 2e-6);
}

#[test]
fn dequantized_weights_compute_what_the_image_does() {
    for example in examples() {
        for precision in Precision::ALL {
            let image = example.checkpoint.export(&Export { precision, layout: Layout::Dsp, unfolded: false }).unwrap();
            let dequantized = example.reference(&Graph::from_image(&image.image()).unwrap());
            let error = relative_error(&example.scores(&image.image()), &dequantized);
            // What is left is the rounding of activations.
            assert!(error < 0.02, "{precision}: {error}");
        }
    }
}

#[test]
fn the_last_layer_error_is_that_of_the_runtime() {
    for example in examples() {
        let (checkpoint, features) = (&example.checkpoint, crate::examples::standardized(&example.rows.concat()));
        for precision in [Precision::Int8, Precision::Int4] {
            let image = checkpoint.export(&Export { precision, ..Export::default() }).unwrap();
            let measured = relative_error(&example.scores(&image.image()), &example.reference(&checkpoint.network));
            let errors = checkpoint.layer_errors(precision, &features).unwrap();
            assert_eq!(errors.len(), checkpoint.network.nodes.len());
            assert!((errors[errors.len() - 1] / measured - 1.0).abs() < 0.1, "{errors:?} against {measured}");
        }
    }
}

#[test]
fn one_wild_calibration_row_does_not_coarsen_the_codes() {
    let sound = Example::random(5, &[8, 32, 32, 1], false);
    let mut rows = sound.rows.clone();
    rows[17][7] = 9999.0;
    let wild = Example::new(sound.checkpoint.network.clone(), rows);
    let image = wild.checkpoint.export(&Export::default()).unwrap();
    let error = relative_error(&sound.scores(&image.image()), &sound.reference(&sound.checkpoint.network));
    assert!(error < 0.04, "{error}");
}

#[test]
fn tiny_weights_beside_a_large_bias_keep_the_bias() {
    let mut example = Example::random(6, &[4, 6, 2], false);
    let first = example.checkpoint.network.dense_mut().next().unwrap();
    first.weights.iter_mut().for_each(|weight| *weight *= 1e-20);
    first.biases.fill(1e5);
    let example = Example::new(example.checkpoint.network, example.rows);
    let image = example.checkpoint.export(&Export::default()).unwrap();
    let error = relative_error(&example.scores(&image.image()), &example.reference(&example.checkpoint.network));
    assert!(error < 1e-3, "{error}");
}

#[test]
fn weights_that_were_rounded_in_training_survive_int4() {
    let mut example = Example::random(7, &[20, 40, 30, 3], false);
    let scales: Vec<f32> = example.checkpoint.plan().unwrap().quantizations().map(|code| code.scale).collect();
    for (index, layer) in example.checkpoint.network.dense_mut().enumerate() {
        for row in layer.weights.chunks_mut(layer.inputs) {
            round_weights(row, if index == 0 { &scales } else { &[] }, Precision::Int4);
        }
    }
    let example = Example::new(example.checkpoint.network, example.rows);
    let image = example.checkpoint.export(&Export { precision: Precision::Int4, ..Export::default() }).unwrap();
    let error = relative_error(&example.scores(&image.image()), &example.reference(&example.checkpoint.network));
    assert!(error < 0.02, "{error}");
}

#[test]
fn units_that_are_zero_together_become_neighbours() {
    let mut example = Example::random(8, &[6, 20, 1], false);
    let first = example.checkpoint.network.dense_mut().next().unwrap();
    first.weights.copy_within(..60, 60);
    first.biases.copy_within(..10, 10);
    let order = Example::new(example.checkpoint.network, example.rows).checkpoint.calibration.orders.remove(0);
    assert!(order.chunks(2).all(|pair| pair[0] % 10 == pair[1] % 10), "{order:?}");
}

#[test]
fn a_value_beyond_an_unbounded_feature_s_codes_is_flagged_and_scores_as_the_last_code() {
    let mut checkpoint = Example::random(1, &[3, 8, 1], false).checkpoint;
    let plan = checkpoint.plan().unwrap();
    let features = plan.features().map(|feature| Feature { low: f32::MIN, high: f32::MAX, ..feature }.to_bytes());
    checkpoint.plan = postcard::to_allocvec(&plan.with_features(&Vec::from_iter(features)).unwrap()).unwrap();
    let score = |precision, row: [f32; 3]| {
        let (bytes, mut buffer) = (checkpoint.export(&Export { precision, ..Export::default() }).unwrap(), [0; 256]);
        let mut scorer = Scorer::new(&bytes.image(), &mut buffer).unwrap();
        scorer.score(&record(&row)).map(|score| (score.logits()[0], score.flags().clipped)).unwrap()
    };
    // The codes reach from 0 to 10, and the last feature's count down.
    for (edge, beyond) in [(0.0, -0.1), (10.0, 10.1), (10.0, 1e30)] {
        let (logit, clipped) = score(Precision::Int8, [edge; 3]);
        assert_eq!(clipped, None);
        assert_eq!(score(Precision::Int8, [beyond; 3]), (logit, Some(0)));
        assert_eq!(score(Precision::Int8, [edge, edge, beyond]), (logit, Some(2)));
        assert_eq!(score(Precision::F32, [beyond; 3]).1, None);
    }
}
