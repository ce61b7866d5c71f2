//! `data get`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use emberling_table::datasets::Dataset;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tempfile::NamedTempFile;

use crate::harness::{self, Run, look_alike, number, real_data, run};

/// Answers one request with the file that `serve` names.
fn answer(mut client: impl Read + Write, serve: impl Fn(&str) -> PathBuf) {
    let lines = BufReader::new(&mut client).lines().map_while(Result::ok);
    let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(first) = request.first() else { return };
    let body = std::fs::read(serve(first.split(['/', ' ']).nth(2).unwrap())).unwrap();
    write!(client, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len()).unwrap();
    client.write_all(&body).and_then(|()| client.flush()).unwrap();
}

/// `data get`, with a loopback server as its mirror.
fn get_from(scheme: &str, name: &str, out: &Path, server: impl Fn(TcpStream) + Send + 'static) -> Command {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mirror = format!("{scheme}://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().map_while(Result::ok).for_each(server));
    let mut command = harness::command();
    for proxy in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY"] {
        command.env_remove(proxy).env_remove(proxy.to_lowercase());
    }
    command.args(["data", "get", name, "--json", "--mirror", &mirror, "--out"]).arg(out);
    command
}

fn get(name: &str, out: &Path, serve: impl Fn(&str) -> PathBuf + Send + 'static) -> Run {
    run(&mut get_from("http", name, out, move |client| answer(client, &serve)))
}

#[test]
fn data_get_trusts_the_systems_certificates_and_no_others() {
    let (folder, table) = (tempfile::tempdir().unwrap(), look_alike().data);
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem \
                   -subj /CN=mirror -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let Ok(made) = Command::new("openssl").args(request.split(' ')).current_dir(&folder).output() else {
        return harness::skip("openssl");
    };
    assert!(made.status.success(), "{made:?}");
    let certificate = folder.path().join("certificate.pem");
    let chain = vec![CertificateDer::from_pem_file(&certificate).unwrap()];
    let key = PrivateKeyDer::from_pem_file(folder.path().join("key.pem")).unwrap();
    #[expect(deprecated, reason = "the product's own provider")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let config = Arc::new(builder.with_no_client_auth().with_single_cert(chain, key).unwrap());

    let mut get = get_from("https", "churn", folder.path(), move |client| {
        answer(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), client), |_| table.clone());
    });
    run(&mut get).refused(&["cannot download", "certificate"]);
    // The table is not the real one, but to know that, it must have arrived.
    run(get.env("SSL_CERT_FILE", certificate)).refused(&["not the expected file", "SHA-256"]);
}

#[test]
fn data_get_keeps_nothing_of_a_wrong_file() {
    let (out, wrong) = (tempfile::tempdir().unwrap(), look_alike().data);
    get("churn", out.path(), move |_| wrong.clone()).refused(&["not the expected file", "SHA-256"]);
    assert_eq!(out.path().read_dir().unwrap().count(), 0);
}

#[test]
fn data_get_accepts_the_real_files_and_fetches_them_once() {
    for dataset in Dataset::ALL {
        let Some(real) = real_data(dataset) else { continue };
        let (out, archive) = (tempfile::tempdir().unwrap(), NamedTempFile::new().unwrap());
        let mut served = real.clone();
        if dataset == Dataset::Concrete {
            let mut writer = zip::ZipWriter::new(archive.as_file());
            writer.start_file("Concrete_Data.xls", zip::write::SimpleFileOptions::default()).unwrap();
            writer.write_all(&std::fs::read(&real).unwrap()).unwrap();
            writer.finish().unwrap();
            served = archive.path().to_owned();
        }
        let serve = move |name: &str| if served.is_dir() { served.join(name) } else { served.clone() };
        let first = get(dataset.name(), out.path(), serve.clone()).json();
        assert_eq!(number(&first, "downloaded_files"), if dataset == Dataset::Fashion { 4.0 } else { 1.0 });
        assert!(Path::new(first["path"].as_str().unwrap()).exists());
        assert_eq!(number(&get(dataset.name(), out.path(), serve).json(), "downloaded_files"), 0.0);
    }
}
