//! Fetching a data set, and checking it before it enters the cache.

use std::io::{self, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::Dataset;
use crate::cell::hex;
use crate::formats::Input;
use crate::{Error, Result, Table};

/// More than any of the files has, packed or unpacked.
const MOST_BYTES: u64 = 64 << 20;

/// What a digest is taken of.
#[derive(Clone, Copy)]
enum Check<'a> {
    /// The bytes, after gunzip: distributors pack them differently.
    Bytes(&'a str),
    /// [`Table::digest`]: copies of a workbook differ in their bytes, but not in their values.
    Values(&'a str),
}

#[derive(Clone, Copy)]
struct Download<'a> {
    /// The last part of the address.
    remote: &'a str,
    /// The file's name in the cache, and in the archive if `remote` is a zip file.
    name: &'a str,
    check: Check<'a>,
}

/// Where the makers of a data set publish it, and its files.
fn published(dataset: Dataset) -> (&'static str, Vec<Download<'static>>) {
    let plain = |(name, digest)| Download { remote: name, name, check: Check::Bytes(digest) };
    match dataset {
        Dataset::Churn => (
            "https://raw.githubusercontent.com/IBM/telco-customer-churn-on-icp4d/d5371f5d83a446ad5673cbcca3b814b926491f8a/data",
            vec![plain((dataset.entry(), "16320c9c1ec72448db59aa0a26a0b95401046bef5d02fd3aeb906448e3055e91"))],
        ),
        Dataset::Concrete => {
            let check = Check::Values("9ffae641b24b32cdc73284f54687881d3fff2128095298a9739f38c506eff86a");
            let remote = "concrete+compressive+strength.zip";
            ("https://archive.ics.uci.edu/static/public/165", vec![Download { remote, name: dataset.entry(), check }])
        }
        Dataset::Fashion => {
            let files = [
                ("train-images-idx3-ubyte.gz", "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"),
                ("train-labels-idx1-ubyte.gz", "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"),
                ("t10k-images-idx3-ubyte.gz", "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b"),
                ("t10k-labels-idx1-ubyte.gz", "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"),
            ];
            (
                "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
                files.map(plain).into(),
            )
        }
    }
}

/// Puts a data set into `folder`, where [`locate`](super::locate) finds it, and returns its path.
///
/// Files come from the address of a `mirror`, or else from their makers. One that is there and sound is kept.
/// `announce` hears each address before it is asked.
pub fn get(dataset: Dataset, folder: &Path, mirror: Option<&str>, mut announce: impl FnMut(&str)) -> Result<PathBuf> {
    // This fails only if a provider is installed already.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, which public files with pinned digests do not need"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let patience = Some(Duration::from_secs(30));
    let tls = TlsConfig::builder().root_certs(trusted_roots()).build();
    let config = Agent::config_builder().tls_config(tls).timeout_connect(patience).timeout_recv_response(patience);
    let agent: Agent = config.timeout_recv_body(Some(Duration::from_secs(1800))).build().into();
    let (home, downloads) = published(dataset);
    let path = folder.join(dataset.entry());
    for download in downloads {
        let folder = if dataset == Dataset::Fashion { &path } else { folder };
        download.ensure(&agent, mirror.unwrap_or(home), folder, &mut announce)?;
    }
    Ok(path)
}

/// The system's certificates, where a company puts those of its proxy or mirror; and Mozilla's, as a container may have
/// none. `SSL_CERT_FILE` and `SSL_CERT_DIR` name other places for the system's.
fn trusted_roots() -> RootCerts {
    let system = rustls_native_certs::load_native_certs().certs;
    let all = system.iter().chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    RootCerts::from(all.map(|certificate| Certificate::from_der(certificate).to_owned()))
}

impl Download<'_> {
    fn ensure(&self, agent: &Agent, base: &str, folder: &Path, announce: &mut dyn FnMut(&str)) -> Result<()> {
        let path = folder.join(self.name);
        if std::fs::read(&path).is_ok_and(|bytes| self.verify(bytes).is_ok()) {
            return Ok(());
        }
        let address = format!("{}/{}", base.trim_end_matches('/'), self.remote);
        announce(&address);
        let bytes = self.fetch(agent, &address).map_err(|cause| {
            Error::Dataset(format!(
                "cannot download {address}: {cause}; try again, or fetch it yourself and put {} in {}",
                self.name,
                folder.display()
            ))
        })?;
        self.verify(bytes.clone()).map_err(|cause| {
            Error::Dataset(format!("{address} is not the expected file, and was not kept: {cause}"))
        })?;
        let store = || -> io::Result<()> {
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&bytes)?;
            file.as_file().sync_all()?;
            Ok(file.into_temp_path().persist(&path)?)
        };
        store().map_err(|cause| Error::Dataset(format!("cannot write {}: {cause}", path.display())))
    }

    fn fetch(&self, agent: &Agent, address: &str) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let body = agent.get(address).call()?.body_mut().with_config().limit(MOST_BYTES).read_to_vec()?;
        if !self.remote.ends_with(".zip") {
            return Ok(body);
        }
        let mut bytes = Vec::new();
        zip::ZipArchive::new(Cursor::new(body))?.by_name(self.name)?.take(MOST_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn verify(&self, bytes: Vec<u8>) -> Result<()> {
        let (found, expected) = match self.check {
            Check::Values(digest) => (Table::from_csv(self.name, &bytes)?.digest(), digest),
            Check::Bytes(digest) => {
                (hex(&Sha256::digest(Input::from_bytes(self.name, bytes).read_up_to(MOST_BYTES)?)), digest)
            }
        };
        if found == expected { Ok(()) } else { Err(Error::Dataset(format!("its SHA-256 is {found}, not {expected}"))) }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;

    use super::*;

    /// SHA-256 of "abc", from FIPS 180-2.
    const ABC: Check = Check::Bytes("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    const PLAIN: Download = Download { remote: "abc", name: "abc", check: ABC };

    fn reply(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
        [format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n").as_bytes(), body]
            .concat()
    }

    /// Runs a download against a loopback server that has one reply. Returns how many addresses were asked.
    fn ensure(download: Download, folder: &Path, reply: Vec<u8>) -> Result<usize> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let (mut client, _) = listener.accept().unwrap();
            BufReader::new(&client).lines().map_while(io::Result::ok).take_while(|line| !line.is_empty()).count();
            client.write_all(&reply).unwrap();
        });
        let (agent, mut asked) = (Agent::config_builder().proxy(None).build().into(), 0);
        download.ensure(&agent, &base, folder, &mut |_| asked += 1).map(|()| asked)
    }

    #[test]
    fn a_sound_file_is_fetched_once_and_a_damaged_one_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("abc");
        assert_eq!(ensure(PLAIN, folder.path(), reply("200 OK", 3, b"abc")).unwrap(), 1);
        assert_eq!(ensure(PLAIN, folder.path(), reply("200 OK", 3, b"abc")).unwrap(), 0);
        std::fs::write(&path, "abd").unwrap();
        assert_eq!(ensure(PLAIN, folder.path(), reply("200 OK", 3, b"abc")).unwrap(), 1);
        assert_eq!(std::fs::read(path).unwrap(), b"abc");
    }

    #[test]
    fn a_bad_reply_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let replies = [
            (reply("200 OK", 3, b"abd"), "SHA-256"),
            (reply("404 Not Found", 0, b""), "404"),
            (reply("200 OK", 3, b"ab"), "cannot download"),
        ];
        for (reply, cause) in replies {
            let message = ensure(PLAIN, folder.path(), reply).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
            assert_eq!(folder.path().read_dir().unwrap().count(), 0);
        }
    }

    #[test]
    fn a_table_in_an_archive_is_checked_by_its_values() {
        let digest = Table::from_csv("t", b"a,b\n1.5,2\n").unwrap().digest();
        let download = Download { remote: "t.zip", name: "t.csv", check: Check::Values(&digest) };
        let fetch = |table: &str| {
            let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
            archive.start_file("t.csv", zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(table.as_bytes()).unwrap();
            let body = archive.finish().unwrap().into_inner();
            ensure(download, tempfile::tempdir().unwrap().path(), reply("200 OK", body.len(), &body))
        };
        assert_eq!(fetch("a;b\r\n1,50;2\r\n").unwrap(), 1);
        assert!(fetch("a,b\n1.5,3\n").unwrap_err().to_string().contains("not the expected file"));
    }
}
