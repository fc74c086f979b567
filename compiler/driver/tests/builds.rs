//! ompc in the place of gcc: build systems, MPI's wrappers, libraries and other linkers.

pub mod folder;

use std::fs;
use std::time::{Duration, SystemTime};

use folder::*;

fn copy_of(folder: &str) -> Folder {
    let copy = Folder::with(&[]);
    copy.run("cp", &format!("-R {}/. .", root().join(folder).display()));
    copy
}

impl Folder {
    fn shell(&self, script: &str) -> String {
        let mut shell = self.command("sh", "-ec");
        shell.arg(script).env("CC", OMPC).env("FC", OMPFC).env("OMPC", OMPC);
        // The test devices take each binary's other images.
        let output = shell.env("CFLAGS", "--offload-arch=cpu").env("FFLAGS", "--offload-arch=cpu").output().unwrap();
        assert!(output.status.success(), "{script}: {}{}", String::from_utf8_lossy(&output.stdout), stderr(&output));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let (path, text) = (self.0.path().join(name), String::from_utf8(self.read(name)).unwrap());
        assert!(text.contains(old));
        fs::write(&path, text.replace(old, new)).unwrap();
        // File times can be coarser than the clock.
        fs::File::open(path).unwrap().set_modified(SystemTime::now()).unwrap();
    }
}

/// `follows_include` is whether the tool rebuilds after an edit to a Fortran INCLUDE file, with any compiler.
fn builds_and_rebuilds(configure: &str, build: &str, program: &str, follows_include: bool) {
    let project = copy_of("testsuite/project");
    project.shell(configure);
    let result = || project.shell(&format!("{build} >&2; {program}"));
    assert_eq!(result(), "40\n");
    project.edit("physics.f90", "+ 0", "+ 100");
    assert_eq!(result(), "1040\n");
    project.edit("offset.h", "1", "2");
    assert_eq!(result(), "1060\n");
    if follows_include {
        project.edit("scale.inc", "2", "3");
        assert_eq!(result(), "1090\n");
    }
}

#[test]
fn make() {
    builds_and_rebuilds("", "make -j2 CC=$CC FC=$FC", "./app", true);
}

#[test]
fn cmake_with_makefiles() {
    builds_and_rebuilds("cmake -B build -G 'Unix Makefiles'", "cmake --build build", "build/app", true);
}

#[test]
fn cmake_with_ninja() {
    builds_and_rebuilds(
        "cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo",
        "cmake --build build",
        "build/app",
        true,
    );
}

#[test]
fn meson() {
    builds_and_rebuilds("meson setup build", "ninja -C build", "build/app", false);
}

const DEVICE_FUNCTION: &str =
    "#pragma omp declare target\nint twice(int x) { return 2 * x; }\n#pragma omp end declare target\n";
const CALLER: &str = "#include <omp.h>\n#include <stdio.h>\nint twice(int);\nint main(void) {\n  int x = 21;
#pragma omp target map(x)\n  x = twice(x);\n  printf(\"%d %d %s:%d\\n\", x, omp_get_num_devices(), __FILE__, __LINE__);\n}\n";
const ANSWER: &str = "42 1 main.c:8\n";

fn two_files() -> Folder {
    Folder::with(&[("twice.c", DEVICE_FUNCTION), ("main.c", CALLER)])
}

#[test]
fn other_linkers_need_the_flags_and_the_device_link() {
    let folder = two_files();
    folder.shell(
        "$CC $CFLAGS -c twice.c main.c; ar rc libtwice.a twice.o; g++ main.o libtwice.a $($CC --print-link-flags)",
    );
    assert!(stderr(&folder.command("./a.out", "").output().unwrap()).contains("ompc --device-link"));
    let flags = "$(PKG_CONFIG_PATH=$($CC --print-pkg-config-path) pkg-config --libs ompc)";
    assert_eq!(
        folder.shell(&format!(
            "$CC --device-link main.o -L. -ltwice -o k.o; gfortran main.o k.o libtwice.a {flags}; ./a.out"
        )),
        ANSWER
    );
}

#[test]
fn gccs_modes_and_other_compilers_flags_work() {
    let folder = two_files();
    for build in [
        "$CC $CFLAGS -S main.c twice.c; $CC main.s twice.s",
        "$CC $CFLAGS -E main.c -o main.i; $CC $CFLAGS -flto -O2 -march=native -static main.i twice.c",
        "echo 'main.c twice.c' > list; $CC $CFLAGS --coverage -c @list; $CC --coverage main.o twice.o; test -f main.gcno",
        "OMPI_CC=$CC mpicc $CFLAGS main.c twice.c",
        "OMPI_CC=$CC OMPC_CC=mpicc $CC $CFLAGS main.c twice.c",
        "OMPC_SAVE_IMAGES=. $CC -fopenmp=libomp -fopenmp-targets=nvptx64 -Xopenmp-target=nvptx64 -march=sm_80 -mp=gpu -gpu=cc90 \
         -fiopenmp -foffload=nvptx-none main.c twice.c; ls *.sm_80.ptx *.sm_90.ptx *.spv >&2",
    ] {
        assert_eq!(folder.shell(&format!("rm -f a.out; {build}; ./a.out")), ANSWER, "{build}");
    }
    assert!(
        stderr(&folder.command(OMPC, "-gpu=cc80,managed main.c").output().unwrap()).contains("unified_shared_memory")
    );
}

