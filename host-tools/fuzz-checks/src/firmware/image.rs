//! Images: whatever opens is scored, repacked and learned on.

use emberling::frame::Frame;
use emberling::image::{FRAME, Field};
use emberling::learn::{Label, Layers, Loss, Overlay, Settings, Tail, Trainer, Training};
use emberling::{BatchScorer, Error, Image, Layout, Precision, Scorer};
use emberling_deploy::Scored;
use emberling_deploy::learn::Served;
use emberling_model::{Export, Graph, ImageBytes, WorstCase};

use super::examples::{checkpoints, record};
use crate::Target;

/// Images.
pub const IMAGE: Target = Target { seeds, run };

fn seeds() -> Vec<Vec<u8>> {
    let version_1: [&[u8]; 2] = [
        include_bytes!("../../../../tests/formats/image-1/fault.int4.dsp.emb"),
        include_bytes!("../../../../tests/formats/image-1/fault-unfolded.f32.dsp.emb"),
    ];
    let mut seeds = Vec::from(version_1.map(<[u8]>::to_vec));
    for (checkpoint, precision) in checkpoints().iter().flat_map(|each| Precision::ALL.map(|it| (each, it))) {
        let unfolded = precision == Precision::F32;
        for layout in Layout::ALL.into_iter().filter(|&layout| !unfolded || layout == Layout::NATIVE) {
            seeds.push(checkpoint.export(&Export { precision, layout, unfolded }).unwrap().bytes().to_vec());
        }
    }
    seeds
}

fn run(input: &[u8]) -> bool {
    let _ = ImageBytes::from_bytes(input);
    let words = repaired(input);
    let bytes = bytemuck::cast_slice(&words);
    let Ok(accepted) = ImageBytes::from_bytes(bytes) else {
        // `trusted` is a safe function, so it may be given these too.
        let _ = scores(&Image::trusted(bytes));
        return false;
    };
    // The checksum is no part of what is repaired, so its first byte is free to choose a layout.
    check(&accepted, Layout::ALL[usize::from(input[12]) % Layout::ALL.len()]);
    learn(&accepted.image());
    true
}

/// The whole words of `input`, with the fields that depend on the others renewed.
pub fn repaired(input: &[u8]) -> Vec<u32> {
    let mut words: Vec<u32> = input.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect();
    let bytes = bytemuck::cast_slice_mut(&mut words);
    let mut buffer = vec![0; Image::trusted(bytes).ram_bytes().min(Image::MAX_RAM_BYTES)];
    if let Ok(digest) = Scorer::new(&Image::trusted(bytes), &mut buffer).and_then(|mut it| it.self_test_digest()) {
        Field::SelfTest.write(bytes, digest);
    }
    Frame { version: Field::Version.read(bytes).clamp(1, FRAME.version), ..FRAME }.seal(bytes);
    words
}

/// An image that was accepted has no excuse but an input that overflows f32. A batch and any layout give its bits.
pub fn check(accepted: &ImageBytes, layout: Layout) {
    let image = accepted.image();
    let self_test = Scorer::new(&image, &mut vec![0xa5; image.ram_bytes()]).unwrap().self_test();
    assert!(matches!(self_test, Ok(()) | Err(Error::FeatureNotFinite { .. })), "{self_test:?}");
    let _ = (WorstCase::of(&image), Graph::from_image(&image), format!("{:?}", image.description()));
    let alone = match scores(&image) {
        Err(Error::FeatureNotFinite { .. }) => return,
        outcome => outcome.unwrap(),
    };
    assert!(alone.iter().all(|scored| scored.logits.len() == image.outputs()));

    let mut buffer = vec![0x5a; BatchScorer::ram_bytes(&image)];
    let mut batch = BatchScorer::new(&image, &mut buffer).unwrap();
    (0..alone.len()).for_each(|row| batch.push(&record(&image.plan(), row)).unwrap());
    assert_eq!(Vec::from_iter(batch.score().unwrap().map(Scored::from)), alone, "in a batch");

    for layout in [Layout::Portable, layout] {
        if let Ok(repacked) = accepted.repacked(layout) {
            assert_eq!(scores(&repacked.image()).as_ref(), Ok(&alone), "from {image:?} to {layout}");
        }
    }
}

fn scores(image: &Image) -> Result<Vec<Scored>, Error> {
    let mut buffer = vec![0xa5; image.ram_bytes().min(Image::MAX_RAM_BYTES)];
    let mut scorer = Scorer::new(image, &mut buffer)?;
    (0..5).map(|row| Ok(scorer.score(&record(&image.plan(), row))?.into())).collect()
}

/// Takes a step on the last layer and on all, and serves the result as an overlay.
fn learn(image: &Image) {
    for tail in [Layers::HEAD, Layers::All].into_iter().flat_map(|layers| Tail::new(image, layers)) {
        let training = Training { shape: tail.shape(), loss: tail.loss(), settings: Settings::adam(0.01) };
        let (mut buffer, mut arena) = (vec![0xa5; training.ram_bytes()], vec![0xa5; image.ram_bytes()]);
        let mut trainer = Trainer::new(&training, &mut buffer).unwrap();
        tail.load(trainer.parameters_mut()).unwrap();
        let (record, mut inputs) = (record(&image.plan(), 1), vec![0.0; tail.shape().inputs()]);
        if tail.run_body(&mut arena, &record, &mut |row| tail.expand(row, &mut inputs)).is_err() {
            return;
        }
        let _ = trainer.step(&inputs, if tail.loss() == Loss::Squared { Label::Number(1.0) } else { Label::Class(0) });

        let layers = tail.shape().layers().count() as u8;
        let mut bytes =
            Overlay { counter: 0, sequence: 1, layers, parameters: trainer.parameters() }.header(image).to_vec();
        bytes.resize(Overlay::PARAMETERS_START, 0xff);
        bytes.extend(bytemuck::cast_slice(trainer.parameters()));
        let served = Served::new(image, &bytes).unwrap().score_all([&record]).unwrap().remove(0);
        assert_eq!(served, Scored { logits: trainer.outputs(&inputs).unwrap().to_vec(), ..served.clone() });
    }
}
