//! `cargo xtask bench`: the CPU device against the host compiler's own OpenMP, in one process.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use crate::{process, workspace};

pub fn run() -> Result<bool> {
    let ompc = workspace::build("ompc")?.join("ompc");
    let host_compiler = std::env::var_os("OMPC_CC").unwrap_or("gcc".into());
    let (sources, folder) = (workspace::root().join("testsuite/benchmarks"), tempfile::tempdir()?);
    let (twins, program) = (folder.path().join("host.o"), folder.path().join("bench"));
    let mut host = Command::new(host_compiler);
    host.args(["-O3", "-march=native", "-fopenmp", "-DON_HOST", "-c"]).arg(sources.join("stream.c"));
    process::run(host.arg("-o").arg(&twins))?;
    let inputs = [sources.join("main.c"), sources.join("stream.c"), twins];
    process::run(Command::new(ompc).args(["-O3", "--offload-arch=cpu"]).args(inputs).arg("-o").arg(&program))?;

    let finished = process::capture(Command::new(program).env("OMPC_DEVICES", "cpu"), Duration::from_secs(600))?;
    ensure!(finished.succeeded(), "the benchmark failed: {}", finished.output());
    println!("{:8} {:>10} {:>12} {:>12} {:>6}", "kernel", "elements", "device (us)", "host (us)", "ratio");
    for line in finished.stdout.lines() {
        let [name, length, device, host] = line.split(' ').collect::<Vec<_>>()[..] else {
            bail!("the benchmark printed `{line}`");
        };
        let (device, host) = (device.parse::<f64>()? * 1e6, host.parse::<f64>()? * 1e6);
        println!("{name:8} {length:>10} {device:>12.1} {host:>12.1} {:>6.2}", device / host);
    }
    Ok(true)
}
