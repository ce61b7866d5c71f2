//! Rows that are scored together against rows that are scored alone.

use emberling::{BatchScorer, Error, Layout, Precision, Scorer, Value};
use emberling_fixtures::hazards;
use emberling_model::Export;

use crate::examples::{Example, record};

fn bits(logits: &[f32]) -> Vec<u32> {
    logits.iter().map(|logit| logit.to_bits()).collect()
}

#[test]
fn a_batch_of_any_size_gives_the_portable_bits() {
    for hazard in Precision::ALL.into_iter().flat_map(|precision| hazards(precision, 7).unwrap()) {
        let expected: Vec<_> = hazard.expected().unwrap().iter().map(|logits| bits(logits)).collect();
        for layout in [Layout::NATIVE, Layout::Portable] {
            let bytes = hazard.image.repacked(layout).unwrap();
            let mut buffer = vec![0xa5; BatchScorer::ram_bytes(&bytes.image())];
            let mut batch = BatchScorer::new(&bytes.image(), &mut buffer).unwrap();
            let mut rows = hazard.inputs.iter().zip(&expected).cycle();
            for size in [BatchScorer::ROWS, 0, 1, 4, 7] {
                let (inputs, expected): (Vec<_>, Vec<_>) = rows.by_ref().take(size).unzip();
                for codes in inputs {
                    let as_codes = size == 7 && bytes.image().precision() != Precision::F32;
                    if as_codes { batch.push_codes(codes) } else { batch.push(&[Value::Bytes(codes)]) }.unwrap();
                }
                let found: Vec<_> = batch.score().unwrap().map(|score| bits(score.logits())).collect();
                assert!(found.iter().eq(expected), "{} in {layout}, {size} rows", hazard.name);
            }
        }
    }
}

#[test]
fn a_batch_keeps_each_rows_flags_and_survives_a_refusal() {
    let example = Example::random(3, &[6, 20, 1], false);
    let bytes = example.checkpoint.export(&Export { layout: Layout::NATIVE, ..Export::default() }).unwrap();
    let (image, needed) = (bytes.image(), BatchScorer::ram_bytes(&bytes.image()));
    let (mut alone, mut buffer) = (vec![0; image.ram_bytes()], vec![0; needed + 1]);
    let too_small = Error::BufferTooSmall { needed: needed as u32, given: needed as u32 - 1 };
    assert_eq!(BatchScorer::new(&image, &mut buffer[2..]).err(), Some(too_small));

    let mut records: Vec<_> = example.rows.iter().take(BatchScorer::ROWS).map(|row| record(row)).collect();
    records[5][2] = Value::Missing;
    let mut batch = BatchScorer::new(&image, &mut buffer[1..]).unwrap();
    for record in &records {
        assert!(matches!(batch.push(&record[1..]), Err(Error::ColumnCount { .. })));
        assert!(!batch.is_full());
        batch.push(record).unwrap();
    }
    assert!(batch.is_full());
    assert_eq!(batch.push(&records[0]), Err(Error::BatchFull));
    let (scores, mut scorer) = (batch.score().unwrap().collect::<Vec<_>>(), Scorer::new(&image, &mut alone).unwrap());
    assert_eq!((scores.len(), scores[5].flags().missing), (records.len(), Some(2)));
    for (score, record) in scores.into_iter().zip(&records) {
        assert_eq!(score, scorer.score(record).unwrap());
    }
}
