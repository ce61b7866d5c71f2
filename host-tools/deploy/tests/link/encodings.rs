//! The bytes of every message in version 1 of the link. Boards in the field speak them, so a line here never changes.

use std::fmt::Debug;

use emberling::learn::{Error as StepError, Label, Layers, Optimizer};
use emberling::{Error as RuntimeError, Layout, Value};
use emberling_device::learn::{Command, Error as LearnError, Part, Status};
use emberling_device::link::{Answer, Info, LogFormat, Request, Slot, VERSION};
use emberling_device::{Drift, Refusal};
use serde::{Deserialize, Serialize};

/// Each line is some bytes in hexadecimal, `=`, and what they mean. Gives the number of lines.
#[track_caller]
fn pin<T: Debug + Serialize + Deserialize<'static>>(lines: &str) -> usize {
    let check = |line: &str| {
        let (hex, meaning) = line.split_once('=').unwrap();
        let bytes: &[u8] =
            Vec::leak(hex.split_whitespace().map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect());
        let value: T = postcard::from_bytes(bytes).expect(line);
        assert_eq!(format!("{value:?}"), meaning.trim());
        assert_eq!(postcard::to_allocvec(&value).unwrap(), bytes, "{line}");
    };
    lines.trim().lines().map(check).count()
}

/// The same for an enum, of which every variant must have its line.
#[track_caller]
fn pin_all<T: Debug + Serialize + Deserialize<'static>>(lines: &str) {
    let next = Vec::leak([vec![pin::<T>(lines) as u8], vec![0; 64]].concat());
    assert!(postcard::from_bytes::<T>(next).is_err(), "a variant with the tag {} has no line", next[0]);
}

#[test]
fn requests() {
    assert_eq!(VERSION, 2);
    pin_all::<Request>(
        "00 01 = Hello { version: 1 }
         01 = Score
         02 03 = LayerDigest { layer: 3 }
         03 = Time
         04 01 = Drift { clear: true }
         05 = Logs
         06 ac 02 = Begin { bytes: 300 }
         07 80 02 = Write { offset: 256 }
         08 = Commit
         09 07 = Pull { offset: 7 }
         0a = Reset
         0b = Learn
         0c 07 = PullLearned { offset: 7 }
         0d 07 = PullCandidate { offset: 7 }
         0e 03 07 = Schema { section: 3, offset: 7 }",
    );
    pin_all::<Value>(
        r#"00 = Missing
           01 00 00 c0 3f = Number(1.5)
           02 ff ff 03 = Level(65535)
           03 02 68 69 = Name("hi")
           04 02 00 ff = Bytes([0, 255])"#,
    );
}

#[test]
fn replies() {
    pin_all::<Slot>("00 = Factory \n 01 = A \n 02 = B");
    pin_all::<LogFormat>("00 = None \n 01 = Defmt \n 02 = Text");
    pin::<Info>(&format!(
        "01 02 01 0c 0d 03 04 01 05 06 07 08 09 01 {} 01 00 01 01 0a 02 01 0b = Info {{ digest: 1, schema_hash: 2, \
         product: Some(12), operators: OperatorSet(13), image_bytes: 3, \
         outputs: 4, slot: A, counter: 5, slot_bytes: 6, arena_bytes: 7, request_bytes: 8, reply_bytes: 9, \
         public_key: Some({:?}), allows_pull: true, learns: false, has_learned: true, clock_hertz: Some(10), \
         log_format: Text, sequence: Some(11) }}",
        "ff ".repeat(32),
        [255; 32],
    ));
    pin::<Answer>(
        "01 02 00 01 03 01 04 01 00 00 00 3f 00 = Answer { flags: Flags { missing: Some(2), unknown: None, \
         clipped: Some(3) }, class: Some(4), probability: Some(0.5), value: None }",
    );
    pin::<Drift>(
        "01 02 03 04 05 00 01 06 00 07 00 00 00 3f 00 00 00 00 00 00 f0 3f 00 00 00 00 00 00 00 40 = Drift { rows: 1, \
         refused: 2, missing: 3, unknown: 4, clipped: 5, last: Flags { missing: None, unknown: Some(6), \
         clipped: None }, answers: 7, origin: 0.5, sum: 1.0, squares: 2.0 }",
    );
}

