//! OpenACC through the commands: its flags, its variables, and the map checks in its spelling.

pub mod folder;

use folder::{Folder, OMPC, OMPFC, stderr};

const NO_DIRECTIVE: &str = "#include <openacc.h>\n#include <omp.h>\n#include <stdio.h>\nint main(void) {
  printf(\"%d %d \", acc_get_device_type() == acc_device_host, omp_get_default_device());
  acc_set_device_num(0, acc_device_cpu);\n  printf(\"%d\", omp_get_default_device());\n}\n";

#[test]
fn a_file_with_no_directive_reaches_our_routines_and_variables() {
    let folder = Folder::with(&[("main.c", NO_DIRECTIVE)]);
    folder.run(OMPC, "-flto -lgomp main.c -o main");
    let run =
        |name, value| folder.command("./main", "").env("OMPC_DEVICES", "cpu:3").env(name, value).output().unwrap();
    assert_eq!(run("ACC_DEVICE_NUM", "2").stdout, b"0 2 0");
    assert_eq!(run("ACC_DEVICE_TYPE", "HOST").stdout, b"1 3 0");
    assert!(stderr(&run("ACC_DEVICE_TYPE", "nvidia")).contains("there is no device of that type"));
}

#[test]
fn cmake_finds_openacc() {
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(p C Fortran)\nfind_package(OpenACC REQUIRED)
message(STATUS \"found ${OpenACC_C_SPEC_DATE} ${OpenACC_Fortran_FLAGS}\")\n";
    let folder = Folder::with(&[("CMakeLists.txt", project)]);
    let output = folder.run("cmake", &format!("-B build -DCMAKE_C_COMPILER={OMPC} -DCMAKE_Fortran_COMPILER={OMPFC}"));
    assert!(output.contains("found 201811 -fopenacc"), "{output}");
}

const LOST_C: &str = "#define N 9\nint main(void) {\n  int a[N] = {1}, b[N] = {0};
#pragma acc parallel loop pcopyin(a[0:N], b[0:N]) // both\n  for (int i = 0; i < N; i++) b[i] += a[i];
  return b[0] != 1;\n}\n";
const LOST_FORTRAN: &str = "real :: x(9), y(9)\nx = 1\n!$acc enter data create(x, y)\n!$acc parallel loop present(x, y)
do i = 1, 9\n  y(i) = x(i)\nend do\n!$acc exit data delete(x) &\n!$acc delete(y)\nif (y(1) /= 1) stop 1\nend\n";

#[test]
fn fixes_are_spelt_as_openacc() {
    let folder = Folder::with(&[("lost.c", LOST_C), ("lost.f90", LOST_FORTRAN)]);
    for (name, fixed) in [("lost.c", "pcopyin(a[0:N]) copy(b[0:N]) // both"), ("lost.f90", "!$acc copyout(y)\n")] {
        let found = stderr(&folder.command(OMPC, &format!("check -fopenacc {name}")).output().unwrap());
        assert!(found.contains("result-not-copied-back") && !found.contains("map("), "{found}");
        folder.run(OMPC, &format!("check --fix -fopenacc {name}"));
        let text = String::from_utf8(folder.read(name)).unwrap();
        assert!(text.contains(fixed), "{text}");
        folder.run(OMPC, &format!("run -acc -Werror=map --offload-arch=cpu {name}"));
    }
}

#[test]
fn the_checks_and_the_sanitizer_accept_right_programs() {
    let (folder, root) = (Folder::with(&[]), concat!(env!("CARGO_MANIFEST_DIR"), "/../../testsuite/programs/openacc"));
    folder.run(OMPC, &format!("run -acc -Werror=map -fsanitize=offload {root}/queues.c"));
    folder.run(OMPC, &format!("check -acc -Werror=map {root}/routines.f90"));
}

const DEPENDENT: &str = "void f(int n, double *restrict a, double *b, double *c, int *at) {
  double sum = 0;
#pragma acc kernels
  {
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i * n + j] = b[j * n + i];
    for (int i = 0; i < n; i++) sum += a[i];
    for (int i = 1; i < n; i++) a[i] = a[i - 1];
    for (int i = 0; i < n; i++) b[i] = c[i];
    for (int i = 0; i < n; i++) a[at[i]] = sum;
  }\n}\n";

