//! The bytes on the wire, framed here by the `cobs` crate's own encoder.

use std::io::{self, Write};
use std::time::Duration;

use emberling::frame::CRC;
use emberling_deploy::{Device, Simulated, Transport};
use emberling_device::Refusal;
use emberling_device::link::frame::{self, Received, Receiver};
use emberling_device::link::{Request, VERSION};
use emberling_device::sim::{Setup, Simulator};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::examples::{model, records, serves, simulated, with_key};

fn wire(sequence: u32, message: &[u8]) -> Vec<u8> {
    let mut plain = [&sequence.to_le_bytes(), message].concat();
    plain.extend(CRC.checksum(&plain).to_le_bytes());
    let mut encoded = vec![0; cobs::max_encoding_length(plain.len())];
    let length = cobs::encode(&plain, &mut encoded);
    [&[0], &encoded[..length], &[0]].concat()
}

fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).unwrap()
}

fn board() -> Simulator {
    Simulator::start(model(0).bytes(), Setup::default()).unwrap()
}

/// The example in `docs/link.md`. Its checksums are from Python's `zlib.crc32`.
#[test]
fn a_host_of_another_version_is_told_the_device_s() {
    let hello = [0x00, 0x02, 0x07, 0x01, 0x01, 0x01, 0x06, 0x01, 0x8d, 0xa1, 0xc0, 0xdb, 0x00];
    let refusal = [0x00, 0x02, 0x07, 0x01, 0x01, 0x02, 0x01, 0x06, 0x02, 0xeb, 0xea, 0x07, 0xb7, 0x00];
    assert_eq!(board().exchange(&hello), refusal);
    assert_eq!(wire(7, &encode(&Request::Hello { version: 1 })), hello);
    assert_eq!(wire(7, &encode(&Err::<(), _>(Refusal::Version { device: VERSION }))), refusal);
}

/// Firmware of version 1, which answers a `Hello` of any other version with the bytes of `Refusal::Version`.
struct Released(Vec<u8>);

impl Transport for Released {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        for mut frame in bytes.split(|&byte| byte == 0).filter(|frame| !frame.is_empty()).map(Vec::from) {
            cobs::decode_in_place(&mut frame).unwrap();
            self.0.extend(wire(u32::from_le_bytes(*frame.first_chunk().unwrap()), &[1, 0, 1]));
        }
        Ok(())
    }

    fn receive(&mut self, mut buffer: &mut [u8], _: Duration) -> io::Result<usize> {
        buffer.write(&std::mem::take(&mut self.0))
    }

    fn name(&self) -> String {
        "the board".into()
    }
}

#[test]
fn firmware_of_version_1_is_told_apart() {
    let message = Device::connect(Released(Vec::new())).err().unwrap().to_string();
    assert!(message.contains("of version 1") && message.contains("flash the board again"), "{message}");
}

#[test]
fn a_repeated_request_is_answered_again_but_not_carried_out_again() {
    let mut board = board();
    let score = |sequence, row: usize| wire(sequence, &encode(&(Request::Score, &records(2)[row])));
    let first = board.exchange(&score(u32::MAX, 0));
    assert_eq!(board.exchange(&score(u32::MAX, 0)), first);
    assert_eq!(board.drift().rows, 1);

    assert!(!board.exchange(&score(0, 1)).is_empty(), "sequence numbers wrap");
    assert!(board.exchange(&score(u32::MAX, 0)).is_empty(), "a late copy is ignored");
    assert_eq!(board.drift().rows, 2);
}

#[test]
fn a_late_hello_makes_no_request_run_twice() {
    let mut board = board();
    let hello = |sequence, version| wire(sequence, &encode(&Request::Hello { version }));
    let score = |sequence| wire(sequence, &encode(&(Request::Score, &records(1)[0])));
    board.exchange(&score(11));
    let reply = board.exchange(&score(12));
    for late in [hello(10, VERSION), hello(12, VERSION), hello(1 << 30, VERSION), hello(10, VERSION + 1)] {
        assert!(!board.exchange(&late).is_empty());
        assert_eq!((board.exchange(&score(11)), board.exchange(&score(12))), (Vec::new(), reply.clone()));
    }
    assert_eq!(board.drift().rows, 2);
}

#[test]
fn a_new_host_goes_on_from_wherever_the_last_one_stopped() {
    for last in (0..=u32::MAX).step_by(1 << 28) {
        let mut board = board();
        board.exchange(&wire(last, &encode(&Request::Logs)));
        let mut device = Device::connect(Simulated::from(board)).unwrap();
        assert_eq!(device.info().sequence, Some(last));
        assert!(serves(&mut device, &model(0)) && device.retries() == 0);
    }
}

#[test]
fn many_rows_share_a_round_trip() {
    let mut device = simulated(&model(0), Setup::default());
    let mut requests = |rows| {
        device.score_all(records(rows)).unwrap();
        device.refresh().unwrap().sequence.unwrap()
    };
    let before = requests(1);
    assert!(requests(5_000).wrapping_sub(before) < 500);
}

#[test]
fn a_reply_that_cannot_fit_is_refused() {
    let mut message = encode(&Request::Score);
    (0..140).for_each(|_| message.extend(encode(&vec![emberling::Value::Missing; 8])));
    assert_eq!(board().exchange(&wire(1, &message)), wire(1, &encode(&Err::<(), _>(Refusal::ReplyTooLong))));
}

/// Bytes with long runs both of zeros and without them.
fn runs() -> impl Strategy<Value = Vec<u8>> {
    let run = (prop_oneof![Just(0), any::<u8>()], prop_oneof![0..4_usize, 245..260_usize, 500..515_usize]);
    prop::collection::vec(run, 0..5)
        .prop_map(|runs| runs.into_iter().flat_map(|(byte, count)| vec![byte; count]).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn frames_are_plain_cobs_and_are_found_after_any_noise(sequence: u32, message in runs(), noise in runs()) {
        let mut buffer = [&[0; frame::HEAD], &message[..], &[0; 4]].concat();
        let (sealed, mut sent) = (frame::seal(&mut buffer, sequence, message.len()).unwrap().to_vec(), Vec::new());
        frame::transmit(&sealed, |piece| std::io::Write::write_all(&mut sent, piece)).unwrap();
        let mut decoded = sent[1..].to_vec();
        let length = cobs::decode_in_place(&mut decoded).unwrap();
        prop_assert_eq!(&decoded[..length], sealed);

        let mut receiver = Receiver::default();
        for frame in [sent, wire(sequence, &message)] {
            let last = noise.iter().chain(&frame).fold(Received::Nothing, |_, &byte| receiver.feed(byte, &mut buffer));
            prop_assert_eq!(last, Received::Frame { sequence, message: frame::HEAD..frame::HEAD + message.len() });
            prop_assert_eq!(&buffer[frame::HEAD..][..message.len()], &message);
        }
    }

    #[test]
    fn no_message_harms_the_model(
        messages in prop::collection::vec((0..13_u8, prop::collection::vec(prop_oneof![0..9_u8, any::<u8>()], 0..40)), 0..30),
    ) {
        let factory = model(0);
        let mut device = simulated(&factory, with_key());
        let board = &mut device.transport().board;
        for (sequence, (tag, body)) in (1..).zip(messages) {
            prop_assert!(!board.exchange(&wire(sequence, &[&[tag], &body[..]].concat())).is_empty());
        }
        prop_assert_eq!(board.power().wear().violations, 0);
        board.restart().unwrap();
        prop_assert!(serves(&mut device, &factory));
    }
}
