//! The key that signs updates.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use ed25519_compact::{KeyPair, SecretKey};
use emberling_model::ImageBytes;
use emberling_setup::Scratch;

use crate::Error;

/// How far ahead of the clock a device may lead the counter. It allows for quick pushes, and for clocks that differ.
const LEAD_SECONDS: u32 = 300;

/// A private Ed25519 key. Its file is PKCS #8 in PEM, as `openssl genpkey -algorithm ed25519` writes it.
pub struct SigningKey(SecretKey);

impl SigningKey {
    /// A new key that is not stored.
    pub fn generate() -> Self {
        Self(KeyPair::generate().sk)
    }

    /// The file that `$EMBERLING_KEY` names, or else `emberling/signing.key` in the user's configuration folder.
    pub fn default_path() -> Result<PathBuf, Error> {
        let named = std::env::var_os("EMBERLING_KEY").filter(|path| !path.is_empty()).map(PathBuf::from);
        named.or_else(|| Some(dirs::config_dir()?.join("emberling").join("signing.key"))).ok_or(Error::NoKeyFolder)
    }

    /// Reads a key, and refuses one that other users can reach.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let refuse = |problem: &str| Error::Key { path: path.to_owned(), problem: problem.to_owned() };
        let failed = |error: io::Error| refuse(&error.to_string());
        let file = File::open(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => refuse("no such file; name the key that the board was flashed with, with --key"),
            _ => failed(error),
        })?;
        let mut text = Vec::new();
        (&file).take(4096).read_to_end(&mut text).map_err(failed)?;
        let key = SecretKey::from_pem(&String::from_utf8_lossy(&text))
            .map_err(|_| refuse("not a private Ed25519 key in PEM format"))?;
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&file.metadata().map_err(failed)?) & 0o077 != 0 {
            return Err(refuse("other users have access to it; run `chmod 600` on it"));
        }
        Ok(Self(key))
    }

    /// Reads a key, after creating it if there is none: for this user alone, and listed in a `.gitignore` beside it.
    pub fn load_or_create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        if !path.exists() {
            let problem = |error| Error::Key { path: path.to_owned(), problem: format!("cannot create it: {error}") };
            Self::generate().store(path).map_err(problem)?;
        }
        Self::load(path)
    }

    /// The half that goes into firmware.
    pub fn public(&self) -> [u8; 32] {
        *self.0.public_key()
    }

    /// Signs `image` with an update counter.
    pub fn sign(&self, image: &ImageBytes, counter: u32) -> ImageBytes {
        let mut signed = image.clone();
        signed.sign(counter, |bytes| *self.0.sign(bytes, None));
        signed
    }

    fn store(&self, path: &Path) -> io::Result<()> {
        let path = std::path::absolute(path)?;
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::InvalidFilename)?;
        fs::create_dir_all(folder)?;
        // First, so that git never gets a chance to see the key.
        ignore_in_git(folder, &name.to_string_lossy())?;
        // A temporary file has mode 0600 from the start.
        let scratch = Scratch::new(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(scratch.path())?;
        file.write_all(self.0.to_pem().as_bytes())?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(&path) {
            // If another process was quicker, boards may already trust its key.
            Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
            _ => Ok(()),
        }
    }
}

/// The counter for an update that is signed now, for a device that has accepted `device`.
///
/// It is the time where that is higher, so that the counters of a whole fleet agree on which image is the newer.
///
/// It is never more than five minutes ahead, even if the device will then refuse it. Anyone on the link can claim a
/// counter, and an image that was signed far ahead would outrank every later one, on every board with this key.
pub fn next_counter(device: u32) -> u32 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let now = u32::try_from(now).unwrap_or_default();
    device.saturating_add(1).clamp(now, now.saturating_add(LEAD_SECONDS))
}

/// Whether a device that has accepted `counter` refuses every update that [`next_counter`] dates now.
pub fn is_ahead_of_clock(counter: u32) -> bool {
    next_counter(counter) <= counter
}

/// Readies `image` to be a board's factory model, by giving it the counter of an update signed now. With a counter of
/// zero, a freshly flashed board would accept every image that was ever signed. A signed image keeps its own.
pub fn dated(mut image: ImageBytes) -> ImageBytes {
    if image.image().signature().is_none() {
        image.sign(next_counter(0), |_| [0; 64]);
    }
    image
}

fn ignore_in_git(folder: &Path, name: &str) -> io::Result<()> {
    let mut line = String::from("/");
    for letter in name.chars() {
        match letter {
            '*' | '?' | '[' | '\\' | ' ' => line.extend(['\\', letter]),
            '\n' | '\r' => line.push('?'),
            _ => line.push(letter),
        }
    }
    let mut file = File::options().read(true).append(true).create(true).open(folder.join(".gitignore"))?;
    let rules = io::read_to_string(&file)?;
    if rules.lines().any(|rule| rule == line) {
        return Ok(());
    }
    writeln!(file, "{}{line}", if rules.is_empty() || rules.ends_with('\n') { "" } else { "\n" })
}
