//! The link: a host's messages into the board's server loop, or a board's [replies](super::replies) into the host.
//!
//! An input is [pieces]. The first byte of each says what happens with the rest.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use emberling::Precision;
use emberling_deploy::{Device, Simulated, Transport};
use emberling_device::Refusal;
use emberling_device::learn::{Command, Learning};
use emberling_device::link::frame::{self, Received, Receiver};
use emberling_device::link::{CHUNK_BYTES, Request};
use emberling_device::sim::Tear;
use emberling_model::ImageBytes;

use super::board::{self, Board, FACTORY};
use super::{image, pieces, replies};
use crate::Target;

/// Messages on the link, in both directions.
pub const LINK: Target = Target { seeds, run };

/// A message with the next sequence number, as any piece is that starts with none of these.
const MESSAGE: u8 = b'm';
/// A byte that is added to the sequence number, and a message.
const OUT_OF_TURN: u8 = b'o';
/// Bytes for the wire, without a frame.
const NOISE: u8 = b'n';
/// An update counter and an image, which is repaired, signed and pushed.
const PUSH: u8 = b'p';
/// The flash operations after which the power fails, and how.
const CUT: u8 = b'c';
/// Nothing more.
const RESTART: u8 = b'r';
/// In the first piece only: the job of the host, to which the other pieces are the replies.
const REPLIES: u8 = b'h';

/// A host may ask for minutes of work, which would be no fault.
const MOST_CALLS: u16 = 200;

fn seeds() -> Vec<Vec<u8>> {
    let record = |job: &dyn Fn(&mut Device<Tap>)| {
        let tap = Tap { board: board::start().into(), requests: Vec::new(), replies: Vec::new() };
        let mut device = Device::connect(tap).unwrap();
        job(&mut device);
        let Tap { requests, replies, .. } = device.transport();
        (Vec::from_iter(requests.iter().map(|message| [&[MESSAGE], &message[..]].concat())), replies.clone())
    };
    let mut seeds = Vec::new();
    for job in 0..replies::JOBS {
        let (requests, replies) = record(&|device| replies::work(device, job).unwrap());
        seeds.extend([pieces::join(&requests), pieces::join(&[vec![vec![REPLIES, job]], replies].concat())]);
    }
    let push = |counter, precision| [&[PUSH, counter], board::model(precision, &[3, 2, 1]).bytes()].concat();
    let (lesson, _) = record(&|device| assert_eq!(board::teach(device).unwrap().kept, Some(true)));
    let mishaps = vec![vec![CUT, 9, 1], vec![NOISE, 0, 3, 1], vec![OUT_OF_TURN, 0, 5], vec![RESTART]];
    seeds.push(pieces::join(&[vec![push(1, Precision::Int4)], mishaps, vec![push(2, Precision::F32)]].concat()));
    seeds.push(pieces::join(&[vec![vec![CUT, 99, 2]], lesson, vec![push(1, Precision::Int8)]].concat()));
    seeds
}

fn run(input: &[u8]) -> bool {
    let pieces = pieces::split(input);
    if let [&[REPLIES, job], ref replies @ ..] = pieces[..] {
        return replies::run(job, replies);
    }
    let mut host = Host { board: board::start(), sequence: 0, refusals: 0 };
    let mut models = vec![FACTORY.clone()];
    for piece in &pieces {
        match **piece {
            [] => {}
            [OUT_OF_TURN, step, ref message @ ..] => {
                host.board
                    .exchange(&wire(host.sequence.wrapping_add_signed(step.cast_signed().into()), &bounded(message)));
                host.sequence += u32::from(step);
            }
            [NOISE, ref bytes @ ..] => _ = host.board.exchange(bytes),
            [PUSH, counter, ref bytes @ ..] => {
                if let Ok(image) = ImageBytes::from_bytes(bytemuck::cast_slice(&image::repaired(bytes))) {
                    models.push(board::signed(image, counter.into()));
                    host.push(models[models.len() - 1].bytes());
                }
            }
            [CUT, operations, tear] => {
                host.board.power().cut_after(operations.into(), Tear::EVERY[usize::from(tear) % Tear::EVERY.len()]);
            }
            [RESTART] => host.board.restart().unwrap(),
            [_, ref message @ ..] => host.send(&bounded(message)),
        }
    }
    if !host.board.power().is_on() {
        host.board.restart().unwrap();
    }
    let served = board::check(&mut board::connect(host.board)).unwrap();
    assert!(models.contains(&served) || served == *replies::UPDATE, "{served:?} was never signed");
    host.refusals < pieces.len()
}

