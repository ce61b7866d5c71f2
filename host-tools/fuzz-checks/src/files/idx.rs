//! IDX files, against a reading that shares no code with the table's.
//!
//! An input is the length of the labels' file in one byte, that file, and then the images' file.

use emberling::plan::Kind;
use emberling_table::{Dialect, Part, Table};

use super::streaming;
use crate::Target;

/// IDX files of images and labels.
pub const IDX: Target = Target { seeds, run };

fn seeds() -> Vec<Vec<u8>> {
    let file = |shape: &[u32]| {
        let (sides, items) = (shape.iter().flat_map(|side| side.to_be_bytes()), 0..shape.iter().product());
        Vec::from_iter([0, 0, 8, shape.len() as u8].into_iter().chain(sides).chain(items.map(|at: u32| at as u8)))
    };
    let pairs = [(file(&[3]), file(&[3, 2, 2])), (Vec::new(), file(&[2, 5])), (file(&[1, 1]), file(&[1, 2, 1, 3]))];
    pairs.map(|(labels, images)| [&[labels.len() as u8][..], &labels, &images].concat()).into()
}

/// The number of items and their bytes, if the file is whole.
fn items(file: &[u8]) -> Option<(usize, &[u8])> {
    let &[0, 0, 8, rank @ 1..=4, ref rest @ ..] = file else { return None };
    let (shape, bytes) = rest.split_at_checked(4 * usize::from(rank))?;
    let sides: Vec<_> = shape.as_chunks().0.iter().map(|&side| u32::from_be_bytes(side) as usize).collect();
    let size = sides.iter().try_fold(1_usize, |size, &side| size.checked_mul(side))?;
    (size == bytes.len() && size > 0).then_some((sides[0], bytes))
}

fn run(input: &[u8]) -> bool {
    let Some((labels, images)) = input.split_first().and_then(|(&length, rest)| rest.split_at_checked(length.into()))
    else {
        return false;
    };
    if [labels, images].iter().any(|file| file.starts_with(b"\x1f\x8b")) {
        return false;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("train-images-idx3-ubyte"), images).unwrap();
    if !labels.is_empty() {
        std::fs::write(folder.path().join("train-labels-idx1-ubyte"), labels).unwrap();
    }
    let labelled = |count| labels.is_empty() || items(labels).is_some_and(|(n, bytes)| n == count && bytes.len() == n);
    let expected = items(images).filter(|&(count, _)| labelled(count));

    let table = Table::read(&folder, Part::Train, &Dialect::default());
    let found = table.as_ref().ok().map(|table| (table.rows(), table.bytes(0).unwrap().0));
    assert_eq!(found, expected, "{:?}", table.as_ref().err());
    let Ok(table) = table else { return false };
    streaming::check(folder.path(), &Dialect::default(), &table, 0, Kind::Bytes);
    if let Some((_, labels)) = items(labels) {
        assert!(table.numbers(1).unwrap().iter().copied().eq(labels.iter().map(|&label| f32::from(label))));
        streaming::check(folder.path(), &Dialect::default(), &table, 1, Kind::Category);
    }
    true
}
