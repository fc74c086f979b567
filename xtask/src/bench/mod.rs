//! `cargo xtask bench`: the kernels of testsuite/benchmarks against their hand-written twins.

mod chart;
pub mod counts;
mod growth;
mod ranks;
mod times;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::{process, tools, workspace};

/// A C and a Fortran compiler, and a name for the pair.
pub type HostCompilers = [&'static str; 3];

pub const GNU: HostCompilers = ["gcc", "gfortran", "gnu"];

#[derive(clap::Args)]
pub struct Options {
    /// Only count, on the simulator, and time nothing
    #[arg(long, conflicts_with = "chart")]
    counts: bool,
    /// Only time puts, gets and remote devices
    #[arg(long, conflicts_with_all = ["chart", "counts"])]
    ranks: bool,
    /// Only measure how cost grows with regions, lines and mappings, in a release build
    #[arg(long, conflicts_with_all = ["chart", "counts", "ranks"])]
    growth: bool,
    /// Also draw the ratios, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

/// Each kernel's name, and ompc's figure over its twin's.
type Ratios = Vec<(String, f64)>;

pub fn source(name: &str) -> PathBuf {
    workspace::root().join("testsuite/benchmarks").join(name)
}

fn geomean(ratios: &Ratios) -> f64 {
    (ratios.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn worst(ratios: &Ratios) -> f64 {
    ratios.iter().map(|&(_, ratio)| ratio).fold(0.0, f64::max)
}

/// Prints a figure beside the most that it may be, and gives whether it is within that.
fn meets(what: &str, figure: f64, goal: f64) -> bool {
    println!("{what}: {figure:.2}; the goal is at most {goal}{}", if figure <= goal { "" } else { ": MISSED" });
    figure <= goal
}

/// The command that builds the benchmark as `program`, in that one's folder.
pub fn compile(compilers: &Path, flags: &[OsString], program: &Path) -> Command {
    let mut command = Command::new(compilers.join("ompfc"));
    let sources = ["kernels.F90", "openacc.f90", "concurrent.f90", "kernels.c", "main.c"].map(source);
    command.args(["-O3", "-fopenacc", "-fdo-concurrent=device"]).args(sources).args(flags).arg("-o").arg(program);
    command.arg("-J").arg(program.parent().unwrap_or(program));
    command
}

/// Gives a shared library of the kernels' host twins.
pub fn host_twins([c, fortran, name]: HostCompilers, flags: &[&str], folder: &Path) -> Result<PathBuf> {
    let (library, scratch) = (folder.join(format!("twins-{name}.so")), tempfile::tempdir()?);
    let common = [&["-O3", "-fopenmp", "-fPIC", "-DON_HOST"], flags].concat();
    process::run(Command::new(c).args(&common).arg("-c").arg(source("kernels.c")).current_dir(&scratch))?;
    let mut link = Command::new(fortran);
    link.args(&common).arg(source("kernels.F90")).args(["kernels.o", "-shared", "-Wl,-Bsymbolic", "-o"]).arg(&library);
    process::run(link.current_dir(&scratch)).map(|()| library)
}

pub fn cuda_twins(arch: &str, folder: &Path) -> Result<PathBuf> {
    let (ptx, mut nvcc) = (folder.join("twins.ptx"), Command::new(tools::cuda()?.join("nvcc")));
    process::run(nvcc.args(["-O3", "-arch", arch, "--ptx"]).arg(source("twins.cu")).arg("-o").arg(&ptx)).map(|()| ptx)
}

pub fn run(options: &Options) -> Result<bool> {
    tools::install(tools::COMPILERS)?;
    if options.growth {
        return growth::run();
    }
    let (compilers, folder) = (workspace::build("ompc")?, tempfile::tempdir()?);
    let program = folder.path().join("benchmark");
    if options.ranks {
        return ranks::run(&compilers, &program);
    }
    let (instructions, counts_hold) = counts::run(&compilers)?;
    if options.counts {
        return Ok(counts_hold);
    }
    tools::install(tools::PEERS)?;
    let (times, times_hold) = times::kernels(&compilers, &program)?;
    if let Some(file) = &options.chart {
        let panels = [
            ("PTX instructions over nvcc's (simulator counts)", &instructions),
            ("CPU time over the faster host compiler's", &times),
        ];
        std::fs::write(file, chart::draw(&panels))?;
    }
    let others_hold = times::launch(&compilers, &program)? & times::two_devices(&compilers, &program)?;
    Ok(counts_hold & times_hold & others_hold & ranks::run(&compilers, &program)?)
}
