//! Line tables, `ompc inspect` and `ompc doctor`.

pub mod folder;

use folder::{Folder, OMPC, OMPFC, stderr};

const MAIN_C: &str = r#"#include <stdio.h>
int twice(int);
int main(void) {
  int a[64], sum = 0, inside = 0;
#pragma omp target teams distribute parallel for map(from: a) reduction(+: sum)
  for (int i = 0; i < 64; i++) {
    a[i] = twice(i);
    sum += a[i];
  }
#pragma omp target map(from: inside)
  {
    inside = __LINE__;
    printf("%s\n", __FILE__);
  }
  printf("%s:%d %d %d\n", __FILE__, __LINE__, inside, sum);
}
"#;
const TWICE_C: &str = "#pragma omp declare target\nint twice(int x) {\n  return x + (x * x % 7 != 3) * x;\n}\n#pragma omp end declare target\n";
const MAIN_F: &str = "program squares
  integer :: a(64), i
  !$omp target teams distribute parallel do &
  !$omp map(from: a)
  do i = 1, 64
    a(i) = i * i + __LINE__
  end do
  print '(a, 2(1x, i0))', __FILE__, __LINE__, a(1)
end program
";

fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
}

/// Each breakpoint in turn must be hit, and show this text of its line.
fn assert_stops(folder: &Folder, stops: &[(&str, &str)]) {
    let mut gdb = folder.command("gdb", "-batch -nx ./a.out");
    for (index, (place, _)) in stops.iter().enumerate() {
        gdb.args([
            "-ex",
            &format!("break {place}"),
            "-ex",
            if index == 0 { "run" } else { "continue" },
            "-ex",
            "delete",
        ]);
    }
    let said = String::from_utf8_lossy(&gdb.output().unwrap().stdout).into_owned();
    stops.iter().for_each(|(place, line)| assert_says(&said, &[&format!(" at {place}\n"), line]));
}

#[test]
fn gdb_and_macros_point_at_the_users_lines() {
    let folder = Folder::with(&[("main.c", MAIN_C), ("twice.c", TWICE_C), ("main.F90", MAIN_F)]);
    folder.run(OMPC, "-g --offload-arch=cpu main.c twice.c");
    assert_eq!(folder.run("./a.out", ""), "main.c\nmain.c:15 12 4032\n");
    // The first region needs the device link.
    assert_stops(&folder, &[("twice.c:3", "return x + "), ("main.c:12", "inside = __LINE__"), ("main.c:15", "sum);")]);
    folder.run(OMPFC, "-g --offload-arch=cpu main.F90");
    assert_eq!(folder.run("./a.out", ""), "main.F90 8 7\n");
    assert_stops(&folder, &[("main.F90:6", "a(i) = i * i"), ("main.F90:8", "print '(a")]);
}

#[test]
fn host_errors_after_a_region_name_their_own_line() {
    let (c, fortran) = (MAIN_C.replace("inside, sum)", "inside, missing)"), MAIN_F.replace(", a(1)", ", a(1, 2)"));
    let folder = Folder::with(&[("main.c", &c), ("main.F90", &fortran)]);
    for (file, place) in [("main.c", "main.c:15:"), ("main.F90", "main.F90:8:")] {
        assert_says(
            &stderr(&folder.command(OMPC, &format!("-c --offload-arch=cpu {file}")).output().unwrap()),
            &[place],
        );
    }
}

#[test]
fn gpu_images_have_line_tables_only_when_asked() {
    let folder = Folder::with(&[("main.c", MAIN_C), ("twice.c", TWICE_C), ("main.F90", MAIN_F)]);
    let listing = |flags: &str| folder.run(OMPC, &format!("{flags} main.F90"));
    let instructions = |ptx: &str| ptx.lines().filter(|line| line.ends_with(';')).count();
    let (plain, marked) = (listing("--emit=ptx"), listing("--emit=ptx -g -fdebug-prefix-map=/=/elsewhere/"));
    assert!(!plain.contains(".loc\t") && listing("--emit=ptx -g -g0") == plain);
    assert_says(&marked, &[".loc\t1 6 ", "\"/elsewhere/", "main.F90\"", ".target sm_70\n"]);
    assert_eq!(instructions(&plain), instructions(&marked));
    assert_says(&listing("--emit=amdgcn-asm -g"), &["main.F90\"", ".loc\t1 6 "]);

    assert!(folder.command(OMPC, "-g main.c twice.c").env("OMPC_SAVE_IMAGES", ".").status().unwrap().success());
    assert_says(&String::from_utf8_lossy(&folder.read("device-link-0.sm_70.ptx")), &["twice.c\""]);
    folder.run("ptxas", "-arch=sm_90 -lineinfo device-link-0.sm_70.ptx");
    folder.run("spirv-val", "device-link-0.spv");
    assert_says(&folder.run("spirv-dis", "device-link-0.spv"), &["twice.c\"", "OpLine"]);
    for device in ["cuda-sim", "hip-sim", "opencl"] {
        assert_says(&with(&folder, device, "./a.out"), &["main.c:15 12 4032"]);
    }
}

