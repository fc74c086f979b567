//! The compile-time map checks, through the commands.

pub mod folder;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use folder::root;
use ompc_check::{explanations, manual_page};
use serde_json::Value;

const ONLY_AT_RUN_TIME: &[&str] = &["access-outside-section", "wrong-device"];

fn programs(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(root().join("testsuite/maps").join(folder)).unwrap();
    BTreeSet::from_iter(entries.map(|entry| entry.unwrap().path())).into_iter().collect()
}

/// Whether it succeeded, and all that it printed.
fn ompc(folder: &Path, arguments: &[&str]) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_ompc")).current_dir(folder).args(arguments).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn check(file: &Path) -> String {
    ompc(file.parent().unwrap(), &["check", "--message-format=short", file.file_name().unwrap().to_str().unwrap()]).1
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[test]
fn each_wrong_program_gets_its_one_diagnostic_and_each_name_has_both_languages() {
    let mut covered = BTreeSet::new();
    for file in programs("bad") {
        let text = fs::read_to_string(&file).unwrap();
        let expected: Vec<&str> = text.lines().next().unwrap().split(' ').skip(2).collect();
        covered.insert((expected[0].to_string(), file.extension().unwrap() != "c"));
        if !expected.contains(&"runtime-only") {
            let found = check(&file);
            let is_right =
                found.contains(&format!("[{}]", expected[0])) && expected.contains(&found.split(':').nth(1).unwrap());
            assert!(is_right && found.lines().count() == 1, "{}: {found}", file.display());
        }
    }
    covered.extend(explanations().map(|example| (example.name.to_string(), example.is_fortran)));
    let of_one_language = ["assumed-size-without-bounds", "pointer-without-section", "negative-section-length"];
    let is_about_maps = |name: &&str| *name != ompc_check::NONSTANDARD;
    for name in explanations().map(|it| it.name).filter(is_about_maps).filter(|name| !of_one_language.contains(name)) {
        assert!([false, true].iter().all(|&is_fortran| covered.contains(&(name.to_string(), is_fortran))), "{name}");
    }
}

#[test]
fn right_programs_get_none() {
    programs("good").iter().for_each(|file| assert_eq!(check(file), ""));
}

#[test]
fn the_explanations_are_true_and_are_the_manual() {
    for example in explanations() {
        let ending = if example.is_fortran { "f90" } else { "c" };
        let [wrong, right] = [example.wrong(), example.right()].map(|text| {
            let name = format!("example.{ending}");
            check(&folder_with(&[(&name, &text)]).path().join(name))
        });
        assert!(
            ONLY_AT_RUN_TIME.contains(&example.name) || wrong.contains(&format!("[{}]", example.name)),
            "{}: {wrong}",
            example.name
        );
        assert_eq!(right, "", "{}", example.name);
    }
    let page = root().join("docs/map-mistakes.md");
    if std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(&page, manual_page()).unwrap();
    }
    assert!(fs::read_to_string(page).unwrap() == manual_page(), "run this test with INSTA_UPDATE=always");
    insta::assert_snapshot!(ompc(&root(), &["explain", "input-not-copied-in"]).1);
    assert!(ompc(&root(), &["explain", "stale-host"]).1.contains("did you mean `stale-host-copy`"));
}

const LOST: &str = "#define N 100
int main(void) {
  double a[N] = {0}, b[N] = {0};
#pragma omp target teams distribute parallel for \\
    map(to: a[0:N], b[0:N]) // both
  for (int i = 0; i < N; i++) b[i] = a[i] + 1;
  return b[0] != 1;
}
";

#[test]
fn flags_and_comments_choose_what_is_shown() {
    let silenced = LOST.replace("#pragma", "// ompc: ignore result-not-copied-back\n#pragma");
    let folder = folder_with(&[("lost.c", LOST), ("silenced.c", &silenced)]);
    let emit = |arguments: &[&str]| ompc(folder.path(), &[&["--emit=ir", "-o", "ir"], arguments].concat());
    let (succeeded, human) = emit(&["lost.c", "-Werror", "-Minfo"]);
    assert!(succeeded);
    insta::assert_snapshot!(human);
    for quiet in [&["lost.c", "-Wno-result-not-copied-back"][..], &["lost.c", "-w"], &["silenced.c", "-Werror=map"]] {
        assert_eq!(emit(quiet), (true, String::new()));
    }
    let (succeeded, text) = emit(&["lost.c", "-Werror=map"]);
    assert!(!succeeded && text.starts_with("error[result-not-copied-back]"));

    let costly = root().join("testsuite/maps/bad/transfer_in_loop.f90");
    assert_eq!(emit(&[costly.to_str().unwrap()]).1, "");
    assert!(emit(&[costly.to_str().unwrap(), "-Wmap-extra"]).1.contains("transfer-in-loop"));
}

