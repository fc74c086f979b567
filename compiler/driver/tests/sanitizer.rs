//! `-fsanitize=offload`, on every program of testsuite/maps and as a build uses it.

pub mod folder;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Mutex;

use folder::{OMPC, stderr};

/// A race, and two costs. No single access shows them.
const BEYOND_THE_SANITIZER: &[&str] = &["missing-reduction", "transfer-in-loop", "needless-transfer"];

fn run(program: impl AsRef<Path>, folder: &Path, arguments: &str, devices: &str) -> Output {
    let mut command = Command::new(program.as_ref());
    command.current_dir(folder).args(arguments.split_whitespace()).env("OMPC_DEVICES", devices).output().unwrap()
}

/// The line and name of each report about `file`.
fn reports(output: &Output, file: &str) -> Vec<(u32, String)> {
    let report = |line: &str| {
        let (place, rest) = line.split_once(": error[")?;
        let (path, position) = place.split_once(':')?;
        Some((position.split(':').next()?.parse().ok().filter(|_| path == file)?, rest.split_once(']')?.0.to_string()))
    };
    stderr(output).lines().filter_map(report).collect()
}

/// Builds and runs a program on two devices. Gives the compiler's output if it refuses the program.
fn sanitized(source: &Path) -> Result<Output, Output> {
    let (folder, file) = (tempfile::tempdir().unwrap(), source.file_name().unwrap().to_string_lossy());
    std::fs::copy(source, folder.path().join(&*file)).unwrap();
    let flags = "-O2 -fsanitize=offload --offload-arch=cpu --message-format=short -lm -o program";
    let built = run(OMPC, folder.path(), &format!("{file} {flags}"), "");
    if built.status.success() { Ok(run(folder.path().join("program"), folder.path(), "", "cpu:2")) } else { Err(built) }
}

/// Two at a time.
fn check_each(kind: &str, check: fn(&Path) -> Result<(), String>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testsuite/maps").join(kind);
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let programs: Vec<PathBuf> = paths.filter(|path| path.is_file()).collect();
    assert!(programs.len() > 10);
    let (programs, failures) = (Mutex::new(programs), Mutex::new(Vec::new()));
    let next = || programs.lock().unwrap().pop();
    let work = || {
        while let Some(path) = next() {
            let failure = check(&path).err().map(|why| format!("{}: {why}", path.display()));
            failures.lock().unwrap().extend(failure);
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn wrong_programs_get_their_report_and_right_ones_get_none() {
    check_each("bad", |path| {
        let text = std::fs::read_to_string(path).unwrap();
        let expected = text.lines().next().and_then(|first| first.split_once("expect: ")).ok_or("no `expect:` line")?.1;
        let words: Vec<&str> = expected.split([' ', ',']).collect();
        if words.contains(&"static-only") || BEYOND_THE_SANITIZER.contains(&words[0]) {
            return Ok(());
        }
        let file = path.file_name().unwrap().to_string_lossy();
        let (Ok(output) | Err(output)) = sanitized(path);
        let is_expected = |(line, name): &(u32, String)| name == words[0] && words.contains(&&*line.to_string());
        let is_found = reports(&output, &file).iter().any(is_expected) && !output.status.success();
        if is_found { Ok(()) } else { Err(format!("expected {expected}, but got:\n{}", stderr(&output))) }
    });
    check_each("good", |path| {
        let output = sanitized(path).map_err(|output| stderr(&output))?;
        if output.status.success() && output.stderr.is_empty() { Ok(()) } else { Err(stderr(&output)) }
    });
}

const KERNELS: &str = "\
void scale(double *v, int n);
#pragma omp declare target
double twice(const double *x);
#pragma omp end declare target
void scale(double *v, int n) {
#pragma omp target teams distribute parallel for map(to: v[0:n])
  for (int i = 0; i < n; i++) v[i] = twice(v + i + (i == 3) * n);
}
";
const DEVICE_FUNCTION: &str = "\
#pragma omp declare target
double twice(const double *x) {
  return 2 * *x;
}
#pragma omp end declare target
";
const NO_DIRECTIVES: &str = "\
#include <stdio.h>
void scale(double *v, int n);
int main(void) {
  double v[8] = {1, 2, 3, 4, 5, 6, 7, 8}, sum = 0;
  scale(v, 8);
  for (int i = 0; i < 8; i++) sum += v[i];
  printf(\"%g\\n\", sum);
}
";

#[test]
fn reports_cross_files_and_libraries_come_once_and_fail_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (name, text) in [("kernels.c", KERNELS), ("twice.c", DEVICE_FUNCTION), ("main.c", NO_DIRECTIVES)] {
        std::fs::write(folder.join(name), text).unwrap();
    }
    let flag = "-fsanitize=offload,undefined";
    let steps = [
        "-c -fPIC kernels.c twice.c main.c",
        "-shared kernels.o twice.o -o kernels.so",
        "main.o ./kernels.so -o program",
    ];
    for step in steps {
        let built = run(OMPC, folder, &format!("{flag} {step}"), "");
        assert!(built.status.success(), "{}", stderr(&built));
    }
    let output = run(folder.join("program"), folder, "", "");
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b"36\n"[..]));
    assert_eq!(reports(&output, "twice.c"), [(3, "access-outside-section".into())], "{}", stderr(&output));
    assert_eq!(reports(&output, "main.c"), [(6, "result-not-copied-back".into())], "{}", stderr(&output));
    assert_eq!(stderr(&output).matches("`v[0:n]`").count(), 2, "{}", stderr(&output));
    assert_eq!(stderr(&output).matches("mapped at kernels.c:6").count(), 2, "{}", stderr(&output));

    let refused = run(OMPC, folder, "-fsanitize=offload,thread -c main.c", "");
    assert!(stderr(&refused).contains("cannot be used with `-fsanitize=thread`"));
}
