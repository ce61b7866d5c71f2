//! Stored checkpoints and images. The part of a file's name before the first dot names the model and its records.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ed25519_compact::{PublicKey, Signature};
use emberling::image::Node;
use emberling::plan::Operand;
use emberling::{Layout, Precision, Scorer};
use emberling_model::{Checkpoint, ImageBytes};
use serde_json::Value;

use super::{has_recorded, recorded, stored, with_extension};
use crate::harness::emberling;

/// The latest version of both formats that has been released. A later one may still change, so no stored file has it.
const RELEASED: u32 = 1;

/// What `inspect` says of a model, whatever its file.
const KEYS: [&str; 8] = ["task", "target", "labels", "id_column", "columns", "dialect", "schema_hash", "expected"];

fn model_name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap().split('.').next().unwrap()
}

fn image(path: &Path) -> ImageBytes {
    ImageBytes::from_bytes(&fs::read(path).unwrap()).unwrap()
}

fn is_described_as_recorded(path: &Path, record: &str, keys: &[&str]) {
    let inspection = emberling!("inspect", path, "--json").json();
    has_recorded(record, &Value::from_iter(keys.iter().map(|&key| (key, inspection[key].clone()))));
}

fn scores_as_recorded(path: &Path, precision: Precision) {
    let name = model_name(path);
    let rows = stored(if name == "tiles" { "rows/tiles" } else { "rows/readings.csv" });
    let run = emberling!("score", path, "--data", rows, "--precision", precision.name(), "--logits");
    assert_eq!(run.text(), recorded(&format!("{name}.{precision}.csv"), run.text()), "{}", path.display());
}

#[test]
fn every_checkpoint_opens_whole_and_gives_its_recorded_scores() {
    for path in with_extension("ckpt") {
        let name = model_name(&path);
        is_described_as_recorded(&path, &format!("{name}.json"), &KEYS);
        is_described_as_recorded(&path, &format!("{name}.ckpt.json"), &["layers", "features", "quality", "provenance"]);
        Precision::ALL.into_iter().for_each(|precision| scores_as_recorded(&path, precision));
    }
}

#[test]
fn every_image_opens_whole_passes_its_self_test_and_gives_its_recorded_scores() {
    for path in with_extension("emb") {
        let bytes = image(&path);
        let image = bytes.image();
        assert_eq!(Scorer::new(&image, &mut vec![0; image.ram_bytes()]).unwrap().self_test(), Ok(()));
        assert!(path.to_string_lossy().contains(&format!(".{}.{}.", image.precision(), image.layout())));
        is_described_as_recorded(&path, &format!("{}.json", model_name(&path)), &KEYS);
        scores_as_recorded(&path, image.precision());
    }
}

#[test]
fn every_image_keeps_its_digest_its_schema_and_its_scores_in_the_current_format() {
    let folder = tempfile::tempdir().unwrap();
    for path in with_extension("emb") {
        let (old, copy) = (image(&path), folder.path().join(path.file_name().unwrap()));
        let new = old.for_product(7).unwrap();
        new.save(&copy).unwrap();
        let (old, new) = (old.image(), new.image());
        assert_eq!((new.version(), new.product()), (emberling::image::FRAME.version, Some(7)));
        assert_eq!((new.digest(), new.schema_hash()), (old.digest(), old.schema_hash()));
        assert!(new.ram_bytes() <= old.ram_bytes(), "{}", path.display());
        scores_as_recorded(&copy, old.precision());
    }
}

#[test]
fn every_signed_image_keeps_its_counter_and_its_signature() {
    for key in with_extension("pub") {
        let (bytes, key) = (image(&key.with_extension("emb")), PublicKey::from_slice(&fs::read(key).unwrap()).unwrap());
        let image = bytes.image();
        key.verify(image.signed_bytes(), &Signature::new(*image.signature().unwrap())).unwrap();
        assert_eq!(image.counter(), 1_234_567);
    }
}

#[test]
fn the_released_versions_are_stored_with_everything_that_they_can_hold() {
    let current = |extension, version: u32| {
        let is_current = move |path: &std::path::PathBuf| fs::read(path).unwrap()[4..8] == version.to_le_bytes();
        with_extension(extension).into_iter().filter(is_current)
    };
    let mut found = BTreeSet::new();
    for path in current("ckpt", RELEASED) {
        let checkpoint = Checkpoint::load(&path).unwrap();
        let written = checkpoint.to_bytes();
        assert!(Checkpoint::from_bytes(&written).unwrap() == checkpoint, "{} is not kept whole", path.display());
        let is_current = Checkpoint::FRAME.version == RELEASED;
        assert!(!is_current || written == fs::read(&path).unwrap(), "{} is written otherwise now", path.display());
        found.insert(format!("{:?}", checkpoint.provenance.origin));
    }
    for bytes in current("emb", RELEASED).map(|path| image(&path)) {
        let (image, plan) = (bytes.image(), bytes.image().plan());
        found.insert(format!("{} {}", image.precision(), image.layout()));
        found.extend(format!("{:?}", image.head()).split(' ').next().map(str::to_owned));
        found.extend(plan.columns().map(|column| format!("{:?}", column.kind)));
        found.extend(plan.steps().map(|step| format!("{:?}", step.operator)));
        found.extend(
            plan.steps().map(|step| if let Operand::Slot(_) = step.right { "slot" } else { "constant" }.into()),
        );
        found.extend(plan.sentinels().map(|_| "sentinel".into()));
        found.extend(image.nodes().filter(|node| node.has(Node::NORM)).map(|_| "BatchNorm".into()));
        found.extend(image.signature().map(|_| "signature".into()));
    }
    let parts = "Trained Imported Derived Raw Binary Classes Regression Number Date Category Bytes slot constant sentinel \
                 BatchNorm signature Add Subtract Multiply Divide Equal Greater Less Min Max Otherwise FloorDivide Compress";
    let kernels = Layout::ALL.into_iter().flat_map(|layout| ["int8", "int4"].map(|bits| format!("{bits} {layout}")));
    for part in parts.split(' ').chain(["f32 portable"]).map(str::to_owned).chain(kernels) {
        assert!(found.contains(&part), "no stored file of the latest released version has {part}");
    }
}
