//! Small seeded models, and records that suit any model.

use emberling::plan::{Column, Feature, Kind, Operand, Operator, Pieces, Sentinel, Step, Vector};
use emberling::{Expected, Head, Names, Plan, Value};
use emberling_model::{BatchNorm, Checkpoint, Dense, Graph, NamedHead};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

pub const BINARY: Head = Head::Binary { threshold: 0.0, slope: 1.0, offset: 0.0 };

/// Each task, with layers both wider and narrower than a kernel's block.
pub fn checkpoints() -> [Checkpoint; 3] {
    let regression = Head::Regression { mean: 5.0, deviation: 2.0 };
    [checkpoint(Head::Classes { slope: 1.0 }, &[17, 5, 3]), checkpoint(BINARY, &[4, 1]), checkpoint(regression, &[1])]
}

/// A model with every table of a plan and a BatchNorm in each hidden layer. `widths` are those of the layers' outputs.
pub fn checkpoint(head: Head, widths: &[usize]) -> Checkpoint {
    let column = |kind, size, text_start, text_end| Column { kind, size, fill: 0.0, text_start, text_end }.to_bytes();
    let columns = [column(Kind::Number, 0, 0, 2), column(Kind::Category, 2, 2, 8), column(Kind::Bytes, 6, 8, 10)];
    let steps = [(Operator::Divide, Operand::Slot(1)), (Operator::Compress, Operand::Constant(2.0))]
        .map(|(operator, right)| Step { operator, left: 0, right }.to_bytes());
    let vectors = [Vector { column: 2, mean: 64.0, scale: 0.01 }.to_bytes()];
    let features = [1, 3, 4]
        .map(|slot| Feature { slot, low: 0.0, high: 10.0, mean: 1.0, scale: 1.0, origin: 0.0, gain: 25.5 }.to_bytes());
    let pieces =
        Vec::from_iter(Pieces { slot: 3, origin: 1, knots: &[-2.0, 0.5, 7.0].map(f32::to_le_bytes) }.to_bytes());
    let plan = Plan::new(b"x\0c\0a\0b\0v\0", &columns, &steps, &vectors, &features).unwrap();
    let plan = plan.with_pieces(&pieces).unwrap();
    let sentinels = [Sentinel { column: 0, value: -999.0 }.to_bytes()];
    let plan = plan.with_dialect(Names::new(b"missing=?\0"), &sentinels).unwrap();

    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut numbers = |count, low: f32| Vec::from_iter((0..count).map(|_| rng.random_range(low..1.0)));
    let (mut layers, mut inputs) = (Vec::new(), plan.width());
    for (number, &outputs) in (1..).zip(widths) {
        let [biases, scale, shift, mean, variance] = [-1.0, -1.0, 0.9, -0.1, 0.3].map(|low| numbers(outputs, low));
        let norm = (number < widths.len()).then_some(BatchNorm { scale, shift, mean, variance, epsilon: 1e-5 });
        layers.push(Dense { inputs, weights: numbers(inputs * outputs, -1.0), biases, norm });
        inputs = outputs;
    }
    let network = Graph::perceptron(layers);
    let (mut slots, mut rows) = (vec![0.0; plan.slots()], vec![0.0; 30 * plan.width()]);
    for (row, inputs) in rows.chunks_mut(plan.width()).enumerate() {
        plan.standardize(&record(&plan, row), &mut slots, inputs).unwrap();
    }
    let classes = if matches!(head, Head::Regression { .. }) { 0 } else { inputs.max(2) };
    let labels = (0..classes).map(|class| class.to_string()).collect();
    let only = NamedHead { head, labels, expected: Some(Expected::default()), ..NamedHead::raw(inputs) };
    Checkpoint { heads: vec![only], ..Checkpoint::new(network, &plan, &rows) }
}

/// One of many records for `plan`. The first has missing values.
pub fn record(plan: &Plan, row: usize) -> Vec<Value<'static>> {
    static BYTES: [u8; 1 << 16] = [100; 1 << 16];
    let value = |column: Column| match column.kind {
        Kind::Bytes => Value::Bytes(&BYTES[..column.size.into()]),
        _ if row == 0 => Value::Missing,
        Kind::Category if row % 3 == 1 => Value::Name("b"),
        Kind::Category => Value::Level(row as u16 % 3),
        Kind::Number | Kind::Date => Value::Number((row % 10) as f32),
    };
    plan.columns().map(value).collect()
}