#[test]
fn json_and_sarif_carry_the_places_and_the_fix() {
    let folder = folder_with(&[("a \"b\".c", LOST)]);
    let read = |format| serde_json::from_str::<Value>(&ompc(folder.path(), &["check", format, "a \"b\".c"]).1).unwrap();
    let json = read("--message-format=json");
    assert_eq!([&json["file"], &json["name"]], ["a \"b\".c", "result-not-copied-back"]);
    assert_eq!([&json["line"], &json["column"], &json["related"][1]["line"]], [5, 21, 7]);
    assert_eq!(json["suggestion"]["edits"][1]["text"], " map(tofrom: b[0:N])");
    let result = &read("--message-format=sarif")["runs"][0]["results"][0];
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "a%20%22b%22.c");
    assert_eq!(result["fixes"][0]["artifactChanges"][0]["replacements"][0]["deletedRegion"]["startLine"], 5);
}

#[test]
fn fixes_keep_macros_comments_and_columns() {
    let fixed_form = "      REAL X(9), Y(9)\r\n      X = 1\r\n      S = 0\r
C$OMP TARGET TEAMS DISTRIBUTE PARALLEL DO\r
C$OMP&  MAP(ALLOC: X)                                        MAP(TO: Y)\r
      DO I = 1, 9\r\n        Y(I) = X(I)\r\n        S = S + X(I)\r\n      END DO\r
      IF (Y(1) + S .NE. 10) STOP 1\r\n      END\r\n";
    let folder = folder_with(&[("lost.c", LOST), ("old.f", fixed_form)]);
    for (name, fixed) in [("lost.c", "    map(to: a[0:N]) map(tofrom: b[0:N]) // both\n"), ("old.f", "\r\n!$OMP& ")] {
        assert!(ompc(folder.path(), &["check", "--fix", name]).0);
        let text = fs::read_to_string(folder.path().join(name)).unwrap();
        assert!(text.contains(fixed), "{text}");
        assert_eq!(check(&folder.path().join(name)), "");
        assert!(ompc(folder.path(), &["run", "--offload-arch=cpu", name]).0);
    }
}

#[test]
fn several_files_are_one_program_and_one_alone_is_no_evidence() {
    let kernel = "subroutine twice(a, n) bind(C)\n  integer, value :: n\n  real :: a(n)
  !$omp target map(to: a)\n  a = 2 * a\n  !$omp end target\nend subroutine\n";
    let main = "void twice(float *, int);\nint main(void) { float a[9] = {1}; twice(a, 9); return a[0] != 2; }\n";
    let folder = folder_with(&[("kernel.f90", kernel), ("main.c", main)]);
    assert_eq!(check(&folder.path().join("kernel.f90")), "");
    let (_, text) = ompc(folder.path(), &["check", "--message-format=short", "kernel.f90", "main.c"]);
    assert!(
        text.starts_with("kernel.f90:4:24: warning[result-not-copied-back]") && text.contains("main.c:2"),
        "{text}"
    );
}

#[test]
fn nonstandard_spellings_are_named_and_fixed() {
    // With how many warnings each starts, and how many have no standard form.
    for (name, before, after) in [
        ("task_device.c", 1, 0),
        ("use_device_shards.c", 2, 1),
        ("distribute_dynamic.f90", 2, 1),
        ("spellings.f90", 6, 1),
        ("fixed_form.f", 3, 1),
    ] {
        let text = fs::read_to_string(root().join("testsuite/programs/dialect").join(name)).unwrap();
        let folder = folder_with(&[(name, &text)]);
        let warnings = || check(&folder.path().join(name)).matches("warning[nonstandard]").count();
        assert_eq!(warnings(), before, "{name}");
        assert!(ompc(folder.path(), &["check", "--fix", "-Werror=map", name]).0);
        assert_eq!(warnings(), after, "{name}");
        let (succeeded, output) = ompc(folder.path(), &["run", "--offload-arch=cpu", "-Wno-nonstandard", name]);
        assert!(succeeded && !output.contains("nonstandard"), "{name}: {output}");
    }
}