#[test]
fn remarks_name_the_access_that_keeps_a_loop_in_order() {
    let folder = Folder::with(&[("f.c", DEPENDENT)]);
    let output = folder.command(OMPC, "check -acc -Minfo --message-format=short f.c").output().unwrap();
    let remarks = stderr(&output);
    insta::assert_snapshot!(remarks.lines().filter(|line| line.contains("[loop")).collect::<Vec<_>>().join("\n"));
}

const SCALARS: &str = "const int length = 9;
double scale;
void report(double *);
void f(double *a, double *__restrict__ b, int *c, const int &n, const double &by, int &count) {
  double error = 0;
  report(&error);
#pragma acc kernels
  for (int i = 0; i < n; i++) a[i] *= scale;
#pragma acc kernels
  for (int i = 0; i < n; i++) b[i] *= by;
#pragma acc kernels
  for (int i = 0; i < n; i++) error += a[i] / a[0];
#pragma acc kernels
  for (int i = 0; i < length; i++) count += a[i] > 0;
#pragma acc kernels
  for (int i = 0; i < n; i++) a[i] *= by;
#pragma acc kernels
  for (int i = 0; i < n; i++) c[i] = 0;
}
struct Grid { double at[9]; };
void g(Grid &grid, Grid *grids, float *f, const int &n, const double &by) {
#pragma acc kernels
  for (int i = 0; i < n; i++) grids[i].at[0] = 0;
#pragma acc kernels
  for (int i = 0; i < n; i++) f[i] *= by;
#pragma acc kernels
  for (int i = 0; i < length; i++) grid.at[i] *= scale;
}
";

#[test]
fn a_scalar_keeps_a_loop_in_order_only_where_it_may_have_another_name() {
    let folder = Folder::with(&[("f.cpp", SCALARS)]);
    let remarks = stderr(&folder.command(OMPC, "check -acc -Minfo --message-format=short f.cpp").output().unwrap());
    let in_order: Vec<_> = remarks.lines().filter_map(|line| Some(line.split_once("[loop-in-order]: ")?.1)).collect();
    assert_eq!(
        in_order,
        [
            "the loop at line 16 runs in order, since `a[i]` and `by` may overlap",
            "the loop at line 18 runs in order, since `c[i]` may be its bound `n`",
        ]
    );
    assert_eq!(remarks.matches("this loop is spread").count(), 7, "{remarks}");
}

const INDEPENDENT: &str = "subroutine s(a, b, c)
real, target :: a(:)
real, target, intent(in) :: b(:)
real :: c(9)
associate (n => size(a))
!$acc kernels
do i = 1, n
  a(i) = b(i)
end do
!$acc end kernels
end associate
!$acc kernels
do 10 i = 1, 9
  t = i
10 c(i) = t * t
!$acc end kernels
open (10)
end
";

#[test]
fn fortran_bounds_inputs_and_unit_numbers_keep_no_loop_in_order() {
    let folder = Folder::with(&[("s.f90", INDEPENDENT)]);
    let remarks = stderr(&folder.command(OMPFC, "check -acc -Minfo --message-format=short s.f90").output().unwrap());
    assert_eq!(remarks.matches("this loop is spread").count(), 2, "{remarks}");
}

const HOST_LOOP: &str = "real :: a(9)\n!$acc data copyout(a)\n!$acc kernels\na = 1\n!$acc end kernels
do concurrent (i = 1:9)\n  a(i) = a(i) + 1\nend do\n!$acc end data\nprint *, a\nend\n";

#[test]
fn do_concurrent_on_the_host_is_warned_of_newer_device_data() {
    let folder = Folder::with(&[("s.f90", HOST_LOOP)]);
    let found = stderr(&folder.command(OMPFC, "check -acc --message-format=short s.f90").output().unwrap());
    assert!(found.starts_with("s.f90:7:10: warning[stale-host-copy]"), "{found}");
    folder.run(OMPFC, "check -acc -stdpar=gpu -Werror=map s.f90");
}
