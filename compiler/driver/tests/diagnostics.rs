//! Each file in testsuite/diagnostics is refused with exit status 1, no output, and the message in its snapshot.

use std::path::Path;
use std::process::Command;

#[test]
fn bad_programs_are_refused_at_their_own_lines() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testsuite/diagnostics");
    let mut names: Vec<_> = std::fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap())
        .filter(|entry| entry.path().is_file())
        .collect();
    names.sort_by_key(|entry| entry.file_name());
    assert!(names.len() > 20);
    for entry in names {
        let (name, work) = (entry.file_name().into_string().unwrap(), tempfile::tempdir().unwrap());
        std::fs::copy(entry.path(), work.path().join(&name)).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_ompc"))
            .current_dir(&work)
            .args([&name, "-o", "program"])
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1), "{name}");
        assert_eq!(std::fs::read_dir(&work).unwrap().count(), 1, "{name} left a file behind");
        insta::with_settings!({ snapshot_path => folder.join("snapshots"), prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, String::from_utf8_lossy(&output.stderr));
        });
    }
}
