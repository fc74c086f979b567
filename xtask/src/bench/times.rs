//! Times on the CPU device, each taken side by side with what it is compared to.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{GNU, HostCompilers, Ratios, compile, geomean, host_twins, meets, source, worst};
use crate::process;

const LLVM: HostCompilers = ["clang-22", "flang-22", "llvm"];

/// Runs a benchmark, and gives each line's name and numbers.
fn figures(command: &mut Command) -> Result<Vec<(String, Vec<f64>)>> {
    // By default, LLVM's idle threads would spin through the others' turns.
    let finished =
        process::capture(command.env("OMPC_DEVICES", "cpu").env("KMP_BLOCKTIME", "2"), Duration::from_secs(1800))?;
    ensure!(finished.succeeded(), "the benchmark failed: {}", finished.output());
    let line = |line: &str| {
        let (name, numbers) = line.split_once(' ').context("the benchmark printed no figure")?;
        Ok((name.to_owned(), numbers.split(' ').map(str::parse).collect::<Result<_, _>>()?))
    };
    finished.stdout.lines().map(line).collect()
}

/// Gives the ratios to the faster host compiler, and whether they meet the goals.
pub fn kernels(compilers: &Path, program: &Path) -> Result<(Ratios, bool)> {
    process::run(&mut compile(compilers, &["-march=native".into(), "--offload-arch=cpu".into()], program))?;
    let twins = |pair| host_twins(pair, &["-march=native"], program.parent().unwrap_or(program));
    let measured = figures(Command::new(program).args([twins(GNU)?, twins(LLVM)?]))?;
    println!("\n| Kernel | ompc (ms) | GCC (ms) | LLVM (ms) | Over the faster |\n|---|---|---|---|---|");
    let mut all = Ratios::new();
    for (name, times) in measured {
        let [ours, gnu, llvm] = times.iter().map(|time| time * 1e3).collect::<Vec<_>>()[..] else {
            bail!("{name} does not have three times");
        };
        println!("| {name} | {ours:.3} | {gnu:.3} | {llvm:.3} | {:.2} |", ours / gnu.min(llvm));
        all.push((name, ours / gnu.min(llvm)));
    }
    let mut large: Ratios = all.iter().filter(|(name, _)| name != "tiny_regions").cloned().collect();
    large.sort_by(|a, b| a.1.total_cmp(&b.1));
    println!("\ntime, median without the tiny regions: {:.2}", large.get(large.len() / 2).context("no kernel ran")?.1);
    let holds = meets("time, geomean without them", geomean(&large), 0.85) & meets("time, worst", worst(&all), 1.1);
    Ok((all, holds))
}

/// Gives whether an empty region costs at most a quarter of what it does under Clang.
pub fn launch(compilers: &Path, program: &Path) -> Result<bool> {
    let peer = program.with_extension("clang");
    let (mut ompc, mut clang) = (Command::new(compilers.join("ompc")), Command::new(LLVM[0]));
    process::run(ompc.args(["-O3", "--offload-arch=cpu"]).arg(source("launch.c")).arg("-o").arg(program))?;
    clang.args(["-O3", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", "-frtlib-add-rpath"]);
    process::run(clang.arg(source("launch.c")).arg("-o").arg(&peer))?;
    let mut least = [f64::INFINITY; 2];
    for (side, program) in [program, &peer].into_iter().enumerate().cycle().take(6) {
        let times = figures(&mut Command::new(program))?.into_iter().flat_map(|(_, times)| times);
        least[side] = times.fold(least[side], f64::min);
    }
    println!("\nan empty region takes {:.2} us, and under Clang {:.2} us", least[0] * 1e6, least[1] * 1e6);
    Ok(meets("the ratio", least[0] / least[1], 0.25))
}

/// Gives whether two one-thread CPU devices are as much faster than one as they must be.
pub fn two_devices(compilers: &Path, program: &Path) -> Result<bool> {
    const LEAST_SPEEDUP: f64 = 1.85;
    let (mut compile, scaling) = (Command::new(compilers.join("ompc")), source("scaling.c"));
    process::run(compile.args(["-O3", "--offload-arch=cpu"]).arg(scaling).args(["-lm", "-o"]).arg(program))?;
    let devices = [("OMPC_DEVICES", "cpu:2"), ("OMPC_CPU_THREADS", "1")];
    let finished = process::capture(Command::new(program).envs(devices), Duration::from_secs(600))?;
    let Some((one, two)) = finished.stdout.trim().split_once(' ').filter(|_| finished.succeeded()) else {
        bail!("the benchmark of two devices failed: {}", finished.output());
    };
    let (one, two) = (one.parse::<f64>()? * 1e3, two.parse::<f64>()? * 1e3);
    println!("\none device {one:.1} ms, two {two:.1} ms: {:.2} times as fast; the goal is {LEAST_SPEEDUP}", one / two);
    Ok(one / two >= LEAST_SPEEDUP)
}
