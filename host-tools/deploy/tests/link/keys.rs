//! The signing key's file.

use std::fs;
use std::process::Command;

use emberling_deploy::{SigningKey, next_counter};

#[test]
fn a_key_is_created_once_and_git_does_not_see_it() {
    let folder = tempfile::tempdir().unwrap();
    let git = |arguments: &[&str]| Command::new("git").current_dir(&folder).args(arguments).output().unwrap().stdout;
    git(&["init"]);
    fs::write(folder.path().join(".gitignore"), "target").unwrap();
    let path = folder.path().join("fleet [1].key");
    let key = SigningKey::load_or_create(&path).unwrap();
    assert_eq!(SigningKey::load_or_create(&path).unwrap().public(), key.public());
    assert_ne!(SigningKey::load_or_create(folder.path().join("new/other.key")).unwrap().public(), key.public());
    assert_eq!(git(&["ls-files", "--others", "--exclude-standard"]), b".gitignore\nnew/.gitignore\n");
    assert!(fs::read_to_string(folder.path().join(".gitignore")).unwrap().starts_with("target\n"));
}

#[cfg(unix)]
#[test]
fn a_key_is_private_and_one_that_is_not_is_refused() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("signing.key");
    SigningKey::load_or_create(&path).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    assert!(SigningKey::load(&path).err().unwrap().to_string().contains("chmod 600"));
}

#[test]
fn a_file_that_is_no_key_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes.txt");
    assert!(SigningKey::load(&path).err().unwrap().to_string().contains("no such file"));
    fs::write(&path, "notes").unwrap();
    assert!(SigningKey::load_or_create(&path).err().unwrap().to_string().contains("not a private Ed25519 key"));
    assert_eq!(fs::read(&path).unwrap(), b"notes");
}

#[test]
fn a_device_leads_the_counter_past_the_clock_but_not_far() {
    let now = next_counter(0);
    assert!(now > 1_700_000_000);
    assert_eq!(next_counter(now + 200), now + 201);
    for claimed in [now + 86_400, u32::MAX - 1, u32::MAX] {
        assert!(next_counter(claimed) <= next_counter(0) + 300);
    }
}