fn xtask() -> String {
    std::env::var("OMPC_TEST_XTASK").expect("run this with `cargo xtask test`")
}

fn with(folder: &Folder, device: &str, command: &str) -> String {
    folder.run(&xtask(), &format!("with {device} -- {command}"))
}

#[test]
fn inspect_lists_kernels_in_any_kind_of_file() {
    let folder = Folder::with(&[("main.c", MAIN_C), ("twice.c", TWICE_C)]);
    folder.run(OMPC, "-fPIC -c --offload-arch=sm_80,gfx942 main.c twice.c");
    folder.run("ar", "rc libboth.a twice.c main.o twice.o");
    folder.run("ar", "rcT libthin.a main.o");
    folder.run(OMPC, "-s -Wl,--gc-sections main.o twice.o");
    folder.run(OMPC, "-shared main.o twice.o -o libboth.so");
    let inspect = |file: &str| folder.run(OMPC, &format!("inspect {file}"));
    let (object, program) = (inspect("main.o"), inspect("a.out"));
    assert_says(
        &object,
        &["main.c:5: ompc_main_l5_", "waits for the device link", "main.c:10: ompc_main_l10_", "2 kernels"],
    );
    assert!(inspect("libboth.a") == object && inspect("libthin.a") == object && inspect("libboth.so") == program);
    let reduction: Vec<_> = program.lines().take(4).collect();
    assert!(
        reduction[1].contains("sm_80") && !reduction[1].contains(" 0 bytes") && reduction[3].trim() == "cpu",
        "{program}"
    );
    assert_says(reduction[2], &["gfx942", " vector and ", " bytes of shared memory"]);

    let whole = folder.read("a.out");
    let mut changed = whole.clone();
    let blobs = (0..whole.len()).filter(|&at| whole[at..].starts_with(b"OMPC-IR\n"));
    blobs.for_each(|at| changed[at + 33] ^= 1);
    std::fs::write(folder.0.path().join("changed"), changed).unwrap();
    std::fs::write(folder.0.path().join("short"), &whole[..whole.len() / 2]).unwrap();
    let refusals = [
        ("main.c", "not a program"),
        ("twice.o", "no kernels"),
        ("short", "cut short"),
        ("changed", "damaged"),
        ("none", "cannot read"),
    ];
    for (file, message) in refusals {
        let output = folder.command(OMPC, &format!("inspect {file}")).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_says(&stderr(&output), &[file, message]);
    }
}

#[test]
fn doctor_runs_a_kernel_on_each_device_and_fails_only_for_what_is_needed() {
    let folder = Folder::with(&[]);
    let said = with(&folder, "cuda-sim:2+hip-sim+opencl", &format!("env OMPC_FC=no-such-fortran {OMPC} doctor"));
    assert_says(
        &said,
        &["cuda 1 ", "CUDA 12.4", "HIP 7.0", "opencl 0 ", "cpu 0 ", "4 devices", "apt install gfortran"],
    );
    assert_eq!(said.matches("runs a kernel correctly").count(), 5, "{said}");

    let broken = folder
        .command(&xtask(), &format!("with cuda-sim -- env OMPC_SIM_FAIL_LAUNCH=1 {OMPC} doctor"))
        .output()
        .unwrap();
    assert!(!broken.status.success());
    assert_says(
        &String::from_utf8_lossy(&broken.stdout),
        &["FAILED: ", "on device 0 (cuda): the kernel failed", "absent: "],
    );
    let output = folder.command(OMPC, "doctor").env("OMPC_CC", "no-such-compiler").output().unwrap();
    assert!(!output.status.success());
    assert_says(
        &String::from_utf8_lossy(&output.stdout),
        &["FAILED: the host C compiler `no-such-compiler` was not found"],
    );
}
