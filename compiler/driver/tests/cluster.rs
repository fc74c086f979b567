//! Several ranks: what travels between them, and how a job ends when one goes wrong.

pub mod folder;

use std::process::Output;

use folder::{Folder, OMPC, stderr};

const PRELUDE: &str =
    "#include <omp.h>\n#include <ompx.h>\n#include <assert.h>\n#include <signal.h>\n#include <stdio.h>
#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n#define CASE(name) if (!strcmp(argv[1], name))\n";

const REMOTE: &str = r#"
int main(int argc, char **argv) {
  static double large[1 << 18], present[8];
  double small[8] = {0}, other[8] = {0}, sum = 0;
  int last = omp_get_num_devices() - 1;
  CASE("count") printf("%d\n", last + 1);
  CASE("regions") {
    #pragma omp target enter data map(to: present) device(last)
    for (int i = 0; i < atoi(argv[2]); i++) {
      #pragma omp target teams distribute parallel for device(last) map(large) reduction(+: sum)
      for (int j = 0; j < 8; j++) sum += ++large[j] + ++small[j] + ++other[j] + present[j];
    }
    printf("%g\n", sum);
  }
  CASE("copy") omp_target_memcpy(omp_target_alloc(1 << 22, 1), omp_target_alloc(1 << 22, 2), 1 << 22, 0, 0, 1, 2);
  CASE("print") {
    #pragma omp target device(last)
    printf("from device %d\n", omp_get_device_num());
    return 7;
  }
  CASE("assert") {
    #pragma omp target device(last)
    assert(argc == 100);
  }
  CASE("crash") {
    int *wild = (int *)8;
    #pragma omp target device(last) is_device_ptr(wild) map(small)
    small[0] = ++*wild;
  }
  CASE("rank") ompx_rank();
}
"#;

const GLOBAL: &str = r#"
int main(int argc, char **argv) {
  static long a[1 << 17], all[8 << 17];
  int rank = ompx_rank();
  long *box = ompx_symmetric_alloc(800);
  ompx_group_t world = ompx_group_world();
  #pragma omp target enter data map(to: a)
  CASE("allreduce") ompx_allreduce(a, a, 1 << 17, ompx_long, ompx_sum, world);
  CASE("naive") {
    #pragma omp target enter data map(alloc: all)
    ompx_gather(a, all, 1 << 17, ompx_long, 0, world);
    // Each member's copy comes straight from the root.
    ompx_scatter(all, a, 1 << 17, ompx_long, 0, world);
  }
  CASE("outside") if (rank == 1) ompx_put(0, box + 99, 0, a, 16);
  CASE("unmapped") if (rank == 1) ompx_get(0, box, 0, all, 8);
  CASE("unshared") if (rank == 1) ompx_put(0, a, 0, box, 8);
  CASE("killed") if (rank == 1) raise(SIGKILL);
  CASE("early") if (rank == 1) return 0;
  CASE("absent") { if (rank == 1) return 0; ompx_barrier(world); }
  CASE("uneven") ompx_symmetric_alloc(8 + rank);
  CASE("count") ompx_allreduce(a, a, 4 + rank, ompx_long, ompx_sum, world);
  CASE("dropped") {
    ompx_share(a, sizeof a);
    #pragma omp target exit data map(delete: a)
  }
  CASE("threads") {
    if (rank == 1) pause();
    #pragma omp parallel num_threads(2)
    omp_get_thread_num() ? ompx_allreduce(a, a, 4, ompx_long, ompx_sum, world) : ompx_world_barrier();
  }
  ompx_world_barrier();
}
"#;

fn built(program: &str) -> Folder {
    let folder = Folder::with(&[("main.c", &format!("{PRELUDE}{program}"))]);
    folder.run(OMPC, "-w --offload-arch=sm_80,cpu main.c");
    folder
}

/// A job that hangs fails here, as one that `timeout` has ended.
fn job(folder: &Folder, device: &str, command: &str) -> Output {
    let xtask = std::env::var("OMPC_TEST_XTASK").expect("run this with `cargo xtask test`");
    let mut job = folder.command("timeout", &format!("300 {xtask} with {device} -- env {command}"));
    let output = job.env("OMPC_POOL", "1").env("OMPC_MPI_COUNTS", "1").output().unwrap();
    assert_ne!(output.status.code(), Some(124), "{command}: {}", stderr(&output));
    output
}

fn assert_fails(folder: &Folder, device: &str, command: &str, text: &str) {
    let output = job(folder, device, command);
    assert!(!output.status.success() && stderr(&output).contains(text), "{device} {command}: {}", stderr(&output));
}

