//! The typed record says the same as a record of names. `pump.emb` was trained on generated readings.

use emberling::{Image, Scorer, Value};
use emberling_macros::include_model;

include_model!(mod pump = "tests/pump.emb");

static PLAIN: Image = include_model!("tests/pump.emb");

#[test]
fn typed_and_named_records_score_alike() {
    let mut arena = [0; PLAIN.ram_bytes()];
    let mut scorer = Scorer::new(&PLAIN, &mut arena).unwrap();
    let mut score =
        |record: &[Value]| scorer.score(record).map(|score| (score.logits().to_vec(), score.flags())).unwrap();
    let modes = [
        (pump::Mode::Boost, "boost"),
        (pump::Mode::Idle, "idle"),
        (pump::Mode::Run, "run"),
        (pump::Mode::Unknown, "new"),
    ];
    for (mode, name) in modes {
        let typed = pump::Record { temperature_c: Some(70.0), vibration: None, mode: Some(mode) };
        assert_eq!(score(&typed.values()), score(&[Value::Number(70.0), Value::Missing, Value::Name(name)]), "{name}");
    }
    assert_eq!((pump::IMAGE, pump::RAM_BYTES, pump::COLUMNS, pump::OUTPUTS), (PLAIN, PLAIN.ram_bytes(), 3, 1));
}