struct Host {
    board: Board,
    sequence: u32,
    refusals: usize,
}

impl Host {
    /// A board with power answers any message that fits its buffer, and does so again without acting again.
    fn send(&mut self, message: &[u8]) {
        self.sequence += 1;
        let wire = wire(self.sequence, message);
        let replies = messages(&self.board.exchange(&wire));
        let [(sequence, reply)] = &replies[..] else {
            return assert!(!self.board.power().is_on() || message.len() > CHUNK_BYTES, "{replies:?}");
        };
        assert_eq!(*sequence, self.sequence);
        self.refusals += usize::from(postcard::from_bytes::<Result<(), Refusal>>(reply).unwrap().is_err());
        assert_eq!(messages(&self.board.exchange(&wire)), replies);
    }

    fn request(&mut self, request: Request, body: &[u8]) {
        self.send(&[&postcard::to_allocvec(&request).unwrap(), body].concat());
    }

    fn push(&mut self, image: &[u8]) {
        self.request(Request::Begin { bytes: image.len() as u32 }, &[]);
        for (offset, chunk) in (0..).step_by(CHUNK_BYTES).zip(image.chunks(CHUNK_BYTES)) {
            self.request(Request::Write { offset }, chunk);
        }
        self.request(Request::Commit, &[]);
    }
}

fn bounded(message: &[u8]) -> Vec<u8> {
    match postcard::from_bytes(message) {
        Ok((Request::Learn, Command::Work { calls: MOST_CALLS.., until_steps })) => {
            postcard::to_allocvec(&(Request::Learn, Command::Work { calls: MOST_CALLS, until_steps })).unwrap()
        }
        _ => message.to_vec(),
    }
}

/// A message as it goes on the wire.
pub fn wire(sequence: u32, message: &[u8]) -> Vec<u8> {
    let mut buffer = [&[0; frame::HEAD], message, &[0; frame::OVERHEAD - frame::HEAD]].concat();
    let mut wire = Vec::new();
    let Ok(()) = frame::transmit(frame::seal(&mut buffer, sequence, message.len()).unwrap(), |piece| {
        wire.extend_from_slice(piece);
        Ok::<_, Infallible>(())
    });
    wire
}

/// The sequence numbers and the messages in what came over the wire, without the empty signs of life.
pub fn messages(wire: &[u8]) -> Vec<(u32, Vec<u8>)> {
    let (mut receiver, mut buffer) = (Receiver::default(), vec![0; wire.len()]);
    let feed = |&byte| match receiver.feed(byte, &mut buffer) {
        Received::Frame { sequence, message } if !message.is_empty() => Some((sequence, buffer[message].to_vec())),
        _ => None,
    };
    wire.iter().filter_map(feed).collect()
}

/// Notes what passes between a host and the board.
struct Tap {
    board: Simulated<Learning<Vec<u8>>>,
    requests: Vec<Vec<u8>>,
    replies: Vec<Vec<u8>>,
}

impl Transport for Tap {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.requests.extend(messages(bytes).into_iter().map(|(_, message)| message));
        self.board.send(bytes)
    }

    fn receive(&mut self, buffer: &mut [u8], timeout: Duration) -> io::Result<usize> {
        let count = self.board.receive(buffer, timeout)?;
        self.replies.extend(messages(&buffer[..count]).into_iter().map(|(_, message)| message));
        Ok(count)
    }

    fn name(&self) -> String {
        self.board.name()
    }
}