/// For each rank: the bytes sent, those that left its node, those received, and its round trips.
fn counts(output: &Output) -> Vec<[u64; 4]> {
    let said = stderr(output);
    assert!(output.status.success(), "{said}");
    let numbers = |line: &str| line.split([' ', ':', ';']).filter_map(|word| word.parse().ok()).collect::<Vec<u64>>();
    let mut ranks: Vec<_> = said.lines().filter(|line| line.contains("round trips")).map(numbers).collect();
    ranks.sort();
    ranks.iter().map(|line| line[1..].try_into().unwrap()).collect()
}

#[test]
fn remote_devices_are_counted_once_and_spoken_to_sparingly() {
    let folder = built(REMOTE);
    let run = |device, case: &str| job(&folder, device, &format!("OMPC_REMOTE=mpi ./a.out {case}"));
    assert_eq!(run("cpu:2@mpich:3", "count").stdout, b"6\n");
    assert_eq!(run("cuda-sim:4@openmpi:3", "count").stdout, b"4\n");
    for device in ["cpu@mpich:2", "cuda-sim:2@openmpi:2"] {
        let (few, more) = (run(device, "regions 2"), run(device, "regions 12"));
        assert_eq!(more.stdout, b"1872\n");
        assert_eq!(counts(&more)[0][3] - counts(&few)[0][3], 10, "{device}");
    }
    let copied = counts(&run("cpu@openmpi:3", "copy"));
    assert!(copied[0][0] + copied[0][2] < 1 << 14 && copied[1][2] >= 1 << 22, "{copied:?}");
    let printed = run("cpu@openmpi:3", "print");
    assert_eq!((printed.status.code(), &printed.stdout[..]), (Some(7), &b"from device 2\n"[..]));
}

#[test]
fn a_remote_fault_names_its_rank() {
    let folder = built(REMOTE);
    folder.run(OMPC, "-w -O1 --offload-arch=cpu main.c -o other");
    let fails =
        |device, case: &str, text| assert_fails(&folder, device, &format!("OMPC_REMOTE=mpi ./a.out {case}"), text);
    fails("cpu@mpich:2", "assert", "on device 1 (cpu on rank 1): assertion failed");
    fails("cuda-sim:2@mpich:2", "crash", "on device 1 (cuda on rank 1): the kernel failed");
    fails("cpu@mpich:3", "crash", "rank 2 (process");
    fails("cpu@mpich:1", "rank", "under OMPC_REMOTE only rank 0 does");
    fails("cpu@mpich:2", "count : -n 1 env OMPC_REMOTE=mpi ./other count", "rank 2 runs a different binary");
    assert_fails(
        &folder,
        "cpu@mpich:2",
        "OMPC_REMOTE=mpi OMPC_MPICC=mpicc.openmpi OMPI_MCA_ess_singleton_isolated=1 ./a.out count",
        "belongs to another MPI",
    );
}

#[test]
fn a_program_may_have_its_kernels_in_a_library() {
    let library = "int last(void) { int n;\n#pragma omp target device(omp_get_num_devices() - 1) map(from: n)\nn = omp_get_device_num();\nreturn n; }";
    let main = "#include <stdio.h>\nint last(void);\nint main(void) { printf(\"%d\\n\", last()); }";
    let both = format!("{PRELUDE}{}\n{}", library.replace("last", "own"), main.replace("last()", "last() * own()"));
    let folder = Folder::with(&[("last.c", &format!("{PRELUDE}{library}")), ("main.c", main), ("both.c", &both)]);
    folder.run(OMPC, "--offload-arch=cpu -shared -fPIC last.c -o liblast.so");
    folder.run("gcc", "main.c -L. -llast -Wl,-rpath,$ORIGIN");
    folder.run(OMPC, "--offload-arch=cpu both.c -L. -llast -Wl,-rpath,$ORIGIN -o both");
    for (device, program) in [("cpu@openmpi:2", "a.out"), ("cpu@mpich:2", "a.out"), ("cpu@mpich:2", "both")] {
        let output = job(&folder, device, &format!("OMPC_REMOTE=mpi ./{program}"));
        assert!(output.status.success() && output.stdout == b"1\n", "{}", stderr(&output));
    }
}

#[test]
fn an_all_reduce_spares_the_busiest_rank_and_the_network() {
    const BYTES: u64 = 1 << 20;
    let folder = built(GLOBAL);
    let run = |settings: &str, case| counts(&job(&folder, "cpu@openmpi:8", &format!("{settings} ./a.out {case}")));
    let busiest = |ranks: &[[u64; 4]]| ranks.iter().map(|rank| rank[0] + rank[2]).max().unwrap();
    let (naive, flat, split) = (run("", "naive"), run("", "allreduce"), run("OMPC_RANKS_PER_NODE=4", "allreduce"));
    assert_eq!([&naive, &flat, &split].map(|ranks| 2 * busiest(ranks) / BYTES), [28, 7, 7]);
    // Each node sends the other what one buffer holds, spread over its ranks.
    assert_eq!(split.iter().map(|rank| 4 * rank[1] / BYTES).collect::<Vec<_>>(), [1; 8]);
}

