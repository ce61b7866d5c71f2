//! A link that drops, repeats and corrupts bytes, and devices that are gone.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::time::Duration;

use emberling_deploy::{Device, Error, Transport};
use emberling_device::sim::{Setup, Simulator, Tear};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::examples::{model, on_host, push, records, serves, simulated, with_key};

struct Noisy {
    board: Simulator,
    rng: ChaCha8Rng,
    /// The chance that a byte is harmed, in either direction.
    rate: f64,
    /// The last burst each way, which the link may deliver once more.
    echoes: [Vec<u8>; 2],
    replies: VecDeque<u8>,
}

impl Noisy {
    fn connect(setup: Setup, rate: f64) -> Device<Self> {
        let board = Simulator::start(model(0).bytes(), setup).unwrap();
        let rng = ChaCha8Rng::seed_from_u64(0);
        Device::connect(Self { board, rng, rate, echoes: Default::default(), replies: VecDeque::new() }).unwrap()
    }

    fn harm(&mut self, direction: usize, bytes: &[u8]) -> Vec<u8> {
        let mut harmed = Vec::new();
        for &byte in bytes {
            match self.rng.random_bool(self.rate).then(|| self.rng.random_range(0..4)) {
                None => harmed.push(byte),
                Some(0) => {}
                Some(1) => harmed.extend([byte, byte]),
                Some(2) => harmed.push(byte ^ 1 << self.rng.random_range(0..8)),
                Some(_) => harmed.push(self.rng.random()),
            }
        }
        let echo = std::mem::replace(&mut self.echoes[direction], harmed.clone());
        match self.rng.random_range(0..20) {
            0 => [echo, harmed].concat(),
            1 => [harmed, echo].concat(),
            2 => harmed.repeat(2),
            _ => harmed,
        }
    }
}

impl Transport for Noisy {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        let request = self.harm(0, bytes);
        let reply = self.board.exchange(&request);
        let reply = self.harm(1, &reply);
        self.replies.extend(reply);
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8], _: Duration) -> io::Result<usize> {
        self.replies.read(&mut buffer[..self.rng.random_range(1..100)])
    }

    fn name(&self) -> String {
        "the noisy board".to_owned()
    }
}

#[test]
fn ten_thousand_rows_arrive_right_and_are_each_scored_once() {
    let records = records(10_000);
    let expected = on_host(&model(0), &records);
    for rate in [1e-3, 5e-3] {
        let mut device = Noisy::connect(Setup::default(), rate);
        assert!(device.score_all(&records).unwrap() == expected);
        assert_eq!(device.drift(false).unwrap().rows, 10_000);
        assert!(device.retries() > 300, "only {} retries", device.retries());
    }
}

#[test]
fn an_update_and_its_reading_back_get_through() {
    let mut device = Noisy::connect(Setup { allow_pull: true, ..with_key() }, 2e-3);
    for counter in 1..=5 {
        let update = model(counter.into());
        push(&mut device, &update, counter).unwrap();
        assert!(serves(&mut device, &update));
        assert_eq!(device.pull().unwrap().image().counter(), counter);
    }
    assert_eq!(device.transport().board.power().wear().violations, 0);
}

#[test]
fn a_hopeless_link_gives_up_and_a_mended_one_goes_on() {
    let mut device = Noisy::connect(Setup::default(), 0.0);
    device.transport().rate = 0.5;
    assert!(matches!(device.score(&records(1)[0]), Err(Error::NoAnswer { attempts: 1..=64, .. })));
    device.transport().rate = 0.0;
    assert!(serves(&mut device, &model(0)));
}

#[test]
fn a_board_without_power_is_named_as_silent() {
    let mut device = simulated(&model(0), with_key());
    device.transport().board.power().cut_after(0, Tear::Nothing);
    let message = push(&mut device, &model(1), 1).unwrap_err().to_string();
    assert!(message.contains("no answer from the simulated board") && message.contains("plugged in"), "{message}");
}

#[cfg(unix)]
mod port {
    use std::io::Write;

    use emberling_deploy::Port;
    use serialport::{SerialPort, TTYPort};

    use super::*;

    /// Connects to a pseudo-terminal, whose far end is left to `play`.
    fn failure(play: impl FnOnce(TTYPort) + Send + 'static) -> String {
        let (far, near) = TTYPort::pair().unwrap();
        let port = Port::open(&near.name().unwrap(), Port::BAUD).unwrap();
        std::thread::spawn(|| play(far));
        Device::connect(port).err().unwrap().to_string()
    }

    #[test]
    fn an_unplugged_port_is_an_error() {
        assert!(failure(drop).contains("unplugged"));
        let missing = Device::open("/nonexistent/ttyACM0", Port::BAUD).err().unwrap().to_string();
        assert!(missing.contains("cannot open the port /nonexistent/ttyACM0"), "{missing}");
    }

    #[test]
    fn a_port_that_only_babbles_is_given_up() {
        let message = failure(|mut far| {
            while far.write_all(b"Hello from other firmware\r\n").is_ok() {
                std::thread::sleep(Duration::from_millis(10));
            }
        });
        assert!(message.contains("not as valid frames"), "{message}");
    }
}
