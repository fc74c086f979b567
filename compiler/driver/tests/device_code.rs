//! What the back ends make of whole programs, and what they say about them.

pub mod folder;

use std::process::{Command, Output};

use folder::{Folder, OMPC};

impl Folder {
    fn ompc(&self, args: &str) -> Command {
        self.command(OMPC, &format!("--message-format=human {args}"))
    }
}

fn text(output: &Output) -> String {
    format!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr))
}

fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", text(&output));
    text(&output)
}

fn assert_says(said: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| said.contains(part)), "expected {parts:?} in:\n{said}");
}

fn is_refused(command: &mut Command, parts: &[&str]) {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", text(&output));
    assert_says(&text(&output), parts);
}

fn tool(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("`cargo xtask test` sets {variable}"))
}

/// Registers and instructions, without the padding at the end.
fn cost(folder: &Folder, kernel: &str) -> (u32, usize) {
    let ptx = std::fs::read_to_string(folder.0.path().join("kernels.ptx")).unwrap();
    let entries = ptx.lines().filter_map(|line| line.strip_prefix(".visible .entry ")?.strip_suffix('('));
    let entry = entries.into_iter().find(|entry| entry.contains(kernel)).unwrap();
    let args = format!("-v -arch=sm_90 --entry {entry} kernels.ptx -o kernel.cubin");
    let report = succeeds(&mut folder.command(&tool("OMPC_TEST_PTXAS"), &args));
    assert_says(&report, &[" 0 bytes stack frame, 0 bytes spill stores"]);
    let registers = report.split("Used ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    let sass = succeeds(&mut folder.command(&tool("OMPC_TEST_NVDISASM"), "-c kernel.cubin"));
    (registers, sass.lines().filter(|line| line.trim_start().starts_with("/*") && !line.contains("NOP")).count())
}

fn assert_stream_is_lean(name: &str, source: &str) {
    let folder = Folder::with(&[(name, source)]);
    succeeds(&mut folder.ompc(&format!("--emit=ptx {name} -o kernels.ptx")));
    let (triad, dot) = (cost(&folder, "triad"), cost(&folder, "dot"));
    assert!(triad.0 <= 20 && (10..=35).contains(&triad.1) && dot.0 <= 32, "triad {triad:?}, dot {dot:?}");
}

#[test]
fn triad_and_dot_in_c_are_lean_on_sm_90() {
    assert_stream_is_lean("stream.c", include_str!("../../../testsuite/benchmarks/stream.c"));
}

#[test]
fn triad_and_dot_in_fortran_are_lean_on_sm_90() {
    let source = include_str!("../../../testsuite/benchmarks/stream.f90");
    assert_stream_is_lean("stream.f90", source);
    let allocatable = source.replace("intent(out) :: a(n)", "allocatable :: a(:)");
    assert_stream_is_lean(
        "stream.f90",
        &allocatable.replace("intent(in) :: b(n), c(n),", "allocatable :: b(:), c(:); real(8) ::"),
    );
}

#[test]
fn maths_comes_from_libdevice_when_asked() {
    let source = "double tan(double); void f(double *x) {\n#pragma omp target\n*x = tan(*x); }";
    let (folder, ptxas) = (Folder::with(&[("a.c", source)]), tool("OMPC_TEST_PTXAS"));
    for (libm, has_libdevice) in [("vendor", true), ("portable", false)] {
        let mut ompc = folder.ompc(&format!("--emit=ptx --device-libm={libm} a.c -o a.ptx"));
        succeeds(ompc.env("CUDA_HOME", std::path::Path::new(&ptxas).ancestors().nth(2).unwrap()));
        assert_eq!(std::fs::read_to_string(folder.0.path().join("a.ptx")).unwrap().contains("cudart"), has_libdevice);
        succeeds(&mut folder.command(&ptxas, "-arch=sm_90 a.ptx -o a.cubin"));
    }
}

/// LLVM would preload the sizes of the launch for a kernel that has no arguments of its own.
#[test]
fn amd_kernels_preload_nothing() {
    let source =
        "int omp_get_num_teams(void); void f(void) {\n#pragma omp target teams\n*(int *)4096 = omp_get_num_teams(); }";
    let folder = Folder::with(&[("a.c", source)]);
    let assembly = succeeds(&mut folder.ompc("--emit=amdgcn-asm --offload-arch=gfx942 a.c"));
    assert_says(&assembly, &[".amdhsa_user_sgpr_kernarg_preload_length 0\n"]);
}

const CALLER: &str = "int far(int);
static int near(int n) { return far(n) + 1; }
int main(void) { int n = 4;
#pragma omp target map(n)
n = near(n);
return n != 13; }";

#[test]
fn the_device_link_takes_only_the_archive_members_that_count() {
    let member = |body: &str| format!("#pragma omp declare target\n{body}\n#pragma omp end declare target\n");
    let (used, unused) =
        (member("int factor = 3; int far(int n) { return factor * n; }"), member("int far(int n) { return 0; }"));
    let folder = Folder::with(&[("main.c", CALLER), ("used.c", &used), ("unused.c", &unused)]);
    succeeds(&mut folder.ompc("-c used.c unused.c"));
    succeeds(&mut folder.command("ar", "rc libfar.a used.o unused.o"));
    succeeds(&mut folder.ompc("main.c -L. -lfar"));
    succeeds(&mut folder.command("./a.out", ""));
}

#[test]
fn a_call_that_the_device_cannot_make_is_refused_with_its_chain() {
    let mismatched = "#pragma omp declare target\nint far(double n) { return n; }\n#pragma omp end declare target\n";
    let folder =
        Folder::with(&[("main.c", CALLER), ("host.c", "int far(int n) { return n; }"), ("other.c", mismatched)]);
    is_refused(
        &mut folder.ompc("main.c host.c"),
        &["no-device-definition", "main.c:2", "`near` is called at main.c:5"],
    );
    is_refused(&mut folder.ompc("main.c other.c"), &["signature-mismatch", "main.c:2", "other.c:2"]);
    assert!(!folder.0.path().join("a.out").exists());
}

#[test]
fn what_a_target_lacks_is_reported_with_its_chain() {
    let wide = format!("int far(int n) {{ long double x = n; return x; }}\n{CALLER}");
    let recursive = format!("int far(int n) {{ return n ? 3 + far(n - 1) : 0; }}\n{CALLER}");
    let folder = Folder::with(&[("wide.c", &wide), ("recursive.c", &recursive)]);
    is_refused(&mut folder.ompc("-c wide.c"), &["long double", "wide.c:1", "`far` is called from `near`"]);
    let warning = succeeds(&mut folder.ompc("recursive.c"));
    assert_says(&warning, &["warning[missing-image]", "recursive.c:1", "`far` is called at recursive.c:3"]);
    succeeds(&mut folder.command("./a.out", ""));
    is_refused(&mut folder.ompc("--emit=spirv recursive.c -o a.spv"), &["SPIR-V does not offer recursion"]);
}
