//! Collectives and peer copies on the simulators: large groups, the vendors' libraries, byte counts and refusals.

pub mod folder;

use std::process::Output;

use folder::{Folder, OMPC, OMPFC, stderr};

const TRAFFIC: &str = r#"
#include <omp.h>
#include <ompx.h>
#include <stdlib.h>
#include <string.h>
enum { N = 131073 };
int main(int argc, char **argv) {
  ompx_group_t all = ompx_group_all();
  void *buffers[8];
  for (int m = 0; m < ompx_group_size(all); m++) buffers[m] = omp_target_memset(omp_target_alloc(8 * N, m), 0, 8 * N, m);
  if (ompx_group_size(all) == 1) buffers[1] = calloc(N, 8);
  double *host = calloc(N, 8);
  #pragma omp target enter data map(to: host[0:8]) if(strstr(argv[1], "short") != 0)
  size_t volume[] = {3, 5}, corner[] = {1, 2}, sizes[] = {10, 10};
  int twice[] = {1, 1};
#define CASE(name) if (!strcmp(argv[1], name))
  CASE("allreduce") ompx_allreduce_ptr(buffers, buffers, N, ompx_double, ompx_sum, all);
  CASE("copy") return omp_target_memcpy(buffers[0], buffers[1], 1000, 0, 0, 0, 1);
  CASE("rect") return omp_target_memcpy_rect(buffers[0], buffers[1], 8, 2, volume, corner, corner, sizes, sizes, 0, 1);
  CASE("unmapped") ompx_broadcast(host, 8, ompx_double, 0, all);
  CASE("short") ompx_broadcast(host, 9, ompx_double, 0, all);
  CASE("gap") {
    double *tail = host + 6;
    #pragma omp target enter data map(to: host[0:2], tail[0:2])
    ompx_broadcast(host, 8, ompx_double, 0, all);
  }
  CASE("short-overlap") ompx_allreduce(host, host + 1, 4, ompx_double, ompx_sum, all);
  CASE("root") ompx_broadcast_ptr(buffers, 1, ompx_double, 2, all);
  CASE("swapped") ompx_allreduce_ptr(buffers, buffers, 1, ompx_sum, ompx_double, all);
  CASE("bitwise") ompx_allreduce_ptr(buffers, buffers, 1, ompx_double, ompx_bor, all);
  CASE("negative") ompx_broadcast_ptr(buffers, -1, ompx_double, 0, all);
  CASE("null") ompx_gather_ptr(buffers, 0, 1, ompx_double, 0, all);
  CASE("twice") ompx_group_create(2, twice);
  CASE("freed") ompx_group_free(all), ompx_barrier(all);
}
"#;
const BYTES: u64 = 8 * 131_073;

fn with(folder: &Folder, device: &str, settings: &str, command: &str) -> Output {
    let xtask = std::env::var("OMPC_TEST_XTASK").expect("run this with `cargo xtask test`");
    folder.command(&xtask, &format!("with {device} -- env {settings} {command}")).output().unwrap()
}

/// The source, destination and bytes of each copy.
fn copies(folder: &Folder, device: &str, settings: &str, case: &str) -> Vec<(String, String, u64)> {
    let output = with(folder, device, &format!("OMPC_SIM_COUNTERS=1 {settings}"), &format!("./a.out {case}"));
    assert!(output.status.success(), "{}", stderr(&output));
    let copy = |line: &str| {
        let fields: Vec<_> = line.split_once(": copy ")?.1.split(['=', ' ']).collect();
        Some((fields[1].into(), fields[3].into(), fields.last()?.parse().unwrap()))
    };
    stderr(&output).lines().filter_map(copy).collect()
}

