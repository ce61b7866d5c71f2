//! The commands of the tutorial, as a reader would type them.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::harness::run;

#[test]
fn every_command_works_in_order() {
    let (docs, folder) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs"), TempDir::with_prefix("pümp dir").unwrap());
    fs::copy(docs.join("tutorial/pumps.csv"), folder.path().join("pumps.csv")).unwrap();
    let page = fs::read_to_string(docs.join("tutorial.md")).unwrap();
    let script: String = page.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();

    let installed = Path::new(env!("CARGO_BIN_EXE_emberling")).parent().unwrap().to_owned();
    let path =
        env::join_paths(std::iter::once(installed).chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-exc", &script]).current_dir(&folder).env("PATH", path);
    shell.env("EMBERLING_KEY", folder.path().join("signing.key"));
    let session = run(shell.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("tutorial")));

    let printed = [session.text(), &session.stderr].concat();
    for promise in
        ["Left out \"pump_id\"", "125 groups", "No findings", "1000 rows in int8 on microbit (emulated): 0 mismatches"]
    {
        assert!(printed.contains(promise), "{promise:?} is not in: {printed}");
    }
    assert!(fs::metadata(folder.path().join("small/model.emb")).unwrap().len() <= 1_024);
    assert!(folder.path().join("pumps.hex").exists());
}
