//! Input past ompc's limits, damaged files and a full disk: each gives a short, clear error and no output.

pub mod folder;

use folder::*;

fn assert_refused(folder: &Folder, arguments: &str, message: &str) {
    let output = folder.command(OMPC, &format!("--offload-arch=cpu {arguments} -o out")).output().unwrap();
    let text = stderr(&output);
    assert!(
        output.status.code() == Some(1) && text.contains(message) && text.len() < 5000,
        "{arguments}: {text:.2000}"
    );
    assert!(!folder.0.path().join("out").exists());
}

fn nested(opening: &str, middle: &str, closing: &str, depth: usize) -> String {
    [&opening.repeat(depth), middle, &closing.repeat(depth)].concat()
}

#[test]
fn what_is_too_deep_or_grows_too_much_is_refused() {
    let c = |body: String| format!("void f(int x) {{\n#pragma omp target\n{body}\n}}\n");
    let fortran =
        |head: &str, body: String| format!("subroutine f(x)\n{head}!$omp target\n{body}\n!$omp end target\nend\n");
    let functions: String = (0..30).map(|n| format!("f{}(y) = f{n}(y) + f{n}(y + 1)\n", n + 1)).collect();
    let choice = "\n#pragma omp metadirective when(user = {condition(x)}: parallel) default(single)\n";
    for (name, text, message) in [
        ("parentheses.c", c(format!("x = {};", nested("(", "x", ")", 5000))), "more than 4000 levels"),
        ("braces.cpp", c(nested("{", "x++;", "}", 5000)), "more than 4000 levels"),
        ("types.c", c(format!("x = {};", nested("({ __auto_type y = ", "x", "; y; })", 40))), "too much code"),
        ("choices.c", c(choice.repeat(30) + "x = 1;"), "metadirective"),
        ("blocks.f90", fortran("", nested("if (x > 1) then\n", "x = 1\n", "end if\n", 5000)), "more than 4000 levels"),
        ("functions.f90", fortran(&format!("f0(y) = y\n{functions}"), "x = f30(x)".into()), "too much code"),
    ] {
        assert_refused(&Folder::with(&[(name, &text)]), &format!("-c {name}"), message);
    }
}

#[test]
fn host_code_that_doubles_with_each_level_still_compiles() {
    let c = format!("void f(int *a) {{\n{};\n#pragma omp target\n;\n}}\n", nested("a[", "0", "]++", 60));
    let head = "subroutine f(z, k)\ncomplex z(9)\n!$omp target\n!$omp end target\n";
    let fortran = format!("{head}k = {}\nend\n", nested("z(int(&\n", "k", ")&\n)%re", 40));
    Folder::with(&[("a.c", &c), ("b.f90", &fortran)]).run(OMPC, "check a.c b.f90");
}

#[test]
fn a_file_that_includes_itself_is_refused() {
    let main = "!$omp target\nx = 1\n!$omp end target\ninclude 'self.inc'\nend\n";
    let folder = Folder::with(&[("main.f90", main), ("self.inc", &"include 'self.inc'\n".repeat(3))]);
    assert_refused(&folder, "-c main.f90", "includes itself");
}

#[test]
fn a_damaged_or_foreign_module_file_is_named_as_such() {
    let user = "use m\n!$omp target map(x)\nx = k\n!$omp end target\nend\n";
    let folder = Folder::with(&[("m.f90", "module m\nparameter(k = 1)\nend\n"), ("user.f90", user)]);
    folder.run(OMPFC, "-c m.f90");
    let (whole, path) = (folder.read("m.mod"), folder.0.path().join("m.mod"));
    std::fs::write(&path, &whole[..whole.len() / 2]).unwrap();
    assert_refused(&folder, "-c user.f90", "m.mod`: it is truncated");
    std::fs::write(folder.0.path().join("m"), "GFORTRAN module version '99' created from m.f90\n").unwrap();
    folder.run("gzip", "-f -S .mod m");
    assert_refused(&folder, "-c user.f90", "m.mod`: it has version 99");
}

const PROGRAM: &str = "int main(void) {\nint x = 1;\n#pragma omp target map(x)\nx--;\nreturn x;\n}\n";

#[test]
fn a_damaged_or_foreign_object_is_named_as_such() {
    let folder = Folder::with(&[("main.c", PROGRAM)]);
    folder.run(OMPC, "--offload-arch=cpu -c main.c");
    let (mut bytes, path) = (folder.read("main.o"), folder.0.path().join("main.o"));
    std::fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
    assert_refused(&folder, "main.o", "main.o");
    for at in (0..bytes.len() - 8).filter(|&at| bytes[at..].starts_with(b"OMPC-IR\n")).collect::<Vec<_>>() {
        bytes[at + 8] = 9;
    }
    std::fs::write(&path, bytes).unwrap();
    assert_refused(&folder, "main.o", "format 9, from a newer ompc");
}

/// A limit on the size of files stands in for a full disk.
#[test]
fn a_write_that_fails_leaves_nothing_behind() {
    let folder = Folder::with(&[("main.c", PROGRAM)]);
    folder.run(OMPC, "--offload-arch=cpu main.c -o /dev/null");
    for (blocks, flags) in [(1, "--emit=glue"), (4, "-c"), (200, "")] {
        let script = format!(
            "trap '' XFSZ; ulimit -f {blocks}; TMPDIR=$PWD exec {OMPC} --offload-arch=cpu {flags} main.c -o out"
        );
        let output = folder.command("sh", "-c").arg(script).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{flags}: {}", stderr(&output));
        assert_eq!(folder.run("ls", "-A"), "main.c\n", "{flags}");
    }
}

#[test]
fn concurrent_builds_fill_one_private_cache() {
    let folder = Folder::with(&[("main.c", PROGRAM)]);
    let build = format!("OMPC_CACHE_DIR=cache {OMPC} --offload-arch=cpu main.c -o $n && ./$n && echo built");
    let output =
        folder.command("sh", "-c").arg(format!("umask 0; for n in 1 2 3 4; do {build} & done; wait")).output().unwrap();
    assert_eq!(output.stdout, "built\n".repeat(4).as_bytes(), "{}", stderr(&output));
    assert_eq!(folder.run("stat", "-c %a cache"), "700\n");
}
