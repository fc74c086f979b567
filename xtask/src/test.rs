//! `cargo xtask test`: everything that CI tests.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::{Context, Result};
use regex_lite::Regex;

use crate::conform::{self, Tally};
use crate::{process, tools, workspace};

const DEVICES: &[&str] = &["cpu", "cpu:4", "cuda-sim", "hip-sim", "gfx90a-sim", "opencl", "hip-sim:2+cuda-sim:2+cpu"];
/// Some programs also run on several devices, or on several ranks.
const GROUPS: &[(&str, &[&str])] = &[
    ("^(devices|dialect|collectives)/", &["cuda-sim:4", "hip-sim:4", "cuda-sim+hip-sim+opencl+cpu"]),
    ("^(devices|remote)/", &["cpu@openmpi:3", "cpu@mpich:3", "cuda-sim:4@openmpi:3", "cuda-sim:4@mpich:3"]),
    ("^(collectives|examples|remote)/", &["cpu:2+hip-sim:2@openmpi:2"]),
    (
        "^ranks/",
        &["cpu@openmpi:1", "cpu@openmpi:2", "cpu@mpich:3", "cpu@openmpi:4", "cuda-sim@openmpi:3", "cuda-sim@mpich:2"],
    ),
];

#[derive(clap::Args)]
pub struct Options {
    /// Run only the cargo tests of these packages
    #[arg(long, short)]
    package: Vec<String>,
    /// Run only the test programs whose name matches this regular expression
    #[arg(long, conflicts_with = "package")]
    programs: Option<Regex>,
    /// Only install from a git URL and from the tarball, and use what that gives
    #[arg(long, conflicts_with_all = ["package", "programs"])]
    installation: bool,
}

pub fn run(options: &Options) -> Result<bool> {
    let mut tallies = Vec::new();
    if options.programs.is_none() && !options.installation {
        tallies.push(unit_tests(&options.package)?);
    }
    if options.package.is_empty() && !options.installation {
        tallies.push(programs(options.programs.clone())?);
    }
    if options.package.is_empty() && options.programs.is_none() && !options.installation {
        let (_, is_lean) = crate::bench::counts::run(&workspace::build("ompc")?)?;
        tallies.push(Tally { passed: is_lean.into(), failed: (!is_lean).into() });
        tallies.push(crate::differ::slice()?);
    }
    if options.package.is_empty() && options.programs.is_none() {
        tools::install(tools::COMPILERS)?;
        let has_passed =
            crate::installation::test().inspect_err(|failure| println!("installation: {failure:#}")).is_ok();
        tallies.push(Tally { passed: has_passed.into(), failed: (!has_passed).into() });
    }
    let passed: usize = tallies.iter().map(|tally| tally.passed).sum();
    let failed: usize = tallies.iter().map(|tally| tally.failed).sum();
    println!("\n{passed} passed, {failed} failed");
    Ok(failed == 0)
}

fn unit_tests(packages: &[String]) -> Result<Tally> {
    let mut cargo = workspace::cargo();
    cargo.args(["test", "--quiet", "--no-fail-fast"]).envs(tools::for_unit_tests()?);
    if packages.is_empty() {
        workspace::build_everything()?;
        cargo.arg("--workspace");
    }
    let mut child =
        cargo.args(packages.iter().flat_map(|package| ["--package", package])).stdout(Stdio::piped()).spawn()?;
    let summary = Regex::new(r"^test result: \w+\. (\d+) passed; (\d+) failed")?;
    let mut tally = Tally::default();
    for line in BufReader::new(child.stdout.take().context("cargo has no output")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        if let Some((_, [passed, failed])) = summary.captures(&line).map(|found| found.extract()) {
            tally.passed += passed.parse::<usize>()?;
            tally.failed += failed.parse::<usize>()?;
        }
        if !(line.is_empty() || line == "running 0 tests" || line.starts_with("test result: ok. 0 passed")) {
            println!("{line}");
        }
    }
    // A test binary that crashes or does not build prints no summary.
    if !child.wait()?.success() {
        tally.failed = tally.failed.max(1);
    }
    Ok(tally)
}

fn programs(only: Option<Regex>) -> Result<Tally> {
    let devices = |names: &[&str]| names.iter().map(|name| name.parse()).collect::<Result<Vec<_>>>();
    let options = conform::Options {
        path: workspace::root().join("testsuite/programs"),
        on: devices(DEVICES)?,
        also_on: Vec::new(),
        also_for: None,
        groups: GROUPS.iter().map(|(cases, on)| Ok((Regex::new(cases)?, devices(on)?))).collect::<Result<_>>()?,
        only,
        as_cxx: false,
        timeout: 300,
        jobs: process::cores(),
        strict: true,
        validate: true,
        compilers: None,
        keep: None,
        flags: Vec::new(),
    };
    let own = conform::run_cases(&options)?;
    // The IR is what differs, so one target is enough.
    let (on, flags) = (devices(&["cpu:4"])?, vec!["--offload-arch=cpu".into()]);
    let as_cxx = conform::run_cases(&conform::Options {
        as_cxx: true,
        on,
        flags,
        groups: Vec::new(),
        validate: false,
        ..options
    })?;
    Ok(Tally { passed: own.passed + as_cxx.passed, failed: own.failed + as_cxx.failed })
}
