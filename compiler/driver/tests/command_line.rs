//! The commands and flags, as a user types them.

pub mod folder;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use folder::*;

fn example(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)).unwrap()
}

#[test]
fn the_examples_run_and_leave_nothing_behind() {
    for name in ["saxpy.c", "heat.f90"] {
        let folder = Folder::with(&[(name, &example(name))]);
        assert!(folder.run(OMPC, &format!("run {name}")).ends_with("PASS\n"), "{name}");
        assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 1);
    }
}

#[test]
fn run_passes_on_arguments_and_status() {
    let source = "#include <stdlib.h>\nint main(int n, char **v) {\n int x = atoi(v[2]);\n#pragma omp target map(x)\n x += ADD;\n return x; }\n";
    let output =
        Folder::with(&[("a.c", source)]).command(OMPC, "run a.c -DADD=2 --offload-arch=cpu -- -o 5").output().unwrap();
    assert_eq!(output.status.code(), Some(7), "{}", stderr(&output));
}

#[test]
fn emit_shows_each_stage() {
    let expected: [(&str, &[u8]); 8] = [
        ("ir", b":distribute"),
        ("ptx", b".entry ompc_"),
        ("amdgcn", b"\x7fELF"),
        ("amdgcn-asm", b"s_endpgm"),
        ("spirv", &0x0723_0203_u32.to_le_bytes()),
        ("llvm", b"define "),
        ("glue", b"ompc_target(&call)"),
        ("host", b"_host"),
    ];
    for name in ["saxpy.c", "heat.f90"] {
        let folder = Folder::with(&[(name, &example(name))]);
        for (kind, mark) in expected {
            folder.run(OMPC, &format!("--emit={kind} {name} -o out"));
            assert!(folder.read("out").windows(mark.len()).any(|window| window == mark), "{kind} of {name}");
        }
    }
}

#[test]
fn the_host_compilers_can_be_chosen() {
    let script = |compiler| format!("#!/bin/sh\necho {compiler} >> used\nexec {compiler} \"$@\"\n");
    let files = [
        ("cc", script("gcc")),
        ("fc", script("gfortran")),
        ("a.c", example("saxpy.c")),
        ("b.f90", example("heat.f90")),
    ];
    let folder = Folder::with(&files.each_ref().map(|(name, text)| (*name, text.as_str())));
    for (variable, wrapper, source, compiler) in
        [("OMPC_CC", "./cc", "a.c", "gcc"), ("OMPC_FC", "./fc", "b.f90", "gfortran")]
    {
        std::fs::set_permissions(folder.0.path().join(wrapper), PermissionsExt::from_mode(0o755)).unwrap();
        let compile = |chosen: &str| {
            folder.command(OMPC, &format!("-c --offload-arch=cpu {source}")).env(variable, chosen).output().unwrap()
        };
        let missing = compile("no-such-compiler");
        assert_eq!(missing.status.code(), Some(1));
        assert!(stderr(&missing).contains("`no-such-compiler` was not found") && stderr(&missing).contains(variable));
        // Through a shell, since another test's child may still hold the new script open.
        assert!(compile(&format!("sh {wrapper}")).status.success());
        assert!(String::from_utf8(folder.read("used")).unwrap().ends_with(&format!("{compiler}\n")));
    }
}

#[test]
fn a_file_with_no_directive_is_the_host_compilers() {
    let folder = Folder::with(&[("a.c", "int f(int x) { int twice(int y) { return 2 * y; } return twice(x); }\n")]);
    folder.run(OMPC, "-O2 -c a.c -o ours.o");
    folder.run("gcc", "-O2 -fopenmp -c a.c -o theirs.o");
    assert_eq!(folder.read("ours.o"), folder.read("theirs.o"));
}

#[test]
fn objects_are_reproducible_and_host_errors_name_the_users_line() {
    let broken = example("saxpy.c").replace("free(y);", "free(z);");
    let folder = Folder::with(&[("a.c", &example("saxpy.c")), ("b.c", &broken)]);
    folder.run(OMPC, "-c -Wall -Wextra -Werror a.c -o first.o");
    folder.run(OMPC, "-c -Wall -Wextra -Werror a.c -o second.o");
    assert!(folder.read("first.o") == folder.read("second.o"));
    let line = broken.lines().position(|line| line.contains("free(z)")).unwrap() + 1;
    assert!(stderr(&folder.command(OMPC, "-c b.c").output().unwrap()).contains(&format!("b.c:{line}:")));
    assert!(!folder.0.path().join("b.o").exists());
}

