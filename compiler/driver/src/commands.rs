//! The subcommands. Any other command line is gcc's.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, CommandFactory, Parser, Subcommand, ValueHint};

use crate::build::{Session, build};
use crate::flags::{Flags, Language, Stage};
use crate::tools;

const ENVIRONMENT: &str = "\
Environment when compiling:
  OMPC_CC, OMPC_FC, OMPC_CXX  The host compilers, mpicc and mpif90 too [default: gcc, gfortran, g++]
  OMPC_CACHE_DIR              Where the runtime library and headers are unpacked [default: ~/.cache/ompc]

Environment when running:
  OMPC_DEVICES                The devices, such as cuda, hip:2 or opencl,cpu:4 [default: every GPU, else one CPU]
  ACC_DEVICE_TYPE             OpenACC's kind of device: nvidia, radeon, opencl, cpu, not_host or host
  ACC_DEVICE_NUM              Which device of that kind, from 0
  OMPC_TRACE=1                Print each map, copy and launch
  OMPC_PROFILE=1              Print time and bytes by source line; or give a FILE.json for a timeline

Examples:
  ompc -O2 saxpy.c -o saxpy
  make CC=ompc FC=ompfc
  ompc check --fix *.f90";

/// Flags that are gcc's in style, so [`Flags`] reads them. They are here for the help, the manual and completion.
#[rustfmt::skip]
const FLAGS: &[(&str, &str, &[&str], &str)] = &[
    ("offload-arch", "LIST", &[], "From sm_NN, gfxNNN, spirv64, cpu and native [default: sm_70,gfx90a,gfx942,spirv64]"),
    ("emit", "KIND", &["ir", "ptx", "amdgcn", "amdgcn-asm", "spirv", "llvm", "glue", "host"], "Write one stage to the -o file"),
    ("device-libm", "WHICH", &["auto", "portable", "vendor"], "The maths library of kernels"),
    ("message-format", "FORMAT", &["human", "short", "json", "sarif"], "How diagnostics are written"),
    ("device-link", "", &[], "Write the kernels that need several of these objects, for another linker"),
    ("print-link-flags", "", &[], "Print what g++ or gfortran needs to link ompc's objects"),
    ("print-pkg-config-path", "", &[], "Print a folder that holds ompc.pc"),
    ("version", "", &[], "Print the versions of ompc and of the host compiler"),
];
const FEATURES: &str = "\
-fopenacc, or -acc: compile OpenACC directives too
-fdo-concurrent=device, or -stdpar=gpu: run Fortran's `do concurrent` loops on the device
-fsanitize=offload: check the program's maps as it runs, on the CPU device";
const SHORT_FLAGS: &[(char, &str, &str, &str)] = &[
    ('f', "feature", "FEATURE", FEATURES),
    ('M', "info", "info", "Say what each region maps unasked, and how its loops are spread"),
    ('W', "warning", "WARNING", "map-extra adds advice on cost; no-NAME silences one; error=map fails the build"),
];

/// An OpenMP offload compiler for C and Fortran, for NVIDIA, AMD and Intel GPUs.
/// Without a command, ompc, ompfc and ompcxx take the arguments of gcc, gfortran and g++, and the options below.
#[derive(Parser)]
#[command(name = "ompc", verbatim_doc_comment, override_usage = "ompc [OPTIONS] FILES\n       ompc <COMMAND>", after_help = ENVIRONMENT)]
struct Cli {
    #[command(subcommand)]
    command: Action,
}

fn described() -> clap::Command {
    let long = FLAGS.iter().map(|&(name, value, choices, help)| {
        match (Arg::new(name).long(name).help(help), value, choices) {
            (flag, "", _) => flag.action(ArgAction::SetTrue),
            (flag, _, []) => flag.value_name(value).require_equals(true),
            (flag, ..) => flag.value_name(value).require_equals(true).value_parser(PossibleValuesParser::new(choices)),
        }
    });
    let short = SHORT_FLAGS
        .iter()
        .map(|&(letter, name, value, help)| Arg::new(name).short(letter).value_name(value).help(help));
    Cli::command().args(long.chain(short)).arg(Arg::new("FILES").num_args(0..).value_hint(ValueHint::FilePath))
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
    /// Show the toolchain and the devices, say what to do about anything missing, and run a kernel on each device
    Doctor,
    /// List the kernels of a program, library or object file, by source line
    Inspect { binary: PathBuf },
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, in roff
    Man,
}

pub fn dispatch(driver: Language, arguments: Vec<OsString>) -> Result<ExitCode> {
    let first = arguments.first().and_then(|first| first.to_str()).unwrap_or("");
    if tools::is_nested() {
        // The ompc outside has done its part, and added its flags.
        let compiler = tools::host_compiler(driver);
        return Err(compiler.command().args(arguments).exec()).context("cannot run the host compiler");
    }
    if matches!(first, "--help" | "-h" | "help") && arguments.len() == 1 {
        return print(described().render_help().to_string());
    }
    if let Some(asked) =
        ["--print-link-flags", "--print-pkg-config-path"].into_iter().find(|flag| arguments.contains(&flag.into()))
    {
        let (flags, work) = (Flags::parse(driver, arguments)?, tools::temporary_folder()?);
        let session = Session::new(&flags, work.path());
        let line = crate::link::lasting_runtime_flags(&session)?;
        return print(
            if asked == "--print-link-flags" { line } else { session.support.pkg_config(&line)?.display().to_string() }
                + "\n",
        );
    }
    if Cli::command().find_subcommand(first).is_none() {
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
        Action::Completions { shell } => {
            let mut script = Vec::new();
            ["ompc", "ompfc", "ompcxx"]
                .iter()
                .for_each(|&name| clap_complete::generate(shell, &mut described(), name, &mut script));
            print(script)
        }
        Action::Man => {
            let mut page = Vec::new();
            clap_mangen::Man::new(described()).render(&mut page)?;
            print(page)
        }
        Action::Doctor => crate::doctor::doctor(),
        Action::Inspect { binary } => print(crate::inspect::inspect(&binary)?),
    }
}

fn print(text: impl AsRef<[u8]>) -> Result<ExitCode> {
    tools::write("-".as_ref(), text.as_ref()).map(|()| ExitCode::SUCCESS)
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