#[test]
fn refusals() {
    pin_all::<Refusal>(
        "00 01 = Version { device: 1 }
         01 = Malformed
         02 = ReplyTooLong
         03 03 02 = Record(NotFinite { column: 2 })
         04 = NoClock
         05 = PullOff
         06 = LearningOff
         07 = NoKey
         08 01 02 = TooLarge { image: 1, slot: 2 }
         09 = NoUpdate
         0a = Flash
         0b 09 = Image(Checksum)
         0c = Unsigned
         0d = BadSignature
         0e 01 02 = Replayed { image: 1, device: 2 }
         0f = Schema
         10 01 02 = Ram { needed: 1, available: 2 }
         11 = SelfTest
         12 = Product",
    );
    pin_all::<RuntimeError>(
        "00 = MalformedPlan
         01 01 02 = ColumnCount { expected: 1, found: 2 }
         02 01 = WrongKind { column: 1 }
         03 01 = NotFinite { column: 1 }
         04 01 02 = FeatureCount { expected: 1, found: 2 }
         05 01 02 = BufferTooSmall { needed: 1, given: 2 }
         06 = WrongMagic
         07 01 02 = Version { found: 1, supported: 2 }
         08 01 02 = Truncated { expected: 1, found: 2 }
         09 = Checksum
         0a = Misaligned
         0b = MalformedImage
         0c = UnknownKernel
         0d 00 01 = WrongLayout { found: Portable, supported: ArmV6m }
         0e = WrongPrecision
         0f 01 = FeatureNotFinite { feature: 1 }
         10 = NoSuchLayer
         11 = SelfTest
         12 = BatchFull
         13 01 = MissingOperators { set: 1 }",
    );
    pin_all::<Layout>(
        "00 = Portable
         01 = ArmV6m
         02 = Dsp
         03 = Helium
         04 = RiscV
         05 = Neon
         06 = Avx2",
    );
}

#[test]
fn learning() {
    pin_all::<Command>(
        "00 = Status
         01 00 02 02 00 00 00 3f 00 00 80 3e 03 01 04 05 06 07 08 09 0a = Begin(LearningConfig { layers: Last(2), \
             settings: Settings { optimizer: Adam, rate: 0.5, weight_decay: 0.25, batch: 3 }, from_scratch: true, \
             seed: 4, training_rows: 5, held_back_rows: 6, round_rows: 7, check_steps: 8, patience: 9, most_checks: 10 })
         02 01 = Teach(HeldBack)
         03 01 02 = Work { calls: 1, until_steps: 2 }
         04 = Hold
         05 01 = Decide { keep: true }",
    );
    pin_all::<Part>("00 = Training \n 01 = HeldBack");
    pin_all::<Layers>("00 02 = Last(2) \n 01 = All");
    pin_all::<Optimizer>("00 = Sgd \n 01 00 00 00 3f = Momentum(0.5) \n 02 = Adam");
    pin_all::<Label>("00 02 = Class(2) \n 01 00 00 00 3f = Number(0.5)");
    pin::<Status>(
        "01 02 03 04 05 06 07 00 00 80 3e 00 00 00 3f 00 00 80 3f 00 00 00 41 00 00 80 41 00 00 00 40 00 00 80 40 \
         00 00 00 42 00 00 80 42 08 09 01 01 00 = Status { \
         memory_bytes: 1, learned_layers: 2, report: Report { steps: 3, refused_steps: 4, checks: 5, best_check: 6, \
         best: Gate { rows: 7, loss: 0.25, serving: Paired { gain: 0.5, squares: 1.0, steps: 8.0, last: 16.0 }, \
         constant: Paired { gain: 2.0, squares: 4.0, steps: 32.0, last: 64.0 } }, saves: 8, erased_pages: 9, kept: Some(true) }, wants_rows: false }",
    );
    pin_all::<LearnError>(
        "00 04 = Refused(Label)
         01 = Config
         02 01 02 = Ram { needed: 1, given: 2 }
         03 01 02 = Flash { needed: 1, given: 2 }
         04 = FlashFailed
         05 01 = FewerLayers { learned: 1 }
         06 = Busy
         07 = NoConfig",
    );
    pin_all::<StepError>(
        "00 09 = Runtime(Checksum)
         01 = Settings
         02 = Layers
         03 = NoTask
         04 = Label
         05 = NotFinite
         06 = OtherImage",
    );
}
