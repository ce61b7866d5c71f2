//! A generated table with the columns and levels of the churn data.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const HEADER: &str = "customerID,gender,SeniorCitizen,Partner,Dependents,tenure,PhoneService,MultipleLines,\
    InternetService,OnlineSecurity,OnlineBackup,DeviceProtection,TechSupport,StreamingTV,StreamingMovies,Contract,\
    PaperlessBilling,PaymentMethod,MonthlyCharges,TotalCharges,Churn\n";

/// CSV of invented customers, of whom about a quarter leave: mostly new ones on monthly fibre contracts.
pub fn churn_look_alike(rows: usize, seed: u64) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..rows).fold(HEADER.to_owned(), |table, row| table + &customer(row, &mut random))
}

fn pick<'a>(random: &mut ChaCha8Rng, shares: &[(&'a str, f64)]) -> &'a str {
    let mut draw: f64 = random.random();
    let reached = shares.iter().find(|(_, share)| {
        draw -= share;
        draw < 0.0
    });
    reached.unwrap_or(&shares[0]).0
}

fn customer(row: usize, random: &mut ChaCha8Rng) -> String {
    let word = |yes: bool| if yes { "Yes" } else { "No" };
    let one = |holds: bool| f64::from(u8::from(holds));

    // Multiplying by a number that is coprime to 26 scatters the letters and keeps the IDs distinct.
    let letters = (0..5).map(|place| char::from(b'A' + (row as u64 * 7_368_787 / 26u64.pow(place) % 26) as u8));
    let id = format!("{:04}-{}", random.random_range(0..10_000u32), letters.collect::<String>());
    let gender = pick(random, &[("Male", 0.5), ("Female", 0.5)]);
    let (senior, partner) = (random.random_bool(0.16), random.random_bool(0.48));
    let dependents = random.random_bool(if partner { 0.5 } else { 0.1 });
    let contract = pick(random, &[("Month-to-month", 0.55), ("One year", 0.21), ("Two year", 0.24)]);
    let monthly_contract = contract == "Month-to-month";
    let age: f64 = random.random();
    let tenure = (73.0 * if monthly_contract { age * age * 0.9 } else { age.sqrt() }).floor();

    let internet = pick(random, &[("Fiber optic", 0.44), ("DSL", 0.34), ("No", 0.22)]);
    let (fibre, online) = (internet == "Fiber optic", internet != "No");
    let phone = internet != "DSL" || random.random_bool(0.72);
    let lines = if phone { word(random.random_bool(0.47)) } else { "No phone service" };
    let extras =
        [(); 6].map(|()| if online { word(random.random_bool(0.25 + tenure / 160.0)) } else { "No internet service" });
    let paperless = random.random_bool(if online { 0.67 } else { 0.3 });
    let methods = [
        ("Electronic check", 0.34),
        ("Mailed check", 0.23),
        ("Bank transfer (automatic)", 0.22),
        ("Credit card (automatic)", 0.21),
    ];
    let payment = pick(random, &methods);

    let extra_charges: f64 =
        extras.iter().zip([5.0, 5.0, 5.0, 5.0, 10.0, 10.0]).map(|(extra, price)| one(*extra == "Yes") * price).sum();
    let monthly = 20.0 * one(phone)
        + 5.0 * one(lines == "Yes")
        + 25.0 * (one(online) + one(fibre))
        + extra_charges
        + random.random_range(-1.5..1.5);
    // As in the real table, a customer who has had no bill yet has a space for a total.
    let total = if tenure == 0.0 {
        " ".to_owned()
    } else {
        format!("{:.2}", monthly * tenure * random.random_range(0.95..1.05))
    };

    let log_odds = -2.3 + 1.2 * one(monthly_contract) - 0.7 * one(contract == "Two year") - 0.032 * tenure
        + 0.9 * one(online)
        + 1.0 * one(fibre)
        + 0.4 * (one(payment == "Electronic check") + one(paperless) + one(senior))
        - 0.45 * (one(extras[0] == "Yes") + one(extras[3] == "Yes"));
    let churn = random.random_bool(1.0 / (1.0 + f64::exp(-log_odds)));

    let [partner, dependents, phone, paperless, churn] = [partner, dependents, phone, paperless, churn].map(word);
    let (senior, extras) = (u8::from(senior), extras.join(","));
    format!(
        "{id},{gender},{senior},{partner},{dependents},{tenure},{phone},{lines},{internet},{extras},{contract},{paperless},{payment},{monthly:.2},{total},{churn}\n"
    )
}
