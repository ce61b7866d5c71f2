//! Flags that name a file to write. A slip there must not cost anything that the user cannot make again, so a file is
//! replaced only if its contents show that Emberling wrote it, and that it is of the same kind.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use emberling::image;
use emberling_files::check_writable;
use emberling_model::{Checkpoint, ImageBytes, Origin};

/// The first line of a C header that holds an image.
pub const HEADER_MARK: &str = "// Written by `emberling export`.";

/// Names with these endings promise a format, which other programs and people rely on.
const KNOWN_EXTENSIONS: &str = "emb ckpt onnx elf hex uf2 h  c cc cpp cxx hh hpp hxx inc ino s rs py js  \
    csv tsv txt md json toml yaml yml xml html parquet xlsx ods npy npz  tflite safetensors pt pth h5 keras pb  \
    a o so zip gz pem key";

/// What a command writes.
#[derive(Clone, Copy)]
pub struct Destination {
    what: &'static str,
    extension: &'static str,
    /// Whether these are the contents of an earlier file of this kind.
    is_earlier: fn(&[u8]) -> bool,
}

impl Destination {
    pub const IMAGE: Self =
        Self { what: "an image", extension: "emb", is_earlier: |file| file.starts_with(&image::FRAME.magic) };
    pub const CHECKPOINT: Self =
        Self { what: "a checkpoint", extension: "ckpt", is_earlier: |file| file.starts_with(&Checkpoint::FRAME.magic) };
    pub const HEADER: Self =
        Self { what: "a C header", extension: "h", is_earlier: |file| file.starts_with(HEADER_MARK.as_bytes()) };
    pub const ONNX: Self =
        Self { what: "an ONNX model", extension: "onnx", is_earlier: emberling_exchange::is_exported };
    pub const FIRMWARE: Self = Self {
        what: "firmware",
        extension: "elf",
        is_earlier: |file| file.starts_with(b"\x7fELF") && contains(file, b"emberling"),
    };
    // These have no names in them, but they hold an image.
    pub const UF2: Self = Self {
        what: "firmware",
        extension: "uf2",
        is_earlier: |file| file.starts_with(b"UF2\n") && contains(file, &image::FRAME.magic),
    };
    pub const HEX: Self = Self {
        what: "firmware",
        extension: "hex",
        is_earlier: |file| {
            file.starts_with(b":")
                && contains(file, format!("{:08X}", u32::from_be_bytes(image::FRAME.magic)).as_bytes())
        },
    };

    /// Whether the name of `path` ends as this kind's do.
    pub fn names(self, path: &Path) -> bool {
        has_extension(path, self.extension)
    }

    /// Checks that `path` can be written, that it holds nothing but an earlier file of this kind, and that its name
    /// promises no other kind.
    pub fn check(self, path: &Path) -> Result<()> {
        self.earlier(path).map(drop)
    }

    /// Checks the place for an unsigned image. Only the owner of a key can make a signed one again.
    pub fn check_unsigned(path: &Path) -> Result<()> {
        ensure!(
            !is_signed(&Self::IMAGE.earlier(path)?),
            "{} is a signed image, which an unsigned one would replace; give another name, or remove it first",
            path.display()
        );
        Ok(())
    }

    /// Checks the place for a checkpoint that is made of `model`'s image, and so lacks the exact weights.
    pub fn check_derived(path: &Path, model: Option<&Path>) -> Result<()> {
        let original = model.and_then(|model| model.canonicalize().ok());
        ensure!(
            original.is_none() || original != path.canonicalize().ok(),
            "{} is the model itself, whose exact weights would be lost; give --out another name",
            path.display()
        );
        let earlier = Self::CHECKPOINT.earlier(path)?;
        let is_exact = Checkpoint::from_bytes(&earlier).is_ok_and(|found| found.provenance.origin != Origin::Derived);
        // A device that learns nothing gives a copy of its model back.
        ensure!(
            !is_exact || model.map(contents).transpose()? == Some(earlier),
            "{} is a trained or imported model, whose exact weights would be lost; give --out another name",
            path.display()
        );
        Ok(())
    }

    /// What is at `path`, once it has passed [`Self::check`].
    fn earlier(self, path: &Path) -> Result<Vec<u8>> {
        let (Self { what, extension, is_earlier }, name, earlier) = (self, path.display(), contents(path)?);
        ensure!(
            earlier.is_empty() || is_earlier(&earlier),
            "{name} is {}, which {what} would replace; give another name, or remove it first",
            match self.names(path) {
                _ if (Self::CHECKPOINT.is_earlier)(&earlier) => "a checkpoint",
                true => "a file from elsewhere",
                false => "another kind of file",
            }
        );
        ensure!(
            self.names(path) || !KNOWN_EXTENSIONS.split_whitespace().any(|known| has_extension(path, known)),
            "this writes {what}, and the name {name} promises another format; end it in .{extension}"
        );
        check_writable(path)?;
        Ok(earlier)
    }
}

/// The bytes of a plain file, or the first 256 MB of them. There are none for anything else, such as a pipe.
pub fn contents(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if path.is_file() {
        File::open(path)
            .and_then(|file| file.take(256 << 20).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {}", path.display()))?;
    }
    Ok(bytes)
}

/// Whether `file` is an image with a signature.
pub fn is_signed(file: &[u8]) -> bool {
    ImageBytes::from_bytes(file).is_ok_and(|bytes| bytes.image().signature().is_some())
}

pub fn contains(file: &[u8], mark: &[u8]) -> bool {
    file.windows(mark.len()).any(|window| window == mark)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
