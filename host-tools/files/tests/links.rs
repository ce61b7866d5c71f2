//! Writing through symbolic links.

use emberling_files::write_atomically;

#[test]
fn a_link_is_followed_whether_or_not_its_file_exists() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("latest");
    std::os::unix::fs::symlink("releases/2", &link).unwrap();
    for bytes in [b"new", b"old"] {
        write_atomically(&link, bytes).unwrap();
        assert!(link.is_symlink());
        assert_eq!(std::fs::read(folder.path().join("releases/2")).unwrap(), bytes);
    }
}
