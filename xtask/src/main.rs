//! `cargo xtask`: the project's chores.

mod bench;
mod cases;
mod conform;
mod devices;
mod differ;
mod dist;
mod fuzz;
mod images;
mod installation;
mod jobs;
mod kit;
mod process;
mod test;
mod tools;
mod workspace;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use crate::devices::TestDevice;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "The project's chores")]
enum Task {
    /// Install what the tests need, then run the unit tests and every test program on every test device
    Test(test::Options),
    /// Run a command on a test device
    With {
        /// cpu, opencl, cuda-sim, hip-sim or gfx90a-sim; mix them as in cuda-sim:2+cpu; start ranks as in cpu@mpich:3
        device: TestDevice,
        /// How many devices of each kind
        #[arg(long, value_parser = clap::value_parser!(u16).range(1..=64))]
        devices: Option<u16>,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    /// Build and run every self-checking program below a folder
    Conform(Box<conform::Options>),
    /// Compare generated programs on each device with their serial builds
    Differ(differ::Options),
    /// Write a folder with every test program prebuilt, and a script that runs them on a GPU node
    GpuKit(kit::Options),
    /// Fuzz the parsers with cargo-fuzz, starting from the test programs
    Fuzz(fuzz::Options),
    /// Write a release tarball into target/dist
    Dist,
    /// Count kernels against their CUDA twins, and time them on the CPU against the host compilers
    Bench(bench::Options),
}

fn run(task: Task) -> Result<bool> {
    match task {
        Task::Test(options) => test::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Dist => dist::run(),
        Task::Bench(options) => bench::run(&options),
        Task::Conform(options) => conform::run(&options),
        Task::Differ(options) => differ::run(&options),
        Task::GpuKit(options) => kit::run(&options),
        Task::With { device, devices, command } => {
            let environment = device.clone().with_count(devices).prepare()?;
            let failure = device.command(&command[0]).args(&command[1..]).envs(environment).exec();
            Err(failure).with_context(|| format!("cannot run {}", command[0].display()))
        }
    }
}

fn main() -> ExitCode {
    let succeeded = run(Task::parse()).inspect_err(|failure| eprintln!("error: {failure:#}"));
    if succeeded.unwrap_or(false) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
