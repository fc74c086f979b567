//! The subcommands. Any other command line is gcc's.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};

use crate::build::build;
use crate::flags::{Flags, Language, Stage};
use crate::tools;

const USAGE: &str = "\
Without a command, ompc takes gcc's arguments, and these:
      --offload-arch=LIST  sm_NN, gfxNNN, spirv64, cpu or native [default: sm_70,gfx90a,gfx942,spirv64]
      --emit=KIND          Write ir, ptx, amdgcn, amdgcn-asm, spirv, llvm, glue or host to the -o file
      --device-libm=WHICH  auto, portable or vendor
      -fsanitize=offload   Check the program's maps as it runs, on the CPU device
      --message-format=F   human, short, json or sarif
      -Minfo               Say what each region maps unasked, and how its loops are spread
      -Wmap-extra          Also warn of needless copies and leaked mappings
      -Wno-NAME            Switch one warning off; -Werror=map makes all about maps errors

OMPC_CC, OMPC_FC and OMPC_CXX choose the host compilers. At run time, OMPC_DEVICES chooses the devices.";

/// An OpenMP offload compiler for C and Fortran, for NVIDIA, AMD and Intel GPUs
#[derive(Parser)]
#[command(name = "ompc", override_usage = "ompc [OPTIONS] FILES\n       ompc <COMMAND>", after_help = USAGE)]
struct Cli {
    #[command(subcommand)]
    command: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Compile and run: FILES [OPTIONS] [-- ARGS]
    Run {
        #[arg(required = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Look for wrong maps, in all the files as one program: FILES [OPTIONS]
    Check {
        /// Make the corrections that are certain
        #[arg(long)]
        fix: bool,
        #[arg(required = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Explain a diagnostic, with a wrong and a right program; or list them
    Explain { name: Option<String> },
    /// Show the toolchain, and what to do about anything missing
    Doctor,
}

pub fn dispatch(driver: Language, arguments: Vec<OsString>) -> Result<ExitCode> {
    let first = arguments.first().and_then(|first| first.to_str()).unwrap_or("");
    if !matches!(first, "--help" | "-h") && Cli::command().find_subcommand(first).is_none() {
        return reporting(Flags::parse(driver, arguments)?, |flags| build(&flags));
    }
    let mut parts = arguments.splitn(2, |argument| argument == "--");
    let own = ["ompc".into()].into_iter().chain(parts.next().unwrap_or_default().iter().cloned());
    match Cli::parse_from(own).command {
        Action::Run { arguments } => run(Flags::parse(driver, arguments)?, parts.next().unwrap_or_default()),
        Action::Check { fix, mut arguments } => {
            let fixes = arguments.extract_if(.., |argument| argument == "--fix").count() > 0 || fix;
            reporting(Flags::parse(driver, arguments)?, |flags| crate::check::check(flags, fixes))
        }
        Action::Explain { name } => crate::explain::explain(name.as_deref()).map(|()| ExitCode::SUCCESS),
        Action::Doctor => Ok(doctor()),
    }
}

/// Does `work`, then writes the diagnostics that wait for the end, whether it failed or not.
fn reporting(flags: Flags, work: impl FnOnce(Flags) -> Result<()>) -> Result<ExitCode> {
    let messages = flags.messages.clone();
    work(flags).and(messages.finish()).map(|()| ExitCode::SUCCESS)
}

fn run(mut flags: Flags, arguments: &[OsString]) -> Result<ExitCode> {
    let folder = tools::temporary_folder()?;
    let program = folder.path().join("program");
    flags.keep_modules_in(folder.path());
    reporting(Flags { output: Some(program.clone()), stage: Stage::Link, ..flags }, |flags| build(&flags))?;
    let status = Command::new(&program).args(arguments).status().context("cannot start the compiled program")?;
    if let Some(signal) = status.signal() {
        eprintln!("ompc: the program was ended by signal {signal}");
    }
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}

fn doctor() -> ExitCode {
    let version = |tool: tools::Tool| {
        let output = tool.output(tool.command().arg("--version")).map_err(|error| format!("{error:#}"))?;
        Ok(String::from_utf8_lossy(&output).lines().next().unwrap_or("").to_string())
    };
    let findings: [(&str, Result<String, String>); 6] = [
        ("C compiler", version(tools::host_compiler(Language::C))),
        ("Fortran compiler", version(tools::host_compiler(Language::Fortran))),
        ("Rust compiler", version(tools::rustc())),
        ("Linker", version(tools::binutil("ld"))),
        ("objcopy", version(tools::binutil("objcopy"))),
        ("Code generation", ompc_backend::describe_toolchain()),
    ];
    for (name, finding) in &findings {
        println!("{name:17} {}", finding.clone().unwrap_or_else(|problem| format!("MISSING: {problem}")));
    }
    println!("{:17} {}", "GPU targets here", crate::native::architectures().join(", "));
    if findings.iter().all(|(_, finding)| finding.is_ok()) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
