//! Scoring and verifying on the simulated board.

use emberling::{Error as RuntimeError, Precision, Value};
use emberling_deploy::{Error, Log, Stage};
use emberling_device::sim::{Setup, Simulator};
use emberling_device::{Refusal, memory_bytes};

use crate::examples::{checkpoint, export, model, on_host, records, refusal, simulated};

#[test]
fn the_least_memory_serves_and_one_byte_less_states_the_need() {
    let (image, records) = (model(0), records(100));
    let needed = memory_bytes(&image.image());
    let setup = |bytes| Setup { memory_bytes: Some(bytes), ..Setup::default() };
    assert_eq!(simulated(&image, setup(needed)).score_all(&records).unwrap(), on_host(&image, &records));
    let too_small = RuntimeError::BufferTooSmall { needed: needed as u32, given: needed as u32 - 1 };
    assert_eq!(Simulator::start(image.bytes(), setup(needed - 1)).err(), Some(too_small));
}

#[test]
fn the_alert_pin_follows_the_class_or_the_firmware_s_own_rule() {
    let (image, records) = (model(0), records(50));
    let mut plain = Simulator::start(image.bytes(), Setup::default()).unwrap();
    let mut alerts = 0;
    for record in &records {
        let class = plain.score(record).unwrap().class();
        assert_eq!(plain.alert(), class == Some(1));
        alerts += usize::from(plain.alert());
    }
    assert!((1..50).contains(&alerts), "the rows must show both levels");

    let setup = Setup { alert: Some(|score| score.flags().unknown.is_some()), ..Setup::default() };
    let mut device = simulated(&image, setup);
    for (name, unknown) in [("weekend", true), (" Night", false)] {
        device.score(&[&records[0][..7], &[Value::Name(name)]].concat()).unwrap();
        assert_eq!(device.transport().board.alert(), unknown);
    }
}

#[test]
fn a_bad_record_is_refused_with_its_cause_and_logged() {
    let mut device = simulated(&model(0), Setup::default());
    let mut record = records(1).remove(0);
    let count = RuntimeError::ColumnCount { expected: 8, found: 3 };
    assert_eq!(refusal(device.score(&record[..3])), Refusal::Record(count));
    record[2] = Value::Number(f32::NAN);
    assert_eq!(refusal(device.score(&record)), Refusal::Record(RuntimeError::NotFinite { column: 2 }));
    let long = "x".repeat(5_000);
    assert!(matches!(device.score(&[Value::Name(&long)]), Err(Error::RequestTooLong { .. })));

    let mut log = Log::of(&mut device, None).unwrap();
    let lines = log.read(&mut device).unwrap().unwrap();
    assert!(lines[0].starts_with("INFO serving a model"), "{lines:?}");
    assert_eq!(lines[1..], ["WARN refused a record: value 2 of the record is NaN or infinite"]);
    assert_eq!(log.read(&mut device).unwrap(), None);
}

#[test]
fn verify_names_the_first_row_and_layer_that_differ() {
    let (original, records) = (checkpoint(0, &[48, 32]), records(30));
    for precision in Precision::ALL {
        let reference = export(&original, precision);
        let verify = |held| {
            simulated(&export(held, precision), Setup::default())
                .verify(&reference.image(), &[], 30, |row| records[row].clone())
        };
        assert_eq!(verify(&original).unwrap().mismatches, 0);

        let mut other_output = original.clone();
        other_output.network.dense_mut().nth(2).unwrap().biases[0] += 0.5;
        let found = verify(&other_output).unwrap();
        assert_eq!(
            (found.mismatches, found.first.map(|first| (first.row, first.stage))),
            (30, Some((0, Stage::Layer(3))))
        );

        let mut other_calibration = original.clone();
        other_calibration.heads[0].head = emberling::Head::Binary { threshold: 0.0, slope: 1.0, offset: 0.01 };
        assert_eq!(verify(&other_calibration).unwrap().first.unwrap().stage, Stage::Answer);

        let another = checkpoint(1, &[16]);
        assert_eq!(verify(&another).unwrap().first.unwrap().stage, Stage::Layer(1));

        let mut other_labels = original.clone();
        other_labels.heads[0].labels.reverse();
        assert!(matches!(verify(&other_labels), Err(Error::OtherSchema)));
    }
}

#[test]
fn verify_finds_a_difference_in_a_single_row() {
    let (original, mut records) = (checkpoint(0, &[8]), records(30));
    // The first column's fill value, which only a row that lacks it can show.
    let mut other = original.clone();
    let fill = other.plan.windows(4).position(|bytes| bytes == 5.0_f32.to_le_bytes()).unwrap();
    other.plan[fill..][..4].copy_from_slice(&9.0_f32.to_le_bytes());
    records[17][0] = Value::Missing;

    let mut device = simulated(&export(&other, Precision::F32), Setup::default());
    let found = device.verify(&export(&original, Precision::F32).image(), &[], 30, |row| records[row].clone()).unwrap();
    assert_eq!((found.mismatches, found.first.map(|first| (first.row, first.stage))), (1, Some((17, Stage::Layer(0)))));
}
