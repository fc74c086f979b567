//! The runtime against what vendors' libraries demand, where a test must set those libraries up itself.

pub mod folder;

use std::process::Output;

use folder::{Folder, OMPC, stderr};

const PRELUDE: &str =
    "#include <dlfcn.h>\n#include <omp.h>\n#include <ompx.h>\n#include <stdlib.h>\n#include <string.h>
#include <unistd.h>\n#define CASE(name) if (!strcmp(argv[1], name))\n";

fn built(program: &str, flags: &str) -> Folder {
    let folder = Folder::with(&[("main.c", &format!("{PRELUDE}{program}"))]);
    folder.run(OMPC, &format!("-w main.c -ldl {flags}"));
    folder
}

fn with(folder: &Folder, device: &str, command: &str) -> Output {
    let xtask = std::env::var("OMPC_TEST_XTASK").expect("run this with `cargo xtask test`");
    folder.command("timeout", &format!("300 {xtask} with {device} -- env {command}")).output().unwrap()
}

fn assert_runs(folder: &Folder, device: &str, command: &str) {
    let output = with(folder, device, command);
    assert!(output.status.success(), "{device} {command}: {}: {}", output.status, stderr(&output));
}

fn assert_fails(folder: &Folder, device: &str, command: &str, text: &str) {
    let output = with(folder, device, command);
    assert!(!output.status.success() && stderr(&output).contains(text), "{device} {command}: {}", stderr(&output));
}

const OPENCL: &str = r#"
static void touch(int *p) {
  #pragma omp target is_device_ptr(p)
  if (p) *p = 1;
}
int main(int argc, char **argv) {
  static int large[1 << 19];
  CASE("large") {
    #pragma omp target map(large)
    large[9] = 1;
    return !large[9];
  }
  CASE("none-left") {
    int *p = omp_target_alloc(4, 0);
    touch(p), omp_target_free(p, 0), touch(0);
  }
  _Atomic int launches = 0;
  CASE("meanwhile")
    #pragma omp parallel num_threads(2)
    while (launches < 30)
      if (omp_get_thread_num() == 0) touch(0), launches++;
      else {
        void *p = omp_target_alloc(4, 0);
        usleep(1500), omp_target_free(p, 0);
      }
}
"#;

#[test]
fn opencl_is_used_as_a_gpus_driver_demands() {
    let folder = built(OPENCL, "--offload-arch=spirv64,cpu");
    let layer = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testsuite/sim/opencl_gpu.c");
    folder.run("gcc", "-shared -Wl,-soname,libOpenCL.so.1 -x c /dev/null -o loader.so");
    folder.run("gcc", &format!("-shared -fPIC {layer} -Wl,--no-as-needed loader.so -ldl -lpthread -o gpu.so"));
    let on_gpu =
        |settings: &str, case: &str| format!("OPENCL_DYLIB_PATH=./gpu.so OMPC_POOL=0 {settings} ./a.out {case}");
    assert_runs(&folder, "opencl", &on_gpu("", "large"));
    for case in ["large", "none-left", "meanwhile"] {
        assert_runs(&folder, "opencl", &on_gpu("OMPC_OPENCL_USM=0", case));
    }
    assert_fails(&folder, "opencl", &on_gpu("OMPC_SIM_OTHER_VENDOR=1", "large"), "at most 1048576 in one piece");
    assert_fails(&folder, "opencl", &on_gpu("OMPC_SIM_FAIL_LAUNCH=1", "none-left"), "the kernel failed");
}

const LIBRARIES: &str = r#"
static ompx_group_t all;
static int value;
static void broadcast(void) { ompx_broadcast(&value, 1, ompx_int, 0, all); }
static void clean_up(void) { broadcast(), ompx_group_free(all); }
int main(int argc, char **argv) {
  CASE("older-hip") {
    int (*fill)(void *, int, size_t, void *) = dlsym(dlopen("./libamdhip64.so.6", RTLD_NOW), "hipMemsetAsync");
    return fill(omp_target_alloc(4, 0), 0, 4, 0);
  }
  all = ompx_group_all();
  atexit(clean_up);
  for (int d = 0; d < 2; d++) {
    #pragma omp target enter data map(to: value) device(d)
  }
  broadcast();
}
"#;

#[test]
fn the_right_copy_of_each_library_is_used_while_it_lasts() {
    let folder = built(LIBRARIES, "--offload-arch=cpu");
    assert_runs(&folder, "nccl-sim:2", "OMPC_COLLECTIVES=vendor ./a.out broadcast");

    let path = String::from_utf8(with(&folder, "hip-sim", "printenv LD_LIBRARY_PATH").stdout).unwrap();
    let hip = path.trim().split(':').next().unwrap();
    // A copy of the simulator is another release's HIP, with devices of its own.
    folder.run("cp", &format!("{hip}/libamdhip64.so.7 librccl.so.1"));
    let command = format!("LD_LIBRARY_PATH={hip}:. OMPC_COLLECTIVES=vendor ./a.out broadcast");
    assert_fails(&folder, "hip-sim:2", &command, "belongs to another ROCm release");
    folder.run("mv", "librccl.so.1 libamdhip64.so.6");
    assert_runs(&folder, "hip-sim", &format!("LD_LIBRARY_PATH={hip}:. ./a.out older-hip"));

    folder.run("gcc", "-shared -Wl,-soname,libabsent.so -x c /dev/null -o part.so");
    folder.run("gcc", "-shared -Wl,--no-as-needed part.so -o libcuda.so.1");
    let command = "LD_LIBRARY_PATH=. ./a.out broadcast";
    assert_fails(&folder, "cuda-sim", command, "libcuda.so.1 cannot be loaded: libabsent.so");
}

/// Watches, through MPI's profiling interface, the contexts of the threads that call it.
const GPU_AWARE_MPI: &str = r#"
#include <mpi.h>
static _Atomic int polls, without_context;
static _Thread_local int is_main;
int MPI_Iprobe(int rank, int tag, MPI_Comm comm, int *has_come, MPI_Status *status) {
  void *context = 0;
  int (*get_context)(void **) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxGetCurrent");
  if (!is_main) get_context(&context), without_context += !context, polls++;
  return PMPI_Iprobe(rank, tag, comm, has_come, status);
}
int MPI_Win_create(void *base, MPI_Aint bytes, int unit, MPI_Info info, MPI_Comm comm, MPI_Win *window) {
  static char stand_in[8];
  return PMPI_Win_create(stand_in, bytes, unit, info, comm, window);
}
int main(int argc, char **argv) {
  is_main = 1;
  CASE("late") MPI_Init(0, 0), MPI_Finalize();
  void *object = ompx_symmetric_alloc(8);
  while (!polls) usleep(1000);
  ompx_global_free(object);
  return without_context != 0;
}
"#;

#[test]
fn mpi_is_called_only_with_a_context_and_before_its_end() {
    let folder = Folder::with(&[("main.c", &format!("{PRELUDE}{GPU_AWARE_MPI}"))]);
    folder.run("env", &format!("OMPC_CC=mpicc.mpich {OMPC} --offload-arch=cpu main.c -ldl"));
    assert_runs(&folder, "cuda-sim@mpich:2", "OMPC_MPI_GPU_AWARE=1 ./a.out poll");
    // The first folder cannot be made, so the shim goes to the second.
    let command = "OMPC_CACHE_DIR=main.c/cache XDG_CACHE_HOME=second ./a.out late";
    assert_fails(&folder, "cpu@mpich:1", command, "ompx_symmetric_alloc: MPI has been finalized");
    assert!(folder.run("ls", "second/ompc").contains(".so\n"));
}