#[test]
fn a_mistake_with_global_memory_ends_the_job_and_names_a_rank() {
    let folder = built(GLOBAL);
    for (case, text) in [
        ("outside", "rank 1: ompx_put: bytes 792 to 808 are outside the 800 bytes that rank 0 has"),
        ("unmapped", "rank 1: ompx_get: this rank's buffer of 8 bytes is not all mapped"),
        ("unshared", "is not in global memory"),
        ("killed", "rank 1 (process"),
        ("early", "has reached its end"),
        ("absent", "rank 1 has reached its end, while this one still waits"),
        ("uneven", "bytes, and this one for"),
        ("count", "gives another group, count"),
        ("threads", "another thread is in a call that ranks make together"),
        ("dropped", "call ompx_unshare before its mapping ends"),
    ] {
        assert_fails(&folder, "cpu@mpich:2", &format!("./a.out {case}"), text);
    }
    assert_fails(&folder, "cpu@openmpi:2", "./a.out killed", "rank 1 (process");
}

const OWN_MPI: &str = r#"
#include <mpi.h>
int main(int argc, char **argv) {
  int rank, value, sum;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int pair[2] = {rank + 1, 0};
  #pragma omp target data map(pair)
  {
    ompx_share(pair, sizeof pair);
    ompx_put(1 - ompx_rank(), &pair[1], 0, &pair[0], sizeof(int));
    ompx_unshare(pair);
  }
  void *kept = ompx_symmetric_alloc(8);
  value = pair[1] * (rank ? 10 : 1);
  MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%d\n", sum);
  MPI_Finalize();
  ompx_global_free(kept);
}
"#;

#[test]
fn a_program_may_make_mpi_calls_of_its_own() {
    let folder = Folder::with(&[("main.c", &format!("{PRELUDE}{OWN_MPI}"))]);
    for mpi in ["openmpi", "mpich"] {
        folder.run("env", &format!("OMPC_CC=mpicc.{mpi} {OMPC} --offload-arch=sm_80,cpu main.c"));
        for device in ["cpu", "cuda-sim"] {
            let output = job(&folder, &format!("{device}@{mpi}:2"), "./a.out");
            assert!(output.status.success() && output.stdout == b"12\n", "{mpi} {device}: {}", stderr(&output));
        }
    }
}

/// Watches, through MPI's profiling interface, which threads call it.
const THREADS_IN_MPI: &str = r#"
#include <mpi.h>
static _Atomic int inside, overlaps, strays, should_be_alone;
static _Thread_local int is_main;
int MPI_Put(const void *from, int n, MPI_Datatype t, int rank, MPI_Aint at, int m, MPI_Datatype u, MPI_Win window) {
  overlaps += inside++, usleep(2000), inside--;
  return PMPI_Put(from, n, t, rank, at, m, u, window);
}
int MPI_Iprobe(int rank, int tag, MPI_Comm comm, int *has_come, MPI_Status *status) {
  strays += should_be_alone && !is_main;
  return PMPI_Iprobe(rank, tag, comm, has_come, status);
}
int main(int argc, char **argv) {
  int level = MPI_THREAD_FUNNELED;
  CASE("multiple") level = MPI_THREAD_MULTIPLE;
  MPI_Init_thread(&argc, &argv, level, &level);
  is_main = 1;
  long *box = ompx_symmetric_alloc(64);
  #pragma omp parallel for num_threads(4)
  for (int i = 0; i < 4; i++) ompx_put(1 - ompx_rank(), box + i, 0, box + 7, 8);
  ompx_global_free(box);
  should_be_alone = 1, usleep(20000);
  assert(!strays && (!overlaps || level == MPI_THREAD_MULTIPLE));
  return MPI_Finalize();
}
"#;

#[test]
fn threads_call_mpi_only_as_it_allows() {
    let folder = Folder::with(&[("main.c", &format!("{PRELUDE}{THREADS_IN_MPI}"))]);
    folder.run("env", &format!("OMPC_CC=mpicc.mpich {OMPC} --offload-arch=cpu main.c"));
    for level in ["funneled", "multiple"] {
        let output = job(&folder, "cpu@mpich:2", &format!("./a.out {level}"));
        assert!(output.status.success(), "{level}: {}", stderr(&output));
    }
}
