//! The logic of the button example, on the simulated board's parts and with no host.

#[path = "../../../../boards/button/src/feedback.rs"]
mod feedback;

use std::cell::Cell;
use std::convert::Infallible;

use embedded_hal::digital::{ErrorType, InputPin};
use emberling::plan::{Column, Feature, Kind};
use emberling::{Plan, Precision};
use emberling_device::learn::{Learning, Progress};
use emberling_device::sim::{Pin, Pipe, Power};
use emberling_device::{Config, Flash, Parts, Server, memory_bytes};
use emberling_model::{Calibration, Checkpoint, Dense, Graph, ImageBytes};

use crate::examples::{checkpoint, export};
use feedback::{Buttons, LEARNING};

struct Contact<'a>(&'a Cell<bool>);

impl ErrorType for Contact<'_> {
    type Error = Infallible;
}

impl InputPin for Contact<'_> {
    fn is_high(&mut self) -> Result<bool, Infallible> {
        Ok(!self.0.get())
    }

    fn is_low(&mut self) -> Result<bool, Infallible> {
        Ok(self.0.get())
    }
}

/// Says "too warm" above 26 degrees.
fn factory_model() -> ImageBytes {
    let column = Column { kind: Kind::Number, size: 0, fill: 22.0, text_start: 0, text_end: 8 }.to_bytes();
    let feature =
        Feature { slot: 0, low: 10.0, high: 35.0, mean: 22.0, scale: 0.25, origin: 10.0, gain: 10.0 }.to_bytes();
    let (columns, features) = ([column], [feature]);
    let plan = Plan::new(b"celsius\0", &columns, &[], &[], &features).unwrap();
    let hidden = Dense { inputs: 1, weights: vec![1.0, -1.0], biases: vec![-1.0, 1.0], norm: None };
    let head = Dense { inputs: 2, weights: vec![3.0, -3.0], biases: vec![0.0], norm: None };
    let network = Graph::perceptron(vec![hidden, head]);
    let calibration = Calibration::measure(&network, &plan, &[-3.0, -1.0, 1.0, 3.0]);
    let (plan, feature_names) = (postcard::to_allocvec(&plan).unwrap(), vec!["celsius".into()]);
    export(&Checkpoint { network, calibration, plan, feature_names, ..checkpoint(0, &[]) }, Precision::Int8)
}

#[test]
fn a_bouncing_or_held_button_counts_once() {
    let (yes, no) = (Cell::new(false), Cell::new(false));
    let mut buttons = Buttons::new(Contact(&yes), Contact(&no), 1_000);
    let mut presses = Vec::new();
    for now in 0..1_000 {
        yes.set(matches!(now, 100 | 103 | 105..400 | 402 | 800));
        no.set(matches!(now, 600..620 | 800));
        presses.extend(buttons.press(now));
    }
    assert_eq!(presses, [true, false]);
}

#[test]
fn the_firmware_learns_that_its_owner_is_warm_from_21_degrees() {
    let (model, led, power) = (factory_model(), Pin::default(), Power::default());
    let memory = &mut vec![0; memory_bytes(&model.image())];
    let learning = &mut vec![0; LEARNING.ram_bytes(&model.image()).unwrap()];
    let (flash, learner) = (Flash::mock(16 << 10, &power), Learning::new(&mut learning[..], LEARNING));
    let parts = Parts { serial: Pipe::default(), alert: led.clone(), flash, memory, learner };
    let mut server = Server::new(parts, Config::new(model.bytes())).unwrap();
    let mut lights_at = |celsius, too_warm| {
        feedback::turn(&mut server, celsius, too_warm).unwrap();
        while feedback::turn(&mut server, celsius, None).unwrap() != Progress::Idle {}
        led.is_high()
    };

    assert_eq!([19.0, 23.0, 28.0].map(|celsius| lights_at(celsius, None)), [false, false, true]);
    for press in 0..120 {
        let celsius = 15.0 + (press * 37 % 61) as f32 / 4.0;
        lights_at(celsius, Some(celsius > 21.0));
        assert!(press >= 99 || !lights_at(23.0, None), "nothing changes before 50 rows are held back");
    }
    assert_eq!([19.0, 23.0, 28.0].map(|celsius| lights_at(celsius, None)), [false, true, true]);
    assert_eq!(power.wear().violations, 0);
}
