//! Tensor data that lies in a file beside the model.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path};

use crate::error::{Checked, ensure, quoted};
use crate::onnx::proto::Entry;

/// The `length` bytes that `entries` point to. Nothing outside `folder` is ever opened.
pub(super) fn read(folder: &Path, entries: &[Entry], length: usize) -> Checked<Vec<u8>> {
    let entry = |key| entries.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str());
    let number = |key| {
        let parse = |text: &str| text.parse::<u64>().map_err(|_| format!("its {key} {} is not a number", quoted(text)));
        entry(key).map(parse).transpose()
    };
    let location = entry("location").ok_or("its data is external, but has no location")?;
    let name = quoted(location);
    let outside = format!("its external data {name} points outside the model's folder; put the file beside the model");
    let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    ensure!(Path::new(location).components().all(descends), "{outside}");

    let unreadable = |cause: io::Error| format!("cannot read its external data {name}, beside the model: {cause}");
    let folder = folder.canonicalize().map_err(unreadable)?;
    let path = folder.join(location).canonicalize().map_err(unreadable)?;
    ensure!(path.starts_with(&folder), "{outside}, not a link to it");
    let metadata = path.metadata().map_err(unreadable)?;
    ensure!(metadata.is_file(), "its external data {name} is not a plain file");

    let (offset, stated) = (number("offset")?.unwrap_or(0), number("length")?.unwrap_or(length as u64));
    ensure!(stated == length as u64, "its shape takes {length} bytes, but its external data has {stated}");
    ensure!(
        offset.checked_add(stated).is_some_and(|end| end <= metadata.len()),
        "its external data {name} is truncated: it has {} bytes, and {length} are needed at offset {offset}",
        metadata.len()
    );
    let mut bytes = vec![0; length];
    let mut file = File::open(&path).map_err(unreadable)?;
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)).map_err(unreadable)?;
    Ok(bytes)
}
