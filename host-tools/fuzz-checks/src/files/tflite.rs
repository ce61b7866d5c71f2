//! TFLite files, through to the scores of their images.

use std::path::Path;

use emberling::plan::{Column, Kind, Vector};
use emberling::{BatchScorer, Layout, Plan, Precision, Value};
use emberling_exchange::read_tflite;
use emberling_model::{Checkpoint, Export, Graph, Grid, ImageBytes};

use crate::Target;

/// TFLite files.
pub const TFLITE: Target = Target { seeds, run };

/// The generated files with this extension, in the order of their names.
pub(super) fn fixtures(extension: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../exchange/tests/fixtures/tflite");
    let mut paths = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    paths.into_iter().map(|path| std::fs::read(path).unwrap()).collect()
}

fn seeds() -> Vec<Vec<u8>> {
    fixtures("tflite")
}

fn run(input: &[u8]) -> bool {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let read = read_tflite(file.path()).inspect_err(|error| assert!(!error.to_string().contains('\x1b'), "{error}"));
    let Ok(imported) = read else { return false };
    let (grid, size) =
        (imported.network.stated_input().unwrap_or(Grid { scale: 0.02, zero: 128 }), imported.network.inputs());
    let columns = [Column { kind: Kind::Bytes, size: size as u16, fill: 0.0, text_start: 0, text_end: 2 }.to_bytes()];
    let vectors = [Vector { column: 0, mean: grid.zero.into(), scale: grid.scale }.to_bytes()];
    let codes = Vec::from_iter((0..size).map(|place| (place * 89) as u8));
    let features = Vec::from_iter(codes.iter().map(|&code| grid.value(code)));
    let checkpoint =
        Checkpoint::new(imported.network, &Plan::new(b"x\0", &columns, &[], &vectors, &[]).unwrap(), &features);
    let scores = |bytes: &ImageBytes| {
        let mut buffer = vec![0; BatchScorer::ram_bytes(&bytes.image())];
        let mut batch = BatchScorer::new(&bytes.image(), &mut buffer).unwrap();
        batch.push(&[Value::Bytes(&codes)]).unwrap();
        Vec::from_iter(batch.score().unwrap().flat_map(|score| score.logits()).map(|logit| logit.to_bits()))
    };
    // Scales that no integer arithmetic holds are refused only now.
    if let Ok(bytes) = checkpoint.export(&Export { precision: Precision::Int8, ..Export::default() }) {
        assert_eq!(scores(&bytes), scores(&bytes.repacked(Layout::NATIVE).unwrap()));
        let _ = Graph::from_image(&bytes.image());
    }
    true
}
