//! `ompc doctor`. It asks a program that it compiles about the devices, so it sees what users' programs will.

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::flags::{DEFAULT_ARCHITECTURES, Language};
use crate::tools::{self, Tool};

const PROBE: &str = include_str!("../include/doctor.c");
const KINDS: [&str; 4] = ["cuda", "hip", "opencl", "cpu"];

#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    fn row(&self, name: &str, text: &str) {
        let text = text.trim().replace('\n', &format!("\n{:20}", ""));
        // A closed pipe leaves the status to tell.
        let _ = tools::write("-".as_ref(), format!("  {name:17} {text}\n").as_bytes());
    }

    fn heading(&self, text: &str) {
        let _ = tools::write("-".as_ref(), format!("{text}\n").as_bytes());
    }

    fn required(&mut self, name: &str, finding: Result<String, String>) {
        self.failures += usize::from(finding.is_err());
        self.row(name, &finding.unwrap_or_else(|problem| format!("FAILED: {problem}")));
    }

    fn optional(&self, name: &str, finding: Result<String, String>) {
        self.row(name, &finding.unwrap_or_else(|advice| format!("absent: {advice}")));
    }
}

fn version(tool: Tool) -> Result<String, String> {
    let output = tool.output(tool.command().arg("--version")).map_err(|error| match error.to_string() {
        _ if error.is::<crate::report::Reported>() => format!("`{} --version` fails", tool.words[0].display()),
        text => text,
    })?;
    Ok(String::from_utf8_lossy(&output).lines().next().unwrap_or("").to_string())
}

/// What the command printed, or else its complaint.
fn outcome(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| error.to_string())?;
    let complaint = String::from_utf8_lossy(&output.stderr).replace("ompc: error: ", "");
    match output.status.code() {
        Some(0) => Ok(String::from_utf8_lossy(&output.stdout).into()),
        Some(_) if !complaint.is_empty() => Err(complaint),
        _ => Err(format!("{complaint}it ended with {}", output.status)),
    }
}

fn toolchain(report: &mut Report) {
    report.heading("Toolchain");
    report.row("ompc", env!("CARGO_PKG_VERSION"));
    report.required("C compiler", version(tools::host_compiler(Language::C)));
    report.optional("Fortran compiler", version(tools::host_compiler(Language::Fortran)));
    report.optional("C++ compiler", version(tools::host_compiler(Language::Cxx)));
    report.required("Rust compiler", version(tools::rustc()));
    for name in ["as", "ld", "objcopy"] {
        report.required(name, version(tools::binutil(name)));
    }
    report.required("Code generation", ompc_backend::describe_toolchain());
}

fn devices(report: &mut Report, folder: &Path) -> Result<()> {
    tools::write(&folder.join("doctor.c"), PROBE.as_bytes())?;
    let mut compile = Command::new(std::env::current_exe()?);
    compile.current_dir(folder).args(["-O2", "doctor.c", "-o", "doctor"]);
    let compiled = outcome(compile.arg(format!("--offload-arch={DEFAULT_ARCHITECTURES},native")));
    report.required("A small program", compiled.clone().map(|_| "compiles and links".into()));
    if compiled.is_err() {
        return Ok(());
    }
    let probe = |devices: &str| {
        let mut command = Command::new(folder.join("doctor"));
        command.env("OMPC_DEVICES", devices).env_remove("OMP_TARGET_OFFLOAD");
        ["OMP_NUM_DEVICES", "OMP_AVAILABLE_DEVICES"].into_iter().fold(&mut command, Command::env_remove);
        command
    };
    report.heading("\nDevices");
    for kind in KINDS {
        match outcome(&mut probe(kind)) {
            Ok(found) => {
                for (number, description) in found.lines().enumerate() {
                    let run = outcome(probe(kind).arg(number.to_string()));
                    report.row(&format!("{kind} {number}"), description);
                    report.required("", run.map(|_| "runs a kernel correctly".into()));
                }
            }
            Err(problem) if kind == "cpu" => report.required(kind, Err(problem)),
            Err(advice) => {
                report.optional(kind, Err(advice.replace(&format!("OMPC_DEVICES asks for {kind}, but "), "")))
            }
        }
    }
    report.row("GPU targets here", &crate::native::architectures().join(", "));
    // This time with the user's own settings.
    let seen = outcome(&mut Command::new(folder.join("doctor"))).map(|found| found.lines().count());
    report.required("Programs see", seen.map(|count| format!("{count} device{}", if count == 1 { "" } else { "s" })));
    Ok(())
}

pub fn doctor() -> Result<ExitCode> {
    let mut report = Report::default();
    toolchain(&mut report);
    if report.failures == 0 {
        devices(&mut report, tools::temporary_folder()?.path())?;
    }
    let is_well = report.failures == 0;
    report.heading(if is_well { "\nompc is ready." } else { "\nompc is not ready: see what FAILED." });
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
