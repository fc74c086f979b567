//! Times between two ranks of this machine, under each MPI.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{meets, source};
use crate::jobs::{Job, Mpi};
use crate::{process, tools};

/// Builds the benchmark, runs it on a CPU device of one thread for each rank, and gives the numbers that it prints.
fn measure(compilers: &Path, program: &Path, name: &str, mpi: Mpi, is_remote: bool) -> Result<Vec<f64>> {
    let mut compile = Command::new(compilers.join("ompc"));
    compile.envs((!is_remote).then(|| ("OMPC_CC", format!("mpicc.{}", mpi.name()))));
    process::run(compile.args(["-O3", "--offload-arch=cpu"]).arg(source(name)).args(["-lm", "-o"]).arg(program))?;
    let mut job = Job { mpi, ranks: 2 }.command(program.as_os_str());
    job.envs([("OMPC_DEVICES", "cpu"), ("OMPC_CPU_THREADS", "1")]).envs(is_remote.then_some(("OMPC_REMOTE", "mpi")));
    let finished = process::capture(&mut job, Duration::from_secs(600))?;
    ensure!(finished.succeeded(), "{name} failed: {}", finished.output());
    Ok(finished.stdout.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
}

pub fn run(compilers: &Path, program: &Path) -> Result<bool> {
    tools::install(tools::MPIS)?;
    let mut holds = true;
    for mpi in [Mpi::OpenMpi, Mpi::Mpich] {
        println!("\nTwo ranks under {}, in microseconds", mpi.name());
        for &[bytes, put, put_by_hand, get, get_by_hand] in
            measure(compilers, program, "one_sided.c", mpi, false)?.as_chunks().0
        {
            for (name, ours, by_hand) in [("put", put, put_by_hand), ("get", get, get_by_hand)] {
                let what = format!("{name} of {bytes} bytes, {:.2} over {:.2} by hand", 1e6 * ours, 1e6 * by_hand);
                holds &= meets(&what, ours / by_hand, if bytes < 1024. { 1.5 } else { 1. });
            }
        }
        for [region, byte] in measure(compilers, program, "remote.c", mpi, true)?.as_chunks().0 {
            println!(
                "a remote region with a small map: {:.1}; a large map moves {:.1} GB/s",
                1e6 * region,
                1e-9 / byte
            );
        }
        for [one, two] in measure(compilers, program, "scaling.c", mpi, true)?.as_chunks().0 {
            let what = format!(
                "with a remote device too, {:.0} over {:.0} on one ({:.2} times as fast)",
                1e6 * two,
                1e6 * one,
                one / two
            );
            holds &= meets(&what, two / one, 0.555);
        }
    }
    Ok(holds)
}
