//! A made-up table in the shape of the concrete data: mixes, each measured at several ages.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// CSV whose last column, `strength`, is the target.
pub fn table(mixes: usize) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut csv = String::from("cement,slag,ash,water,plasticizer,gravel,sand,age,strength\n");
    for _ in 0..mixes {
        let ranges = [150.0..500.0, 0.0..200.0, 0.0..150.0, 140.0..220.0, 0.0..12.0, 850.0..1100.0, 650.0..900.0];
        let amounts: [f64; 7] = ranges.map(|range| random.random_range(range));
        let [cement, slag, ash, water, plasticizer, ..] = amounts;
        // What the columns do not explain stays with a mix at every age. A leaky split lets a model remember it.
        let luck = random.random_range(0.87..1.13);
        let mature = luck * (22.0 * (cement + 0.7 * slag + 0.4 * ash) / (water - 2.0 * plasticizer) - 8.0);
        for age in [3.0_f64, 7.0, 28.0, 56.0, 90.0] {
            let strength = mature * age / (4.0 + 0.85 * age) + random.random_range(-1.0..1.0);
            csv += &format!("{},{age},{strength:.2}\n", amounts.map(|amount| format!("{amount:.1}")).join(","));
        }
    }
    csv
}
