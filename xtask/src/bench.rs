//! `cargo xtask bench`: the CPU device against the host compiler's own OpenMP, in one process; and two
//! devices against one.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use crate::{process, workspace};

/// `host_flags` are for the host's twins of the kernels, and `flags` for ompc.
pub fn build(compilers: &Path, host_flags: &[&str], flags: &[OsString], program: &Path) -> Result<()> {
    let host_compiler = std::env::var_os("OMPC_CC").unwrap_or("gcc".into());
    let (sources, folder) = (workspace::root().join("testsuite/benchmarks"), tempfile::tempdir()?);
    let twins = folder.path().join("host.o");
    let mut host = Command::new(host_compiler);
    host.args(["-O3", "-fopenmp", "-DON_HOST", "-c"]).args(host_flags).arg(sources.join("stream.c"));
    process::run(host.arg("-o").arg(&twins))?;
    let inputs = [sources.join("main.c"), sources.join("stream.c"), twins];
    process::run(Command::new(compilers.join("ompc")).arg("-O3").args(inputs).args(flags).arg("-o").arg(program))
}

pub fn run() -> Result<bool> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("bench");
    let compilers = workspace::build("ompc")?;
    build(&compilers, &["-march=native"], &["--offload-arch=cpu".into()], &program)?;

    let finished = process::capture(Command::new(&program).env("OMPC_DEVICES", "cpu"), Duration::from_secs(600))?;
    ensure!(finished.succeeded(), "the benchmark failed: {}", finished.output());
    println!("{:8} {:>10} {:>12} {:>12} {:>6}", "kernel", "elements", "device (us)", "host (us)", "ratio");
    for line in finished.stdout.lines() {
        let [name, length, device, host] = line.split(' ').collect::<Vec<_>>()[..] else {
            bail!("the benchmark printed `{line}`");
        };
        let (device, host) = (device.parse::<f64>()? * 1e6, host.parse::<f64>()? * 1e6);
        println!("{name:8} {length:>10} {device:>12.1} {host:>12.1} {:>6.2}", device / host);
    }
    two_devices(&compilers, &program)
}

/// Gives whether two one-thread CPU devices are as much faster than one as they must be.
fn two_devices(compilers: &Path, program: &Path) -> Result<bool> {
    const LEAST_SPEEDUP: f64 = 1.85;
    let (mut compile, source) =
        (Command::new(compilers.join("ompc")), workspace::root().join("testsuite/benchmarks/scaling.c"));
    process::run(compile.args(["-O3", "--offload-arch=cpu"]).arg(source).args(["-lm", "-o"]).arg(program))?;
    let devices = [("OMPC_DEVICES", "cpu:2"), ("OMPC_CPU_THREADS", "1")];
    let finished = process::capture(Command::new(program).envs(devices), Duration::from_secs(600))?;
    let Some((one, two)) = finished.stdout.trim().split_once(' ').filter(|_| finished.succeeded()) else {
        bail!("the benchmark of two devices failed: {}", finished.output());
    };
    let (one, two) = (one.parse::<f64>()? * 1e3, two.parse::<f64>()? * 1e3);
    println!("\none device {one:.1} ms, two {two:.1} ms: {:.2} times as fast; the goal is {LEAST_SPEEDUP}", one / two);
    Ok(one / two >= LEAST_SPEEDUP)
}