#[test]
fn rules_for_make_name_the_real_inputs() {
    let project = copy_of("testsuite/project");
    let words =
        |script: &str| project.shell(script).replace('\\', " ").split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words("$CC -MM shift.c"), "shift.o: shift.c offset.h");
    assert_eq!(words("$FC -c -MD -MF rule physics.f90 -o p.o; cat rule"), "p.o physics.mod: physics.f90 scale.inc");
    assert_eq!(words("$FC -M -DPOINTS=1 main.F90"), "main.o: main.F90 physics.mod");
    assert!(!two_files().shell("OMPC_CACHE_DIR=$PWD/cache $CC -M main.c").contains("cache"));
}

#[test]
fn output_is_the_same_wherever_ompc_keeps_its_files() {
    let project = copy_of("testsuite/project");
    let build = |place: &str| {
        let flags = "-g -O2 -flto -DPOINTS=1";
        project.shell(&format!(
            "mkdir {place}; OMPC_CACHE_DIR={place} TMPDIR=$PWD/{place} $FC {flags} physics.f90 shift.c main.F90"
        ));
        project.read("a.out")
    };
    assert!(build("one") == build("another"));
}

#[test]
fn libraries_opened_apart_share_one_runtime_and_need_no_ompc() {
    let maps = "void keep(double *a, int n) {\n#pragma omp target enter data map(to: a[0:n])\n}\n";
    let script = "from ctypes import *\na = (c_double * 3)(1, 2, 3)\nCDLL('./keep.so').keep(a, 3)\na[0] = 100
total = CDLL('./shift.so').total\ntotal.restype = c_double\nprint(total(a, 3))\n";
    let project = copy_of("testsuite/project");
    [("keep.c", maps), ("use.py", script), ("exports", "{ global: total; local: *; };")]
        .iter()
        .for_each(|(name, text)| fs::write(project.0.path().join(name), text).unwrap());
    let library = "OMPC_CACHE_DIR=cache $CC $CFLAGS -shared -fPIC";
    assert_eq!(
        project
            .shell(&format!("{library} keep.c -o keep.so; {library} shift.c -o shift.so; rm -r cache; python3 use.py")),
        "6.0\n"
    );
    assert_eq!(
        project.shell(&format!("{library} shift.c -Wl,--version-script=exports -o shift.so; python3 use.py")),
        "6.0\n"
    );
}

#[test]
fn a_program_refuses_a_library_whose_device_code_has_changed() {
    let (folder, library) = (two_files(), "$CC $CFLAGS -shared -fPIC twice.c -o libtwice.so");
    assert_eq!(folder.shell(&format!("{library}; $CC $CFLAGS main.c ./libtwice.so; ./a.out")), ANSWER);
    folder.edit("twice.c", "2 * x", "3 * x");
    folder.shell(library);
    assert!(stderr(&folder.command("./a.out", "").output().unwrap()).contains("ompc_relink_if_missing"));
}

#[test]
fn a_signal_leaves_nothing_behind() {
    let slow = "#!/bin/sh\ncase \"$*\" in *' -E '*) exec gcc \"$@\";; esac\ngcc \"$@\"; touch started; sleep 2\n";
    let folder = Folder::with(&[("plain.c", "int x;\n"), ("slow", slow)]);
    folder.shell("chmod +x slow; mkdir tmp");
    let mut command = folder.command(OMPC, "-c plain.c");
    let mut child = command.env("OMPC_CC", "./slow").env("TMPDIR", folder.0.path().join("tmp")).spawn().unwrap();
    while !folder.0.path().join("started").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    folder.shell(&format!("kill {}", child.id()));
    assert!(!child.wait().unwrap().success());
    assert_eq!(folder.shell("ls -A . tmp"), ".:\nplain.c\nslow\nstarted\ntmp\n\ntmp:\n");
}

#[test]
fn rust_links_it_from_a_build_script() {
    assert_eq!(copy_of("examples/rust-caller").shell("CARGO_TARGET_DIR=target cargo run --quiet --offline"), "PASS\n");
}

#[test]
fn help_manual_and_completions_know_the_flags() {
    for command in ["--help", "man", "completions bash", "completions zsh", "completions fish"] {
        let text = Folder::with(&[]).run(OMPC, command).replace("\\-", "-");
        assert!(text.contains("offload-arch") && text.contains("doctor"), "{command}");
    }
}