#[test]
fn data_goes_between_peers_and_mistakes_are_named() {
    let folder = Folder::with(&[("traffic.c", TRAFFIC)]);
    folder.run(OMPC, "-w traffic.c");
    for (kind, size) in [("cuda-sim", 2), ("cuda-sim", 8), ("hip-sim", 5)] {
        let made = copies(&folder, &format!("{kind}:{size}"), "", "allreduce");
        assert!(made.iter().all(|(from, to, _)| from != "host" && to != "host"), "{made:?}");
        for device in 0..size {
            let sent: u64 = made.iter().filter(|copy| copy.0 == device.to_string()).map(|copy| copy.2).sum();
            assert!(sent >= BYTES - 8 && sent * 10 <= BYTES * 21, "device {device} of {size} sends {sent}");
        }
    }
    let copy = |from: &str, to: &str, bytes: u64| (from.to_string(), to.to_string(), bytes);
    for device in ["cuda-sim:2", "hip-sim:2"] {
        for (case, bytes) in [("copy", 1000), ("rect", 120)] {
            assert_eq!(copies(&folder, device, "", case), [copy("1", "0", bytes)]);
            let staged = copies(&folder, device, "OMPC_SIM_PEER_ACCESS=0", case);
            assert_eq!(staged, [copy("1", "host", bytes), copy("host", "0", bytes)]);
        }
    }
    let profiles = [
        ("cuda-sim:2", "", "1 1000 0 between devices omp_target_memcpy (from a peer)"),
        ("cuda-sim:2", "OMPC_SIM_PEER_ACCESS=0", "1 1000 1 from device omp_target_memcpy (through the host)"),
        ("cpu:2", "", "1 1000 0 between devices omp_target_memcpy (by address)"),
        ("cpu", "", "1 1000 0 to device omp_target_memcpy (by address)"),
    ];
    for (device, settings, row) in profiles {
        let table = stderr(&with(&folder, device, &format!("OMPC_PROFILE=1 {settings}"), "./a.out copy"));
        assert!(table.split_whitespace().collect::<Vec<_>>().join(" ").contains(row), "{table}");
    }
    let refusals = [
        ("", "unmapped", "ompx_broadcast: on device 0 (cuda): the send buffer is not mapped"),
        ("", "short", "needs 72 bytes, and not all of them are mapped"),
        ("OMPC_POOL=1", "gap", "needs 64 bytes, and not all of them are mapped"),
        ("", "short-overlap", "buffers overlap"),
        ("", "root", "there is no member 2"),
        ("", "swapped", "check the order"),
        ("", "bitwise", "need an integer type"),
        ("", "negative", "the count is -1"),
        ("", "null", "the receive buffer is null"),
        ("", "twice", "device 1 (cuda) is listed twice"),
        ("", "freed", "has been freed"),
        ("OMPC_COLLECTIVES=fast", "allreduce", "must be auto, own or vendor"),
        ("OMPC_SIM_FAIL_COPY=2", "allreduce", "ompx_allreduce_ptr: on device"),
        ("OMPC_SIM_FAIL_LAUNCH=2", "allreduce", "the kernel failed"),
        ("OMPC_SIM_FAIL_ALLOCATION=4", "allreduce", "out of device memory"),
    ];
    for (settings, case, message) in refusals {
        let output = with(&folder, "cuda-sim:2", settings, &format!("./a.out {case}"));
        assert!(output.status.code() == Some(1) && stderr(&output).contains(message), "{case}: {}", stderr(&output));
    }
}

#[test]
fn results_are_right_on_large_groups_and_with_the_vendors_libraries() {
    let (folder, root) = (Folder::with(&[]), concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    let runs = [
        ("every_pattern", "cpu:8", "", "by a ring"),
        ("every_pattern", "cuda-sim:8", "", "by a tree"),
        ("every_pattern", "hip-sim:3", "OMPC_SIM_PEER_ACCESS=0", "through the host"),
        ("every_pattern", "nccl-sim:8", "OMPC_COLLECTIVES=vendor", "by NCCL"),
        ("every_pattern", "rccl-sim:3", "", "by RCCL"),
        ("every_pattern", "nccl-sim:2+opencl+rccl-sim:2", "", "by a ring"),
        ("every_group", "cpu:8", "", "by a ring"),
        ("every_group", "nccl-sim:8", "OMPC_COLLECTIVES=vendor", "by NCCL"),
        ("types_and_operators", "nccl-sim:3", "", "by NCCL"),
    ];
    for name in ["every_pattern", "types_and_operators"] {
        folder.run(OMPC, &format!("-O2 {root}/testsuite/programs/collectives/{name}.c -o {name}"));
    }
    folder.run(OMPFC, &format!("-O2 {root}/testsuite/programs/collectives/every_group.f90 -o every_group"));
    for (name, device, settings, method) in runs {
        let output = with(&folder, device, &format!("OMPC_TRACE=1 {settings}"), &format!("./{name}"));
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            "PASS\n",
            "{name} on {device}: {:?}",
            stderr(&output).lines().last()
        );
        assert!(stderr(&output).contains(method), "{name} on {device} is never done {method}");
    }
    // Any linker can link an object that reduces.
    folder.run(OMPC, &format!("-O2 -flto -c {root}/examples/allreduce.c"));
    assert!(folder.read("allreduce.o").windows(19).any(|text| text == b"ompc_combine_double"));
    folder.run(OMPC, &format!("-O2 -flto -c {root}/examples/allreduce.c -o again.o"));
    assert!(folder.read("allreduce.o") == folder.read("again.o"), "the object is not reproducible");
    folder.run("g++", &format!("allreduce.o {}", folder.run(OMPC, "--print-link-flags")));
    assert_eq!(with(&folder, "cpu:3", "", "./a.out").stdout, b"y = 3.0000 + 2.0000 x, on 3 device(s)\n");
}

#[test]
fn right_programs_get_no_warning_and_no_report() {
    let (folder, root) = (Folder::with(&[]), concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    for source in ["examples/allreduce.c", "testsuite/programs/collectives/mapped_slices.f90"] {
        let built = folder.command(OMPFC, &format!("-Wall -fsanitize=offload {root}/{source}")).output().unwrap();
        assert_eq!(stderr(&built), "");
        let output = folder.command("./a.out", "").env("OMPC_DEVICES", "cpu:3").output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{source}: {}", stderr(&output));
    }
}