#[test]
fn fortran_calls_c_on_the_device_through_an_archive() {
    let library = "#pragma omp declare target\nint offset = 100;\ndouble shifted(double x, const int *n) { return x * *n + offset; }\n#pragma omp end declare target\n";
    let program = "use iso_c_binding\ninterface\n real(c_double) function shifted(x, n) bind(c)\n import\n real(c_double), value :: x\n integer(c_int) :: n\n end function\nend interface\n\
                   !$omp target map(from: k)\nk = nint(shifted(1.5d0, 4))\n!$omp end target\nprint '(i0)', k\nend\n";
    let folder = Folder::with(&[("lib.c", library), ("main.f90", program)]);
    folder.run(OMPC, "-c lib.c");
    folder.run("ar", "rcs libshift.a lib.o");
    folder.run(OMPFC, "--offload-arch=cpu main.f90 -L. -lshift -o program");
    assert_eq!(folder.run("./program", ""), "106\n");
}

#[test]
fn a_damaged_module_file_is_named() {
    let program = "use m\n!$omp target\nx = 1\n!$omp end target\nend\n";
    let folder = Folder::with(&[("m.mod", "not gzip"), ("a.f90", program)]);
    let message = stderr(&folder.command(OMPFC, "-c a.f90").output().unwrap());
    assert!(
        message.contains("m.mod") && message.contains("not gfortran's") && message.contains("a.f90:1"),
        "{message}"
    );
}

#[test]
fn fortran_output_in_a_region_matches_the_hosts() {
    let program = "integer :: v(3) = [1, 2, 3]\ncharacter(4) :: word = 'ab'\nprint *, 'before'\n!$omp target\n\
                   print *, v, 2.5, trim(word)//'|', (1.0, -2.0), .true.\nwrite (*, '(a, 3i3)', advance='no') 'v:', (2*v(i), i = 1, 3)\n\
                   write (6, 10) 1d0/3\n10 format (f8.4)\nif (v(2) == 2) error stop 3\n!$omp end target\nprint *, 'after'\nend\n";
    let folder = Folder::with(&[("a.f90", program)]);
    folder.run(OMPFC, "--offload-arch=cpu a.f90 -o ours");
    folder.run("gfortran", "a.f90 -o theirs");
    let [ours, theirs] = ["./ours", "./theirs"].map(|program| folder.command(program, "").output().unwrap());
    assert_eq!(String::from_utf8_lossy(&ours.stdout), String::from_utf8_lossy(&theirs.stdout));
    assert_eq!(ours.status.code(), Some(3));
}

#[test]
fn the_profile_names_lines_variables_and_wasted_copies() {
    let source = "int main(void) {\n  static double table[1000], state[1000];\n  for (int k = 0; k < 5; k++) {
#pragma omp target map(to: table) map(state)\n    state[0] += table[0] + 1;\n  }\n  return state[0] != 5;\n}\n";
    let folder = Folder::with(&[("a\"b.c", source)]);
    folder.run(OMPC, "--offload-arch=cpu a\"b.c");
    let profile = |setting| stderr(&folder.command("./a.out", "").env("OMPC_PROFILE", setting).output().unwrap());
    let table = profile("1").split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "5 40000 0 to device a\"b.c:4 table",
        "5 0 kernel a\"b.c:4 ompc_main_l4",
        "repeated: a\"b.c:4: 4 of 5 copies of `table`",
        "round trip: a\"b.c:4: 4 of 5 copies of `state` to device 0",
    ] {
        assert!(table.contains(expected), "{table}");
    }
    assert_eq!(profile("out.json"), "");
    let timeline: serde_json::Value = serde_json::from_slice(&folder.read("out.json")).unwrap();
    let events = timeline["traceEvents"].as_array().unwrap();
    assert_eq!(events.iter().filter(|event| event["ph"] == "X" && event["args"]["source"] == "a\"b.c:4").count(), 20);
}

#[test]
fn what_ompc_adds_to_the_source_draws_no_warning() {
    for name in ["saxpy.c", "heat.f90"] {
        Folder::with(&[(name, &example(name))])
            .run(OMPC, &format!("-O2 -Wall -Wextra -Werror --offload-arch=cpu -c {name}"));
    }
}

#[test]
fn flags_that_change_signedness_are_followed_or_refused() {
    let source =
        "int main(void) { int seen;\n#pragma omp target map(from: seen)\nseen = (char)200;\nreturn seen != 200; }";
    let folder = Folder::with(&[("a.c", source)]);
    folder.run(OMPC, "--offload-arch=cpu -fsigned-char -fno-signed-char a.c");
    folder.run("./a.out", "");
    for flag in ["-funsigned-bitfields", "-fno-signed-bitfields", "-fsso-struct=big-endian"] {
        let refusal = stderr(&folder.command(OMPC, &format!("{flag} a.c")).output().unwrap());
        assert!(refusal.contains(&format!("`{flag}` is not supported")), "{refusal}");
    }
}

#[test]
fn locals_that_a_flag_would_save_are_pointed_out() {
    let source = "subroutine s(x)\n!$omp declare target\nx = last\nlast = x\nend\n";
    let output = Folder::with(&[("a.f90", source)]).command(OMPC, "-fno-automatic -c a.f90").output().unwrap();
    let text = stderr(&output);
    assert!(output.status.success() && text.contains("`-fno-automatic` does not apply"), "{text}");
}
