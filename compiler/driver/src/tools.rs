//! The other programs that ompc runs, and the files that it leaves for them.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow};

use crate::flags::Language;
pub use crate::output::{publish, temporary_folder, write};
use crate::report::Reported;

/// Set for host compilers, so that a wrapper which leads back to ompc is noticed.
const NESTED: &str = "OMPC_IN_HOST_COMPILER";

pub struct Tool {
    /// The program, then any arguments.
    pub words: Vec<OsString>,
    what: &'static str,
    remedy: String,
}

pub fn host_compiler(language: Language) -> Tool {
    let (variable, default, what) = match language {
        Language::C => ("OMPC_CC", "gcc", "the host C compiler"),
        Language::Fortran => ("OMPC_FC", "gfortran", "the host Fortran compiler"),
        Language::Cxx => ("OMPC_CXX", "g++", "the host C++ compiler"),
    };
    let chosen = std::env::var(variable).ok().filter(|chosen| !chosen.trim().is_empty() && !is_nested());
    let words = match chosen {
        Some(path) if Path::new(&path).is_file() => vec![path.into()],
        Some(command) => command.split_whitespace().map(OsString::from).collect(),
        None => vec![default.into()],
    };
    Tool {
        words,
        what,
        remedy: format!("install {default} (on Debian, `apt install {default}`), or set {variable} to the one to use"),
    }
}

/// Whether ompc's own host compiler has called it, as mpicc does under `OMPI_CC=ompc`.
pub fn is_nested() -> bool {
    std::env::var_os(NESTED).is_some()
}

pub fn rustc() -> Tool {
    let program = std::env::var_os("RUSTC").unwrap_or("rustc".into());
    Tool {
        words: vec![program],
        what: "the Rust compiler",
        remedy: "install Rust with rustup, and put `rustc` on PATH".into(),
    }
}

pub fn binutil(name: &str) -> Tool {
    Tool { words: vec![name.into()], what: "the object file tool", remedy: "install binutils".into() }
}

impl Tool {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).env(NESTED, "1");
        command
    }

    fn cannot_start(&self, error: std::io::Error) -> anyhow::Error {
        let (what, name, remedy) = (self.what, self.words[0].to_string_lossy(), &self.remedy);
        match error.kind() {
            ErrorKind::NotFound => anyhow!("{what} `{name}` was not found: {remedy}"),
            _ => anyhow!("cannot run {what} `{name}`: {error}"),
        }
    }

    fn judge(&self, status: std::process::ExitStatus) -> Result<()> {
        match status.code() {
            Some(0) => Ok(()),
            Some(_) => Err(Reported.into()),
            None => Err(anyhow!("{} `{}` crashed ({status})", self.what, self.words[0].to_string_lossy())),
        }
    }

    /// The tool reports its own errors.
    pub fn run(&self, command: &mut Command) -> Result<()> {
        self.judge(command.status().map_err(|error| self.cannot_start(error))?)
    }

    pub fn output(&self, command: &mut Command) -> Result<Vec<u8>> {
        let output = command
            .stdin(Stdio::inherit())
            .stderr(Stdio::inherit())
            .output()
            .map_err(|error| self.cannot_start(error))?;
        self.judge(output.status).map(|()| output.stdout)
    }
}

/// A path as text from which [`path_of`] gives it back, whatever its encoding.
pub fn text_of(path: impl AsRef<Path>) -> String {
    ompc_source::decode(path.as_ref().as_os_str().as_bytes())
}

pub fn path_of(text: &str) -> PathBuf {
    OsString::from_vec(ompc_source::encode(text)).into()
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read `{}`", path.display()))
}
